"""Files of published scores, read whole: CADD's and AlphaMissense's tables, wiggle, GERP++'s rates, and `tracks`."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, groupby, islice
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from conatlas.data.errors import InputError
from conatlas.pipeline.core.cells import numbers, whole_numbers
from conatlas.pipeline.core.chromosomes import chromosome_named
from conatlas.pipeline.io.gff import Lines
from conatlas.pipeline.io.stream import numbered_lines
from conatlas.pipeline.io.table import heading_key
from conatlas.pipeline.io.tracks import BLOCK_LINES, WINDOW, BigWig, bedgraph_rows, is_bigwig

VARIANT_HEADINGS = ("chrom", "pos", "ref", "alt")
CADD = {"score": "PHRED", "raw": "RawScore"}
ALPHAMISSENSE = {"score": "am_pathogenicity"}
WIGGLE_DECLARATION = re.compile(r"(?i)(fixed|variable)Step\s")
WIGGLE_NUMBER = re.compile(r"[1-9]\d{0,9}")
GERP_LINE = re.compile(r"[-+.\deE]+\s+[-+.\deE]+")
SKIPPED_LINES = ("##", "track ", "browser ", "```")
TOP_LINES = 100  # the format must show within these
UNKNOWN_FORMAT = (
    "is no track, and no table of scores with the columns Chrom, Pos, Ref and Alt, "
    "and either RawScore and PHRED or am_pathogenicity."
)


class AlleleTable(NamedTuple):
    """The layout of a table with a score for each allele."""

    headings: list[str]  # by `heading_key`
    separator: str | None  # None for any white space
    scores: dict[str, str]  # CADD or ALPHAMISSENSE: the heading of each of our columns

    @classmethod
    def of(cls, line: str) -> "AlleleTable | None":
        """None unless the line is the header of such a table."""
        separator = next((mark for mark in "\t;," if mark in line), None)
        headings = [heading_key(cell) for cell in line.split(separator)]
        for scores in (CADD, ALPHAMISSENSE):
            if {*VARIANT_HEADINGS, *map(heading_key, scores.values())} <= set(headings):
                return cls(headings, separator, scores)
        return None

    @property
    def score_columns(self) -> dict[str, int]:
        """The place of `score`, and of `raw` if there is one, from 0."""
        return {name: self.headings.index(heading_key(heading)) for name, heading in self.scores.items()}


class _Declaration(NamedTuple):
    """A wiggle file's `fixedStep` or `variableStep` line."""

    chrom: str
    start: int | None  # 0-based; None if each line gives its position
    step: int
    span: int


def score_rows(path: Path, chrom: str) -> Iterator[pd.DataFrame]:
    """Blocks of chrom, start, end and score, in the file's order. Alleles add ref and alt, and CADD's add raw.

    Rows whose score is missing stay, for the caller to count. `chrom` is for GERP++'s rates, which name none.
    """
    if is_bigwig(path):
        return _bigwig_rows(path)
    return _text_rows(path, chrom)


def stated_assembly(path: Path) -> str:
    """The assembly that CADD's first line names, from version 1.4 on, or AlphaMissense's first row. Else ""."""
    if is_bigwig(path):
        return ""
    with path.open("rb") as file:
        top = [text for _, text in islice(numbered_lines(file, path.name), TOP_LINES)]
    if top and top[0].startswith("##") and (assembly := re.search(r"GRCh3[78]", top[0])):
        return assembly.group()
    table = allele_table(path)
    rows = (text for text in top if not text.startswith("#"))
    if table and "genome" in table.headings and (assembly := re.search(r"\bhg(19|38)\b", "".join(rows))):
        return assembly.group()
    return ""


def allele_table(path: Path) -> AlleleTable | None:
    """The layout of a text file that scores alleles, or None for a track."""
    with path.open("rb") as file:
        tables = (AlleleTable.of(text) for _, text in islice(_filled_lines(file, path.name), TOP_LINES))
        return next(filter(None, tables), None)


def is_indexable(path: Path) -> bool:
    """Whether a text file is a table of alleles or a bedGraph, and not wiggle or GERP++'s rates."""
    with path.open("rb") as file:
        first = next((text for _, text in _filled_lines(file, path.name) if not text.startswith("#")), "")
    return not (WIGGLE_DECLARATION.match(first) or GERP_LINE.fullmatch(first))


def run_rows(chrom: str, first: int, values: np.ndarray) -> pd.DataFrame:
    """From a value or NaN for each base from `first` on, to a row for each run of equal values."""
    comparable = np.nan_to_num(values, nan=np.inf)
    edges = np.flatnonzero(np.r_[True, comparable[1:] != comparable[:-1], True])
    table = pd.DataFrame({"chrom": chrom, "start": first + edges[:-1], "end": first + edges[1:]})
    return table.assign(score=values[edges[:-1]]).dropna()


def _bigwig_rows(path: Path) -> Iterator[pd.DataFrame]:
    track = BigWig(path)
    for key, size in track.ends.items():
        for start in range(0, size, WINDOW):
            values = track.between(key, start, min(start + WINDOW, size))
            yield run_rows(track.names[key], start, values)


def _text_rows(path: Path, chrom: str) -> Iterator[pd.DataFrame]:
    """Tells the format from the top lines."""
    with path.open("rb") as file:
        lines = _filled_lines(file, path.name)
        top = list(islice(lines, TOP_LINES))
        for place, (_, header) in enumerate(top):
            if table := AlleleTable.of(header):
                # Files that were joined end to end repeat the header.
                below = ((line, text) for line, text in chain(top[place + 1 :], lines) if text != header)
                yield from _allele_rows(below, table, path.name)
                return

        first = next((text for _, text in top if not text.startswith("#")), "")
        if not first or any(_names_alleles(text) for _, text in top):
            raise InputError(UNKNOWN_FORMAT, path.name)
        data = ((line, text) for line, text in chain(top, lines) if not text.startswith("#"))
        if WIGGLE_DECLARATION.match(first):
            yield from _wiggle_rows(data, path.name)
        elif GERP_LINE.fullmatch(first):
            yield from _gerp_rows(data, chrom or chromosome_named(path.name), path.name)
        else:
            for rows in bedgraph_rows(path):
                yield rows.rename(columns={"value": "score"})


def _filled_lines(file: IO[bytes], name: str) -> Lines:
    stripped = ((line, text.strip()) for line, text in numbered_lines(file, name))
    return ((line, text) for line, text in stripped if text and not text.startswith(SKIPPED_LINES))


def _names_alleles(text: str) -> bool:
    return {"ref", "alt"} <= {heading_key(cell) for cell in text.split()}


def _allele_rows(lines: Lines, table: AlleleTable, file: str) -> Iterator[pd.DataFrame]:
    wanted = [table.headings.index(heading) for heading in VARIANT_HEADINGS]
    wanted += table.score_columns.values()
    for block in _blocks(lines):
        chrom, pos, ref, alt, *values = _cells(
            block, file, width=len(table.headings), wanted=wanted, separator=table.separator
        )
        start = whole_numbers(pos).fillna(0).astype(np.int64) - 1
        is_bad = start < 0
        if is_bad.any():
            raise InputError("needs a position from 1.", file, is_bad.idxmax())
        variants = {"chrom": chrom, "start": start, "end": start + 1, "ref": ref.str.upper(), "alt": alt.str.upper()}
        scores = {
            name: numbers(cells, heading, file)
            for (name, heading), cells in zip(table.scores.items(), values, strict=True)
        }
        yield pd.DataFrame(variants | scores)


def _wiggle_rows(lines: Lines, file: str) -> Iterator[pd.DataFrame]:
    """The first line must be a declaration."""
    for declares, group in groupby(lines, key=_is_declaration):
        if declares:
            *_, (line, text) = group  # any before the last have no values
            declaration = _read_declaration(text, file, line)
        else:
            yield from _declared_rows(group, declaration, file)


def _is_declaration(numbered_line: tuple[int, str]) -> bool:
    _, text = numbered_line
    # The first test is only for speed: nearly every line is a number.
    return text[0].isalpha() and bool(WIGGLE_DECLARATION.match(text))


def _read_declaration(text: str, file: str, line: int) -> _Declaration:
    fields = {"step": "1", "span": "1", **dict(re.findall(r"(\w+)=(\S+)", text))}
    is_fixed = text.lower().startswith("fixed")
    needed = ["step", "span", "start"] if is_fixed else ["step", "span"]
    if "chrom" not in fields or not all(WIGGLE_NUMBER.fullmatch(fields.get(name, "")) for name in needed):
        raise InputError("needs chrom, and whole numbers from 1 as start, step and span.", file, line)
    start = int(fields["start"]) - 1 if is_fixed else None
    return _Declaration(fields["chrom"], start, int(fields["step"]), int(fields["span"]))


def _declared_rows(lines: Lines, declaration: _Declaration, file: str) -> Iterator[pd.DataFrame]:
    lines_read = 0
    for block in _blocks(lines):
        if declaration.start is None:
            positions, values = _cells(block, file, width=2, wanted=[0, 1])
            start = whole_numbers(positions).fillna(0).to_numpy(np.int64) - 1
            if start.min() < 0:
                raise InputError("needs a position from 1.", file, block.index[start.argmin()])
        else:
            values = block
            start = declaration.start + declaration.step * (lines_read + np.arange(len(block)))
        lines_read += len(block)
        score = numbers(values, "the value", file)
        yield pd.DataFrame(
            {"chrom": declaration.chrom, "start": start, "end": start + declaration.span, "score": score}
        )


def _gerp_rows(lines: Lines, chrom: str, file: str) -> Iterator[pd.DataFrame]:
    """A line for each base: the neutral rate, and the rejected substitutions. Two zeros mean too little alignment."""
    bases_read = 0
    for block in _blocks(lines):
        rate, score = (numbers(cells, "the rates", file) for cells in _cells(block, file, width=2, wanted=[0, 1]))
        yield run_rows(chrom, bases_read, score.mask((rate == 0) & (score == 0)).to_numpy())
        bases_read += len(block)


def _blocks(lines: Lines) -> Iterator[pd.Series]:
    """The lines' texts, indexed by their numbers."""
    while block := list(islice(lines, BLOCK_LINES)):
        line_numbers, texts = zip(*block, strict=True)
        yield pd.Series(texts, index=line_numbers, dtype="str")


def _cells(
    texts: pd.Series, file: str, *, width: int, wanted: Sequence[int], separator: str | None = None
) -> list[pd.Series]:
    """The `wanted` columns of lines that have `width` cells. Without a separator, any white space parts them."""
    split = pc.split_pattern(pa.array(texts), separator) if separator else pc.utf8_split_whitespace(pa.array(texts))
    odd_lines = texts.index[np.asarray(pc.not_equal(pc.list_value_length(split), width))]
    if len(odd_lines):
        raise InputError(f"needs {width} cells. The file may be cut short.", file, odd_lines[0])
    columns = (pd.array(pc.list_element(split, place), "str") for place in wanted)
    return [pd.Series(column, texts.index).str.strip(' "') for column in columns]
