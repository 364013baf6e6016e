"""`conatlas trinucleotides`, on variants drawn from the bundled rates."""

import numpy as np
import pandas as pd
import pytest

from conatlas.pipeline.genome.trinucleotides import CHANGES, read_trinucleotides, strandless_rates
from tests import made_up, made_up_genes
from tests.made_up_genes import rare_variants


@pytest.fixture(scope="module")
def variants(lab):
    """So many that CpG sites are saturated."""
    genome = {"1": made_up_genes.random_bases(np.random.default_rng(0), 600_000)}
    lab.write("genome.fa", f">1\n{genome['1']}\n")
    return rare_variants(genome, 120_000, seed=0)


@pytest.fixture(scope="module")
def estimated(lab, variants):
    lab.write("neutral.vcf", made_up_genes.vcf(variants.drop_duplicates()))
    lab.write("neutral.bed", "chr1\t50000\t600000\n")
    lab.run("trinucleotides neutral.vcf --genome genome.fa --regions neutral.bed --out mu.tsv --mean-rate 1e-8")
    return read_trinucleotides(made_up.source((lab.folder / "mu.tsv").read_text()))


@pytest.fixture(scope="module")
def over_truth(estimated):
    truth = strandless_rates()
    ratios = pd.Series({f"{old}>{new}": estimated[place] / truth[place] for old, new, place in CHANGES})
    return ratios / ratios.mean()


def test_the_rates_are_in_proportion_to_the_true_ones(over_truth):
    assert over_truth.std() < 0.08


def test_saturation_does_not_lower_the_cpg_rate(over_truth):
    assert over_truth["ACG>ATG"] == pytest.approx(1, abs=0.04)


def test_the_mean_rate_is_the_one_given(estimated):
    assert estimated.sum() / 64 == pytest.approx(1e-8, rel=0.01)


def test_too_few_variants_are_refused(lab, variants):
    lab.write("few.vcf", made_up_genes.vcf(variants[:200]))
    assert "must be seen 10 times" in lab.run("trinucleotides few.vcf --genome genome.fa")
