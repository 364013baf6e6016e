"""Many per-gene Poisson tests: what their p-values look like under the null, and their power."""

import numpy as np
from scipy import special

from conatlas.pipeline.stats.counts import TINY, Floats

MAX_CRITICAL_COUNT = 3000


def null_quantiles(expected: Floats, ranks: Floats) -> Floats:
    """log10 of the least p that `ranks` genes are expected to reach by chance.

    Counts are discrete and mostly 0, so p-values are far from uniform and the usual QQ line would mislead.
    The expected number of genes with p <= t is instead Σ P(X >= k) over each gene's least k with a tail <= t.
    """
    means = expected[expected > 0]
    # Every gene's counts from 1 to well beyond its mean, one gene after another.
    most = np.ceil(means + 6 * np.sqrt(means) + 3).astype(int)
    genes = np.repeat(np.arange(len(means)), most)
    counts = np.arange(len(genes)) - np.repeat(np.cumsum(most) - most, most) + 1
    tails = special.gammainc(counts, means[genes])
    next_tails = np.where(counts == most[genes], 0, np.roll(tails, -1))
    chances = tails - next_tails

    order = np.argsort(tails)
    expected_genes = np.cumsum(chances[order])
    quantiles = np.append(tails[order], 1.0)[np.searchsorted(expected_genes, ranks)]
    return np.log10(np.maximum(quantiles, TINY))


def power(rate: float, relative_risk: float, trios: Floats, threshold: float) -> Floats:
    """P(Poisson(relative_risk x rate x trios) >= k), for the least k whose null upper tail is <= threshold.

    `rate` is the expected count per trio.
    """
    counts = np.arange(1, MAX_CRITICAL_COUNT + 1)
    critical = 1 + np.searchsorted(special.gammaincinv(counts, threshold), rate * trios)
    return special.gammainc(critical, relative_risk * rate * trios)


def trios_needed(rate: float, relative_risks: Floats, threshold: float, target: float = 0.8) -> Floats:
    """The fewest trios from which `power` stays at or above the target, for relative risks of 1.2 or more.

    Power drops each time the critical count k steps up, so this is the point at which it last recovers.
    """
    counts = np.arange(1, MAX_CRITICAL_COUNT + 1)
    # For each k: the trios from which it is the critical count, and those with which it gives the target power.
    critical_from = np.r_[0, special.gammaincinv(counts[:-1], threshold)] / rate
    powered_from = special.gammaincinv(counts, target) / (rate * np.asarray(relative_risks)[:, None])
    return np.ceil(np.where(powered_from > critical_from, powered_from, 0).max(axis=1))
