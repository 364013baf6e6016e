"""Annotations as merged intervals, from BED, or from gene models in GTF, GFF3 or JGI's GFF2."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from data.errors import InputError
from pipeline.io.stream import numbered_lines

Intervals = dict[str, np.ndarray]  # per sequence: sorted, disjoint rows of start and end
Lines = Iterator[tuple[int, str]]
TSS_FLANK = 2000
TITLE_LINES = 10
# R writes a round position as 1e+05. A spreadsheet's 2.01E+08 has lost its digits, and is refused.
POSITION = re.compile(r"[0-9]{1,12}(\.0+)?|[0-9](\.[0-9]{1,3})?e\+0[3-9]")
GFF = re.compile(r"([^\t]+)\t[^\t]*\t([^\t]+)\t *(\d{1,12}) *\t *(\d{1,12}) *\t[^\t]*\t *([-+.?]) *\t[^\t]*\t(.*)")
# A feature's transcript in GTF, in GFF3, in JGI's GFF2, and for a bare CDS in GFF3.
TRANSCRIPT = [re.compile(rf'(?:^|;)\s*"?{key}"*([^";]+)') for key in ("transcript_id ", "Parent=", "name ", "ID=")]


def merged(intervals: np.ndarray) -> np.ndarray:
    start, end = intervals[np.argsort(intervals[:, 0], kind="stable")].T
    reach = np.maximum.accumulate(end)
    first = np.r_[True, start[1:] > reach[:-1]]
    return np.column_stack([start[first], reach[np.r_[first[1:], True]]])


def read_annotations(path: Path) -> dict[str, Intervals]:
    """A BED file gives one annotation, under its own name. Gene models give six."""
    with path.open("rb") as file:
        lines = _content(numbered_lines(file, path.name))
        for skipped, (number, text) in enumerate(lines):
            if (is_gff := GFF.match(text)) or _interval(text):
                rest = chain([(number, text)], lines)
                flat = _gene_models(rest, path.name) if is_gff else {path.name: _bed(rest, path.name)}
                return {
                    name: {chrom: merged(np.array(own).reshape(-1, 2)) for chrom, own in found.items()}
                    for name, found in flat.items()
                }
            # A title or a header has no coordinates. A line with one is data that must not be dropped.
            if skipped == TITLE_LINES or _looks_like_data(text):
                raise InputError("is neither BED (chrom, start, end) nor GTF or GFF (nine columns).", path.name, number)
    raise InputError("holds no intervals. Choose a BED, GTF or GFF file.", path.name)


def _content(lines: Lines) -> Lines:
    for number, text in lines:
        if text.startswith("##FASTA"):
            return
        if text.strip(" \t\n,;") and not text.startswith(("#", "track ", "browser ", "```")):
            yield number, text.rstrip("\n")


def _cells(text: str) -> list[str]:
    """By one separator, so that the comma of 1,500 cannot pass for another."""
    separator = next((mark for mark in "\t;," if mark in text and len(text.partition(mark)[0].split()) == 1), None)
    return [cell.strip(' "') for cell in text.split(separator, 3)]


def _interval(text: str) -> tuple[str, int, int] | None:
    chrom, *cells = _cells(text)[:3]
    if not chrom or len(cells) < 2 or not all(map(POSITION.fullmatch, cells)):
        return None
    start, end = (round(float(cell)) for cell in cells)
    return (chrom, start, end) if start <= end else None


def _looks_like_data(text: str) -> bool:
    delimited = re.search(r"[\t,;]\s*\"?-?[0-9][0-9.,Ee+]*\"?\s*([\t,;]|$)", text)
    return bool(delimited or re.match(r"(?i)chr\w+ .*[0-9]", text))


def _columns() -> dict[str, array]:
    return defaultdict(lambda: array("q"))


def _bed(lines: Lines, file: str) -> dict[str, array]:
    found = _columns()
    for number, text in lines:
        if not (row := _interval(text)):
            raise InputError("needs a sequence, a start and an end that is no less, as whole numbers.", file, number)
        found[row[0]].extend(row[1:])
    return found


def _gene_models(lines: Lines, file: str) -> dict[str, dict[str, array]]:
    parts = {name: _columns() for name in ("Exons", "CDS", "Genes", "TSS", "TES", "TSS ±2 kb")}
    spans: dict[tuple[str, str, str], tuple[int, int]] = {}
    for number, text in lines:
        if not (row := GFF.match(text)) or not 1 <= int(row[3]) <= int(row[4]):
            raise InputError("needs nine columns separated by tabs, with a start from 1 and an end.", file, number)
        if (kind := {"exon": "Exons", "cds": "CDS"}.get(row[2].strip().lower())) is None:
            continue
        chrom, start, end = row[1].strip(), int(row[3]) - 1, int(row[4])
        parts[kind][chrom].extend((start, end))
        if not (named := next(filter(None, (pattern.search(row[6]) for pattern in TRANSCRIPT)), None)):
            raise InputError("names no transcript. It needs transcript_id, Parent or name.", file, number)
        for transcript in named[1].strip().split(","):
            first, last = spans.get(key := (chrom, row[5], transcript), (start, end))
            spans[key] = min(first, start), max(last, end)
    if not spans:
        raise InputError("has no exon or CDS line. For other features, give them as BED.", file)
    for (chrom, strand, _), (start, end) in spans.items():
        parts["Genes"][chrom].extend((start, end))
        if strand in "+-":
            tss, tes = (start, end - 1) if strand == "+" else (end - 1, start)
            parts["TSS"][chrom].extend((tss, tss + 1))
            parts["TES"][chrom].extend((tes, tes + 1))
            parts["TSS ±2 kb"][chrom].extend((max(0, tss - TSS_FLANK), tss + TSS_FLANK + 1))
    return parts
