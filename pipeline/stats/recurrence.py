"""How many genes chance would hit twice or more."""

import numpy as np
from scipy import special

from conatlas.pipeline.stats.counts import TINY, Floats

# Rounding in the Fourier inversion hides anything smaller.
SMALLEST_P = 1e-9
RATE_BAND = 0.02
DIED_AWAY = 12  # frequency x standard deviation, beyond which a characteristic function is negligible


def multi_hit_mean(rates: Floats, draws: int) -> float:
    """Σ 1 - (1 - q)^n - n q (1 - q)^(n - 1), for n mutations that each pick a gene with chance q ∝ rate."""
    if draws < 2:
        return 0.0
    return float(special.betainc(2, draws - 1, rates / rates.sum()).sum())


def multi_hit_pmf(rates: Floats, draws: int) -> tuple[np.ndarray, Floats]:
    """The distribution that Samocha et al. 2014 simulate: its values and their probabilities.

    With independent Poisson(λ = draws x q) counts, the total N and the number M of multi-hit genes have the
    generating function Π [a + w (exp(λ (z - 1)) - a)], where a = exp(-λ)(1 + λz). Fourier inversion in z
    picks out N = draws, and in w gives M. Genes within 2% of each other share their mean rate.
    """
    if draws < 2:
        return np.zeros(1, dtype=int), np.ones(1)
    gene_means = draws * rates[rates > 0] / rates.sum()
    _, bands = np.unique(np.floor(np.log(gene_means) / RATE_BAND), return_inverse=True)
    genes = np.bincount(bands)
    means = np.bincount(bands, gene_means) / genes

    # The standard deviations of M given N, and of N given M, say how many frequencies are needed.
    multi_hit_chances = special.gammainc(2, means)
    variance = genes @ (multi_hit_chances * (1 - multi_hit_chances)) + 1e-12
    covariance = genes @ (means**2 * np.exp(-means))
    unexplained = max(1 - covariance**2 / (variance * draws), 1e-9)
    m_deviation = np.sqrt(variance * unexplained)
    n_deviation = np.sqrt(draws * unexplained)

    most_m = min(draws // 2, len(gene_means))
    m_window = min(most_m + 1, int(16 * m_deviation) + 30)
    n_window = int(9 * np.sqrt(draws)) + 16
    m_frequencies = 2 * np.pi * np.fft.rfftfreq(m_window)
    n_frequencies = 2 * np.pi * np.fft.fftfreq(n_window)
    n_frequencies = n_frequencies[np.abs(n_frequencies) * n_deviation <= DIED_AWAY]
    matters = m_frequencies * m_deviation <= DIED_AWAY
    spectrum = np.zeros(len(m_frequencies), dtype=complex)
    spectrum[matters] = _spectrum(genes, means, draws, n_frequencies, m_frequencies[matters])

    first_m = int(np.clip(round(genes @ multi_hit_chances) - m_window // 2, 0, most_m + 1 - m_window))
    values = first_m + np.arange(m_window)
    pmf = np.fft.irfft(np.conj(spectrum / spectrum[0]), m_window)[values % m_window]
    return values, np.maximum(pmf, 0)


def _spectrum(
    genes: np.ndarray, means: Floats, draws: int, n_frequencies: Floats, m_frequencies: Floats
) -> list[complex]:
    """The characteristic function of M given N = draws, up to a factor. There are `genes` of each of the `means`."""
    z = np.exp(1j * n_frequencies)[:, None]
    at_most_one = np.exp(-means) * (1 + means * z)
    two_or_more = np.exp(means * (z - 1)) - at_most_one
    spectrum = []
    for frequency in m_frequencies:
        factors = at_most_one + np.exp(1j * frequency) * two_or_more
        log_modulus = np.log(factors.real**2 + factors.imag**2 + TINY) @ genes / 2
        phase = np.angle(factors) @ genes - draws * n_frequencies
        spectrum.append(np.exp(log_modulus + 1j * phase).sum())
    return spectrum


def multi_hit_upper(values: np.ndarray, pmf: Floats, observed: int) -> float:
    """log10 P(M >= observed), and never below `SMALLEST_P`, which then is an upper bound."""
    if observed <= values[0]:
        return 0.0
    return float(np.log10(np.clip(pmf[values >= observed].sum(), SMALLEST_P, 1)))
