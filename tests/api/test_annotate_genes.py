"""The genes, codons and protein changes that `annotate` gives, with a genome and without."""

import io
from pathlib import Path

import pandas as pd
import pytest

import conatlas
from conatlas.data.errors import InputError
from conatlas.data.genome import AS_TEXT
from conatlas.pipeline.genome.exome import exome
from conatlas.pipeline.genome.transcripts import stored_catalogue

CASES = Path(__file__).parents[1] / "cases"
ADVICE = "tells missense from synonymous"


def calls(*rows):
    return pd.DataFrame(rows, columns=["chrom", "pos", "ref", "alt"])


@pytest.mark.parametrize(("assembly", "position"), [("GRCh38", 165342465), ("hg19", 166198975)])
def test_without_a_genome_a_variant_has_its_gene_and_codon(store, assembly, position):
    found = conatlas.annotate(calls(("chr2", position, "G", "A")), assembly=assembly, store=store).iloc[0]
    assert found[["gene", "protein_position", "consequence"]].tolist() == ["SCN2A", 853, "coding_sequence_variant"]
    assert found["exon"] == 15
    assert pd.isna(found["protein_change"])


def test_without_a_genome_indels_and_splice_sites_have_their_class(store, caplog):
    _, exon_end = exome(store, "GRCh38").get("SCN2A").cds[3]
    variants = calls(("2", 165342400, "GA", "G"), ("2", 165342400, "GAAA", "G"), ("2", exon_end + 1, "G", "A"))
    found = conatlas.annotate(variants, assembly="GRCh38", store=store)
    assert found["consequence"].tolist() == ["frameshift_variant", "inframe_deletion", "splice_donor_variant"]
    assert caplog.text.count(ADVICE) == 1


@pytest.fixture(scope="module")
def in_excerpt(store):
    """ARHGDIG's second codon is CTG, for leucine, and lies in the bundled excerpt."""
    first, *_ = exome(store, "GRCh38").get("ARHGDIG").codon_positions(2)
    return ("chr16", first + 1, "C", "A")


def test_the_excerpt_gives_full_consequences_beside_those_from_coordinates(store, in_excerpt, caplog):
    variants = calls(("chr2", 165342465, "G", "A"), in_excerpt, ("chr16", 3_850_000, "G", "A"), ("chrQ", 5, "G", "A"))
    found = conatlas.annotate(variants, assembly="hg38", store=store).fillna({"gene": "", "protein_change": ""})
    assert found["gene"].tolist() == ["SCN2A", "ARHGDIG", "CREBBP", ""]
    assert found["protein_change"].tolist() == ["", "p.Leu2Met", "", ""]
    assert found["consequence"].iloc[-1] == "uncovered"
    assert "no sequence at 2 of these" in caplog.text


def test_no_genome_is_asked_for_where_the_store_has_the_sequence(store, in_excerpt, caplog):
    conatlas.annotate(calls(in_excerpt), assembly="hg38", store=store)
    assert ADVICE not in caplog.text


def test_wrong_reference_bases_are_refused_though_other_sites_cannot_be_checked(store, in_excerpt):
    _, position, _, _ = in_excerpt
    bases = stored_catalogue(store, "hg38").genome.between("chr16", position, position + 20)
    wrong = bases.tobytes().translate(AS_TEXT).decode().translate(str.maketrans("ACGT", "CGTA"))
    rows = [("chr16", position + 1 + offset, base, base + "A") for offset, base in enumerate(wrong)]
    with pytest.raises(InputError, match="probably of another assembly"):
        conatlas.annotate(calls(*rows, *[("chr2", 165342465, "G", "A")] * 200), assembly="hg38", store=store)


def test_a_vcf_takes_the_columns_as_info_keys(store, in_excerpt, tmp_path):
    chrom, position, _, _ = in_excerpt
    header = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
    (tmp_path / "calls.vcf").write_text(f"{header}{chrom}\t{position + 2}\t.\tG\tA\t.\t.\t.\n")
    written = io.BytesIO()
    conatlas.annotate(tmp_path / "calls.vcf", out=written, assembly="hg38", store=store)
    assert "ATLAS_EXON=1;ATLAS_PROTEIN_POSITION=2;ATLAS_PROTEIN_CHANGE=p.Leu2%3D;" in written.getvalue().decode()


def test_utr_introns_selenocysteine_and_a_ctg_start(own_store):
    conatlas.import_genome(CASES / "toy.fa", assembly="toy", store=own_store)
    conatlas.import_genes(CASES / "toy.gtf", assembly="toy", store=own_store)
    found = conatlas.annotate(CASES / "toy_consequences.vcf", assembly="toy", store=own_store)
    assert found[["consequence", "protein_change"]].fillna("").to_numpy().tolist() == [
        ["splice_donor_variant", ""],
        ["splice_acceptor_variant", ""],
        ["stop_gained", "p.Tyr2Ter"],
        ["stop_gained", "p.Sec49Ter"],
        ["missense_variant", "p.Sec49Trp"],
        ["start_lost", "p.Met1?"],
    ]
