"""Real genes against the saved sums, ExAC's rates and ExAC's counts."""

import re

import pandas as pd
import pytest

from conatlas.data.errors import InputError
from conatlas.data.sources import BUNDLED
from conatlas.data.store import Store
from conatlas.pipeline.constraint.counting import RareCounter, count_genes
from conatlas.pipeline.mutability.model import Inputs, open_model
from tests import real_genes
from tests.conftest import quiet

SAVED_COLUMNS = {"syn": "syn_saved", "mis": "mis_saved", "non": "non_saved", "stop_lost": "rdt", "splice": "css"}
BRCA1_OFFSET = 41_196_312  # of the excerpt, on chr17 of GRCh37


def model_of(genome, genes, folder):
    return open_model(Store(folder / "store"), Inputs(str(genome), str(genes)), quiet)


@pytest.fixture(scope="module")
def saved(mirror):
    return pd.read_csv(mirror / "denovo/expected/sequence_model_unadjusted.tsv", sep="\t")


@pytest.fixture(scope="module")
def computed_and_saved(mirror, saved, tmp_path_factory):
    folder = tmp_path_factory.mktemp("real-genes")
    tables = []
    for write_files in (real_genes.hundred_genes, real_genes.chr3_segment, real_genes.brca1):
        genome, genes = write_files(mirror, folder)
        with model_of(genome, genes, folder) as model:
            tables.append(model.rates().table)
    return pd.concat(tables).merge(saved, on=["gene", "bp"], suffixes=("", "_saved"))


def test_every_saved_gene_has_its_coding_length(computed_and_saved, saved):
    assert len(computed_and_saved) == len(saved) - 1 == 106  # BRCA1 is saved on two transcripts


@pytest.mark.parametrize(("kind", "saved_column"), SAVED_COLUMNS.items())
def test_sums_equal_the_saved_ones(computed_and_saved, kind, saved_column):
    assert computed_and_saved[kind].tolist() == pytest.approx(computed_and_saved[saved_column].tolist(), rel=1e-7)


@pytest.mark.parametrize("kind", ["syn", "mis"])
def test_sums_are_within_one_percent_of_exacs(computed_and_saved, kind):
    in_exac = computed_and_saved.merge(pd.read_parquet(BUNDLED / "exac.parquet"), on=["gene", "bp"])
    assert len(in_exac) == 103
    assert (in_exac[f"mu_{kind}"] / in_exac[kind] - 1).abs().max() < 0.01


def test_gene_models_that_are_one_base_off_stop_the_run(mirror, tmp_path):
    folder = mirror / "denovo/sequence/brca1"
    with (
        pytest.raises(InputError, match=re.escape("They fit if -1 is added")),
        model_of(folder / "ref_brca1.fa", folder / "brca1_gencodev19.gff3", tmp_path),
    ):
        pass


def test_the_stop_codon_that_a_gtf_leaves_out_is_added(mirror, tmp_path):
    folder = mirror / "denovo/sequence/gtf_example"
    with model_of(folder / "example.grch38.fa", folder / "example.grch38.gtf", tmp_path) as model:
        assert model.sums.genes[["gene", "bp"]].to_numpy().tolist() == [["OR4F5", 918]]


def test_brca1s_rare_variants(mirror, tmp_path):
    variants = pd.read_csv(mirror / "denovo/sequence/brca1/exac_BRCA1.csv")
    variants = variants.assign(Chrom="ref_brca1", Position=variants["Position"] - BRCA1_OFFSET)
    variants.to_csv(tmp_path / "exac.csv", index=False)
    genome, genes = real_genes.brca1(mirror, tmp_path)
    with model_of(genome, genes, tmp_path) as model:
        counter = RareCounter(model.catalogue, max_af=0.001)
        table = count_genes(model, counter, [tmp_path / "exac.csv"], quiet, fit=False).table
    assert table["transcript"].tolist() == ["ENST00000471181.2"]
    assert table[["obs_syn", "obs_mis", "obs_lof"]].to_numpy().tolist() == [[209, 566, 36]]
