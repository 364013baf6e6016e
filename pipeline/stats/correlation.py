"""Correlations, with intervals."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

NORMAL = special.ndtri(0.975)


class Correlation(NamedTuple):
    r: float
    low: float
    high: float
    n: int


def _with_interval(x: np.ndarray, y: np.ndarray, *, ranks: bool) -> Correlation:
    if len(x) < 4 or np.ptp(x) == 0 or np.ptp(y) == 0:
        return Correlation(np.nan, np.nan, np.nan, len(x))
    r = float(np.corrcoef(x, y)[0, 1])
    reach = NORMAL * np.sqrt((1 + ranks * r**2 / 2) / (len(x) - 3))
    low, high = np.tanh(np.arctanh(np.clip(r, 1e-15 - 1, 1 - 1e-15)) + np.array([-reach, reach]))
    return Correlation(r, min(low, r), max(high, r), len(x))


def pearson(x: ArrayLike, y: ArrayLike) -> Correlation:
    """The 95% interval takes atanh(r) to be normal with variance 1 / (n - 3) (Fisher 1921), as for normal data."""
    return _with_interval(np.asarray(x, dtype=float), np.asarray(y, dtype=float), ranks=False)


def spearman(x: ArrayLike, y: ArrayLike) -> Correlation:
    """Pearson's r of the ranks. The variance of atanh(r) is (1 + r² / 2) / (n - 3) (Bonett and Wright 2000)."""
    first, second = (pd.Series(np.asarray(own, dtype=float)).rank().to_numpy() for own in (x, y))
    return _with_interval(first, second, ranks=True)


def poisson_ceiling(means: ArrayLike) -> float:
    """The correlation of Poisson counts with their true means: sqrt(V / (V + M)), for means of variance V and mean M.

    It follows from the law of total variance.
    """
    own = np.asarray(means, dtype=float)
    return float(np.sqrt(own.var() / (own.var() + own.mean())))
