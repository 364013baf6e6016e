"""The gene page's blocks, and `conatlas.gene`."""

import json
from dataclasses import replace

import pandas as pd
import pytest
from plotly.io.json import to_json_plotly

from conatlas.api.gene.naming import choices, find_subject
from conatlas.api.gene.tables import gene
from conatlas.callbacks import gene as gene_page
from conatlas.callbacks.site import Site
from conatlas.callbacks.views import Visit
from conatlas.components import text
from conatlas.components.blocks import Chart, Listing, Note
from conatlas.components.links import gene_link
from conatlas.data import queries
from conatlas.data.positional import positional
from conatlas.pipeline.conshmm.states.lookup import states_at
from conatlas.pipeline.constraint.percentiles import percentile
from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.denovo.intake import read_mutations
from conatlas.pipeline.denovo.stored import load_study, save_study
from conatlas.pipeline.denovo.study import build_study
from conatlas.pipeline.denovo.summaries import stored_summaries, summarise
from conatlas.pipeline.genome.genes.resolve import gene_index
from conatlas.pipeline.io.source import Source
from tests.gene_page import gene_blocks

# SCN2A p.Arg853Gln.
ON_GRCH37 = "2,166198975,G,A"
ON_GRCH38 = "2,165342465,G,A"
HEADER = "child,chrom,pos,ref,alt,gene,consequence,status"


def study_of(store, rows, assembly, header=HEADER, **options):
    source = Source("calls.csv", "\n".join([header, *rows]).encode())
    return build_study(read_mutations(source, gene_index(store)), trios=100, assembly=assembly, **options), source


def uploaded(store, rows, assembly, **options):
    study, _ = study_of(store, rows, assembly, **options)
    return summarise(Analysis(store, study))


def titled(blocks, beginning):
    return next(block for block in blocks if block.title.startswith(beginning))


def heads(blocks):
    return titled(blocks, "De novo mutations along").table.to_numpy().tolist()


def notes(blocks):
    return " ".join(block.text for block in blocks if isinstance(block, Note))


def page_text(store, name, search=""):
    page = gene_page.page(Site(store), Visit(search, {}, None), name)
    return json.dumps(json.loads(to_json_plotly(page)), ensure_ascii=False)


@pytest.fixture(scope="module")
def clinic(store):
    """Two patients and a sibling at one residue, a patient with two changes of one codon, and one with no position."""
    rows = [
        f"a,{ON_GRCH38},SCN2A,missense,case",
        f"b,{ON_GRCH38},SCN2A,missense,case",
        "b,2,165342464,C,G,SCN2A,missense,case",
        f"c,{ON_GRCH38},SCN2A,missense,control",
        "d,,,,,SCN2A,frameshift,case",
    ]
    return uploaded(store, rows, "GRCh38", control_trios=50)


@pytest.fixture(scope="module")
def autism_genes(published):
    return Analysis(published, load_study(published, "asd-2014")).discovery.genes.set_index("gene")


def test_a_lollipop_counts_children_and_tells_cases_from_controls(store, clinic):
    assert heads(gene_blocks(store, "SCN2A", analysed=clinic)) == [
        ["Your cohorts", 853, "mis", "cases", 2],
        ["Your cohorts", 853, "mis", "controls", 1],
    ]


def test_the_footnote_names_the_transcript_and_counts_what_has_no_place(store, clinic):
    chart = titled(gene_blocks(store, "SCN2A", analysed=clinic), "De novo mutations along")
    assert "ENST00000375437" in chart.footnote
    assert "No place on this transcript: 1 of 5 mutations" in chart.footnote


def test_the_table_lists_every_mutation_in_protein_order(store, clinic):
    table = titled(gene_blocks(store, "SCN2A", analysed=clinic), "De novo mutations: 5").table
    assert table["residue"].tolist() == [853, 853, 853, 853, pd.NA]
    assert table["person"].iloc[-1] == "d"


def test_builds_meet_on_one_protein_and_a_saved_copy_of_an_upload_makes_nothing_recurrent(own_store):
    study, source = study_of(own_store, [f"a,{ON_GRCH37},SCN2A,missense,case"], "GRCh37")
    save_study(own_store, "saved", study, source, replace=False)
    upload = uploaded(own_store, [f"renamed,{ON_GRCH38},SCN2A,missense,case"], "GRCh38")
    blocks = gene_blocks(own_store, "SCN2A", analysed=upload)
    assert heads(blocks) == [["Your cohorts", 853, "mis", "cases", 1]]
    assert titled(blocks, "De novo mutations: 2").table["person"].tolist() in (["renamed", ""], ["", "renamed"])


def test_a_file_of_controls_alone_does_not_pass_for_patients(store):
    upload = uploaded(store, [f"a,{ON_GRCH38},SCN2A,missense,control"], "GRCh38")
    assert heads(gene_blocks(store, "SCN2A", analysed=upload)) == [["Your cohorts", 853, "mis", "controls", 1]]


def test_nor_does_it_once_it_is_saved(own_store):
    study, source = study_of(own_store, [f"a,{ON_GRCH38},SCN2A,missense,control"], "GRCh38")
    save_study(own_store, "siblings", study, source, replace=False)
    assert heads(gene_blocks(own_store, "SCN2A")) == [["Your cohorts", 853, "mis", "controls", 1]]


def test_bare_calls_are_drawn_without_a_genome_and_it_is_offered(store):
    upload = uploaded(store, [f"a,{ON_GRCH38}"], "GRCh38", header="child,chrom,pos,ref,alt")
    blocks = gene_blocks(store, "SCN2A", analysed=upload)
    assert heads(blocks) == [["Your cohorts", 853, "other", "cases", 1]]
    assert [block.fetch for block in blocks if isinstance(block, Note)].count("GRCh38") == 1


def test_simulated_mutations_are_labelled_and_kept_apart(store, clinic):
    simulated = uploaded(store, [f"simulated-1,{ON_GRCH38},SCN2A,nonsense,case"], "GRCh38")
    blocks = gene_blocks(store, "SCN2A", analysed=[*clinic, *simulated])
    real, made_up = (block for block in blocks if isinstance(block, Chart) and block.name == "protein")
    assert (real.about.flag, set(real.table["class"])) == ("", {"mis"})
    assert (made_up.about.flag, set(made_up.table["class"])) == ("Simulated data", {"lof"})
    assert titled(blocks, "Simulated data").table["observed_lof"].tolist() == [1]


def test_the_simulated_example_is_left_out_unless_it_is_being_analysed(store):
    assert "Simulated" not in page_text(store, "SCN2A")


def test_the_tests_are_those_of_the_de_novo_page(published):
    by_gene = Analysis(published, load_study(published, "asd-2014")).by_gene.query("gene == 'SCN2A'")
    tests = gene("SCN2A", store=published).tests.query("cohort == 'Autism (Samocha 2014)' and observed > 0")
    columns = ["class", "observed", "expected", "log10_p", "log10_q", "significant"]
    assert len(by_gene) == 3
    assert sorted(tests[columns].to_numpy().tolist()) == sorted(by_gene[columns].to_numpy().tolist())


@pytest.mark.parametrize(("name", "verdict"), [("SCN2A", "yes"), ("TTN", "no")])
def test_the_table_leads_with_the_joint_test_of_the_de_novo_page(published, autism_genes, name, verdict):
    listing = titled(gene_blocks(published, name), "De novo tests")
    row = listing.table.set_index("cohort").loc["Autism (Samocha 2014)"]
    expected = autism_genes.loc[name]
    assert (row["log10_p"], row["driver"], row["verdict"]) == (expected["log10_p"], expected["driver"], verdict)
    assert text.rate(expected["threshold"]) in listing.note


def test_a_residue_is_named_once(store):
    note = next(block for block in gene_blocks(store, "SCN2A", residue="853") if isinstance(block, Note))
    assert (note.title + note.text).count("Residue 853") == 1


def test_published_children_are_controls_if_their_title_says_so(published):
    for cohort in stored_summaries(published):
        assert cohort.is_control == cohort.title.startswith(("Controls", "Unaffected")), cohort.title


def test_a_sibling_in_two_published_cohorts_is_one_control(published):
    blocks = gene_blocks(published, "CSNK1G3")
    listed = titled(blocks, "De novo mutations:").table.query("effect == 'frameshift' and group == 'controls'")
    assert len(listed) > 1
    assert listed["also_in"].all()
    drawn = titled(blocks, "De novo mutations along").table.query("`class` == 'lof' and group == 'controls'")
    assert set(drawn["children"]) == {1}


def test_a_hot_spot_is_the_first_label(published):
    chart = titled(gene_blocks(published, "PACS1"), "De novo mutations along")
    assert chart.labels[0]["x"] == 203  # p.Arg203Trp


def test_a_stored_genome_names_the_protein_change_and_gives_states(store):
    # The second base of AXIN1's second codon, AAT, on the minus strand.
    position = int(find_subject(store, "AXIN1").protein.codon_positions(2)[1]) + 1
    upload = uploaded(store, [f"a,16,{position},T,C,AXIN1,missense,case"], "GRCh38")
    listing = titled(gene_blocks(store, "AXIN1", analysed=upload), "De novo mutations: 1")
    assert listing.table["protein_change"].item() == "p.Asn2Ser"
    assert "Alternate state, hg38-8way-alleles" in [column.heading for column in listing.columns]
    (cells,) = listing.cells(listing.table)
    assert not cells["variant link"]  # it would hold a patient's position


@pytest.mark.parametrize(
    ("name", "residue", "change", "said", "marked"),
    [
        ("SCN2A", "853", "p.Arg853Gln", "No stored genome confirms that it is Arg", "p.Arg853Gln"),
        ("SCN2A", "853", "chr2:165,342,465 G>A", "in exon 15", "chr2:165,342,465 G&gt;A"),
        ("SCN2A", "853", "p.Arg85Gln", "is not a change of residue 853", "Residue 853"),
        ("SCN2A", "853", "<b>benign", "is not a change of residue 853", "Residue 853"),
        ("SCN2A", "2007", "", "has 2,005", None),
        ("SCN2A", "-1", "", "has no residue", None),
        ("AXIN1", "2", "p.Asn2Ser", "Residue 2 of", "p.Asn2Ser"),
        ("AXIN1", "2", "p.Arg2Gln", "is Asn", "Asn2"),
    ],
)
def test_a_residue_is_marked_under_a_name_that_fits_it(store, name, residue, change, said, marked):
    blocks = gene_blocks(store, name, residue=residue, change=change)
    assert said in notes(blocks)
    names = [annotation["text"] for annotation in titled(blocks, "The protein of").layout["annotations"]]
    assert names == ([f"<b>{marked}</b>"] if marked else [])


@pytest.mark.parametrize(("name", "offered"), [("SCN", "SRI"), ("SCN", "SCN2A"), ("ATP6C", "ATP6V0C"), ("p53", "TP53")])
def test_a_name_that_is_not_exact_offers_choices(store, name, offered):
    assert find_subject(store, name) is None
    assert (offered, gene_link(offered)) in choices(store, name).links


@pytest.mark.parametrize(
    ("name", "search", "said"), [("MLL", "", True), ("KMT2A", "?from=MLL", True), ("SCN2A", "?from=MLL", False)]
)
def test_it_says_when_it_followed_a_former_symbol(store, name, search, said):
    assert ("MLL is a former symbol" in page_text(store, name, search)) == said


def test_the_library_takes_an_alias_and_says_so(store, caplog):
    assert gene("p53", store=store).name == "TP53"
    assert "p53 is an alias of TP53" in caplog.text


@pytest.mark.parametrize("name", ["RNU4-2", "MALAT1"])
def test_a_non_coding_gene_says_once_what_it_lacks(store, name):
    lack, diseases = gene_blocks(store, name)
    assert "does not code for a protein" in lack.text
    assert diseases.fetch == "published"


def test_another_organisms_gene_is_not_taken_for_its_human_namesake(own_store):
    exac = own_store.get("exac-constraint", "constraint")
    row = queries.table(exac, "constraint").query("gene == 'TTN'").assign(gene="Scn2a")
    own_store.put("mice", replace(exac.manifest, origin="user", assembly="mm10", title="Mice"), {"constraint": row})
    blocks = gene_blocks(own_store, "Scn2a", "mice")
    assert [block.title for block in blocks if not isinstance(block, Note)] == ["Constraint", "Constraint of Scn2a"]
    assert titled(blocks, "Constraint").table["release"].tolist() == ["mice"]
    assert "mice" not in gene("SCN2A", store=own_store).releases["release"].tolist()


def test_a_missing_score_has_its_reason(store):
    gnomad = queries.table(store.get("gnomad-2.1", "constraint"), "constraint")
    unscored = gnomad.query("pli != pli and flags == 'no_exp_lof'")["gene"].iloc[0]
    assert "no LoF variant is expected" in notes(gene_blocks(store, unscored, "gnomad-2.1"))
    listing = next(
        block for block in gene_blocks(store, "FOXG1") if isinstance(block, Listing) and "pli" in block.table
    )
    assert "has no row for FOXG1" in listing.note


def test_a_percentile_counts_the_scored_genes_that_are_less_constrained():
    scores = pd.Series([0.1, 0.5, 0.5, 2.0, None])
    assert percentile(scores, 0.5) == 25
    assert percentile(scores, 0.1, low_is_constrained=True) == 75
    assert pd.isna(percentile(scores, float("nan")))


def test_a_segments_state_reaches_from_its_first_base_to_its_last(store):
    segmentation = store.get("hg38-8way-segments", "segmentation")
    first, second = positional(segmentation, "segments").read("chr16", [0], ["start", "end", "state"]).to_pylist()[:2]
    starts = [first["start"] - 1, first["start"], first["end"] - 1, second["start"]]
    states = states_at(segmentation, pd.Series(["16"] * len(starts)), pd.Series(starts))
    assert states.fillna(0).tolist() == [0, first["state"], first["state"], second["state"]]


def test_a_users_cohort_stays_hidden_from_a_visitor_who_comes_after_the_owner(own_store):
    study, source = study_of(own_store, [f"a,{ON_GRCH38},SCN2A,missense,case"], "GRCh38")
    save_study(own_store, "ward-7", study, source, replace=False)
    site = Site(own_store)
    for is_owner in (True, False):
        page = gene_page.page(site.guarded_by(lambda answer=is_owner: answer), Visit("", {}, None), "SCN2A")
        assert ("ward-7" in to_json_plotly(page)) == is_owner
