"""Many per-gene Poisson tests: what their p-values look like under the null, and their power."""

import numpy as np
from scipy import special

from conatlas.pipeline.stats.counts import Floats

MAX_CRITICAL_COUNT = 3000


def null_quantiles(expected: Floats, ranks: Floats) -> Floats:
    """log10 of the least p that `ranks` genes are expected to reach by chance.

    Counts are discrete and mostly 0, so p-values are far from uniform and the usual QQ line would mislead.
    The expected number of genes with p <= t is instead Σ P(X >= k) over each gene's least k with a tail <= t.
    """
    mean = expected[expected > 0]
    reach = np.ceil(mean + 6 * np.sqrt(mean) + 3).astype(int)
    gene = np.repeat(np.arange(len(mean)), reach)
    count = np.arange(len(gene)) - np.repeat(np.cumsum(reach) - reach, reach) + 1
    tail = special.gammainc(count, mean[gene])
    chance = tail - np.where(count == reach[gene], 0, np.roll(tail, -1))
    order = np.argsort(tail)
    at = np.searchsorted(np.cumsum(chance[order]), ranks)
    return np.log10(np.maximum(np.append(tail[order], 1.0)[at], 1e-300))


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
    begins = np.r_[0, special.gammaincinv(counts[:-1], threshold)] / rate
    enough = special.gammaincinv(counts, target) / (rate * np.asarray(relative_risks)[:, None])
    return np.ceil(np.where(enough > begins, enough, 0).max(axis=1))
