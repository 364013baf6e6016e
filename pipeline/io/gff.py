"""The lines of BED, GTF, GFF3 and JGI's GFF2 files."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import IO

from conatlas.data.errors import InputError
from conatlas.pipeline.io.stream import numbered_lines

Lines = Iterator[tuple[int, str]]
TITLE_LINES = 10
# R writes a round position as 1e+05. A spreadsheet's 2.01E+08 has lost its digits, and is refused.
POSITION = re.compile(r"[0-9]{1,12}(\.0+)?|[0-9](\.[0-9]{1,3})?e\+0[3-9]")
GFF = re.compile(r"([^\t]+)\t[^\t]*\t([^\t]+)\t *(\d{1,12}) *\t *(\d{1,12}) *\t[^\t]*\t *([-+.?]) *\t([^\t]*)\t(.*)")
# A feature's transcript in GTF, in GFF3, in JGI's GFF2, and for a bare CDS in GFF3.
TRANSCRIPT = [re.compile(rf'(?:^|;)\s*"?{key}"*([^";]+)') for key in ("transcript_id ", "Parent=", "name ", "ID=")]


def data_lines(file: IO[bytes], name: str) -> tuple[bool, Lines]:
    """Whether they are GTF or GFF rather than BED, and the lines from the first that holds data."""
    lines = _content(numbered_lines(file, name))
    for skipped, (number, text) in enumerate(lines):
        if (is_gff := GFF.match(text)) or bed_interval(text):
            return bool(is_gff), chain([(number, text)], lines)
        # A title or a header has no coordinates. A line with one is data that must not be dropped.
        if skipped == TITLE_LINES or _looks_like_data(text):
            raise InputError("is neither BED (chrom, start, end) nor GTF or GFF (nine columns).", name, number)
    raise InputError("holds no intervals. Choose a BED, GTF or GFF file.", name)


def _content(lines: Lines) -> Lines:
    for number, text in lines:
        if text.startswith("##FASTA"):
            return
        if text.strip(" \t\n,;") and not text.startswith(("#", "track ", "browser ", "```")):
            yield number, text.rstrip("\n")


def _looks_like_data(text: str) -> bool:
    delimited = re.search(r"[\t,;]\s*\"?-?[0-9][0-9.,Ee+]*\"?\s*([\t,;]|$)", text)
    return bool(delimited or re.match(r"(?i)chr\w+ .*[0-9]", text))


def bed_separator(text: str) -> str | None:
    """One only, so that the comma of 1,500 cannot pass for another. None is any space."""
    return next((mark for mark in "\t;," if mark in text and len(text.partition(mark)[0].split()) == 1), None)


def bed_interval(text: str) -> tuple[str, int, int] | None:
    chrom, *cells = (cell.strip(' "') for cell in text.split(bed_separator(text), 3)[:3] or [""])
    if not chrom or len(cells) < 2 or not all(map(POSITION.fullmatch, cells)):
        return None
    start, end = (round(float(cell)) for cell in cells)
    return (chrom, start, end) if start <= end else None


def features(lines: Lines, file: str) -> Iterator[tuple[int, str, str, int, int, str, str, str]]:
    """Line, sequence, type in lower case, start from 0, end, strand, phase and attributes."""
    for number, text in lines:
        if not (row := GFF.match(text)) or not 1 <= (start := int(row[3])) <= (end := int(row[4])):
            raise InputError("needs nine columns separated by tabs, with a start from 1 and an end.", file, number)
        yield number, row[1].strip(), row[2].strip().lower(), start - 1, end, row[5], row[6].strip(), row[7]


def transcripts_named(attributes: str, file: str, line: int) -> list[str]:
    for pattern in TRANSCRIPT:
        if named := pattern.search(attributes):
            return named[1].strip().split(",")
    raise InputError("names no transcript. It needs transcript_id, Parent or name.", file, line)
