from dataclasses import replace

import pytest

from conatlas.callbacks.constraint import check_tab, plots, table
from conatlas.callbacks.site import Site
from conatlas.components.blocks import Chart, Listing, Note
from conatlas.components.pages.constraint import VIEW
from conatlas.data import queries
from tests.gene_page import gene_blocks

PLAIN = VIEW | {"release": "exac-constraint", "list": "", "scores_file": None, "column": ""}


def first(blocks, kind):
    return next(block for block in blocks if isinstance(block, kind))


@pytest.fixture(scope="module")
def gnomad(store):
    return store.get("gnomad-2.1", "constraint")


@pytest.fixture(scope="module")
def histograms(store):
    """Of collagens and other long genes, by what they are tested against."""
    view = PLAIN | {"release": "gnomad-2.1", "class": "lof", "set": "GO:0005201"}
    return {against: plots(store, view | {"against": against}).histogram for against in ("matched", "all")}


@pytest.mark.parametrize("against", ["matched", "all"])
def test_the_histogram_draws_the_null_that_is_tested(histograms, against):
    _bars, _threshold, null_outline, _set_outline = histograms[against].data
    assert null_outline["y"][:-1] == pytest.approx(histograms[against].table["percent_null"])


def test_the_matched_null_of_long_genes_scores_higher_than_all_genes(histograms):
    above_three = {
        against: chart.table.query("z_from >= 3")["percent_null"].sum() for against, chart in histograms.items()
    }
    assert above_three["matched"] > 1.5 * above_three["all"]


@pytest.mark.parametrize(("against", "words"), [("matched", "like expected LoF count"), ("all", "Not matched")])
def test_the_footnote_names_the_null(histograms, against, words):
    assert words in histograms[against].footnote


def test_members_with_no_genes_to_match_are_counted(store, gnomad):
    genes = queries.table(gnomad, "constraint")
    longest = " ".join(genes["gene"][genes["exp_mis"] > 1000])
    summary, *_ = plots(store, PLAIN | {"release": "gnomad-2.1", "list": longest}).notes
    assert "which add no evidence" in summary.text


def test_the_table_narrows_to_the_selected_bins_of_which_the_last_has_no_end(store):
    bins = {"points": [[9.5, 9.75, 1], [9.75, None, 1]]}
    listing = first(table(store, PLAIN, bins, points=None), Listing)
    genes = queries.table(store.get("exac-constraint", "constraint"), "constraint")
    assert set(listing.table["gene"]) == set(genes["gene"][genes["mis_z"] >= 9.5])


def test_the_table_narrows_to_the_selected_points(store):
    listing = first(table(store, PLAIN, bins=None, points={"points": ["TTN", "SCN2A"]}), Listing)
    assert listing.table["gene"].tolist() == ["SCN2A", "TTN"]


@pytest.mark.parametrize(("name", "computed"), [("exac-constraint", True), ("gnomad-2.1", False)])
def test_a_loeuf_that_the_release_did_not_publish_says_so_wherever_it_is_shown(store, name, computed):
    view = PLAIN | {"release": name, "score": "oe_lof_upper"}
    (ratios,) = (block for block in gene_blocks(store, "SCN2A", name) if block.title == "Constraint of SCN2A")
    comparison = first(check_tab(Site(store), view | {"tab": "compare"}), Chart)
    labels = [
        ratios.footnote,
        first(table(store, view, bins=None, points=None), Listing).note,
        comparison.layout["xaxis"]["title"]["text"],
    ]
    assert {"computed" in label for label in labels} == {computed}


@pytest.mark.parametrize("computed", [["oe_lof_upper"], ["pli"]])
def test_a_users_release_says_whether_its_loeuf_was_computed(own_store, computed):
    exac = own_store.get("exac-constraint", "constraint")
    manifest = replace(exac.manifest, origin="user", parameters={"computed": computed})
    scn2a = queries.table(exac, "constraint").query("gene == 'SCN2A'")
    own_store.put("ours", replace(manifest, title="Ours"), {"constraint": scn2a})
    (listing,) = (block for block in gene_blocks(own_store, "SCN2A") if block.title == "Constraint")
    assert ("Ours gives no LOEUF" in listing.note) == ("oe_lof_upper" in computed)


def test_a_gene_links_to_the_other_row_of_its_name_and_that_row_opens(store, gnomad):
    notes = (block for block in gene_blocks(store, "SEPT1", gnomad.name) if isinstance(block, Note))
    other_row, _path = next(link for note in notes for link in note.links)
    assert "ENST00000605106" in first(gene_blocks(store, other_row, gnomad.name), Chart).footnote


def test_a_row_with_an_ambiguous_name_names_the_candidates(store, gnomad):
    assert "could be ATP6V0C or" in first(gene_blocks(store, "ATP6C", gnomad.name), Note).text
