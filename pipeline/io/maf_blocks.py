"""The inner loops of the MAF reader: whole blocks of text to each species' bases under the reference's.

`scan` finds the s lines. Once the reader has said which are the reference's, `place` finds where their blocks lie, and
`project` writes out those of one chunk.
"""

from string import ascii_letters

import numpy as np
from numba import njit

from conatlas.pipeline.io.byte_masks import WINDOW, eight_bytes, lowest_bit, newline_bits, visible_bits
from conatlas.pipeline.io.state_model import CHUNK

MAX_POSITION = 10**10
# Ends a text: a blank line, and room to look past it.
PADDING = b"\n" + b" " * WINDOW
FAULTS = (
    "",
    "is not a line of a MAF file. Such lines begin with a, s, i, e, q, p or #.",
    "is an s line outside a block. Put an a line above it.",
    "needs s, source, start, size, strand, source size and text. The file may be cut short.",
    "has another number of columns than the block's first row. The file may be cut short.",
    "has another number of bases than its coordinates say, or runs past its sequence's end. "
    "The file may be cut short, or edited.",
    "holds a character that is not a letter or a gap.",
    "begins a block that has no s line. The file may be cut short.",
)
NOT_MAF, OUTSIDE, FIELDS, RAGGED, SIZE, CHARACTER, EMPTY = range(1, 8)
NO_FAULT = 0
# The words of an s line.
WORDS = 7
W_KIND, W_SOURCE, W_START, W_BASES, W_STRAND, W_SOURCE_SIZE, W_TEXT = range(WORDS)
# Columns of `s_lines`: the source's hash; places in the text; the line's number, and that of its block's a line.
S_LINE_FIELDS = 7
NAME, SOURCE, SOURCE_END, TEXT, TEXT_END, LINE, OPENED_AT = range(S_LINE_FIELDS)
# Columns of `parts`, which has a row for each block, or for each part of one that crosses into another chunk: its
# first s line, the one after its last, and the reference's; the size of the reference's sequence; the part's start and
# length on it; whether the text is of the minus strand; and the column of the part's first base.
PART_FIELDS = 8
P_FIRST, P_END, P_REFERENCE, P_SIZE, P_START, P_LENGTH, P_MINUS, P_COLUMN = range(PART_FIELDS)

# A base is written as its place here, which takes four bits: a gap, and then IUPAC's letters.
LETTERS = b"-ACGTNRYKMBDHVSW"
COMPLEMENTS = b"-TGCANYRMKVHDBSW"
GAP = LETTERS.index(b"-")
BAD = 255
HASH_FACTOR = -7046029254386353131  # 2^64 over the golden ratio, which mixes bits well


def _translation() -> np.ndarray:
    """By strand and character: its place in LETTERS, complemented on the minus strand, or BAD. Other letters are N."""
    table = np.full((2, 256), BAD, np.uint8)
    table[:, list(f"{ascii_letters}*?".encode())] = LETTERS.index(b"N")
    for strand, letters in enumerate((LETTERS, COMPLEMENTS)):
        table[strand, list(letters)] = table[strand, list(letters.lower())] = range(len(LETTERS))
    table[:, list(b".~")] = GAP
    return table


TRANSLATE = _translation()
# By character: whether it begins a kind of line that says nothing of the bases. LAST writes p lines.
IS_SKIPPED_KIND = np.isin(np.arange(256), list(b"ieqp"))
NEWLINE = ord("\n")
SPACE = ord(" ")
inlined = njit(inline="always")
# It allocates nothing, and so counts no references.
kernel = njit(cache=True, nogil=True, _nrt=False)


@inlined
def _skip_blanks(text: np.ndarray, at: int) -> int:
    while text[at] <= SPACE and text[at] != NEWLINE:
        at += 1
    return at


@inlined
def _line_end(text: np.ndarray, at: int) -> int:
    while not newline_bits(text, at):
        at += WINDOW
    return at + lowest_bit(newline_bits(text, at))


@inlined
def _split(text: np.ndarray, at: int, edges: np.ndarray) -> tuple[int, int]:
    """Fill `edges` with the start and end of each word. Returns their number, and the line's end.

    It may give up on a line of over WORDS words.
    """
    found = 0
    in_word = 0
    while found <= 2 * WORDS:
        newlines = newline_bits(text, at)
        before_newline = (newlines & -newlines) - 1
        visible = visible_bits(text, at) & before_newline
        changes = visible ^ (visible << 1 | in_word)
        while changes:
            edges[np.uint64(found)] = at + lowest_bit(changes)
            found += 1
            changes &= changes - 1
        if newlines:
            return found // 2, at + lowest_bit(newlines)
        in_word = int(visible < 0)
        at += WINDOW
    return WORDS + 1, at


@inlined
def _hash(text: np.ndarray, first: int, last: int) -> int:
    """So that names can be told apart without making a string of each."""
    value = last - first
    for at in range(first, last, 8):
        value = (value ^ eight_bytes(text, at) << 8 * max(at + 8 - last, 0)) * HASH_FACTOR
        value ^= np.int64(np.uint64(value) >> np.uint64(32))
    return value


@kernel
def scan(text: np.ndarray, edges: np.ndarray, s_lines: np.ndarray) -> tuple[int, int, int]:
    """Fill `s_lines` from a text that ends in PADDING. `edges` is scratch space, two windows long.

    Returns a fault or NO_FAULT; the fault's line or else the number of lines; and the number of s lines.
    """
    end = len(text) - WINDOW
    at = line = count = 0
    opened_at = 0  # the number of the open block's a line
    columns = 0  # of its rows, once it has one
    while at < end:
        line += 1
        at = _skip_blanks(text, at)
        kind = text[at]
        is_one_character = text[at + 1] <= SPACE
        if kind == ord("s") and is_one_character:
            if not opened_at:
                return OUTSIDE, line, count
            words, at = _split(text, at, edges)
            if words != WORDS:
                return FIELDS, line, count
            row = s_lines[count]
            row[SOURCE], row[SOURCE_END] = edges[2 * W_SOURCE], edges[2 * W_SOURCE + 1]
            row[TEXT], row[TEXT_END] = edges[2 * W_TEXT], edges[2 * W_TEXT + 1]
            if columns and row[TEXT_END] - row[TEXT] != columns:
                return RAGGED, line, count
            columns = row[TEXT_END] - row[TEXT]
            row[NAME] = _hash(text, row[SOURCE], row[SOURCE_END])
            row[LINE] = line
            row[OPENED_AT] = opened_at
            count += 1
            at += 1
            continue
        if kind == ord("a") and is_one_character:
            opened_at = line
            columns = 0
        elif kind == NEWLINE:
            if columns:
                opened_at = 0
        elif kind != ord("#") and not (is_one_character and IS_SKIPPED_KIND[kind]):
            _split(text, at, edges)
            is_track_line = not opened_at and kind == ord("t") and edges[1] == at + len("track")
            if not is_track_line:
                return NOT_MAF, line, count
        at = _line_end(text, at) + 1
    if opened_at:
        return EMPTY, opened_at, count
    return NO_FAULT, line, count


@inlined
def _number(text: np.ndarray, at: int) -> tuple[int, int]:
    """The next word's value, or -1, and its end."""
    first = at = _skip_blanks(text, at)
    value = 0
    while ord("0") <= text[at] <= ord("9") and value < MAX_POSITION:
        value = 10 * value + text[at] - ord("0")
        at += 1
    is_number = at > first and text[at] <= SPACE and value < MAX_POSITION
    return (value if is_number else -1), at


@kernel
def place(text: np.ndarray, s_lines: np.ndarray, blocks: np.ndarray, parts: np.ndarray) -> tuple[int, int, int]:
    """Fill `parts`, on the reference's plus strand. `blocks` has their first three columns.

    Returns a fault and its line, or zeros, and the number of parts.
    """
    count = 0
    for block in blocks:
        row = s_lines[block[P_REFERENCE]]
        start, at = _number(text, row[SOURCE_END])
        bases, at = _number(text, at)
        at = _skip_blanks(text, at)
        is_minus = text[at] == ord("-")
        size, _ = _number(text, at + 1)
        if min(start, bases, size) < 0 or not (is_minus or text[at] == ord("+")):
            return FIELDS, row[LINE], count
        if start + bases > size:
            return SIZE, row[LINE], count

        first_base = position = size - start - bases if is_minus else start
        columns = row[TEXT_END] - row[TEXT]
        for step in range(columns):
            column = columns - 1 - step if is_minus else step
            if TRANSLATE[0, text[row[TEXT] + column]] == GAP:
                continue
            if position == first_base or position % CHUNK == 0:
                part = parts[count]
                part[P_FIRST], part[P_END], part[P_REFERENCE] = block[P_FIRST], block[P_END], block[P_REFERENCE]
                part[P_SIZE] = size
                part[P_START] = position
                part[P_LENGTH] = min(first_base + bases - position, CHUNK - position % CHUNK)
                part[P_MINUS] = is_minus
                part[P_COLUMN] = column
                count += 1
            position += 1
        if position != first_base + bases:
            return SIZE, row[LINE], count
    return NO_FAULT, 0, count


@kernel
def project(
    text: np.ndarray,
    s_lines: np.ndarray,
    species: np.ndarray,
    parts: np.ndarray,
    kept: np.ndarray,
    blocks: np.ndarray,
    row_species: np.ndarray,
    bases: np.ndarray,
) -> tuple[int, int, int]:
    """Fill the three arrays of a `Piece`, with a block for each part. `species` is that of each s line.

    `kept` is scratch space, a chunk long. Returns the line of a bad character or 0, and the rows and bases written.
    """
    row_count = base_count = 0
    for block, part in enumerate(parts):
        reference, length = part[P_REFERENCE], part[P_LENGTH]
        translate = TRANSLATE[part[P_MINUS]]
        column = part[P_COLUMN]
        found = 0
        while found < length:
            kept[found] = column
            found += translate[text[s_lines[reference, TEXT] + column]] != GAP
            column += -1 if part[P_MINUS] else 1
        first_row = row_count
        # The step before the first stands for the reference, which is written first.
        for step in range(part[P_FIRST] - 1, part[P_END]):
            if step >= part[P_FIRST] and species[step] == species[reference]:
                continue
            line = step if step >= part[P_FIRST] else reference
            source = text[s_lines[line, TEXT] :]
            target = bases[base_count:]
            all_bits = 0
            for at in range(length):
                base = translate[source[kept[at]]]
                target[at] = base
                all_bits |= base
            if all_bits == BAD:
                return s_lines[line, LINE], row_count, base_count
            row_species[row_count] = species[line]
            row_count += 1
            base_count += length
        blocks[block] = part[P_START] % CHUNK, length, row_count - first_row
    return 0, row_count, base_count
