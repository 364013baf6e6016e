"""From a file's rows to the store's row groups: in order, and with no base in two segments."""

from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from operator import itemgetter
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from conatlas.data.errors import InputError
from conatlas.data.segments import Segments
from conatlas.data.sorting import regrouped, sorted_frames
from conatlas.data.store import ROW_GROUP


class NotSortedError(Exception):
    """A chromosome's rows are not together, or do not ascend."""


def as_they_come(frames: Iterable[pd.DataFrame], file: str) -> Iterator[Segments]:
    """Rows of chrom, start, end and state, indexed by line, as row groups. The chromosomes may be in any order.

    Raises NotSortedError where the rows turn out not to be sorted.
    """
    seen = set()
    for chrom, pieces in groupby(_by_chromosome(frames), key=itemgetter(0)):
        if chrom in seen:
            raise NotSortedError
        seen.add(chrom)
        checked = _checked(chrom, map(itemgetter(1), pieces), file)
        for rows in regrouped(checked, ROW_GROUP):
            yield Segments(chrom, rows["start"].to_numpy(), rows["end"].to_numpy(), rows["state"].to_numpy())


def sorted_on_disk(frames: Iterable[pd.DataFrame], file: str, scratch: Path) -> Iterator[Segments]:
    """The same from rows in any order. `scratch` is a folder for what memory cannot hold."""
    tables = (pa.Table.from_pandas(frame.reset_index(names="line"), preserve_index=False) for frame in frames)
    return as_they_come((frame.set_index("line") for frame in sorted_frames(tables, scratch)), file)


def _by_chromosome(frames: Iterable[pd.DataFrame]) -> Iterator[tuple[str, pa.Table]]:
    """Each stretch of rows that are on one chromosome."""
    for frame in frames:
        if frame.empty:
            continue
        chrom = frame["chrom"].array
        numbers = {column: frame[column].to_numpy() for column in ("start", "end", "state")}
        rows = pa.table(numbers | {"line": frame.index.to_numpy()})
        changes = np.flatnonzero(chrom[1:] != chrom[:-1]) + 1
        for first, stop in pairwise([0, *changes, len(frame)]):
            yield chrom[first], rows.slice(first, stop - first)


def _checked(chrom: str, tables: Iterable[pa.Table], file: str) -> Iterator[pa.Table]:
    """One chromosome's rows, each of which must start where the one before has ended, or later."""
    last_row = None
    for table in tables:
        rows = table if last_row is None else pa.concat_tables([last_row, table])
        start = rows["start"].to_numpy()
        end = rows["end"].to_numpy()
        if (start[1:] < start[:-1]).any():
            raise NotSortedError
        overlaps = start[1:] < end[:-1]
        if overlaps.any():
            row = int(overlaps.argmax())
            earlier, later = sorted(rows["line"].slice(row, 2).to_pylist())
            where = "both on this line" if earlier == later else f"this one and that of line {earlier}"
            raise InputError(
                f"two intervals overlap at {chrom}:{start[row + 1] + 1:,}, {where}. Keep one.", file, later
            )
        last_row = table.slice(len(table) - 1)
        yield table
