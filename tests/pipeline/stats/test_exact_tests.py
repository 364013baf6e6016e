import itertools
import math
from collections import Counter
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.stats.contingency import odds_ratio

from conatlas.data import queries
from conatlas.pipeline.stats.constraint import oe_interval
from conatlas.pipeline.stats.fisher import fisher_exact
from conatlas.pipeline.stats.poisson_scan import null_quantiles, power, trios_needed
from conatlas.pipeline.stats.ranks import rank_sum
from conatlas.pipeline.stats.recurrence import multi_hit_mean, multi_hit_pmf, multi_hit_upper
from conatlas.pipeline.stats.sums import stratified_upper, weighted_mean_test

RATE = 1e-5
THRESHOLD = 1e-6
cell = st.integers(1, 30)
sample = st.lists(st.integers(0, 9), min_size=2, max_size=30)


def rejected(log10_p):
    return (np.array(log10_p) < np.log10(0.05)).mean()


@given(cell, cell, cell, cell)
def test_fisher_agrees_with_scipy(a, b, c, d):
    test = fisher_exact(a, b, c, d)
    table = [[a, b], [c, d]]
    assert 10**test.log10_p == pytest.approx(stats.fisher_exact(table).pvalue, rel=1e-8, abs=0)
    assert [test.low, test.high] == pytest.approx(list(odds_ratio(table).confidence_interval()), rel=1e-6)


def test_fisher_on_the_lady_tasting_tea():
    test = fisher_exact(4, 0, 0, 4)
    assert 10**test.log10_p == pytest.approx(2 / 70)
    assert test.odds_ratio == test.high == np.inf


def test_fishers_p_stays_finite_far_below_the_smallest_float():
    assert fisher_exact(1000, 0, 0, 1000).log10_p == pytest.approx(math.log10(2) - math.log10(math.comb(2000, 1000)))


@given(sample, sample)
def test_rank_sum_agrees_with_counting_pairs_and_with_scipy(x, y):
    x = [*x, 10]
    auc, log10_p = rank_sum(x, y)
    assert auc == pytest.approx(np.mean([(a > b) + (a == b) / 2 for a in x for b in y]))
    assert 10**log10_p == pytest.approx(stats.mannwhitneyu(x, y, method="asymptotic").pvalue)


@pytest.mark.parametrize("draws", [0, 1, 2, 5, 7])
def test_multi_hit_distribution_agrees_with_enumeration(draws):
    chances = np.array([0.5, 0.25, 0.15, 0.1])
    naive = Counter()
    for picks in itertools.product(range(4), repeat=draws):
        naive[sum(n > 1 for n in Counter(picks).values())] += chances[list(picks)].prod()
    values, pmf = multi_hit_pmf(chances * 1e-5, draws)
    assert pmf == pytest.approx([naive[value] for value in values], abs=1e-9)
    assert pmf.sum() == pytest.approx(1)
    assert multi_hit_mean(chances, draws) == pytest.approx(sum(k * p for k, p in naive.items()))


@pytest.mark.parametrize("draws", [150, 5000])
def test_multi_hit_distribution_agrees_with_simulation(draws):
    random = np.random.default_rng(2)
    rates = random.lognormal(size=3000)
    simulated = (random.multinomial(draws, rates / rates.sum(), 4000) > 1).sum(axis=1)
    values, pmf = multi_hit_pmf(rates, draws)
    assert np.abs(np.cumsum(pmf) - [(simulated <= value).mean() for value in values]).max() < 0.025
    assert rejected([multi_hit_upper(values, pmf, k) for k in simulated]) < 0.058


def test_weighted_mean_agrees_with_enumeration():
    scores = np.array([-1.0, 0.5, 3.0])
    weights = np.array([0.6, 0.3, 0.1])
    hits = np.array([1, 2, 2])
    outcomes = [list(picks) for picks in itertools.product(range(3), repeat=5)]
    naive = sum(weights[picks].prod() for picks in outcomes if scores[picks].sum() >= scores @ hits)
    assert 10 ** weighted_mean_test(scores, weights, hits) == pytest.approx(naive)


def test_stratified_tail_agrees_with_convolution():
    mass = np.convolve(stats.binom.pmf(range(21), 20, 0.1), stats.binom.pmf(range(31), 30, 0.4))
    assert [10 ** stratified_upper(k, [20, 30], [0.1, 0.4]) for k in (0, 14, 45)] == pytest.approx(
        [mass[k:].sum() for k in (0, 14, 45)], rel=1e-8, abs=0
    )


def test_stratified_tail_keeps_tiny_tails():
    assert stratified_upper(200, [500, 500], [0.01, 0.01]) == pytest.approx(np.log10(stats.binom.sf(199, 1000, 0.01)))


@cache
def fisher_on_40_and_200(first, second):
    return fisher_exact(first, 40 - first, second, 200 - second).log10_p


def null_fisher(random):
    return fisher_on_40_and_200(*random.binomial([40, 200], 0.3))


def null_rank_sum(random):
    return rank_sum(random.normal(size=20), random.normal(size=200)).log10_p


def null_weighted_mean(random):
    weights = random.dirichlet(np.ones(300))
    return weighted_mean_test(random.normal(size=300), weights, random.multinomial(50, weights))


def null_stratified(random):
    return stratified_upper(random.binomial([50, 80], [0.1, 0.4]).sum(), [50, 80], [0.1, 0.4])


@pytest.mark.parametrize("null_test", [null_fisher, null_rank_sum, null_weighted_mean, null_stratified])
def test_null_samples_are_rejected_at_most_at_the_level(null_test):
    random = np.random.default_rng(3)
    assert rejected([null_test(random) for _ in range(1000)]) < 0.067  # 2.5 standard errors above 5%


def test_power_agrees_with_simulation():
    hits = np.random.default_rng(4).poisson(50 * RATE * 5000, 40_000)
    simulated = (stats.poisson.sf(hits - 1, RATE * 5000) <= THRESHOLD).mean()
    assert power(RATE, 50, np.array([5000]), THRESHOLD)[0] == pytest.approx(simulated, abs=0.01)


def test_power_stays_above_its_target_from_the_trios_needed():
    (needed,) = trios_needed(RATE, np.array([50.0]), THRESHOLD)
    curve = power(RATE, 50, np.arange(needed - 1, 5 * needed), THRESHOLD)
    assert curve[0] < 0.8 <= curve[1:].min()


def test_null_quantiles_are_reached_by_as_many_genes_as_their_rank():
    random = np.random.default_rng(5)
    expected = random.lognormal(-3, 1, 5000)
    p = stats.poisson.sf(random.poisson(expected, (300, 5000)) - 1, expected)
    for rank, log10_p in zip((3, 50), null_quantiles(expected, np.array([3.0, 50.0])), strict=True):
        assert (p <= 10**log10_p).sum(axis=1).mean() == pytest.approx(rank, rel=0.1)


@given(st.integers(0, 60), st.floats(0.5, 80))
def test_oe_interval_agrees_with_the_grid(observed, expected):
    grid = np.arange(2000) / 1000
    mass = np.cumsum(stats.poisson.pmf(observed, expected * grid))
    mass /= mass[-1]
    low, high = oe_interval([observed], [expected])
    assert low[0] == pytest.approx(grid[mass < 0.05].max() if observed else 0, abs=0.0011)
    assert high[0] == pytest.approx(grid[mass > 0.95].min(), abs=0.0011)


def test_oe_interval_reproduces_gnomads_loeuf(store):
    genes = queries.table(store.get("gnomad-2.1", "constraint"), "constraint").dropna(subset="oe_lof_upper")
    _, loeuf = oe_interval(genes["obs_lof"], genes["exp_lof"])
    assert np.abs(loeuf - genes["oe_lof_upper"]).max() < 0.0021
