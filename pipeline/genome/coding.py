"""One transcript's coding sequence, read from the genome."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from conatlas.data.alleles import OTHER
from conatlas.data.genome import GenomeReader
from conatlas.pipeline.genome.genetic_code import (
    ATG,
    COMPLEMENT,
    OTHER_STRAND,
    STOP,
    Effect,
    codon_effects,
    codons,
    genetic_code,
    triplets,
)

SHORTEST_INTRON = 6  # annotators mend a frameshift in the genome with a shorter one, which is not spliced
SPLICE_OFFSETS = np.array([0, 1, -2, -1])
MOST_UNKNOWN = 0.1
# A selenoprotein or a rare allele of the reference has a stop codon inside. A wrong frame has one in 21 codons.
CODONS_PER_STOP = 100
OFF_THE_END, STOPS_EARLY = "runs off the end of its sequence", "has stop codons inside"
UNREAD = f"over {MOST_UNKNOWN:.0%} of its bases are N"


class UnreadableError(Exception):
    """Why a transcript cannot be used."""


def spread(parts: np.ndarray) -> np.ndarray:
    """Every position of some intervals."""
    return np.concatenate([np.arange(start, end) for start, end in parts.tolist()])


def _introns(cds: np.ndarray) -> np.ndarray:
    """Those between coding exons."""
    gaps = cds.ravel()[1:-1].reshape(-1, 2)
    return gaps[gaps[:, 1] - gaps[:, 0] >= SHORTEST_INTRON]


def _splice_sites(cds: np.ndarray) -> np.ndarray:
    """The first two and last two bases of each of those introns, ascending."""
    return (_introns(cds).repeat(2, axis=1) + SPLICE_OFFSETS).ravel()


@dataclass(frozen=True, eq=False)
class Coding:
    symbol: str
    gene_id: str
    transcript: str
    chrom: str  # as the genome spells it
    sign: int  # -1 on the minus strand
    exons: np.ndarray  # rows of start and end, ascending
    cds: np.ndarray  # the same, of whole codons, with the stop codon
    letters: np.ndarray  # on the coding strand
    contexts: np.ndarray  # of the coding and then the splice sites: the genome's `triplets`, on that strand
    mitochondria: str  # their genetic code, if the gene is in them

    @cached_property
    def has_start(self) -> bool:
        return bool(codons(self.letters[:3])[0] == ATG)

    @property
    def has_stop(self) -> bool:
        return bool(genetic_code(self.mitochondria)[codons(self.letters[-3:])[0]] == STOP)

    def positions(self) -> np.ndarray:
        return spread(self.cds)[:: self.sign]

    @cached_property
    def introns(self) -> np.ndarray:
        return _introns(self.cds)

    @cached_property
    def splice_sites(self) -> np.ndarray:
        return _splice_sites(self.cds)

    def effects(self) -> np.ndarray:
        """Coding bases x new letter, on the coding strand."""
        effects = codon_effects(self.mitochondria)[codons(self.letters)].reshape(-1, 4)
        if self.has_start:
            effects[:3][effects[:3] == Effect.missense_variant] = Effect.start_lost
        return effects

    def offsets(self, positions: np.ndarray) -> np.ndarray:
        """Each position's place in the coding sequence, or -1."""
        edge = np.searchsorted(self.cds.ravel(), positions, "right")
        part, reached = np.minimum(edge // 2, len(self.cds) - 1), np.cumsum(self.cds[:, 1] - self.cds[:, 0])
        ascending = reached[part] - (self.cds[part, 1] - positions)
        return np.where(edge % 2, ascending if self.sign > 0 else len(self.letters) - 1 - ascending, -1)


def stranded(letters: np.ndarray, sign: int) -> np.ndarray:
    return letters if sign > 0 else COMPLEMENT.take(letters)


def _next_codon(exons: np.ndarray, last: int, sign: int) -> np.ndarray:
    """The three bases after `last`, along the exons and then along the genome."""
    parts, last = (exons, last) if sign > 0 else (1 - exons[::-1, ::-1], -last)
    ahead = [at for start, end in parts[parts[:, 1] > last + 1][:3] for at in range(max(start, last + 1), end)[:3]]
    return sign * np.array([*ahead, *range(parts[-1, 1], parts[-1, 1] + 3)][:3])


def read_coding(row: Any, chrom: str, genome: GenomeReader, mitochondria: str, shift: int = 0) -> Coding:
    """`row` is of the `transcripts` table. Partial codons at its ends are cut, and a stop codon after it is added."""
    sign, code = 1 if row.strand == "+" else -1, genetic_code(mitochondria)
    exons, parts = (np.reshape(edges, (-1, 2)) + shift for edges in (row.exons, row.cds))
    if parts[0, 0] < 0 or parts[-1, 1] > genome.sizes[chrom]:
        raise UnreadableError(OFF_THE_END)
    positions = spread(parts)[::sign][row.phase :]
    if not (whole := len(positions) // 3 * 3):
        raise UnreadableError("has no whole codon")
    letters = stranded(genome.between(chrom, parts[0, 0], parts[-1, 1]).take(positions[:whole] - parts[0, 0]), sign)
    if np.count_nonzero(letters == OTHER) > MOST_UNKNOWN * whole:
        raise UnreadableError(UNREAD)
    stops = code.take(codons(letters)) == STOP
    if not stops[-1] and whole == len(positions):
        after = _next_codon(exons, positions[-1], sign)
        if code[codons(stop := stranded(genome.at(chrom, after), sign))[0]] == STOP:
            positions, letters = np.r_[positions, after], np.r_[letters, stop]
    if len(letters) != (parts[:, 1] - parts[:, 0]).sum() or row.phase:
        kept = positions[: len(letters)][::sign]
        breaks = np.diff(kept) > 1
        parts = np.column_stack([kept[np.r_[True, breaks]], kept[np.r_[breaks, True]] + 1])
    region = genome.between(chrom, parts[0, 0] - 1, parts[-1, 1] + 1)
    sites = np.concatenate([positions[: len(letters)], _splice_sites(parts)]) - parts[0, 0]
    contexts = triplets(region.take(sites), region[1:].take(sites), region[2:].take(sites))
    contexts = contexts if sign > 0 else OTHER_STRAND.take(contexts)
    coding = Coding(row.symbol, row.gene_id, row.transcript, chrom, sign, exons, parts, letters, contexts, mitochondria)
    inside = np.count_nonzero(stops[:-1])
    if inside and inside > (len(stops) // CODONS_PER_STOP if coding.has_start and coding.has_stop else 0):
        raise UnreadableError(STOPS_EARLY)
    return coding
