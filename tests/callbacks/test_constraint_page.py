from dataclasses import replace

import pytest

from conatlas.callbacks.constraint import checks
from conatlas.callbacks.constraint.gene import gene_view
from conatlas.callbacks.constraint.page import plots, table
from conatlas.callbacks.site import Site
from conatlas.components.blocks import Chart, Listing, Note
from conatlas.components.pages.constraint import VIEW
from conatlas.data import queries

PLAIN = VIEW | {"list": "", "scores_file": None, "column": ""}


def first(blocks, kind):
    return next(block for block in blocks if isinstance(block, kind))


def test_the_histogram_draws_the_null_that_is_tested(store):
    view = PLAIN | {"release": "gnomad-2.1", "class": "lof", "set": "GO:0005201"}  # collagens and other long genes
    drawn = {}
    for against in ("matched", "all"):
        _, (histogram, _) = plots(store, view | {"against": against})
        bins = histogram.table
        assert histogram.data[2]["y"][:-1] == pytest.approx(bins["percent_null"])
        drawn[against] = bins["percent_null"][bins["z_from"] >= 3].sum(), histogram.footnote
    assert drawn["matched"][0] > 1.5 * drawn["all"][0]
    assert "like expected LoF count" in drawn["matched"][1] and "Not matched" in drawn["all"][1]


def test_members_with_no_genes_to_match_are_counted(store):
    genes = queries.table(store.get("gnomad-2.1", "constraint"), "constraint")
    longest = " ".join(genes["gene"][genes["exp_mis"] > 1000])
    notes, _ = plots(store, PLAIN | {"release": "gnomad-2.1", "list": longest})
    assert "which add no evidence" in notes[0].text


@pytest.mark.parametrize(("name", "computed"), [("exac-constraint", True), ("gnomad-2.1", False)])
def test_a_loeuf_that_the_release_did_not_publish_says_so_wherever_it_is_shown(store, name, computed):
    release, view = store.get(name, "constraint"), PLAIN | {"release": name, "score": "oe_lof_upper"}
    blocks = list(gene_view(store, release, "SCN2A"))
    labels = [
        first(blocks, Listing).title,
        first(blocks, Listing).note,
        first(blocks, Chart).footnote,
        first(table(store, view, None, None), Listing).note,
        first(checks.compare(Site(store), release, view), Chart).layout["xaxis"]["title"]["text"],
    ]
    assert ["computed" in label for label in labels] == [computed] * 5


@pytest.mark.parametrize("computed", [["oe_lof_upper"], ["pli"]])
def test_a_users_release_says_whether_its_loeuf_was_computed(own_store, computed):
    exac = own_store.get("exac-constraint", "constraint")
    manifest = replace(exac.manifest, origin="user", parameters={"computed": computed})
    own_store.put("ours", manifest, {"constraint": queries.table(exac, "constraint").query("gene == 'SCN2A'")})
    listing = first(gene_view(own_store, own_store.get("ours", "constraint"), "SCN2A"), Listing)
    assert ("computed" in listing.title) == ("oe_lof_upper" in computed)


def test_a_gene_links_to_the_other_row_of_its_name_and_that_row_opens(store):
    gnomad = store.get("gnomad-2.1", "constraint")
    (other, _), *_ = next(b.links for b in gene_view(store, gnomad, "SEPT1") if isinstance(b, Note) and b.links)
    assert "ENST00000605106" in first(gene_view(store, gnomad, other), Chart).footnote


def test_a_row_with_an_ambiguous_name_names_the_candidates(store):
    assert "could be ATP6V0C or" in first(gene_view(store, store.get("gnomad-2.1", "constraint"), "ATP6C"), Note).text
