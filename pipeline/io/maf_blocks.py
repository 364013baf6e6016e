"""The inner loop of the MAF reader: whole blocks of text to rows of letters under the reference's bases."""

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
# Columns of `found`, of `blocks`, and of `state`.
SOURCE, DOT, SOURCE_END, START, BASES, MINUS, SOURCE_SIZE, TEXT, LINE, NAME = range(10)
B_SEQUENCE, B_FROM, B_TO, B_SIZE, B_START, B_LENGTH, B_ROW, B_ROWS, B_LETTER, B_LINE = range(10)
LINES, BLOCKS, ROWS, LETTERS, NO_REFERENCE, REPEATED = range(6)

BAD = 255
TRANSLATE = np.full((2, 256), BAD, np.uint8)  # as written and complemented, in upper case; a gap is 0
for _letter in b"ABCDEFGHIJKLMNOPQRSTUVWXYZ*?":
    _pair = bytes([_letter]).translate(bytes.maketrans(b"ACGTRYKMBDHV", b"TGCAYRMKVHDB"))[0]
    TRANSLATE[:, [_letter, bytes([_letter]).lower()[0]]] = [[_letter], [_pair]]
TRANSLATE[:, list(b"-.")] = 0
NEWLINE, SPACE = 10, 32
helper = njit(inline="always")


@helper
def _blank(text: np.ndarray, at: int) -> int:
    while text[at] <= SPACE and text[at] != NEWLINE:
        at += 1
    return at


@helper
def _word(text: np.ndarray, at: int) -> int:
    while text[np.uint64(at)] > SPACE:
        at += 1
    return at


@helper
def _number(text: np.ndarray, at: int) -> tuple[int, int]:
    """The next field's value, or -1, and its end."""
    first = at = _blank(text, at)
    value = 0
    while ord("0") <= text[at] <= ord("9") and value < MAX_POSITION:
        value, at = 10 * value + text[at] - ord("0"), at + 1
    return (value if at > first and text[at] <= SPACE and value < MAX_POSITION else -1), at


@njit(cache=True, nogil=True, _nrt=False)
def name_hash(text: np.ndarray, first: int, last: int) -> int:
    """FNV-1a, so that names can be told apart without making a string of each."""
    value = -3750763034362895579
    for at in range(first, last):
        value = (value ^ text[at]) * 1099511628211
    return value


@njit(cache=True, nogil=True, _nrt=False)
def _s_line(text: np.ndarray, at: int, row: np.ndarray) -> tuple[int, int]:
    """Fill `row`. Returns the number of columns, or 0 if the line is malformed, and the line's end."""
    row[SOURCE] = dot = _blank(text, at + 1)
    row[SOURCE_END] = at = _word(text, dot)
    while dot < at and text[dot] != ord("."):
        dot += 1
    row[DOT], row[NAME] = dot, name_hash(text, row[SOURCE], dot)
    row[START], at = _number(text, at)
    row[BASES], at = _number(text, at)
    at = _blank(text, at)
    if text[at] != ord("+") and text[at] != ord("-"):
        return 0, at
    row[MINUS] = text[at] == ord("-")
    row[SOURCE_SIZE], at = _number(text, at + 1)
    row[TEXT] = first = _blank(text, at)
    last = _word(text, first)
    at = _blank(text, last)
    whole = text[at] == NEWLINE and min(row[START], row[BASES], row[SOURCE_SIZE]) >= 0
    return (last - first) * whole, at


@njit(cache=True, nogil=True, _nrt=False)
def _project(
    text: np.ndarray,
    found: np.ndarray,
    columns: int,
    reference: int,
    kept: np.ndarray,
    blocks: np.ndarray,
    rows: np.ndarray,
    letters: np.ndarray,
    state: np.ndarray,
) -> tuple[int, int]:
    """Write a block on the reference's plus strand, cut at chunk ends. Returns a fault and its line, or zeros."""
    own = -1
    for row in range(len(found)):
        if found[row, NAME] == reference:
            state[REPEATED] += own >= 0
            own = row
    if own < 0:
        state[NO_REFERENCE] += 1
        return 0, 0
    top = found[own]
    bases, translate = 0, TRANSLATE[top[MINUS]]
    for step in range(columns):
        column = columns - 1 - step if top[MINUS] else step
        kept[bases] = column
        bases += translate[text[top[TEXT] + column]] != 0
    if bases != top[BASES] or top[START] + bases > top[SOURCE_SIZE]:
        return SIZE, top[LINE]
    start, done = top[SOURCE_SIZE] - top[START] - bases if top[MINUS] else top[START], 0
    while done < bases:
        length = min(bases - done, CHUNK - (start + done) % CHUNK)
        block = blocks[state[BLOCKS]]
        block[B_FROM], block[B_TO] = top[DOT] + 1 if top[DOT] < top[SOURCE_END] else top[SOURCE], top[SOURCE_END]
        block[B_SEQUENCE], block[B_SIZE] = name_hash(text, block[B_FROM], block[B_TO]), top[SOURCE_SIZE]
        block[B_START], block[B_LENGTH], block[B_LINE] = start + done, length, top[LINE]
        block[B_ROW], block[B_LETTER] = state[ROWS], state[LETTERS]
        for row in range(-1, len(found)):
            line = found[own if row < 0 else row]
            if row >= 0 and line[NAME] == reference:
                continue
            source, target, wanted, flaws = text[line[TEXT] :], letters[state[LETTERS] :], kept[done:], 0
            for at in range(length):
                letter = translate[source[wanted[at]]]
                target[at] = letter
                flaws |= letter
            if flaws == BAD:
                return CHARACTER, line[LINE]
            rows[state[ROWS], 0], rows[state[ROWS], 1], rows[state[ROWS], 2] = line[NAME], line[SOURCE], line[DOT]
            state[ROWS] += 1
            state[LETTERS] += length
        block[B_ROWS] = state[ROWS] - block[B_ROW]
        state[BLOCKS] += 1
        done += length
    return 0, 0


@njit(cache=True, nogil=True, _nrt=False)
def parse(
    text: np.ndarray,
    reference: int,
    found: np.ndarray,
    kept: np.ndarray,
    blocks: np.ndarray,
    rows: np.ndarray,
    letters: np.ndarray,
    state: np.ndarray,
) -> tuple[int, int]:
    """`text` ends in a blank line. Returns a fault and its line, or zeros."""
    at = count = columns = opened = 0
    while at < len(text):
        state[LINES] += 1
        at = _blank(text, at)
        kind = text[at]
        alone = kind == NEWLINE or text[at + 1] <= SPACE
        if kind == ord("s") and alone:
            if not opened:
                return OUTSIDE, state[LINES]
            width, at = _s_line(text, at, found[count])
            if not width or (count and width != columns):
                return RAGGED if width else FIELDS, state[LINES]
            found[count, LINE] = state[LINES]
            count, columns = count + 1, width
        elif kind == NEWLINE or (kind == ord("a") and alone):
            if count:
                fault, line = _project(text, found[:count], columns, reference, kept, blocks, rows, letters, state)
                if fault:
                    return fault, line
            elif opened and at == len(text) - 1:
                return EMPTY, opened
            if count or kind != NEWLINE:
                count, opened = 0, 0 if kind == NEWLINE else state[LINES]
        elif kind != ord("#") and not (alone and (kind == ord("i") or kind == ord("e") or kind == ord("q"))):
            is_track_line = not opened and kind == ord("t") and _word(text, at) == at + len("track")
            if not is_track_line:
                return NOT_MAF, state[LINES]
        while text[at] != NEWLINE:
            at += 1
        at += 1
    return 0, 0


@njit(cache=True, nogil=True)
def gather(blocks: np.ndarray, species: np.ndarray, letters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Some blocks of one chunk, as rows of species, start and length, and their letters."""
    rows = np.empty((blocks[:, B_ROWS].sum(), 3), np.int32)
    own = np.empty((blocks[:, B_ROWS] * blocks[:, B_LENGTH]).sum(), np.uint8)
    row = done = 0
    for block in blocks:
        for at in range(block[B_ROW], block[B_ROW] + block[B_ROWS]):
            rows[row, 0], rows[row, 1], rows[row, 2] = species[at], block[B_START] % CHUNK, block[B_LENGTH]
            row += 1
        source, target = letters[block[B_LETTER] :], own[done:]
        for at in range(block[B_ROWS] * block[B_LENGTH]):
            target[at] = source[at]
        done += block[B_ROWS] * block[B_LENGTH]
    return rows, own
