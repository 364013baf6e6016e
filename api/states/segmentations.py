"""What can be asked of a segmentation: its enrichments, and how its states match another's."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from conatlas.api.figures import Figures
from conatlas.api.inputs import FRAME_NAME, PathLike, TableLike, files_among, optional_path
from conatlas.api.notes import say
from conatlas.api.outputs import output, write_table
from conatlas.api.states import charts
from conatlas.api.states.models import bed_stream, leading_columns
from conatlas.api.store import StoreLike, ready_store
from conatlas.components.blocks import Block
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.segments import Segments
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.states.compare import common_bases, state_pairs
from conatlas.pipeline.conshmm.states.enrich import AnnotationFile, Enrichment, enrich, save_enrichment, stored_model_of
from conatlas.pipeline.conshmm.states.model_folds import counted_folds
from conatlas.pipeline.conshmm.states.segmentations import open_segmentation, segmented_bases, temporary_segmentation
from conatlas.pipeline.conshmm.states.stored_models import model_of, model_view
from conatlas.pipeline.io.source import Source


@dataclass(frozen=True, eq=False, repr=False)
class Segmentation:
    """What `segment` made. `enrich_states`, `compare_states` and `export_states` take it.

    Attributes
    ----------
    segments : DataFrame or None
        chrom, start, end (0-based and half-open, as in BED) and state (7 where the file has E7). None if they were
        streamed to a file or to the store; `export_states` reads them back.
    name : str or None
        Its name in the store, if it was stored.
    file : Path or None
        The BED file, if one was written.
    assembly : str
        The reference's.
    aligned_bases : int
        The reference's bases in the alignment's blocks.
    """

    segments: pd.DataFrame | None
    name: str | None
    file: Path | None
    assembly: str
    aligned_bases: int

    def __repr__(self) -> str:
        contents = f"{len(self.segments):,} segments" if self.segments is not None else self.name or self.file
        return f"Segmentation({contents}, from {self.aligned_bases:,} aligned bases of {self.assembly})"


@dataclass(frozen=True, eq=False, repr=False)
class StateEnrichments:
    """What `enrich_states` found.

    Attributes
    ----------
    folds : DataFrame
        state, "Genome %" (its percentage of the segmented bases), then a column of folds for each annotation.
    annotations : DataFrame
        annotation, bases (those that are segmented) and percent (of the segmented bases).
    segmented_bases : int
        The bases that have a state.
    name : str or None
        Its name in the store, if it was stored.
    figures : Figures
        The folds beside the model's emissions. Empty unless the segmentation and its model are stored.
    """

    folds: pd.DataFrame
    annotations: pd.DataFrame
    segmented_bases: int
    name: str | None
    figures: Figures

    def __repr__(self) -> str:
        return f"StateEnrichments({len(self.folds)} states, {len(self.annotations)} annotations)"


SegmentationLike: TypeAlias = Segmentation | TableLike
Annotations: TypeAlias = TableLike | Sequence[TableLike] | Mapping[str, pd.DataFrame]


def enrich_states(
    segmentation: SegmentationLike,
    annotations: Annotations,
    *,
    out: PathLike | None = None,
    save: bool = False,
    name: str = "",
    replace: bool = False,
    store: StoreLike = None,
) -> StateEnrichments:
    """Fold enrichment of each state for annotations, as ChromHMM's OverlapEnrichment gives it.

    Fold = (fraction of the annotation's bases that lie in the state) / (fraction of all segmented bases in the
    state). It describes, and is no test.

    Parameters
    ----------
    segmentation : Segmentation, str, path or DataFrame
        A result of `segment`, a stored name, a BED file, or the columns chrom, start, end and state.
    annotations : path, DataFrame, list of them, or dict of DataFrames
        BED, GTF, GFF3 or JGI GFF2 files, plain or gzip. A data frame has BED's chrom, start and end; a dict gives
        data frames their names.
    out : path, optional
        Write ChromHMM's table.
    save : bool
        Add the folds to the store, where they show beside their model's heatmap. The segmentation must be stored.
    name : str, optional
        Store them under this name. Default with `save`: the segmentation's, and -enrichments.
    replace : bool
        Replace a data set of the same name.
    store : Store or path, optional
        Default: CONATLAS_STORE, else your data directory.

    Returns
    -------
    StateEnrichments
    """
    files = _annotation_files(annotations)
    saves = save or bool(name)
    opened = ready_store(store)
    with (
        output(optional_path(out), [*files_among(*files), *segmentation_files(segmentation)]) as file,
        as_segmentation(opened, segmentation) as dataset,
    ):
        model = stored_model_of(opened, dataset) if saves else model_of(opened, dataset)
        result = enrich(dataset, files)
        if result.unplaced:
            say(f"Left out, since they overlap no segment: {', '.join(result.unplaced)}.")
        if file:
            file.write(result.text().encode())
        if saves:
            name = name or f"{dataset.name}-enrichments"
            save_enrichment(opened, name, result, segmentation=dataset, files=files, replace=replace)

    sizes = pd.DataFrame({"bases": result.overlap.sum().round().astype(int), "percent": result.annotation_percentages})
    return StateEnrichments(
        folds=result.table().reset_index(),
        annotations=sizes.rename_axis("annotation").reset_index(),
        segmented_bases=round(result.bases.sum()),
        name=name if saves else None,
        figures=Figures(lambda: _enrichment_heatmap(model, dataset, result)),
    )


def _annotation_files(annotations: Annotations) -> list[AnnotationFile]:
    if isinstance(annotations, Mapping):
        return [_bed_file(name, frame) for name, frame in annotations.items()]
    if isinstance(annotations, pd.DataFrame | str | os.PathLike):
        annotations = [annotations]
    return [_bed_file(FRAME_NAME, given) if isinstance(given, pd.DataFrame) else Path(given) for given in annotations]


def _bed_file(name: str, frame: pd.DataFrame) -> Source:
    if not isinstance(frame, pd.DataFrame):
        raise InputError("is not a data frame. Give files in a list: they go by their own names.", name)
    intervals = leading_columns(frame, ["chrom", "start", "end"])
    return Source(name, intervals.to_csv(sep="\t", header=False, index=False).encode())


def _enrichment_heatmap(model: Dataset | None, segmentation: Dataset, result: Enrichment) -> Iterator[Block]:
    if model:
        yield charts.heatmap_with_folds(model_view(model), [counted_folds(result, segmentation)], charts.WHOLE_MODEL)


def compare_states(
    first: SegmentationLike,
    second: SegmentationLike,
    *,
    chain: PathLike | None = None,
    all_pairs: bool = False,
    out: PathLike | None = None,
    store: StoreLike = None,
) -> pd.DataFrame:
    """Map each state of one segmentation to the other's state in which it is most enriched (Arneson et al. 2020).

    Parameters
    ----------
    first, second : Segmentation, str, path or DataFrame
        A result of `segment`, a stored name, a BED file, or the columns chrom, start, end and state.
    chain : path, optional
        A chain file from the first's assembly to the second's. Needed where they differ, except between GRCh37 and
        GRCh38, whose chains come with the published data.
    all_pairs : bool
        Give every pair of states with a base in common, and mark the `best`.
    out : path, optional
        Write the table as TSV.
    store : Store or path, optional
        Default: CONATLAS_STORE, else your data directory.

    Returns
    -------
    DataFrame
        state, other_state, fold, bases (in common) and share (their fraction of the first's state). Only bases
        that both segmentations cover count.
    """
    opened = ready_store(store)
    inputs = [*segmentation_files(first), *segmentation_files(second), *files_among(chain)]
    with (
        output(optional_path(out), inputs) as file,
        as_segmentation(opened, first) as first_dataset,
        as_segmentation(opened, second) as second_dataset,
    ):
        pairs = state_pairs(common_bases(first_dataset, second_dataset, optional_path(chain), opened))
        say(f"Compared {pairs['bases'].sum():,} of the first's {segmented_bases(first_dataset):,} bases.")
        if not all_pairs:
            pairs = pairs[pairs["best"]].drop(columns="best").reset_index(drop=True)
        if file:
            write_table(file, pairs)
    return pairs


@contextmanager
def as_segmentation(store: Store, given: SegmentationLike) -> Iterator[Dataset]:
    """A segmentation in any of its forms, as a data set. One that is not stored lasts only for the block."""
    if isinstance(given, str | os.PathLike):
        with open_segmentation(store, os.fspath(given)) as dataset:
            yield dataset
        return
    if isinstance(given, Segmentation) and given.name:
        yield store.get(given.name, "segmentation")
        return
    rows = given
    assembly = None
    if isinstance(given, Segmentation):
        rows = given.file or given.segments
        assembly = given.assembly
    with bed_stream(rows) as (file, stream), temporary_segmentation(store, file, stream, assembly) as dataset:
        yield dataset


def segmentation_files(given: SegmentationLike) -> list[Path]:
    """Its file, if it may have one, which no output may overwrite."""
    return files_among(given.file if isinstance(given, Segmentation) else given)


def segments_frame(blocks: Iterable[Segments]) -> pd.DataFrame:
    """All the segments in memory, as chrom, start, end and state."""
    frames = [pd.DataFrame(block._asdict()) for block in blocks]
    return pd.concat(frames, ignore_index=True).astype({"start": "int64", "end": "int64", "state": "int64"})
