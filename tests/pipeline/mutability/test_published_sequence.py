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

SUMS = {"syn": "syn", "mis": "mis", "non": "non", "stop_lost": "rdt", "splice": "css"}


def model_of(genome, genes, folder):
    return open_model(Store(folder / "store"), Inputs(str(genome), str(genes)), quiet)


def test_sums_equal_the_saved_ones_and_exacs(mirror, tmp_path):
    tables = []
    for source in (real_genes.hundred_genes, real_genes.chr3_segment, real_genes.brca1):
        with model_of(*source(mirror, tmp_path), tmp_path) as model:
            tables.append(model.rates(None)[0])
    saved = pd.read_csv(mirror / "denovo/expected/sequence_model_unadjusted.tsv", sep="\t")
    both = pd.concat(tables).merge(saved, on=["gene", "bp"], suffixes=("", "_saved"))
    assert len(both) == len(saved) - 1 == 106  # BRCA1 is saved on two transcripts
    for ours, theirs in SUMS.items():
        assert both[ours].tolist() == pytest.approx(both[theirs + "_saved" * (ours == theirs)].tolist(), rel=1e-7), ours
    exac = both.merge(pd.read_parquet(BUNDLED / "exac.parquet"), on=["gene", "bp"])
    assert len(exac) == 103 and all((exac[f"mu_{kind}"] / exac[kind] - 1).abs().max() < 0.01 for kind in ("syn", "mis"))


def test_gene_models_that_are_one_base_off_stop_the_run(mirror, tmp_path):
    folder = mirror / "denovo/sequence/brca1"
    with (
        pytest.raises(InputError, match=re.escape("They fit if -1 is added")),
        model_of(folder / "ref_brca1.fa", folder / "brca1_gencodev19.gff3", tmp_path),
    ):
        pass


def test_a_gtf_leaves_the_stop_codon_out(mirror, tmp_path):
    folder = mirror / "denovo/sequence/gtf_example"
    with model_of(folder / "example.grch38.fa", folder / "example.grch38.gtf", tmp_path) as model:
        assert model.sums.genes[["gene", "bp"]].to_numpy().tolist() == [["OR4F5", 918]]


def test_brca1s_rare_variants(mirror, tmp_path):
    rows = pd.read_csv(mirror / "denovo/sequence/brca1/exac_BRCA1.csv")
    rows.assign(Chrom="ref_brca1", Position=rows["Position"] - 41_196_312).to_csv(tmp_path / "exac.csv", index=False)
    with model_of(*real_genes.brca1(mirror, tmp_path), tmp_path) as model:
        table, _ = count_genes(model, RareCounter(model.catalogue, 0.001), [tmp_path / "exac.csv"], quiet, fit=False)
    assert table[["transcript", "obs_syn", "obs_mis", "obs_lof"]].to_numpy().tolist() == [
        ["ENST00000471181.2", 209, 566, 36]
    ]
