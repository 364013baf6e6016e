"""Statistics of gene constraint."""

import numpy as np
from numpy.typing import ArrayLike

from pipeline.stats.counts import Floats

RATIOS = np.arange(2000) / 1000
LOG_RATIOS = np.log(np.maximum(RATIOS, 1e-300))


def oe_interval(observed: ArrayLike, expected: ArrayLike) -> tuple[Floats, Floats]:
    """gnomAD's 90% interval for observed / expected; for LoF, its upper end is LOEUF.

    Poisson(observed; expected x r) is accumulated over r = 0, 0.001, ..., 1.999 and scaled to 1. The ends
    are the last r below 0.05 (0 if nothing was observed) and the first r above 0.95, so neither passes 2.
    Source: `oe_confidence_interval` in gnomad_methods.
    """
    k, mean = np.asarray(observed, dtype=float), np.asarray(expected, dtype=float)
    low, high = np.empty(len(k)), np.empty(len(k))
    for start in range(0, len(k), 200):
        block = slice(start, start + 200)
        log_density = k[block, None] * LOG_RATIOS - mean[block, None] * RATIOS
        cumulative = np.exp(np.maximum(log_density - log_density.max(axis=1, keepdims=True), -60)).cumsum(axis=1)
        cumulative /= cumulative[:, -1:]
        low[block] = RATIOS[np.maximum((cumulative < 0.05).sum(axis=1) - 1, 0)]
        high[block] = RATIOS[(cumulative <= 0.95).sum(axis=1)]
    return np.where(k > 0, low, 0.0), high
