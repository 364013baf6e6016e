"""The exact distribution of a sum of independent whole-number draws."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from conatlas.pipeline.stats.counts import LN10, Floats, binomial_log_pmf

# A draw's log-probabilities of 0, 1, 2, ..., and how many such draws there are.
Term = tuple[Floats, int]
NEGLIGIBLE = 1e-18  # a probability, beside a sum of 1
NEGLIGIBLE_LOG_MODULUS = -60
MOST_NEWTON_STEPS = 200


class _Tilted(NamedTuple):
    """Each term's probabilities after tilting by exp(θx), and what follows for the sum."""

    pmfs: list[Floats]
    cumulant: float  # K(θ)
    mean: float
    variance: float


def sum_upper(terms: Sequence[Term], observed: int, *, first_theta: float = 0.0) -> float:
    """log10 P(S >= observed), where S adds up the draws of all terms.

    The terms are convolved by FFT. That alone loses tails below 1e-16, so each is first tilted by
    exp(θx) (Esscher 1932) until the mean of S is `observed`, and the tilt is undone in logs:
    P(S = s) = P_θ(S = s) x exp(K(θ) - θs), with K the cumulant generating function.
    The search for θ begins at `first_theta`, which changes only its speed.
    """
    terms = [(log_pmf, draws) for log_pmf, draws in terms if draws]
    least = most = 0
    for log_pmf, draws in terms:
        possible = np.flatnonzero(np.isfinite(log_pmf))
        least += int(possible[0]) * draws
        most += int(possible[-1]) * draws
    if observed <= least:
        return 0.0
    if observed > most:
        return -np.inf
    theta, tilted = _tilt_towards(terms, min(observed, most - 0.5), first_theta)
    values, pmf = _convolve(tilted, [draws for _, draws in terms])
    beyond = values >= observed
    tail = np.sum(pmf[beyond] * np.exp(-theta * (values[beyond] - observed)))
    return float(min(0.0, (np.log(tail) + tilted.cumulant - theta * observed) / LN10))


def stratified_upper(observed: int, totals: Sequence[int] | np.ndarray, shares: Sequence[float] | Floats) -> float:
    """log10 P(Σ X_b >= observed) for independent X_b ~ Binomial(totals[b], shares[b]).

    This is the gene-set test given the number of mutations in each stratum of gene length.
    """
    chances = np.minimum(shares, 1.0)
    terms = [
        (binomial_log_pmf(np.arange(total + 1.0), total, chance), 1)
        for total, chance in zip(totals, chances, strict=True)
    ]
    mean = chances @ totals
    draws = np.sum(totals)
    log_odds_ratio = 0.0
    if 0 < mean < observed < draws:
        # Were all the shares equal, this would be θ.
        log_odds_ratio = special.logit(observed / draws) - special.logit(mean / draws)
    return sum_upper(terms, observed, first_theta=log_odds_ratio)


def weighted_mean_test(scores: Floats, weights: Floats, counts: np.ndarray, step: float = 0.05) -> float:
    """log10 P(mean score >= that observed) when each of sum(counts) draws picks an item with its weight.

    Exact for the scores rounded to `step`. NaN when nothing was drawn.
    """
    if not counts.sum():
        return np.nan
    grid = np.round(scores / step).astype(int)
    grid -= grid.min()
    with np.errstate(divide="ignore"):
        log_pmf = np.log(np.bincount(grid, weights) / weights.sum())
    return sum_upper([(log_pmf, int(counts.sum()))], int(grid @ counts))


def _tilted(terms: Sequence[Term], theta: float) -> _Tilted:
    pmfs = []
    cumulant = mean = variance = 0.0
    for log_pmf, draws in terms:
        values = np.arange(len(log_pmf))
        log_weights = log_pmf + theta * values
        peak = log_weights.max()
        pmf = np.exp(log_weights - peak)
        total = pmf.sum()
        pmf /= total
        centre = pmf @ values
        pmfs.append(pmf)
        cumulant += draws * (peak + np.log(total))
        mean += draws * centre
        variance += draws * (pmf @ (values - centre) ** 2)
    return _Tilted(pmfs, cumulant, mean, variance)


def _tilt_towards(terms: Sequence[Term], target: float, theta: float) -> tuple[float, _Tilted]:
    """Any θ gives the same answer, so a mean within a fraction of a deviation is near enough."""
    low, high = 0.0, np.inf
    tilted = _tilted(terms, theta)
    for _ in range(MOST_NEWTON_STEPS):
        _, _, mean, variance = tilted
        if abs(mean - target) <= 0.3 * np.sqrt(variance) or (theta == 0 and mean > target):
            break
        if mean < target:
            low = theta
        else:
            high = theta
        theta += np.clip((target - mean) / max(variance, 1e-12), -2, 2)
        if not low < theta < high:
            theta = (low + high) / 2
        tilted = _tilted(terms, theta)
    return float(theta), tilted


def _convolve(tilted: _Tilted, draws: list[int]) -> tuple[Floats, Floats]:
    """The sum's values and pmf on a window around its mean. What the circular FFT wraps round is negligible."""
    # Each starts at its first value that matters, so that the window grows with the spread and not with the count.
    firsts = [int(np.argmax(pmf > NEGLIGIBLE)) for pmf in tilted.pmfs]
    pmfs = [pmf[first:] for pmf, first in zip(tilted.pmfs, firsts, strict=True)]
    shift = int(np.dot(firsts, draws))
    widest_term = max(np.flatnonzero(pmf > NEGLIGIBLE)[-1] + 1 for pmf in pmfs)
    reach = 9 * np.sqrt(tilted.variance) + 4 * widest_term
    window = 2 ** int(np.ceil(np.log2(2 * reach)))

    spectrum = np.ones(window // 2 + 1, dtype=complex)
    for pmf, count in zip(pmfs, draws, strict=True):
        of_one_draw = np.fft.rfft(pmf[:window], window)
        if count == 1:
            spectrum *= of_one_draw
            continue
        matters = special.xlogy(count, np.abs(of_one_draw)) > NEGLIGIBLE_LOG_MODULUS
        spectrum[matters] *= of_one_draw[matters] ** count
        spectrum[~matters] = 0

    values = np.arange(window) + max(0, int(tilted.mean) - shift - window // 2)
    sum_pmf = np.fft.irfft(spectrum, window)[values % window]
    return (values + shift).astype(float), np.maximum(sum_pmf, 0)
