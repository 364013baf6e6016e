"""Tables with a file per chromosome, sorted by position, so that a query reads only its row groups."""

import glob
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.queries import OFFLINE, PARQUET
from conatlas.data.schemas import SCHEMAS
from conatlas.data.seal import table_files
from conatlas.data.store import ROW_GROUP, Draft

LONGEST_NAME = 240


def chromosome_writer(draft: Draft, table: str, chrom: str, **options: Any) -> pq.ParquetWriter:
    """Each table written becomes a row group, which must lie after the one before."""
    if len(name := quote(chrom, safe="")) > LONGEST_NAME:
        raise InputError(f"The sequence name {chrom[:40]}… is too long. Shorten it.")
    (draft.path / table).mkdir(exist_ok=True)
    schema = options.pop("schema", SCHEMAS[draft.kind][table].arrow)
    return pq.ParquetWriter(draft.path / table / f"{name}.parquet", schema, **{"compression": "zstd"} | options)


def sorted_frames(tables: Iterable[pa.Table], scratch: Path) -> Iterator[pd.DataFrame]:
    """Rows of any number by chrom and start, in bounded memory. Each frame is of one chromosome."""
    number = -1
    for number, table in enumerate(tables):
        pq.write_table(table, scratch / f"{number}.parquet")
    config = {**OFFLINE, "memory_limit": "400MB", "threads": 2, "temp_directory": str(scratch / "spill")}
    with duckdb.connect(config=config) as database:
        query, files = f"FROM {PARQUET} ORDER BY chrom, start", glob.escape(str(scratch)) + "/*.parquet"
        try:
            for batch in database.sql(query, params=[files]).to_arrow_reader(ROW_GROUP) if number >= 0 else ():
                yield from (own for _, own in batch.to_pandas().groupby("chrom", sort=False))
        except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
            raise InputError("Sorting ran out of room on the store's disk. Free some space.") from error


class RowGroups(NamedTuple):
    metadata: pq.FileMetaData
    starts: np.ndarray
    ends: np.ndarray


class PositionalTable:
    """Its rows have a `start`. Without an `end`, each is one base. Threads may share it."""

    def __init__(self, dataset: Dataset, table: str) -> None:
        self._dataset = dataset
        with dataset.reading():
            files = table_files(dataset.path, table) if dataset.has(table) else []
        self._files = {unquote(Path(file).stem): file for file in files}
        self.chromosomes = sorted(self._files)
        self.index = lru_cache(4)(self._index)

    def _index(self, chrom: str) -> RowGroups:
        with self._dataset.reading(), self._dataset.open(self._files[chrom]) as file:
            metadata = pq.read_metadata(file)
        names = metadata.schema.names
        first, last = names.index("start"), names.index("end" if "end" in names else "start")
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        spans = np.array([(group.column(first).statistics.min, group.column(last).statistics.max) for group in groups])
        return RowGroups(metadata, spans[:, 0], spans[:, 1] + (first == last))

    def span(self, chrom: str) -> tuple[int, int]:
        _, starts, ends = self.index(chrom)
        return int(starts[0]), int(ends[-1])

    def groups(self, chrom: str, start: int = 0, end: int = 2**62) -> range:
        _, starts, ends = self.index(chrom)
        return range(np.searchsorted(ends, start, "right"), np.searchsorted(starts, end))

    def read(self, chrom: str, groups: Sequence[int], columns: Sequence[str], coded: Sequence[str] = ()) -> pa.Table:
        """The `coded` columns of text stay dictionaries."""
        metadata = self.index(chrom).metadata
        with self._dataset.reading(), self._dataset.open(self._files[chrom]) as file:
            # Reading ahead would call the Python file from Arrow's own threads.
            parquet = pq.ParquetFile(file, metadata=metadata, read_dictionary=coded, pre_buffer=False)
            return parquet.read_row_groups(groups, columns, use_threads=False)


@lru_cache(maxsize=12)
def positional(dataset: Dataset, table: str) -> PositionalTable:
    return PositionalTable(dataset, table)
