"""How much more often than by chance an annotation's bases lie in each state."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError, some
from conatlas.data.intervals import SegmentReader, Segments
from conatlas.data.manifest import Credit, Links, Manifest
from conatlas.data.messages import hint
from conatlas.data.store import Store
from conatlas.data.tsv import to_tsv
from conatlas.pipeline.conshmm.states.view import model_of
from conatlas.pipeline.core.chromosomes import sequence_key
from conatlas.pipeline.core.intervals import Intervals, corners
from conatlas.pipeline.genome.annotation_sets import annotations_for, opened
from conatlas.pipeline.io.enrichments import annotation_label
from conatlas.pipeline.io.state_model import MAX_STATES
from conatlas.pipeline.io.stream import checksum


@dataclass(frozen=True, eq=False)
class Enrichment:
    bases: pd.Series  # by state, of those in use
    overlap: pd.DataFrame  # states x annotations, in bases
    unplaced: list[str]  # annotations that overlap nothing

    @property
    def folds(self) -> pd.DataFrame:
        """(share of the annotation's bases in the state) / (share of all bases in it): ChromHMM's OverlapEnrichment.

        Only segmented bases count, in both. It describes, and is no test: neighbouring bases are not independent.
        """
        return (self.overlap / self.overlap.sum()).div(self.bases / self.bases.sum(), axis=0)

    def text(self) -> str:
        """ChromHMM's layout. The last row is each annotation's percentage of the bases."""
        table = pd.concat([100 * self.bases.rename("Genome %") / self.bases.sum(), self.folds], axis=1)
        table.loc["Base"] = [100, *(100 * self.overlap.sum() / self.bases.sum())]
        return to_tsv(table.map("{:.5f}".format).rename_axis("state (Emission order)").reset_index())


def overlap_enrichment(blocks: Iterable[Segments], annotations: Mapping[str, Intervals]) -> Enrichment:
    bends = {(name, key): corners(own) for name, intervals in annotations.items() for key, own in intervals.items()}
    bases, overlap = np.zeros(MAX_STATES + 1), {name: np.zeros(MAX_STATES + 1) for name in annotations}
    for chrom, start, end, state in blocks:
        bases += np.bincount(state, end - start, len(bases))
        for name in annotations:
            if (own := bends.get((name, sequence_key(chrom)))) is not None:
                first, last = np.searchsorted(own[0], [start[0], end[-1]])
                at, before = (values[max(first - 1, 0) : last + 1] for values in own)
                overlap[name] += np.bincount(
                    state, np.interp(end, at, before) - np.interp(start, at, before), len(bases)
                )
    table = pd.DataFrame(overlap).rename_axis("state")[bases > 0]
    placed = table.sum() > 0
    return Enrichment(pd.Series(bases[bases > 0], table.index), table.loc[:, placed], table.columns[~placed].tolist())


def enrich(segmentation: Dataset, paths: Sequence[Path]) -> Enrichment:
    annotations = annotations_for(segmentation, opened(paths))
    reader = SegmentReader(segmentation)
    result = overlap_enrichment(reader, annotations)
    if result.overlap.empty:
        theirs = dict.fromkeys(key for intervals in annotations.values() for key in intervals)
        raise InputError(
            f"No annotation overlaps the segmentation. It is on {some(reader.chromosomes)}, and they are on "
            f"{some(theirs)}. Check the assembly and the sequences' names."
        )
    return result


def stored_model_of(store: Store, segmentation: Dataset) -> Dataset:
    """The model beside which a segmentation's enrichments would be shown."""
    if model := model_of(store, segmentation):
        return model
    raise InputError(f"belongs to no model in the store. Write the table to a file{hint('out')}.", segmentation.title)


def save_enrichment(
    store: Store, name: str, segmentation: Dataset, paths: Sequence[Path], result: Enrichment, *, overwrite: bool
) -> Dataset:
    """Store the folds, to be shown beside the model that the segmentation names."""
    of = segmentation.manifest
    model = stored_model_of(store, segmentation)
    facts = {"model_digest": of.parameters["model_digest"], "excerpt": of.parameters.get("excerpt", False)}
    manifest = Manifest(
        "enrichment",
        name,
        Credit(f"{segmentation.name} against {some(path.name for path in paths)}"),
        assembly=of.assembly,
        inputs={path.name: checksum(path) for path in paths},
        parameters=facts | {"bases": int(result.bases.sum())},
        links=Links((segmentation.name, model.name)),
    )
    folds = result.folds.rename(columns=annotation_label).reset_index()
    tables = {
        "enrichments": folds.melt("state", var_name="annotation", value_name="fold"),
        "shares": (result.bases / result.bases.sum()).rename("share").reset_index(),
    }
    return store.put(name, manifest, tables, replace=overwrite)
