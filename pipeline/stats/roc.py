"""How well a score tells two classes apart. Higher predicts the positive class, and variants may have weights."""

from typing import NamedTuple

import numpy as np
from scipy import special

from conatlas.pipeline.stats.correlation import NORMAL
from conatlas.pipeline.stats.counts import Floats, normal_two_sided

ROUNDING = 1e-12  # a difference that is as good as none


def _length(vector: Floats) -> float:
    return float(np.sqrt(np.einsum("i,i", vector, vector)))


class Estimate(NamedTuple):
    """A value, with each variant's influence on it. The influences' squares add up to its variance."""

    value: float
    influence: Floats

    def interval(self) -> tuple[float, float]:
        """95%, normal on the logit scale. A perfect separation has none."""
        error = _length(self.influence)
        if not ROUNDING < self.value < 1 - ROUNDING or not np.isfinite(error):
            return np.nan, np.nan
        logit = special.logit(self.value)
        margin = NORMAL * error / (self.value * (1 - self.value))
        return special.expit(logit - margin), special.expit(logit + margin)


class Separation(NamedTuple):
    """The areas under the ROC and precision-recall curves, and the counts from which to draw them."""

    auroc: Estimate
    average_precision: Estimate
    true: Floats  # the weight of the positives at or above each distinct score, from the top
    false: Floats  # the same for the negatives

    def summary(self) -> "Separation":
        """Only what the estimates and their intervals need, to save memory. It serves no `paired_difference`."""
        auroc, average_precision = (
            Estimate(estimate.value, np.array([_length(estimate.influence)]))
            for estimate in (self.auroc, self.average_precision)
        )
        return Separation(auroc, average_precision, true=np.empty(0), false=np.empty(0))


class Difference(NamedTuple):
    """A difference, its 95% interval, and the two-sided test that it is 0."""

    value: float
    low: float
    high: float
    log10_p: float


def levels_of(scores: Floats) -> np.ndarray:
    """Each score's place among the distinct ones, from the highest."""
    _, levels = np.unique(-scores, return_inverse=True)
    return levels


def _centred(values: Floats, positive: np.ndarray, weights: Floats) -> Floats:
    """Both classes' sizes are fixed, so only the spread within each counts."""
    sizes = np.bincount(positive, weights > 0, minlength=2)
    means = np.bincount(positive, weights * values, minlength=2) / np.bincount(positive, weights, minlength=2)
    unbiased = np.sqrt(sizes / np.where(sizes > 1, sizes - 1, np.nan))
    return weights * (values - means[positive]) * unbiased[positive]


def separation(levels: np.ndarray, positive: np.ndarray, weights: Floats) -> Separation:
    """AUROC is the chance that a positive outscores a negative, ties counting half; its variance is that of DeLong
    et al. 1988. Average precision is the mean, over the positives, of the precision at their scores; its variance is
    by the delta method. Both classes must have some weight.
    """
    positive = positive.astype(np.intp)
    cells = 2 * levels + positive  # each variant's place in a table of levels x (negative, positive)
    negatives, positives = np.bincount(cells, weights, minlength=2 * levels.max() + 2).reshape(-1, 2).T
    true = positives.cumsum()
    false = negatives.cumsum()
    all_positives = true[-1]
    all_negatives = false[-1]

    def per_variant(if_negative: Floats, if_positive: Floats) -> Floats:
        return np.column_stack([if_negative, if_positive]).ravel()[cells]

    # Fractions of a class, at each level.
    negatives_below = 1 - (false - negatives / 2) / all_negatives
    positives_above = (true - positives / 2) / all_positives
    auroc = float((positives * negatives_below).sum() / all_positives)
    placements = per_variant(positives_above / all_negatives, negatives_below / all_positives)

    called = np.maximum(true + false, 1e-100)  # not 0, even when squared
    average_precision = float((positives * true / called).sum() / all_positives)
    # A variant changes the precision at every score from its own down.
    raised = _sums_to_end(positives * false / called**2)
    lowered = _sums_to_end(positives * true / called**2)
    pulls = per_variant(-lowered, true / called + raised) / all_positives
    return Separation(
        auroc=Estimate(auroc, _centred(placements, positive, weights)),
        average_precision=Estimate(average_precision, _centred(pulls, positive, weights)),
        true=true,
        false=false,
    )


def _sums_to_end(values: Floats) -> Floats:
    return values[::-1].cumsum()[::-1]


def paired_difference(first: Estimate, second: Estimate) -> Difference:
    """On the same variants: first - second, with a normal interval and two-sided test (DeLong et al. 1988).

    p is NaN if the two scores rank the variants alike.
    """
    difference = first.value - second.value
    error = _length(first.influence - second.influence)
    log10_p = normal_two_sided(difference / error) if error > ROUNDING else np.nan
    return Difference(difference, difference - NORMAL * error, difference + NORMAL * error, log10_p)


def matching_weights(strata: np.ndarray, positive: np.ndarray, used: np.ndarray) -> Floats:
    """Within a stratum, each class together weighs as much as the smaller one has variants. The unused weigh 0."""
    cells = 2 * strata + positive
    sizes = np.bincount(cells, used, minlength=2 * strata.max() + 2).reshape(-1, 2)
    weights = sizes.min(axis=1, keepdims=True) / np.maximum(sizes, 1)
    return used * weights.ravel()[cells]
