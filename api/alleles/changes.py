"""Changes of state by substitution, everywhere and within annotations."""

import io
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO, TypeAlias

import pandas as pd

from conatlas.api.alleles.agreement import agreement_chart
from conatlas.api.alleles.captions import about, state_note
from conatlas.api.figures import Figures
from conatlas.api.inputs import FRAME_NAME, PathLike, TableLike, as_stream, optional_path
from conatlas.api.notes import say
from conatlas.api.outputs import output, write_table
from conatlas.api.store import StoreLike, ready_store
from conatlas.components import text
from conatlas.components.blocks import Block, Chart, Column, Listing, Note
from conatlas.components.figures import alleles as figures
from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.messages import setting
from conatlas.data.store import Store
from conatlas.data.tsv import with_p_values
from conatlas.pipeline.conshmm.alleles import changes
from conatlas.pipeline.conshmm.alleles.tables import covered_bases, model_for
from conatlas.pipeline.conshmm.states.stored_models import ModelView
from conatlas.pipeline.genome.annotation_sets import annotations_for
from conatlas.pipeline.io.enrichments import annotation_label
from conatlas.pipeline.io.source import Source

Annotations: TypeAlias = TableLike | Sequence[TableLike] | Mapping[str, pd.DataFrame]
BED_COLUMNS = ["chrom", "start", "end"]
TEST_COLUMNS = [
    Column("annotation", "Annotation"),
    Column("changed", "Make this change", text.count),
    Column("substitutions", "Of", text.count, "Possible substitutions at the reference state's bases"),
    Column("frequency", "%", text.percent),
    Column("low", "95% from", text.percent),
    Column("high", "95% to", text.percent),
    Column("log10_p", "p", text.p_value, "Hypergeometric, upper tail"),
    Column("bonferroni_log10_p", "Corrected p", text.p_value, "Times the numbers of states and of annotations"),
]


@dataclass(frozen=True, eq=False, repr=False)
class StateChanges:
    """The result of `state_changes`.

    Attributes
    ----------
    tests : DataFrame
        A row for each annotation and pair of states, as in the command's file.
    counts : DataFrame
        Annotation, state, alt_state and substitutions, as in the store.
    everywhere : DataFrame
        State, alt_state and substitutions, over all covered bases.
    name : str
        The stored data set's name, or "" if nothing was stored.
    figures : Figures
        "state-changes", the matrix of all pairs, and "state-pair", one pair's frequency in each annotation.
    """

    counts: pd.DataFrame
    everywhere: pd.DataFrame
    name: str
    figures: Figures
    _states: int = field(kw_only=True)

    @cached_property
    def tests(self) -> pd.DataFrame:
        """Computed when first asked for, since storing the counts does not need them."""
        return with_p_values(changes.pair_tests(self.everywhere, self.counts, self._states))

    def __repr__(self) -> str:
        return f"StateChanges({self._states} states, {self.counts['annotation'].nunique()} annotations)"


def state_changes(
    table: str,
    annotations: Annotations,
    *,
    pair: tuple[int, int] | None = None,
    out: PathLike | None = None,
    save: bool = False,
    name: str = "",
    replace: bool = False,
    store: StoreLike = None,
) -> StateChanges:
    """Count every possible substitution by its two states, and test each pair's frequency within annotations.

    The test is the hypergeometric upper tail of Arneson et al. 2020. It takes neighbouring bases to be
    independent, so it overstates the evidence.

    Parameters
    ----------
    table : str
        The name of a stored allele table.
    annotations : path, DataFrame, a list of them, or a mapping from names to DataFrames
        BED, GTF, GFF3 or JGI GFF2 files, plain or gzip. A data frame is read as BED, 0-based and half-open: its
        columns chrom, start and end, or else its first three.
    pair : (int, int), optional
        The reference and the alternate state that the figures single out. Default: the commonest change.
    out : path, optional
        Write every pair's test to this TSV file.
    save : bool
        Store the counts, for the State changes page.
    name : str
        Store them under this name. Default: the table's, and -changes.
    replace : bool
        Replace a data set of the same name.
    store : Store or path, optional
        Default: CONATLAS_STORE, else your data directory.

    Returns
    -------
    StateChanges
        With `tests`, `counts`, `everywhere` and `figures`.
    """
    opened = ready_store(store)
    dataset = opened.get(table, "alleles")
    states = dataset.manifest.parameters["states"]
    if pair and not all(1 <= state <= states for state in pair):
        raise InputError(f"{setting('pair')} must be two of the model's states, from 1 to {states}.")
    if save or name:
        name = name or f"{table}-changes"
        opened.check_free(name, "state_changes", replace=replace)
    files = _annotation_files(annotations)
    with output(optional_path(out), [file for file in files if isinstance(file, Path)]) as written:
        counts = _counted(dataset, files)
        everywhere = changes.all_changes(dataset).copy(deep=False)

        def blocks() -> Iterator[Block]:
            return pair_blocks(dataset, model_for(opened, dataset), counts, pair or changes.commonest_pair(everywhere))

        result = StateChanges(counts, everywhere, name, Figures(blocks), _states=states)
        if written:
            write_table(written, result.tests)
        if name:
            changes.save_changes(opened, name, dataset, files, counts, replace=replace)
    return result


def _annotation_files(annotations: Annotations) -> list[Path | Source]:
    if isinstance(annotations, pd.DataFrame):
        return [_as_bed(FRAME_NAME, annotations)]
    if isinstance(annotations, str | os.PathLike):
        return [Path(annotations)]
    if not annotations:
        raise InputError("Give at least one annotation.")
    if isinstance(annotations, Mapping):
        return [_as_bed(name, frame) for name, frame in annotations.items()]
    return [
        _as_bed(f"{FRAME_NAME}-{number}", annotation) if isinstance(annotation, pd.DataFrame) else Path(annotation)
        for number, annotation in enumerate(annotations, 1)
    ]


def _as_bed(name: str, frame: pd.DataFrame) -> Source:
    if not isinstance(frame, pd.DataFrame):
        raise InputError("must be a data frame. Give files in a list, which names each after its file.", name)
    columns = frame[BED_COLUMNS] if set(BED_COLUMNS) <= set(frame.columns) else frame.iloc[:, : len(BED_COLUMNS)]
    return Source(name, columns.to_csv(sep="\t", header=False, index=False, float_format="%.15g").encode())


def _streams(files: Sequence[Path | Source]) -> Iterator[tuple[str, IO[bytes]]]:
    for file in files:
        with as_stream(file) as named_stream:
            yield named_stream


def _counted(dataset: Dataset, files: Sequence[Path | Source]) -> pd.DataFrame:
    annotations = annotations_for(dataset, _streams(files))
    counts = changes.changes_by_annotation(dataset, annotations)
    counted = set(counts["annotation"])
    left_out = [label for label in map(annotation_label, annotations) if label not in counted]
    if left_out:
        say(f"Left out, since they overlap no covered base: {', '.join(left_out)}.")
    return counts


def uploaded_counts(dataset: Dataset, source: Source) -> pd.DataFrame:
    """The changes within an uploaded file's annotations. The limit on an upload's unpacked size holds."""
    annotations = annotations_for(dataset, [(source.name, io.BytesIO(source.unpacked()))])
    return changes.changes_by_annotation(dataset, annotations)


def pair_blocks(dataset: Dataset, model: ModelView, annotated: pd.DataFrame, pair: tuple[int, int]) -> Iterator[Block]:
    """The matrix of all changes, then one pair's frequencies and tests. `annotated` has the annotations' counts."""
    everywhere = changes.all_changes(dataset)
    states = model.states.index
    caption = about(dataset, model)
    method = f"All three substitutions at each of {covered_bases(dataset):,} bases."
    names = model.states["name"]
    yield figures.change_matrix(changes.change_counts(everywhere, states), names, pair, method, caption)

    state, alt_state = pair
    tests = changes.pair_tests(everywhere, annotated, len(states), only=pair)
    if tests.empty:
        yield Note(f"No substitution in this table turns state {state} into state {alt_state}.")
        return
    annotations = annotated["annotation"].unique()
    method = f"From “{names[state]}” to “{names[alt_state]}”. Bars carry exact 95% binomial intervals."
    if len(annotations):
        method += (
            f" Hypergeometric p, upper tail, × {len(states)} states × {len(annotations)} annotations (Bonferroni)."
        )
        method += " It takes neighbouring bases to be independent, so it overstates the evidence."
    yield figures.pair_frequencies(tests, method, caption)

    note = "Drop an annotation above to test it too."
    tested = set(tests["annotation"])
    absent = [name for name in annotations if name not in tested]
    if absent:
        note = f"No base of state {state} lies in: {', '.join(absent)}. {note}"
    yield Listing(f"State {state} to state {alt_state}", tests, TEST_COLUMNS, note)
    yield state_note(model, pair)


def window_charts(store: Store, dataset: Dataset) -> Iterator[Chart]:
    """How often the paper's windows give the exact state. There is no chart for a table that did not measure it."""
    if not dataset.has("agreement"):
        return
    yield from agreement_chart(
        queries.table(dataset, "agreement"),
        about(dataset, model_for(store, dataset)),
        initial_from_segmentation=bool(dataset.manifest.parameters["initial"]),
    )
