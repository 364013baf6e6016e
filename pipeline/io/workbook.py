"""Rows of an Excel workbook, every cell as text."""

import io
import json
import zipfile
from collections.abc import Iterator

from conatlas.data.errors import InputError, some
from conatlas.pipeline.io.isolated import ConversionError, converted
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.stream import MB

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # of xlsx, which is a zip file, and of xls
# A sheet takes memory for its whole rectangle, and for a shared text once per cell. A tiny file can ask for any amount.
BASE_MEMORY = 200 * MB
MEMORY_PER_BYTE = 12


def is_workbook(source: Source) -> bool:
    """Whether the file starts as an xlsx or xls file does."""
    return next(source.chunks(), b"").startswith(SIGNATURES)


class Workbook:
    """An xlsx or xls file, with the names of its `sheets`."""

    def __init__(self, source: Source) -> None:
        self.name = source.name
        self._source = source
        self._data = source.unpacked()
        self._memory = BASE_MEMORY + MEMORY_PER_BYTE * self._unpacked_size()
        (self.sheets,) = self._lists()

    def rows(self, sheet: str) -> Iterator[tuple[int, list[str]]]:
        """Each row's number, from 1, and its cells."""
        if sheet not in self.sheets:
            raise InputError(f"has no sheet “{sheet}”. Choose one of: {some(self.sheets, 20)}.", self.name)
        return enumerate(self._lists(sheet), 1)

    def _unpacked_size(self) -> int:
        if not self._data.startswith(b"PK"):
            return len(self._data)
        try:
            with zipfile.ZipFile(io.BytesIO(self._data)) as archive:
                size = sum(entry.file_size for entry in archive.infolist())
        except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
            raise self._damaged() from error
        self._source.check_unpacked_size(size)
        return size

    def _lists(self, *sheet: str) -> Iterator[list[str]]:
        """The rows of the sheet or, without one, a single list of the sheets' names."""
        if "\0" in "".join(sheet):
            raise self._damaged()
        size = 0
        try:
            with converted(io.BytesIO(self._data), "workbook", *sheet, memory=self._memory) as lines:
                for line in lines:
                    size += len(line)
                    if size > self._memory // 2:  # merged cells repeat their text only here
                        raise self._too_large()
                    if line.endswith(b"\n"):  # else the converter has died, and the next read says why
                        yield json.loads(line)
        except ConversionError as error:
            raise (self._damaged() if error.damaged else self._too_large()) from error

    def _damaged(self) -> InputError:
        return InputError(
            "is a binary file, but not a workbook that opens. Save it as xlsx, without a password.", self.name
        )

    def _too_large(self) -> InputError:
        return InputError(
            f"takes more than the limit of {self._memory // MB:,} MB to open. "
            "Delete stray far cells and long repeated texts, or save the sheet as CSV.",
            self.name,
        )
