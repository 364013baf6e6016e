"""The scan for clusters, and its product with the count."""

import numpy as np
import pytest
from scipy import special, stats

from conatlas.pipeline.stats.clustering import count_and_cluster, scan_upper


def evenly(counts, random):
    gene = np.repeat(np.arange(len(counts)), counts)
    places = random.random(len(gene))
    return gene, places[np.lexsort((places, gene))]


def naive_scan(places, narrowest):
    n = len(places)
    if n < 2:
        return 1.0
    bounds = []
    for step in range(1, n):
        span = max(narrowest, min(places[first + step] - places[first] for first in range(n - step)))
        bounds.append((n - step) * stats.beta.cdf(span, step, n - step + 1))
    return min(1.0, (n - 1) * min(bounds))


def test_the_scan_equals_the_naive_one():
    random = np.random.default_rng(2)
    counts = random.integers(0, 9, 60)
    gene, places = evenly(counts, random)
    places = places**4
    naive = [naive_scan(places[gene == number], 0.002) for number in range(len(counts))]
    assert 10 ** scan_upper(gene, places, places, np.full(len(counts), 0.002)) == pytest.approx(naive)


def test_two_mutations_have_the_known_chance_of_being_so_near():
    (log10_p,) = scan_upper(np.array([0, 0]), np.array([0.3, 0.4]), np.array([0.3, 0.4]), np.zeros(1))
    assert 10**log10_p == pytest.approx(1 - 0.9**2)


@pytest.mark.parametrize("mutations", [2, 4, 20])
def test_the_scan_holds_its_level_without_wasting_it(mutations):
    genes = 40_000
    gene, places = evenly(np.full(genes, mutations), np.random.default_rng(3))
    p = 10 ** scan_upper(gene, places, places, np.zeros(genes))
    for level in (0.05, 0.005):
        assert 0.25 * level < (p <= level).mean() < level + 3 * np.sqrt(level / genes)


def test_the_product_equals_the_naive_sum():
    counts = np.arange(200)
    for observed, mean, cluster in [(0, 1.0, 1.0), (1, 0.01, 1.0), (2, 3.0, 0.01), (6, 0.5, 1e-5), (9, 2.0, 1.0)]:
        tails = stats.poisson.sf(counts[:100] - 1, mean)
        product = tails[observed] * cluster
        chances = np.where(counts[:100] < 2, tails <= product, product / np.maximum(tails, product))
        naive = stats.poisson.pmf(counts[:100], mean) @ chances
        assert 10 ** count_and_cluster([observed], [mean], np.log10([cluster])) == pytest.approx([naive])


def test_the_product_is_uniform_in_its_tail():
    random = np.random.default_rng(4)
    genes = 200_000
    means = random.uniform(0.5, 3, genes)
    observed = random.poisson(means)
    cluster = np.where(observed < 2, 1.0, random.random(genes))
    p = 10 ** count_and_cluster(observed, means, np.log10(cluster))
    for level in (0.05, 0.001):
        assert (p <= level).mean() == pytest.approx(level, abs=4 * np.sqrt(level / genes))


def test_a_spread_averages_the_tail_over_the_true_width():
    places = np.array([0.30, 0.31, 0.32])
    widths = special.expit(special.logit(0.02) + 0.3 * stats.norm.ppf((np.arange(10_000) + 0.5) / 10_000))
    (log10_p,) = scan_upper(np.zeros(3, int), places, places, np.zeros(1), 0.3)
    assert 10**log10_p == pytest.approx(2 * stats.binom.sf(1, 3, widths).mean(), rel=1e-3)
