"""A VCF or BCF of any size, streamed as blocks of text cells.

Text is split by Arrow, not by pysam, which gives no line numbers, refuses some annotators' real output, and is
slower at reading every genotype (docs/performance.md). A BCF is turned into that text by pysam.
"""

import io
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from conatlas.data.errors import InputError
from conatlas.pipeline.io.isolated import ConversionError, converted
from conatlas.pipeline.io.stream import DAMAGED, MB, line_too_long, unpacked
from conatlas.pipeline.io.table import Table, heading_key

FIELDS = ("chrom", "pos", "id", "ref", "alt", "qual", "filter", "info")
BLOCK = 2 * MB
LONGEST_LINE = 25 * MB
LONGEST_HEADER = 25 * MB
MAX_HEADER_LINES = 1_000_000
MAX_SAMPLES = 1_000_000
MAX_ALLELES = 1_000
BCF_MEMORY = 200 * MB
BCF_SIGNATURE = b"BCF\x02"
HEADER = re.compile(r"(?i)#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO(\t|$)")
DECLARED_PAIR = re.compile(r'[<,] *(\w+)=(?:"((?:[^"\\]++|\\.)*+)"|([^,>]*))')
PASSING = ("PASS", ".", "")
UNREADABLE: tuple[type[Exception], ...] = (ConversionError, *DAMAGED)


def index_of(path: Path) -> Path | None:
    """The file's tabix or CSI index. One older than the file may be of other contents, and is not used."""
    for ending in (".tbi", ".csi"):
        index = path.with_name(path.name + ending)
        if index.is_file() and index.stat().st_mtime >= path.stat().st_mtime:
            return index
    return None


class VcfReader:
    """`columns` is empty if the file does not start as a VCF does. A spreadsheet's copy of one is a table.

    The lines of a BCF are numbered as `bcftools view --no-version` prints them.
    """

    def __init__(self, file: IO[bytes], name: str) -> None:
        self.name = name
        self.line = 0  # the last that was read
        self.size = 0  # characters read below the header
        self.meta: list[str] = []
        self.columns: list[str] = []
        try:
            self.is_bcf = unpacked(file).read(len(BCF_SIGNATURE)) == BCF_SIGNATURE
            file.seek(0)
            contents = converted(file, "bcf", memory=BCF_MEMORY) if self.is_bcf else unpacked(file)
            # htslib takes any bytes in a description, so one in another encoding must not stop the file.
            self._text = io.TextIOWrapper(contents, "utf-8-sig", "backslashreplace")
            self._read_header()
        except UNREADABLE as error:
            raise InputError("is a damaged or cut-off gzip or BCF file. Copy it again.", name) from error

    def _read_header(self) -> None:
        room = LONGEST_HEADER
        line = self._text.readline(room)
        while line.startswith(("##", "\n")) and self.line < MAX_HEADER_LINES:
            self.line += 1
            room -= len(line)
            if line.strip():
                self.meta.append(line.rstrip("\n"))
            line = self._text.readline(room)

        is_header = bool(HEADER.match(line))
        if is_header and len(line) < room and line.count("\t") <= len(FIELDS) + MAX_SAMPLES:
            self.line += 1
            self.columns = [heading.strip() for heading in line.rstrip().split("\t")]
        elif is_header or not room or (self.meta and self.line == MAX_HEADER_LINES):
            limits = f"{LONGEST_HEADER // MB} MB, {MAX_HEADER_LINES:,} lines or {MAX_SAMPLES:,} samples"
            raise InputError(f"has a header over the limit of {limits}. Leave out what you do not need.", self.name)
        elif self.meta and self.meta[0].lower().startswith("##fileformat=vcf"):
            self._check_spreadsheet_copy(line)

    def _check_spreadsheet_copy(self, line: str) -> None:
        """The file says that it is a VCF, but `line` is not a VCF's header. Only a spreadsheet's copy may go on."""
        if line.startswith("#CHROM\t") and line.count("\t") >= len(FIELDS) - 1:
            cause = f"says that it is a VCF, so its first columns must be {', '.join(FIELDS).upper()}. Correct them."
            raise InputError(cause, self.name, self.line + 1)
        if not line or not re.match(r'(?i)[\s",;|]*(#|CHROM|$)', line):
            cause = "says that it is a VCF, but its #CHROM line is missing. Keep the whole header."
            raise InputError(cause, self.name, self.line + 1)

    @property
    def samples(self) -> list[str]:
        """Their names, in the order of their columns."""
        return self.columns[len(FIELDS) + 1 :]

    def declared(self, kind: str) -> list[dict[str, str]]:
        """The keys and values of each header line of a kind, such as INFO. Keys are in lower case."""
        opening = f"##{kind}=<"
        return [
            {key.lower(): quoted or plain for key, quoted, plain in DECLARED_PAIR.findall(line)}
            for line in self.meta
            if line[: len(opening)].upper() == opening
        ]

    def release(self) -> None:
        """Leave the file open, for another reader."""
        self._text.detach()

    def blocks(self) -> Iterator[pd.DataFrame]:
        """The eight fixed fields and `samples`, which is the rest of the line. The index is the line."""
        try:
            while text := self._text.read(BLOCK):
                rest = self._text.readline(LONGEST_LINE)
                if len(rest) == LONGEST_LINE:
                    raise line_too_long(self.name, self.line + text.count("\n") + 1, LONGEST_LINE)
                self.size += len(text) + len(rest)
                block = self._cells((text + rest).removesuffix("\n"))
                if len(block):
                    yield block
        except UNREADABLE as error:
            raise InputError("is damaged or cut short after here. Copy it again.", self.name, self.line) from error

    def indexed_blocks(self, path: Path, regions: Callable[[str], np.ndarray]) -> Iterator[pd.DataFrame]:
        """The same for some regions of each sequence, by the file's tabix index. Lines have no numbers."""
        lines = []
        size = 0
        for line in self._indexed_lines(path, regions):
            lines.append(line)
            size += len(line)
            if size > BLOCK:
                yield self._cells("\n".join(lines), numbered=False)
                lines = []
                size = 0
        if lines:
            yield self._cells("\n".join(lines), numbered=False)

    def _indexed_lines(self, path: Path, regions: Callable[[str], np.ndarray]) -> Iterator[str]:
        import pysam

        try:
            with pysam.TabixFile(str(path), index=str(index_of(path)), encoding="utf-8") as file:
                for contig in file.contigs:
                    for start, end in regions(contig).tolist():
                        yield from file.fetch(contig, start, end)
        except (OSError, ValueError) as error:
            raise InputError("does not fit its index, or is cut short. Index it again.", self.name) from error

    def _cells(self, text: str, *, numbered: bool = True) -> pd.DataFrame:
        if '"' in text:  # a spreadsheet quotes the cells that hold a comma
            text = re.sub(r'\t"([^\t\n"]*)"', r"\t\1", text)
        lines = pc.utf8_rtrim(pa.array(text.split("\n"), pa.large_string()), " \t")
        is_comment = pc.starts_with(lines, "#")
        self._check_headers(lines.filter(is_comment))
        is_record = pc.and_(pc.not_equal(lines, ""), pc.invert(is_comment))
        places = np.flatnonzero(is_record)
        numbers = self.line + 1 + places if numbered else np.zeros_like(places)
        self.line += len(lines)

        rows = pc.split_pattern(lines.filter(is_record), "\t", max_splits=len(FIELDS))
        names = (*FIELDS, "samples")[: len(self.columns)]
        short = np.flatnonzero(pc.less(pc.list_value_length(rows), len(names)))
        if len(short):
            cause = "has fewer cells than the header. The file may be cut short, or not be separated by tabs."
            raise InputError(cause, self.name, numbers[short[0]])
        cells = {name: pc.list_element(rows, column) for column, name in enumerate(names)}
        cells |= {name: pc.utf8_trim_whitespace(cells[name]) for name in FIELDS}
        crowded = np.flatnonzero(pc.greater_equal(pc.count_substring(cells["alt"], ","), MAX_ALLELES))
        if len(crowded):
            cause = f"has more than the limit of {MAX_ALLELES:,} alternate alleles. Split it with bcftools norm."
            raise InputError(cause, self.name, numbers[crowded[0]])
        columns = {name: pd.array(texts, "str") for name, texts in cells.items()}
        return pd.DataFrame(columns, pd.Index(numbers, name="line"))

    def _check_headers(self, comments: pa.Array) -> None:
        """Below the header of another VCF that was appended, the genotypes are other people's."""
        for line in pc.unique(comments.filter(pc.starts_with(comments, "#CHROM\t"))).to_pylist():
            if line.split("\t", len(self.columns))[len(FIELDS) + 1 :] != self.samples:
                raise InputError(
                    "has a second #CHROM line with other samples. Join VCFs with bcftools merge.", self.name
                )


def holds_vcf(header: list[str]) -> bool:
    """Whether these headings are a VCF's, and not those of a table that only starts like one."""
    keys = tuple(heading_key(cell) for cell in header[: len(FIELDS) + 1] if cell)
    return keys in (FIELDS, (*FIELDS, "format"))


def from_spreadsheet(table: Table) -> VcfReader:
    """A VCF that was saved as a workbook, as CSV or in UTF-16. Its lines keep their numbers."""
    header = [*map(str.upper, FIELDS), *table.header[len(FIELDS) :]]
    lines = ["#" + "\t".join(header)]
    columns = [pa.array(table.cells[column]) for column in table.cells]
    rows = pc.binary_join_element_wise(*columns, pa.scalar("\t", "large_string"))
    skipped_lines = np.diff(table.cells.index, prepend=table.cells.index[0] - 1) - 1
    for skipped, row in zip(skipped_lines, rows.to_pylist(), strict=True):
        lines.append("\n" * skipped + row.replace("\n", " "))
    reader = VcfReader(io.BytesIO("\n".join(lines).encode()), table.file)
    reader.line = table.cells.index[0] - 1
    reader.meta = [line.strip('"\n').replace('""', '"') for line in table.meta]
    return reader


def info_values(info: pd.Series, key: str) -> pd.Series:
    """One key's value in each INFO cell, or ""."""
    found = pc.extract_regex(pa.array(info), f"(?:^|;){re.escape(key)}=(?P<value>[^;]*)")
    return pd.Series(pd.array(pc.struct_field(found, "value").fill_null(""), "str"), info.index)
