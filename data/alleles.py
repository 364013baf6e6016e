"""The per-base table of an allele-specific data set, and its bins."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from conatlas.data.dataset import Dataset
from conatlas.data.positional import chromosome_writer, positional
from conatlas.data.schemas import SCHEMAS
from conatlas.data.store import Draft

BASES = "ACGTN"
UNKNOWN_BASE = 4  # the place of N, which stands for anything but A, C, G and T
BASE_NUMBER = np.full(256, UNKNOWN_BASE, np.uint8)  # by ASCII code
BASE_NUMBER[list(b"ACGTacgt")] = [0, 1, 2, 3] * 2
STATE_COLUMNS = ("A", "C", "G", "T", "state")
BINS = {1000: "bins_1kb", 100_000: "bins_100kb"}  # width -> table
CODED = pa.dictionary(pa.uint8(), pa.string())
KEPT_GROUPS = 4


class Bases(NamedTuple):
    """Some rows of one chromosome, in order."""

    chrom: str
    start: np.ndarray
    ref: np.ndarray  # a place in LETTERS
    states: np.ndarray  # STATE_COLUMNS x bases, so that row `ref` holds the reference base's state

    def rows(self, which: slice | np.ndarray) -> "Bases":
        """Those that a slice, a mask or row numbers choose."""
        return Bases(self.chrom, self.start[which], self.ref[which], self.states[:, which])

    def between(self, start: int, end: int) -> "Bases":
        """The rows whose position lies in the interval, without copying them."""
        return self.rows(slice(*np.searchsorted(self.start, [start, end])))


def joined(chrom: str, *parts: Bases) -> Bases:
    """The parts end to end. Without any, it has no rows."""
    empty = Bases(chrom, np.empty(0, np.int64), np.empty(0, np.uint8), np.empty((len(STATE_COLUMNS), 0), np.int16))
    _, *columns = zip(empty, *parts, strict=True)
    return Bases(chrom, *(np.concatenate(column, axis=-1) for column in columns))


def bases_writer(draft: Draft, chrom: str) -> pq.ParquetWriter:
    """Open a chromosome's file of the `bases` table, for `write_bases`."""
    # Text goes in as dictionaries, which need no hashing, and comes out as plain text.
    declared = SCHEMAS["alleles"]["bases"].arrow
    fields = [field.with_type(CODED) if field.type == pa.string() else field for field in declared]
    return chromosome_writer(
        draft,
        "bases",
        chrom,
        schema=pa.schema(fields),
        store_schema=False,
        column_encoding={"start": "DELTA_BINARY_PACKED"},
        use_dictionary=["chrom", "ref"],
        write_statistics=["start"],
        write_batch_size=50_000,
    )


def write_bases(writer: pq.ParquetWriter, bases: Bases) -> None:
    """Add one row group."""
    chrom = pa.DictionaryArray.from_arrays(np.zeros_like(bases.ref), [bases.chrom], safe=False)
    ref = pa.DictionaryArray.from_arrays(bases.ref, list(BASES), safe=False)
    writer.write_table(pa.table([chrom, bases.start, ref, *bases.states], schema=writer.schema))


class AlleleReader:
    """A stored allele table, for one thread: it keeps the last few row groups. Iterating gives each in turn."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.table = positional(dataset, "bases")
        self.group = lru_cache(KEPT_GROUPS)(self._read)

    def _read(self, chrom: str, group: int) -> Bases:
        rows = self.table.read(chrom, [group], ("start", "ref", *STATE_COLUMNS), coded=["ref"])
        ref = rows["ref"].combine_chunks()
        numbers = np.array([BASES.index(base) for base in ref.dictionary.to_pylist()], np.uint8)
        states = np.stack([rows[name].to_numpy() for name in STATE_COLUMNS])
        return Bases(chrom, rows["start"].to_numpy(), numbers.take(ref.indices.to_numpy()), states)

    def __iter__(self) -> Iterator[Bases]:
        for chrom in self.table.chromosomes:
            for group in self.table.groups(chrom):
                yield self._read(chrom, group)

    def between(self, chrom: str, start: int, end: int) -> Bases:
        """The covered bases of the interval."""
        parts = [self.group(chrom, group).between(start, end) for group in self.table.groups(chrom, start, end)]
        return joined(chrom, *parts)

    def at(self, chrom: str, positions: np.ndarray) -> Bases:
        """Those of the sorted, distinct positions that are covered."""
        _, starts, ends = self.table.index(chrom)
        firsts = np.searchsorted(positions, starts)
        lasts = np.searchsorted(positions, ends)
        found = []
        for group in np.flatnonzero(lasts > firsts).tolist():
            bases = self.group(chrom, group)
            wanted = positions[firsts[group] : lasts[group]]
            rows = np.searchsorted(bases.start, wanted)
            found.append(bases.rows(rows[bases.start[rows] == wanted]))
        return joined(chrom, *found)

    def bins(self, chrom: str, start: int, end: int, width: int, columns: tuple[str, ...]) -> pa.Table:
        """The bins of that width that hold a base and touch the interval, with their `start`."""
        table = positional(self.dataset, BINS[width])
        rows = table.read(chrom, table.groups(chrom, start, end), ("start", *columns))
        first, last = np.searchsorted(rows["start"].to_numpy(), [start - width + 1, end])
        return rows.slice(first, last - first)
