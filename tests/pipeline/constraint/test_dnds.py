"""The dN/dS comparison, against exact sums and in simulated genes."""

from fractions import Fraction
from math import comb, log10

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from conatlas.pipeline.constraint.comparisons import against_dnds

MISSENSE_FRACTION = 0.7


def genes_with(obs_mis, obs_syn, mis_z=0.0, flags=""):
    table = pd.DataFrame({"obs_mis": obs_mis, "obs_syn": obs_syn, "mis_z": mis_z, "flags": flags})
    return table.assign(gene=[f"simulated{number}" for number in table.index])


def naive_log10_p(missense, synonymous):
    """The binomial's lower tail, added up term by term in exact fractions."""
    fraction = Fraction(sum(missense), sum(missense) + sum(synonymous))
    found = []
    for observed, silent in zip(missense, synonymous, strict=True):
        total = observed + silent
        tail = sum(comb(total, k) * fraction**k * (1 - fraction) ** (total - k) for k in range(observed + 1))
        found.append(log10(tail.numerator) - log10(tail.denominator))
    return found


def test_p_is_the_lower_binomial_tail_at_all_genes_missense_fraction():
    random = np.random.default_rng(0)
    missense = [0, 0, 5, *random.integers(0, 80, 30).tolist()]
    synonymous = [0, 9, 0, *random.integers(0, 40, 30).tolist()]
    found = against_dnds(genes_with(missense, synonymous))
    assert found["dnds_log10_p"].tolist() == pytest.approx(naive_log10_p(missense, synonymous), abs=1e-9)


def test_a_p_below_the_smallest_float_keeps_its_logarithm():
    found = against_dnds(genes_with([0, 9000], [1000, 0]))
    assert found["dnds_log10_p"][0] == pytest.approx(1000 * log10(0.1))


def test_a_gene_without_a_count_or_a_z_is_left_out_of_the_table_and_of_the_fraction():
    table = genes_with([2, 8, 500, None], [6, 4, 0, 900], mis_z=[0, 0, None, 0])
    found = against_dnds(table)
    assert found["gene"].tolist() == ["simulated0", "simulated1"]
    assert found["dnds_log10_p"].tolist() == pytest.approx(naive_log10_p([2, 8], [6, 4]))


@pytest.mark.parametrize(
    ("obs_mis", "mis_z", "flags", "found_by"),
    [
        (70, 0.0, "", "Neither"),
        (70, 3.09, "", "Neither"),
        (70, 3.1, "", "Z alone"),
        (5, 0.0, "", "dN/dS alone"),
        (5, 3.1, "", "Both"),
        (70, 3.1, "outlier", "Neither"),
        (5, 3.1, "no_exp_lof,no_variants", "dN/dS alone"),
        (70, 3.1, "syn_outlier,outlier_lof", "Z alone"),  # gnomAD's flags are other words
    ],
)
def test_which_test_finds_a_gene(obs_mis, mis_z, flags, found_by):
    table = genes_with([obs_mis, 70_000], [30, 30_000], mis_z=[mis_z, 0], flags=[flags, ""])
    assert against_dnds(table)["found_by"][0] == found_by


@pytest.fixture(scope="module")
def neutral_genes():
    """Of widely different lengths, and all with the same missense fraction."""
    random = np.random.default_rng(1)
    expected = random.lognormal(np.log(250), 0.8, 40_000)
    missense = random.poisson(MISSENSE_FRACTION * expected)
    synonymous = random.poisson((1 - MISSENSE_FRACTION) * expected)
    return genes_with(missense, synonymous)


@pytest.mark.parametrize("level", [0.05, 0.01, 0.001])
def test_neutral_genes_are_found_at_the_exact_size_of_the_test(neutral_genes, level):
    found = (against_dnds(neutral_genes)["dnds_log10_p"] < log10(level)).sum()
    # Counts are discrete, so each gene's chance is that of the largest count whose tail is under the level.
    variants = stats.binom(neutral_genes["obs_mis"] + neutral_genes["obs_syn"], MISSENSE_FRACTION)
    expected = variants.cdf(variants.ppf(level) - 1).sum()
    assert 0.5 * level < expected / len(neutral_genes) < level
    assert abs(found - expected) < 3 * np.sqrt(expected)


def test_long_genes_that_lost_most_missense_variants_are_found(neutral_genes):
    planted = neutral_genes.index[neutral_genes["obs_syn"] > 100][:50]
    table = neutral_genes.copy()
    table.loc[planted, "obs_mis"] //= 3
    assert (against_dnds(table)["found_by"][planted] == "dN/dS alone").all()
