"""The order and the groups of a model's states."""

from string import ascii_uppercase

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial import distance


def optimal_leaf_order(tree: np.ndarray, distances: np.ndarray) -> list[int]:
    """The flips of a dendrogram that minimise the summed distance between neighbours (Bar-Joseph et al. 2001).

    cost[i, j] is the cheapest path through the subtree where leaves i and j meet, from i to j. It is the
    least cost[i, h] + distance[h, k] + cost[k, j] over the inner ends h and k. SciPy's version of this
    misses the optimum on the published hg19 model.
    """
    n = len(distances)
    cost, inner = np.zeros((n, n)), np.zeros((n, n, 2), dtype=int)
    # For each subtree: its leaves, and the cost between those that can be its two ends.
    subtrees = [(np.array([leaf]), np.zeros((1, 1))) for leaf in range(n)]
    for first, second in tree[:, :2].astype(int):
        (left, left_cost), (right, right_cost) = subtrees[first], subtrees[second]
        for i, leaf in enumerate(left):
            crossing = left_cost[i][:, None] + distances[np.ix_(left, right)]
            whole = crossing.min(axis=0)[:, None] + right_cost
            k = whole.argmin(axis=0)
            cost[leaf, right] = whole.min(axis=0)
            inner[leaf, right] = np.column_stack([left[crossing.argmin(axis=0)[k]], right[k]])
            inner[right, leaf] = inner[leaf, right, ::-1]
        across = cost[np.ix_(left, right)]
        blocked = [np.full((len(side), len(side)), np.inf) for side in (left, right)]
        subtrees.append((np.r_[left, right], np.block([[blocked[0], across], [across.T, blocked[1]]])))
    leaves, ends = subtrees[-1]
    start, end = np.unravel_index(ends.argmin(), ends.shape)
    order, pending = [], [(leaves[start], leaves[end])]
    while pending:
        i, j = pending.pop()
        if i == j:
            order.append(int(i))
        else:
            pending += [(inner[i, j, 1], j), (i, inner[i, j, 0])]
    return order


def arrange_states(profiles: np.ndarray, *, keep_order: bool = False) -> tuple[list[int], list[str]]:
    """Rows of the heatmap, most conserved end first, and each state's group letter.

    Complete linkage on Euclidean distances between [aligned, matched] rows, as in Arneson and Ernst 2019.
    The tree is cut into 0.8 x sqrt(states) groups, which gives their eight for 100 states.
    """
    n = len(profiles)
    if n == 1:
        return [0], ["A"]
    distances = distance.pdist(profiles)
    tree = hierarchy.linkage(distances, "complete")
    order = list(range(n))
    if not keep_order:
        order = optimal_leaf_order(tree, distance.squareform(distances))
        if profiles[order[: n // 2]].mean() < profiles[order[-(n // 2) :]].mean():
            order.reverse()
    clusters = hierarchy.fcluster(tree, max(2, round(0.8 * np.sqrt(n))), "maxclust")
    letters = dict(zip(dict.fromkeys(clusters[order]), ascii_uppercase, strict=False))
    return order, [letters[cluster] for cluster in clusters]
