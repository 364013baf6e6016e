"""Statistics of gene constraint."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from conatlas.pipeline.stats.counts import TINY, Floats

OE_GRID = np.arange(2000) / 1000
LOG_OE_GRID = np.log(np.maximum(OE_GRID, TINY))
GENES_AT_ONCE = 200  # so that genes x grid stays small
NEGLIGIBLE_LOG_DENSITY = -60  # below the peak; `exp` is slow where it underflows
EXTREME_Z = 5
LOF_CLASS_OE = np.array([1, 0.463, 0.089])  # of tolerant, recessive and haploinsufficient genes
PLI_TOLERANCE = 0.001


def oe_interval(observed: ArrayLike, expected: ArrayLike) -> tuple[Floats, Floats]:
    """gnomAD's 90% interval for observed / expected; for LoF, its upper end is LOEUF.

    Poisson(observed; expected x r) is accumulated over r = 0, 0.001, ..., 1.999 and scaled to 1. The ends
    are the last r below 0.05 (0 if nothing was observed) and the first r above 0.95, so neither passes 2.
    Source: `oe_confidence_interval` in gnomad_methods.
    """
    obs = np.asarray(observed, dtype=float)
    exp = np.asarray(expected, dtype=float)
    low = np.empty(len(obs))
    high = np.empty(len(obs))
    for start in range(0, len(obs), GENES_AT_ONCE):
        genes = slice(start, start + GENES_AT_ONCE)
        log_density = obs[genes, None] * LOG_OE_GRID - exp[genes, None] * OE_GRID
        log_density -= log_density.max(axis=1, keepdims=True)
        cumulative = np.exp(np.maximum(log_density, NEGLIGIBLE_LOG_DENSITY)).cumsum(axis=1)
        cumulative /= cumulative[:, -1:]
        low[genes] = OE_GRID[np.maximum((cumulative < 0.05).sum(axis=1) - 1, 0)]
        high[genes] = OE_GRID[(cumulative <= 0.95).sum(axis=1)]
    return np.where(obs > 0, low, 0.0), high


def raw_z(observed: ArrayLike, expected: ArrayLike) -> Floats:
    """(expected - observed) / sqrt(expected), so that a deficit is positive (Samocha et al. 2014)."""
    obs = np.asarray(observed, dtype=float)
    exp = np.asarray(expected, dtype=float)
    return (exp - obs) / np.sqrt(exp)


def z_divisor(raw: Floats, *, mirrored: bool) -> float:
    """The standard deviation of the raw Z scores within (-5, 5); NaN if fewer than two count.

    Selection makes only positive scores, so for missense and LoF it is of the negative ones and their `mirrored`
    copies. Source: the README of ExAC's constraint table.
    """
    upper_limit = 0 if mirrored else EXTREME_Z
    scores = raw[(raw > -EXTREME_Z) & (raw < upper_limit)]
    if len(scores) < 2:
        return np.nan
    if mirrored:
        scores = np.r_[scores, -scores]
    return float(np.std(scores, ddof=1))


def lof_classes(observed: ArrayLike, expected: ArrayLike, weights: Floats) -> Floats:
    """Genes x the posterior of being tolerant, recessive and haploinsufficient; the last is pLI (Lek et al. 2016).

    The count is Poisson with mean 1, 0.463 or 0.089 times the expected one. `weights` are the classes' priors.
    """
    obs = np.asarray(observed, dtype=float)[:, None]
    means = np.asarray(expected, dtype=float)[:, None] * LOF_CLASS_OE
    log_likelihood = special.xlogy(obs, means) - means
    return special.softmax(log_likelihood + np.log(np.maximum(weights, TINY)), axis=1)


def pli_weights(observed: ArrayLike, expected: ArrayLike) -> Floats:
    """From equal weights, each becomes its mean posterior until the last moves by 0.001 or less.

    Source: gnomAD's constraint code.
    """
    weights = np.full(3, 1 / 3)
    moved = np.inf
    while moved > PLI_TOLERANCE:
        updated = lof_classes(observed, expected, weights).mean(axis=0)
        moved = abs(updated[-1] - weights[-1])
        weights = updated
    return weights
