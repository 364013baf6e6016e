"""The share of bases in each state that a model's transitions imply."""

import numpy as np

DOUBLINGS = 64


def implied_shares(transitions: np.ndarray, initial: np.ndarray) -> np.ndarray:
    """The long-run share of bases in each state: the limit of initial @ mean(P, P^2, ..., P^n).

    Where every state can reach every other, this is the stationary distribution, whatever `initial` is. Otherwise a
    state that is left for good gets 0, and each closed set of states gets the chance of ending in it (Kemeny and
    Snell 1960, Finite Markov Chains). A state with no transitions at all is taken never to be left.

    (P + I) / 2 has the same limit and no period. Squaring it subtracts nothing, so rare states keep their digits.
    """
    steps = transitions + np.eye(len(transitions))
    for _ in range(DOUBLINGS):
        steps /= steps.sum(axis=1, keepdims=True)
        steps = steps @ steps
    shares = initial @ steps
    return shares / shares.sum()
