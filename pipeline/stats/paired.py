"""Comparing two counts made on the same units."""

import numpy as np
from numpy.typing import ArrayLike

from conatlas.pipeline.stats.correlation import NORMAL
from conatlas.pipeline.stats.counts import Floats, binomial_lower, binomial_upper, two_sided


def paired_ratio(first: ArrayLike, second: ArrayLike, both: ArrayLike) -> dict[str, Floats]:
    """first / second, where `both` units count in each; its 95% interval; and McNemar's exact test, two-sided.

    Under equal chances the units of the first alone are Binomial(units of either alone, 1/2) (McNemar 1947).
    The interval is Fieller's (1954): the ratios r with (first - r x second)^2 no more than z^2 times its
    variance, which at the true r is r x (units of either alone).
    """
    first, second, both = (np.asarray(counts, dtype=float) for counts in (first, second, both))
    first_alone = first - both
    either_alone = first + second - 2 * both
    log10_p = two_sided(binomial_upper(first_alone, either_alone, 0.5), binomial_lower(first_alone, either_alone, 0.5))
    # The ends solve second² r² - 2 x middle x r + first² = 0. Written so, neither loses digits by subtraction.
    middle = first * second + NORMAL**2 * either_alone / 2
    outer = middle + np.sqrt(middle**2 - (first * second) ** 2)
    with np.errstate(divide="ignore"):
        return {"ratio": first / second, "low": first**2 / outer, "high": outer / second**2, "log10_p": log10_p}
