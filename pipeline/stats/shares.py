"""A category's fraction of a fixed number of events."""

import numpy as np
from numpy.typing import ArrayLike

from conatlas.pipeline.stats.counts import Floats, binomial_interval, binomial_lower, binomial_upper, two_sided


def share_test(observed: ArrayLike, total: int, expected: ArrayLike) -> dict[str, Floats]:
    """observed / expected, its exact 95% interval, and twice the smaller tail of Binomial(total, expected / total).

    Where the events' chances differ, as between chromosomes, the count varies less than that binomial, so the
    test stays valid (Hoeffding 1956). The interval is Clopper and Pearson's.
    """
    obs = np.asarray(observed, dtype=float)
    exp = np.asarray(expected, dtype=float)
    low, high = binomial_interval(obs, total)
    null_fraction = exp / total
    log10_p = two_sided(binomial_upper(obs, total, null_fraction), binomial_lower(obs, total, null_fraction))
    return {"fold": obs / exp, "fold_low": low * total / exp, "fold_high": high * total / exp, "log10_p": log10_p}
