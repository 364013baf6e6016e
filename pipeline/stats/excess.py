"""Intervals for an excess of mutations, and for the share of it that lies in one group of genes."""

import numpy as np
from scipy import special

from conatlas.pipeline.stats.counts import Floats, poisson_interval

Z_95 = special.ndtri(0.975)


def excess_interval(observed: Floats, expected: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """95% limits of a Poisson count's mean less its expectation, which is known to a relative `variance`.

    Such an expectation is as good as a count of 1 / variance. The distances to the two counts' exact limits add in
    squares (Zou and Donner 2008, Stat Med 27:1693). With no variance it is the count's exact interval, shifted.
    """
    count_low, count_high = poisson_interval(observed)
    equivalent_count = 1 / np.where(variance > 0, variance, 1)
    equivalent_low, equivalent_high = poisson_interval(equivalent_count)
    expected_fall = expected * variance * (equivalent_count - equivalent_low)
    expected_rise = expected * variance * (equivalent_high - equivalent_count)
    excess = observed - expected
    low = excess - np.hypot(observed - count_low, expected_rise)
    high = excess + np.hypot(count_high - observed, expected_fall)
    return low, high


def excess_shares(observed: Floats, expected: Floats, variance: float) -> tuple[Floats, Floats, Floats]:
    """Each group's observed - expected over that of all the groups, and its 95% limits by Fieller's theorem.

    The counts are Poisson, with the larger of observed and expected as their variance. The expectations share one
    error of relative `variance`. A share may lie outside 0 to 1, where a group has fewer mutations than expected.
    All are NaN unless the whole excess is above zero at this level, since only then is there something to share out.
    """
    excess = observed - expected
    total = excess.sum()
    count_variance = np.maximum(observed, expected)
    excess_variance = count_variance + variance * expected**2
    total_variance = count_variance.sum() + variance * expected.sum() ** 2
    covariance = count_variance + variance * expected * expected.sum()
    if total <= Z_95 * np.sqrt(total_variance):
        missing = np.full(len(excess), np.nan)
        return missing, missing, missing

    # The limits are the shares s at which (excess - s x total)² is Z² times its variance: a s² - 2 b s + c = 0.
    a = total**2 - Z_95**2 * total_variance
    b = excess * total - Z_95**2 * covariance
    c = excess**2 - Z_95**2 * excess_variance
    reach = np.sqrt(np.maximum(b**2 - a * c, 0))
    return excess / total, (b - reach) / a, (b + reach) / a
