"""What the HMM sees of a column: for each species, unaligned (0), mismatch (1) or match (2).

Five species share a byte, as the digits of a number in base 3. A state's chance of a column is then the product
of a few table rows, with no logarithm or exponential.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

GROUP, CODES = 5, 243
PLACES = 3 ** np.arange(GROUP)
DIGITS = (np.arange(CODES)[:, None] // PLACES % 3).astype(np.uint8)
REFERENCE, IGNORED = -1, -2
UNCOVERED = 255
# By a species' letter: its outcome against A, C, G and T, a byte each; and its bit.
AGAINST, BIT = np.full(256, 0x01010101, np.uint32), np.zeros(256, np.uint8)
AGAINST[0] = 0
AGAINST[list(b"ACGT")] += 256 ** np.arange(4, dtype=np.uint32)
BIT[list(b"ACGT")] = 1, 2, 4, 8


class Columns(NamedTuple):
    """A stretch of the alignment, as it would be observed under each letter of the reference."""

    ref: np.ndarray  # the letter's number, or UNCOVERED
    own: np.ndarray  # bases x groups, under that letter
    codes: np.ndarray  # bases x groups x (A, C, G, T)
    present: np.ndarray  # a bit for each of those letters that some species has

    def rows(self, which: slice | np.ndarray) -> "Columns":
        return Columns(*(array[which] for array in self))


def group_count(species: int) -> int:
    return -(-species // GROUP)


def pack(outcomes: np.ndarray) -> np.ndarray:
    """Bases x species to bases x groups."""
    padded = np.pad(outcomes, ((0, 0), (0, -outcomes.shape[1] % GROUP)))
    return (padded.reshape(len(padded), -1, GROUP) @ PLACES.astype(np.uint8)).astype(np.uint8)


@njit(cache=True, nogil=True)
def outcome_counts(by_code: np.ndarray) -> np.ndarray:
    """Counts with a row for each code of each group, as species x outcome x the same columns."""
    counts = np.zeros((len(by_code) // CODES * GROUP, 3, by_code.shape[1]))
    for row in range(len(by_code)):
        for place in range(GROUP):
            species, outcome = row // CODES * GROUP + place, DIGITS[row % CODES, place]
            for column in range(by_code.shape[1]):
                counts[species, outcome, column] += by_code[row, column]
    return counts


@njit(cache=True, nogil=True)
def encode(
    rows: np.ndarray,
    letters: np.ndarray,
    columns: np.ndarray,
    reference: np.ndarray,
    codes: np.ndarray,
    against: np.ndarray,
    present: np.ndarray,
) -> None:
    """Add a piece of a chunk to its `reference` letters and `codes`, both 0 where nothing is known yet.

    `rows` holds species, start and length, each block's reference first; `columns` maps a species to its place
    in the model. An earlier block keeps its positions, and a species' last row in a block counts.
    Unless they are empty, `against` and `present` are filled for `Columns`.
    """
    seen = np.full(len(columns), -1)
    first = offset = 0
    while first < len(rows):
        start, length, last = rows[first, 1], rows[first, 2], first + 1
        while last < len(rows) and columns[rows[last, 0]] != REFERENCE:
            last += 1
        own, taken = letters[offset : offset + length], reference[start : start + length]
        for row in range(last - 1, first, -1):
            species = rows[row, 0]
            if columns[species] == IGNORED or seen[species] == first:
                continue
            seen[species] = first
            other, place = letters[offset + (row - first) * length :], PLACES[columns[species] % GROUP]
            target = codes[start:, columns[species] // GROUP]
            for at in range(length):
                target[at] += place * ((other[at] != 0) + (other[at] == own[at])) * (taken[at] == 0)
            if len(present):
                four, bits = against[start:, columns[species] // GROUP], present[start:]
                for at in range(length):
                    letter = other[at] * (taken[at] == 0)
                    four[at] += place * AGAINST[letter]
                    bits[at] |= BIT[letter]
        for at in range(length):
            taken[at] = taken[at] if taken[at] else own[at]
        offset += (last - first) * length
        first = last


@njit(cache=True, nogil=True)
def lay_out(rows: np.ndarray, letters: np.ndarray, columns: np.ndarray, laid: np.ndarray) -> None:
    """As `encode`, but for the letters themselves. The reference's row of `laid` is the first."""
    first = offset = 0
    while first < len(rows):
        start, length, last = rows[first, 1], rows[first, 2], first + 1
        while last < len(rows) and columns[rows[last, 0]] != REFERENCE:
            last += 1
        # The reference comes last, since its letter marks a position as taken.
        for step in range(1, last - first + 1):
            place = step % (last - first)
            column = columns[rows[first + place, 0]]
            for at in range(length if column != IGNORED else 0):
                if not laid[0, start + at]:
                    laid[column + 1, start + at] = letters[offset + place * length + at]
        offset += (last - first) * length
        first = last
