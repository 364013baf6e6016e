"""What the HMM sees of a column: for each species, unaligned (0), mismatch (1) or match (2).

A group of five species shares one byte, its code, as the digits of a ternary number. A state's probability of a
column is then the product of a few table rows, with no logarithm or exponential.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

UNALIGNED, MISMATCH, MATCH = range(3)
GROUP = 5  # species
CODES = 3**GROUP
PLACES = 3 ** np.arange(GROUP)
DIGITS = (np.arange(CODES)[:, None] // PLACES % 3).astype(np.uint8)  # codes x the group's species
UNMATCHED = (np.minimum(DIGITS, MISMATCH) @ PLACES).astype(np.uint8)  # by code: the code with each match a mismatch
# In place of a species' column in the model.
REFERENCE = -1
IGNORED = -2
UNCOVERED = 255  # in place of a reference base, outside every block

# By a species' base in ASCII, or 0 for a gap: its outcome if the reference were A, C, G and T, a byte each.
OUTCOME_BY_ALLELE = np.full(256, 0x01010101, np.uint32)
OUTCOME_BY_ALLELE[0] = 0
OUTCOME_BY_ALLELE[list(b"ACGT")] += 256 ** np.arange(4, dtype=np.uint32)
BASE_BIT = np.zeros(256, np.uint8)
BASE_BIT[list(b"ACGT")] = 1, 2, 4, 8


class Columns(NamedTuple):
    """A stretch of the alignment, as it would be observed under each allele of the reference."""

    ref: np.ndarray  # the reference base's place in ACGTN, or UNCOVERED
    observed: np.ndarray  # codes under that base: positions x groups
    by_allele: np.ndarray  # codes: positions x groups x (A, C, G, T)
    present: np.ndarray  # a bit for each of those four that some species has

    def rows(self, which: slice | np.ndarray) -> "Columns":
        """Only these positions."""
        return Columns(*(array[which] for array in self))


def group_count(species: int) -> int:
    """How many codes a column of so many species takes."""
    return math.ceil(species / GROUP)


def pack(outcomes: np.ndarray) -> np.ndarray:
    """From outcomes, as positions x species, to codes, as positions x groups."""
    padded = np.pad(outcomes, ((0, 0), (0, -outcomes.shape[1] % GROUP)))
    return (padded.reshape(len(padded), -1, GROUP) @ PLACES.astype(np.uint8)).astype(np.uint8)


@njit(cache=True, nogil=True)
def outcome_counts(by_code: np.ndarray) -> np.ndarray:
    """Counts with a row for each code of each group, as species x outcome x the same columns."""
    counts = np.zeros((len(by_code) // CODES * GROUP, 3, by_code.shape[1]))
    for row in range(len(by_code)):
        for place in range(GROUP):
            species = row // CODES * GROUP + place
            outcome = DIGITS[row % CODES, place]
            for column in range(by_code.shape[1]):
                counts[species, outcome, column] += by_code[row, column]
    return counts


@njit(inline="always")
def _next_block(rows: np.ndarray, columns: np.ndarray, first: int) -> int:
    """The row at which the block after this one begins."""
    row = first + 1
    while row < len(rows) and columns[rows[row, 0]] != REFERENCE:
        row += 1
    return row


@njit(cache=True, nogil=True)
def encode(
    rows: np.ndarray,
    bases: np.ndarray,
    columns: np.ndarray,
    reference: np.ndarray,
    codes: np.ndarray,
    by_allele: np.ndarray,
    present: np.ndarray,
) -> None:
    """Add a piece of a chunk to its `reference` bases and `codes`, both 0 where nothing is known yet.

    `rows` holds species, start and length, each block's reference first, and `bases` their text end to end.
    `columns` maps a species to its place in the model. An earlier block keeps its positions, and a species' last row
    in a block counts. Unless they are empty, `by_allele` and `present` are filled for `Columns`.

    The inner loops multiply by comparisons, where an `if` would keep them from being vectorised.
    """
    last_seen_in = np.full(len(columns), -1)
    first = offset = 0
    while first < len(rows):
        start, length = rows[first, 1], rows[first, 2]
        end = _next_block(rows, columns, first)
        block_reference = bases[offset : offset + length]
        taken = reference[start : start + length]
        for row in range(end - 1, first, -1):
            species = rows[row, 0]
            if columns[species] == IGNORED or last_seen_in[species] == first:
                continue
            last_seen_in[species] = first
            other = bases[offset + (row - first) * length :]
            place = PLACES[columns[species] % GROUP]
            group_codes = codes[start:, columns[species] // GROUP]
            for at in range(length):
                group_codes[at] += place * ((other[at] != 0) + (other[at] == block_reference[at])) * (taken[at] == 0)
            if len(present):
                allele_codes = by_allele[start:, columns[species] // GROUP]
                bits = present[start:]
                for at in range(length):
                    base = other[at] * (taken[at] == 0)
                    allele_codes[at] += place * OUTCOME_BY_ALLELE[base]
                    bits[at] |= BASE_BIT[base]
        for at in range(length):
            taken[at] = taken[at] if taken[at] else block_reference[at]
        offset += (end - first) * length
        first = end


@njit(cache=True, nogil=True)
def lay_out(rows: np.ndarray, bases: np.ndarray, columns: np.ndarray, laid: np.ndarray) -> None:
    """As `encode`, but for the bases themselves. The reference's row of `laid` is the first."""
    first = offset = 0
    while first < len(rows):
        start, length = rows[first, 1], rows[first, 2]
        end = _next_block(rows, columns, first)
        # The reference comes last, since its base marks a position as taken.
        for step in range(1, end - first + 1):
            place = step % (end - first)
            column = columns[rows[first + place, 0]]
            if column == IGNORED:
                continue
            for at in range(length):
                if not laid[0, start + at]:
                    laid[column + 1, start + at] = bases[offset + place * length + at]
        offset += (end - first) * length
        first = end
