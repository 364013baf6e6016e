"""The order and the groups of a model's states."""

from string import ascii_uppercase
from typing import NamedTuple

import numpy as np
import scipy

GROUPS_PER_ROOT_STATE = 0.8


class _Subtree(NamedTuple):
    leaves: np.ndarray
    cost: np.ndarray  # leaves x leaves: of the best order with those two ends; infinite if they cannot both be ends


def optimal_leaf_order(tree: np.ndarray, distances: np.ndarray) -> list[int]:
    """The flips of a dendrogram that minimise the summed distance between neighbours (Bar-Joseph et al. 2001).

    The cheapest path from leaf i to leaf j, through the subtree where they meet, costs the least
    cost[i, h] + distance[h, k] + cost[k, j] over the inner ends h and k. SciPy's version of this
    misses the optimum on the published hg19 model.
    """
    count = len(distances)
    inner_ends = np.zeros((count, count, 2), dtype=int)
    subtrees = [_Subtree(np.array([leaf]), np.zeros((1, 1))) for leaf in range(count)]
    for left, right in tree[:, :2].astype(int):
        subtrees.append(_joined(subtrees[left], subtrees[right], distances, inner_ends))

    root = subtrees[-1]
    start, end = np.unravel_index(root.cost.argmin(), root.cost.shape)
    order = []
    pending = [(root.leaves[start], root.leaves[end])]
    while pending:
        first, last = pending.pop()
        if first == last:
            order.append(int(first))
        else:
            left_end, right_start = inner_ends[first, last]
            pending += [(right_start, last), (first, left_end)]
    return order


def _joined(left: _Subtree, right: _Subtree, distances: np.ndarray, inner_ends: np.ndarray) -> _Subtree:
    """Their parent. The best inner ends, for each pair of outer ends, are noted in `inner_ends`."""
    between = distances[np.ix_(left.leaves, right.leaves)]
    across = np.empty(between.shape)
    for row, leaf in enumerate(left.leaves):
        to_right_start = left.cost[row][:, None] + between
        to_right_end = to_right_start.min(axis=0)[:, None] + right.cost
        across[row] = to_right_end.min(axis=0)
        right_starts = to_right_end.argmin(axis=0)
        left_ends = to_right_start.argmin(axis=0)[right_starts]
        inner_ends[leaf, right.leaves] = np.column_stack([left.leaves[left_ends], right.leaves[right_starts]])
        inner_ends[right.leaves, leaf] = inner_ends[leaf, right.leaves, ::-1]
    cost = np.block([[np.full_like(left.cost, np.inf), across], [across.T, np.full_like(right.cost, np.inf)]])
    return _Subtree(np.r_[left.leaves, right.leaves], cost)


def arrange_states(profiles: np.ndarray, *, keep_order: bool = False) -> tuple[list[int], list[str]]:
    """Rows of the heatmap, most conserved end first, and each state's group letter.

    Complete linkage on Euclidean distances between [aligned, matched] rows, as in Arneson and Ernst 2019.
    The tree is cut into 0.8 x sqrt(states) groups, which gives their eight for 100 states.
    """
    states = len(profiles)
    if states == 1:
        return [0], ["A"]
    distances = scipy.spatial.distance.pdist(profiles)
    tree = scipy.cluster.hierarchy.linkage(distances, "complete")
    order = list(range(states))
    if not keep_order:
        order = optimal_leaf_order(tree, scipy.spatial.distance.squareform(distances))
        half = states // 2
        if profiles[order[:half]].mean() < profiles[order[-half:]].mean():
            order.reverse()
    group_count = max(2, round(GROUPS_PER_ROOT_STATE * np.sqrt(states)))
    clusters = scipy.cluster.hierarchy.fcluster(tree, group_count, "maxclust")
    clusters_from_top = dict.fromkeys(clusters[order])
    letters = dict(zip(clusters_from_top, ascii_uppercase, strict=False))
    return order, [letters[cluster] for cluster in clusters]
