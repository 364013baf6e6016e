"""Scores judged on a set of variants: classification, measured effects and thresholds."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from conatlas.components import text
from conatlas.components.blocks import About, Block, Column, Listing, Note, cited
from conatlas.components.figures import scores as figures
from conatlas.components.links import link
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError, some
from conatlas.data.store import Store
from conatlas.pipeline.scores.effects import LEAST_IN_SEGMENT, blockiest, effect_correlations
from conatlas.pipeline.scores.evaluation import (
    ALL,
    LEAST_PER_CLASS,
    NO_SCORE_COVERS_BOTH,
    Evaluation,
    default_factors,
    positives,
)
from conatlas.pipeline.scores.labelled import Labelled, with_stored
from conatlas.pipeline.scores.linked import is_linked
from conatlas.pipeline.scores.lookup import by_allele
from conatlas.pipeline.scores.thresholds import threshold_enrichment

FIRST_SCORES = 6  # that a page compares until some are chosen
MOST_ELEMENTS = 30
LARGE_EFFECT = 1
RESULTS = [
    Column("score", "Score"),
    Column("variants", "Variants", tip="common: those that all these scores cover. own: all that this one covers"),
    Column("subset", "Subset"),
    Column("positives", "Positives", text.count),
    Column("negatives", "Negatives", text.count),
    Column("missing", "Missing", text.count, "Labelled variants of the whole set that lack this score"),
    Column("auroc", "AUROC", text.three),
    Column("auroc_low", "95% from", text.three),
    Column("auroc_high", "95% to", text.three),
    Column("average_precision", "Average precision", text.three),
    Column("average_precision_low", "95% from", text.three),
    Column("average_precision_high", "95% to", text.three),
]
PAIRS = [
    Column("subset", "Subset"),
    Column("measure", "Measure"),
    Column("first", "First"),
    Column("second", "Second"),
    Column("difference", "First − second", text.three),
    Column("low", "95% from", text.three),
    Column("high", "95% to", text.three),
    Column("log10_p", "p", text.p_value, "Paired and two-sided; not corrected for the number of pairs"),
]
THRESHOLDS = [
    Column("score", "Score"),
    Column("threshold", "At least", "{:.4g}".format),
    Column("covered", "Positives reaching it", text.count),
    Column("positives", "Of", text.count),
    Column("negatives_share", "% of negatives", text.percent),
    Column("background", "Background"),
    Column("background_share", "% of background", text.percent),
    Column("enrichment", "Fold", text.amount),
]


class ScoredSet(NamedTuple):
    """Variants with just the scores to compare."""

    labelled: Labelled
    dataset: Dataset | None  # None if they came as a file

    @property
    def about(self) -> About:
        """For the figures' footnotes."""
        source = self.labelled.title
        datasets = list(self.labelled.tracks.values())
        if self.dataset:
            datasets.insert(0, self.dataset)
            if self.dataset.manifest.credit.citation:
                source += f". {self.dataset.manifest.credit.citation}"
        return About(source, self.labelled.flag, cited(*datasets))

    @property
    def colours(self) -> figures.Colours:
        """Of each score, in every figure."""
        return figures.score_colours(self.labelled.scores)


class Classification(NamedTuple):
    """What is kept of an `Evaluation` to draw it. Unlike that, it does not grow with the number of variants."""

    results: pd.DataFrame
    pairs: pd.DataFrame
    curves: dict[str, pd.DataFrame]  # by subset: the unmatched and the matched one, where they have results
    notes: list[str]

    @classmethod
    def of(cls, evaluation: Evaluation) -> "Classification":
        """Computes whatever the evaluation has not yet."""
        curves = {subset: evaluation.curves(subset) for subset in (ALL, evaluation.matched)}
        curves = {subset: points for subset, points in curves.items() if len(points)}
        return cls(evaluation.table(), evaluation.pairs(), curves, evaluation.notes())


def choose_scores(
    store: Store,
    labelled: Labelled,
    dataset: Dataset | None,
    *,
    scores: Sequence[str],
    stored: Sequence[str],
    reverse: Sequence[str],
    assembly: str,
) -> ScoredSet:
    """The set's `scores`, else its first few, and the `stored` ones. A data set's own assembly wins over `assembly`.

    Those of them that are named in `reverse` are reversed.
    """
    if dataset:
        assembly = dataset.manifest.assembly or assembly
    scores = scores or list(labelled.scores)[:FIRST_SCORES]
    if not scores and not stored:
        raise InputError("has no column of numbers to take as a score. Add one, or a stored score.", labelled.title)
    chosen = with_stored(labelled, store, stored, assembly).only([*scores, *stored])
    return ScoredSet(chosen.reversing([name for name in reverse if name in chosen.scores]), dataset)


def introduction(scored: ScoredSet) -> Iterator[Note]:
    """A stored set's licence terms, and what was left out in reading a file."""
    if scored.dataset:
        credit = scored.dataset.manifest.credit
        yield Note(f"{credit.source}. Licence: {credit.licence}.", title=scored.dataset.title)
    for note in scored.labelled.notes:
        yield Note(note, "warning")


def classify(scored: ScoredSet, *, large: float, match: Sequence[str]) -> Classification:
    """The long step before `classification`, for a page to remember. No `match` means the default."""
    labelled = scored.labelled
    return Classification.of(Evaluation(labelled, positives(labelled, large), match or default_factors(labelled)))


def classification(scored: ScoredSet, classified: Classification, *, large: float) -> Iterator[Block]:
    """AUROCs, curves and paired tests. The figures are of the variants that all the scores cover."""
    for note in classified.notes:
        yield Note(note, "warning")
    common = classified.results[classified.results["variants"] == "common"]
    is_whole_set = common["subset"].isin(classified.curves)
    whole_set, by_consequence = common[is_whole_set], common[~is_whole_set]

    if len(whole_set):
        method = f"{_common_variants(whole_set)}. DeLong's intervals.{_positives_defined(scored, large)}"
        yield figures.areas(whole_set, method, scored.about)
    for draw in (figures.roc_curves, figures.precision_curves):
        for subset, curves in classified.curves.items():
            name = "unmatched" if subset == ALL else subset
            yield draw(curves, whole_set[whole_set["subset"] == subset], scored.colours, name, scored.about)
    if len(by_consequence):
        method = f"Consequences with at least {LEAST_PER_CLASS} positives and negatives, whose numbers are given."
        yield figures.by_consequence(by_consequence, scored.colours, method, scored.about)

    common_first = pd.concat([common, classified.results.drop(common.index)])
    matching = "Matching weighs the two classes equally within each stratum, and drops strata that lack one."
    yield Listing("Every result", common_first, RESULTS, note=matching, paged="results")
    if len(classified.pairs):
        yield Listing("Each pair of scores, on the common variants", classified.pairs, PAIRS, paged="pairs")


def _common_variants(results: pd.DataFrame) -> str:
    first = results.iloc[0]
    words = f"The {first['positives']:,} positives and {first['negatives']:,} negatives that all these scores cover"
    incomplete = results.drop_duplicates("score").query("missing > 0")
    if len(incomplete):
        missing = ", ".join(f"{row.score} {row.missing:,}" for row in incomplete.itertuples())
        words += f" (missing: {missing})"
    return words


def _positives_defined(scored: ScoredSet, large: float) -> str:
    """The end of a footnote, for a set without labels."""
    if scored.labelled.has("label"):
        return ""
    return f" Positives have an effect of {large:g} or more, either way. Every measurement counts as a variant."


def measured_effects(store: Store, scored: ScoredSet, *, segments: str | None) -> Iterator[Block]:
    """Correlations with the effects. Unless `segments` is one of the scores, the blockiest gives the segments."""
    labelled = scored.labelled
    if not labelled.has("effect"):
        yield Note(f"{labelled.title} has no measured effects.", "warning", links=[_link_to_effects(store)])
        return
    segments_of = labelled.name_of(segments or "") or blockiest(labelled)
    correlations = effect_correlations(labelled, segments_of)
    if correlations.empty:
        raise InputError("No variant has an effect and all of these scores. Choose fewer.")
    yield from effect_charts(scored, correlations, segments_of)


def _link_to_effects(store: Store) -> tuple[str, str]:
    if store.exists("mutagenesis"):
        return "Try saturation mutagenesis", link("scores", tab="effects", set="mutagenesis")
    return "Fetch saturation mutagenesis on the Data page", "data"


def effect_charts(scored: ScoredSet, correlations: pd.DataFrame, segments_of: str) -> Iterator[Block]:
    """Of the largest experiments: overall, and within the segments of one score."""
    largest = correlations.groupby("element")["n"].max().nlargest(MOST_ELEMENTS).index
    shown = correlations[correlations["element"].isin(largest)]
    method = (
        f"{shown.drop_duplicates('element')['n'].sum():,} measurements in {len(largest)} of "
        f"{correlations['element'].nunique():,} experiments. Intervals take variants to be independent."
    )
    yield figures.effects(shown, correlations, scored.colours, method, scored.about)

    segments = f"segments where {segments_of} is constant over {LEAST_IN_SEGMENT} or more variants"
    within = shown.dropna(subset="within_r")
    if within.empty:
        yield Note(f"No other score varies within {segments}.")
        return
    method = f"{within.drop_duplicates('element')['within_n'].sum():,} measurements in {segments}."
    yield figures.effects_within(within, correlations, scored.colours, method, scored.about, segments_of=segments_of)


def thresholds(scored: ScoredSet, *, large: float) -> Iterator[Block]:
    """How much each threshold enriches for the positives."""
    table = threshold_enrichment(scored.labelled, positives(scored.labelled, large))
    if table.empty:
        raise InputError(NO_SCORE_COVERS_BOTH, scored.labelled.title)
    method = (
        "The share of positives that reach a threshold, over the share of the background named in the legend. "
        "Different backgrounds are not comparable. Exact 95% intervals, taking the background as known."
    )
    linked = [name for name, dataset in scored.labelled.tracks.items() if is_linked(dataset) and not by_allele(dataset)]
    if linked:
        yield Note(f"The background of {some(linked)} is the negatives: only a copied score has a tally of its bases.")
    yield figures.enrichments(table, scored.colours, method + _positives_defined(scored, large), scored.about)
    yield Listing("By threshold", table, THRESHOLDS, note="Each score is on all the variants that it covers.")
