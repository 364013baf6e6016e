"""Each operation against the set of the intervals' bases."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from conatlas.pipeline.core.intervals import clipped, corners, inside, merged

POSITIONS = np.arange(60)
spans = st.lists(st.tuples(st.integers(0, 40), st.integers(1, 9)), min_size=1, max_size=8).map(
    lambda pairs: np.array([(start, start + length) for start, length in pairs])
)


def bases(intervals):
    return {position for start, end in intervals for position in range(start, end)}


@given(spans)
def test_merging_keeps_the_bases_and_leaves_gaps_between_intervals(intervals):
    disjoint = merged(intervals)
    assert bases(disjoint) == bases(intervals)
    assert (np.diff(disjoint.ravel()) > 0).all()


@given(spans)
def test_a_start_is_inside_and_an_end_is_not(intervals):
    assert set(POSITIONS[inside(POSITIONS, merged(intervals))]) == bases(intervals)


@given(spans)
def test_clipping_keeps_the_bases_within_the_window(intervals):
    assert bases(clipped(merged(intervals), 10, 30)) == bases(intervals) & set(range(10, 30))


@given(spans)
def test_the_corners_give_the_bases_before_any_position(intervals):
    naive = [sum(base < position for base in bases(intervals)) for position in POSITIONS]
    assert np.interp(POSITIONS, *corners(merged(intervals))).tolist() == naive
