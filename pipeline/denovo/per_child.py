"""Mutations per child. Too many in one child point to a sample swap, contamination or a cell line."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.pipeline.denovo.burden import Burden
from conatlas.pipeline.stats.outliers import expected_children, high_outliers

# The histogram's last bar is past the highest count, within these limits.
LOWEST_LAST_BAR = 4
HIGHEST_LAST_BAR = 30  # or, if it is higher, this many standard deviations above the mean:
DEVIATIONS_SHOWN = 6


class PerChild(NamedTuple):
    """Counts by child of the mutations that are tested."""

    children: pd.DataFrame  # person, mutations, outlier; the most mutations first
    histogram: pd.DataFrame  # mutations, children, outliers, expected; names nobody. The last row is for that or more
    mean: float  # of the children who are no outliers


def per_child(burden: Burden, known: Iterable[str] = ()) -> PerChild | None:
    """`known` are children to list even if they have no mutation. None unless every mutation names its child."""
    people = burden.mutations["person"]
    names = pd.Index([*known, *burden.cohort.children], dtype="str").unique().sort_values()
    if (people == "").any() or names.empty:
        return None
    by_name = people.value_counts().reindex(names, fill_value=0).sort_values(ascending=False, kind="stable")
    children = by_name.rename("mutations").rename_axis("person").reset_index()

    trios = burden.cohort.trios
    counts = children["mutations"].to_numpy()[:trios]
    is_outlier = high_outliers(counts, trios)
    children["outlier"] = children.index < is_outlier.sum()
    ordinary_children = trios - int(is_outlier.sum())
    mean = float(counts[~is_outlier].sum() / ordinary_children)

    last_bar = _last_bar(counts.max(), mean)
    histogram = pd.DataFrame({"mutations": np.arange(last_bar + 1)})
    histogram["children"] = np.bincount(counts.clip(max=last_bar), minlength=last_bar + 1)
    histogram.loc[0, "children"] += trios - len(counts)
    histogram["outliers"] = np.bincount(counts[is_outlier].clip(max=last_bar), minlength=last_bar + 1)
    histogram["expected"] = expected_children(mean, ordinary_children, last_bar)
    return PerChild(children, histogram, mean)


def _last_bar(highest_count: int, mean: float) -> int:
    wanted = max(highest_count + 1, LOWEST_LAST_BAR)
    limit = max(HIGHEST_LAST_BAR, mean + DEVIATIONS_SHOWN * np.sqrt(mean))
    return int(min(wanted, limit))
