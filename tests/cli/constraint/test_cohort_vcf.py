"""`conatlas constraint --variants`, on 1,200 genes of two chromosomes with variants on the first."""

import pandas as pd
import pysam
import pytest

from conatlas.data import queries
from conatlas.pipeline.io import vcf
from tests import made_up_genes
from tests.made_up_genes import rare_variants

FILES = "--genome genome.fa --genes genes.gtf"
PLANTED = tuple(f"simulated{number}" for number in range(0, 20, 2))  # these have only synonymous variants


@pytest.fixture(scope="module", autouse=True)
def small_blocks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(vcf, "BLOCK", 300_000)
        yield


@pytest.fixture(scope="module")
def countable(lab):
    """Writes cohort.vcf. Returns the distinct variants in it that should be counted, with their consequences."""
    genome = made_up_genes.write_catalogue(lab.folder, 1200, 0, codons=400, chromosomes=("1", "2"))
    lab.run("genome import genome.fa --assembly toy")
    lab.run("genes import genes.gtf --assembly toy")
    lab.write("neutral.vcf", made_up_genes.vcf(rare_variants(genome, 45_000, seed=1)))
    lab.run("annotate neutral.vcf --out neutral.tsv")
    neutral = lab.read("neutral.tsv", index=None)
    is_purged = neutral["gene"].isin(PLANTED) & neutral["consequence"].str.match("mis|stop_g|splice")
    variants = neutral[~is_purged].reset_index(drop=True)

    records = variants[["CHROM", "POS", "REF", "ALT", "FILTER", "INFO"]].copy()
    filtered, common, unseen, multiallelic = 5000, 5001, 5002, 9000
    records.loc[filtered, "FILTER"] = "RF"
    records.loc[common, "INFO"] = "AF=0.001"
    records.loc[unseen, "INFO"] = "AC=0;AN=9"
    ref, alt = records.loc[multiallelic, ["REF", "ALT"]]
    records.loc[multiallelic, ["ALT", "INFO"]] = [f"{ref}TT,{alt}", "AF=0.2,0.0002"]
    lab.write("cohort.vcf", made_up_genes.vcf(records))
    pysam.tabix_index(str(lab.folder / "cohort.vcf"), preset="vcf", keep_original=True)
    return variants.drop([filtered, common, unseen]).drop_duplicates(["POS", "ALT"])


@pytest.fixture(scope="module")
def printed(lab, countable):
    return lab.run(f"constraint --variants cohort.vcf {FILES} --out scores.tsv")


@pytest.fixture(scope="module")
def scores(lab, printed):
    return lab.read("scores.tsv")


@pytest.fixture(scope="module")
def stored(lab, countable):
    lab.run("constraint --variants cohort.vcf.gz --genome toy-genome --genes toy-gene-models --name ours")
    return queries.table(lab.store.get("ours", "constraint"), "constraint").set_index("gene")


def test_the_genes_of_a_chromosome_without_variants_are_left_out(printed):
    assert "600 genes" in printed


@pytest.mark.parametrize(
    ("column", "terms"), [("obs_syn", "syn"), ("obs_mis", "mis|start"), ("obs_lof", "stop_g|splice")]
)
def test_distinct_rare_variants_that_pass_are_counted(scores, countable, column, terms):
    naive = countable["gene"][countable["consequence"].str.match(terms)].value_counts()
    assert (scores[column] == naive.reindex(scores.index, fill_value=0)).all()


def test_the_planted_genes_are_found_and_hardly_any_others(scores):
    assert set(PLANTED) <= set(scores.index[scores["constrained"]])
    assert scores["constrained"].sum() <= 13


def test_synonymous_variants_are_as_expected(scores):
    assert scores["syn_z"].std() == pytest.approx(1, abs=0.02)
    assert scores["exp_syn"].sum() == pytest.approx(scores["obs_syn"].sum())


def test_an_indexed_vcf_on_a_stored_genome_gives_the_same_scores(scores, stored):
    assert stored["mis_z"][scores.index].tolist() == pytest.approx(scores["mis_z"].tolist())


def test_a_stored_release_brings_its_constrained_genes_as_a_set(lab, stored):
    members = queries.table(lab.store.get("ours-constrained", "gene_sets"), "members")
    assert set(members["gene"]) >= set(PLANTED)


def test_its_counts_with_a_rate_table_give_the_same_scores(lab, scores):
    lab.run("mutability --genome toy-genome --genes toy-gene-models")
    scores[["obs_syn", "obs_mis", "obs_lof"]].to_csv(lab.folder / "counts.csv")
    lab.run("constraint --counts counts.csv --rates toy-rates --assembly toy --out again.tsv")
    columns = ["exp_mis", "syn_z", "mis_z", "lof_z", "pli", "loeuf"]
    pd.testing.assert_frame_equal(lab.read("again.tsv")[columns], scores[columns])


def test_a_frequency_below_every_variants_is_explained(lab, countable):
    assert "needs a higher --max-af" in lab.run(f"constraint --variants cohort.vcf.gz {FILES} --max-af 0.00001")
