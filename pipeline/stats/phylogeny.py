"""A tree under the Jukes-Cantor model, and what it says of an alignment's columns.

Columns are rows of bases' numbers, one for each species; 4 is unknown. The first species is the one of interest.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import scipy

from conatlas.pipeline.stats.counts import Floats

UNKNOWN = 4
LEAF_LIKELIHOODS = np.vstack([np.eye(4), np.ones(4)])  # for each base's number
SHORTEST_BRANCH = 1e-4  # so that no outgroup is ever certain
SATURATED = 0.7  # a fraction of differences too near that of unrelated sequences to give a distance
LOG_SCALE_BOUNDS = (-12, 4)
CURVATURE_STEP = 1e-2
LEAST_CURVATURE = 0.1

Branch = tuple[int, int, float]  # two nodes, and the length between them


class Tree(NamedTuple):
    """Rooted where the first species branches off. Species are the first nodes."""

    root: int
    branches: list[Branch]  # child, parent and length; children come first


def distances(columns: np.ndarray, counts: Floats) -> Floats:
    """Species x species: -3/4 ln(1 - 4p/3) for the fraction p of differences (Jukes and Cantor 1969).

    Each column occurs `counts` times. NaN for two species that are never aligned, or that differ at 70% or more.
    """
    species = columns.shape[1]
    apart = np.zeros((species, species))
    for first, second in combinations(range(species), 2):
        aligned = counts * (columns[:, [first, second]] < UNKNOWN).all(axis=1)
        differs = columns[:, first] != columns[:, second]
        fraction = aligned @ differs / aligned.sum() if aligned.any() else 1
        distance = -0.75 * np.log(1 - 4 * fraction / 3) if fraction < SATURATED else np.nan
        apart[first, second] = apart[second, first] = distance
    return apart


def neighbour_joining(apart: Floats) -> Tree:
    """The tree for these distances (Saitou and Nei 1987). Of two species, the root is halfway between them."""
    if len(apart) == 2:
        half = apart[0, 1] / 2
        links = [(0, 2, half), (1, 2, half)]
    else:
        links = _unrooted(apart)
    root, _ = _neighbours(links, 0)[0]
    return Tree(root, _branches_below(links, root, parent=None))


def _unrooted(apart: Floats) -> list[Branch]:
    nodes = list(range(len(apart)))
    new_node = len(apart)
    links = []
    while len(nodes) > 2:
        remoteness = apart.sum(axis=1) / (len(nodes) - 2)
        criterion = apart - remoteness - remoteness[:, None]
        np.fill_diagonal(criterion, np.inf)
        first, second = np.unravel_index(criterion.argmin(), apart.shape)
        between = apart[first, second]
        links.append((nodes[first], new_node, (between + remoteness[first] - remoteness[second]) / 2))
        links.append((nodes[second], new_node, (between + remoteness[second] - remoteness[first]) / 2))

        rest = [place for place in range(len(nodes)) if place not in (first, second)]
        to_new_node = (apart[first, rest] + apart[second, rest] - between) / 2
        apart = np.block([[apart[np.ix_(rest, rest)], to_new_node[:, None]], [to_new_node, 0]])
        nodes = [*(nodes[place] for place in rest), new_node]
        new_node += 1
    return [*links, (nodes[0], nodes[1], apart[0, 1])]


def _neighbours(links: list[Branch], node: int) -> list[tuple[int, float]]:
    return [(second if first == node else first, length) for first, second, length in links if node in (first, second)]


def _branches_below(links: list[Branch], node: int, parent: int | None) -> list[Branch]:
    branches = []
    for child, length in _neighbours(links, node):
        if child != parent:
            branches += _branches_below(links, child, parent=node)
            branches.append((child, node, max(length, SHORTEST_BRANCH)))
    return branches


def _at_root(tree: Tree, columns: np.ndarray, scale: float) -> Floats:
    """The chance of each column given each base at the root, by pruning (Felsenstein 1981)."""
    likelihoods = {species: LEAF_LIKELIHOODS[bases] for species, bases in enumerate(columns.T)}
    for child, parent, length in tree.branches:
        unchanged = np.exp(-4 / 3 * scale * length)
        at_child = likelihoods.pop(child)
        at_parent = unchanged * at_child + (1 - unchanged) * at_child.mean(axis=1, keepdims=True)
        likelihoods[parent] = likelihoods.get(parent, 1.0) * at_parent
    return likelihoods[tree.root]


def ancestor(tree: Tree, others: np.ndarray) -> Floats:
    """The posterior of the root's base, from the columns of all species but the first."""
    columns = np.column_stack([np.full(len(others), UNKNOWN), others])
    chances = _at_root(tree, columns, scale=1.0)
    return chances / chances.sum(axis=1, keepdims=True)


def fit_scale(tree: Tree, columns: np.ndarray, counts: Floats) -> tuple[float, float]:
    """The factor for all branches that maximises the columns' likelihood, and its logarithm's standard error.

    The error is from the curvature at the maximum, and NaN where the likelihood is nearly flat.
    """

    def cost(log_scale: float) -> float:
        return -float(counts @ np.log(_at_root(tree, columns, np.exp(log_scale)).mean(axis=1)))

    best = scipy.optimize.minimize_scalar(cost, bounds=LOG_SCALE_BOUNDS, method="bounded", options={"xatol": 1e-7}).x
    curvature = (cost(best - CURVATURE_STEP) - 2 * cost(best) + cost(best + CURVATURE_STEP)) / CURVATURE_STEP**2
    error = float(curvature**-0.5) if curvature > LEAST_CURVATURE else np.nan
    return float(np.exp(best)), error
