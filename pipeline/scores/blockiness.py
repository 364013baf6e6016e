"""How blocky a stored score is: the lengths of its segments, the stretches of touching bases with one value."""

import numpy as np
import pandas as pd

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.pipeline.scores.linked import check_copied

CURVE_POINTS = 500
COMMONEST_VALUES = (1, 2, 10)


def _segment_lengths(dataset: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """Each length, from the shortest, and how many segments have it."""
    check_copied(dataset, "Blockiness")
    length, count = queries.table(dataset, "lengths")[["length", "segments"]].to_numpy().T
    return length, count


def blockiness(dataset: Dataset) -> dict[str, object]:
    """The measures of Cooper et al. 2014. Segments of the N50 length or more hold half of the bases.

    `share_topN` is the fraction of the bases that have one of the N commonest values.
    """
    length, count = _segment_lengths(dataset)
    segments = count.sum()
    bases = length @ count
    middle_two = np.searchsorted(count.cumsum(), [(segments - 1) // 2, segments // 2], "right")
    bases_from_longest = (length * count)[::-1].cumsum()
    bases_by_value = queries.table(dataset, "values")["bases"].sort_values(ascending=False)
    return {
        "score": dataset.name,
        "segments": segments,
        "bases": bases,
        "median_length": length[middle_two].mean(),
        "mean_length": bases / segments,
        "n50": length[::-1][np.searchsorted(bases_from_longest, bases / 2)],
        "distinct_values": len(bases_by_value),
        **{f"share_top{top}": bases_by_value.iloc[:top].sum() / bases for top in COMMONEST_VALUES},
    }


def length_curve(dataset: Dataset) -> pd.DataFrame:
    """At lengths spread on a log scale, the fraction of the bases that lie in segments at least that long."""
    length, count = _segment_lengths(dataset)
    fraction = (length * count)[::-1].cumsum()[::-1] / (length @ count)
    marks = np.geomspace(1, length[-1], CURVE_POINTS)
    kept = np.unique(np.searchsorted(length, marks).clip(max=len(length) - 1))
    return pd.DataFrame({"score": dataset.name, "length": length[kept], "share": fraction[kept]})
