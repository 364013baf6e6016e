"""One transcript's coding sequence, read from the genome."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from conatlas.data.alleles import UNKNOWN_BASE
from conatlas.data.genome import GenomeReader
from conatlas.pipeline.genome.effects import Effect
from conatlas.pipeline.genome.genetic_code import (
    ATG,
    COMPLEMENT,
    OTHER_STRAND,
    STOP,
    codon_effects,
    codons,
    genetic_code,
    triplets,
)

SHORTEST_INTRON = 6  # annotators mend a frameshift in the genome with a shorter one, which is not spliced
SPLICE_OFFSETS = np.array([0, 1, -2, -1])  # two from an intron's start, and two from its end
MOST_UNKNOWN = 0.1  # the fraction of N in a transcript
# A selenoprotein or a rare allele of the reference has a stop codon inside. A wrong frame has one in 21 codons.
CODONS_PER_STOP = 100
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
    contexts: np.ndarray  # of the coding and then the splice sites: the genome's `triplets`, on that strand
    mitochondria: str  # their genetic code, if the gene is in them

    @cached_property
    def has_start(self) -> bool:
        """Whether the first codon is ATG."""
        return bool(codons(self.bases[:3])[0] == ATG)

    @property
    def has_stop(self) -> bool:
        """Whether the last codon is a stop in the gene's genetic code."""
        last_codon = codons(self.bases[-3:])[0]
        return bool(genetic_code(self.mitochondria)[last_codon] == STOP)

    def positions(self) -> np.ndarray:
        """Where each coding base lies in the genome, from the start codon on."""
        return every_position(self.cds)[:: self.sign]

    @cached_property
    def introns(self) -> np.ndarray:
        """Start and end of those between coding exons, ascending."""
        return _introns(self.cds)

    @cached_property
    def splice_sites(self) -> np.ndarray:
        """The positions of the first two and the last two bases of each of `introns`, ascending."""
        return _splice_sites(self.cds)

    def effects(self) -> np.ndarray:
        """The `Effect` of every substitution: coding bases x new base, on the coding strand."""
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
    exons = np.reshape(row.exons, (-1, 2)) + shift
    cds = np.reshape(row.cds, (-1, 2)) + shift
    start, end = cds[0, 0], cds[-1, 1]
    if start < 0 or end > genome.sizes[chrom]:
        raise UnreadableError("runs off the end of its sequence")

    annotated = every_position(cds)[::sign]
    in_phase = annotated[row.phase :]
    positions = in_phase[: len(in_phase) // 3 * 3]
    if not len(positions):
        raise UnreadableError("has no whole codon")
    bases = stranded(genome.between(chrom, start, end).take(positions - start), sign)
    if np.count_nonzero(bases == UNKNOWN_BASE) > MOST_UNKNOWN * len(bases):
        raise UnreadableError(TOO_MANY_N)

    code = genetic_code(mitochondria)
    is_stop = code.take(codons(bases)) == STOP
    if not is_stop[-1] and len(positions) == len(in_phase):
        # GTF leaves the stop codon out of the CDS.
        next_positions = _next_codon(exons, positions[-1], sign)
        next_bases = stranded(genome.at(chrom, next_positions), sign)
        if code[codons(next_bases)[0]] == STOP:
            positions = np.r_[positions, next_positions]
            bases = np.r_[bases, next_bases]
    if row.phase or len(positions) != len(annotated):
        cds = _as_intervals(positions[::sign])

    transcript = Transcript(
        symbol=row.symbol,
        gene_id=row.gene_id,
        transcript=row.transcript,
        chrom=chrom,
        sign=sign,
        exons=exons,
        cds=cds,
        bases=bases,
        contexts=_contexts(genome, chrom, cds, positions, sign),
        mitochondria=mitochondria,
    )
    _check_stops_inside(transcript, is_stop)
    return transcript


def _introns(cds: np.ndarray) -> np.ndarray:
    gaps = cds.ravel()[1:-1].reshape(-1, 2)
    return gaps[gaps[:, 1] - gaps[:, 0] >= SHORTEST_INTRON]


def _splice_sites(cds: np.ndarray) -> np.ndarray:
    return (_introns(cds).repeat(2, axis=1) + SPLICE_OFFSETS).ravel()


def _next_codon(exons: np.ndarray, last: int, sign: int) -> np.ndarray:
    """The positions of the three bases after `last`, along the exons and then along the genome."""
    if sign < 0:
        # With every position negated, the minus strand ascends too.
        exons = 1 - exons[::-1, ::-1]
        last = -last
    following: list[int] = []
    for start, end in exons[exons[:, 1] > last + 1][:3]:
        following += range(max(start, last + 1), end)[:3]
    transcript_end = exons[-1, 1]
    following += range(transcript_end, transcript_end + 3)
    return sign * np.array(following[:3])


def _as_intervals(ascending: np.ndarray) -> np.ndarray:
    """The runs of consecutive positions, as rows of start and end."""
    breaks = np.diff(ascending) > 1
    starts = ascending[np.r_[True, breaks]]
    ends = ascending[np.r_[breaks, True]] + 1
    return np.column_stack([starts, ends])


def _contexts(genome: GenomeReader, chrom: str, cds: np.ndarray, positions: np.ndarray, sign: int) -> np.ndarray:
    """The trinucleotide at each coding position and then at each splice site, on the coding strand."""
    start, end = cds[0, 0], cds[-1, 1]
    flanked = genome.between(chrom, start - 1, end + 1)
    sites = np.concatenate([positions, _splice_sites(cds)]) - start
    contexts = triplets(flanked.take(sites), flanked[1:].take(sites), flanked[2:].take(sites))
    return contexts if sign > 0 else OTHER_STRAND.take(contexts)


def _check_stops_inside(transcript: Transcript, is_stop: np.ndarray) -> None:
    """A few are allowed, but only between a start and a stop codon."""
    stops_inside = np.count_nonzero(is_stop[:-1])
    if not stops_inside:
        return
    is_complete = transcript.has_start and transcript.has_stop
    if not is_complete or stops_inside > len(is_stop) // CODONS_PER_STOP:
        raise UnreadableError("has stop codons inside")
