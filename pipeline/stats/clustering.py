"""Whether a gene's mutations lie closer together than its mutability explains, and that joined with their number."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from conatlas.pipeline.stats.counts import LN10, Floats, binomial_upper
from conatlas.pipeline.stats.weighted_counts import count_upper

LARGEST_CLUSTER = 200  # mutations; it keeps the time linear in their number
LEAST_TO_CLUSTER = 2
# Gauss-Hermite quadrature of a standard normal, which reaches 7.6 standard deviations.
DEVIATES, DEVIATE_WEIGHTS = np.polynomial.hermite_e.hermegauss(20)


def scan_upper(gene: np.ndarray, start: Floats, end: Floats, narrowest: Floats, spread: ArrayLike = 0) -> Floats:
    """log10 p of the tightest cluster in each gene: a bound on the scan statistic's tail, over every cluster size.

    A gene's mutability is laid along the line from 0 to 1, where its n mutations fall evenly under the null. Each
    row is a mutation that takes up the line from `start` to `end`. `gene` numbers the genes from 0, and the rows are
    sorted by gene and then along the line. No cluster counts as narrower than its gene's `narrowest`.

    The distance from one mutation to the j-th next is Beta(j, n - j + 1) (David and Nagaraja 2003, Order Statistics).
    So if the narrowest such span is w, p_j = (n - j) P(Beta <= w), by Bonferroni over the n - j spans. The result is
    the least p_j times the number of j's, which is n - 1 up to 199. It is 1 for a gene with under two mutations.

    Where a gene's line only approximates its mutability, its `spread` is the standard deviation of the log odds of a
    span's true width, taken as normal around those of w. Each p_j is then averaged over that width, if that raises it.
    """
    spreads = np.broadcast_to(spread, narrowest.shape)
    mutations = np.bincount(gene, minlength=len(narrowest))
    sizes_tried = np.clip(mutations, LEAST_TO_CLUSTER, LARGEST_CLUSTER) - 1
    least = np.zeros(len(narrowest))
    first = np.arange(len(gene))
    for step in range(1, LARGEST_CLUSTER):
        first = first[first + step < len(gene)]
        first = first[gene[first + step] == gene[first]]
        if not len(first):
            break
        genes, first_rows = np.unique(gene[first], return_index=True)
        span = np.minimum.reduceat(end[first + step] - start[first], first_rows)
        tries = np.log10((mutations[genes] - step) * sizes_tried[genes])
        # The Beta's lower tail is the chance that j or more of the n lie within w.
        tail = binomial_upper(step, mutations[genes], np.maximum(span, narrowest[genes]))
        is_averaged = (spreads[genes] > 0) & (tries + tail < least[genes])  # no other can become its gene's least
        uneven = genes[is_averaged]
        mean_tail = _mean_tail(step, mutations[uneven], span[is_averaged], narrowest[uneven], spreads[uneven])
        tail[is_averaged] = np.maximum(tail[is_averaged], mean_tail)
        least[genes] = np.minimum(least[genes], tries + tail)
    return least


def _mean_tail(count: int, mutations: np.ndarray, span: Floats, narrowest: Floats, spread: Floats) -> Floats:
    log_odds = special.logit(span.clip(0, 1)) + DEVIATES[:, None] * spread
    widths = np.maximum(special.expit(log_odds), narrowest)
    tails = binomial_upper(count, np.tile(mutations, len(widths)), widths.ravel()).reshape(widths.shape)
    log_weights = np.log(DEVIATE_WEIGHTS / DEVIATE_WEIGHTS.sum())
    return np.logaddexp.reduce(LN10 * tails + log_weights[:, None]) / LN10


def count_and_cluster(observed: ArrayLike, expected: ArrayLike, log10_cluster: Floats, variance: float = 0) -> Floats:
    """log10 P(T(N) U <= t): Fisher's product of two p-values, with the exact null of a count in place of chi-squared.

    T(n) is the `count_upper` tail of the gene's count N, U is the p-value of its clustering given that count, and t
    is their observed product. U is uniform at worst, and 1 for under two mutations. With k the least count whose tail
    is t or less, the result is T(k) + t Σ P(N = n) / T(n), over n from 2 to k - 1.
    """
    expected = np.asarray(expected, dtype=float)
    log10_product = count_upper(observed, expected, variance) + log10_cluster
    log10_p = np.zeros(len(expected))
    hazards = np.zeros(len(expected))  # the sum so far
    genes = np.flatnonzero(log10_product < 0)
    tail = np.zeros(len(genes))  # of `count`, in the genes whose k is still higher
    count = 0
    while len(genes):
        next_tail = count_upper(count + 1, expected[genes], variance)
        if count >= LEAST_TO_CLUSTER:
            hazards[genes] -= np.expm1(LN10 * (next_tail - tail))
        is_reached = next_tail <= log10_product[genes]
        reached = genes[is_reached]
        ratio = 10 ** (next_tail[is_reached] - log10_product[reached]) + hazards[reached]
        log10_p[reached] = log10_product[reached] + np.log10(ratio)
        genes = genes[~is_reached]
        tail = next_tail[~is_reached]
        count += 1
    return np.minimum(log10_p, 0.0)
