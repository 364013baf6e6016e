"""Sorted, disjoint intervals on a sequence."""

import numpy as np

Intervals = dict[str, np.ndarray]  # per sequence: sorted, disjoint rows of start and end
NOWHERE = np.empty((0, 2), np.int64)


def merged(intervals: np.ndarray) -> np.ndarray:
    """Rows of start and end, at least one and in any order, as sorted, disjoint ones. Those that touch are joined."""
    starts, ends = intervals[np.argsort(intervals[:, 0], kind="stable")].T
    furthest_ends = np.maximum.accumulate(ends)
    is_first = np.r_[True, starts[1:] > furthest_ends[:-1]]
    is_last = np.r_[is_first[1:], True]
    return np.column_stack([starts[is_first], furthest_ends[is_last]])


def inside(positions: np.ndarray, intervals: np.ndarray) -> np.ndarray:
    """Whether each position lies in an interval: it does if an odd number of edges is at or before it."""
    return np.searchsorted(intervals.ravel(), positions, "right") % 2 == 1


def clipped(intervals: np.ndarray, start: int, end: int) -> np.ndarray:
    """The parts of the intervals that lie from `start` to `end`."""
    starts, ends = intervals.T
    overlapping = slice(np.searchsorted(ends, start, "right"), np.searchsorted(starts, end))
    return intervals[overlapping].clip(start, end)


def corners(intervals: np.ndarray, per_base: np.ndarray | int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Every start and end, and the intervals' bases before each, weighted by `per_base`.

    That sum is linear between these points, so `np.interp` gives it at any position.
    """
    starts, ends = intervals.T
    sums = np.cumsum((ends - starts) * per_base)
    return intervals.ravel(), np.r_[0, np.repeat(sums, 2)[:-1]]
