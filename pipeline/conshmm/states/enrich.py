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
from conatlas.data.derived import derived_by_chromosome
from conatlas.data.errors import InputError, some
from conatlas.data.manifest import Credit, Links, Manifest
from conatlas.data.messages import hint
from conatlas.data.segments import SegmentReader, Segments
from conatlas.data.store import Store
from conatlas.data.tsv import to_tsv
from conatlas.pipeline.conshmm.states.segmentations import bases_by_state
from conatlas.pipeline.conshmm.states.stored_models import model_of
from conatlas.pipeline.core.chromosomes import sequence_key
from conatlas.pipeline.core.intervals import NOWHERE, Intervals, corners
from conatlas.pipeline.genome.annotation_sets import annotations_for
from conatlas.pipeline.genome.genes.parts import fullest_gene_models, gene_parts
from conatlas.pipeline.io.annotations import GENE_PARTS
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
    features: pd.Series  # by annotation: see `_enrichment`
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


class _Counts(NamedTuple):
    """What a pass over segments finds. Those of different chromosomes add up."""

    bases: np.ndarray  # by state
    overlap: np.ndarray  # annotations x states, in bases
    squares: np.ndarray  # by annotation: the sum over its intervals of (segmented bases in the interval)²


def overlap_enrichment(blocks: Iterable[Segments], annotations: Mapping[str, Intervals]) -> Enrichment:
    """Count in one pass over the segments. Each annotation's intervals are merged, and keyed by `sequence_key`."""
    return _enrichment(_count(blocks, list(annotations.values()), MAX_STATES), list(annotations))


def _enrichment(counts: _Counts, annotations: Sequence[str]) -> Enrichment:
    """An annotation is worth (sum of its intervals' lengths)² / (sum of their squares) independent features.

    This is Kish's effective sample size. The bases of one interval tend to share their states, so an interval counts
    once, and a few long ones outweigh many short ones. Equal lengths give their number.
    """
    in_use = counts.bases > 0
    table = pd.DataFrame(counts.overlap.T, columns=annotations).rename_axis("state")[in_use]
    placed = table.sum() > 0
    return Enrichment(
        bases=pd.Series(counts.bases[in_use], table.index),
        overlap=table.loc[:, placed],
        features=(table.sum() ** 2 / counts.squares)[placed],
        unplaced=table.columns[~placed].tolist(),
    )


def _count(blocks: Iterable[Segments], annotations: Sequence[Intervals], states: int) -> _Counts:
    cumulative_bases = [{key: corners(rows) for key, rows in intervals.items()} for intervals in annotations]
    segmented_lengths = [{key: np.zeros(len(rows)) for key, rows in intervals.items()} for intervals in annotations]
    bases = np.zeros(states + 1)
    overlap = np.zeros((len(annotations), states + 1))
    for block in blocks:
        bases += np.bincount(block.state, block.end - block.start, len(bases))
        key = sequence_key(block.chrom)
        cumulative_segmented = corners(np.column_stack([block.start, block.end]).astype(float))
        for number, intervals in enumerate(annotations):
            rows = intervals.get(key, NOWHERE)
            near = _overlapping(rows, block)
            if near.start < near.stop:
                annotated = _annotated_bases(block, *cumulative_bases[number][key])
                overlap[number] += np.bincount(block.state, annotated, len(bases))
                before_start, before_end = np.interp(rows[near], *cumulative_segmented).T
                segmented_lengths[number][key][near] += before_end - before_start
    squares = [sum(lengths @ lengths for lengths in by_sequence.values()) for by_sequence in segmented_lengths]
    return _Counts(bases, overlap, np.array(squares, dtype=float))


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

    The genes are those of the store's fullest gene models of its assembly. Each chromosome is read once, and its
    counts are kept with the segmentation. Whatever stores one should make the first call, so that no page has to wait.
    A segmentation of exons only gives None too, since its bases are no background for genes.
    """
    assembly = segmentation.manifest.assembly
    if not assembly or segmentation.manifest.parameters.get("exons_only"):
        return None
    models = fullest_gene_models(store, assembly, SegmentReader(segmentation).chromosomes)
    if models is None:
        return None
    with _counting_genes:
        result = _in_genes(segmentation, models)
    return None if result.overlap.empty else GeneEnrichments(result, models)


@lru_cache(maxsize=16)
def _in_genes(segmentation: Dataset, models: Dataset) -> Enrichment:
    bases = np.r_[0.0, bases_by_state(segmentation).sort_index()]
    states = len(bases) - 1

    def count(chromosomes: list[str]) -> dict[str, Any]:
        reader = SegmentReader(segmentation)
        parts = gene_parts(models, chromosomes)
        found = dict.fromkeys(chromosomes)
        for chrom in chromosomes:
            key = sequence_key(chrom)
            if key in parts["Genes"]:
                blocks = (reader.group(chrom, group) for group in reader.table.groups(chrom))
                counts = _count(blocks, [{key: parts[part].get(key, NOWHERE)} for part in GENE_PARTS], states)
                found[chrom] = {"overlap": counts.overlap.tolist(), "squares": counts.squares.tolist()}
        return found

    by_chromosome = derived_by_chromosome(segmentation, "segments", "gene-overlap", count, made_with=models)
    with_genes = [counts for counts in by_chromosome.values() if counts]
    overlap = np.sum([counts["overlap"] for counts in with_genes], axis=0)
    squares = np.sum([counts["squares"] for counts in with_genes], axis=0)
    return _enrichment(_Counts(bases, overlap, squares), GENE_PARTS)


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
