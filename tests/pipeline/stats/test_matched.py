from itertools import combinations, product

import numpy as np
import pytest
from scipy import stats

from conatlas.pipeline.stats.matched import (
    matched_correlation,
    matched_count,
    matched_rank_sum,
    matched_weights,
    strata_of,
)
from conatlas.pipeline.stats.ranks import rank_sum

STRATA = np.array([0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 2, 2, 2, 3])
VALUES = np.array([1, 2, 2, 5, 3, 9, 4, 4, 4, 7, 8, 1, 6, 2, 5.0])
MEMBERS = np.isin(np.arange(15), [1, 3, 5, 9, 10, 12, 14])


def naive_null_sets():
    """Every set with as many items of each stratum as MEMBERS has."""
    in_strata = [stratum == STRATA for stratum in range(4)]
    choices = [combinations(np.flatnonzero(in_stratum), MEMBERS[in_stratum].sum()) for in_stratum in in_strata]
    return [np.concatenate(parts) for parts in product(*choices)]


def naive_auc(items):
    wins = [(np.sign(VALUES[item] - VALUES[STRATA[item] == STRATA]).mean() + 1) / 2 for item in items]
    return np.mean(wins)


def test_rank_sum_agrees_with_listing_every_null_set():
    null = [naive_auc(items) for items in naive_null_sets()]
    auc = naive_auc(np.flatnonzero(MEMBERS))
    p = 2 * stats.norm.sf(abs(auc - np.mean(null)) / np.std(null))
    assert matched_rank_sum(VALUES, MEMBERS, STRATA) == pytest.approx((auc, np.log10(p)))


def test_one_stratum_gives_the_plain_rank_sum():
    p = stats.mannwhitneyu(VALUES[MEMBERS], VALUES[~MEMBERS], use_continuity=False, method="asymptotic").pvalue
    assert 10 ** matched_rank_sum(VALUES, MEMBERS, np.zeros(15, int)).log10_p == pytest.approx(p)


@pytest.mark.parametrize("marked", [VALUES > 4, VALUES <= 4, VALUES == 2, VALUES > 99])
def test_count_agrees_with_listing_every_null_set(marked):
    null = np.array([marked[items].sum() for items in naive_null_sets()])
    count = marked[MEMBERS].sum()
    p = min(1, 2 * (null >= count).mean(), 2 * (null <= count).mean())
    assert matched_count(marked, MEMBERS, STRATA) == pytest.approx((null.mean(), np.log10(p)))


def test_weights_are_the_chances_of_being_in_a_null_set():
    sets = naive_null_sets()
    assert matched_weights(MEMBERS, STRATA) == pytest.approx(np.bincount(np.concatenate(sets)) / len(sets))


def test_a_set_of_whole_strata_is_not_tested():
    members = STRATA == 1
    assert np.isnan(matched_rank_sum(VALUES, members, STRATA).log10_p)
    assert np.isnan(matched_count(VALUES > 4, members, STRATA).log10_p)


def test_strata_are_alike_in_both_covariates():
    random = np.random.default_rng(1)
    first, second = random.permutation(500), random.permutation(500)
    strata = strata_of(first, second)
    assert np.bincount(strata).tolist() == [25] * 20
    assert (strata // 5 == first // 125).all()
    assert second[strata == 0].max() < second[strata == 1].min()


def test_tied_and_missing_covariates_share_a_stratum():
    assert not strata_of(np.ones(500), np.full(500, np.nan)).any()


def test_sets_that_follow_the_covariate_alone_are_rejected_at_the_level():
    random = np.random.default_rng(2)
    size = random.normal(size=1000)
    strata = strata_of(size, size)
    found = []
    for _ in range(400):
        values = size + random.normal(size=1000)
        members = random.random(1000) < 0.15 * stats.norm.cdf(size)
        tests = matched_rank_sum(values, members, strata), matched_count(values > 1, members, strata)
        found.append([test.log10_p for test in (*tests, rank_sum(values[members], values[~members]))])
    ranks, counts, unmatched = (np.array(found) < np.log10(0.05)).mean(axis=0)
    assert 0.023 < ranks < 0.077  # 2.5 standard errors around 5%
    assert counts < 0.077
    assert unmatched > 0.8


def test_correlation_drops_what_the_covariate_explains_and_keeps_the_rest():
    size, first, second = np.random.default_rng(3).normal(size=(3, 5000))
    strata = strata_of(size, size)
    assert stats.spearmanr(size + first, size + second).statistic > 0.4
    assert abs(matched_correlation(size + first, size + second, strata)) < 0.04
    assert matched_correlation(size + first, size - first, strata) < -0.95


def test_one_stratum_gives_the_plain_correlation():
    size, first = np.random.default_rng(3).normal(size=(2, 5000))
    plain = stats.spearmanr(size + first, size).statistic
    assert matched_correlation(size + first, size, np.zeros(5000, int)) == pytest.approx(plain)
