"""Rank tests."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from conatlas.pipeline.stats.counts import LN10


class RankSum(NamedTuple):
    auc: float  # the chance that a value of the first sample exceeds one of the second
    log10_p: float


def rank_sum(first: ArrayLike, second: ArrayLike) -> RankSum:
    """Two-sided Wilcoxon rank-sum test (Mann and Whitney 1947).

    z = (|U - mn/2| - 1/2) / sd, with sd² = mn/12 x (N + 1 - Σ(t³ - t) / (N(N - 1))) over ties of size t.
    NaN if a sample is empty.
    """
    x, y = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    m, n, total = len(x), len(y), len(x) + len(y)
    if not m or not n:
        return RankSum(np.nan, np.nan)
    _, position, ties = np.unique(np.concatenate([x, y]), return_inverse=True, return_counts=True)
    u = (np.cumsum(ties) - (ties - 1) / 2)[position[:m]].sum() - m * (m + 1) / 2
    variance = m * n / 12 * (total + 1 - (ties.astype(float) ** 3 - ties).sum() / (total * (total - 1)))
    z = max(0.0, abs(u - m * n / 2) - 0.5) / np.sqrt(variance) if variance > 0 else 0.0
    return RankSum(float(u / (m * n)), float(min(0.0, (np.log(2) + special.log_ndtr(-z)) / LN10)))
