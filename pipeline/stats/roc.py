"""How well a score tells two classes apart. Higher predicts the positive class, and variants may have weights."""

from typing import NamedTuple

import numpy as np
from scipy import special

from conatlas.pipeline.stats.correlation import NORMAL
from conatlas.pipeline.stats.counts import LN10, Floats


def _length(vector: Floats) -> float:
    return float(np.sqrt(np.einsum("i,i", vector, vector)))


class Estimate(NamedTuple):
    """With each variant's influence on it, whose squares add up to its variance."""

    value: float
    influence: Floats

    def interval(self) -> tuple[float, float]:
        """95%, normal on the logit scale. A perfect separation has none."""
        error = _length(self.influence)
        if not 1e-12 < self.value < 1 - 1e-12 or not np.isfinite(error):
            return np.nan, np.nan
        reach = NORMAL * error / (self.value * (1 - self.value))
        return special.expit(special.logit(self.value) - reach), special.expit(special.logit(self.value) + reach)


class Separation(NamedTuple):
    auroc: Estimate
    average_precision: Estimate
    true: Floats  # the weight of the positives at or above each distinct score, from the top
    false: Floats

    def summary(self) -> "Separation":
        """Only what the estimates and their intervals need."""
        first, second = (
            Estimate(own.value, np.array([_length(own.influence)])) for own in (self.auroc, self.average_precision)
        )
        return Separation(first, second, np.empty(0), np.empty(0))


def levels_of(scores: Floats) -> np.ndarray:
    """Each score's place among the distinct ones, from the highest."""
    return np.unique(-scores, return_inverse=True)[1]


def _centred(values: Floats, positive: np.ndarray, weights: Floats) -> Floats:
    """Both classes' sizes are fixed, so only the spread within each counts."""
    sizes = np.bincount(positive, weights > 0, 2)
    means = np.bincount(positive, weights * values, 2) / np.bincount(positive, weights, 2)
    unbiased = np.sqrt(sizes / np.where(sizes > 1, sizes - 1, np.nan))
    return weights * (values - means[positive]) * unbiased[positive]


def separation(levels: np.ndarray, positive: np.ndarray, weights: Floats) -> Separation:
    """AUROC is the chance that a positive outscores a negative, ties counting half; its variance is that of DeLong
    et al. 1988. Average precision is the mean, over the positives, of the precision at their scores; its variance is
    by the delta method. Both classes must have some weight.
    """
    positive = positive.astype(np.intp)
    cells = 2 * levels + positive
    misses, hits = np.bincount(cells, weights, 2 * levels.max() + 2).reshape(-1, 2).T
    true, false = hits.cumsum(), misses.cumsum()
    beaten, beating = 1 - (false - misses / 2) / false[-1], (true - hits / 2) / true[-1]
    placements = np.column_stack([beating / false[-1], beaten / true[-1]]).ravel()[cells]
    called = np.maximum(true + false, 1e-100)
    # A variant changes the precision at every score from its own down.
    raised, lowered = ((hits * part / called**2)[::-1].cumsum()[::-1] for part in (false, true))
    pulls = np.column_stack([-lowered, true / called + raised]).ravel()[cells] / true[-1]
    return Separation(
        Estimate(float((hits * beaten).sum() / true[-1]), _centred(placements, positive, weights)),
        Estimate(float((hits * true / called).sum() / true[-1]), _centred(pulls, positive, weights)),
        true,
        false,
    )


def paired_difference(first: Estimate, second: Estimate) -> tuple[float, float, float, float]:
    """On the same variants: first - second, its normal 95% interval, and the two-sided log10 p (DeLong et al. 1988)."""
    difference, error = first.value - second.value, _length(first.influence - second.influence)
    log10_p = (np.log(2) + special.log_ndtr(-abs(difference) / error)) / LN10 if error > 1e-12 else np.nan
    return difference, difference - NORMAL * error, difference + NORMAL * error, float(log10_p)


def matching_weights(strata: np.ndarray, positive: np.ndarray, used: np.ndarray) -> Floats:
    """Within a stratum, each class together weighs as much as the smaller one has variants."""
    cells = 2 * strata + positive
    sizes = np.bincount(cells, used, 2 * strata.max() + 2).reshape(-1, 2)
    return used * (sizes.min(axis=1, keepdims=True) / np.maximum(sizes, 1)).ravel()[cells]
