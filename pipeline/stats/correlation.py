"""Correlations, with intervals."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

NORMAL = special.ndtri(0.975)  # standard errors to either end of a 95% interval
LEAST_PAIRS = 4
LARGEST_R = 1 - 1e-15  # atanh(1) is infinite


class Correlation(NamedTuple):
    """r and its 95% interval, from n pairs. NaN for fewer than four pairs, or if a variable is constant."""

    r: float
    low: float
    high: float
    n: int


def _with_interval(x: np.ndarray, y: np.ndarray, *, of_ranks: bool) -> Correlation:
    pairs = len(x)
    if pairs < LEAST_PAIRS or np.ptp(x) == 0 or np.ptp(y) == 0:
        return Correlation(np.nan, np.nan, np.nan, pairs)
    r = float(np.corrcoef(x, y)[0, 1])
    inflation = 1 + r**2 / 2 if of_ranks else 1
    margin = NORMAL * np.sqrt(inflation / (pairs - 3))
    fisher_z = np.arctanh(np.clip(r, -LARGEST_R, LARGEST_R))
    low, high = np.tanh(fisher_z + np.array([-margin, margin]))
    return Correlation(r, min(low, r), max(high, r), pairs)


def _ranks(values: ArrayLike) -> np.ndarray:
    return pd.Series(np.asarray(values, dtype=float)).rank().to_numpy()


def pearson(x: ArrayLike, y: ArrayLike) -> Correlation:
    """The 95% interval takes atanh(r) to be normal with variance 1 / (n - 3) (Fisher 1921), as for normal data."""
    return _with_interval(np.asarray(x, dtype=float), np.asarray(y, dtype=float), of_ranks=False)


def spearman(x: ArrayLike, y: ArrayLike) -> Correlation:
    """Pearson's r of the ranks. The variance of atanh(r) is (1 + r² / 2) / (n - 3) (Bonett and Wright 2000)."""
    return _with_interval(_ranks(x), _ranks(y), of_ranks=True)


def poisson_ceiling(means: ArrayLike) -> float:
    """The correlation of Poisson counts with their true means: sqrt(V / (V + M)), for means of variance V and mean M.

    It follows from the law of total variance.
    """
    means = np.asarray(means, dtype=float)
    return float(np.sqrt(means.var() / (means.var() + means.mean())))
