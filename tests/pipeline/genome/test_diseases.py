"""DDG2P and ClinGen. The counts are those of the published files."""

import pytest

from conatlas.data import queries
from conatlas.pipeline.genome.genes.diseases import gene_diseases, known_disease_genes
from conatlas.pipeline.genome.genes.sets import stored_sets


def test_there_are_none_before_the_fetch(store, published):
    for ask in (known_disease_genes, lambda asked: gene_diseases(asked, "SCN2A")):
        assert ask(store).empty
        assert list(ask(store)) == list(ask(published))


def test_every_entry_of_ddg2p_is_kept_under_a_current_symbol(published, index):
    diseases = queries.table(published.get("ddg2p", "diseases"), "diseases")
    assert len(diseases) == 2755
    assert diseases["gene"].isin(index.genes.index).all()


@pytest.mark.parametrize(
    ("gene", "disease", "inheritance", "mechanism"),
    [
        ("PTPN11", "PTPN11-related Noonan syndrome", "Autosomal dominant", "altered protein (activating)"),
        ("MECP2", "RETT SYNDROME (RTT)", "X-linked, in heterozygous females", "loss of function"),
        ("ARG1", "ARGININEMIA", "Autosomal recessive", "loss of function"),
        ("AAGAB", "Haploinsufficiency (MONDO:0007858)", "Autosomal dominant", "loss of function"),
        ("A4GALT", "Recessive disorder", "Autosomal recessive", "not stated"),
    ],
)
def test_inheritance_and_mechanism_are_in_words(published, gene, disease, inheritance, mechanism):
    row = gene_diseases(published, gene).set_index("disease").loc[disease]
    assert (row["inheritance"], row["mechanism"]) == (inheritance, mechanism)


def test_a_score_of_no_evidence_is_no_disease(published):
    assert "ClinGen 2026" not in set(gene_diseases(published, "AARS1")["source"])


def test_weak_evidence_is_told_apart(published):
    genes = known_disease_genes(published)
    assert set(genes["confidence"][~genes["is_established"]]) == {"limited", "little evidence", "some evidence"}
    assert not genes.duplicated(["gene", "source", "is_dominant"]).any()


@pytest.mark.parametrize(("gene", "is_dominant"), [("SCN2A", True), ("DDX3X", True), ("ARG1", False)])
def test_dominant_means_monoallelic_or_x_linked(published, gene, is_dominant):
    genes = known_disease_genes(published)
    assert set(genes["is_dominant"][genes["gene"] == gene]) == {is_dominant}


def test_the_gene_sets(published):
    names = ["clingen_haploinsufficient_2026", "ddg2p_monoallelic", "ddg2p_monoallelic_lof", "ddg2p_x_linked"]
    clingen, monoallelic, lof, x_linked = (set(found.members["gene"]) for found in stored_sets(published, names))
    assert len(clingen) == 407
    assert {"SCN2A", "CHD8"} < lof < monoallelic
    assert "PACS1" in monoallelic - lof
    assert "MECP2" in x_linked - monoallelic
