"""Any delimited file or workbook as a grid of text that remembers its line numbers."""

import csv
import io
import re
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from itertools import chain, islice

import numpy as np
import pandas as pd

from conatlas.data.errors import InputError, some
from conatlas.data.messages import hint
from conatlas.pipeline.io.grid import MAX_COLUMNS, Row, check_size, grid, plain_blocks, row_blocks
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.stream import LONGEST_LINE, MB, line_too_long
from conatlas.pipeline.io.workbook import Workbook, is_workbook

HEADER_SEARCH_ROWS = 100
SEPARATORS = ("\t", ";", ",", "|")
VCF_HEADER = re.compile(rb'(?im)^"?#CHROM"? *([\t;,| ]) *"?POS\b')
LARGE_FILE = 20 * MB
_large_file_lock = threading.Lock()

IsHeading = Callable[[str], bool]

csv.field_size_limit(LONGEST_LINE)  # a VCF's CSQ cell can outgrow the default


class SheetNeededError(InputError):
    """Several sheets could be meant."""

    def __init__(self, file: str, sheets: list[str]) -> None:
        super().__init__(f"has several sheets with data ({some(sheets, 12)}). Choose one{hint('sheet')}.", file)
        self.sheets = sheets


@dataclass(frozen=True)
class Table:
    file: str
    header: list[str]  # empty where no row was recognised as a header
    cells: pd.DataFrame  # the rows below the header; the index is the line, columns count from 0
    above: pd.DataFrame  # titles and notes above the header, in the same form
    meta: list[str] = field(default_factory=list)  # the `##` lines of VCF and VEP files
    sheets: list[str] = field(default_factory=list)
    sheet: str | None = None

    def find(self, headings: Iterable[str]) -> int | None:
        """The column with the first of these headings that occurs."""
        keys = [heading_key(cell) for cell in self.header]
        return next((keys.index(heading) for heading in headings if heading in keys), None)

    def headed(self) -> "Table":
        """For a table that must have a header: where none was recognised, the first of its fullest rows."""
        if self.header:
            return self
        top = int((self.cells != "").sum(axis=1).to_numpy().argmax())
        return replace(self, header=self.cells.iloc[top].tolist(), cells=self.cells.iloc[top + 1 :])

    def only(self, rows: np.ndarray) -> "Table":
        """With the rows of data where `rows` is true."""
        return replace(self, cells=self.cells[rows])

    def label(self, column: int) -> str:
        named = column < len(self.header) and self.header[column]
        return named or f"column {column + 1}"


def heading_key(text: str) -> str:
    """A heading without case, spaces or punctuation: `Pos (hg19)` is `poshg19`."""
    return re.sub(r"[^a-z0-9]", "", text[:200].lower())


def read_table(source: Source, is_heading: IsHeading, sheet: str | None = None) -> Table:
    """Read a table whose header is the row with the most cells (two at least) that pass `is_heading`."""
    is_large = source.unpacked_size() >= LARGE_FILE
    # Reading takes several times a file's size, so a server reads large ones in turn.
    with _large_file_lock if is_large else nullcontext():
        if is_large and not is_workbook(source):
            _check_cells(source, is_heading)
        return _read(source, is_heading, sheet)


def _read(source: Source, is_heading: IsHeading, sheet: str | None) -> Table:
    meta: list[str] = []
    sheets: list[str] = []
    if is_workbook(source):
        book, data = Workbook(source), b""
        sheets, sheet = book.sheets, sheet or _only_sheet(book, is_heading)
        rows, separator = _without_meta(book.rows(sheet), meta), ""
    else:
        data, sheet = source.text().encode(), None
        rows = _split(data, separator := _separator(data, is_heading, source.name), meta, source.name)
    top = _top(rows)
    score, at = _best_header(top, is_heading)
    if score < 2:
        header, above, below = [], [], top
    else:
        header, above, below = [cell.strip() for cell in top[at][1]], top[:at], top[at + 1 :]
    # A quoted cell can run over several lines, so only the next row's number shows where the top ends.
    following = list(islice(rows, 1))
    rest = plain_blocks(data, separator, following[0][0] - 1) if separator and following else None
    cells = grid(chain(row_blocks(below), rest or row_blocks(chain(following, rows))), len(header), source.name)
    if cells.empty:
        raise InputError("has no rows of data. Choose a file that holds the data.", source.name)
    header, cells = _align_row_names(header, cells)
    titles = grid(row_blocks(above), cells.shape[1], source.name)
    return Table(source.name, header, cells, titles, meta, sheets, sheet)


def _check_cells(source: Source, is_heading: IsHeading) -> None:
    """Refuse a large text of too many cells before it is held. This counts too few, and `grid` counts exactly."""
    source.check_lines()
    start = next(source.chunks()).replace(b"\0", b"").decode("ascii", "ignore")
    separator = _separator(start.encode(), is_heading, source.name).encode()
    width = height = 0
    for chunk in source.chunks():
        unquoted = re.sub(rb'"[^"\r\n]*"', b"x", chunk.replace(b"\0", b""))
        rows = [row for row in unquoted.splitlines() if row.strip(separator) and not row.startswith(b"##")]
        widths = (len(row.split()) if separator == b" " else row.count(separator) + 1 for row in rows)
        width = max(width, max(widths, default=0))
        height += max(len(rows) - 1, 0)  # the last may go on in the next chunk
        check_size(width, height - HEADER_SEARCH_ROWS, source.name)


def _top(rows: Iterator[Row]) -> list[Row]:
    """The first filled rows. One cell past the limit is enough to have a row refused."""
    filled = ((line, cells[: MAX_COLUMNS + 1]) for line, cells in rows if any(map(str.strip, cells)))
    return list(islice(filled, HEADER_SEARCH_ROWS))


def _best_header(top: list[Row], is_heading: IsHeading) -> tuple[int, int]:
    """The most headings in a row, and that row. A word that comes again, as in a list of transcripts, counts once."""
    scores = [len({heading_key(cell) for cell in cells if is_heading(heading_key(cell))}) for _, cells in top]
    return (max(scores), scores.index(max(scores))) if scores else (0, 0)


def _only_sheet(book: Workbook, is_heading: IsHeading) -> str:
    tops = {sheet: _top(book.rows(sheet)) for sheet in book.sheets}
    # A sheet of notes has one cell to a row. Any other might hold data, so the user must choose.
    tabular = [sheet for sheet, top in tops.items() if any(sum(map(bool, cells)) > 1 for _, cells in top)]
    candidates = tabular or [sheet for sheet, top in tops.items() if top]
    if not candidates:
        raise InputError("is empty. Choose a file that holds the data.", book.name)
    if len(candidates) > 1:
        raise SheetNeededError(book.name, sorted(candidates, key=lambda s: -_best_header(tops[s], is_heading)[0]))
    return candidates[0]


def _without_meta(rows: Iterator[Row], meta: list[str]) -> Iterator[Row]:
    for line, cells in rows:
        if cells and cells[0].startswith("##"):
            meta.append(" ".join(cells))
        else:
            yield line, cells


def _split(data: bytes, separator: str, meta: list[str], file: str, *, check: bool = True) -> Iterator[Row]:
    line, row_size = 1, 0

    def lines() -> Iterator[str]:
        nonlocal row_size
        for text in io.TextIOWrapper(io.BytesIO(data), encoding="utf-8"):
            row_size += len(text)  # quotation marks can join any number of lines
            if check and row_size > LONGEST_LINE:
                raise line_too_long(file, line)
            if text.startswith(("##", '"##', "```")):
                meta.append(text)
                yield "\n"
            else:
                yield text.replace("\t", " ").strip() + "\n" if separator == " " else text

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if check and reader.line_num > line and _swallowed_rows(cells, separator):
                raise InputError('a quotation mark (") opens here and swallows later rows. Remove it.', file, line)
            yield line, cells
            line, row_size = reader.line_num + 1, 0
    except csv.Error as error:
        if check:
            raise InputError(f"cannot be split into cells ({error}). Check its quotation marks.", file, line) from error


def _swallowed_rows(cells: list[str], separator: str) -> bool:
    """Tell a stray quote from a cell with line breaks: the first takes in a whole row's worth of separators."""
    return any("\n" in cell.strip() and cell.count(separator) >= max(1, len(cells) - 1) for cell in cells)


def _separator(data: bytes, is_heading: IsHeading, file: str) -> str:
    """The separator that gives a recognised header, else the one that splits the most rows alike."""
    start = data[: 4 * MB].decode(errors="ignore").encode()  # the cut may fall within a character
    if named := VCF_HEADER.search(start.replace(b"\r", b"\n")):
        return named[1].decode()
    tops = {sep: _top(_split(start, sep, [], file, check=False)) for sep in (*SEPARATORS, " ")}
    headers = {sep: _best_header(top, is_heading) for sep, top in tops.items()}
    for sep in SEPARATORS[1:]:
        # Tabs within its cells show that this "header" is an annotation in a tab-separated row.
        if tops[sep] and any("\t" in cell.strip() for cell in tops[sep][headers[sep][1]][1]):
            headers[sep] = (0, 0)
    best = max(SEPARATORS, key=lambda sep: headers[sep][0])
    if headers[best][0] >= 2:
        return best

    def usual(sep: str) -> tuple[int, int]:
        widths = Counter(len(cells) for _, cells in tops[sep] if len(cells) > 1)
        return widths.most_common(1)[0] if widths else (1, 0)

    score, at = headers[" "]
    best = max(SEPARATORS, key=lambda sep: usual(sep)[1])
    spaced_header = score >= 2 and usual(" ")[0] - len(tops[" "][at][1]) in (0, 1)
    if spaced_header and len(tops[best][min(at, len(tops[best]) - 1)][1]) == 1 and best != "\t":
        return " "
    split_rows = sum(len(cells) > 1 for _, cells in tops[best])
    return best if 2 * split_rows >= usual(" ")[1] and split_rows else " "


def _align_row_names(header: list[str], cells: pd.DataFrame) -> tuple[list[str], pd.DataFrame]:
    """R writes no heading above its row numbers, which would shift every heading by one."""
    if header and cells.shape[1] == len(header) + 1:
        first = cells[0]
        if first.str.fullmatch(r"\d+").all() and first.is_unique and (cells[len(header)] != "").all():
            return ["", *header], cells
    return header, cells
