"""The exact distribution of a sum of independent whole-number draws."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from conatlas.pipeline.stats.counts import LN10, Floats, binomial_log_pmf

# A draw's log-probabilities of 0, 1, 2, ..., and how many such draws there are.
Term = tuple[Floats, int]


def sum_upper(terms: Sequence[Term], observed: int) -> float:
    """log10 P(S >= observed), where S adds up the draws of all terms.

    The terms are convolved by FFT. That alone loses tails below 1e-16, so each is first tilted by
    exp(θx) (Esscher 1932) until the mean of S is `observed`, and the tilt is undone in logs:
    P(S = s) = P_θ(S = s) x exp(K(θ) - θs), with K the cumulant generating function.
    """
    terms = [(log_pmf, draws) for log_pmf, draws in terms if draws]
    supports = [np.flatnonzero(np.isfinite(log_pmf)) for log_pmf, _ in terms]
    least, most = (sum(int(s[end]) * n for s, (_, n) in zip(supports, terms, strict=True)) for end in (0, -1))
    if observed <= least:
        return 0.0
    if observed > most:
        return -np.inf
    theta = _tilt_towards(terms, min(observed, most - 0.5))
    pmfs, cumulant, mean, variance = _tilted(terms, theta)
    values, pmf = _convolve(pmfs, [draws for _, draws in terms], mean, variance)
    beyond = values >= observed
    tail = np.sum(pmf[beyond] * np.exp(-theta * (values[beyond] - observed)))
    return float(min(0.0, (np.log(tail) + cumulant - theta * observed) / LN10))


def stratified_upper(observed: int, totals: Sequence[int] | np.ndarray, shares: Sequence[float] | Floats) -> float:
    """log10 P(Σ X_b >= observed) for independent X_b ~ Binomial(totals[b], shares[b]).

    This is the gene-set test given the number of mutations in each stratum of gene length.
    """
    pairs = zip(totals, np.minimum(shares, 1.0), strict=True)
    return sum_upper([(binomial_log_pmf(np.arange(n + 1.0), n, f), 1) for n, f in pairs], observed)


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


def _tilted(terms: Sequence[Term], theta: float) -> tuple[list[Floats], float, float, float]:
    pmfs, cumulant, mean, variance = [], 0.0, 0.0, 0.0
    for log_pmf, draws in terms:
        x = np.arange(len(log_pmf))
        weight = log_pmf + theta * x
        peak = weight.max()
        pmf = np.exp(weight - peak)
        total = pmf.sum()
        pmf /= total
        centre = pmf @ x
        pmfs.append(pmf)
        cumulant += draws * (peak + np.log(total))
        mean += draws * centre
        variance += draws * (pmf @ (x - centre) ** 2)
    return pmfs, cumulant, mean, variance


def _tilt_towards(terms: Sequence[Term], target: float) -> float:
    """Any θ gives the same answer, so a mean within a fraction of a deviation is near enough."""
    low, high, theta = 0.0, np.inf, 0.0
    for _ in range(200):
        _, _, mean, variance = _tilted(terms, theta)
        if abs(mean - target) <= 0.3 * np.sqrt(variance) or (theta == 0 and mean > target):
            break
        low, high = (theta, high) if mean < target else (low, theta)
        theta += np.clip((target - mean) / max(variance, 1e-12), -2, 2)
        if not low < theta < high:
            theta = (low + high) / 2
    return float(theta)


def _convolve(pmfs: list[Floats], draws: list[int], mean: float, variance: float) -> tuple[Floats, Floats]:
    """The sum's pmf on a window around its mean. What the circular FFT wraps round is negligible."""
    # Each starts at its first value that matters, so that the window grows with the spread and not with the count.
    firsts = [int(np.argmax(pmf > 1e-18)) for pmf in pmfs]
    pmfs = [pmf[first:] for pmf, first in zip(pmfs, firsts, strict=True)]
    shift = int(np.dot(firsts, draws))
    reach = 9 * np.sqrt(variance) + 4 * max(np.flatnonzero(pmf > 1e-18)[-1] + 1 for pmf in pmfs)
    size = 1 << int(np.ceil(np.log2(2 * reach)))
    spectrum = np.ones(size // 2 + 1, dtype=complex)
    for pmf, count in zip(pmfs, draws, strict=True):
        own = np.fft.rfft(pmf[:size], size)
        if count == 1:
            spectrum *= own
            continue
        alive = special.xlogy(count, np.abs(own)) > -60
        spectrum[alive] *= own[alive] ** count
        spectrum[~alive] = 0
    values = np.arange(size) + max(0, int(mean) - shift - size // 2)
    return (values + shift).astype(float), np.maximum(np.fft.irfft(spectrum, size)[values % size], 0)
