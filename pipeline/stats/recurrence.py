"""How many genes chance would hit twice or more."""

import numpy as np
from scipy import special

from conatlas.pipeline.stats.counts import Floats

# Rounding in the Fourier inversion hides anything smaller.
SMALLEST_P = 1e-9
RATE_BAND = 0.02


def multi_hit_mean(rates: Floats, draws: int) -> float:
    """Σ 1 - (1 - q)^n - n q (1 - q)^(n - 1), for n mutations that each pick a gene with chance q ∝ rate."""
    return float(special.betainc(2, draws - 1, rates / rates.sum()).sum()) if draws > 1 else 0.0


def multi_hit_pmf(rates: Floats, draws: int) -> tuple[np.ndarray, Floats]:
    """The distribution that Samocha et al. 2014 simulate: its values and their probabilities.

    With independent Poisson(λ = draws x q) counts, the total N and the number M of multi-hit genes have the
    generating function Π [a + w (exp(λ (z - 1)) - a)], where a = exp(-λ)(1 + λz). Fourier inversion in z
    picks out N = draws, and in w gives M. Genes within 2% of each other share their mean rate.
    """
    if draws < 2:
        return np.zeros(1, dtype=int), np.ones(1)
    each = draws * rates[rates > 0] / rates.sum()
    band = np.unique(np.floor(np.log(each) / RATE_BAND), return_inverse=True)[1]
    genes = np.bincount(band)
    mean = np.bincount(band, each) / genes

    multi = special.gammainc(2, mean)
    variance, covariance = genes @ (multi * (1 - multi)) + 1e-12, genes @ (mean**2 * np.exp(-mean))
    unexplained = max(1 - covariance**2 / (variance * draws), 1e-9)
    spread_m, spread_n = np.sqrt(variance * unexplained), np.sqrt(draws * unexplained)

    size_n, most = int(9 * np.sqrt(draws)) + 16, min(draws // 2, len(each))
    size_m = min(most + 1, int(16 * spread_m) + 30)
    first = int(np.clip(round(genes @ multi) - size_m // 2, 0, most + 1 - size_m))
    theta, phi = 2 * np.pi * np.fft.fftfreq(size_n), 2 * np.pi * np.fft.rfftfreq(size_m)
    # Beyond these frequencies the characteristic function has died away.
    theta, alive = theta[np.abs(theta) * spread_n <= 12], np.flatnonzero(phi * spread_m <= 12)

    z = np.exp(1j * theta)[:, None]
    at_most_one = np.exp(-mean) * (1 + mean * z)
    two_or_more = np.exp(mean * (z - 1)) - at_most_one
    spectrum = np.zeros(len(phi), dtype=complex)
    for k in alive:
        factor = at_most_one + np.exp(1j * phi[k]) * two_or_more
        log_size = np.log(factor.real**2 + factor.imag**2 + 1e-300) @ genes / 2
        spectrum[k] = np.exp(log_size + 1j * (np.angle(factor) @ genes - draws * theta)).sum()
    values = first + np.arange(size_m)
    pmf = np.fft.irfft(np.conj(spectrum / spectrum[0]), size_m)[values % size_m]
    return values, np.maximum(pmf, 0)


def multi_hit_upper(values: np.ndarray, pmf: Floats, observed: int) -> float:
    """log10 P(M >= observed), and never below `SMALLEST_P`, which then is an upper bound."""
    return 0.0 if observed <= values[0] else float(np.log10(np.clip(pmf[values >= observed].sum(), SMALLEST_P, 1)))
