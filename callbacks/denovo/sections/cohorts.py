"""Cohorts, groups and carriers against each other."""

from collections.abc import Iterator, Sequence

import pandas as pd

from callbacks.denovo.sections.captions import CLASS, P, about
from callbacks.denovo.sections.gene_sets import with_release, z_method
from components import text
from components.blocks import Block, Column, Listing, Note
from components.figures import totals
from components.figures.z_scores import cohort_means
from pipeline.denovo import comparison
from pipeline.denovo.analysis import Analysis
from pipeline.denovo.answers import Answers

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
    yield totals.rate_ratios(ratios, caption, answers.results.settings.calibrate)
    each, pairs = comparison.z_comparison(analyses, answers.constraint, name)
    if len(scored := each[each["n"] > 0]):
        yield cohort_means(scored, name, with_release(answers, caption), z_method(answers))
        yield Listing("Missense Z of the genes hit, pair by pair", pairs, PAIRS, "Rank-sum test, two-sided.")


def compared(answers: Answers) -> Iterator[Block]:
    asked = answers.questions
    if len(answers.cohorts) == 1:
        if not (asked.every_class or asked.split or asked.trait):
            yield Note("Choose cohorts to compare with. An upload can also be split, or given a per-child table.")
        return
    if asked.compare:
        caution = "The direct tests assume that no child is in two of the cohorts."
        if not answers.results.settings.calibrate:
            caution += (
                " They also assume like sequencing and calling: if the synonymous ratio is not near 1, "
                "calibrate on synonymous mutations."
            )
        yield Note(caution)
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
