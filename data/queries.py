"""DuckDB queries over the store. Values are always bound, never written into the SQL."""

import glob
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from conatlas.data.dataset import Dataset

OFFLINE: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
PARQUET = "read_parquet(?, hive_partitioning = false)"


@cache
def _database() -> duckdb.DuckDBPyConnection:
    # No spilling: queries may read saved cohorts. No file cache: data sets are replaced in place.
    return duckdb.connect(config={**OFFLINE, "temp_directory": "", "enable_external_file_cache": False})


def _query(dataset: Dataset, name: str, sql: str, values: Sequence[Any] = ()) -> pd.DataFrame:
    return _arrow(dataset, name, sql, values).to_pandas()


def _arrow(dataset: Dataset, name: str, sql: str, values: Sequence[Any] = ()) -> pa.Table:
    """Run `sql`, in which `t` is the named table, on a cursor of its own: threads must not share one."""
    path = dataset.path / name
    files = glob.escape(str(path)) + ("/*.parquet" if path.is_dir() else ".parquet")
    dataset.verify(name)  # DuckDB reads by path, and trusts what it finds
    with dataset.reading(), _database().cursor() as cursor:
        try:
            result = cursor.sql(f"WITH t AS (FROM {PARQUET}) {sql}", params=[files, *values])
            return result.to_arrow_table().combine_chunks()
        except duckdb.Error:
            # Only if Arrow cannot read it either is the table at fault, and not the query.
            pq.read_table(path if path.is_dir() else f"{path}.parquet")
            dataset.check_current()
            raise


@lru_cache(maxsize=48)
def _whole(dataset: Dataset, name: str) -> pd.DataFrame:
    return arrow_table(dataset, name).to_pandas()


def table(dataset: Dataset, name: str) -> pd.DataFrame:
    """A whole table. The copy is lazy, and keeps callers from changing the cached one."""
    return _whole(dataset, name).copy(deep=False)


def arrow_table(dataset: Dataset, name: str) -> pa.Table:
    """A whole table, read anew: for a single use, or for one whose lists would be costly in pandas."""
    if (dataset.path / name).is_dir():
        return _arrow(dataset, name, "FROM t")
    # Not by DuckDB, which would keep tens of MB of what it used.
    with dataset.reading(), dataset.open(f"{name}.parquet") as file:
        whole = pq.ParquetFile(pa.BufferReader(file.read())).read(use_threads=False)
        return whole.replace_schema_metadata().combine_chunks()


def coded_column(dataset: Dataset, name: str, column: str) -> tuple[np.ndarray, pd.Index]:
    """`pd.factorize` of a long column of text, which is read without spelling each row out."""
    with dataset.reading(), dataset.open(f"{name}.parquet") as file:
        parquet = pq.ParquetFile(pa.BufferReader(file.read()), read_dictionary=[column])
        coded = parquet.read([column], use_threads=False)[column].combine_chunks()
    return coded.indices.to_numpy(), pd.Index(coded.dictionary, dtype="str")


def gene_rows(dataset: Dataset, name: str, gene: str) -> pd.DataFrame:
    """The rows of the table `name` whose `gene` is exactly this one."""
    return _query(dataset, name, "FROM t WHERE gene = ?", [gene])


def set_members(dataset: Dataset, gene_sets: Sequence[str]) -> pd.DataFrame:
    """Gene_set, gene and symbol, for the sets with these IDs."""
    # One placeholder each, because a list parameter would not prune row groups.
    placeholders = ", ".join("?" for _ in gene_sets)
    return _query(dataset, "members", f"FROM t WHERE gene_set IN ({placeholders})", gene_sets)


def search_sets(dataset: Dataset, text: str, limit: int) -> pd.DataFrame:
    """Sets whose ID or title holds the text, shortest title first."""
    return _query(
        dataset,
        "sets",
        "FROM t WHERE contains(lower(gene_set || ' ' || title), ?) ORDER BY length(title), title LIMIT ?",
        [text.lower(), limit],
    )


def transcripts_per_sequence(dataset: Dataset) -> pd.DataFrame:
    """Chrom and transcripts, without reading the gene models' exons."""
    return _query(dataset, "transcripts", "SELECT chrom, count(*) AS transcripts FROM t GROUP BY chrom")


def transcripts_in(dataset: Dataset, chrom: str, start: int, end: int, *, parts: bool) -> pd.DataFrame:
    """One for each gene: a marked one, else the one with most coding parts, else the longest.

    Without `parts`, exons and coding parts are neither read nor ranked by.
    """
    columns = 'symbol, transcript, strand, start, "end"'
    preference = 'canonical DESC, start - "end", transcript'
    if parts:
        columns += ", exons, cds"
        preference = 'canonical DESC, len(cds) DESC, start - "end", transcript'
    return _query(
        dataset,
        "transcripts",
        f'SELECT {columns} FROM t WHERE chrom = ? AND "end" > ? AND start < ? '
        f"QUALIFY row_number() OVER (PARTITION BY gene_id ORDER BY {preference}) = 1 ORDER BY start",
        [chrom, start, end],
    )


def gene_places(dataset: Dataset, names: Sequence[str]) -> pd.DataFrame:
    """Where genes or transcripts of these names lie. IDs match with or without their version."""
    spellings = (
        "upper(symbol), upper(gene_id), upper(split_part(gene_id, '.', 1)), "
        "upper(transcript), upper(split_part(transcript, '.', 1))"
    )
    return _query(
        dataset,
        "transcripts",
        f'SELECT chrom, min(start) AS start, max("end") AS "end" FROM t WHERE list_has_any([{spellings}], ?) '
        "GROUP BY chrom, gene_id ORDER BY chrom, start",
        [[name.upper() for name in names]],
    )
