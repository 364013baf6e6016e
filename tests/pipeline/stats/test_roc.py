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
    random, positive = np.random.default_rng(seed), np.arange(size) % 2 == 0
    scores, weights = random.integers(0, 6, size).astype(float), random.random(size) + 0.1
    found = separation(scores, positive, weights)
    assert found.auroc.value == pytest.approx(metrics.roc_auc_score(positive, scores, sample_weight=weights))
    precision = metrics.average_precision_score(positive, scores, sample_weight=weights)
    assert found.average_precision.value == pytest.approx(precision)


def test_the_variance_is_delongs_over_all_pairs():
    scores, positive = np.random.default_rng(0).integers(0, 9, 50).astype(float), np.arange(50) < 20
    wins = (np.sign(scores[positive, None] - scores[~positive]) + 1) / 2
    naive = wins.mean(axis=1).var(ddof=1) / 20 + wins.mean(axis=0).var(ddof=1) / 30
    assert np.square(separation(scores, positive).auroc.influence).sum() == pytest.approx(naive)


def test_intervals_cover_and_the_paired_test_holds_its_level():
    random, positive, covered, rejected = np.random.default_rng(1), np.arange(600) < 200, [], []
    many = np.arange(900_000) < 300_000
    truth = special.ndtr(0.5), separation(many + random.normal(0, 2**0.5, len(many)), many).average_precision.value
    for _ in range(600):
        shared = positive + random.normal(size=600)
        first, second = (separation(shared + random.normal(size=600), positive)[:2] for _ in range(2))
        covered.append([own.interval()[0] < value < own.interval()[1] for own, value in zip(first, truth, strict=True)])
        rejected.append([roc.paired_difference(*pair)[3] < np.log10(0.05) for pair in zip(first, second, strict=True)])
    assert np.mean(covered, axis=0) == pytest.approx(0.95, abs=0.025)
    assert np.mean(rejected, axis=0) == pytest.approx(0.05, abs=0.025)


def test_matching_removes_a_score_that_only_knows_the_stratum():
    random = np.random.default_rng(2)
    strata = random.integers(0, 4, 2000)
    positive, scores = random.random(2000) < 0.1 + 0.25 * strata, strata.astype(float)
    assert separation(scores, positive).auroc.value > 0.75
    weights = roc.matching_weights(strata, positive, np.ones(2000, bool))
    assert separation(scores, positive, weights).auroc.value == pytest.approx(0.5)
