"""Mutations per child. Too many in one child point to a sample swap, contamination or a cell line."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.stats.outliers import expected_children, high_outliers

MOST_BARS = 30


class PerChild(NamedTuple):
    """Of the mutations that are tested."""

    children: pd.DataFrame  # person, mutations, outlier; the most mutations first
    histogram: pd.DataFrame  # mutations, children, outliers, expected; names nobody. The last row is for that or more
    mean: float  # of the children who are no outliers


def per_child(analysis: Analysis, known: Iterable[str] = ()) -> PerChild | None:
    """`known` are children to list even if they have no mutation. None unless every mutation names its child."""
    people, trios = analysis.mutations["person"], analysis.cohort.trios
    names = pd.Index([*known, *analysis.cohort.children], dtype="str").unique().sort_values()
    if (people == "").any() or names.empty:
        return None
    counts = people.value_counts().reindex(names, fill_value=0).sort_values(ascending=False, kind="stable")
    table = counts.rename("mutations").rename_axis("person").reset_index()
    hit = table["mutations"].to_numpy()[: min(len(table), trios)]
    outlier = high_outliers(hit, trios)
    table["outlier"] = table.index < outlier.sum()

    usual = trios - int(outlier.sum())
    mean = float(hit[~outlier].sum() / usual)
    most = int(min(max(hit.max() + 1, 4), max(MOST_BARS, mean + 6 * np.sqrt(mean))))
    histogram = pd.DataFrame({"mutations": np.arange(most + 1)})
    histogram["children"] = np.bincount(hit.clip(max=most), minlength=most + 1)
    histogram.loc[0, "children"] += trios - len(hit)
    histogram["outliers"] = np.bincount(hit[outlier].clip(max=most), minlength=most + 1)
    histogram["expected"] = expected_children(mean, usual, most)
    return PerChild(table, histogram, mean)
