"""How much more often than by chance an annotation's bases lie in each state."""

import io
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from conatlas.data.dataset import Dataset
from conatlas.data.derived import derived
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
from conatlas.pipeline.genome.genes.parts import fullest_gene_models, gene_parts
from conatlas.pipeline.io.enrichments import annotation_label
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.state_model import MAX_STATES
from conatlas.pipeline.io.stream import checksum

AnnotationFile: TypeAlias = Path | Source
_counting_genes = threading.Lock()  # so that the callbacks of one page view make one pass between them


@dataclass(frozen=True, eq=False)
class Enrichment:
    """The bases that states and annotations have in common."""

    bases: pd.Series  # by state, of those in use
    overlap: pd.DataFrame  # states x annotations, in bases
    features: pd.Series  # by annotation: see `effective_number`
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


class GeneEnrichments(NamedTuple):
    """A segmentation's overlap with the parts of genes, and the gene models that they are from."""

    enrichment: Enrichment
    gene_models: Dataset


def effective_number(lengths: np.ndarray) -> float:
    """How many independent features intervals of these lengths are worth: (sum of lengths)² / sum of their squares.

    This is Kish's effective sample size. The bases of one interval tend to share their states, so an interval counts
    once, and a few long ones outweigh many short ones. Equal lengths give their number.
    """
    return float(lengths.sum() ** 2 / (lengths**2).sum())


def overlap_enrichment(blocks: Iterable[Segments], annotations: Mapping[str, Intervals]) -> Enrichment:
    """Count in one pass over the segments. Each annotation's intervals are merged, and keyed by `sequence_key`."""
    cumulative_bases = {
        name: {key: corners(intervals) for key, intervals in by_sequence.items()}
        for name, by_sequence in annotations.items()
    }
    bases = np.zeros(MAX_STATES + 1)
    overlap = {name: np.zeros(MAX_STATES + 1) for name in annotations}
    segmented_lengths = {
        name: {key: np.zeros(len(intervals)) for key, intervals in by_sequence.items()}
        for name, by_sequence in annotations.items()
    }
    for block in blocks:
        bases += np.bincount(block.state, block.end - block.start, len(bases))
        key = sequence_key(block.chrom)
        cumulative_segmented = corners(np.column_stack([block.start, block.end]).astype(float))
        for name, by_sequence in cumulative_bases.items():
            if key not in by_sequence:
                continue
            intervals = annotations[name][key]
            near = _overlapping(intervals, block)
            if near.start < near.stop:
                overlap[name] += np.bincount(block.state, _annotated_bases(block, *by_sequence[key]), len(bases))
                before_start, before_end = np.interp(intervals[near], *cumulative_segmented).T
                segmented_lengths[name][key][near] += before_end - before_start

    in_use = bases > 0
    table = pd.DataFrame(overlap).rename_axis("state")[in_use]
    placed = table.sum() > 0
    features = {
        name: effective_number(np.concatenate(list(segmented_lengths[name].values()))) for name in table.columns[placed]
    }
    return Enrichment(
        bases=pd.Series(bases[in_use], table.index),
        overlap=table.loc[:, placed],
        features=pd.Series(features, dtype=float),
        unplaced=table.columns[~placed].tolist(),
    )


def _overlapping(intervals: np.ndarray, block: Segments) -> slice:
    """The rows that reach into the block's span."""
    edges = intervals.ravel()
    return slice(np.searchsorted(edges, block.start[0], "right") // 2, (np.searchsorted(edges, block.end[-1]) + 1) // 2)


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


def gene_enrichments(store: Store, segmentation: Dataset) -> GeneEnrichments | None:
    """A stored segmentation's overlap with exons, CDS, genes, TSS, TES and TSS ±2 kb. None if no gene is on it.

    The genes are those of the store's fullest gene models of its assembly. The first call makes one pass over the
    segments, and keeps the counts with the segmentation. Whatever stores one should make that call, so that no page
    has to wait for it.
    """
    assembly = segmentation.manifest.assembly
    if not assembly:
        return None
    models = fullest_gene_models(store, assembly, SegmentReader(segmentation).chromosomes)
    if models is None:
        return None
    with _counting_genes:
        result = _in_genes(segmentation, models)
    return None if result.overlap.empty else GeneEnrichments(result, models)


@lru_cache(maxsize=16)
def _in_genes(segmentation: Dataset, models: Dataset) -> Enrichment:
    def count() -> dict[str, Any]:
        reader = SegmentReader(segmentation)
        result = overlap_enrichment(reader, gene_parts(models, reader.chromosomes))
        return {
            "states": result.bases.index.tolist(),
            "bases": result.bases.tolist(),
            "overlap": result.overlap.to_dict("list"),
            "features": result.features.to_dict(),
            "unplaced": result.unplaced,
        }

    counts = derived(segmentation, "gene-overlap", count, made_with=models)
    states = pd.Index(counts["states"], name="state")
    return Enrichment(
        bases=pd.Series(counts["bases"], states),
        overlap=pd.DataFrame(counts["overlap"], states),
        features=pd.Series(counts["features"], dtype=float),
        unplaced=counts["unplaced"],
    )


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
        "annotations": result.features.rename(annotation_label).rename_axis("annotation").reset_index(name="features"),
    }
    return store.put(name, manifest, tables, replace=replace)
