"""Rows of an Excel workbook, every cell as text."""

import datetime
import io
import re
import zipfile
import zlib
from collections.abc import Iterator

from python_calamine import CalamineError, CalamineWorkbook

from data.errors import InputError, some
from pipeline.io.source import Source

MAX_SHEET_CELLS = 20_000_000
SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class Workbook:
    def __init__(self, source: Source, data: bytes) -> None:
        self.name = source.name
        try:
            if data.startswith(b"PK"):
                _check_archive(source, data)
            self._book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        except (CalamineError, zipfile.BadZipFile, zlib.error, NotImplementedError, RuntimeError) as error:
            raise InputError(
                "is a binary file, but not a workbook that opens. Save it as xlsx, without a password.",
                self.name,
            ) from error
        self.sheets: list[str] = self._book.sheet_names

    def rows(self, sheet: str) -> Iterator[tuple[int, list[str]]]:
        if sheet not in self.sheets:
            raise InputError(f"has no sheet “{sheet}”. Choose one of: {some(self.sheets, 20)}.", self.name)
        try:
            own = self._book.get_sheet_by_name(sheet, load_merged_cells=True)
            cells = own.to_python(skip_empty_area=False)
        except CalamineError as error:
            raise InputError(f"sheet “{sheet}” cannot be read. Save the workbook again, as xlsx.", self.name) from error
        # A child's ID or a gene is often merged down over its rows, and only the top cell holds it.
        for (top, column), (bottom, _) in own.merged_cell_ranges:
            for row in cells[top + 1 : bottom + 1] if column < len(next(iter(cells), ())) else ():
                row[column] = cells[top][column]
        return ((number, [_text(cell) for cell in row]) for number, row in enumerate(cells, 1))


def _text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, datetime.date):
        return f"{cell:%Y-%m-%d}"
    return str(cell)


def _check_archive(source: Source, data: bytes) -> None:
    """The reader allocates a sheet's whole rectangle, so one stray far cell could exhaust memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        source.check_unpacked_size(sum(entry.file_size for entry in archive.infolist()))
        for entry in archive.namelist():
            if not re.fullmatch(r"xl/worksheets/[^/]+\.xml", entry):
                continue
            xml = archive.read(entry)
            # Cells that are only formatted close themselves and take no room.
            filled = re.finditer(rb'c r="([A-Z]{1,3})(\d{1,9})"[^>]{0,200}(?<!/)>', xml)
            letters, height = set(), 0
            for cell in filled:
                letters.add(cell[1])
                height = max(height, int(cell[2]))
            width = max((_column_number(column) for column in letters), default=0)
            if width * height > MAX_SHEET_CELLS:
                raise InputError(
                    f"has a sheet of {height:,} rows by {width:,} columns, over the limit of "
                    f"{MAX_SHEET_CELLS:,} cells. Delete stray cells, or save it as CSV.",
                    source.name,
                )


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
