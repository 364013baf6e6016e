"""Cohorts, groups and carriers against each other."""

from collections.abc import Iterator, Sequence

import pandas as pd

from conatlas.api.denovo.sections.captions import CLASS, P, about
from conatlas.api.denovo.sections.gene_sets import with_release, z_method
from conatlas.components import text
from conatlas.components.blocks import Block, Column, Listing, Note
from conatlas.components.figures import totals
from conatlas.components.figures.z_scores import cohort_means
from conatlas.pipeline.denovo import comparison
from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.denovo.answers import Answers

PAIRS = [
    Column("cohort", "Cohort"),
    Column("against", "Against"),
    CLASS,
    Column("auc", "Chance of the higher Z", text.fixed, "That a gene hit in the cohort outranks one hit in the other"),
    P,
]


def _side_by_side(answers: Answers, analyses: Sequence[Analysis], ratios: pd.DataFrame) -> Iterator[Block]:
    caption, name = about(*analyses), answers.classes[0]
    yield totals.cohort_folds(comparison.folds(analyses), caption)
    yield totals.rate_ratios(ratios, caption, calibrated=answers.results.settings.calibrate)
    each, pairs = comparison.z_comparison(analyses, answers.constraint, name)
    if len(scored := each[each["n"] > 0]):
        yield cohort_means(scored, name, with_release(answers, caption), z_method(answers))
        pairs = comparison.without_shared(pairs, answers.overlaps if analyses is answers.cohorts else {})
        yield Listing("Missense Z of the genes hit, pair by pair", pairs, PAIRS, "Rank-sum test, two-sided.")


def overlap_warnings(answers: Answers) -> Iterator[str]:
    """For each pair of cohorts that share children, or that could not be checked for it."""
    for (first, second), found in answers.overlaps.items():
        if found.same_children:
            yield (
                f"{found.shared:,} of the {found.total:,} coding mutations of {first} are in {second} too. "
                "They share children, so no p-value is given for this pair."
            )
        elif not found.by_position:
            yield (
                f"{first} and {second} have no positions on one assembly, so only their children's IDs were compared. "
                "Make sure that no child is in both."
            )


def compared(answers: Answers) -> Iterator[Block]:
    asked = answers.questions
    if len(answers.cohorts) == 1:
        if not (asked.every_class or asked.split or asked.trait):
            yield Note("Choose cohorts to compare with. An upload can also be split, or given a per-child table.")
        return
    yield from (Note(message, "warning") for message in overlap_warnings(answers))
    if asked.compare and not answers.results.settings.calibrate:
        yield Note(
            "The direct tests assume like sequencing and calling: if the synonymous ratio is not near 1, "
            "calibrate on synonymous mutations."
        )
    yield from _side_by_side(answers, answers.cohorts, answers.cohort_ratios)


def groups(answers: Answers) -> Iterator[Block]:
    if not answers.questions.split:
        return
    grouped = sum(len(group.mutations) for group in answers.groups)
    if left := len(answers.results.cases.mutations) - grouped:
        yield Note(
            f"Mutations in no group, for lack of a value under “{answers.questions.split}”: {left:,}.", "warning"
        )
    yield from _side_by_side(answers, answers.groups, answers.group_ratios)


def carriers(answers: Answers) -> Iterator[Block]:
    if answers.questions.trait:
        yield totals.carrier_bars(answers.carriers, about(answers.results.cases))
