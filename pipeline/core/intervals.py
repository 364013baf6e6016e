"""Sorted, disjoint intervals on a sequence."""

import numpy as np

Intervals = dict[str, np.ndarray]  # per sequence: sorted, disjoint rows of start and end
NOWHERE = np.empty((0, 2), np.int64)


def merged(intervals: np.ndarray) -> np.ndarray:
    start, end = intervals[np.argsort(intervals[:, 0], kind="stable")].T
    reach = np.maximum.accumulate(end)
    first = np.r_[True, start[1:] > reach[:-1]]
    return np.column_stack([start[first], reach[np.r_[first[1:], True]]])


def inside(positions: np.ndarray, intervals: np.ndarray) -> np.ndarray:
    return np.searchsorted(intervals.ravel(), positions, "right") % 2 == 1


def clipped(intervals: np.ndarray, start: int, end: int) -> np.ndarray:
    first, last = np.searchsorted(intervals[:, 1], start, "right"), np.searchsorted(intervals[:, 0], end)
    return intervals[first:last].clip(start, end)


def corners(intervals: np.ndarray, per_base: np.ndarray | int = 1) -> tuple[np.ndarray, np.ndarray]:
    """The intervals' bases before a position are a piecewise linear function of it. These are its corners."""
    sums = np.cumsum((intervals[:, 1] - intervals[:, 0]) * per_base)
    return intervals.ravel(), np.r_[0, np.repeat(sums, 2)[:-1]]
