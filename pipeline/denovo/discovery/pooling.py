"""The cohorts over which genes are tested together, with no child's mutation counted twice."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np
import pandas as pd

from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError, some
from conatlas.data.messages import hint, setting
from conatlas.data.store import Store
from conatlas.pipeline.denovo.annotation import annotated, bare_error, catalogue_for
from conatlas.pipeline.denovo.burden import Burden, count_burden
from conatlas.pipeline.denovo.cohort import Cohort
from conatlas.pipeline.denovo.overlap import Overlap, children_in_both, overlap
from conatlas.pipeline.denovo.rate_tables import RateTable, is_other_species, rates_for
from conatlas.pipeline.denovo.status import is_unaffected
from conatlas.pipeline.denovo.stored import cohort_assembly, load_cohort
from conatlas.pipeline.genome.genes.resolve import GeneIndex, gene_index

WHAT_IS_POOLED = (
    "Only the joint test of each gene and TADA are pooled (genes.tsv and tada.tsv). Class totals, the tests by class "
    "and all the others are of the first cohort alone, with all its trios."
)
MAX_POOLED = 8
CONTAINED = 0.95  # of a cohort's mutations that another must have, for it to be left out whole


@dataclass(frozen=True, eq=False)
class Pooling:
    """Cohorts that have no child in common. The user's is the first of the `burdens`."""

    burdens: Sequence[Burden]
    notes: tuple[str, ...] = ()  # who was pooled, and who was counted once
    warnings: tuple[str, ...] = ()
    counted_elsewhere: Sequence[int] = (0,)  # the trios that were taken out of each of the `burdens`
    is_checked: bool = True  # whether every pair could be compared by position
    repeated_genes: frozenset[str] = frozenset()  # where a variant of the user's is in a pooled cohort too

    @property
    def is_pooled(self) -> bool:
        """Whether there is more than the user's cohort."""
        return len(self.burdens) > 1

    @property
    def trios(self) -> int:
        """Of all the cohorts."""
        return sum(burden.cohort.trios for burden in self.burdens)

    @property
    def table(self) -> pd.DataFrame:
        """A row for each cohort, with what its expectation was made from."""
        rows = [
            {
                "cohort": burden.cohort.title,
                "trios": burden.cohort.trios,
                "counted_elsewhere": counted_elsewhere,
                "sequencing": burden.cohort.sequencing,
                "assembly": burden.cohort.assembly,
                "rates": burden.rates.name,
                "x_factor": burden.model.x_factor,
                "scale": burden.scale,
            }
            for burden, counted_elsewhere in zip(self.burdens, self.counted_elsewhere, strict=True)
        ]
        return pd.DataFrame(rows).astype({"x_factor": float})


@dataclass(eq=False)
class _Member:
    """A cohort, and what the check for shared children has found."""

    burden: Burden
    is_unaffected: bool
    counted_elsewhere: set[str] = field(default_factory=set)  # the IDs of children that another member may have

    @property
    def title(self) -> str:
        return self.burden.cohort.title


def pool(store: Store, cases: Burden, datasets: Sequence[Dataset], *, are_unaffected: bool = False) -> Pooling:
    """The user's cohort with stored ones, each of which takes its own default rates and chrX factor.

    A stored cohort that lies within another is left out. Any other shared child is taken out of the user's cohort, or
    out of the smaller of two stored ones, with one trio. Shared trios without a mutation cannot be seen, and stay in
    both, so the expectation can only be too high. Where shared children cannot be told, it raises InputError.
    """
    if not datasets:
        return Pooling([cases])
    _check_poolable(store, cases, datasets)
    yours = _Member(cases, are_unaffected)
    stored = [_Member(_stored_burden(store, dataset), is_unaffected(dataset)) for dataset in datasets]

    left_out = []
    pooled: list[_Member] = []
    for member in sorted(stored, key=lambda member: -member.burden.cohort.trios):
        why_not = _why_not_added(store, member, [yours, *pooled])
        if why_not:
            left_out.append(why_not)
        else:
            pooled.append(member)
    if not pooled:
        return Pooling([cases], warnings=tuple(left_out))

    notes = []
    unchecked = []
    repeated_genes: frozenset[str] = frozenset()
    for place, member in enumerate([*pooled, yours]):
        for other in pooled[:place]:
            found = _overlap(store, member, other)
            if found.same_children:
                notes.append(_count_once(store, member, other, found))
            elif not found.by_position:
                unchecked.append(_unchecked(member, other))
            elif member is yours:
                repeated_genes |= found.genes

    members = [yours, *pooled]
    burdens = [_without_shared(store, member) for member in members]
    return Pooling(
        burdens,
        notes=(_who_is_pooled(burdens), *notes, WHAT_IS_POOLED),
        warnings=(*unchecked, *left_out, *_mixed_status(members), *_genes_lost(burdens)),
        counted_elsewhere=[len(member.counted_elsewhere) for member in members],
        is_checked=not unchecked,
        repeated_genes=repeated_genes,
    )


def _check_poolable(store: Store, cases: Burden, datasets: Sequence[Dataset]) -> None:
    if cases.as_published:
        raise InputError(
            f"Samocha et al. 2014 did not pool cohorts. Leave out {setting('as_published')} or {setting('pool_with')}."
        )
    if len(datasets) > MAX_POOLED:
        raise InputError(f"Pool with at most {MAX_POOLED} cohorts at once.")
    for cohort in (cases.cohort, *map(load_cohort, datasets)):
        if is_other_species(store, cohort.assembly or ""):
            raise InputError(f"“{cohort.title}” is of {cohort.assembly}, and only human cohorts can be pooled.")
        if cohort.simulated != cases.cohort.simulated:
            simulated, real = (cohort, cases.cohort) if cohort.simulated else (cases.cohort, cohort)
            raise InputError(f"“{simulated.title}” is simulated, so it cannot be pooled with “{real.title}”.")


def _stored_burden(store: Store, dataset: Dataset) -> Burden:
    cohort = replace(load_cohort(dataset), assembly=cohort_assembly(store, dataset))
    catalogue = catalogue_for(store, cohort) if cohort.bare else None
    if cohort.bare and not catalogue:
        raise bare_error(cohort)
    rates = rates_for(store, cohort, as_published=False)
    # A new genome or new gene models would change the consequences of a cohort that came without any.
    annotated_with = (*store.datasets("genome"), *store.datasets("gene_models")) if catalogue else ()
    return _count_stored(dataset, cohort.assembly, rates, gene_index(store), annotated_with)


@lru_cache(maxsize=MAX_POOLED)
def _count_stored(
    dataset: Dataset, assembly: str | None, rates: RateTable, index: GeneIndex, annotated_with: tuple[Dataset, ...]
) -> Burden:
    """Counted once, and not again for every upload."""
    cohort = replace(load_cohort(dataset), assembly=assembly)
    catalogue = catalogue_for(Store(dataset.path.parent), cohort) if annotated_with else None
    if catalogue:
        cohort = annotated(cohort, catalogue)
    return count_burden(cohort, rates, index, as_published=False, calibrate=False, gene_trios={})


def _overlap(store: Store, member: _Member, other: _Member) -> Overlap:
    may_be_siblings = member.is_unaffected != other.is_unaffected
    return overlap(store, member.burden, other.burden, may_be_siblings=may_be_siblings)


def _why_not_added(store: Store, member: _Member, others: Sequence[_Member]) -> str:
    """That it lies within one of the others, or "" if it does not."""
    for other in others:
        if member.burden.cohort.trios > other.burden.cohort.trios:
            continue
        found = _overlap(store, member, other)
        if found.same_children and found.shared >= CONTAINED * found.total:
            return (
                f"“{member.title}” is not added, since {found.shared:,} of its {found.total:,} coding mutations are "
                f"in “{other.title}” already."
            )
    return ""


def _count_once(store: Store, member: _Member, other: _Member, found: Overlap) -> str:
    """Mark the member's children that the other may have too, and say so."""
    sharing = (
        f"“{member.title}” and “{other.title}” share children: {found.shared:,} of the first's {found.total:,} "
        "coding mutations are in both."
    )
    remedy = f"Take the shared trios out of the first, or do not pool the two{hint('pool_with')}."
    if not found.by_position:
        raise InputError(f"{sharing} Without positions in both, not all of them can be found. {remedy}")
    people = children_in_both(store, member.burden, other.burden)
    if (people == "").any():
        raise InputError(f"{sharing} The first does not name its children, so they cannot be counted once. {remedy}")
    member.counted_elsewhere.update(people)
    if member.counted_elsewhere >= set(member.burden.mutations["person"]):
        raise InputError(f"{sharing} No child with a mutation is left to add. Analyse “{other.title}” alone.")
    return (
        f"{sharing} The {people.nunique():,} children who may be in both are counted in the second only. Shared trios "
        "without a mutation cannot be seen and stay in both, which errs towards larger p-values."
    )


def _without_shared(store: Store, member: _Member) -> Burden:
    burden = member.burden
    if not member.counted_elsewhere:
        return burden
    return count_burden(
        _without_children(burden.cohort, member.counted_elsewhere),
        burden.rates,
        gene_index(store),
        as_published=False,
        calibrate=burden.calibrate,
        gene_trios=burden.gene_trios,
    )


def _without_children(cohort: Cohort, people: set[str]) -> Cohort:
    """Their sexes are not known. They are taken for sons, which leaves the most mutations expected on chrX."""
    entries = cohort.entries[~cohort.entries["person"].isin(people)]
    trios = cohort.trios - len(people)
    if cohort.females is None:
        return replace(cohort, entries=entries, trios=trios, uncalled=None)
    females = min(cohort.females, trios)
    return replace(cohort, entries=entries, trios=trios, males=trios - females, females=females, uncalled=None)


def _who_is_pooled(burdens: Sequence[Burden]) -> str:
    cohorts = [burden.cohort for burden in burdens]
    each = "; ".join(f"{cohort.title}, {cohort.trios:,}" for cohort in cohorts)
    return f"Genes are tested over {sum(cohort.trios for cohort in cohorts):,} trios: {each}."


def _unchecked(member: _Member, other: _Member) -> str:
    are_named = member.burden.cohort.children and other.burden.cohort.children
    how_far = "could be looked for only by their IDs" if are_named else "could not be looked for"
    return (
        f"Shared children {how_far}, since “{member.title}” or “{other.title}” lacks positions. A child who is in "
        "both counts twice, which can make a gene falsely significant. Make sure that there is none."
    )


def _mixed_status(members: Sequence[_Member]) -> Iterator[str]:
    unaffected = [member.title for member in members if member.is_unaffected]
    if 0 < len(unaffected) < len(members):
        yield (
            f"Unaffected children are pooled with cases: {some(unaffected)}. That dilutes every gene's excess. "
            f"To use them as controls, compare with them{hint('compare')}."
        )


def _genes_lost(burdens: Sequence[Burden]) -> Iterator[str]:
    """Only genes that have a rate in every cohort are tested, which matters under a table of the user's choice."""
    hit = pd.Index(pd.concat([burden.mutations["key"] for burden in burdens]).unique())
    has_every_rate = np.all([burden.model.genes.index.get_indexer(hit) >= 0 for burden in burdens], axis=0)
    lost = hit[~has_every_rate].sort_values()
    if len(lost):
        yield (
            f"Genes with mutations that are not tested, since the rate table of one cohort lacks them: {len(lost):,} "
            f"({some(lost)}). Use the default rates{hint('rates')} to keep them."
        )
