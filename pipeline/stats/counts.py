"""Exact tests and intervals for counts.

Arguments are broadcast, and results are arrays. scipy.stats has the same tails, but gives 0 below about 1e-308.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

Floats = NDArray[np.float64]
LN10 = np.log(10)
UNDERFLOW = 1e-280  # a tail below this is computed again, in logs
TINY = 1e-300  # in place of 0, under a logarithm or a division
TAIL_DEVIATIONS = 40


def _arrays(*arguments: ArrayLike) -> list[Floats]:
    broadcast = np.broadcast_arrays(*map(np.atleast_1d, arguments))
    return [np.array(values, dtype=float) for values in broadcast]


def _log10(p: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log10(p)


def _poisson_log_pmf(k: Floats, mean: Floats) -> Floats:
    return special.xlogy(k, mean) - mean - special.gammaln(k + 1)


def log_choose(n: Floats | float, k: Floats | int) -> Floats:
    """ln C(n, k), which is -inf where k > n."""
    return special.gammaln(np.add(n, 1)) - special.gammaln(np.add(k, 1)) - special.gammaln(np.subtract(n, k) + 1)


def binomial_log_pmf(k: Floats, n: float, share: float) -> Floats:
    """ln P(X = k) for X ~ Binomial(n, share)."""
    return log_choose(n, k) + special.xlogy(k, share) + special.xlog1py(n - k, -share)


def hypergeometric_log_pmf(k: Floats, drawn: int, marked: int, total: int) -> Floats:
    """ln P(X = k) for X marked items among `drawn` of `total`."""
    return log_choose(marked, k) + log_choose(total - marked, drawn - k) - log_choose(total, drawn)


def poisson_upper(observed: ArrayLike, expected: ArrayLike) -> Floats:
    """log10 P(X >= observed) for X ~ Poisson(expected): the per-gene test of Samocha et al. 2014.

    Where that underflows it is pmf(k) x 1F1(1; k + 1; expected), taken in logs.
    """
    k, mean = _arrays(observed, expected)
    p = np.where(k > 0, special.gammainc(np.maximum(k, 1), mean), 1.0)
    log10_p = _log10(p)
    underflows = p < UNDERFLOW
    k, mean = k[underflows], mean[underflows]
    log10_p[underflows] = (_poisson_log_pmf(k, mean) + np.log(special.hyp1f1(1, k + 1, mean))) / LN10
    return log10_p


def poisson_lower(observed: ArrayLike, expected: ArrayLike) -> Floats:
    """log10 P(X <= observed) for X ~ Poisson(expected), summed in logs where it underflows."""
    k, mean = _arrays(observed, expected)
    p = special.gammaincc(k + 1, mean)
    log10_p = _log10(p)
    for test in np.flatnonzero(p < UNDERFLOW):
        terms = _poisson_log_pmf(np.arange(k[test] + 1), mean[test])
        log10_p[test] = special.logsumexp(terms) / LN10
    return log10_p


def binomial_upper(observed: ArrayLike, total: ArrayLike, share: ArrayLike) -> Floats:
    """log10 P(X >= observed) for X ~ Binomial(total, share): the gene-set test of Samocha et al. 2014."""
    k, n, chance = _arrays(observed, total, share)
    chance = np.clip(chance, 0, 1)  # sums of rates can round past 1
    p = np.where(k > 0, special.betainc(np.maximum(k, 1), n - k + 1, chance), 1.0)
    log10_p = _log10(p)
    for test in np.flatnonzero((p < UNDERFLOW) & (chance > 0)):
        last = min(n[test], k[test] + TAIL_DEVIATIONS * np.sqrt(k[test]))  # past this the terms add nothing
        terms = binomial_log_pmf(np.arange(k[test], np.floor(last) + 1), n[test], chance[test])
        log10_p[test] = special.logsumexp(terms) / LN10
    return log10_p


def binomial_lower(observed: ArrayLike, total: ArrayLike, share: ArrayLike) -> Floats:
    """log10 P(X <= observed) for X ~ Binomial(total, share), as the upper tail of the failures."""
    k, n, chance = _arrays(observed, total, share)
    return binomial_upper(n - k, n, 1 - chance)


def hypergeometric_upper(observed: ArrayLike, drawn: ArrayLike, marked: ArrayLike, total: ArrayLike) -> Floats:
    """log10 P(X >= observed) for X marked items among `drawn` of `total`: the test of Arneson et al. 2020.

    The terms C(marked, x) C(total - marked, drawn - x) / C(total, drawn) are summed in logs, over those within
    40 standard deviations of the tail's largest.
    """
    observed, drawn, marked, total = _arrays(observed, drawn, marked, total)
    mean = drawn * marked / total
    reach = TAIL_DEVIATIONS * np.sqrt(mean + 1)
    least_possible = np.maximum(0, drawn + marked - total)
    last_counts = np.minimum(np.minimum(drawn, marked), np.maximum(observed, mean) + reach)
    log10_p = np.zeros(len(observed))
    for test in np.flatnonzero((observed > least_possible) & (observed > mean - reach)):
        counts = np.arange(observed[test], last_counts[test] + 1)
        terms = hypergeometric_log_pmf(counts, drawn[test], marked[test], total[test])
        log10_p[test] = min(0.0, np.logaddexp.reduce(terms) / LN10)
    return log10_p


def two_sided(log10_upper: Floats, log10_lower: Floats) -> Floats:
    """log10 of twice the smaller tail, at most 1."""
    return np.minimum(0.0, np.log10(2) + np.minimum(log10_upper, log10_lower))


def normal_two_sided(z: float) -> float:
    """log10 P(|Z| >= |z|) for a standard normal Z, without underflow."""
    return float((np.log(2) + special.log_ndtr(-abs(z))) / LN10)


def poisson_interval(observed: ArrayLike, level: float = 0.95) -> tuple[Floats, Floats]:
    """Exact central interval for a Poisson mean (Garwood 1936): quantiles of Gamma(k) and Gamma(k + 1)."""
    (k,) = _arrays(observed)
    tail = (1 - level) / 2
    low = special.gammaincinv(np.maximum(k, 1), tail)
    high = special.gammaincinv(k + 1, 1 - tail)
    return np.where(k > 0, low, 0.0), high


def binomial_interval(observed: ArrayLike, total: ArrayLike, level: float = 0.95) -> tuple[Floats, Floats]:
    """Exact central interval for a proportion (Clopper and Pearson 1934), from Beta quantiles."""
    k, n = _arrays(observed, total)
    tail = (1 - level) / 2
    low = special.betaincinv(np.maximum(k, 1), n - k + 1, tail)
    high = special.betaincinv(k + 1, np.maximum(n - k, 1), 1 - tail)
    return np.where(k > 0, low, 0.0), np.where(k < n, high, 1.0)


def rate_ratio(
    count: ArrayLike, exposure: ArrayLike, other_count: ArrayLike, other_exposure: ArrayLike
) -> dict[str, Floats]:
    """Ratio of two Poisson rates, its exact 95% interval, and both tails as log10 p.

    Given the sum of the counts, the first is Binomial(sum, exposure / both exposures) under equal rates
    (Przyborowski and Wilenski 1940). The ratio is NaN when both counts are 0.
    """
    count, exposure, other_count, other_exposure = _arrays(count, exposure, other_count, other_exposure)
    total = count + other_count
    null_fraction = exposure / (exposure + other_exposure)
    low, high = binomial_interval(count, total)
    with np.errstate(divide="ignore", invalid="ignore"):
        return {
            "ratio": (count / exposure) / (other_count / other_exposure),
            "low": low / (1 - low) * other_exposure / exposure,
            "high": high / (1 - high) * other_exposure / exposure,
            "upper": binomial_upper(count, total, null_fraction),
            "lower": binomial_lower(count, total, null_fraction),
        }


def benjamini_hochberg(log10_p: ArrayLike, tests: int | None = None) -> Floats:
    """log10 q, with q(i) the least p(j) x tests / j over ranks j >= i (Benjamini and Hochberg 1995).

    Tests beyond those given count as p = 1.
    """
    values = np.asarray(log10_p, dtype=float)
    order = np.argsort(values)
    ranks = np.arange(1, len(values) + 1)
    scaled = values[order] + np.log10((tests or len(values)) / ranks)
    least_from_here_on = np.minimum.accumulate(scaled[::-1])[::-1]
    log10_q = np.empty_like(values)
    log10_q[order] = np.minimum(0.0, least_from_here_on)
    return log10_q


def fraction_test(observed: ArrayLike, total: int, expected: ArrayLike) -> dict[str, Floats]:
    """observed / expected, its exact 95% interval, and twice the smaller tail of Binomial(total, expected / total).

    Where the events' chances differ, as between chromosomes, the count varies less than that binomial, so the
    test stays valid (Hoeffding 1956). The interval is Clopper and Pearson's.
    """
    obs = np.asarray(observed, dtype=float)
    exp = np.asarray(expected, dtype=float)
    low, high = binomial_interval(obs, total)
    null_fraction = exp / total
    log10_p = two_sided(binomial_upper(obs, total, null_fraction), binomial_lower(obs, total, null_fraction))
    return {"fold": obs / exp, "fold_low": low * total / exp, "fold_high": high * total / exp, "log10_p": log10_p}
