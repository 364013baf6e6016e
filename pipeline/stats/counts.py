"""Exact tests and intervals for counts."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

Floats = NDArray[np.float64]
LN10 = np.log(10)
UNDERFLOW = 1e-280


def _arrays(*values: ArrayLike) -> list[Floats]:
    return [np.array(value, dtype=float) for value in np.broadcast_arrays(*map(np.atleast_1d, values))]


def _log10(p: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log10(p)


def _poisson_log_pmf(k: Floats, mean: Floats) -> Floats:
    return special.xlogy(k, mean) - mean - special.gammaln(k + 1)


def log_choose(n: Floats | int, k: Floats | int) -> Floats:
    return special.gammaln(np.add(n, 1)) - special.gammaln(np.add(k, 1)) - special.gammaln(np.subtract(n, k) + 1)


def binomial_log_pmf(k: Floats, n: float, share: float) -> Floats:
    return log_choose(np.full_like(k, n), k) + special.xlogy(k, share) + special.xlog1py(n - k, -share)


def poisson_upper(observed: ArrayLike, expected: ArrayLike) -> Floats:
    """log10 P(X >= observed) for X ~ Poisson(expected): the per-gene test of Samocha et al. 2014.

    Where that underflows it is pmf(k) x 1F1(1; k + 1; expected), taken in logs.
    """
    k, mean = _arrays(observed, expected)
    p = np.where(k > 0, special.gammainc(np.maximum(k, 1), mean), 1.0)
    result, tiny = _log10(p), p < UNDERFLOW
    k, mean = k[tiny], mean[tiny]
    result[tiny] = (_poisson_log_pmf(k, mean) + np.log(special.hyp1f1(1, k + 1, mean))) / LN10
    return result


def poisson_lower(observed: ArrayLike, expected: ArrayLike) -> Floats:
    """log10 P(X <= observed) for X ~ Poisson(expected), summed in logs where it underflows."""
    k, mean = _arrays(observed, expected)
    p = special.gammaincc(k + 1, mean)
    result = _log10(p)
    for i in np.flatnonzero(p < UNDERFLOW):
        result[i] = special.logsumexp(_poisson_log_pmf(np.arange(k[i] + 1), mean[i])) / LN10
    return result


def binomial_upper(observed: ArrayLike, total: ArrayLike, share: ArrayLike) -> Floats:
    """log10 P(X >= observed) for X ~ Binomial(total, share): the gene-set test of Samocha et al. 2014."""
    k, n, f = _arrays(observed, total, share)
    f = np.clip(f, 0, 1)  # sums of rates can round past 1
    p = np.where(k > 0, special.betainc(np.maximum(k, 1), n - k + 1, f), 1.0)
    result = _log10(p)
    for i in np.flatnonzero((p < UNDERFLOW) & (f > 0)):
        result[i] = special.logsumexp(binomial_log_pmf(np.arange(k[i], n[i] + 1), n[i], f[i])) / LN10
    return result


def binomial_lower(observed: ArrayLike, total: ArrayLike, share: ArrayLike) -> Floats:
    """log10 P(X <= observed) for X ~ Binomial(total, share)."""
    k, n, f = _arrays(observed, total, share)
    return binomial_upper(n - k, n, 1 - f)


def hypergeometric_upper(observed: ArrayLike, drawn: ArrayLike, marked: ArrayLike, total: ArrayLike) -> Floats:
    """log10 P(X >= observed) for X marked items among `drawn` of `total`: the test of Arneson et al. 2020.

    The terms C(marked, x) C(total - marked, drawn - x) / C(total, drawn) are summed in logs, over those within
    40 standard deviations of the tail's largest.
    """
    k, n, m, whole = _arrays(observed, drawn, marked, total)
    result, mean = np.zeros(len(k)), n * m / whole
    reach = 40 * np.sqrt(mean + 1)
    for i in np.flatnonzero((k > np.maximum(0, n + m - whole)) & (k > mean - reach)):
        x = np.arange(k[i], min(n[i], m[i], max(k[i], mean[i]) + reach[i]) + 1)
        terms = log_choose(m[i], x) + log_choose(whole[i] - m[i], n[i] - x) - log_choose(whole[i], n[i])
        result[i] = min(0.0, np.logaddexp.reduce(terms) / LN10)
    return result


def two_sided(log10_upper: Floats, log10_lower: Floats) -> Floats:
    """log10 of twice the smaller tail, at most 1."""
    return np.minimum(0.0, np.log10(2) + np.minimum(log10_upper, log10_lower))


def poisson_interval(observed: ArrayLike, level: float = 0.95) -> tuple[Floats, Floats]:
    """Exact central interval for a Poisson mean (Garwood 1936): quantiles of Gamma(k) and Gamma(k + 1)."""
    (k,) = _arrays(observed)
    tail = (1 - level) / 2
    return np.where(k > 0, special.gammaincinv(np.maximum(k, 1), tail), 0.0), special.gammaincinv(k + 1, 1 - tail)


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
    k, t, other_k, other_t = _arrays(count, exposure, other_count, other_exposure)
    n, share = k + other_k, t / (t + other_t)
    low, high = binomial_interval(k, n)
    with np.errstate(divide="ignore", invalid="ignore"):
        return {
            "ratio": (k / t) / (other_k / other_t),
            "low": low / (1 - low) * other_t / t,
            "high": high / (1 - high) * other_t / t,
            "upper": binomial_upper(k, n, share),
            "lower": binomial_lower(k, n, share),
        }


def benjamini_hochberg(log10_p: ArrayLike, tests: int | None = None) -> Floats:
    """log10 q, with q(i) the least p(j) x tests / j over ranks j >= i (Benjamini and Hochberg 1995).

    Tests beyond those given count as p = 1.
    """
    values = np.asarray(log10_p, dtype=float)
    order = np.argsort(values)
    scaled = values[order] + np.log10((tests or len(values)) / np.arange(1, len(values) + 1))
    result = np.empty_like(values)
    result[order] = np.minimum(0.0, np.minimum.accumulate(scaled[::-1])[::-1])
    return result
