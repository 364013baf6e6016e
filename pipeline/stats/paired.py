"""Comparing two counts made on the same units."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from conatlas.pipeline.stats.counts import Floats, binomial_lower, binomial_upper, two_sided


def paired_ratio(first: ArrayLike, second: ArrayLike, both: ArrayLike) -> dict[str, Floats]:
    """first / second, where `both` units count in each; its 95% interval; and McNemar's exact test, two-sided.

    Under equal chances the units of the first alone are Binomial(units of either alone, 1/2) (McNemar 1947).
    The interval is Fieller's (1954): the ratios r with (first - r x second)^2 no more than z^2 times its
    variance, which at the true r is r x (units of either alone).
    """
    a, b, shared = (np.asarray(counts, dtype=float) for counts in (first, second, both))
    alone = a + b - 2 * shared
    middle = a * b + special.ndtri(0.975) ** 2 * alone / 2
    outer = middle + np.sqrt(middle**2 - (a * b) ** 2)
    tails = binomial_upper(a - shared, alone, 0.5), binomial_lower(a - shared, alone, 0.5)
    with np.errstate(divide="ignore"):
        return {"ratio": a / b, "low": a**2 / outer, "high": outer / b**2, "log10_p": two_sided(*tails)}
