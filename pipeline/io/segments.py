"""A segmentation as plain, dense or expanded BED, streamed: a human one has hundreds of millions of rows."""

from collections.abc import Iterator
from itertools import islice
from typing import IO

import numpy as np
import pandas as pd

from conatlas.data.errors import InputError
from conatlas.pipeline.core.cells import per_distinct, whole_numbers
from conatlas.pipeline.io.state_model import state_numbers
from conatlas.pipeline.io.stream import numbered_lines

BLOCK_LINES = 200_000


def read_segments(stream: IO[bytes], file: str, states: int) -> Iterator[pd.DataFrame]:
    """Blocks of chrom, start, end and state."""
    lines, empty = numbered_lines(stream, file), True
    while block := list(islice(lines, BLOCK_LINES)):
        if rows := [row for line, text in block for row in _segments(text, file, line)]:
            empty = False
            yield _checked(rows, file, states)
    if empty:
        raise InputError("holds no segments. Choose the segmentation's BED file.", file)


def _segments(text: str, file: str, line: int) -> list[tuple[int, str, str, str, str]]:
    cells = text.split()
    if not cells or cells[0].lower() in ("track", "browser") or cells[0].startswith("#"):
        return []
    if len(cells) < 4:
        raise InputError("needs chrom, start, end and state, separated by tabs or spaces.", file, line)
    if len(cells) < 12:
        return [] if cells[1].lower() in ("start", "chromstart") else [(line, cells[0], cells[1], cells[2], cells[3])]
    try:
        origin, thick_start, thick_end = int(cells[1]), int(cells[6]), int(cells[7])
        sizes, offsets = ([int(n) for n in cell.rstrip(",").split(",")] for cell in cells[10:12])
        blocks = [(origin + offset, origin + offset + size) for size, offset in zip(sizes, offsets, strict=True)]
    except ValueError as error:
        raise InputError("has BED12 blocks that cannot be read. Copy the file again.", file, line) from error
    # The browser layout pads each state's row out to both chromosome ends, outside its thick part.
    if sizes[0] == 0:  # the SARS-CoV-2 tracks pad with an empty first block, and a last one that is thick
        blocks = blocks[1:-1]
    real = [(start, end) for start, end in blocks if thick_start <= start < end <= thick_end]
    return [(line, cells[0], str(start), str(end), cells[3]) for start, end in real]


def _checked(rows: list[tuple[int, str, str, str, str]], file: str, states: int) -> pd.DataFrame:
    cells = pd.DataFrame(rows, columns=["line", "chrom", "start", "end", "label"]).set_index("line")
    labels = cells["label"].drop_duplicates()
    number = dict(zip(labels, state_numbers(labels, file), strict=True))
    start, end = (whole_numbers(cells[name]).fillna(-1).astype(np.int64) for name in ("start", "end"))
    state = per_distinct(cells["label"], number.get, np.int64)
    if (bad := (start < 0) | (end <= start)).any():
        raise InputError("needs a start and a greater end, as whole numbers.", file, bad.idxmax())
    if (bad := state > states).any():
        raise InputError(f"has a state beyond the model's {states}. Use this model's segmentation.", file, bad.idxmax())
    return cells.drop(columns="label").assign(start=start, end=end, state=state)
