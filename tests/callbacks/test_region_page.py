from itertools import pairwise

import pandas as pd
import pytest

from conatlas.api.alleles.region import region
from conatlas.callbacks import uploads
from conatlas.callbacks.region import after_move, blocks
from conatlas.callbacks.site import Site
from conatlas.components.blocks import Chart, Note
from conatlas.components.figures.region.genes import CHARACTER_WIDTH
from conatlas.pipeline.conshmm.alleles.anywhere import find_view
from conatlas.pipeline.conshmm.alleles.simulate import example_variants, example_view
from conatlas.pipeline.conshmm.alleles.tables import browsable, locus, model_for
from conatlas.pipeline.genome.genes.models import find_gene

EXCERPT = "hg38-8way-alleles"


def page(store, at, table=EXCERPT):
    """The main chart, or None, and the notes."""
    drawn = list(blocks(Site(store), {"table": table, "at": at, "file": None, "analysed": None}))
    charts = [block for block in drawn if isinstance(block, Chart)]
    return charts[0] if charts else None, [block for block in drawn if isinstance(block, Note)]


def gene_names(chart):
    return next(trace for trace in chart.data if trace.get("textfont", {}).get("style") == "italic")


def test_a_gene_outside_the_excerpt_is_drawn_with_its_link_and_what_is_lacking(store):
    chart, notes = page(store, "SCN2A")
    assert chart.title.startswith("chr2:165,2") and chart.title.endswith("GRCh38")
    names = gene_names(chart)
    assert dict(zip(names["text"], names["customdata"], strict=True))["SCN2A →"] == "gene/SCN2A"
    (lacking,) = [note for note in notes if "no conservation states" in note.text]
    assert lacking.links == [("chr16:186,964-397,118 (hg38)", f"region?table={EXCERPT}")]


@pytest.mark.parametrize(
    ("at", "table", "position"),
    [
        ("chr2:165342465 G>A", EXCERPT, 165_342_465),
        ("SCN2A R853Q", EXCERPT, 165_342_465),
        ("SCN2A R853Q", "GRCh37-transcripts", 166_198_975),
        ("NM_001040142.2:c.2558G>A", EXCERPT, 165_342_465),
        ("NC_000002.11:g.166198975G>A", EXCERPT, 166_198_975),
    ],
)
def test_single_bases_have_their_codons(store, at, table, position):
    codons = region(at, table=table, store=store).table.set_index("first")["SCN2A_codon"]
    assert codons[codons == 853].index.tolist() == [position - 1, position, position + 1]


def test_a_stored_genome_gives_the_reference_and_refutes_a_variant(real_genome_store):
    chart, notes = page(real_genome_store, "20-4680464-C-T", "GRCh37-transcripts")
    assert "".join(chart.table["ref"][chart.table["PRNP_codon"] == 200]) == "GAG"
    assert "GRCh37 has G there, not C" in notes[0].text


@pytest.mark.parametrize("at", ["chr1", "chr19:50,000,000-52,000,000"])
def test_names_do_not_overlap_and_those_left_out_are_counted(store, at):
    chart, _ = page(store, at, "GRCh38-transcripts")
    left, right = chart.layout["xaxis"]["range"]
    names = pd.DataFrame({key: gene_names(chart)[key] for key in ("x", "y", "text")})
    named = names[names["text"] != ""]
    for _, lane in named.groupby("y"):
        for one, other in pairwise(lane.sort_values("x").itertuples()):
            assert other.x - one.x > CHARACTER_WIDTH * (right - left) * len(one.text + other.text) / 2
    assert len(named) == len(names) or f"{len(named):,} of {len(names):,} are named" in chart.method


@pytest.mark.parametrize("at", ["chrM", "chr1:1-50"])
def test_a_place_without_coding_genes_is_still_drawn(store, at):
    chart, _ = page(store, at)
    assert chart.json and "GRCh38" in chart.title


def test_the_genes_of_a_build_point_to_the_states_of_the_same_place(store):
    _, notes = page(store, "AXIN1", "GRCh38-transcripts")
    assert notes[0].links[0][1].startswith(f"region?table={EXCERPT}&at=chr16")


@pytest.mark.parametrize(
    ("at", "table", "cause"),
    [
        ("chr21:47,000,000", EXCERPT, "46,709,983 bases on GRCh38"),
        ("chr30:5", EXCERPT, "none of GRCh38's chromosomes"),
        ("RNU4-2", "GRCh37-transcripts", "coding genes only"),
        ("SCN2A 9999", EXCERPT, "has no residue"),
        ("chr2:5", "mm9-30way-alleles", "outside the data"),
        ("RNU4-2", EXCERPT, "RNU4-2 starts in the middle"),
        ("chr2:165,342,465", EXCERPT, "no reference bases"),
        ("SCN", EXCERPT, "SCN is an alias of SRI"),
    ],
)
def test_the_page_says_why(store, at, table, cause):
    assert cause in page(store, at, table)[1][0].text


def test_a_move_keeps_a_stated_build_and_all_leads_back(store):
    excerpt = browsable(store, EXCERPT)
    assert after_move(store, excerpt, "chr2:1,001-2,000 hg19", "right") == "chr2:1,501-2,500 GRCh37"
    assert after_move(store, excerpt, "chr2:1,001-2,000", "right") == "chr2:1,501-2,500"
    assert after_move(store, excerpt, "SCN2A", "all") == "chr16:186,964-397,118"
    assert "SCN2A_codon" in region(after_move(store, excerpt, "SCN2A", "bases"), store=store).table


def test_variants_are_marked_anywhere(store):
    calls = pd.DataFrame({"chrom": ["2"], "pos": [166_198_975], "ref": ["G"], "alt": ["A"]})
    found = region("SCN2A", table="GRCh37-transcripts", variants=calls, assembly="hg19", store=store)
    assert ("chr2:166,198,975 G>A",) in [trace.customdata for trace in found.figures["region"].data]


@pytest.mark.parametrize("gene", ["AXIN1", "PDIA2", "RGS11", "LUC7L"])
def test_single_bases_stay_in_the_gene(store, gene):
    excerpt = browsable(store, EXCERPT)
    view = find_view(store, excerpt, after_move(store, excerpt, gene, "bases")).view
    _, start, end = find_gene(store, "hg38", gene).iloc[0]
    assert start <= view.start < view.end <= end and view.length == 50


def test_single_bases_stay_at_a_variant(store):
    excerpt = browsable(store, EXCERPT)
    typed = "chr16:287,540 T>G"
    assert after_move(store, excerpt, typed, "bases") == locus(*find_view(store, excerpt, typed).view)


def test_the_legend_and_the_hovers_name_the_states(store):
    chart, _ = page(store, "")
    states = model_for(store, browsable(store, EXCERPT)).states
    first = states.loc[chart.table["state"].iloc[0]]
    assert first["group_name"] in [trace["name"] for trace in chart.data if trace["showlegend"]]
    on_bars, on_cells = [trace["hovertext"] for trace in chart.data if "hovertext" in trace][-2:]
    assert on_bars[0].endswith(f"100% in state {first.name}, {first['name']}")
    assert on_cells["ACGT".index(chart.table["ref"].iloc[0])][0].endswith(first["name"])


def test_simulated_variants_are_in_their_view_and_a_picked_one_is_marked(store):
    site = Site(store)
    excerpt = browsable(store, EXCERPT)
    view = {"table": EXCERPT, "at": locus(*example_view(excerpt)), "assembly": None}
    view["file"] = uploads.hold(site, example_variants(excerpt))
    unmarked = next(blocks(site, view))
    markers = [trace for trace in unmarked.data if "symbol" in trace.get("marker", {})]
    sites = [name for trace in markers for name in trace.get("customdata", [])]
    assert len(sites) >= 25 and "shapes" not in unmarked.layout

    marked, emissions, *_ = blocks(site, view | {"pick": {"points": sites[:1]}})
    assert marked.layout["shapes"] and emissions.title.startswith(sites[0])
