"""A tree under the Jukes-Cantor model, and what it says of an alignment's columns.

Columns are rows of letters' numbers, one for each species; 4 is unknown. The first species is the one of interest.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import optimize

from conatlas.pipeline.stats.counts import Floats

LEAVES = np.vstack([np.eye(4), np.ones(4)])
SHORTEST_BRANCH = 1e-4  # so that no outgroup is ever certain


class Tree(NamedTuple):
    """Rooted where the first species branches off. Species are the first nodes."""

    root: int
    branches: list[tuple[int, int, float]]  # child, parent and length; children come first


def distances(columns: np.ndarray, counts: Floats) -> Floats:
    """-3/4 ln(1 - 4p/3) for the share p of differences (Jukes and Cantor 1969); NaN where there is none."""
    found = np.zeros((columns.shape[1],) * 2)
    for a, b in combinations(range(len(found)), 2):
        both = counts * (columns[:, [a, b]] < 4).all(axis=1)
        share = both @ (columns[:, a] != columns[:, b]) / both.sum() if both.any() else 1
        found[a, b] = found[b, a] = -0.75 * np.log(1 - 4 * share / 3) if share < 0.7 else np.nan
    return found


def neighbour_joining(apart: Floats) -> Tree:
    """Saitou and Nei 1987. Of two species, the root is halfway between them."""
    nodes, links, made = list(range(len(apart))), [], len(apart)
    while len(nodes) > 2:
        sums = apart.sum(axis=1) / (len(nodes) - 2)
        a, b = np.unravel_index((apart - sums - sums[:, None] + np.diag([np.inf] * len(nodes))).argmin(), apart.shape)
        links += [(nodes[own], made, (apart[a, b] + sums[own] - sums[other]) / 2) for own, other in ((a, b), (b, a))]
        rest = [place for place in range(len(nodes)) if place not in (a, b)]
        joined = (apart[a, rest] + apart[b, rest] - apart[a, b]) / 2
        apart = np.block([[apart[np.ix_(rest, rest)], joined[:, None]], [joined, 0]])
        nodes, made = [*(nodes[place] for place in rest), made], made + 1
    links += [(nodes[0], nodes[1], apart[0, 1])] if links else [(0, 2, apart[0, 1] / 2), (1, 2, apart[0, 1] / 2)]

    def below(node: int, parent: int) -> list[tuple[int, int, float]]:
        children = [(a + b - node, length) for a, b, length in links if node in (a, b) and parent not in (a, b)]
        return [
            own
            for child, length in children
            for own in (*below(child, node), (child, node, max(length, SHORTEST_BRANCH)))
        ]

    root = next(a + b for a, b, _ in links if 0 in (a, b))
    return Tree(root, below(root, -1))


def _at_root(tree: Tree, columns: np.ndarray, scale: float) -> Floats:
    """The chance of each column given each letter at the root, by pruning (Felsenstein 1981)."""
    partial = {species: LEAVES[letters] for species, letters in enumerate(columns.T)}
    for child, parent, length in tree.branches:
        kept, own = np.exp(-4 / 3 * scale * length), partial.pop(child)
        partial[parent] = partial.get(parent, 1.0) * (kept * own + (1 - kept) * own.mean(axis=1, keepdims=True))
    return partial[tree.root]


def ancestor(tree: Tree, others: np.ndarray) -> Floats:
    """The posterior of the root's letter, from the columns of all species but the first."""
    chances = _at_root(tree, np.column_stack([np.full(len(others), 4), others]), 1.0)
    return chances / chances.sum(axis=1, keepdims=True)


def fit_scale(tree: Tree, columns: np.ndarray, counts: Floats) -> tuple[float, float]:
    """The factor for all branches that maximises the columns' likelihood, and its logarithm's standard error."""

    def cost(log_scale: float) -> float:
        return -float(counts @ np.log(_at_root(tree, columns, np.exp(log_scale)).mean(axis=1)))

    best, step = optimize.minimize_scalar(cost, bounds=(-12, 4), method="bounded", options={"xatol": 1e-7}).x, 1e-2
    curvature = (cost(best - step) - 2 * cost(best) + cost(best + step)) / step**2
    return float(np.exp(best)), float(curvature**-0.5) if curvature > 0.1 else np.nan
