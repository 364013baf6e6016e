"""How a line of BED may be written: which lines are not rows, what separates the cells, and how positions are spelled.

Each rule works on a whole block of lines in Arrow. The usual spelling is recognised first, and skips the rest.
"""

import re
from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from conatlas.pipeline.core.cells import MISSING

PADDING = ' "\xa0'  # around a cell
TAB = pa.scalar("\t", pa.large_string())
LINE_END = pa.scalar("\n", pa.large_string())

# Lines that are not rows, wherever they stand. A sequence named "track" is told by the number that follows.
COMMENT = r'(?i)^[\s"]*(#|```|[\s",;]*$|(track|browser)([\s",;]*$|[\s",;]+[^0-9\s",;]))'
HEADER = r'(?i)^[\s"]*[^\s,;]+[\s",;]+(chrom)?start[\s",;]+[^0-9\s",;]'

# Separators.
USUAL_ROW = r"^\S+\t[0-9]+\t[0-9]+(\t|$)"
USUAL_SEQUENCE = r"^[A-Za-z0-9][-A-Za-z0-9_.|]*$"
UNUSUAL_BYTES = b' "\r\v\f'
TAB_SEPARATED = r"^\s*\S+ *\t\s*\S+ *\t\s*\S+ *(\t|$)"
SPACE_WITHIN_CELL = r"(?i)\t[0-9]{1,3}( [0-9]{3})+(\t|$)|^(chr|chromosome|contig|scaffold|lg) +\S+\t"
EMPTY_CELL = r'^([^\t]*\t){0,2}[ "]*\t|^([^\t]+\t){3}\t+[^\t]+$'  # among the first three, or before a last fourth
FILLED_CELL = r'[^\t "][^\t]*'
COMMAS_BOTH_WAYS = r"^[^\s,;]+(,[1-9][0-9]{0,2}(,[0-9]{3})+){2}(,|$)"  # chr1,1,500,3,000

# Positions.
NOT_A_POSITION = -1
MOST_DIGITS = 12
GROUPED = r"^[1-9][0-9]{0,2}(([,'’\x{a0}\x{202f}][0-9]{3})+|(\.[0-9]{3}){2,})$"
POINT_OR_THOUSANDS = r"^[1-9][0-9]{0,2}\.[0-9]{3}$"
WITH_EXPONENT = r"^[0-9](?:\.(?P<decimals>[0-9]+))?(?P<mark>[eE])\+?(?P<exponent>[0-9]{1,2})$"
MOST_DECIMALS_FROM_R = 3  # with more, the plain number is the shorter, and R writes that

# What tells a faulty row from a title.
NUMBER_LIKE = re.compile(r"[-+−]?[0-9][-+0-9.,'’eE\s]*")
DELIMITED_NUMBER = re.compile(r"[\t,;]\s*\"?-?[0-9][0-9.,Ee+]*\"?\s*([\t,;]|$)")
CHROMOSOME_LIKE = re.compile(r"(?i)chr_?([0-9]|([IVX]+|[WYZ]|MT?|Un)(\b|_))")
SEQUENCE_LIKE = re.compile(r".*[0-9]|[XY]|MT?")
NO_VALUE = MISSING - {"", "-"}  # a title may have empty cells, or a dash


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    """Whether each text holds the pattern."""
    return np.asarray(pc.match_substring_regex(texts, pattern))


def _changed(texts: pa.Array, chosen: np.ndarray, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    if not chosen.any():
        return texts
    if chosen.all():
        return change(texts)
    return pc.replace_with_mask(texts, pa.array(chosen), change(texts.filter(chosen)))


def usual_cells(lines: pa.Array) -> pa.RecordBatch | None:
    """The columns of lines that are a plain table: ASCII, with tabs only, no padding and no empty cell. Else None.

    The second and third columns are integers, and the others text.
    """
    text = pc.binary_join(pa.LargeListArray.from_arrays([0, len(lines)], lines), LINE_END)[0].as_buffer().to_pybytes()
    if not text.isascii() or any(byte in text for byte in UNUSUAL_BYTES):
        return None
    if any(letter in text and b"0" + letter in text for letter in (b"x", b"X")):  # Arrow would read 0x10 as 16
        return None
    names = [str(column) for column in range(lines[0].as_py().count("\t") + 1)]
    types = dict.fromkeys(names, pa.large_string()) | dict.fromkeys(names[1:3], pa.int64())
    try:
        table = csv.read_csv(
            pa.BufferReader(pa.py_buffer(text)),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(text) + 1),
            csv.ParseOptions(delimiter="\t", quote_char=False),
            csv.ConvertOptions(column_types=types, null_values=[""], strings_can_be_null=True, check_utf8=False),
        )
    except pa.ArrowInvalid:  # the lines differ in width, or a position is no integer
        return None
    if len(table) != len(lines) or any(column.null_count for column in table.columns):
        return None
    (cells,) = table.combine_chunks().to_batches()
    return cells if matches(pc.unique(cells.column(0)), USUAL_SEQUENCE).all() else None


def split_cells(lines: pa.Array) -> pa.ListArray:
    """Each line's cells, which may still have `PADDING` around them.

    The separator is what follows the sequence's name: tabs, semicolons, commas, or else any white space.
    A line has one only, so that the comma of 1,500 cannot pass for another.
    """
    lines = _changed(lines, ~matches(lines, USUAL_ROW), _with_tabs)
    lines = pc.ascii_rtrim(lines, '\t "')
    return pc.split_pattern(_without_aligning_tabs(lines), "\t")


def _with_tabs(lines: pa.Array) -> pa.Array:
    lines = pc.ascii_ltrim(pc.ascii_rtrim_whitespace(lines), " ")
    for separator in ";,":
        is_separated = matches(lines, rf"^[^\s;,]+ *{separator}[^\t]*$")
        lines = _changed(lines, is_separated, partial(_separator_to_tabs, separator=separator))
    is_spaced = ~matches(lines, f"{TAB_SEPARATED}|{SPACE_WITHIN_CELL}")
    return _changed(lines, is_spaced, partial(_separator_to_tabs, separator=" "))


def _separator_to_tabs(lines: pa.Array, separator: str) -> pa.Array:
    """A space stands for any run of white space. A separator between quotation marks is part of its cell."""
    pattern = re.compile(r"[ \t]+" if separator == " " else separator)

    def outside_quotes(quoted_lines: pa.Array) -> pa.Array:
        changed = []
        for line in quoted_lines.to_pylist():
            parts = line.split('"')
            parts[::2] = [pattern.sub("\t", part) for part in parts[::2]]
            changed.append("".join(parts))
        return pa.array(changed, lines.type)

    def everywhere(plain_lines: pa.Array) -> pa.Array:
        if separator == " ":
            return pc.binary_join(pc.ascii_split_whitespace(plain_lines), TAB)
        return pc.replace_substring(plain_lines, separator, "\t")

    quotes_separator = matches(lines, f'^([^"]*"[^"]*")*[^"]*"[^"]*{separator}[^"]*"')
    lines = _changed(lines, quotes_separator, outside_quotes)
    return _changed(lines, ~quotes_separator, everywhere)


def _without_aligning_tabs(lines: pa.Array) -> pa.Array:
    """Tabs in a row only align the columns if the line is as full as any other. Otherwise a value is missing."""
    has_gap = matches(lines, EMPTY_CELL)
    if not has_gap.any():
        return lines
    filled = np.asarray(pc.count_substring_regex(lines, FILLED_CELL))

    def closed(gapped: pa.Array) -> pa.Array:
        return pc.replace_substring_regex(pc.ascii_ltrim_whitespace(gapped), r"\t\s*\t", "\t")

    return _changed(lines, has_gap & (filled == filled.max()), closed)


def positions(cells: pa.Array) -> np.ndarray:
    """Whole numbers from 0, and `NOT_A_POSITION` for a cell that is none, is ambiguous, or has lost digits.

    1500, 1500.0, 1,500, 1'500 and R's 1e+05 are read. 1.500 and a spreadsheet's 2.01E+08 are not.
    """
    is_plain = np.asarray(pc.ascii_is_decimal(cells)) & (np.asarray(pc.binary_length(cells)) <= MOST_DIGITS)
    if is_plain.all():
        return cells.cast(pa.int64()).to_numpy()
    values = np.empty(len(cells), np.int64)
    values[is_plain] = cells.filter(is_plain).cast(pa.int64())
    values[~is_plain] = _unusual_positions(cells.filter(~is_plain))
    return values


def _unusual_positions(cells: pa.Array) -> np.ndarray:
    texts = pc.utf8_ltrim(pc.utf8_trim(cells, PADDING), "+")
    is_ambiguous = matches(texts, POINT_OR_THOUSANDS)
    texts = _changed(texts, matches(texts, GROUPED), _digits_only)
    texts = pc.replace_substring(texts, ",", ".")  # any comma that is left is a decimal one
    is_number = matches(texts, r"^[0-9]+(\.0*)?$") & ~is_ambiguous
    if not is_number.all():
        is_number[~is_number] = _has_exact_exponent(texts.filter(~is_number))
    values = np.full(len(texts), np.inf)
    values[is_number] = texts.filter(is_number).cast(pa.float64())
    is_position = (values < 10**MOST_DIGITS) & (values == np.floor(values))
    return np.where(is_position, values, NOT_A_POSITION).astype(np.int64)


def _digits_only(texts: pa.Array) -> pa.Array:
    for mark in ",.'’\xa0\u202f":
        texts = pc.replace_substring(texts, mark, "")
    return texts


def _has_exact_exponent(texts: pa.Array) -> np.ndarray:
    """Either every digit is written, or it is a round number as R writes one: short, and with a small e."""
    parts = pc.extract_regex(texts, WITH_EXPONENT)
    decimals = pc.binary_length(pc.struct_field(parts, "decimals"))
    has_every_digit = pc.greater_equal(decimals, pc.struct_field(parts, "exponent").cast(pa.int64()))
    is_from_r = pc.and_(pc.equal(pc.struct_field(parts, "mark"), "e"), pc.less_equal(decimals, MOST_DECIMALS_FROM_R))
    return np.asarray(pc.or_(has_every_digit, is_from_r).fill_null(fill_value=False))


def cells_of(line: str) -> list[str]:
    """The cells of a single line, without their padding."""
    (cells,) = split_cells(pa.array([line], pa.large_string())).to_pylist()
    return [cell.strip(PADDING) for cell in cells]


def has_coordinates(line: str) -> bool:
    """Whether the second and third cells look like numbers, be they valid positions or not."""
    coordinates = cells_of(line)[1:3]
    return len(coordinates) == 2 and all(NUMBER_LIKE.fullmatch(cell) for cell in coordinates)


def is_title(line: str) -> bool:
    """Whether a line above the first row is safe to skip: nothing in it suggests a row with a fault."""
    first, *others = cells_of(line)
    if DELIMITED_NUMBER.search(line) or CHROMOSOME_LIKE.match(first):
        return False
    like_coordinates = [cell for cell in others[:2] if NUMBER_LIKE.fullmatch(cell) or cell.lower() in NO_VALUE]
    if SEQUENCE_LIKE.fullmatch(first):
        return not like_coordinates
    return len(like_coordinates) < 2
