"""Segmentations in the store."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.intervals import Segments, in_order, write_segments
from conatlas.data.manifest import Credit, Manifest
from conatlas.data.store import Store
from conatlas.pipeline.io.segments import read_segments
from conatlas.pipeline.io.state_model import MAX_STATES


def save_segmentation(
    store: Store,
    name: str,
    manifest: Manifest,
    blocks: Iterable[Segments],
    states: int,
    sizes: pd.Series | None = None,
    *,
    overwrite: bool = False,
) -> Dataset:
    bases, runs = np.zeros(states + 1, dtype=np.int64), np.zeros(states + 1, dtype=np.int64)

    def tally(block: Segments) -> Segments:
        bases[:] += np.bincount(block.state, block.end - block.start, states + 1).astype(np.int64)
        runs[:] += np.bincount(block.state, minlength=states + 1)
        return block

    with store.draft(name, manifest, replace=overwrite) as draft:
        write_segments(draft, map(tally, blocks), next(iter(manifest.inputs), name))
        draft.write("coverage", pd.DataFrame({"state": np.arange(states + 1), "bases": bases, "segments": runs})[1:])
        if sizes is not None:
            draft.write("sequences", sizes.rename("size").rename_axis("chrom").reset_index())
    return store.get(name, "segmentation")


def import_segmentation(
    store: Store, name: str, manifest: Manifest, bed: tuple[str, IO[bytes]], states: int, *, overwrite: bool = False
) -> Dataset:
    with store.scratch() as scratch:
        blocks = in_order(read_segments(bed[1], bed[0], states), scratch)
        return save_segmentation(store, name, manifest, blocks, states, None, overwrite=overwrite)


@contextmanager
def open_segmentation(store: Store, given: str) -> Iterator[Dataset]:
    """A stored segmentation by name, or a BED file, which is sorted and checked in a store of its own."""
    if not store.means_file(given):
        yield store.get(given, "segmentation")
        return
    path = Path(given)
    manifest = Manifest("segmentation", path.name, Credit(path.name), inputs={path.name: ""})
    with store.scratch() as scratch, path.open("rb") as file:
        yield import_segmentation(Store(scratch), "bed", manifest, (path.name, file), MAX_STATES)


def segmented_bases(segmentation: Dataset) -> int:
    return int(queries.table(segmentation, "coverage")["bases"].sum())
