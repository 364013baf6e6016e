import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from conatlas.pipeline.stats import counts


def log10(fraction):
    return math.log10(fraction.numerator) - math.log10(fraction.denominator)


@given(st.integers(0, 60), st.floats(1e-4, 80))
def test_poisson_tails_are_sums_of_the_mass(k, mean):
    mass = [math.exp(-mean + i * math.log(mean) - math.lgamma(i + 1)) for i in range(400)]
    assert 10 ** counts.poisson_lower(k, mean)[0] == pytest.approx(sum(mass[: k + 1]), rel=1e-9, abs=0)
    assert 10 ** counts.poisson_upper(k, mean)[0] == pytest.approx(sum(mass[k:]), rel=1e-9, abs=1e-300)


def test_poisson_upper_gives_the_papers_dyrk1a():
    assert 10 ** counts.poisson_upper(3, 0.007184707)[0] == pytest.approx(6.15e-8, rel=1e-3)


def test_tails_far_below_the_smallest_float():
    upper = log10(sum(Fraction(2**i, math.factorial(i)) for i in range(500, 560))) - 2 / math.log(10)
    lower = log10(sum(Fraction(2000**i, math.factorial(i)) for i in range(4))) - 2000 / math.log(10)
    binomial = log10(Fraction(sum(math.comb(600, i) * 99 ** (600 - i) for i in range(500, 601)), 100**600))
    assert counts.poisson_upper(500, 2)[0] == pytest.approx(upper)
    assert counts.poisson_lower(3, 2000)[0] == pytest.approx(lower)
    assert counts.binomial_upper(500, 600, 0.01)[0] == pytest.approx(binomial)


@given(st.integers(0, 40), st.integers(0, 40), st.floats(0.001, 0.999))
def test_binomial_tails_are_sums_of_the_mass(k, rest, chance):
    n = k + rest
    mass = [math.comb(n, i) * chance**i * (1 - chance) ** (n - i) for i in range(n + 1)]
    assert 10 ** counts.binomial_upper(k, n, chance)[0] == pytest.approx(sum(mass[k:]), rel=1e-8, abs=0)
    assert 10 ** counts.binomial_lower(k, n, chance)[0] == pytest.approx(sum(mass[: k + 1]), rel=1e-8, abs=0)


@given(st.integers(1, 200))
def test_each_end_of_a_poisson_interval_leaves_a_tail_of_two_and_a_half_percent(k):
    (low,), (high,) = counts.poisson_interval(k)
    assert [stats.poisson.sf(k - 1, low), stats.poisson.cdf(k, high)] == pytest.approx([0.025] * 2)


@given(st.integers(1, 200), st.integers(1, 200))
def test_each_end_of_a_binomial_interval_leaves_a_tail_of_two_and_a_half_percent(k, rest):
    n = k + rest
    (low,), (high,) = counts.binomial_interval(k, n)
    assert [stats.binom.sf(k - 1, n, low), stats.binom.cdf(k, n, high)] == pytest.approx([0.025] * 2)


@pytest.mark.parametrize("z", [0, -1.96, 50])
def test_the_two_sided_normal_tail_does_not_underflow(z):
    assert counts.normal_two_sided(z) == pytest.approx((np.log(2) + stats.norm.logsf(abs(z))) / np.log(10))


def test_rate_ratio_is_the_conditional_binomial():
    test = counts.rate_ratio(count=30, exposure=100, other_count=20, other_exposure=200)
    peer = stats.binomtest(30, 50, 1 / 3, "greater")
    ends = np.array(stats.binomtest(30, 50).proportion_ci())
    assert test["ratio"][0] == pytest.approx(3)
    assert 10 ** test["upper"][0] == pytest.approx(peer.pvalue)
    assert [test["low"][0], test["high"][0]] == pytest.approx(2 * ends / (1 - ends))


@given(st.lists(st.floats(1e-12, 1), min_size=1, max_size=20), st.integers(0, 30))
def test_q_values_count_the_untested_as_ones(p, untested):
    expected = stats.false_discovery_control(p + [1] * untested)[: len(p)]
    assert 10 ** counts.benjamini_hochberg(np.log10(p), len(p) + untested) == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize("mean", [0.3, 8, 900])
def test_null_counts_are_rejected_at_most_at_the_level(mean):
    random = np.random.default_rng(1)
    k = random.poisson(mean, 20_000)
    other = random.poisson(3 * mean, 20_000)
    ratio = counts.rate_ratio(k, 1, other, 3)
    upper = counts.poisson_upper(k, mean)
    for log10_p in (
        upper,
        counts.two_sided(upper, counts.poisson_lower(k, mean)),
        counts.two_sided(ratio["upper"], ratio["lower"]),
        counts.binomial_upper(k, k + other, 0.25),
    ):
        assert (log10_p < np.log10(0.05)).mean() < 0.054
