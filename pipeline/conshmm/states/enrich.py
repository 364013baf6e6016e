"""How much more often than by chance an annotation's bases lie in each state."""

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TypeAlias

import numpy as np
import pandas as pd

from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError, some
from conatlas.data.manifest import Credit, Links, Manifest
from conatlas.data.messages import hint
from conatlas.data.segments import SegmentReader, Segments
from conatlas.data.store import Store
from conatlas.data.tsv import to_tsv
from conatlas.pipeline.conshmm.states.stored_models import model_of
from conatlas.pipeline.core.chromosomes import sequence_key
from conatlas.pipeline.core.intervals import Intervals, corners
from conatlas.pipeline.genome.annotation_sets import annotations_for
from conatlas.pipeline.io.enrichments import annotation_label
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.state_model import MAX_STATES
from conatlas.pipeline.io.stream import checksum

AnnotationFile: TypeAlias = Path | Source


@dataclass(frozen=True, eq=False)
class Enrichment:
    """The bases that states and annotations have in common."""

    bases: pd.Series  # by state, of those in use
    overlap: pd.DataFrame  # states x annotations, in bases
    unplaced: list[str]  # annotations that overlap nothing

    @property
    def folds(self) -> pd.DataFrame:
        """(fraction of the annotation's bases in the state) / (fraction of all bases in it), as states x annotations.

        This is ChromHMM's OverlapEnrichment. Only segmented bases count, in both fractions. It describes, and is no
        test: neighbouring bases are not independent.
        """
        return (self.overlap / self.overlap.sum()).div(self.bases / self.bases.sum(), axis=0)

    @property
    def annotation_percentages(self) -> pd.Series:
        """Each annotation's percentage of the segmented bases."""
        return 100 * self.overlap.sum() / self.bases.sum()

    def table(self) -> pd.DataFrame:
        """By state: its percentage of the bases, then its folds."""
        state_percentages = 100 * self.bases.rename("Genome %") / self.bases.sum()
        return pd.concat([state_percentages, self.folds], axis=1)

    def text(self) -> str:
        """ChromHMM's layout, whose last row holds the annotations' percentages."""
        table = self.table()
        table.loc["Base"] = [100, *self.annotation_percentages]
        return to_tsv(table.map("{:.5f}".format).rename_axis("state (Emission order)").reset_index())


def overlap_enrichment(blocks: Iterable[Segments], annotations: Mapping[str, Intervals]) -> Enrichment:
    """Count in one pass over the segments. Each annotation's intervals are merged, and keyed by `sequence_key`."""
    cumulative_bases = {
        name: {key: corners(intervals) for key, intervals in by_sequence.items()}
        for name, by_sequence in annotations.items()
    }
    bases = np.zeros(MAX_STATES + 1)
    overlap = {name: np.zeros(MAX_STATES + 1) for name in annotations}
    for block in blocks:
        bases += np.bincount(block.state, block.end - block.start, len(bases))
        key = sequence_key(block.chrom)
        for name, by_sequence in cumulative_bases.items():
            if key in by_sequence:
                overlap[name] += np.bincount(block.state, _annotated_bases(block, *by_sequence[key]), len(bases))

    in_use = bases > 0
    table = pd.DataFrame(overlap).rename_axis("state")[in_use]
    placed = table.sum() > 0
    return Enrichment(
        bases=pd.Series(bases[in_use], table.index),
        overlap=table.loc[:, placed],
        unplaced=table.columns[~placed].tolist(),
    )


def _annotated_bases(block: Segments, positions: np.ndarray, bases_before: np.ndarray) -> np.ndarray:
    """In each segment: the annotation's bases before its end, less those before its start."""
    first, last = np.searchsorted(positions, [block.start[0], block.end[-1]])
    near = slice(max(first - 1, 0), last + 1)
    before_end = np.interp(block.end, positions[near], bases_before[near])
    before_start = np.interp(block.start, positions[near], bases_before[near])
    return before_end - before_start


def enrich(segmentation: Dataset, files: Sequence[AnnotationFile]) -> Enrichment:
    """Lay BED files or gene models over a segmentation. At least one must overlap it."""
    annotations = annotations_for(segmentation, _opened(files))
    reader = SegmentReader(segmentation)
    result = overlap_enrichment(reader, annotations)
    if result.overlap.empty:
        their_sequences = dict.fromkeys(key for intervals in annotations.values() for key in intervals)
        raise InputError(
            f"No annotation overlaps the segmentation. It is on {some(reader.chromosomes)}, and they are on "
            f"{some(their_sequences)}. Check the assembly and the sequences' names."
        )
    return result


def _opened(files: Iterable[AnnotationFile]) -> Iterator[tuple[str, IO[bytes]]]:
    for file in files:
        with io.BytesIO(file.data) if isinstance(file, Source) else file.open("rb") as stream:
            yield file.name, stream


def stored_model_of(store: Store, segmentation: Dataset) -> Dataset:
    """The model beside which a segmentation's enrichments would be shown."""
    model = model_of(store, segmentation)
    if model is None:
        cause = f"belongs to no model in the store. Write the table to a file{hint('out')}."
        raise InputError(cause, segmentation.title)
    return model


def save_enrichment(
    store: Store,
    name: str,
    result: Enrichment,
    *,
    segmentation: Dataset,
    files: Sequence[AnnotationFile],
    replace: bool,
) -> Dataset:
    """Store the folds, to be shown beside the model that the segmentation names."""
    model = stored_model_of(store, segmentation)
    checksums: dict[str, str] = {}
    for file in files:
        checksums |= file.checksum() if isinstance(file, Source) else {file.name: checksum(file)}
    facts = segmentation.manifest.parameters
    manifest = Manifest(
        "enrichment",
        name,
        Credit(f"{segmentation.name} against {some(file.name for file in files)}"),
        assembly=segmentation.manifest.assembly,
        inputs=checksums,
        parameters={
            "model_digest": facts["model_digest"],
            "excerpt": facts.get("excerpt", False),
            "bases": int(result.bases.sum()),
        },
        links=Links((segmentation.name, model.name)),
    )
    folds = result.folds.rename(columns=annotation_label).reset_index()
    tables = {
        "enrichments": folds.melt("state", var_name="annotation", value_name="fold"),
        "shares": (result.bases / result.bases.sum()).rename("share").reset_index(),
    }
    return store.put(name, manifest, tables, replace=replace)
