"""Interval tables: a file per chromosome, sorted by position, so that a query reads only its row groups."""

import glob
from collections.abc import Iterable
from urllib.parse import quote

import duckdb
import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from data.errors import InputError
from data.queries import OFFLINE, PARQUET
from data.schemas import SCHEMAS
from data.store import ROW_GROUP, Draft


def write_intervals(draft: Draft, table: str, blocks: Iterable[pd.DataFrame], file: str) -> None:
    """Write blocks given in any order, in bounded memory. Intervals that overlap are refused."""
    schema, folder, unsorted = SCHEMAS[draft.kind][table], draft.path / table, draft.path.parent / "unsorted"
    folder.mkdir()
    unsorted.mkdir()
    for number, block in enumerate(blocks):
        pq.write_table(schema.check(block), unsorted / f"{number}.parquet")
    config = {**OFFLINE, "memory_limit": "400MB", "threads": 2, "temp_directory": str(unsorted / "spill")}
    writer, current, reached = None, None, 0
    with duckdb.connect(config=config) as database:
        files = glob.escape(str(unsorted)) + "/*.parquet"
        for batch in database.sql(f"FROM {PARQUET} ORDER BY chrom, start", params=[files]).to_arrow_reader(ROW_GROUP):
            for chrom, rows in batch.to_pandas().groupby("chrom", sort=False):
                checked = schema.check(rows)
                if writer is None or chrom != current:
                    if writer:
                        writer.close()
                    path = folder / f"{quote(chrom, safe='')[:200]}.parquet"
                    writer, current, reached = (
                        pq.ParquetWriter(path, checked.schema, compression="zstd"),
                        chrom,
                        0,
                    )
                start, end = rows["start"].to_numpy(), rows["end"].to_numpy()
                if (overlap := start < np.r_[reached, end[:-1]]).any():
                    writer.close()
                    raise InputError(f"two intervals overlap at {chrom}:{start[overlap][0] + 1:,}. Keep one.", file)
                writer.write_table(checked)
                reached = end[-1]
    if writer:
        writer.close()
