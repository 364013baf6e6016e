"""Whether two cohorts hold some of the same children, so that no test may take them as independent."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from conatlas.data import queries
from conatlas.data.store import Store
from conatlas.pipeline.constraint.releases import GNOMAD_2
from conatlas.pipeline.core.cells import among
from conatlas.pipeline.denovo.burden import Burden
from conatlas.pipeline.denovo.discovery.gene_test import CONSTRAINED
from conatlas.pipeline.denovo.enrichment import CHECK_LEVEL
from conatlas.pipeline.denovo.fates import WITH_CLASS
from conatlas.pipeline.genome.exome import BUILDS, build_of, coding_offsets
from conatlas.pipeline.genome.variants.sites import substitutions
from conatlas.pipeline.stats.counts import poisson_upper

# How often a coding variant is in another cohort without being the same child's. The first two are for each mutation
# of that cohort, as among the 31,058 trios of Kaplanis et al. 2020.
RECURRENCE = 1.1e-6
NEUTRAL_RECURRENCE = 3e-7  # of variants that are unlikely to be why a child was recruited
IN_A_SIBLING = 0.03  # as between the probands and siblings of Samocha et al. 2014
AT_A_HOT_SPOT = 0.03  # allows for the same few diagnoses being made in two small cohorts
LEVEL = 0.001
LEAST_BY_NAME = 3
LEAST_PLACED = 0.8  # of each cohort's mutations, for their positions to count as compared
INDEL_SHIFT = 30  # bases by which two callers may place one indel apart
INDEL = "indel"
UNKNOWN_CHANGE = ""

# An upload's table must not outlive the upload.
_placed: WeakKeyDictionary[Burden, pd.DataFrame] = WeakKeyDictionary()


class Overlap(NamedTuple):
    """The coding mutations of one cohort that another has too."""

    shared: int
    total: int
    same_children: bool  # more than recurrence explains
    by_position: bool  # whether positions could be compared
    genes: frozenset[str]  # those with the same protein-altering variant in both


def overlap(store: Store, first: Burden, second: Burden, *, may_be_siblings: bool = True) -> Overlap:
    """Variants are compared by position or, which also works across builds, by their place in the coding sequence.

    Children are shared if an ID has the same variant in both, three IDs the same gene and class, the cohorts have too
    many variants in common, or one is a copy of the other. Unless the cohorts may be each other's siblings, and so
    twins, two children with the same variants in two genes are enough.
    """
    mutations = _coding_mutations(store, first)
    others = _coding_mutations(store, second)
    pairs = _same_variants(mutations, others, same_build=_may_share_build(first, second))
    named_pairs = pairs[(pairs["person"] != "") & (pairs["person_other"] != "")]
    by_name = _pairs(mutations[mutations["person"] != ""], others, ["person", "gene", "class"])
    is_copy = _is_copy(mutations, others)
    same_children = (
        is_copy
        or by_name["person"].nunique() >= LEAST_BY_NAME
        or bool((named_pairs["person"] == named_pairs["person_other"]).any())
        or (not may_be_siblings and _has_matching_children(named_pairs))
        or _has_too_many_in_common(mutations, others, pairs, may_be_siblings=may_be_siblings)
    )
    return Overlap(
        shared=len(mutations) if is_copy else len({*pairs["row"], *by_name["row"]}),
        total=len(mutations),
        same_children=same_children,
        by_position=all(table["start"].notna().mean() >= LEAST_PLACED for table in (mutations, others)),
        genes=frozenset(pairs["gene"][pairs["class"] != "syn"]),
    )


def children_in_both(store: Store, first: Burden, second: Burden) -> pd.Series:
    """For cohorts that share children: the ID on each of the first's mutations that may be one of the second's.

    It errs towards too many. Besides the same variant, it takes the same ID with the same gene, and any mutation of
    the same gene and class that neither its alleles nor its position can tell apart.
    """
    mutations = _coding_mutations(store, first)
    others = _coding_mutations(store, second)
    same_build = _may_share_build(first, second)
    alike = _of_like_change(_pairs(mutations, others, ["gene", "class"]))
    distance = (alike["offset"] - alike["offset_other"]).abs()
    if same_build:
        distance = distance.fillna((alike["start"] - alike["start_other"]).abs())
    are_snvs = ~alike[["change", "change_other"]].isin([INDEL, UNKNOWN_CHANGE]).any(axis=1)
    are_apart = distance > np.where(are_snvs, 0, INDEL_SHIFT)
    matches = [
        alike[~are_apart],
        _same_variants(mutations, others, same_build=same_build),
        _pairs(mutations[mutations["person"] != ""], others, ["person", "gene"]),
    ]
    return pd.concat(matches).drop_duplicates("row")["person"]


def _coding_mutations(store: Store, burden: Burden) -> pd.DataFrame:
    """Each one's row, person, gene, class, start, `offset` in the coding sequence, `change` and `is_neutral`."""
    if burden in _placed:
        return _placed[burden]
    kept = burden.kept[burden.kept["fate"].isin([*WITH_CLASS, "unmodelled class"])]
    entries = burden.cohort.entries.iloc[kept.index].set_axis(kept.index)
    changes = substitutions(entries)
    has_position = changes["kind"] != "no_position"
    table = kept[["gene", "class"]].assign(
        row=kept.index, person=entries["person"], start=changes["start"].where(has_position)
    )
    places = _places(store, burden, table[has_position]).reindex(table.index)
    new_base = changes["alt"].mask(places["sign"] < 0, 3 - changes["alt"])  # 3 - base is its complement
    kinds = [changes["kind"] == "snv", changes["kind"] == "indel"]
    table = table.assign(
        offset=places["offset"],
        change=pd.Series(np.select(kinds, [new_base.astype("str"), INDEL], UNKNOWN_CHANGE), table.index, "str"),
        is_neutral=(table["class"] == "syn") | ~among(table["gene"], _may_cause_disease(store, burden)),
    )
    _placed[burden] = table
    return table


def _places(store: Store, burden: Burden, mutations: pd.DataFrame) -> pd.DataFrame:
    """`offset` and `sign`. If the assembly is not known, they are from the build on which the position is coding."""
    places = pd.DataFrame(np.nan, index=mutations.index, columns=["offset", "sign"])
    stated = build_of(burden.cohort.assembly)
    for build in [stated] if stated else BUILDS:
        unplaced = mutations[places["offset"].isna()]
        if unplaced.empty:
            break
        found = coding_offsets(store, build, unplaced["gene"], unplaced["start"].to_numpy(np.int64))
        places.loc[unplaced.index, "offset"] = found["offset"].where(found["offset"] >= 0)
        places.loc[unplaced.index, "sign"] = found["sign"]
    return places


def _may_cause_disease(store: Store, burden: Burden) -> pd.Index:
    """The genes whose variants may recur because they are why children were recruited."""
    observed = burden.observed["prot"]
    has_excess = (observed > 1) & (poisson_upper(observed, burden.model.expected["prot"]) < np.log10(CHECK_LEVEL))
    constraint = queries.table(store.get(GNOMAD_2, "constraint"), "constraint")
    return observed.index[has_excess].append(pd.Index(constraint.query(CONSTRAINED)["gene"]))


def _may_share_build(first: Burden, second: Burden) -> bool:
    return len({build_of(burden.cohort.assembly) for burden in (first, second)} - {""}) < 2


def _pairs(mutations: pd.DataFrame, others: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Every pair that agrees in the keys. The second's other columns end in _other."""
    return mutations.dropna(subset=keys).merge(others, on=keys, suffixes=("", "_other"))


def _of_like_change(pairs: pd.DataFrame) -> pd.DataFrame:
    is_unknown = (pairs["change"] == UNKNOWN_CHANGE) | (pairs["change_other"] == UNKNOWN_CHANGE)
    return pairs[is_unknown | (pairs["change"] == pairs["change_other"])]


def _same_variants(mutations: pd.DataFrame, others: pd.DataFrame, *, same_build: bool) -> pd.DataFrame:
    places = ["offset", "start"] if same_build else ["offset"]
    pairs = pd.concat([_pairs(mutations, others, ["gene", place]) for place in places], ignore_index=True)
    return _of_like_change(pairs).drop_duplicates(["row", "row_other"])


def _is_copy(mutations: pd.DataFrame, others: pd.DataFrame) -> bool:
    """The same mutations in at least three genes. This needs neither positions nor IDs."""
    if len(mutations) != len(others) or mutations["gene"].nunique() < LEAST_BY_NAME:
        return False
    return sorted(mutations["gene"] + " " + mutations["class"]) == sorted(others["gene"] + " " + others["class"])


def _has_matching_children(named_pairs: pd.DataFrame) -> bool:
    """No two of the 31,058 children of Kaplanis et al. 2020 have two variants in common."""
    return bool((named_pairs.groupby(["person", "person_other"])["gene"].nunique() > 1).any())


def _has_too_many_in_common(
    mutations: pd.DataFrame, others: pd.DataFrame, pairs: pd.DataFrame, *, may_be_siblings: bool
) -> bool:
    """An upper Poisson tail below `LEVEL`, for the smaller cohort's distinct variants that the larger has too.

    The neutral variants are tested alone, which finds a few shared children among many. Then all are, which finds
    a table of diagnoses. There, a variant's chance rises by how often variants recur in its gene in the larger cohort.
    """
    smaller, larger, rows = mutations, others, pairs["row"]
    if len(mutations) > len(others):
        smaller, larger, rows = others, mutations, pairs["row_other"]
    if pairs.empty:
        return False
    variant = ["gene", "start", "change"]
    variants = smaller.dropna(subset="start").drop_duplicates(variant)
    larger = larger.dropna(subset="start")
    is_in_both = variants["row"].isin(rows)
    is_neutral = variants["is_neutral"] & (
        (variants["class"] == "syn") | ~among(variants["gene"], larger["gene"][~larger["is_neutral"]])
    )
    recurring = larger.duplicated(variant, keep=False).groupby(larger["gene"]).mean()

    in_a_sibling = IN_A_SIBLING if may_be_siblings else 0.0
    neutral_by_chance = is_neutral.sum() * (in_a_sibling + NEUTRAL_RECURRENCE * len(larger))
    chances = variants["gene"].map(recurring).fillna(0.0) + AT_A_HOT_SPOT + RECURRENCE * len(larger)
    tests = [((is_in_both & is_neutral).sum(), neutral_by_chance), (is_in_both.sum(), chances.sum())]
    # One variant in common can always be chance, however small the cohorts.
    return any(count > 1 and poisson_upper(count, mean)[0] < np.log10(LEVEL) for count, mean in tests)
