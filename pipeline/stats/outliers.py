"""Children with more mutations than the others' rate allows."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from conatlas.pipeline.stats.counts import Floats, binomial_upper


def high_outliers(counts: ArrayLike, children: int, level: float = 0.05) -> np.ndarray:
    """Which of `counts` are too high for one Poisson rate among all `children`; those not listed have none.

    Given the total T of n children, each count is Binomial(T, 1 / n) (Przyborowski and Wilenski 1940). A count is an
    outlier if its upper tail is below `level` / n (Bonferroni). Outliers are then left out and the rest tested again,
    so that a gross one cannot hide a lesser. With one rate for all, at most `level` of cohorts have any outlier.
    """
    counts = np.asarray(counts, dtype=float)
    is_outlier = np.zeros(len(counts), bool)
    children_left = children
    while children_left > 1:
        tested = np.flatnonzero(~is_outlier)
        log10_p = binomial_upper(counts[tested], counts[tested].sum(), 1 / children_left)
        found = tested[log10_p < np.log10(level / children_left)]
        if not len(found):
            break
        is_outlier[found] = True
        children_left -= len(found)
    return is_outlier


def expected_children(mean: float, children: int, most: int) -> Floats:
    """n x P(X = k) for X ~ Poisson(mean) and k from 0 to `most`, where the last stands for `most` or more."""
    at_least = np.r_[1.0, special.gammainc(np.arange(1, most + 1), mean)]
    return children * (at_least - np.r_[at_least[1:], 0.0])
