"""Segmentations in the store."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.manifest import Credit, Manifest
from conatlas.data.segments import Segments, write_segments
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.states.segment_order import NotSortedError, as_they_come, sorted_on_disk
from conatlas.pipeline.core.assemblies import check_accessions
from conatlas.pipeline.io.segments import read_segments
from conatlas.pipeline.io.state_model import MAX_STATES


def save_segmentation(
    store: Store,
    name: str,
    manifest: Manifest,
    blocks: Iterable[Segments],
    *,
    states: int,
    sizes: pd.Series | None = None,
    replace: bool = False,
) -> Dataset:
    """Write sorted segments as they come, and count each state's bases. `sizes` are the chromosomes'."""
    bases = np.zeros(states + 1, dtype=np.int64)
    segments = np.zeros(states + 1, dtype=np.int64)

    def counted(block: Segments) -> Segments:
        check_accessions([block.chrom], manifest.assembly or "", first_input)
        bases[:] += np.bincount(block.state, block.end - block.start, states + 1).astype(np.int64)
        segments[:] += np.bincount(block.state, minlength=states + 1)
        return block

    first_input = next(iter(manifest.inputs), name)
    with store.draft(name, manifest, replace=replace) as draft:
        write_segments(draft, map(counted, blocks), first_input)
        coverage = pd.DataFrame({"state": np.arange(states + 1), "bases": bases, "segments": segments})
        draft.write("coverage", coverage[1:])
        if sizes is not None:
            draft.write("sequences", sizes.rename("size").rename_axis("chrom").reset_index())
    return store.get(name, "segmentation")


def import_segmentation(
    store: Store, name: str, manifest: Manifest, file: str, stream: IO[bytes], *, states: int
) -> Dataset:
    """Store a BED file. Sorted rows are written as they come. Others are read a second time, and sorted on disk."""
    frames = read_segments(stream, file, states)  # kept to the end, since a reader that is dropped closes the stream
    with suppress(NotSortedError):
        return save_segmentation(store, name, manifest, as_they_come(frames, file), states=states)
    stream.seek(0)
    with store.scratch() as scratch:
        blocks = sorted_on_disk(read_segments(stream, file, states), file, scratch)
        return save_segmentation(store, name, manifest, blocks, states=states)


@contextmanager
def temporary_segmentation(
    store: Store, file: str, stream: IO[bytes], assembly: str | None = None
) -> Iterator[Dataset]:
    """A BED file as a data set, sorted and checked in a scratch store that goes afterwards."""
    manifest = Manifest("segmentation", file, Credit(file), assembly=assembly, inputs={file: ""})
    with store.scratch() as scratch:
        yield import_segmentation(Store(scratch), "bed", manifest, file, stream, states=MAX_STATES)


@contextmanager
def open_segmentation(store: Store, given: str) -> Iterator[Dataset]:
    """A stored segmentation by its name, or a BED file by its path."""
    if not store.means_file(given):
        yield store.get(given, "segmentation")
        return
    path = Path(given)
    with path.open("rb") as stream, temporary_segmentation(store, path.name, stream) as segmentation:
        yield segmentation


def bases_by_state(segmentation: Dataset) -> pd.Series:
    """Indexed by state. A state that is never used has 0."""
    return queries.table(segmentation, "coverage").set_index("state")["bases"]


def segmented_bases(segmentation: Dataset) -> int:
    """How many bases have a state."""
    return int(bases_by_state(segmentation).sum())
