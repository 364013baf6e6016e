"""The bundled domains and ClinVar variants."""

import pandas as pd
import pytest

from conatlas.data import queries
from conatlas.data.sources import BUNDLED
from conatlas.pipeline.genome.exome import protein
from conatlas.pipeline.genome.genes.clinvar import clinvar_table, effect_on_transcript
from conatlas.pipeline.genome.genes.domains import Domain, is_confirmed, unstacked
from conatlas.pipeline.genome.genes.proteins import clinvar_variants, gene_domains

# By ClinVar's variation ID. HBB and MECP2 are numbered as on MANE, not as in the older literature (6 and 158).
FAMOUS = [
    ("SCN2A", 194555, 853, "missense"),
    ("FGFR3", 16327, 380, "missense"),
    ("FGFR2", 13272, 252, "missense"),
    ("HBB", 15333, 7, "missense"),
    ("BRAF", 13961, 600, "missense"),
    ("KRAS", 12582, 12, "missense"),
    ("TP53", 12374, 175, "missense"),
    ("TP53", 12356, 248, "missense"),
    ("MECP2", 11811, 170, "missense"),
    ("PTPN11", 13326, 308, "missense"),
    ("PAH", 577, 408, "missense"),
    ("PACS1", 39581, 203, "missense"),
    ("CFTR", 7120, 551, "missense"),
    ("CFTR", 7115, 542, "nonsense"),
    ("BRCA1", 17662, 23, "frameshift"),
]
KINASE = Domain(150, 470, "Kinase")
TAIL = Domain(600, 650, "Tail")


@pytest.mark.parametrize(("gene", "clinvar_id", "residue", "effect"), FAMOUS)
def test_famous_variants_have_their_residues(store, gene, clinvar_id, residue, effect):
    variant = clinvar_variants(store, gene).set_index("clinvar_id").loc[clinvar_id]
    assert (variant["residue"], variant["effect"]) == (residue, effect)


def test_a_variant_is_decoded_whole(store):
    variant = clinvar_variants(store, "PAH").set_index("clinvar_id").loc[577]
    assert variant[["chrom", "start", "ref", "alt"]].tolist() == ["12", 102_840_492, "G", "A"]
    assert variant[["significance", "disease"]].tolist() == ["Pathogenic", "Phenylketonuria"]


@pytest.mark.parametrize("gene", ["BRCA1", "BRCA2", "NF1", "DMD", "SCN1A"])
def test_nonsense_variants_put_a_stop_codons_base_in_their_codon(store, gene):
    transcript = protein(store, gene)
    variants = clinvar_variants(store, gene).query("effect == 'nonsense'")
    variants = variants[(variants["ref"] + variants["alt"]).str.len() == 2]
    assert len(variants) > 50
    for variant in variants.itertuples():
        place = transcript.codon_positions(variant.residue).tolist().index(variant.start)
        base = variant.alt if transcript.sign > 0 else variant.alt.translate(str.maketrans("ACGT", "TGCA"))
        assert base in ("T", "AG", "AG")[place]


def test_no_variant_of_the_source_is_lost(store, mirror):
    decoded = clinvar_table(mirror / "packages/genes")
    pd.testing.assert_frame_equal(decoded, pd.read_parquet(BUNDLED / "clinvar.parquet"), check_dtype=False)
    stored = queries.table(store.get("clinvar-pathogenic", "clinvar"), "variants")
    assert set(stored["clinvar_id"]) == set(decoded["clinvar_id"])


@pytest.mark.parametrize(
    ("located", "terms", "is_indel", "is_first_codon", "effect"),
    [
        ("other coding", "intron_variant,missense_variant", False, False, "missense"),
        ("other coding", "missense_variant,initiator_codon_variant", False, False, "missense"),
        ("other coding", "missense_variant,initiator_codon_variant", False, True, "start loss"),
        ("other coding", "missense_variant,nonsense", False, False, "other coding"),
        ("non-coding", "missense_variant,intron_variant", False, False, "non-coding"),
        ("splice", "missense_variant", False, False, "splice"),
        ("frameshift", "nonsense", True, False, "nonsense"),
        ("frameshift", "", True, False, "frameshift"),
    ],
)
def test_the_effect_is_that_on_our_transcript(located, terms, is_indel, is_first_codon, effect):
    assert effect_on_transcript(located, terms, is_indel=is_indel, is_first_codon=is_first_codon) == effect


def test_domains_lie_where_they_are_known_to(store):
    assert gene_domains(store, "TP53").iloc[2].tolist() == [100, 288, "p53, DNA-binding domain", "InterPro"]
    assert (gene_domains(store, "SCN2A")["name"] == "Ion transport domain").sum() == 4


@pytest.mark.parametrize(("gene", "residues", "first"), [("MECP2", 498, 108), ("MECP2", 486, 94), ("DYRK1A", 763, 159)])
def test_each_isoform_has_its_own_places(store, gene, residues, first):
    domains = queries.gene_rows(store.get("protein-domains", "domains"), "domains", gene)
    assert domains.loc[domains["residues"] == residues, "first"].min() == first


def test_only_the_domains_of_the_bundled_isoform_are_given(store):
    assert protein(store, "MECP2").residues == 498
    assert gene_domains(store, "MECP2")["first"].tolist() == [108]


def test_a_non_coding_gene_has_neither(store):
    assert gene_domains(store, "MALAT1").empty
    assert clinvar_variants(store, "MALAT1").empty


@pytest.mark.parametrize(
    ("conserved", "residues", "is_mane", "confirmed"),
    [
        ([KINASE._replace(first=152, last=400)], 700, True, True),
        ([KINASE._replace(first=159, last=479)], 700, True, False),  # the start codon has been moved
        ([KINASE], 640, True, False),
        ([KINASE, TAIL], 700, False, True),
        ([KINASE, TAIL._replace(first=603, last=653)], 703, False, False),  # three more residues between the two
    ],
)
def test_domains_of_another_isoform_are_refused(conserved, residues, is_mane, confirmed):
    assert is_confirmed([KINASE, TAIL], conserved, residues=residues, is_mane=is_mane) == confirmed


def test_one_stretch_keeps_one_domain():
    neighbour = Domain(465, 520, "Neighbour")
    assert unstacked([TAIL, KINASE, Domain(160, 300, "Kinase-like"), neighbour]) == [KINASE, neighbour, TAIL]
