"""The inner loop of the MAF reader: whole blocks of text to each species' bases under the reference's.

The kernels allocate nothing. They fill arrays that the reader gives them:

- `s_lines`: a row for each s line of the open block.
- `kept`: the block's columns in which the reference has a base.
- `blocks`: a row for each finished block, or for each part of one that crosses into another chunk.
- `rows`: for each species in each of those, its name's hash and where the name starts and ends in the text.
- `bases`: the text of those rows, end to end, in upper case and with 0 for a gap.
- `counters`: how far the others are filled, and what was left out.
"""

import numpy as np
from numba import njit

CHUNK = 200_000
MAX_POSITION = 10**10
FAULTS = (
    "",
    "is not a line of a MAF file. Such lines begin with a, s, i, e, q or #.",
    "is an s line outside a block. Put an a line above it.",
    "needs s, source, start, size, strand, source size and text. The file may be cut short.",
    "has another number of columns than the block's first row. The file may be cut short.",
    "has another number of bases than its size says, or runs past its sequence's end. The file may be cut short.",
    "holds a character that is not a letter or a gap.",
    "begins a block that has no s line. The file may be cut short.",
)
NOT_MAF, OUTSIDE, FIELDS, RAGGED, SIZE, CHARACTER, EMPTY = range(1, 8)
NO_FAULT = 0
# Columns of `s_lines`. SOURCE, DOT, SOURCE_END and TEXT are places in the text; NAME is the species' hash.
S_LINE_FIELDS = 10
SOURCE, DOT, SOURCE_END, START, BASES, MINUS, SOURCE_SIZE, TEXT, LINE, NAME = range(S_LINE_FIELDS)
# Columns of `blocks`: the hash of the reference's sequence, where its name starts and ends in the text, and its size;
# the block's start and length on it; the first of its `rows` and their number; the first of its `bases`; its line.
BLOCK_FIELDS = 10
B_SEQUENCE, B_FROM, B_TO, B_SIZE, B_START, B_LENGTH, B_ROW, B_ROWS, B_BASE, B_LINE = range(BLOCK_FIELDS)
ROW_FIELDS = 3
R_NAME, R_FROM, R_TO = range(ROW_FIELDS)
COUNTERS = 6
LINES, BLOCKS, ROWS, BASES_WRITTEN, NO_REFERENCE, REPEATED = range(COUNTERS)

BAD = 255
FNV_OFFSET = -3750763034362895579
FNV_PRIME = 1099511628211


def _translation() -> np.ndarray:
    """By strand and character: the base in upper case, complemented on the minus strand; 0 for a gap; else BAD."""
    table = np.full((2, 256), BAD, np.uint8)
    allowed = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ*?"
    complemented = allowed.translate(bytes.maketrans(b"ACGTRYKMBDHV", b"TGCAYRMKVHDB"))
    for written in (allowed, allowed.lower()):
        table[:, list(written)] = [list(allowed), list(complemented)]
    table[:, list(b"-.")] = 0
    return table


TRANSLATE = _translation()
NEWLINE = ord("\n")
SPACE = ord(" ")
inlined = njit(inline="always")


@inlined
def _skip_blanks(text: np.ndarray, at: int) -> int:
    while text[at] <= SPACE and text[at] != NEWLINE:
        at += 1
    return at


@inlined
def _word_end(text: np.ndarray, at: int) -> int:
    while text[np.uint64(at)] > SPACE:
        at += 1
    return at


@inlined
def _number(text: np.ndarray, at: int) -> tuple[int, int]:
    """The next field's value, or -1, and its end."""
    first = at = _skip_blanks(text, at)
    value = 0
    while ord("0") <= text[at] <= ord("9") and value < MAX_POSITION:
        value = 10 * value + text[at] - ord("0")
        at += 1
    is_number = at > first and text[at] <= SPACE and value < MAX_POSITION
    return (value if is_number else -1), at


@njit(cache=True, nogil=True, _nrt=False)
def name_hash(text: np.ndarray, first: int, last: int) -> int:
    """FNV-1a, so that names can be told apart without making a string of each."""
    value = FNV_OFFSET
    for at in range(first, last):
        value = (value ^ text[at]) * FNV_PRIME
    return value


@njit(cache=True, nogil=True, _nrt=False)
def _s_line(text: np.ndarray, at: int, row: np.ndarray) -> tuple[int, int]:
    """Fill `row`. Returns the number of columns, or 0 if the line is malformed, and the line's end."""
    row[SOURCE] = dot = _skip_blanks(text, at + 1)
    row[SOURCE_END] = at = _word_end(text, dot)
    while dot < at and text[dot] != ord("."):
        dot += 1
    row[DOT] = dot
    row[NAME] = name_hash(text, row[SOURCE], dot)
    row[START], at = _number(text, at)
    row[BASES], at = _number(text, at)
    at = _skip_blanks(text, at)
    if text[at] != ord("+") and text[at] != ord("-"):
        return 0, at
    row[MINUS] = text[at] == ord("-")
    row[SOURCE_SIZE], at = _number(text, at + 1)
    row[TEXT] = first = _skip_blanks(text, at)
    last = _word_end(text, first)
    at = _skip_blanks(text, last)
    is_whole = text[at] == NEWLINE and min(row[START], row[BASES], row[SOURCE_SIZE]) >= 0
    return (last - first if is_whole else 0), at


@njit(cache=True, nogil=True, _nrt=False)
def _project(
    text: np.ndarray,
    s_lines: np.ndarray,
    columns: int,
    reference: int,
    kept: np.ndarray,
    blocks: np.ndarray,
    rows: np.ndarray,
    bases: np.ndarray,
    counters: np.ndarray,
) -> tuple[int, int]:
    """Write a block on the reference's plus strand, cut at chunk ends. Returns a fault and its line, or zeros."""
    reference_row = -1
    for row in range(len(s_lines)):
        if s_lines[row, NAME] == reference:
            counters[REPEATED] += reference_row >= 0
            reference_row = row
    if reference_row < 0:
        counters[NO_REFERENCE] += 1
        return NO_FAULT, 0

    top = s_lines[reference_row]
    translate = TRANSLATE[top[MINUS]]
    size = 0
    for step in range(columns):
        column = columns - 1 - step if top[MINUS] else step
        kept[size] = column
        size += translate[text[top[TEXT] + column]] != 0
    if size != top[BASES] or top[START] + size > top[SOURCE_SIZE]:
        return SIZE, top[LINE]

    start = top[SOURCE_SIZE] - top[START] - size if top[MINUS] else top[START]
    done = 0
    while done < size:
        length = min(size - done, CHUNK - (start + done) % CHUNK)
        block = blocks[counters[BLOCKS]]
        block[B_FROM] = top[DOT] + 1 if top[DOT] < top[SOURCE_END] else top[SOURCE]
        block[B_TO] = top[SOURCE_END]
        block[B_SEQUENCE] = name_hash(text, block[B_FROM], block[B_TO])
        block[B_SIZE] = top[SOURCE_SIZE]
        block[B_START] = start + done
        block[B_LENGTH] = length
        block[B_LINE] = top[LINE]
        block[B_ROW] = counters[ROWS]
        block[B_BASE] = counters[BASES_WRITTEN]
        # Row -1 stands for the reference, which is written first.
        for row in range(-1, len(s_lines)):
            line = s_lines[reference_row if row < 0 else row]
            if row >= 0 and line[NAME] == reference:
                continue
            source = text[line[TEXT] :]
            target = bases[counters[BASES_WRITTEN] :]
            wanted = kept[done:]
            all_bits = 0
            for at in range(length):
                base = translate[source[wanted[at]]]
                target[at] = base
                all_bits |= base
            if all_bits == BAD:
                return CHARACTER, line[LINE]
            rows[counters[ROWS], R_NAME] = line[NAME]
            rows[counters[ROWS], R_FROM] = line[SOURCE]
            rows[counters[ROWS], R_TO] = line[DOT]
            counters[ROWS] += 1
            counters[BASES_WRITTEN] += length
        block[B_ROWS] = counters[ROWS] - block[B_ROW]
        counters[BLOCKS] += 1
        done += length
    return NO_FAULT, 0


@njit(cache=True, nogil=True, _nrt=False)
def parse(
    text: np.ndarray,
    reference: int,
    s_lines: np.ndarray,
    kept: np.ndarray,
    blocks: np.ndarray,
    rows: np.ndarray,
    bases: np.ndarray,
    counters: np.ndarray,
) -> tuple[int, int]:
    """Read `text`, which ends in a blank line. `reference` is a `name_hash`. Returns a fault and its line, or zeros."""
    at = 0
    s_line_count = 0  # of the open block
    columns = 0
    opened_at = 0  # the number of its a line
    while at < len(text):
        counters[LINES] += 1
        at = _skip_blanks(text, at)
        kind = text[at]
        is_one_character = kind == NEWLINE or text[at + 1] <= SPACE
        if kind == ord("s") and is_one_character:
            if not opened_at:
                return OUTSIDE, counters[LINES]
            width, at = _s_line(text, at, s_lines[s_line_count])
            if not width:
                return FIELDS, counters[LINES]
            if s_line_count and width != columns:
                return RAGGED, counters[LINES]
            s_lines[s_line_count, LINE] = counters[LINES]
            s_line_count += 1
            columns = width
        elif kind == NEWLINE or (kind == ord("a") and is_one_character):
            if s_line_count:
                fault, line = _project(
                    text, s_lines[:s_line_count], columns, reference, kept, blocks, rows, bases, counters
                )
                if fault:
                    return fault, line
            elif opened_at and at == len(text) - 1:
                return EMPTY, opened_at
            if s_line_count or kind != NEWLINE:
                s_line_count = 0
                opened_at = 0 if kind == NEWLINE else counters[LINES]
        elif kind != ord("#") and not (is_one_character and (kind == ord("i") or kind == ord("e") or kind == ord("q"))):
            is_track_line = not opened_at and kind == ord("t") and _word_end(text, at) == at + len("track")
            if not is_track_line:
                return NOT_MAF, counters[LINES]
        while text[at] != NEWLINE:
            at += 1
        at += 1
    return NO_FAULT, 0


@njit(cache=True, nogil=True)
def gather(blocks: np.ndarray, species: np.ndarray, bases: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Some blocks of one chunk, as rows of species, start and length, and their bases."""
    rows = np.empty((blocks[:, B_ROWS].sum(), 3), np.int32)
    gathered = np.empty((blocks[:, B_ROWS] * blocks[:, B_LENGTH]).sum(), np.uint8)
    row = done = 0
    for block in blocks:
        for at in range(block[B_ROW], block[B_ROW] + block[B_ROWS]):
            rows[row, 0] = species[at]
            rows[row, 1] = block[B_START] % CHUNK
            rows[row, 2] = block[B_LENGTH]
            row += 1
        source = bases[block[B_BASE] :]
        target = gathered[done:]
        for at in range(block[B_ROWS] * block[B_LENGTH]):
            target[at] = source[at]
        done += block[B_ROWS] * block[B_LENGTH]
    return rows, gathered
