"""Whether two cohorts hold some of the same children, so that no test may take them as independent."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.pipeline.core.assemblies import assembly_key
from conatlas.pipeline.denovo.burden import Burden
from conatlas.pipeline.stats.counts import poisson_upper

# How often a coding mutation is at the position of another without being the same child's.
RECURRENCE = 1.1e-6  # for each mutation of the other cohort, as among the 31,058 trios of Kaplanis et al. 2020
IN_A_SIBLING = 0.03  # as between the probands and siblings of Samocha et al. 2014
LEVEL = 0.001
LEAST_BY_NAME = 3
SITE = ["gene", "start"]


class Overlap(NamedTuple):
    """The coding mutations of one cohort that another has too."""

    shared: int
    total: int
    same_children: bool  # more than recurrence explains
    by_position: bool  # whether positions could be compared


def overlap(first: Burden, second: Burden) -> Overlap:
    """Children are shared if an ID has the same site in both, three IDs the same gene, or too many sites are the same.

    Too many is an upper Poisson tail below 0.001, for the smaller cohort's mutations that the larger has too.
    Its mean allows for recurrence, and for the two cohorts being each other's siblings.
    """
    mutations = _coding_mutations(first)
    others = _coding_mutations(second)
    placed = mutations[mutations["start"].notna()]
    others_placed = others[others["start"].notna()]

    same_child_and_gene = _in_both(mutations[mutations["person"] != ""], others, ["person", "gene", "class"])
    same_site = _in_both(placed, others_placed, SITE)
    same_child_and_site = _in_both(same_site[same_site["person"] != ""], others_placed, ["person", *SITE])
    same_children = (
        same_child_and_gene["person"].nunique() >= LEAST_BY_NAME
        or len(same_child_and_site) > 0
        or _has_too_many_sites_in_common(placed, others_placed)
    )
    assemblies = {assembly_key(cohort.assembly) for cohort in (first.cohort, second.cohort) if cohort.assembly}
    return Overlap(
        shared=len(same_child_and_gene.index.union(same_site.index)),
        total=len(mutations),
        same_children=same_children,
        by_position=len(assemblies) < 2 and len(placed) > 0 and len(others_placed) > 0,
    )


def _coding_mutations(burden: Burden) -> pd.DataFrame:
    coding = burden.coding
    entries = burden.cohort.entries.iloc[coding.index].set_axis(coding.index)
    return entries[["person", "start"]].join(coding[["gene", "class"]])


def _has_too_many_sites_in_common(mutations: pd.DataFrame, others: pd.DataFrame) -> bool:
    smaller, larger = sorted((mutations, others), key=len)
    in_common = len(_in_both(smaller, larger, SITE))
    if not in_common:
        return False
    by_chance = len(smaller) * (IN_A_SIBLING + RECURRENCE * len(larger))
    (log10_p,) = poisson_upper(in_common, by_chance)
    return bool(log10_p < np.log10(LEVEL))


def _in_both(mutations: pd.DataFrame, others: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    return mutations[pd.MultiIndex.from_frame(mutations[keys]).isin(pd.MultiIndex.from_frame(others[keys]))]
