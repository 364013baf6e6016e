"""What an insertion, a deletion or a change of several bases does to one transcript."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from conatlas.data.genome import GenomeReader
from conatlas.pipeline.genome.coding import Transcript, stranded
from conatlas.pipeline.genome.effects import Effect
from conatlas.pipeline.genome.genetic_code import ATG, STOP, UNKNOWN_AMINO_ACID, codons, genetic_code

FARTHEST_SHIFT = 100  # bases along a repeat
SELENOCYSTEINE = ord("U")


class Change(NamedTuple):
    """The genome from `start` to `end` is replaced by `bases`. An insertion has `start == end`."""

    start: int
    end: int
    bases: np.ndarray


def placements(genome: GenomeReader, chrom: str, change: Change) -> Iterator[Change]:
    """The change, and every other place in a repeat at which the same insertion or deletion can be written."""
    yield change
    start, end, inserted = change
    removes_bases = start < end
    adds_bases = len(inserted) > 0
    if removes_bases == adds_bases:
        return
    around = genome.between(chrom, start - FARTHEST_SHIFT, end + FARTHEST_SHIFT)
    repeat_unit = inserted if adds_bases else around[FARTHEST_SHIFT:-FARTHEST_SHIFT]
    rightwards = around[-FARTHEST_SHIFT:]
    leftwards = around[:FARTHEST_SHIFT][::-1]
    for direction, flank in ((1, rightwards), (-1, leftwards)):
        unit = repeat_unit[::direction]
        for passed, base in enumerate(flank):
            if base != unit[passed % len(unit)]:
                break
            shift = direction * (passed + 1)
            yield Change(start + shift, end + shift, np.roll(inserted, -shift))


def mildest_effect(transcript: Transcript, changes: list[Change]) -> Effect:
    """Every placement gives the same sequence, so the gene is harmed no more than by the mildest."""
    return min(change_effect(transcript, change) for change in changes)


def splice_effects(transcript: Transcript) -> tuple[Effect, Effect]:
    """The effect of changing an intron's left end in the genome, and that of changing its right end."""
    if transcript.sign > 0:
        return Effect.splice_donor_variant, Effect.splice_acceptor_variant
    return Effect.splice_acceptor_variant, Effect.splice_donor_variant


def change_effect(transcript: Transcript, change: Change) -> Effect:
    """The effect of one placement: `none` if it is outside the coding sequence and its splice sites."""
    splice_effect = _splice_effect(transcript, change)
    if splice_effect != Effect.none:
        return splice_effect
    if not _touches_cds(transcript, change):
        return Effect.none

    start, end, bases = change
    over_left_end = start < transcript.cds[0, 0]
    over_right_end = end > transcript.cds[-1, 1]
    if end - start == len(bases):
        bases = bases[transcript.offsets(np.arange(start, end)) >= 0]
    elif over_left_end or over_right_end:
        over_start_codon = over_left_end if transcript.sign > 0 else over_right_end
        return Effect.start_lost if over_start_codon else Effect.stop_lost

    first, last = _coding_span(transcript, change)
    on_coding_strand = stranded(bases[:: transcript.sign], transcript.sign)
    sequence = np.r_[transcript.bases[:first], on_coding_strand, transcript.bases[last:]]
    if transcript.has_start and codons(sequence[:3]).tolist() != [ATG]:
        return Effect.start_lost
    if len(sequence) % 3 == 0:
        return _in_frame_effect(transcript, sequence)

    stop_codon = len(transcript.bases) - 3
    if not transcript.has_stop or first < stop_codon:
        return Effect.frameshift_variant
    still_stops = STOP in genetic_code(transcript.mitochondria)[codons(sequence[stop_codon : stop_codon + 3])]
    return Effect.synonymous_variant if still_stops else Effect.stop_lost


def _splice_effect(transcript: Transcript, change: Change) -> Effect:
    """The worse effect on the two bases at either end of any intron, or `none`."""
    site_starts = (transcript.introns[:, 0], transcript.introns[:, 1] - 2)
    worst = Effect.none
    for effect, site_start in zip(splice_effects(transcript), site_starts, strict=True):
        if ((change.start < site_start + 2) & (change.end > site_start)).any():
            worst = max(worst, effect)
    return worst


def _touches_cds(transcript: Transcript, change: Change) -> bool:
    cds = transcript.cds
    if ((change.start < cds[:, 1]) & (change.end > cds[:, 0])).any():
        return True
    # Bases inserted at the edge of an exon are spliced in with it.
    inserted_within = change.start == change.end and cds[0, 0] < change.start < cds[-1, 1]
    return bool(inserted_within and (cds == change.start).any())


def _coding_span(transcript: Transcript, change: Change) -> tuple[int, int]:
    """Where the replaced bases start and end in the coding sequence."""

    def coding_bases_left_of(position: int) -> int:
        exons = transcript.cds.clip(max=position)
        return (exons[:, 1] - exons[:, 0]).sum()

    left = coding_bases_left_of(change.start)
    right = coding_bases_left_of(change.end)
    if transcript.sign > 0:
        return left, right
    length = len(transcript.bases)
    return length - right, length - left


def _in_frame_effect(transcript: Transcript, sequence: np.ndarray) -> Effect:
    """By comparing the protein of the changed coding `sequence` with the reference's."""
    code = genetic_code(transcript.mitochondria)
    old = code[codons(transcript.bases)]
    new = code[codons(sequence)]
    # Stop codons inside the reference are read through, as in a selenoprotein, and so are as many after the change.
    read_through = (old[:-1] == STOP).sum()
    for protein in (old, new):
        protein[np.flatnonzero(protein[:-1] == STOP)[:read_through]] = SELENOCYSTEINE

    stops = np.flatnonzero(new == STOP)
    if len(stops):
        first_stop = stops[0]
        if transcript.has_stop and new[:first_stop].tobytes() == old.tobytes().removesuffix(b"*"):
            return Effect.synonymous_variant
        residues = len(new) - 1 if transcript.has_stop else len(new)
        if first_stop < residues:
            return Effect.stop_gained if first_stop < len(old) - 1 else Effect.inframe_insertion
    elif transcript.has_stop:
        return Effect.stop_lost
    if len(new) != len(old):
        return Effect.inframe_insertion if len(new) > len(old) else Effect.inframe_deletion
    if (new == UNKNOWN_AMINO_ACID).sum() != (old == UNKNOWN_AMINO_ACID).sum():
        return Effect.coding_sequence_variant
    return Effect.missense_variant if (new != old).any() else Effect.synonymous_variant
