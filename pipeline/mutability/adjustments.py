"""Corrections of a gene's mutability for sequencing depth and for regional divergence."""

from typing import NamedTuple

import numpy as np

from conatlas.data.errors import InputError
from conatlas.data.messages import setting
from conatlas.pipeline.io.tracks import WINDOW, Track

FULL_DEPTH = 50
REGION, STEP = 1_000_000, 10_000
USUAL_DIVERGENCE = 0.0564635  # of human and macaque, which the ExAC-era code takes where none is known
LEAST_GENES = 500


class Coefficients(NamedTuple):
    """A base under 50-fold depth counts floor + slope x ln(max(depth, 1)), and a gene scale x (1 + divergence x d).

    The defaults are from the Broad Institute's regional_missense_constraint code.
    """

    origin: str = "ExAC-era"
    floor: float = 0.089
    slope: float = 0.217
    divergence: float = 0.31898
    scale: float = 0.9822219

    def depth_weights(self) -> np.ndarray:
        return np.array([1, self.floor, self.slope])

    def regional(self, divergence: np.ndarray) -> np.ndarray:
        return self.scale * (1 + self.divergence * divergence)


def depth_terms(depth: np.ndarray) -> np.ndarray:
    """Bases x the three terms that `depth_weights` combines. A base without a depth was not sequenced."""
    low = ~(depth >= FULL_DEPTH)
    return np.column_stack([~low, low, low * np.log(np.fmax(depth, 1))])


def regional_means(track: Track, key: str, positions: np.ndarray) -> np.ndarray:
    """Over the bases with a value in the megabase around each position, to the nearest 10 kb; else NaN."""
    sums = [np.zeros((2, 1))]
    for start in range(0, track.ends.get(key, 0), WINDOW):
        values = track.between(key, start, start + WINDOW).reshape(-1, STEP)
        sums.append(np.stack([np.nansum(values, axis=1), (~np.isnan(values)).sum(axis=1)]))
    before = np.hstack(sums).cumsum(axis=1)
    first, last = (
        np.clip((positions + reach) // STEP, 0, before.shape[1] - 1) for reach in (-REGION // 2, REGION // 2)
    )
    total, count = before[:, last] - before[:, first]
    if ((total < 0) | (total > count)).any():
        raise InputError("holds values outside 0 to 1. Give divergence as a share of bases.", track.name)
    return total / np.where(count > 0, count, np.nan)


def fit_coefficients(observed: np.ndarray, terms: np.ndarray, divergence: np.ndarray | None) -> Coefficients:
    """Maximum likelihood for counts ~ Poisson(c x (1 + b x divergence) x terms · (1, floor, slope)).

    `terms` is genes x their synonymous rate summed over each depth term. c is profiled out, and `scale` keeps the
    genes' total rate. The form is ExAC's (Lek et al. 2016).
    """
    from scipy import optimize, special  # so that a run without a fit starts sooner

    if len(observed) < LEAST_GENES:
        raise InputError(
            f"Fitting needs the counts of {LEAST_GENES} autosomal genes, not {len(observed)}. Leave out {setting('fit')}."
        )
    low = terms[:, 1].sum() / terms[:, :2].sum()
    if 0 < low < 0.01 or low > 0.99:
        raise InputError(f"Fitting needs bases on both sides of {FULL_DEPTH}-fold depth. Leave out {setting('fit')}.")
    d = np.zeros(len(observed)) if divergence is None else divergence

    def cost(values: np.ndarray) -> float:
        mean = terms @ np.r_[1, values[:2]] * (1 + values[2] * d)
        return float(-special.xlogy(observed, mean / mean.sum()).sum())

    bounds = [(1e-6, 1), (0, 1), (-0.99 / max(d.max(), 1e-9), 1e3)]
    floor, slope, b = optimize.minimize(cost, Coefficients()[1:4], method="Nelder-Mead", bounds=bounds).x
    rate = terms @ np.r_[1, floor, slope]
    return Coefficients("fitted", floor, slope, b, rate.sum() / (rate * (1 + b * d)).sum())
