"""The share of bases in each state that a model's transitions imply."""

import numpy as np
import scipy

# The number of bases that are averaged over is 2 to this power.
FOR_EVER = 64
ONE_CHUNK = 18


def implied_shares(transitions: np.ndarray, initial: np.ndarray) -> np.ndarray:
    """The expected share of n bases in each state: initial @ mean(I, P, ..., P^(n-1)).

    Where every state can reach every other, n is endless. That gives the stationary distribution, whatever `initial`
    is, and even if the chain is periodic. Otherwise a state that is never left would in the end take every base,
    which no segmentation shows, since decoding starts afresh in each chunk. Then n is 262,144, about one chunk.
    A state with no transitions at all is taken never to be left.

    Nothing is subtracted, so rare states keep their digits, and one that cannot be reached gets exactly 0.
    """
    power = transitions + np.diag(transitions.sum(axis=1) == 0)
    classes, _ = scipy.sparse.csgraph.connected_components(power > 0, connection="strong")
    shares = initial / initial.sum()
    for _ in range(FOR_EVER if classes == 1 else ONE_CHUNK):
        power = power / power.sum(axis=1, keepdims=True)
        shares = (shares + shares @ power) / 2
        power = power @ power
    return shares
