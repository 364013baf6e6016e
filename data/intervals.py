"""Segments on disk: a file per chromosome, sorted by position, so that a query reads only its row groups."""

import glob
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from data.errors import InputError
from data.queries import OFFLINE, PARQUET
from data.schemas import SCHEMAS
from data.store import ROW_GROUP, Dataset, Draft

TABLE = SCHEMAS["segmentation"]["segments"]
SCHEMA = pa.schema(pa.field(column.name, column.type, column.nullable) for column in TABLE.columns)
# Positions rise by a few bases a row, so their differences take a few bits.
ENCODING = {
    "column_encoding": dict.fromkeys(("start", "end"), "DELTA_BINARY_PACKED"),
    "use_dictionary": ["chrom", "state"],
}
LONGEST_NAME = 240


class Segments(NamedTuple):
    """Some consecutive rows of one chromosome."""

    chrom: str
    start: np.ndarray
    end: np.ndarray
    state: np.ndarray


def in_order(frames: Iterable[pd.DataFrame], scratch: Path) -> Iterator[Segments]:
    """Sort rows of any number in bounded memory."""
    for number, frame in enumerate(frames):
        pq.write_table(TABLE.check(frame), scratch / f"{number}.parquet")
    config = {**OFFLINE, "memory_limit": "400MB", "threads": 2, "temp_directory": str(scratch / "spill")}
    with duckdb.connect(config=config) as database:
        rows = database.sql(f"FROM {PARQUET} ORDER BY chrom, start", params=[glob.escape(str(scratch)) + "/*.parquet"])
        for batch in rows.to_arrow_reader(ROW_GROUP):
            for chrom, own in batch.to_pandas().groupby("chrom", sort=False):
                yield Segments(chrom, *(own[name].to_numpy() for name in Segments._fields[1:]))


def write_segments(draft: Draft, blocks: Iterable[Segments], file: str) -> None:
    """Each block becomes a row group. Intervals that overlap are refused."""
    (folder := draft.path / "segments").mkdir()
    for chrom, own in groupby(blocks, key=lambda block: block.chrom):
        if len(name := quote(chrom, safe="")) > LONGEST_NAME:
            raise InputError(f"the sequence name {chrom[:40]}… is too long. Shorten it.", file)
        with pq.ParquetWriter(folder / f"{name}.parquet", SCHEMA, compression="zstd", **ENCODING) as writer:
            reached = 0
            for _, start, end, state in own:
                if (overlap := start < np.r_[reached, end[:-1]]).any():
                    raise InputError(f"two intervals overlap at {chrom}:{start[overlap][0] + 1:,}. Keep one.", file)
                writer.write_table(pa.table([pa.repeat(chrom, len(start)), start, end, state], schema=SCHEMA))
                reached = end[-1]


class SegmentReader:
    def __init__(self, dataset: Dataset) -> None:
        self._paths = {unquote(path.stem): path for path in (dataset.path / "segments").glob("*.parquet")}
        self.chromosomes = sorted(self._paths)
        self._open, self._group = lru_cache(8)(self._index), lru_cache(16)(self._read)

    def _index(self, chrom: str) -> tuple[pq.ParquetFile, np.ndarray, np.ndarray]:
        file = pq.ParquetFile(self._paths[chrom])
        groups = [file.metadata.row_group(number) for number in range(file.num_row_groups)]
        spans = np.array([(group.column(1).statistics.min, group.column(2).statistics.max) for group in groups])
        return file, spans[:, 0], spans[:, 1]

    def _read(self, chrom: str, group: int) -> Segments:
        table = self._open(chrom)[0].read_row_group(group, Segments._fields[1:], use_threads=False)
        return Segments(chrom, *(column.to_numpy() for column in table.columns))

    def span(self, chrom: str) -> tuple[int, int]:
        _, starts, ends = self._open(chrom)
        return int(starts[0]), int(ends[-1])

    def __iter__(self) -> Iterator[Segments]:
        for chrom in self.chromosomes:
            yield from (self._read(chrom, group) for group in range(len(self._open(chrom)[1])))

    def states(self, chrom: str, start: int, end: int) -> np.ndarray:
        """Each base's state, and 0 where there is none."""
        steps = np.zeros(end - start + 1, np.int16)
        _, starts, ends = self._open(chrom)
        for group in range(np.searchsorted(ends, start, "right"), np.searchsorted(starts, end)):
            block = self._group(chrom, group)
            own = slice(np.searchsorted(block.end, start, "right"), np.searchsorted(block.start, end))
            steps[np.maximum(block.start[own], start) - start] += block.state[own]
            steps[np.minimum(block.end[own], end) - start] -= block.state[own]
        return np.cumsum(steps[:-1], dtype=np.int16)
