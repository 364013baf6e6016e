"""One transcript's coding sequence, read from the genome."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from conatlas.data.alleles import UNKNOWN_BASE
from conatlas.data.genome import GenomeReader
from conatlas.pipeline.genome.effects import Effect
from conatlas.pipeline.genome.genetic_code import (
    AS_COMPLEMENTS,
    ATG,
    COMPLEMENT,
    METHIONINE,
    NEAR_STARTS,
    OTHER_STRAND,
    SELENOCYSTEINE,
    STOP,
    TGA,
    THREE_LETTERS,
    UNKNOWN_AMINO_ACID,
    codon_effects,
    codons,
    translate,
    triplets,
)
from conatlas.pipeline.genome.structure import MANE_SELECT

SHORTEST_INTRON = 6  # annotators mend a frameshift in the genome with a shorter one, which is not spliced
SPLICE_OFFSETS = np.array([0, 1, -2, -1])  # two from an intron's start, and two from its end
MOST_UNKNOWN = 0.1  # the fraction of N in a transcript
# A selenoprotein or a rare allele of the reference has a stop codon inside. A wrong frame has one in 21 codons.
CODONS_PER_STOP = 100
SELENOPROTEIN_P = ("SELENOP", "SEPP1")  # alone in having more: ten in 381 codons, in humans
TOO_MANY_N = f"over {MOST_UNKNOWN:.0%} of its bases are N"


class UnreadableError(Exception):
    """Why a transcript cannot be used."""


@dataclass(frozen=True, eq=False)
class Transcript:
    """A transcript with its coding sequence. Positions count from 0, and bases are their places in ACGTN."""

    symbol: str
    gene_id: str
    transcript: str
    chrom: str  # as the genome spells it
    sign: int  # 1 on the plus strand, and -1 on the minus strand
    exons: np.ndarray  # rows of start and end, ascending
    cds: np.ndarray  # the same, of whole codons, with the stop codon
    bases: np.ndarray  # the coding bases, on the coding strand
    protein: bytes  # a letter for each codon. The final stop is *; one inside is U if it is TGA, and else X
    read_through: list[int]  # the places in `protein` of those stops inside
    has_start: bool  # whether the first codon is the start codon, which need not be ATG
    mitochondria: str  # their genetic code, if the gene is in them
    genome: GenomeReader

    @property
    def has_stop(self) -> bool:
        """Whether the last codon is a stop in the gene's genetic code."""
        return self.protein[-1] == STOP

    def amino_acid(self, residue: int) -> str:
        """Such as "Arg", or "Ter" for the stop codon. Residues count from 1, and one that the protein lacks is ""."""
        return THREE_LETTERS[chr(self.protein[residue - 1])] if 1 <= residue <= len(self.protein) else ""

    @cached_property
    def contexts(self) -> np.ndarray:
        """The genome's `triplets` at each coding position and then at each splice site, on the coding strand."""
        start, end = self.cds[0, 0], self.cds[-1, 1]
        flanked = self.genome.between(self.chrom, start - 1, end + 1)
        sites = np.concatenate([self.positions(), self.splice_sites]) - start
        contexts = triplets(flanked.take(sites), flanked[1:].take(sites), flanked[2:].take(sites))
        return contexts if self.sign > 0 else OTHER_STRAND.take(contexts)

    def following_codon(self) -> np.ndarray:
        """The three bases that are read after the coding sequence."""
        last = self.cds[-1, 1] - 1 if self.sign > 0 else self.cds[0, 0]
        return stranded(self.genome.at(self.chrom, _next_codon(self.exons, last, self.sign)), self.sign)

    def positions(self) -> np.ndarray:
        """Where each coding base lies in the genome, from the start codon on."""
        return every_position(self.cds)[:: self.sign]

    @cached_property
    def splice_sites(self) -> np.ndarray:
        """The positions of the first two and the last two bases of each intron between coding exons, ascending."""
        gaps = self.cds.ravel()[1:-1].reshape(-1, 2)
        introns = gaps[gaps[:, 1] - gaps[:, 0] >= SHORTEST_INTRON]
        return (introns.repeat(2, axis=1) + SPLICE_OFFSETS).ravel()

    def effects(self) -> np.ndarray:
        """The `Effect` of every substitution: coding bases x new base, on the coding strand.

        Like the mutation rates, it takes each codon in its usual meaning, even a selenocysteine's.
        """
        effects = codon_effects(self.mitochondria)[codons(self.bases)].reshape(-1, 4)
        if self.has_start:
            start_codon = effects[:3]
            start_codon[start_codon == Effect.missense_variant] = Effect.start_lost
        return effects

    def offsets(self, positions: np.ndarray) -> np.ndarray:
        """Each position's place in the coding sequence, or -1."""
        starts, ends = self.cds.T
        edges_passed = np.searchsorted(self.cds.ravel(), positions, "right")
        part = np.minimum(edges_passed // 2, len(self.cds) - 1)
        offsets = np.cumsum(ends - starts)[part] - (ends[part] - positions)
        if self.sign < 0:
            offsets = len(self.bases) - 1 - offsets
        is_coding = edges_passed % 2 == 1
        return np.where(is_coding, offsets, -1)


def every_position(intervals: np.ndarray) -> np.ndarray:
    """Of rows of start and end, in their order."""
    return np.concatenate([np.arange(start, end) for start, end in intervals.tolist()])


def stranded(bases: np.ndarray, sign: int) -> np.ndarray:
    """The genome's bases as the strand of this sign has them. Their order stays."""
    return bases if sign > 0 else COMPLEMENT.take(bases)


def read_coding(row: Any, chrom: str, genome: GenomeReader, *, mitochondria: str, shift: int = 0) -> Transcript:
    """Read a row of the `transcripts` table, with `shift` added to its positions, or raise UnreadableError.

    Partial codons at its ends are cut, and a stop codon that follows it is added.
    """
    sign = 1 if row.strand == "+" else -1
    exons = np.asarray(row.exons).reshape(-1, 2) + shift
    cds = np.asarray(row.cds).reshape(-1, 2) + shift
    if cds[0, 0] < 0 or cds[-1, 1] > genome.sizes[chrom]:
        raise UnreadableError("runs off the end of its sequence")

    bases = _spliced(genome, chrom, cds, sign)
    whole_codons, left_over = divmod(len(bases) - row.phase, 3)
    if whole_codons < 1:
        raise UnreadableError("has no whole codon")
    if row.phase or left_over:
        in_frame = slice(row.phase, len(bases) - left_over)
        bases = bases[in_frame]
        cds = _as_intervals(every_position(cds)[::sign][in_frame][::sign])
    if np.count_nonzero(bases == UNKNOWN_BASE) > MOST_UNKNOWN * len(bases):
        raise UnreadableError(TOO_MANY_N)

    protein = translate(bases, mitochondria)
    if protein[-1] != STOP and not left_over:
        # GTF leaves the stop codon out of the CDS.
        positions = every_position(cds)[::sign]
        next_positions = _next_codon(exons, positions[-1], sign)
        next_bases = stranded(genome.at(chrom, next_positions), sign)
        if STOP in translate(next_bases, mitochondria):
            protein.append(STOP)
            bases = np.concatenate([bases, next_bases])
            cds = _as_intervals(np.concatenate([positions, next_positions])[::sign])

    has_start = _is_start_codon(int(triplets(*bases[:3].tolist())), row, mitochondria)
    if has_start:
        protein[0] = METHIONINE
    read_through = _stops_inside(protein, bases, row.symbol, has_start=has_start)
    for residue, amino_acid in read_through.items():
        protein[residue] = amino_acid
    return Transcript(
        symbol=row.symbol,
        gene_id=row.gene_id,
        transcript=row.transcript,
        chrom=chrom,
        sign=sign,
        exons=exons,
        cds=cds,
        bases=bases,
        protein=bytes(protein),
        read_through=list(read_through),
        has_start=has_start,
        mitochondria=mitochondria,
        genome=genome,
    )


def _spliced(genome: GenomeReader, chrom: str, parts: np.ndarray, sign: int) -> np.ndarray:
    """The bases of ascending intervals, joined and read on the strand of this sign."""
    joined = genome.joined(chrom, parts)
    if sign < 0:
        joined = joined[::-1].translate(AS_COMPLEMENTS)
    return np.frombuffer(joined, np.uint8)


def _is_start_codon(first_codon: int, row: Any, mitochondria: str) -> bool:
    """ATG is. So is a codon like it, such as CTG, unless the transcript may only lack its beginning."""
    if first_codon == ATG:
        return True
    five_prime_end = 0 if row.strand == "+" else -1
    has_utr = row.exons[five_prime_end] != row.cds[five_prime_end]
    is_whole = row.phase == 0 and (has_utr or row.canonical == MANE_SELECT or bool(mitochondria))
    return bool(is_whole and first_codon in NEAR_STARTS)


def _stops_inside(protein: bytearray, bases: np.ndarray, symbol: str, *, has_start: bool) -> dict[int, int]:
    """What each stop codon before the last is read as. A few are allowed, but only between a start and a stop codon."""
    if STOP not in protein[:-1]:
        return {}
    residues = [residue for residue, amino_acid in enumerate(protein[:-1]) if amino_acid == STOP]
    is_selenocysteine = codons(bases)[residues] == TGA
    most = len(protein) // CODONS_PER_STOP
    if is_selenocysteine.all():
        most = len(residues) if symbol.upper() in SELENOPROTEIN_P else max(most, 1)
    if not has_start or protein[-1] != STOP or len(residues) > most:
        raise UnreadableError("has stop codons inside")
    return dict(zip(residues, np.where(is_selenocysteine, SELENOCYSTEINE, UNKNOWN_AMINO_ACID).tolist(), strict=True))


def _next_codon(exons: np.ndarray, last: int, sign: int) -> np.ndarray:
    """The positions of the three bases after `last`, along the exons and then along the genome."""
    if sign < 0:
        # With every position negated, the minus strand ascends too.
        exons = 1 - exons[::-1, ::-1]
        last = -last
    following: list[int] = []
    for start, end in exons[exons[:, 1] > last + 1][:3]:
        following += range(max(start, last + 1), end)[:3]
    transcript_end = max(exons[-1, 1], last + 1)
    following += range(transcript_end, transcript_end + 3)
    return sign * np.array(following[:3])


def _as_intervals(ascending: np.ndarray) -> np.ndarray:
    """The runs of consecutive positions, as rows of start and end."""
    breaks = np.diff(ascending) > 1
    starts = ascending[np.r_[True, breaks]]
    ends = ascending[np.r_[breaks, True]] + 1
    return np.column_stack([starts, ends])
