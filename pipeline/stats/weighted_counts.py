"""The exact tail of a weighted sum of counts, in many genes at once."""

import numpy as np
from numpy.typing import ArrayLike

from conatlas.pipeline.stats.counts import LN10, Floats, binomial_upper, poisson_upper

# The sum is followed this far past the observed score and the mean. For Poisson counts, what is left is under 1e-9
# of the tail. A `variance` leaves more: about 1e-4 where it is 1.
DEVIATIONS = 10
FURTHER_MUTATIONS = 12


def count_upper(observed: ArrayLike, expected: ArrayLike, variance: float = 0) -> Floats:
    """log10 P(X >= observed) for a count X whose expectation is known to a relative `variance`.

    X is Poisson if that is 0, and else negative binomial with size 1 / variance.
    """
    if not variance:
        return poisson_upper(observed, expected)
    count = np.asarray(observed, dtype=float)
    odds = np.asarray(expected, dtype=float) * variance
    return binomial_upper(count, count + 1 / variance - 1, odds / (1 + odds))


def weighted_upper(scores: ArrayLike, expected: Floats, weights: ArrayLike, variance: float = 0) -> Floats:
    """log10 P(S >= score) in each gene, for S = Σ w_c X_c with independent X_c ~ Poisson(m_c).

    `expected` has a row of m_c for each gene, and the `weights` are whole numbers above 0. The chances come from
    the recursion of Panjer (1981, ASTIN Bulletin 12:22), P(s) = Σ w_c m_c P(s - w_c) / s, which is exact. They are
    kept in logs and summed upward from the score, so the tail never underflows.

    With a `variance` v, all of a gene's m_c share one Gamma error of that relative variance, as in `count_upper`.
    Each term is then m_c (w_c + v (s - w_c)) P(s - w_c) / (s (1 + v Σ m_c)).
    """
    scores = np.asarray(scores, dtype=np.int64)
    weights = np.asarray(weights, dtype=np.int64)
    mean = expected @ weights
    deviation = np.sqrt(expected @ weights**2 + variance * mean**2)
    reach = np.maximum(scores, mean) + DEVIATIONS * deviation + FURTHER_MUTATIONS * weights.max()

    # The genes that need most steps come first, so that those still in play are always the first rows.
    genes = np.argsort(-reach)
    genes = genes[scores[genes] > 0]
    log10_p = np.zeros(len(scores))
    if len(genes):
        log10_p[genes] = _log_tails(scores[genes], expected[genes], weights, variance, reach[genes]) / LN10
    return np.minimum(log10_p, 0.0)


def _log_tails(scores: np.ndarray, expected: Floats, weights: np.ndarray, variance: float, reach: Floats) -> Floats:
    total = expected.sum(axis=1)
    with np.errstate(divide="ignore"):
        log_expected = np.log(expected.T) - np.log1p(variance * total)
    log_chances = {0: -np.log1p(variance * total) / variance if variance else -total}
    log_tails = np.full(len(scores), -np.inf)
    steps = np.arange(1, int(reach[0]) + 1)
    for score, in_play in zip(steps.tolist(), np.searchsorted(-reach, -steps, "right").tolist(), strict=True):
        log_chance = np.full(in_play, -np.inf)
        for weight, log_means in zip(weights.tolist(), log_expected, strict=True):
            if weight <= score:
                factor = np.log((weight + variance * (score - weight)) / score)
                term = factor + log_means[:in_play] + log_chances[score - weight][:in_play]
                log_chance = np.logaddexp(log_chance, term)
        log_chances[score] = log_chance
        log_chances.pop(score - weights.max(), None)
        in_tail = np.flatnonzero(scores[:in_play] <= score)
        log_tails[in_tail] = np.logaddexp(log_tails[in_tail], log_chance[in_tail])
    return log_tails
