"""Statistics of gene constraint."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from conatlas.pipeline.stats.counts import Floats

RATIOS = np.arange(2000) / 1000
LOG_RATIOS = np.log(np.maximum(RATIOS, 1e-300))
EXTREME_Z = 5
LOF_RATIOS = np.array([1, 0.463, 0.089])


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


def raw_z(observed: ArrayLike, expected: ArrayLike) -> Floats:
    """(expected - observed) / sqrt(expected), so that a deficit is positive (Samocha et al. 2014)."""
    k, mean = np.asarray(observed, dtype=float), np.asarray(expected, dtype=float)
    return (mean - k) / np.sqrt(mean)


def z_divisor(raw: Floats, *, mirrored: bool) -> float:
    """The standard deviation of the raw Z scores within (-5, 5).

    Selection makes only positive scores, so for missense and LoF it is of the negative ones and their `mirrored`
    copies. Source: the README of ExAC's constraint table.
    """
    own = raw[(raw > -EXTREME_Z) & (raw < (0 if mirrored else EXTREME_Z))]
    return float(np.std(np.r_[own, -own] if mirrored else own, ddof=1)) if len(own) > 1 else np.nan


def lof_classes(observed: ArrayLike, expected: ArrayLike, weights: Floats) -> Floats:
    """Genes x the posterior of being tolerant, recessive and haploinsufficient; the last is pLI (Lek et al. 2016).

    The count is Poisson with mean 1, 0.463 or 0.089 times the expected one.
    """
    k, mean = np.asarray(observed, dtype=float)[:, None], np.asarray(expected, dtype=float)[:, None] * LOF_RATIOS
    return special.softmax(special.xlogy(k, mean) - mean + np.log(np.maximum(weights, 1e-300)), axis=1)


def pli_weights(observed: ArrayLike, expected: ArrayLike) -> Floats:
    """From equal weights, each becomes its mean posterior until the last moves by 0.001 or less.

    Source: gnomAD's constraint code.
    """
    weights, moved = np.full(3, 1 / 3), 1.0
    while moved > 0.001:
        new = lof_classes(observed, expected, weights).mean(axis=0)
        weights, moved = new, abs(new[-1] - weights[-1])
    return weights
