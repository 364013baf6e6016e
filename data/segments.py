"""A segmentation's runs of one state, on disk."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.positional import chromosome_writer, positional, sorted_frames
from conatlas.data.schemas import SCHEMAS
from conatlas.data.store import Draft

TABLE = SCHEMAS["segmentation"]["segments"]
# Positions rise by a few bases a row, so their differences take a few bits.
ENCODING = {
    "column_encoding": dict.fromkeys(("start", "end"), "DELTA_BINARY_PACKED"),
    "use_dictionary": ["chrom", "state"],
}
KEPT_GROUPS = 16


class Segments(NamedTuple):
    """Some consecutive rows of one chromosome."""

    chrom: str
    start: np.ndarray
    end: np.ndarray
    state: np.ndarray


def in_order(frames: Iterable[pd.DataFrame], scratch: Path) -> Iterator[Segments]:
    """Rows in any order, checked against the schema and sorted. `scratch` takes what memory cannot."""
    for rows in sorted_frames(map(TABLE.check, frames), scratch):
        yield Segments(
            rows["chrom"].iloc[0], rows["start"].to_numpy(), rows["end"].to_numpy(), rows["state"].to_numpy()
        )


def write_segments(draft: Draft, blocks: Iterable[Segments], file: str) -> None:
    """Each block becomes a row group. Intervals that overlap are refused."""
    for chrom, on_chromosome in groupby(blocks, key=lambda block: block.chrom):
        with chromosome_writer(draft, "segments", chrom, **ENCODING) as writer:
            reached = 0
            for _, start, end, state in on_chromosome:
                overlap = start < np.r_[reached, end[:-1]]
                if overlap.any():
                    raise InputError(f"two intervals overlap at {chrom}:{start[overlap][0] + 1:,}. Keep one.", file)
                writer.write_table(pa.table([pa.repeat(chrom, len(start)), start, end, state], schema=writer.schema))
                reached = end[-1]


class SegmentReader:
    """A stored segmentation. Iterating gives every row group in turn."""

    def __init__(self, dataset: Dataset) -> None:
        self.table = positional(dataset, "segments")
        self.chromosomes = self.table.chromosomes
        self.span = self.table.span
        self.group = lru_cache(KEPT_GROUPS)(self._read)

    def _read(self, chrom: str, group: int) -> Segments:
        rows = self.table.read(chrom, [group], ["start", "end", "state"])
        return Segments(chrom, *(column.to_numpy() for column in rows.columns))

    def __iter__(self) -> Iterator[Segments]:
        for chrom in self.chromosomes:
            for group in self.table.groups(chrom):
                yield self._read(chrom, group)

    def states(self, chrom: str, start: int, end: int) -> np.ndarray:
        """Each base's state, and 0 where there is none."""
        # The state is added where a segment starts and taken off where it ends, so the running sum is the state.
        steps = np.zeros(end - start + 1, np.int16)
        for group in self.table.groups(chrom, start, end):
            block = self.group(chrom, group)
            rows = slice(np.searchsorted(block.end, start, "right"), np.searchsorted(block.start, end))
            steps[np.maximum(block.start[rows], start) - start] += block.state[rows]
            steps[np.minimum(block.end[rows], end) - start] -= block.state[rows]
        return np.cumsum(steps[:-1], dtype=np.int16)
