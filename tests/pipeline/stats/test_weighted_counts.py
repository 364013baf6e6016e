"""The exact tail of a weighted count."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from conatlas.pipeline.stats.counts import poisson_upper
from conatlas.pipeline.stats.weighted_counts import count_upper, weighted_upper

WEIGHTS = np.array([2, 3, 5])


def enumerated(score, means):
    counts = np.ix_(range(45), range(45), range(45))
    first, second, third = (stats.poisson.pmf(count, mean) for count, mean in zip(counts, means, strict=True))
    scores = sum(weight * count for weight, count in zip(WEIGHTS, counts, strict=True))
    return (first * second * third)[scores >= score].sum()


@given(st.integers(0, 40), st.lists(st.floats(0.001, 4), min_size=3, max_size=3))
def test_it_equals_enumeration(score, means):
    (log10_p,) = weighted_upper([score], np.array([means]), WEIGHTS)
    assert 10**log10_p == pytest.approx(enumerated(score, means), rel=1e-8)


@pytest.mark.parametrize("variance", [0, 0.1])
def test_it_equals_simulation(variance):
    random = np.random.default_rng(1)
    means = np.array([1.5, 0.5, 0.3])
    errors = random.gamma(1 / variance, variance, (400_000, 1)) if variance else np.ones((400_000, 1))
    simulated = random.poisson(errors * means) @ WEIGHTS
    scores = np.arange(1, 25)
    exact = 10 ** weighted_upper(scores, np.tile(means, (len(scores), 1)), WEIGHTS, variance)
    seen = (simulated[:, None] >= scores).mean(axis=0)
    assert (np.abs(seen - exact) < 4 * np.sqrt(exact * (1 - exact) / len(simulated))).all()


def test_one_class_gives_the_poisson_tail_however_small():
    counts = np.array([1, 3, 400, 900])
    means = np.array([0.01, 0.0134, 0.5, 1000])
    expected = np.column_stack([np.zeros(4), np.zeros(4), means])
    assert weighted_upper(5 * counts, expected, WEIGHTS) == pytest.approx(poisson_upper(counts, means), rel=1e-8)


def test_chd8s_published_p_value():
    """Samocha et al. 2014: ten LoF mutations in 2,750 trios."""
    mean = 0.0221 * 2750 / 1078
    (log10_p,) = weighted_upper([50], np.array([[0, 0, mean]]), WEIGHTS)
    assert log10_p == pytest.approx(np.log10(8.38e-20), abs=0.02)


def test_an_uncertain_expectation_gives_the_negative_binomial_tail():
    counts = np.array([0, 1, 4, 60])
    naive = np.log10(stats.nbinom.sf(counts - 1, 20, 20 / 22.0))
    assert count_upper(counts, 2.0, variance=1 / 20) == pytest.approx(naive)
    assert weighted_upper(counts, np.full((4, 1), 2.0), [1], variance=1 / 20) == pytest.approx(naive, abs=1e-6)
