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
from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.data.errors import InputError, some
from conatlas.data.messages import hint
from conatlas.pipeline.io.grid import MAX_COLUMNS, Block, Row, check_size, grid, plain_blocks, row_blocks
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.stream import LONGEST_LINE, MB, line_too_long
from conatlas.pipeline.io.workbook import Workbook, is_workbook

HEADER_SEARCH_ROWS = 100
LEAST_HEADINGS = 2
LONGEST_HEADING = 200
SEPARATOR_SEARCH_BYTES = 4 * MB
SEPARATORS = ("\t", ";", ",", "|")
VCF_HEADER = re.compile(rb'(?im)^"?#CHROM"? *(?P<separator>[\t;,| ]) *"?POS\b')
LARGE_FILE = 20 * MB
_large_file_lock = threading.Lock()

IsHeading = Callable[[str], bool]

csv.field_size_limit(LONGEST_LINE)  # a VCF's CSQ cell can outgrow the default


class _Header(NamedTuple):
    """The row at a table's top that is most like a header."""

    headings: int  # how many of its cells are known ones
    place: int


class _Width(NamedTuple):
    """The commonest number of cells among the rows that a separator splits."""

    cells: int
    rows: int


class SheetNeededError(InputError):
    """Several sheets could be meant."""

    def __init__(self, file: str, sheets: list[str]) -> None:
        super().__init__(f"has several sheets with data ({some(sheets, 12)}). Choose one{hint('sheet')}.", file)
        self.sheets = sheets


@dataclass(frozen=True)
class Table:
    """A file's cells as text, with what stood above them. `sheet` is the one of a workbook's `sheets` that was read."""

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
        """What a message calls the column: its heading, or else its number from 1."""
        if column < len(self.header) and self.header[column]:
            return self.header[column]
        return f"column {column + 1}"


def heading_key(text: str) -> str:
    """A heading without case, spaces or punctuation: `Pos (hg19)` is `poshg19`."""
    return re.sub(r"[^a-z0-9]", "", text[:LONGEST_HEADING].lower())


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
    data = b""
    separator = ""
    if is_workbook(source):
        book = Workbook(source)
        sheets = book.sheets
        sheet = sheet or _only_sheet(book, is_heading)
        rows = _without_meta(book.rows(sheet), meta)
    else:
        sheet = None
        data = source.text().encode()
        separator = _separator(data, is_heading, source.name)
        rows = _split(data, separator, meta, source.name)
    above, header, below = _around_header(_top(rows), is_heading)
    blocks = chain(row_blocks(below), _remaining_blocks(rows, data, separator))
    cells = grid(blocks, len(header), source.name)
    if cells.empty:
        raise InputError("has no rows of data. Choose a file that holds the data.", source.name)
    header, cells = _align_row_names(header, cells)
    titles = grid(row_blocks(above), cells.shape[1], source.name)
    return Table(source.name, header, cells, titles, meta, sheets, sheet)


def _around_header(top: list[Row], is_heading: IsHeading) -> tuple[list[Row], list[str], list[Row]]:
    """The rows above the header, its cells, and the rows below. Without a header, all are below."""
    headings, place = _best_header(top, is_heading)
    if headings < LEAST_HEADINGS:
        return [], [], top
    _, cells = top[place]
    return top[:place], [cell.strip() for cell in cells], top[place + 1 :]


def _remaining_blocks(rows: Iterator[Row], data: bytes, separator: str) -> Iterator[Block]:
    """The rows that have not been taken yet; straight from a text's `data`, where they need only splitting."""
    following = next(rows, None)
    if following is None:
        return iter(())
    # A quoted cell can run over several lines, so only the next row's number shows where the top ends.
    line, _ = following
    plain = plain_blocks(data, separator, after=line - 1) if separator else None
    return plain or row_blocks(chain([following], rows))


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


def _best_header(top: list[Row], is_heading: IsHeading) -> _Header:
    """The first row with the most headings. A word that comes again, as in a list of transcripts, counts once."""
    if not top:
        return _Header(headings=0, place=0)
    headings = [len({key for key in map(heading_key, cells) if is_heading(key)}) for _, cells in top]
    return _Header(headings=max(headings), place=headings.index(max(headings)))


def _only_sheet(book: Workbook, is_heading: IsHeading) -> str:
    tops = {sheet: _top(book.rows(sheet)) for sheet in book.sheets}
    # A sheet of notes has one cell to a row. Any other might hold data, so the user must choose.
    tabular = [sheet for sheet, top in tops.items() if any(sum(map(bool, cells)) > 1 for _, cells in top)]
    candidates = tabular or [sheet for sheet, top in tops.items() if top]
    if not candidates:
        raise InputError("is empty. Choose a file that holds the data.", book.name)
    if len(candidates) > 1:
        candidates.sort(key=lambda sheet: -_best_header(tops[sheet], is_heading).headings)
        raise SheetNeededError(book.name, candidates)
    return candidates[0]


def _without_meta(rows: Iterator[Row], meta: list[str]) -> Iterator[Row]:
    for line, cells in rows:
        if cells and cells[0].startswith("##"):
            meta.append(" ".join(cells))
        else:
            yield line, cells


def _split(data: bytes, separator: str, meta: list[str], file: str, *, check: bool = True) -> Iterator[Row]:
    """The rows of a text. Its ## lines are added to `meta`. Without `check`, a fault is not refused."""
    line = 1
    row_size = 0

    def lines() -> Iterator[str]:
        nonlocal row_size
        for text in io.TextIOWrapper(io.BytesIO(data), encoding="utf-8"):
            row_size += len(text)  # quotation marks can join any number of lines
            if check and row_size > LONGEST_LINE:
                raise line_too_long(file, line)
            if text.startswith(("##", '"##', "```")):
                meta.append(text)
                yield "\n"
            elif separator == " ":
                yield text.replace("\t", " ").strip() + "\n"
            else:
                yield text

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if check and reader.line_num > line and _swallowed_rows(cells, separator):
                raise InputError('a quotation mark (") opens here and swallows later rows. Remove it.', file, line)
            yield line, cells
            line = reader.line_num + 1
            row_size = 0
    except csv.Error as error:
        if check:
            raise InputError(f"cannot be split into cells ({error}). Check its quotation marks.", file, line) from error


def _swallowed_rows(cells: list[str], separator: str) -> bool:
    """Tell a stray quote from a cell with line breaks: the first takes in a whole row's worth of separators."""
    return any("\n" in cell.strip() and cell.count(separator) >= max(1, len(cells) - 1) for cell in cells)


def _separator(data: bytes, is_heading: IsHeading, file: str) -> str:
    """The separator that gives a recognised header, else the one that splits the most rows alike."""
    start = data[:SEPARATOR_SEARCH_BYTES].decode(errors="ignore").encode()  # the cut may fall within a character
    if vcf_header := VCF_HEADER.search(start.replace(b"\r", b"\n")):
        return vcf_header["separator"].decode()
    tops = {separator: _top(_split(start, separator, [], file, check=False)) for separator in (*SEPARATORS, " ")}
    headings = {separator: _headings_with(separator, tops[separator], is_heading) for separator in SEPARATORS}
    best = max(SEPARATORS, key=lambda separator: headings[separator])
    if headings[best] >= LEAST_HEADINGS:
        return best

    best = max(SEPARATORS, key=lambda separator: _usual_width(tops[separator]).rows)
    if best != "\t" and _has_spaced_header(tops[" "], tops[best], is_heading):
        return " "
    split_rows = sum(len(cells) > 1 for _, cells in tops[best])
    if split_rows and 2 * split_rows >= _usual_width(tops[" "]).rows:
        return best
    return " "


def _headings_with(separator: str, top: list[Row], is_heading: IsHeading) -> int:
    """How many headings the best header has, when the top is split by this separator."""
    headings, place = _best_header(top, is_heading)
    if headings and separator != "\t":
        _, cells = top[place]
        # Tabs within its cells show that this "header" is an annotation in a tab-separated row.
        if any("\t" in cell.strip() for cell in cells):
            return 0
    return headings


def _usual_width(top: list[Row]) -> _Width:
    widths = Counter(len(cells) for _, cells in top if len(cells) > 1)
    if not widths:
        return _Width(cells=1, rows=0)
    return _Width(*widths.most_common(1)[0])


def _has_spaced_header(by_spaces: list[Row], by_rival: list[Row], is_heading: IsHeading) -> bool:
    """Whether spaces give a header that fits the rows, on a line that a rival separator does not split."""
    headings, place = _best_header(by_spaces, is_heading)
    if headings < LEAST_HEADINGS:
        return False
    _, header = by_spaces[place]
    _, rival_header = by_rival[min(place, len(by_rival) - 1)]
    unheaded_columns = _usual_width(by_spaces).cells - len(header)  # R's row names have no heading
    return unheaded_columns in (0, 1) and len(rival_header) == 1


def _align_row_names(header: list[str], cells: pd.DataFrame) -> tuple[list[str], pd.DataFrame]:
    """R writes no heading above its row numbers, which would shift every heading by one."""
    if header and cells.shape[1] == len(header) + 1:
        first = cells[0]
        if first.str.fullmatch(r"\d+").all() and first.is_unique and (cells[len(header)] != "").all():
            return ["", *header], cells
    return header, cells
