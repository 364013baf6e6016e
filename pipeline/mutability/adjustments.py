"""Corrections of a gene's mutability for sequencing depth and for regional divergence."""

from typing import NamedTuple

import numpy as np

from conatlas.data.errors import InputError
from conatlas.data.messages import setting
from conatlas.pipeline.io.tracks import WINDOW, Track

FULL_DEPTH = 50
DEPTH_TERMS = 3
# Divergence is averaged over a region of this many bases, whose ends are rounded to the step.
REGION = 1_000_000
STEP = 10_000
USUAL_DIVERGENCE = 0.0564635  # of human and macaque, which the ExAC-era code takes where none is known
# A fit needs this many genes, and this fraction of their mutability on each side of FULL_DEPTH.
LEAST_GENES = 500
LEAST_ON_EACH_SIDE = 0.01


class Coefficients(NamedTuple):
    """A base under 50-fold depth counts floor + slope x ln(max(depth, 1)), and a gene scale x (1 + divergence x d).

    d is the gene's regional divergence. The defaults are from the Broad Institute's regional_missense_constraint code.
    """

    origin: str = "ExAC-era"
    floor: float = 0.089
    slope: float = 0.217
    divergence: float = 0.31898
    scale: float = 0.9822219

    def depth_weights(self) -> np.ndarray:
        """What to multiply each of the three `depth_terms` by."""
        return np.array([1, self.floor, self.slope])

    def regional(self, divergence: np.ndarray) -> np.ndarray:
        """The factor of each gene, given its regional divergence."""
        return self.scale * (1 + self.divergence * divergence)


def depth_terms(depth: np.ndarray) -> np.ndarray:
    """Bases x three terms: 1 at full depth, 1 below it, and ln(depth) below it.

    They let rates be summed before the coefficients are known. A base without a depth was not sequenced.
    """
    is_full = depth >= FULL_DEPTH
    is_low = ~is_full
    return np.column_stack([is_full, is_low, is_low * np.log(np.fmax(depth, 1))])


def regional_means(track: Track, key: str, positions: np.ndarray) -> np.ndarray:
    """The track's mean in the megabase around each position, over the bases that have a value; NaN if none has."""
    step_sums = [np.zeros((2, 1))]
    for start in range(0, track.ends.get(key, 0), WINDOW):
        values = track.between(key, start, start + WINDOW).reshape(-1, STEP)
        step_sums.append(np.stack([np.nansum(values, axis=1), (~np.isnan(values)).sum(axis=1)]))
    totals_before, counts_before = np.hstack(step_sums).cumsum(axis=1)

    last_step = len(totals_before) - 1
    first = np.clip((positions - REGION // 2) // STEP, 0, last_step)
    last = np.clip((positions + REGION // 2) // STEP, 0, last_step)
    total = totals_before[last] - totals_before[first]
    count = counts_before[last] - counts_before[first]
    if ((total < 0) | (total > count)).any():
        raise InputError("holds values outside 0 to 1. Give divergence as a share of bases.", track.name)
    return total / np.where(count > 0, count, np.nan)


def fit_coefficients(observed: np.ndarray, terms: np.ndarray, divergence: np.ndarray | None) -> Coefficients:
    """Maximum likelihood for counts ~ Poisson(c x (1 + b x divergence) x terms · (1, floor, slope)).

    `terms` is genes x their synonymous rate summed over each depth term. c is profiled out, and `scale` keeps the
    genes' total rate. The form is ExAC's (Lek et al. 2016).
    """
    from scipy import optimize, special  # so that a run without a fit starts sooner

    _check_enough_to_fit(terms)
    regional = np.zeros(len(observed)) if divergence is None else divergence

    def negative_log_likelihood(values: np.ndarray) -> float:
        floor, slope, per_divergence = values
        mean = terms @ np.r_[1, floor, slope] * (1 + per_divergence * regional)
        return float(-special.xlogy(observed, mean / mean.sum()).sum())

    defaults = Coefficients()
    least_per_divergence = -0.99 / max(regional.max(), 1e-9)  # every gene's factor stays positive
    floor, slope, per_divergence = optimize.minimize(
        negative_log_likelihood,
        x0=[defaults.floor, defaults.slope, defaults.divergence],
        method="Nelder-Mead",
        bounds=[(1e-6, 1), (0, 1), (least_per_divergence, 1e3)],
    ).x
    rate = terms @ np.r_[1, floor, slope]
    scale = rate.sum() / (rate * (1 + per_divergence * regional)).sum()
    return Coefficients(origin="fitted", floor=floor, slope=slope, divergence=per_divergence, scale=scale)


def _check_enough_to_fit(terms: np.ndarray) -> None:
    remedy = f"Leave out {setting('fit')}."
    if len(terms) < LEAST_GENES:
        raise InputError(f"Fitting needs the counts of {LEAST_GENES} autosomal genes, not {len(terms)}. {remedy}")
    at_full_depth, at_low_depth, _ = terms.sum(axis=0)
    low_fraction = at_low_depth / (at_full_depth + at_low_depth)
    # With no base at low depth, as without a depth track, only divergence is fitted.
    if 0 < low_fraction < LEAST_ON_EACH_SIDE or low_fraction > 1 - LEAST_ON_EACH_SIDE:
        raise InputError(f"Fitting needs bases on both sides of {FULL_DEPTH}-fold depth. {remedy}")
