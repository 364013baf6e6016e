"""A transcript's exons and codons, from its coordinates alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

MANE_SELECT = 2  # in the `canonical` column of gene models
FARTHEST_FROM_EXON = 50  # bases, for a variant that starts outside one


@dataclass(frozen=True, eq=False)
class Structure:
    """A coding transcript without its sequence. Positions count from 0; codons and exons count from 1."""

    gene: str
    gene_id: str
    transcript: str
    is_mane: bool
    chrom: str
    sign: int  # 1 on the plus strand, and -1 on the minus strand
    exons: np.ndarray  # rows of start and end, ascending
    cds: np.ndarray  # the same for the coding parts, with the stop codon
    phase: int = 0  # coding bases before the first whole codon

    @classmethod
    def of_row(cls, row: Any) -> "Structure":
        """From a row of the `transcripts` table of gene models."""
        return cls(
            gene=row.symbol,
            gene_id=row.gene_id,
            transcript=row.transcript,
            is_mane=row.canonical == MANE_SELECT,
            chrom=row.chrom,
            sign=1 if row.strand == "+" else -1,
            exons=np.reshape(row.exons, (-1, 2)),
            cds=np.reshape(row.cds, (-1, 2)),
            phase=row.phase,
        )

    @cached_property
    def coding_lengths(self) -> np.ndarray:
        """The bases in each coding part, from the start codon on."""
        starts, ends = self.cds.T
        return (ends - starts)[:: self.sign]

    @property
    def residues(self) -> int:
        """The protein's length. The stop codon is number `residues + 1`."""
        return (int(self.coding_lengths.sum()) - self.phase) // 3 - 1

    def offsets(self, positions: np.ndarray) -> np.ndarray:
        """The place in the coding sequence, from 0, of the coding base that is nearest to each position."""
        part, nearest = _nearest(self.cds, positions)
        starts, ends = self.cds.T
        from_the_left = np.cumsum(ends - starts)[part] - (ends[part] - nearest)
        if self.sign > 0:
            return from_the_left
        return self.coding_lengths.sum() - 1 - from_the_left

    def codons(self, positions: np.ndarray, *, within: int = 0) -> np.ndarray:
        """The codon of each position, or of a coding base at most `within` bases from it; 0 where there is none."""
        _, nearest = _nearest(self.cds, positions)
        codons = (self.offsets(positions) - self.phase) // 3 + 1
        return np.where(np.abs(nearest - positions) <= within, codons, 0)

    def exon_numbers(self, positions: np.ndarray, *, within: int = 0) -> np.ndarray:
        """The exon of each position, or one at most `within` bases from it; 0 where there is none.

        Exons count from the 5' end, the untranslated ones too.
        """
        part, nearest = _nearest(self.exons, positions)
        numbers = part + 1 if self.sign > 0 else len(self.exons) - part
        return np.where(np.abs(nearest - positions) <= within, numbers, 0)

    def codon_positions(self, residue: int) -> np.ndarray:
        """Where the three bases of a codon lie, in reading order. It is empty for a codon that the protein lacks."""
        if residue < 1:
            return np.empty(0, np.int64)
        first = self.phase + 3 * (residue - 1)
        return self.coding_positions()[first : first + 3]

    def coding_positions(self) -> np.ndarray:
        """Where each coding base lies, from the start codon on."""
        return np.concatenate([np.arange(start, end) for start, end in self.cds.tolist()])[:: self.sign]


def _nearest(intervals: np.ndarray, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each position, the row of the nearest of some ascending intervals, and that interval's nearest base."""
    starts, ends = intervals.T
    middles_of_gaps = (ends[:-1] - 1 + starts[1:]) / 2
    row = np.searchsorted(middles_of_gaps, positions)
    return row, np.clip(positions, starts[row], ends[row] - 1)
