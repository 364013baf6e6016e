"""A VCF of any size, plain or gzip, streamed as blocks of text cells."""

import io
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from data.errors import InputError
from pipeline.io.source import MB
from pipeline.io.stream import DAMAGED, unpacked

FIELDS = ("chrom", "pos", "id", "ref", "alt", "qual", "filter", "info")
BLOCK, LONGEST_LINE, LONGEST_HEADER = 4 * MB, 50 * MB, 50 * MB
HEADER = re.compile(r"(?i)#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO(\t|$)")


def index_of(path: Path) -> Path | None:
    """One older than the file may be of other contents, and is not used."""
    indexes = (path.with_name(path.name + ending) for ending in (".tbi", ".csi"))
    return next((own for own in indexes if own.is_file() and own.stat().st_mtime >= path.stat().st_mtime), None)


class VcfReader:
    """`columns` is empty if the file does not start as a VCF does. A spreadsheet's copy of one is a table."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self.name, self.line = name, 0
        self.meta: list[str] = []
        self.columns: list[str] = []
        self._text = io.TextIOWrapper(unpacked(file), "utf-8-sig")
        try:
            self._read_header()
        except (UnicodeDecodeError, *DAMAGED):
            self.columns = []

    def _read_header(self) -> None:
        room = LONGEST_HEADER
        while (line := self._text.readline(room)).startswith(("##", "\n")):
            self.line, room = self.line + 1, room - len(line)
            self.meta += line.splitlines()[:1] if line.strip() else []
        if HEADER.match(line):
            self.line, self.columns = self.line + 1, line.rstrip().split("\t")

    def release(self) -> None:
        """Leave the file open, for another reader."""
        self._text.detach()

    def blocks(self) -> Iterator[pd.DataFrame]:
        """The eight fixed fields and `samples`, which is the rest of the line. The index is the line."""
        try:
            while text := self._text.read(BLOCK):
                if len(rest := self._text.readline(LONGEST_LINE)) == LONGEST_LINE:
                    raise InputError(f"has a line over the limit of {LONGEST_LINE // MB} MB.", self.name)
                if len(block := self._cells((text + rest).removesuffix("\n"))):
                    yield block
        except (UnicodeDecodeError, *DAMAGED) as error:
            cause = "is not text in UTF-8 after here, or is cut short. Save or copy it again."
            raise InputError(cause, self.name, self.line) from error

    def indexed_blocks(self, path: Path, regions: Callable[[str], np.ndarray]) -> Iterator[pd.DataFrame]:
        """The same for some regions of each sequence, by the file's tabix index. Lines have no numbers."""
        import pysam

        lines, size = [], 0
        try:
            with pysam.TabixFile(str(path), index=str(index_of(path)), encoding="utf-8") as file:
                for contig in file.contigs:
                    for start, end in regions(contig).tolist():
                        for line in file.fetch(contig, start, end):
                            lines.append(line)
                            if (size := size + len(line)) > BLOCK:
                                yield self._cells("\n".join(lines), numbered=False)
                                lines, size = [], 0
        except (OSError, ValueError) as error:
            raise InputError("does not fit its index, or is cut short. Index it again.", self.name) from error
        if lines:
            yield self._cells("\n".join(lines), numbered=False)

    def _cells(self, text: str, numbered: bool = True) -> pd.DataFrame:
        lines = pc.utf8_rtrim(pc.split_pattern(pa.array([text], pa.large_string()), "\n").flatten(), " \t")
        kept = pc.and_(pc.not_equal(lines, ""), pc.invert(pc.starts_with(lines, "#")))
        numbers, self.line = (self.line + 1 + np.flatnonzero(kept)) * numbered, self.line + len(lines)
        rows = pc.split_pattern(lines.filter(kept), "\t", max_splits=len(FIELDS))
        least = min(len(self.columns), len(FIELDS) + 1)
        if len(short := np.flatnonzero(pc.less(pc.list_value_length(rows), least))):
            raise InputError(
                "has fewer cells than the header. The file may be cut short.", self.name, numbers[short[0]]
            )
        cells = {name: pc.list_element(rows, column) for column, name in enumerate((*FIELDS, "samples")[:least])}
        return pd.DataFrame({name: pd.array(own, "str") for name, own in cells.items()}, pd.Index(numbers, name="line"))


def info_values(info: pd.Series, key: str) -> pd.Series:
    """One key's value in each INFO cell, or ""."""
    found = pc.extract_regex(pa.array(info), f"(?:^|;){re.escape(key)}=(?P<value>[^;]*)")
    return pd.Series(pd.array(pc.struct_field(found, "value").fill_null(""), "str"), info.index)
