"""Comparing scores on variants that have labels or measured effects."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from conatlas.api.figures import Figures
from conatlas.api.inputs import PathLike, TableLike, as_names, as_source, files_among
from conatlas.api.notes import say
from conatlas.api.outputs import write_together
from conatlas.api.scores.sections import variants as sections
from conatlas.api.scores.sections.variants import LARGE_EFFECT, Classification, ScoredSet
from conatlas.api.store import StoreLike, bare_store, ready_store
from conatlas.components.blocks import Block
from conatlas.data.errors import InputError
from conatlas.data.manifest import Credit, Manifest
from conatlas.data.store import Store, name_from
from conatlas.data.tsv import to_tsv, with_p_values
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.scores import labelled_file
from conatlas.pipeline.scores.effects import blockiest, effect_correlations
from conatlas.pipeline.scores.evaluation import Evaluation, default_factors, positives
from conatlas.pipeline.scores.labelled import Labelled, load_labelled, save_labelled, with_stored
from conatlas.pipeline.scores.thresholds import threshold_enrichment

IS_STORED = "is in the store already, so there is nothing to save."


@dataclass(frozen=True, eq=False)
class _NewSet:
    """A table's variants and scores, which can be added to the store."""

    store: Store
    source: Source
    labelled: Labelled
    assembly: str

    def save(self, name: str, *, replace: bool) -> str:
        name = name or name_from(self.source.name)
        credit = Credit(f"Saved from {self.source.name}")
        manifest = Manifest("labelled", name, credit, assembly=self.assembly or None, inputs=self.source.checksum())
        return save_labelled(self.store, name, manifest, self.labelled, replace=replace).name


@dataclass(frozen=True, eq=False, repr=False)
class ScoreEvaluation:
    """What `evaluate_scores` found.

    Attributes
    ----------
    by_score : DataFrame
        AUROC and average precision, with 95% intervals. A row for each score and `subset` (all variants, matched, and
        each consequence), on the score's `own` variants and on those `common` to all the scores.
    pairs : DataFrame
        Paired tests of every two scores, on the common variants.
    thresholds : DataFrame
        Enrichment of the positives at each score's thresholds.
    effects : DataFrame or None
        Correlations with the measured effects, if there are any.
    figures : Figures
        The Scores page's, such as "auroc", "roc-unmatched" and "thresholds".
    name : str
        The set's name in the store, or "" for a table that `evaluate_scores` did not save.
    """

    by_score: pd.DataFrame
    pairs: pd.DataFrame
    thresholds: pd.DataFrame
    effects: pd.DataFrame | None
    figures: Figures
    name: str
    _new_set: _NewSet | None

    def save(self, name: str = "", *, replace: bool = False) -> str:
        """Add the variants and their scores to the store, as `save=True` does. Returns the set's name."""
        if self._new_set is None:
            raise InputError(IS_STORED, self.name)
        return self._new_set.save(name, replace=replace)

    def __repr__(self) -> str:
        return f"ScoreEvaluation({', '.join(self.by_score['score'].unique())})"


def evaluate_scores(
    table: TableLike,
    *,
    label: str = "",
    score: str | Sequence[str] = (),
    reverse: str | Sequence[str] = (),
    positive: str | Sequence[str] = (),
    negative: str | Sequence[str] = (),
    match: str | Sequence[str] | None = None,
    stored: str | Sequence[str] = (),
    assembly: str = "",
    consequence: str = "",
    frequency: str = "",
    tss_distance: str = "",
    effect: str = "",
    element: str = "",
    large: float = LARGE_EFFECT,
    segments: str = "",
    out: PathLike | None = None,
    save: bool = False,
    name: str = "",
    replace: bool = False,
    store: StoreLike = None,
) -> ScoreEvaluation:
    """Compare how well scores tell positive from negative variants, and how well they follow measured effects.

    Parameters
    ----------
    table : path, DataFrame or str
        Variants with scores and a label or an effect; or the name of a stored set, such as "clinvar-common".
    label : str
        The column of labels, if its heading does not show it.
    score : str or list of str
        Up to 12 columns of scores. Higher must predict positive. By default every column of numbers that has no other
        role; but none of a table's, if `stored` is given.
    reverse : str or list of str
        Those of the scores in which lower predicts positive, as in SIFT. They are multiplied by -1, and their names
        end in " (reversed)".
    positive, negative : list of str
        The labels of each class. By default words such as 1 and 0, or pathogenic and benign. Others are left out.
    match : list of str
        What to match the classes by: any of "consequence", "frequency", "tss" and "locality". "none" or an empty list
        matches by nothing. By default the consequence, where there is one.
    stored : list of str
        Stored scores to look up, by the columns chrom, pos, ref and alt.
    assembly : str
        The variants' assembly, which `stored` needs.
    consequence, frequency, tss_distance : str
        The columns to match by, if their headings do not show them.
    effect, element : str
        The columns of the measured effect, and of the experiment that it was measured in.
    large : float
        Without labels, the positives are the variants with an effect of this size or more, either way.
    segments : str
        Effects are also correlated within the segments where this score is constant. By default the blockiest.
    out : path
        Write `by_score` here, and the other tables beside it: for r.tsv, as r.pairs.tsv and so on.
    save : bool
        Add the variants and their scores to the store, for the Scores page.
    name : str
        Save them under this name. By default the file's.
    replace : bool
        Replace a stored set of that name.
    store : Store or path
        By default CONATLAS_STORE, else your data directory.

    Returns
    -------
    ScoreEvaluation
    """
    # One text is one column, since a heading may hold a comma.
    scores = [score] if isinstance(score, str) else list(score)
    stored = as_names(stored)
    save = save or bool(name)
    needs_datasets = save or bool(stored) or not _is_read_without_store(table, out)
    opened = ready_store(store) if needs_datasets else bare_store(store)

    if isinstance(table, pd.DataFrame) or opened.means_file(os.fspath(table)):
        source = as_source(table)
        dataset = None
        columns = {
            "label": label,
            "consequence": consequence,
            "frequency": frequency,
            "tss_distance": tss_distance,
            "effect": effect,
            "element": element,
        }
        labelled = _read(source, columns, scores, positive=positive, negative=negative, find_scores=not stored)
    else:
        source = None
        dataset = opened.get(os.fspath(table), "labelled")
        if save:
            raise InputError(IS_STORED, dataset.name)
        assembly = dataset.manifest.assembly or assembly
        labelled = load_labelled(dataset).only(scores) if scores else load_labelled(dataset)
    labelled = with_stored(labelled, opened, stored, assembly)
    labelled = labelled.only(list(labelled.scores))  # which checks their number
    labelled = labelled.reversing([reverse] if isinstance(reverse, str) else list(reverse))

    evaluation = Evaluation(labelled, positives(labelled, large), _factors(match, labelled))
    classified = Classification.of(evaluation)
    beside = {"pairs": classified.pairs, "thresholds": threshold_enrichment(labelled, evaluation.positive)}
    if labelled.has("effect"):
        beside["effects"] = _effects(labelled, segments)
    say(*labelled.notes, *classified.notes)
    if out is not None:
        _write(Path(out), classified.results, beside, files_among(table))

    new_set = _NewSet(opened, source, labelled, assembly) if source else None
    if dataset:
        name = dataset.name
    elif new_set and save:
        name = new_set.save(name, replace=replace)
    effects = beside.get("effects")
    return ScoreEvaluation(
        by_score=with_p_values(classified.results),
        pairs=with_p_values(classified.pairs),
        thresholds=beside["thresholds"],
        effects=effects,
        figures=Figures(partial(_blocks, ScoredSet(labelled, dataset), classified, effects, large)),
        name=name,
        _new_set=new_set,
    )


def _is_read_without_store(table: TableLike, out: PathLike | None) -> bool:
    """Then nobody need wait for the bundled data sets to be built."""
    return isinstance(table, pd.DataFrame) or (out is not None and Path(table).is_file())


def _read(
    source: Source,
    columns: Mapping[str, str],
    scores: Sequence[str],
    *,
    positive: str | Sequence[str],
    negative: str | Sequence[str],
    find_scores: bool,
) -> Labelled:
    table = labelled_file.read_scored_table(source, [columns["label"], *scores])
    roles = labelled_file.role_columns(table, columns)
    if find_scores and not scores:
        scores = labelled_file.score_columns(table, roles)
    return labelled_file.labelled_from(table, roles, scores, positive=as_names(positive), negative=as_names(negative))


def _factors(match: str | Sequence[str] | None, labelled: Labelled) -> tuple[str, ...]:
    if match is None:
        return default_factors(labelled)
    return () if match == "none" else as_names(match)


def _effects(labelled: Labelled, segments: str) -> pd.DataFrame:
    segments = labelled.name_of(segments) or segments
    if segments:
        labelled.only([segments])  # which checks its name
    segments_of = segments or blockiest(labelled)
    return effect_correlations(labelled, segments_of).assign(segments_of=segments_of)


def _write(out: Path, results: pd.DataFrame, beside: Mapping[str, pd.DataFrame], inputs: Sequence[Path]) -> None:
    def path_of(name: str) -> Path:
        return out.with_suffix(f".{name}{out.suffix}")

    texts = {}
    if path_of("effects").exists():
        texts[path_of("effects")] = [""]  # an earlier run's effects would pass for this run's
    texts[out] = [to_tsv(results)]
    for name, table in beside.items():
        texts[path_of(name)] = [to_tsv(table)]
    write_together(texts, inputs)


def _blocks(
    scored: ScoredSet, classified: Classification, effects: pd.DataFrame | None, large: float
) -> Iterator[Block]:
    yield from sections.classification(scored, classified, large=large)
    yield from sections.thresholds(scored, large=large)
    if effects is not None and len(effects):
        yield from sections.effect_charts(scored, effects, effects["segments_of"].iloc[0])
