"""A segmentation's runs of one state on disk, and their bases counted in bins."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.positional import chromosome_writer, positional
from conatlas.data.sorting import regrouped
from conatlas.data.store import ROW_GROUP, Draft

# Positions rise by a few bases a row, so their differences take a few bits.
ENCODING = {
    "column_encoding": dict.fromkeys(("start", "end"), "DELTA_BINARY_PACKED"),
    "use_dictionary": ["chrom", "state"],
    "write_statistics": ["start", "end"],
}
KEPT_GROUPS = 16
BINS = "bins_10kb"
BIN_WIDTH = 10_000
BINS_AT_ONCE = 1000


class Segments(NamedTuple):
    """Some consecutive rows of one chromosome."""

    chrom: str
    start: np.ndarray
    end: np.ndarray
    state: np.ndarray

    def within(self, start: int, end: int) -> "Segments":
        """Those that reach into the interval, cut at its ends."""
        rows = slice(np.searchsorted(self.end, start, "right"), np.searchsorted(self.start, end))
        starts = np.maximum(self.start[rows], start)
        ends = np.minimum(self.end[rows], end)
        return Segments(self.chrom, starts, ends, self.state[rows])

    def bases_in_bins(self, edges: np.ndarray, states: int) -> np.ndarray:
        """Bins x states from 0: the bases between each two `edges`, which are evenly spaced."""
        _, start, end, state = self.within(edges[0], edges[-1])
        counts = np.zeros((len(edges) - 1, states + 1), np.int64)
        if not len(start):
            return counts
        # A segment is cut at each edge that it crosses, so that every piece lies in one bin.
        row = np.searchsorted(start, edges) - 1
        is_crossed = (row >= 0) & (edges < end[row])
        row = row[is_crossed]
        start = np.insert(start, row + 1, edges[is_crossed])
        end = np.insert(end, row, edges[is_crossed])
        state = np.insert(state, row, state[row])
        cells = (start - edges[0]) // (edges[1] - edges[0]) * (states + 1) + state
        return np.bincount(cells, end - start, counts.size).astype(np.int64).reshape(counts.shape)


def write_segments(draft: Draft, blocks: Iterable[Segments], file: str) -> None:
    """Each block becomes a row group. Intervals that overlap are refused. A large chromosome also gets its bins."""
    for chrom, on_chromosome in groupby(blocks, key=lambda block: block.chrom):
        rows = 0
        with chromosome_writer(draft, "segments", chrom, **ENCODING) as writer:
            reached = 0
            for _, start, end, state in on_chromosome:
                overlap = start < np.r_[reached, end[:-1]]
                if overlap.any():
                    raise InputError(f"two intervals overlap at {chrom}:{start[overlap][0] + 1:,}. Keep one.", file)
                writer.write_table(pa.table([pa.repeat(chrom, len(start)), start, end, state], schema=writer.schema))
                reached = end[-1]
                rows += len(start)
        if rows > ROW_GROUP:  # fewer are counted as quickly as bins are read
            with pq.ParquetFile(writer.where) as written:
                _write_bins(draft, chrom, _read_back(written, chrom))


def _read_back(file: pq.ParquetFile, chrom: str) -> Iterator[Segments]:
    for group in range(file.num_row_groups):
        rows = file.read_row_group(group, ["start", "end", "state"], use_threads=False)
        yield Segments(chrom, *(column.to_numpy() for column in rows.columns))


def _write_bins(draft: Draft, chrom: str, blocks: Iterable[Segments]) -> None:
    with chromosome_writer(draft, BINS, chrom, **ENCODING) as writer:
        for rows in regrouped(_summed_across_blocks(_bin_rows(blocks)), ROW_GROUP):
            start = rows["start"].to_numpy()
            columns = [pa.repeat(chrom, len(rows)), start, start + BIN_WIDTH, rows["state"], rows["bases"]]
            writer.write_table(pa.table(columns, schema=writer.schema))


def _bin_rows(blocks: Iterable[Segments]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Some bins' starts, and their counts as bins x states. The last bin of one block may be the first of the next."""
    for block in blocks:
        states = int(block.state.max())
        while len(block.start):
            first = block.start[0] // BIN_WIDTH
            last = min((block.end[-1] - 1) // BIN_WIDTH, first + BINS_AT_ONCE)
            edges = np.arange(first, last + 2) * BIN_WIDTH
            yield edges[:-1], block.bases_in_bins(edges, states)
            block = block.within(edges[-1], max(edges[-1], block.end[-1]))


def _summed_across_blocks(parts: Iterable[tuple[np.ndarray, np.ndarray]]) -> Iterator[pa.Table]:
    """A row of start, state and bases for each state that a bin has."""
    open_bin = None
    for starts, counts in parts:
        bins, state = np.nonzero(counts)
        rows = pa.table({"start": starts[bins], "state": state, "bases": counts[bins, state]})
        if open_bin is not None:
            rows = pa.concat_tables([open_bin, rows])
            rows = rows.group_by(["start", "state"], use_threads=False).aggregate([("bases", "sum")])
            rows = rows.rename_columns({"bases_sum": "bases"}).sort_by([("start", "ascending"), ("state", "ascending")])
        finished = np.searchsorted(rows["start"].to_numpy(), starts[-1])
        yield rows.slice(0, finished)
        open_bin = rows.slice(finished)
    if open_bin is not None:
        yield open_bin


class SegmentReader:
    """A stored segmentation. Iterating gives every row group in turn."""

    def __init__(self, dataset: Dataset) -> None:
        self.table = positional(dataset, "segments")
        self._bins = positional(dataset, BINS)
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
            block = self.group(chrom, group).within(start, end)
            steps[block.start - start] += block.state
            steps[block.end - start] -= block.state
        return np.cumsum(steps[:-1], dtype=np.int16)

    def bases_in_bins(self, chrom: str, edges: np.ndarray, states: int) -> np.ndarray:
        """Bins x states from 0: the bases between each two `edges`, which are evenly spaced.

        Stored bins are added up where they fit the edges. Otherwise, as in a store of release 0.3, segments are.
        """
        counts = np.zeros((len(edges) - 1, states + 1), np.int64)
        if chrom not in self._bins.chromosomes or (edges % BIN_WIDTH).any():
            for group in self.table.groups(chrom, edges[0], edges[-1]):
                counts += self.group(chrom, group).bases_in_bins(edges, states)
            return counts
        for group in self._bins.groups(chrom, edges[0], edges[-1]):
            rows = self._bins.read(chrom, [group], ["start", "state", "bases"])
            start, state, bases = (column.to_numpy() for column in rows.columns)
            shown = slice(*np.searchsorted(start, edges[[0, -1]]))
            bins = (start[shown] - edges[0]) // (edges[1] - edges[0])
            np.add.at(counts.ravel(), bins * (states + 1) + state[shown], bases[shown])
        return counts
