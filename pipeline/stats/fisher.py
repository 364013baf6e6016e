"""Fisher's exact test."""

from typing import NamedTuple

import numpy as np
from scipy import special

from conatlas.pipeline.stats.counts import LN10, log_choose


class Fisher(NamedTuple):
    odds_ratio: float
    low: float
    high: float
    log10_p: float


def fisher_exact(a: int, b: int, c: int, d: int) -> Fisher:
    """The table [[a, b], [c, d]]: odds ratio ad / bc, its exact 95% interval, and the two-sided p.

    p adds up the hypergeometric chance of every table with these margins that is no likelier than this one
    (Fisher 1935). The interval holds the odds ratios under which neither tail is below 2.5% (Cornfield 1956).
    """
    values = np.arange(max(0, a - d), a + min(b, c) + 1, dtype=float)
    log_weight = log_choose(a + b, values) + log_choose(c + d, a + c - values)

    def log_tail(where: np.ndarray, log_odds: float) -> float:
        tilted = log_weight + log_odds * values
        return float(special.logsumexp(tilted[where]) - special.logsumexp(tilted))

    def bound(where: np.ndarray, direction: int) -> float:
        if where.all():
            return 0.0 if direction > 0 else np.inf
        low, high = -40.0, 40.0
        for _ in range(45):
            middle = (low + high) / 2
            low, high = (middle, high) if log_tail(where, direction * middle) < np.log(0.025) else (low, middle)
        return float(np.exp(direction * low))

    ratio = a * d / (b * c) if b * c else np.inf if a * d else np.nan
    log_p = log_tail(log_weight <= log_weight[values == a] + 1e-7, 0.0)
    return Fisher(ratio, bound(values >= a, 1), bound(values <= a, -1), min(0.0, log_p / LN10))
