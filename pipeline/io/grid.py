"""Rows of cells into Arrow columns, a block at a time, so that few Python strings live at once."""

import io
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from conatlas.data.errors import InputError

MAX_CELLS = 100_000_000
MAX_COLUMNS = 5_000
BLOCK_CELLS = 100_000
BLOCK_BYTES = 1_000_000
PADDING = " \t\n\r\xa0\u200b\ufeff"  # around a cell
NEEDS_PARSING = (b'"', b"\n##", b"\n```")
TEXT = pa.large_string()
Row = tuple[int, list[str]]  # its line number, and its cells
Block = tuple[np.ndarray, pa.ListArray]  # rows' line numbers, and their cells


def check_size(width: int, height: int, file: str) -> None:
    """Refuse a table with too many columns or cells."""
    if width > MAX_COLUMNS or width * height > MAX_CELLS:
        limits = f"{MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells"
        raise InputError(f"has more than the limit of {limits}. Leave out unused columns.", file)


def row_blocks(rows: Iterable[Row]) -> Iterator[Block]:
    """The rows that are not empty, in blocks of about 100,000 cells."""
    lines: list[int] = []
    block: list[list[str]] = []
    cell_count = 0
    for line, cells in rows:
        if any(cells):
            lines.append(line)
            block.append(cells)
            cell_count += len(cells)
        if cell_count > BLOCK_CELLS:
            yield np.array(lines, np.int64), pa.array(block, pa.list_(TEXT))
            lines, block = [], []
            cell_count = 0
    yield np.array(lines, np.int64), pa.array(block, pa.list_(TEXT))


def plain_blocks(data: bytes, separator: str, after: int) -> Iterator[Block] | None:
    """The lines below line `after`, split several times faster. None if they need more than splitting."""
    file = io.BytesIO(data)
    for _ in range(after):
        file.readline()
    needs_parsing = any(data.find(mark, file.tell() - 1) >= 0 for mark in NEEDS_PARSING)
    if needs_parsing or separator == " " or data.count(b"\r") != data.count(b"\r\n"):
        return None
    return _split_blocks(file, separator, first_line=after + 1)


def _split_blocks(file: io.BytesIO, separator: str, first_line: int) -> Iterator[Block]:
    while lines := file.readlines(BLOCK_BYTES):
        texts = pa.array(lines, TEXT)
        filled = np.flatnonzero(pc.binary_length(pc.utf8_trim(texts, f"{separator} \r\n")))
        yield first_line + filled, pc.split_pattern(texts.take(filled), separator)
        first_line += len(lines)


def grid(blocks: Iterable[Block], width: int, file: str) -> pd.DataFrame:
    """At least `width` columns, by line, with cells trimmed, short rows filled up and empty rows left out."""
    block_lines = []
    block_columns = []
    height = 0
    for lines, cells in blocks:
        block_width = int(np.diff(cells.offsets.to_numpy()).max(initial=0))
        width = max(width, block_width)
        height += len(lines)
        check_size(width, height, file)
        block_lines.append(lines)
        block_columns.append(_as_columns(cells, block_width))

    def whole_column(column: int) -> pd.api.extensions.ExtensionArray:
        chunks = [
            columns[column] if column < len(columns) else pa.repeat("", len(lines)).cast(TEXT)
            for lines, columns in zip(block_lines, block_columns, strict=True)
        ]
        return pd.array(pa.chunked_array(chunks, TEXT).combine_chunks(), dtype="str")

    index = pd.Index(np.concatenate([np.empty(0, np.int64), *block_lines]), name="line")
    frame = pd.DataFrame({column: whole_column(column) for column in range(width)}, index)
    is_filled = (frame != "").any(axis=1)
    return frame if is_filled.all() else frame[is_filled]


def _as_columns(cells: pa.ListArray, width: int) -> list[pa.Array]:
    offsets = cells.offsets.to_numpy()
    row_starts, row_ends = offsets[:-1], offsets[1:]
    # A row that is too short takes the empty cell at the end.
    texts = pa.concat_arrays([pc.utf8_trim(cells.values, PADDING), pa.array([""], TEXT)])
    empty_cell = len(texts) - 1
    columns = []
    for column in range(width):
        places = row_starts + column
        columns.append(texts.take(np.where(places < row_ends, places, empty_cell)))
    return columns
