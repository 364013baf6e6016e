"""Fisher's exact test."""

from typing import NamedTuple

import numpy as np
from scipy import special

from conatlas.pipeline.stats.counts import LN10, log_choose

TAIL = 0.025
LARGEST_LOG_ODDS = 40.0
BISECTIONS = 45  # which find the log odds to within 3e-12
TIE_TOLERANCE = 1e-7  # tables that are equally likely may differ by rounding


class Fisher(NamedTuple):
    """The odds ratio is infinite if only its denominator is 0, and NaN if its numerator is too."""

    odds_ratio: float
    low: float
    high: float
    log10_p: float


def fisher_exact(a: int, b: int, c: int, d: int) -> Fisher:
    """The table [[a, b], [c, d]]: odds ratio ad / bc, its exact 95% interval, and the two-sided p.

    p adds up the hypergeometric chance of every table with these margins that is no likelier than this one
    (Fisher 1935). The interval holds the odds ratios under which neither tail is below 2.5% (Cornfield 1956).

    The interval is that of `scipy.stats.contingency.odds_ratio`, which is far slower for counts in the thousands.
    """
    possible_a = np.arange(max(0, a - d), a + min(b, c) + 1, dtype=float)
    log_weights = log_choose(a + b, possible_a) + log_choose(c + d, a + c - possible_a)

    def log_chance(tables: np.ndarray, log_odds: float) -> float:
        tilted = log_weights + log_odds * possible_a
        return float(special.logsumexp(tilted[tables]) - special.logsumexp(tilted))

    def interval_end(tail: np.ndarray, direction: int) -> float:
        """The odds ratio that gives this tail 2.5%. Its chance grows with `direction` x the log odds."""
        low, high = -LARGEST_LOG_ODDS, LARGEST_LOG_ODDS
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            if log_chance(tail, direction * middle) < np.log(TAIL):
                low = middle
            else:
                high = middle
        return float(np.exp(direction * low))

    upper_tail = possible_a >= a
    lower_tail = possible_a <= a
    no_likelier = log_weights <= log_weights[possible_a == a] + TIE_TOLERANCE
    return Fisher(
        odds_ratio=_ratio(a * d, b * c),
        low=0.0 if upper_tail.all() else interval_end(upper_tail, direction=1),
        high=np.inf if lower_tail.all() else interval_end(lower_tail, direction=-1),
        log10_p=min(0.0, log_chance(no_likelier, log_odds=0.0) / LN10),
    )


def _ratio(numerator: int, denominator: int) -> float:
    if denominator:
        return numerator / denominator
    return np.inf if numerator else np.nan
