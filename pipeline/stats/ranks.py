"""Rank tests."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from conatlas.pipeline.stats.counts import normal_two_sided


class RankSum(NamedTuple):
    """The size of a shift between two samples, and its two-sided test."""

    auc: float  # the chance that a value of the first sample exceeds one of the second
    log10_p: float


def rank_sum(first: ArrayLike, second: ArrayLike) -> RankSum:
    """Two-sided Wilcoxon rank-sum test (Mann and Whitney 1947).

    z = (|U - mn/2| - 1/2) / sd, with sd² = mn/12 x (N + 1 - Σ(t³ - t) / (N(N - 1))) over ties of size t.
    NaN if a sample is empty.
    """
    first = np.asarray(first, dtype=float)
    second = np.asarray(second, dtype=float)
    m, n = len(first), len(second)
    if not m or not n:
        return RankSum(np.nan, np.nan)
    total = m + n
    _, levels, ties = np.unique(np.concatenate([first, second]), return_inverse=True, return_counts=True)
    mean_ranks = np.cumsum(ties) - (ties - 1) / 2
    u = mean_ranks[levels[:m]].sum() - m * (m + 1) / 2
    tie_correction = (ties.astype(float) ** 3 - ties).sum() / (total * (total - 1))
    variance = m * n / 12 * (total + 1 - tie_correction)
    z = max(0.0, abs(u - m * n / 2) - 0.5) / np.sqrt(variance) if variance > 0 else 0.0
    return RankSum(auc=float(u / (m * n)), log10_p=min(0.0, normal_two_sided(z)))
