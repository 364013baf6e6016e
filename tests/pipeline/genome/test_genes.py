"""Gene names and gene sets, with the bundled genes."""

import pytest

from conatlas.data.errors import InputError
from conatlas.pipeline.genome.genes.sets import from_text, read_sets, stored_sets
from tests.made_up import source


@pytest.mark.parametrize(
    ("written", "gene"),
    [
        ("scn2a", "SCN2A"),
        ("SCN2A*", "SCN2A"),
        ("MLL", "KMT2A"),
        ("KIAA2022", "NEXMIF"),
        ("HGNC:10588", "SCN2A"),
        ("ENSG00000136531.12", "SCN2A"),
        ("9-Sep", "SEPTIN9"),
        ("1-Mar", ""),
        ("nothing", ""),
    ],
)
def test_names_resolve(index, written, gene):
    assert index.resolve_one(written).gene == gene


@pytest.mark.parametrize(
    "text", ["SCN2A\nMLL\n", "Gene\r\nscn2a\r\n\r\nKMT2A", "SCN2A, MLL", "My genes\n\nrank;symbol\n1;SCN2A\n2;MLL\n"]
)
def test_a_list_in_any_shape(index, text):
    (genes,) = read_sets(source(text, "mine.txt"), index)
    assert genes.members["gene"].tolist() == ["SCN2A", "KMT2A"]


def test_gmt_keeps_each_set_and_reports_unknown_names(index):
    first, second = read_sets(source("A\tna\tSCN2A\tXYZZY\nB\t\tCHD8\n", "sets.gmt"), index)
    assert first.name == "A"
    assert first.unresolved == ("XYZZY",)
    assert second.members["gene"].tolist() == ["CHD8"]


def test_go_annotations_reach_the_parent_terms(store):
    sodium_channels, ion_channels = stored_sets(store, ["GO:0005248", "GO:0005216"])
    assert "SCN2A" in set(sodium_channels.members["gene"])
    assert set(sodium_channels.members["gene"]) < set(ion_channels.members["gene"])


def test_an_unknown_set_is_named(store):
    with pytest.raises(InputError, match="No stored gene set is named x'; DROP"):
        stored_sets(store, ["exac_pli&x'; DROP"])


@pytest.mark.parametrize("text", ["SCN2A mis NA\nMLL, for all", "scn2a mll mis na"])
def test_a_pasted_list_takes_no_stray_word_for_an_alias(index, text):
    genes = from_text("pasted", "Pasted", text, index)
    assert set(genes.members["gene"]) - set(genes.unresolved) == {"SCN2A", "KMT2A"}
    assert [pair.upper() for pair in genes.renamed] == ["MLL AS KMT2A"]
