"""What the HMM sees of a column: for each species, unaligned (0), mismatch (1) or match (2).

A group of five species shares one byte, its code, as the digits of a ternary number. A state's probability of a
column is then the product of a few table rows, with no logarithm or exponential.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from conatlas.pipeline.io.maf_blocks import GAP, LETTERS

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

ALLELES = [LETTERS.index(base) for base in b"ACGT"]
IS_BASE = np.arange(len(LETTERS)) != GAP
# By a species' digit in its group, the reference's base and its own, as places in LETTERS: what it adds to the code.
ADDED = (PLACES[:, None, None] * IS_BASE * (1 + np.eye(len(LETTERS)))).astype(np.uint8)
# By its digit and its own base: the same if the reference were A, C, G and T, a byte each.
BYTE_OF_ALLELE = 256 ** np.arange(len(ALLELES))
ADDED_BY_ALLELE = (BYTE_OF_ALLELE @ ADDED[:, ALLELES]).astype(np.uint32)
BASE_BIT = np.zeros(len(LETTERS), np.uint8)
BASE_BIT[ALLELES] = 1, 2, 4, 8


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


@njit(cache=True, nogil=True)
def encode(
    blocks: np.ndarray,
    species: np.ndarray,
    bases: np.ndarray,
    columns: np.ndarray,
    reference: np.ndarray,
    codes: np.ndarray,
    by_allele: np.ndarray,
    present: np.ndarray,
) -> None:
    """Add a `Piece` of a chunk to its `reference` bases and `codes`, both 0 where nothing is known yet.

    `columns` maps a species to its place in the model. A species' last row in a block counts. An earlier block keeps
    its positions, where `bases` become gaps. Unless they are empty, `by_allele` and `present` are filled for `Columns`.
    """
    last_seen_in = np.full(len(columns), -1)
    first_row = offset = 0
    for block in range(len(blocks)):
        start, length, rows = blocks[block]
        texts = bases[offset : offset + rows * length].reshape(rows, length)
        block_reference = reference[start : start + length]
        for at in range(length):
            if block_reference[at] == GAP:
                block_reference[at] = texts[0, at]
            else:
                texts[:, at] = GAP
        for row in range(rows - 1, 0, -1):
            species_number = species[first_row + row]
            if columns[species_number] == IGNORED or last_seen_in[species_number] == block:
                continue
            last_seen_in[species_number] = block
            group, digit = divmod(columns[species_number], GROUP)
            added = ADDED[digit]
            added_by_allele = ADDED_BY_ALLELE[digit]
            text = texts[row]
            group_codes = codes[start:, group]
            allele_codes = by_allele[start:, group]
            bits = present[start:]
            for at in range(length):
                base = text[at]
                group_codes[at] += added[block_reference[at], base]
                if len(present):
                    allele_codes[at] += added_by_allele[base]
                    bits[at] |= BASE_BIT[base]
        first_row += rows
        offset += rows * length


@njit(cache=True, nogil=True)
def lay_out(blocks: np.ndarray, species: np.ndarray, bases: np.ndarray, columns: np.ndarray, laid: np.ndarray) -> None:
    """As `encode`, but for the bases themselves. The reference's row of `laid` is the first."""
    first_row = offset = 0
    for start, length, rows in blocks:
        # The reference comes last, since its base marks a position as taken.
        for step in range(1, rows + 1):
            row = step % rows
            column = columns[species[first_row + row]]
            if column == IGNORED:
                continue
            for at in range(length):
                if laid[0, start + at] == GAP:
                    laid[column + 1, start + at] = bases[offset + row * length + at]
        first_row += rows
        offset += rows * length
