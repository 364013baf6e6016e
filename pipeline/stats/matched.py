"""Comparisons among items that are alike in covariates, such as genes of like expected count and length."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from conatlas.pipeline.stats.correlation import pearson
from conatlas.pipeline.stats.counts import Floats, hypergeometric_log_pmf, normal_two_sided
from conatlas.pipeline.stats.ranks import RankSum
from conatlas.pipeline.stats.sums import sum_upper

# Narrow enough that the covariates hardly vary within a stratum. Ranking within one costs about 1 / 25 of the data.
STRATUM_SIZE = 25
SPLITS = 5  # strata of the second covariate within a block of the first


class MatchedCount(NamedTuple):
    """How many members of a matched random set would be marked, and the two-sided test of the real count."""

    expected: float
    log10_p: float


def strata_of(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """Each item's stratum, from 0 up, among strata of about 25 items that are alike in two covariates.

    The items are cut into blocks in the order of `first`, and each block into five in the order of `second`.
    Ties stay together. A missing value counts as the largest.
    """
    items = len(np.asarray(first))
    block_count = max(1, items // (STRATUM_SIZE * SPLITS))
    blocks = _cut(first, np.zeros(items, int), block_count)
    _, strata = np.unique(blocks * SPLITS + _cut(second, blocks, SPLITS), return_inverse=True)
    return strata


def _cut(values: ArrayLike, groups: np.ndarray, parts: int) -> np.ndarray:
    """In which of `parts` equal parts of its group each value lies."""
    ranks = pd.Series(np.asarray(values, dtype=float)).groupby(groups).rank(method="min", na_option="bottom")
    return (ranks.to_numpy(dtype=int) - 1) * parts // np.bincount(groups)[groups]


def matched_weights(members: np.ndarray, strata: np.ndarray) -> Floats:
    """Each item's chance of being in a random set with as many items of each stratum as `members` has.

    That is m / N, in a stratum of N items with m members. Such random sets are the null of the tests below.
    """
    return (np.bincount(strata, members) / np.bincount(strata))[strata]


def _centred_ranks(values: ArrayLike, strata: np.ndarray) -> Floats:
    """(rank - 1/2) / N - 1/2 within each stratum of N items, with ties given their mean rank."""
    ranks = pd.Series(np.asarray(values, dtype=float)).groupby(strata).rank().to_numpy()
    return (ranks - 0.5) / np.bincount(strata)[strata] - 0.5


def matched_rank_sum(values: ArrayLike, members: np.ndarray, strata: np.ndarray) -> RankSum:
    """Two-sided stratified rank-sum test (van Elteren 1960, with ranks scaled by N in place of N + 1).

    An item scores a = (rank - 1/2) / N - 1/2 in its stratum of N items, m of them members. T is the members' sum
    of a. Under the null it has mean 0 and variance Σ m(N - m) / (N(N - 1)) x Σa², over strata, and is taken to be
    normal. `auc` = 1/2 + T / Σm is the chance that a member outranks an item drawn from its stratum.
    Both are NaN if T cannot vary, as when no stratum holds both a member and another item.
    """
    scores = _centred_ranks(values, strata)
    sizes = np.bincount(strata)
    chosen = np.bincount(strata, members)
    spread = np.bincount(strata, scores**2)
    variance = np.sum(chosen * (sizes - chosen) / np.maximum(sizes * (sizes - 1), 1) * spread)
    if variance == 0:
        return RankSum(np.nan, np.nan)
    total = scores[members].sum()
    log10_p = min(0.0, normal_two_sided(total / np.sqrt(variance)))
    return RankSum(auc=float(0.5 + total / chosen.sum()), log10_p=log10_p)


def matched_count(marked: np.ndarray, members: np.ndarray, strata: np.ndarray) -> MatchedCount:
    """Exact two-sided test of how many members are marked: the exact form of Mantel and Haenszel's (Birch 1964).

    In a stratum of N items, with K marked and m members, the count is hypergeometric with mean mK / N. The null is
    the sum over strata, and p is twice its smaller tail. p is NaN if no stratum holds a member and another item.
    """
    weights = matched_weights(members, strata)
    expected = float(weights @ marked)
    if not (weights[members] < 1).any():
        return MatchedCount(expected, np.nan)
    tail = min(_upper_tail(marked, members, strata), _upper_tail(~marked, members, strata))
    return MatchedCount(expected, float(min(0.0, np.log10(2) + tail)))


def _upper_tail(marked: np.ndarray, members: np.ndarray, strata: np.ndarray) -> float:
    member_counts = np.bincount(strata, members)
    margins = np.column_stack([np.bincount(strata), np.bincount(strata, marked), member_counts])
    # Strata with the same margins are draws from one distribution.
    distinct, repeats = np.unique(margins[member_counts > 0].astype(int), axis=0, return_counts=True)
    terms = []
    for (size, marked_items, drawn), draws in zip(distinct, repeats, strict=True):
        counts = np.arange(min(marked_items, drawn) + 1, dtype=float)
        terms.append((hypergeometric_log_pmf(counts, drawn=drawn, marked=marked_items, total=size), int(draws)))
    return sum_upper(terms, int((marked & members).sum()))


def matched_correlation(x: ArrayLike, y: ArrayLike, strata: np.ndarray) -> float:
    """Pearson's r of the ranks within strata: Spearman's ρ among items that are alike. No test is made.

    NaN for fewer than four items, or if x or y is constant within every stratum.
    """
    return pearson(_centred_ranks(x, strata), _centred_ranks(y, strata)).r
