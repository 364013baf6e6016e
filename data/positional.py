"""Tables with a file per chromosome, sorted by position, so that a query reads only its row groups."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.schemas import SCHEMAS
from conatlas.data.seal import table_files
from conatlas.data.store import Draft

LONGEST_NAME = 240  # with .parquet, it must fit the 255 bytes of a file's name
BEYOND_ANY_END = 2**62


def chromosome_writer(draft: Draft, table: str, chrom: str, **options: Any) -> pq.ParquetWriter:
    """Each table written becomes a row group, which must lie after the one before."""
    name = quote(chrom, safe="")
    if len(name) > LONGEST_NAME:
        raise InputError(f"The sequence name {chrom[:40]}… is too long. Shorten it.")
    (draft.path / table).mkdir(exist_ok=True)
    schema = options.pop("schema", SCHEMAS[draft.kind][table].arrow)
    options.setdefault("compression", "zstd")
    return pq.ParquetWriter(draft.path / table / f"{name}.parquet", schema, **options)


class RowGroups(NamedTuple):
    """One chromosome's file, with the interval that each of its row groups spans."""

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
        has_ends = "end" in names
        start_column = names.index("start")
        end_column = names.index("end") if has_ends else start_column
        groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
        starts = np.array([group.column(start_column).statistics.min for group in groups])
        ends = np.array([group.column(end_column).statistics.max for group in groups])
        return RowGroups(metadata, starts, ends if has_ends else ends + 1)

    def span(self, chrom: str) -> tuple[int, int]:
        """From the chromosome's first row to the end of its last."""
        _, starts, ends = self.index(chrom)
        return int(starts[0]), int(ends[-1])

    def groups(self, chrom: str, start: int = 0, end: int = BEYOND_ANY_END) -> range:
        """The numbers of the row groups that overlap the interval."""
        _, starts, ends = self.index(chrom)
        return range(np.searchsorted(ends, start, "right"), np.searchsorted(starts, end))

    def read(self, chrom: str, groups: Sequence[int], columns: Sequence[str], coded: Sequence[str] = ()) -> pa.Table:
        """Whole row groups. The `coded` columns of text stay dictionaries."""
        metadata = self.index(chrom).metadata
        with self._dataset.reading(), self._dataset.open(self._files[chrom]) as file:
            # Reading ahead would call the Python file from Arrow's own threads.
            parquet = pq.ParquetFile(file, metadata=metadata, read_dictionary=coded, pre_buffer=False)
            return parquet.read_row_groups(groups, columns, use_threads=False)


@lru_cache(maxsize=12)
def positional(dataset: Dataset, table: str) -> PositionalTable:
    """One for all threads, so that each file's index is read once."""
    return PositionalTable(dataset, table)
