"""The one reader of BED, whatever it holds: regions, segments, a bedGraph's values, labels or transcripts.

It streams, since a segmentation has hundreds of millions of rows. Comments, track lines and headers are skipped
anywhere, and titles above the first row. Every other line is a row, or is refused with its number.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import IO, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from conatlas.data.errors import InputError, some
from conatlas.pipeline.core.chromosomes import check_leading_zeros
from conatlas.pipeline.io import bed_text, gff
from conatlas.pipeline.io.bed_text import NOT_A_POSITION, PADDING, matches, positions
from conatlas.pipeline.io.stream import LineBlock, line_blocks

# Columns, from 0.
CHROM, START, END, NAME = 0, 1, 2, 3
STRAND = 5
THICK_START, THICK_END = 6, 7
BLOCK_COUNT, BLOCK_SIZES, BLOCK_STARTS = 9, 10, 11
BED12_WIDTH = 12
MOST_TITLE_LINES = 10
FRAME_ROWS = 200_000
START_HEADINGS = {"start", "chromstart"}
END_HEADINGS = {"end", "chromend", "stop"}
NOT_A_SEQUENCE = r"(?i)^$|[\x00-\x20\x{a0}<>]|^(total|sum):?$"  # empty, with spaces or markup, or a spreadsheet's total
NO_INTERVALS = "holds no intervals. Choose a BED, GTF or GFF file."

# A list for each row, or a table if the lines are `usual_cells`.
Cells: TypeAlias = pa.ListArray | pa.RecordBatch


class Bed12(NamedTuple):
    """The thick part of each row, and the blocks (exons or segments) of all rows in turn."""

    thick_start: np.ndarray
    thick_end: np.ndarray
    block_counts: np.ndarray  # for each row
    block_starts: np.ndarray  # on the sequence, not within the row
    block_ends: np.ndarray


@dataclass(frozen=True)
class BedRows:
    """Some rows of a BED file, each with a sequence and with 0 <= start <= end."""

    file: str
    lines: np.ndarray
    start: np.ndarray
    end: np.ndarray
    cells: Cells

    @property
    def widths(self) -> np.ndarray:
        """How many cells each row has, up to its last filled one."""
        if isinstance(self.cells, pa.RecordBatch):
            return np.full(len(self.cells), self.cells.num_columns)
        return np.asarray(pc.list_value_length(self.cells))

    def column(self, column: int) -> pd.Series:
        """The text of a column that every row has. The index is the line."""
        return pd.Series(pd.array(_column(self.cells, column), "str"), self.lines)

    def intervals(self, **more: np.ndarray) -> pd.DataFrame:
        """Chrom, start and end, and any `more` columns. The index is the line."""
        chrom = pd.array(_column(self.cells, CHROM), "str")
        return pd.DataFrame({"chrom": chrom, "start": self.start, "end": self.end, **more}, self.lines)

    def only(self, wanted: np.ndarray) -> "BedRows":
        """The rows where `wanted` is true."""
        return BedRows(self.file, self.lines[wanted], self.start[wanted], self.end[wanted], self.cells.filter(wanted))

    def refuse(self, faulty: np.ndarray, cause: str) -> None:
        """Stop at the first row where `faulty` is true, if there is one."""
        if faulty.any():
            raise InputError(cause, self.file, self.lines[faulty.argmax()])

    def refuse_empty(self) -> None:
        """For rows that give their bases a value, which an interval of no base would lose."""
        self.refuse(self.start == self.end, "needs a start and a greater end, as whole numbers.")

    def bed12(self, cause: str) -> Bed12:
        """The last six of twelve columns. A row that lacks them, or in which they are no numbers, is refused."""
        self.refuse(self.widths < BED12_WIDTH, cause)
        thick_start = positions(_column(self.cells, THICK_START))
        thick_end = positions(_column(self.cells, THICK_END))
        size_lists = pc.split_pattern(pc.ascii_rtrim(_column(self.cells, BLOCK_SIZES), ","), ",")
        offset_lists = pc.split_pattern(pc.ascii_rtrim(_column(self.cells, BLOCK_STARTS), ","), ",")
        counts = np.asarray(pc.list_value_length(size_lists))
        self.refuse(counts != np.asarray(pc.list_value_length(offset_lists)), cause)

        sizes = positions(size_lists.flatten())
        offsets = positions(offset_lists.flatten())
        row_of_block = np.repeat(np.arange(len(counts)), counts)
        faulty = (thick_start == NOT_A_POSITION) | (thick_end == NOT_A_POSITION)
        faulty[row_of_block[(sizes == NOT_A_POSITION) | (offsets == NOT_A_POSITION)]] = True
        self.refuse(faulty, cause)
        block_starts = self.start[row_of_block] + offsets
        return Bed12(thick_start, thick_end, counts, block_starts, block_starts + sizes)


class IntervalFile:
    """A BED file or, if `is_gff`, a GTF or GFF file, plain or gzip. It can be read once."""

    def __init__(self, file: IO[bytes], name: str, *, if_empty: str = NO_INTERVALS) -> None:
        self.name = name
        self.is_gff = False
        self._titles: list[tuple[int, str]] = []
        blocks = line_blocks(file, name)
        first = self._from_first_row(blocks)
        if first is None:
            raise InputError(if_empty, name)
        self._blocks = chain([first], blocks)

    def _from_first_row(self, blocks: Iterator[LineBlock]) -> LineBlock | None:
        for numbers, texts in blocks:
            for place in np.flatnonzero(~matches(texts, bed_text.COMMENT)):
                text = texts[place].as_py()
                self.is_gff = gff.is_feature(text)
                if self.is_gff or bed_text.has_coordinates(text):
                    return LineBlock(numbers[place:], texts[place:])
                if len(self._titles) == MOST_TITLE_LINES or not bed_text.is_title(text):
                    raise InputError(self._why_no_row(text), self.name, numbers[place])
                self._titles.append((numbers[place], text))
        return None

    def _why_no_row(self, text: str) -> str:
        """Below BED's header, the format is not in doubt."""
        if any(re.search(bed_text.HEADER, title) for _, title in self._titles):
            return _fault_of(text)
        return "is neither BED (chrom, start, end) nor GTF or GFF (nine columns)."

    def gff_features(self) -> Iterator[gff.Feature]:
        """The lines of a file that `is_gff`."""
        blocks = (zip(numbers.tolist(), texts.to_pylist(), strict=True) for numbers, texts in self._blocks)
        return gff.features(chain.from_iterable(blocks), self.name)

    def bed_rows(self) -> Iterator[BedRows]:
        """The rows in the file's order, in blocks that are never empty."""
        sequences: dict[str, None] = {}
        for block in self._blocks:
            rows = _usual_rows(block, self.name) or _any_rows(block, self.name)
            if rows is None:
                continue
            if not sequences:
                self._check_header(rows)
            sequences |= dict.fromkeys(_sequences(rows))
            yield rows
        check_leading_zeros(sequences, self.name)

    def _check_header(self, rows: BedRows) -> None:
        """Where chromosomes are numbers, only the header shows that another column stands before them."""
        if not self._titles:
            return
        line, text = self._titles[-1]
        headings = [cell.lower() for cell in bed_text.cells_of(text) if cell]
        start_column = next((column for column, heading in enumerate(headings) if heading in START_HEADINGS), None)
        if start_column is None or not END_HEADINGS & set(headings[max(start_column - 1, 0) : start_column + 2]):
            return
        # R and pandas write no heading above their row numbers.
        counts_up = rows.column(CHROM).head(2).tolist() in (["0", "1"], ["1", "2"])
        has_row_numbers = counts_up and rows.widths[0] == len(headings) + 1
        if start_column != START or has_row_numbers:
            cause = "must have chrom, start and end as its first three columns, with no row numbers before them."
            raise InputError(cause, self.name, line)


def in_large_frames(frames: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """The same rows in fewer frames, since each frame has a cost of its own."""
    gathered = []
    for frame in frames:
        gathered.append(frame)
        if sum(map(len, gathered)) >= FRAME_ROWS:
            yield pd.concat(gathered)
            gathered = []
    if gathered:
        yield pd.concat(gathered)


def _column(cells: Cells, column: int) -> pa.Array:
    if isinstance(cells, pa.RecordBatch):
        return cells.column(column).cast(pa.large_string())
    return pc.utf8_trim(pc.list_element(cells, column), PADDING)


def _usual_rows(block: LineBlock, file: str) -> BedRows | None:
    """A quick way to the same rows as `_any_rows`, for lines as programs write them. None for any others."""
    cells = bed_text.usual_cells(block.texts)
    if cells is None or cells.num_columns <= END:
        return None
    start = cells.column(START).to_numpy()
    end = cells.column(END).to_numpy()
    if start.min() < 0 or (end < start).any() or end.max() >= 10**bed_text.MOST_DIGITS:
        return None
    return BedRows(file, block.numbers, start, end, cells)


def _any_rows(block: LineBlock, file: str) -> BedRows | None:
    """None if the lines are all comments or headers."""
    block = block.only(~matches(block.texts, f"{bed_text.COMMENT}|{bed_text.HEADER}"))
    if not len(block.texts):
        return None
    cells = bed_text.split_cells(block.texts)
    is_wide = np.asarray(pc.list_value_length(cells)) > END
    wide_cells = cells if is_wide.all() else cells.filter(is_wide)
    start = np.full(len(cells), NOT_A_POSITION)
    end = np.full(len(cells), NOT_A_POSITION)
    start[is_wide] = positions(pc.list_element(wide_cells, START))
    end[is_wide] = positions(pc.list_element(wide_cells, END))
    faulty = (start == NOT_A_POSITION) | (end < start) | matches(block.texts, bed_text.COMMAS_BOTH_WAYS)
    if faulty.any():
        place = faulty.argmax()
        raise InputError(_fault_of(block.texts[place].as_py()), file, block.numbers[place])
    return BedRows(file, block.numbers, start, end, cells)


def _sequences(rows: BedRows) -> list[str]:
    """The distinct names. A row whose name cannot be a sequence's would match nothing, and is refused."""
    names = _column(rows.cells, CHROM)
    distinct = pc.unique(names)
    if matches(distinct, NOT_A_SEQUENCE).any():
        rows.refuse(matches(names, NOT_A_SEQUENCE), "needs a sequence's name, and nothing else, in its first cell.")
    return distinct.to_pylist()


def _fault_of(line: str) -> str:
    """Why a line is no row, for its message."""
    if re.search(bed_text.COMMAS_BOTH_WAYS, line):
        return "has commas that could separate cells or thousands. Separate the cells with tabs."
    for cell in bed_text.cells_of(line)[START : END + 1]:
        if positions(pa.array([cell], pa.large_string()))[0] != NOT_A_POSITION:
            continue
        if not cell:
            return "has an empty cell where its start or end should be. Fill it in, or delete the empty column."
        if re.search(bed_text.POINT_OR_THOUSANDS, cell):
            return f"“{cell}” could be a decimal or thousands. Write positions as plain whole numbers."
        if re.search(bed_text.WITH_EXPONENT, cell.replace(",", ".")):
            return f"“{some([cell])}” may have lost digits. Save the positions again, as plain whole numbers."
    return "needs a sequence, a start and an end that is no less, as whole numbers."
