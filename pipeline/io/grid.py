"""Rows of cells into Arrow columns, a block at a time, so that few Python strings live at once."""

import io
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from conatlas.data.errors import InputError

MAX_CELLS = 100_000_000
MAX_COLUMNS = 5_000
TEXT = pa.large_string()
Row = tuple[int, list[str]]
Block = tuple[np.ndarray, pa.ListArray]  # rows' line numbers, and their cells


def check_size(width: int, height: int, file: str) -> None:
    """Refuse a table with too many columns or cells."""
    if width > MAX_COLUMNS or width * height > MAX_CELLS:
        limits = f"{MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells"
        raise InputError(f"has more than the limit of {limits}. Leave out unused columns.", file)


def row_blocks(rows: Iterable[Row]) -> Iterator[Block]:
    """The rows that are not empty, in blocks of about 100,000 cells."""
    lines, block, size = [], [], 0
    for line, cells in rows:
        if any(cells):
            lines.append(line)
            block.append(cells)
            size += len(cells)
        if size > 100_000:
            yield np.array(lines, np.int64), pa.array(block, pa.list_(TEXT))
            lines, block, size = [], [], 0
    yield np.array(lines, np.int64), pa.array(block, pa.list_(TEXT))


def plain_blocks(data: bytes, separator: str, after: int) -> Iterator[Block] | None:
    """The lines below `after`, split several times faster. None if they need more than splitting."""
    file = io.BytesIO(data)
    next(islice(file, after, after), None)
    marked = any(data.find(mark, file.tell() - 1) >= 0 for mark in (b'"', b"\n##", b"\n```"))
    if marked or separator == " " or data.count(b"\r") != data.count(b"\r\n"):
        return None

    def blocks(first: int) -> Iterator[Block]:
        while lines := file.readlines(1_000_000):
            texts = pa.array(lines, TEXT)
            filled = np.flatnonzero(pc.binary_length(pc.utf8_trim(texts, f"{separator} \r\n")))
            yield first + filled, pc.split_pattern(texts.take(filled), separator)
            first += len(lines)

    return blocks(after + 1)


def grid(blocks: Iterable[Block], width: int, file: str) -> pd.DataFrame:
    """By line, with cells trimmed, short rows filled up and empty rows left out."""
    lines, parts, height = [np.empty(0, np.int64)], [], 0
    for numbers, cells in blocks:
        offsets = cells.offsets.to_numpy()
        height, own = height + len(numbers), int(np.diff(offsets).max(initial=0))
        width = max(width, own)
        check_size(width, height, file)
        flat = pa.concat_arrays([pc.utf8_trim(cells.values, " \t\n\r\xa0\u200b\ufeff"), pa.array([""], TEXT)])
        places = (offsets[:-1] + column for column in range(own))
        parts.append([flat.take(np.where(at < offsets[1:], at, len(flat) - 1)) for at in places])
        lines.append(numbers)

    def column(at: int) -> pd.api.extensions.ExtensionArray:
        chunks = [
            part[at] if at < len(part) else pa.repeat("", len(numbers)).cast(TEXT)
            for numbers, part in zip(lines[1:], parts, strict=True)
        ]
        return pd.array(pa.chunked_array(chunks, TEXT).combine_chunks(), dtype="str")

    frame = pd.DataFrame({at: column(at) for at in range(width)}, pd.Index(np.concatenate(lines), name="line"))
    filled = (frame != "").any(axis=1)
    return frame if filled.all() else frame[filled]
