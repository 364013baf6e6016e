"""Cohorts, groups and carriers against each other."""

from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from conatlas.api.denovo.sections.captions import CLASS, P, about
from conatlas.api.denovo.sections.gene_sets import with_release, z_method
from conatlas.components import text
from conatlas.components.blocks import Block, Column, Listing, Note
from conatlas.components.figures import totals
from conatlas.components.figures.z_scores import cohort_means
from conatlas.pipeline.denovo import comparison
from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.denovo.burden import Burden
from conatlas.pipeline.denovo.overlap import Overlap

PAIRS = [
    Column("cohort", "Cohort"),
    Column("against", "Against"),
    CLASS,
    Column(
        "auc", "Chance of the higher Z", text.fixed, tip="That a gene hit in the cohort outranks one hit in the other"
    ),
    P,
]


def compared(analysis: Analysis) -> Iterator[Block]:
    """The cases beside their controls and the stored cohorts that were chosen."""
    if len(analysis.cohorts) == 1:
        # On the page, which shows one class, the tab would otherwise be empty.
        if not (analysis.every_class or analysis.split or analysis.trait):
            yield Note("Choose cohorts to compare with. An upload can also be split, or given a per-child table.")
        return
    for message in overlap_warnings(analysis):
        yield Note(message, "warning")
    if analysis.compare and not analysis.calibrate:
        yield Note(
            "The direct tests assume like sequencing and calling: if the synonymous ratio is not near 1, "
            "calibrate on synonymous mutations."
        )
    yield from _side_by_side(analysis, analysis.cohorts, analysis.cohort_ratios, overlaps=analysis.overlaps)


def overlap_warnings(analysis: Analysis) -> Iterator[str]:
    """For each pair of cohorts that share children, or that could not be checked for it."""
    for (first, second), overlap in analysis.overlaps.items():
        if overlap.same_children:
            yield (
                f"{overlap.shared:,} of the {overlap.total:,} coding mutations of {first} are in {second} too. "
                "They share children, so no p-value is given for this pair."
            )
        elif not overlap.by_position:
            yield (
                f"{first} and {second} have no positions on one assembly, so only their children's IDs were compared. "
                "Make sure that no child is in both."
            )


def groups(analysis: Analysis) -> Iterator[Block]:
    """The groups of a split beside each other, if one was asked for."""
    if not analysis.split:
        return
    in_groups = sum(len(group.mutations) for group in analysis.groups)
    in_none = len(analysis.cases.mutations) - in_groups
    if in_none:
        yield Note(f"Mutations in no group, for lack of a value under “{analysis.split}”: {in_none:,}.", "warning")
    yield from _side_by_side(analysis, analysis.groups, analysis.group_ratios, overlaps={})


def carriers(analysis: Analysis) -> Iterator[Block]:
    """A trait in carriers and in the other children, if one was asked for."""
    if analysis.trait:
        yield totals.carrier_bars(analysis.carriers, about(analysis.cases))


def _side_by_side(
    analysis: Analysis, burdens: Sequence[Burden], ratios: pd.DataFrame, *, overlaps: Mapping[tuple[str, str], Overlap]
) -> Iterator[Block]:
    caption = about(*burdens)
    focus = analysis.classes[0]
    yield totals.cohort_folds(comparison.folds(burdens), caption)
    yield totals.rate_ratios(ratios, caption, calibrated=analysis.calibrate)
    by_cohort, by_pair = comparison.z_comparison(burdens, analysis.constraint_scores, focus)
    scored = by_cohort[by_cohort["n"] > 0]
    if len(scored):
        yield cohort_means(scored, focus, with_release(analysis, caption), z_method(analysis))
        by_pair = comparison.without_shared(by_pair, overlaps)
        yield Listing("Missense Z of the genes hit, pair by pair", by_pair, PAIRS, note="Rank-sum test, two-sided.")
