"""Sorting rows by position on disk: a merge sort, whose memory does not grow with their number."""

import errno
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from conatlas.data.errors import InputError
from conatlas.data.store import ROW_GROUP

RUN_ROWS = 1_000_000  # are sorted in memory, into one file
MERGED_AT_ONCE = 32  # files
BATCH_ROWS = 20_000  # are read from a file at a time
# One number, the key, holds a row's chromosome in its high bits and its start in these low ones.
START_BITS = 40
KEY = "key"


def sorted_frames(tables: Iterable[pa.Table], scratch: Path) -> Iterator[pd.DataFrame]:
    """Rows of any number by chrom and start, in bounded memory. `scratch` is a folder for the rest.

    Each frame is of one chromosome. Chromosomes come in the order in which they first appear.
    """
    chromosomes: dict[str, int] = {}
    paths = (scratch / f"{number}.arrows" for number in count())
    try:
        keyed = (_keyed(table, chromosomes) for table in tables)
        runs = [_write_run([_by_key(rows)], next(paths)) for rows in regrouped(keyed, RUN_ROWS)]
        while len(runs) > MERGED_AT_ONCE:
            # No more than it takes for one last merge to do the rest.
            merged = min(MERGED_AT_ONCE, len(runs) - MERGED_AT_ONCE + 1)
            runs = [*runs[merged:], _write_run(_merged(runs[:merged]), next(paths))]
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
        raise InputError("Sorting ran out of room on the store's disk. Free some space.") from error
    names = list(chromosomes)
    for rows in regrouped(_merged(runs), ROW_GROUP):
        yield from _by_chromosome(rows, names)


def regrouped(tables: Iterable[pa.Table], rows: int) -> Iterator[pa.Table]:
    """The same rows in tables of that many. The last may have fewer."""
    held = None
    for table in tables:
        held = table if held is None else pa.concat_tables([held, table], promote_options="permissive")
        while len(held) >= rows:
            yield held.slice(0, rows)
            held = held.slice(rows)
    if held:
        yield held


def _keyed(table: pa.Table, chromosomes: dict[str, int]) -> pa.Table:
    """With the key in place of chrom and start. New `chromosomes` are given the next numbers."""
    start = table["start"].to_numpy().astype(np.int64)
    if (start >> START_BITS).any():
        raise InputError(f"A position is negative or beyond {2**START_BITS:,}. Check that it is the right file.")
    chrom = table["chrom"].combine_chunks().dictionary_encode()
    numbers = [chromosomes.setdefault(name, len(chromosomes)) for name in chrom.dictionary.to_pylist()]
    keys = (np.array(numbers, np.int64)[chrom.indices.to_numpy()] << START_BITS) | start
    return table.drop_columns(["chrom", "start"]).append_column(KEY, pa.array(keys)).replace_schema_metadata()


def _by_chromosome(rows: pa.Table, names: list[str]) -> Iterator[pd.DataFrame]:
    numbers, start = np.divmod(rows[KEY].to_numpy(), 2**START_BITS)
    frame = rows.drop_columns(KEY).to_pandas(use_threads=False)
    frame.insert(0, "start", start)
    for number, on_chromosome in frame.groupby(numbers):
        on_chromosome.insert(0, "chrom", names[number])
        yield on_chromosome


def _by_key(rows: pa.Table) -> pa.Table:
    return rows.take(np.argsort(rows[KEY].to_numpy(), kind="stable"))


def _write_run(tables: Iterable[pa.Table], path: Path) -> Path:
    """Rows that are in order. Arrow's stream format has no index, which would grow with the file."""
    batches = regrouped(tables, BATCH_ROWS)
    first = next(batches)
    options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
    with pa.OSFile(str(path), "wb") as file, pa.ipc.new_stream(file, first.schema, options=options) as writer:
        writer.write_table(first.combine_chunks())
        for batch in batches:
            writer.write_table(batch.combine_chunks())
    return path


def _read_run(path: Path) -> Iterator[pa.RecordBatch]:
    """The file goes once it has been read."""
    with pa.OSFile(str(path)) as file:
        yield from pa.ipc.open_stream(file, options=pa.ipc.IpcReadOptions(use_threads=False))
    path.unlink()


class _Run:
    """A sorted file, of which the next rows are `held` in memory."""

    def __init__(self, path: Path) -> None:
        self._batches = _read_run(path)
        self.held = pa.Table.from_batches([next(self._batches)])

    @property
    def last_key(self) -> int:
        return self.held[KEY][-1].as_py()

    def take_through(self, key: int) -> pa.Table:
        """The held rows up to that key. More are read, so that none are held only at the file's end."""
        rows = np.searchsorted(self.held[KEY].to_numpy(), key, "right")
        taken = self.held.slice(0, rows)
        self.held = self.held.slice(rows)
        if len(self.held) < BATCH_ROWS and (batch := next(self._batches, None)):
            self.held = pa.concat_tables([self.held, pa.Table.from_batches([batch])])
        return taken


def _merged(paths: list[Path]) -> Iterator[pa.Table]:
    runs = [_Run(path) for path in paths]
    while runs:
        # No row that is still on disk comes before this key.
        key = min(run.last_key for run in runs)
        taken = [run.take_through(key) for run in runs]
        yield _by_key(pa.concat_tables(taken, promote_options="permissive"))
        runs = [run for run in runs if len(run.held)]
