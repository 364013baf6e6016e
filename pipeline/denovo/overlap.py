"""Whether two cohorts hold some of the same children, so that no test may take them as independent."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.pipeline.core.assemblies import assembly_key
from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.stats.counts import poisson_upper

# How often a coding mutation is at the position of another without being the same child's.
RECURRENCE = 1.1e-6  # for each mutation of the other cohort, as among the 31,058 trios of Kaplanis et al. 2020
IN_A_SIBLING = 0.03  # as between the probands and siblings of Samocha et al. 2014
LEVEL = 0.001
LEAST_BY_NAME = 3


class Overlap(NamedTuple):
    """The coding mutations of one cohort that another has too."""

    shared: int
    total: int
    same_children: bool  # more than recurrence explains
    by_position: bool  # whether positions could be compared


def overlap(first: Analysis, second: Analysis) -> Overlap:
    """Children are shared if an ID has the same site in both, three IDs the same gene, or too many sites are the same.

    Too many is an upper Poisson tail below 0.001, for the smaller cohort's mutations that the larger has too.
    Its mean allows for recurrence, and for the two cohorts being each other's siblings.
    """
    ours, theirs = (_mutations(analysis) for analysis in (first, second))
    named = _in_both(ours[ours["person"] != ""], theirs, ["person", "gene", "class"])
    assemblies = {assembly_key(own.cohort.assembly) for own in (first, second) if own.cohort.assembly}
    placed, other_placed = (own[own["start"].notna()] for own in (ours, theirs))
    sites = _in_both(placed, other_placed, ["gene", "start"])
    smaller, larger = sorted((placed, other_placed), key=len)
    by_chance = len(smaller) * (IN_A_SIBLING + RECURRENCE * len(larger))
    repeated = len(_in_both(smaller, larger, ["gene", "start"]))
    same_children = (
        named["person"].nunique() >= LEAST_BY_NAME
        or len(_in_both(sites[sites["person"] != ""], other_placed, ["person", "gene", "start"])) > 0
        or (repeated > 0 and poisson_upper(repeated, by_chance)[0] < np.log10(LEVEL))
    )
    by_position = len(assemblies) < 2 and len(placed) > 0 and len(other_placed) > 0
    return Overlap(len(named.index.union(sites.index)), len(ours), bool(same_children), by_position)


def _mutations(analysis: Analysis) -> pd.DataFrame:
    coding = analysis.coding
    return (
        analysis.cohort.entries.iloc[coding.index][["person", "start"]]
        .set_axis(coding.index)
        .join(coding[["gene", "class"]])
    )


def _in_both(ours: pd.DataFrame, theirs: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    return ours[pd.MultiIndex.from_frame(ours[keys]).isin(pd.MultiIndex.from_frame(theirs[keys]))]
