import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special
from sklearn import metrics

from conatlas.pipeline.stats import roc


def separation(scores, positive, weights=None):
    return roc.separation(roc.levels_of(scores), positive, np.ones(len(scores)) if weights is None else weights)


@given(st.integers(0, 999), st.integers(4, 60))
def test_areas_equal_scikit_learns_with_ties_and_weights(seed, size):
    random = np.random.default_rng(seed)
    positive = np.arange(size) % 2 == 0
    scores = random.integers(0, 6, size).astype(float)
    weights = random.random(size) + 0.1
    found = separation(scores, positive, weights)
    assert found.auroc.value == pytest.approx(metrics.roc_auc_score(positive, scores, sample_weight=weights))
    precision = metrics.average_precision_score(positive, scores, sample_weight=weights)
    assert found.average_precision.value == pytest.approx(precision)


def test_the_variance_is_delongs_over_all_pairs():
    scores = np.random.default_rng(0).integers(0, 9, 50).astype(float)
    positive = np.arange(50) < 20
    wins = (np.sign(scores[positive, None] - scores[~positive]) + 1) / 2
    naive = wins.mean(axis=1).var(ddof=1) / 20 + wins.mean(axis=0).var(ddof=1) / 30
    assert np.square(separation(scores, positive).auroc.influence).sum() == pytest.approx(naive)


@pytest.fixture(scope="module")
def equal_scores():
    """Many samples with two scores that are equally good: the class, plus noise of variance 2, half of it shared."""
    random = np.random.default_rng(1)
    positive = np.arange(600) < 200
    samples = []
    for _ in range(600):
        shared = positive + random.normal(size=600)
        samples.append([separation(shared + random.normal(size=600), positive) for _ in range(2)])
    return samples


def coverage(estimates, truth):
    intervals = [estimate.interval() for estimate in estimates]
    return np.mean([low < truth < high for low, high in intervals])


def test_the_interval_of_auroc_covers(equal_scores):
    estimates = [first.auroc for first, _ in equal_scores]
    assert coverage(estimates, special.ndtr(0.5)) == pytest.approx(0.95, abs=0.025)


def test_the_interval_of_average_precision_covers(equal_scores):
    positive = np.arange(900_000) < 300_000
    scores = positive + np.random.default_rng(2).normal(0, 2**0.5, len(positive))
    truth = separation(scores, positive).average_precision.value
    estimates = [first.average_precision for first, _ in equal_scores]
    assert coverage(estimates, truth) == pytest.approx(0.95, abs=0.025)


@pytest.mark.parametrize("area", ["auroc", "average_precision"])
def test_the_paired_test_holds_its_level(equal_scores, area):
    tests = [roc.paired_difference(getattr(first, area), getattr(second, area)) for first, second in equal_scores]
    assert np.mean([test.log10_p < np.log10(0.05) for test in tests]) == pytest.approx(0.05, abs=0.025)


def test_matching_removes_a_score_that_only_knows_the_stratum():
    random = np.random.default_rng(2)
    strata = random.integers(0, 4, 2000)
    positive = random.random(2000) < 0.1 + 0.25 * strata
    scores = strata.astype(float)
    assert separation(scores, positive).auroc.value > 0.75
    weights = roc.matching_weights(strata, positive, np.ones(2000, bool))
    assert separation(scores, positive, weights).auroc.value == pytest.approx(0.5)
