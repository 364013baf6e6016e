"""Patches, accessions, mitochondria and sex chromosomes, from the files to the results."""

import dataclasses
import shutil
from pathlib import Path

import pandas as pd
import pytest

import conatlas
from conatlas.data import queries
from conatlas.data.errors import InputError
from conatlas.data.store import Store
from conatlas.pipeline.genome.sequence import open_reference
from conatlas.pipeline.genome.variants.reading import open_variants
from conatlas.pipeline.io.tracks import open_track
from conatlas.pipeline.scores.fitcons.polymorphism import VcfSample

CASES = Path(__file__).parents[1] / "cases"
ALL_SONS = 1 / 4.4  # only the mother's X, of a rate that is 3.4 times as high in fathers


@pytest.fixture(scope="module")
def lab(store, tmp_path_factory):
    return Store(shutil.copytree(store.root, tmp_path_factory.mktemp("names") / "store"))


def rates_of(case, lab, **options):
    return conatlas.mutability(CASES / f"{case}.fa", CASES / f"{case}.gtf", store=lab, **options)


def renamed(file, folder, old, new):
    path = folder / file
    path.write_text((CASES / file).read_text().replace(old, new))
    return path


def test_a_gene_whose_mane_transcript_is_on_a_patch_stays_on_its_chromosome(lab):
    conatlas.import_genome(CASES / "patch.fa", assembly="patch", store=lab)
    conatlas.import_genes(CASES / "patch.gtf", assembly="patch", store=lab)
    variants = conatlas.annotate(CASES / "patch.vcf", assembly="patch", store=lab)
    assert variants[["gene", "consequence"]].to_numpy().tolist() == [["SHANK3", "stop_gained"]]


def test_a_chromosome_comes_before_a_haplotype_with_a_shorter_name(lab):
    result = rates_of("refseq_alt", lab)
    assert result.rates[["gene", "chrom"]].to_numpy().tolist() == [["KANSL1", "NC_000017.10"]]
    assert result.skipped["transcript"].tolist() == ["KANSL1.1_1"]


def test_accessions_in_the_gene_models_match_a_genome_of_plain_names(lab):
    mixed = conatlas.mutability(CASES / "x_chr.fa", CASES / "x_nc.gtf", store=lab)
    pd.testing.assert_frame_equal(mixed.rates, rates_of("x_chr", lab).rates)


def test_gene_models_of_another_version_are_refused(lab, tmp_path):
    genes = renamed("x_nc.gtf", tmp_path, ".11\t", ".10\t")
    with pytest.raises(InputError, match=r"NC_000001\.10 is of hg19, not of hg38"):
        conatlas.mutability(CASES / "x_nc.fa", genes, store=lab)


def test_an_assembly_that_the_accessions_contradict_is_refused(lab):
    with pytest.raises(InputError, match="is of hg38, not of GRCh37"):
        rates_of("x_nc", lab, assembly="GRCh37")


@pytest.mark.parametrize(("case", "code"), [("mito_refseq", "vertebrate"), ("mito_fly", "invertebrate")])
def test_mitochondria_have_their_code_under_any_name(case, code, lab, tmp_path):
    name = "NC_012920.1" if case == "mito_refseq" else "mitochondrion_genome"
    files = [renamed(f"{case}.{ending}", tmp_path, name, "chrM") for ending in ("fa", "gtf")]
    as_chrm = conatlas.mutability(*files, mitochondria=code, store=lab).rates
    rates = rates_of(case, lab, mitochondria=code).rates
    assert "COX1" in rates["gene"].tolist()
    pd.testing.assert_frame_equal(rates.drop(columns="chrom"), as_chrm.drop(columns="chrom"))


def test_a_mitochondrial_code_that_is_not_used_is_pointed_out(lab, caplog):
    with caplog.at_level("INFO"):
        rates_of("x_chr", lab, mitochondria="invertebrate")
    assert "No gene is on a sequence named chrM or MT" in caplog.text


@pytest.fixture(scope="module")
def x_rates(lab):
    return rates_of("x_nc", lab, name="x-nc").rates.set_index("gene")


def in_sons(lab, rates):
    return conatlas.dnm(CASES / "x_calls.tsv", trios=1000, males=1000, females=0, rates=rates, store=lab)


def expected_lof(result):
    return result.by_gene[result.by_gene["class"] == "lof"].set_index("gene")["expected"]


def stored_with_x_as(lab, name, chrom, assembly):
    dataset = lab.get("x-nc", "rates")
    table = queries.table(dataset, "rates").replace({"chrom": {"X": chrom}})
    lab.put(name, dataclasses.replace(dataset.manifest, assembly=assembly), {"rates": table})
    return name


def test_chrx_is_corrected_under_its_accession(lab, x_rates):
    expected = expected_lof(in_sons(lab, "x-nc"))
    assert expected["MECP2"] == pytest.approx(0.000207, abs=5e-7)
    assert expected["POGZ"] == pytest.approx(2000 * x_rates.loc["POGZ", "lof"])


@pytest.mark.parametrize("chrom", ["NC_000023.11", "NW_025791820.1"])
def test_chrx_is_corrected_in_a_table_that_was_stored_with_other_names(chrom, lab, x_rates):
    result = in_sons(lab, stored_with_x_as(lab, f"old-{chrom[:2]}", chrom, "GRCh38"))
    assert expected_lof(result)["MECP2"] == pytest.approx(2000 * ALL_SONS * x_rates.loc["MECP2", "lof"])


def test_chrx_is_corrected_in_a_rate_file_with_accessions(lab, x_rates):
    result = in_sons(lab, x_rates.reset_index())
    assert expected_lof(result)["MECP2"] == pytest.approx(2000 * ALL_SONS * x_rates.loc["MECP2", "lof"])


def test_no_correction_is_claimed_where_no_gene_had_one(lab, x_rates, tmp_path):
    rates = stored_with_x_as(lab, "no-x", "7", "GRCh38")
    conatlas.dnm(CASES / "x_calls.tsv", trios=1000, males=1000, females=0, rates=rates, out=tmp_path / "out", store=lab)
    report = (tmp_path / "out" / "report.html").read_text()
    assert "chrX were not corrected" in report
    assert "chrX corrected" not in report


def test_an_annotation_on_an_accession_is_laid_over_its_chromosome(lab, tmp_path):
    file = "refseq_accession_names.gtf"
    as_chr16 = renamed(file, tmp_path, "NC_000016.10", "chr16")
    first, second = (
        conatlas.enrich_states("hg38-8way-segments", [path], store=lab) for path in (CASES / file, as_chr16)
    )
    pd.testing.assert_frame_equal(first.folds, second.folds)
    with pytest.raises(InputError, match="is of hg19, not of hg38"):
        conatlas.enrich_states("hg38-8way-segments", [renamed(file, tmp_path, "16.10", "16.9")], store=lab)


def test_variants_on_accessions_tell_their_build(tmp_path):
    with renamed("patch.vcf", tmp_path, "chr22", "NC_000022.10").open("rb") as file:
        assert open_variants(file, "calls.vcf").assembly() == "hg19"


def test_scores_and_tracks_of_another_version_are_refused(lab, tmp_path):
    path = tmp_path / "values.bedgraph"
    path.write_text("NC_000016.9\t0\t5\t7\n")
    with pytest.raises(InputError, match="is of hg19, not of GRCh38"):
        open_track(path, {"chr16": 100}, "GRCh38")
    with pytest.raises(InputError, match="is of hg19, not of GRCh38"):
        conatlas.import_scores([path], name="values", assembly="GRCh38", store=lab)


def test_a_gene_without_a_mane_transcript_keeps_its_counts(lab):
    genes = conatlas.constraint(CASES / "gnomad40_no_mane.tsv", calibration="exac-constraint", store=lab).genes
    assert genes.set_index("gene")["obs_lof"].to_dict() == {"SCN2A": 3, "USP28": 9, "CHD8": 4}


def test_a_track_that_differs_only_in_chrm_serves_the_other_sequences(lab):
    result = conatlas.mutability(CASES / "b37_like.fa", CASES / "toy.gtf", depth=CASES / "ucsc_like.bw", store=lab)
    assert set(result.rates["chrom"]) == {"1"}


def test_the_values_of_another_chrm_are_not_used(tmp_path):
    path = tmp_path / "depth.bedgraph"
    path.write_text("chr1\t0\t5\t7\nchrM\t0\t12\t7\n")
    track = open_track(path, {"1": 10, "MT": 10})
    assert list(track.ends) == ["1"]
    assert pd.isna(track.between("MT", 0, 5)).all()
    with pytest.raises(InputError, match="another assembly"):
        open_track(path, {"MT": 10})


def used_on_x(lab, folder, lines):
    """The positions on chrX that are not masked."""
    genome = folder / "genome.fa"
    bases = "AAAAAAAAACAAAAAAAAAGAAAAAAAAAC" + "C" * 100
    genome.write_text(f">chr1\n{bases}\n>chrX\n{bases}\n")
    vcf = folder / "sample.vcf"
    vcf.write_text(lines)
    with open_reference(lab, str(genome)) as reference, vcf.open("rb") as file:
        sample = VcfSample.read([open_variants(file, vcf.name)], reference.genome, None)
    assert sample.chromosomes == 5008
    return (sample.sites["chrX"].dropna().index + 1).tolist()


def test_chrx_is_fully_called_in_a_sample_of_both_sexes(lab, tmp_path):
    assert used_on_x(lab, tmp_path, (CASES / "x_haploid_an.vcf").read_text()) == [10, 20, 30]


def test_on_chrx_a_diploid_end_masks_nothing_but_missing_calls_do(lab, tmp_path):
    called = {31: 5008, 32: 3000} | dict.fromkeys(range(40, 60), 3775)
    more = "".join(f"chrX\t{position}\t.\tC\tA\t.\tPASS\tAC=100;AN={number}\n" for position, number in called.items())
    used = used_on_x(lab, tmp_path, (CASES / "x_haploid_an.vcf").read_text() + more)
    assert used == [10, 20, 30, 31, *range(40, 60)]


def test_a_chrx_with_under_one_call_a_person_is_masked(lab, tmp_path):
    assert used_on_x(lab, tmp_path, (CASES / "x_haploid_an.vcf").read_text().replace("3775", "2000")) == []
