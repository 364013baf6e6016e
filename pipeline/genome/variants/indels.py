"""What a change of several bases, or of their number, does to one transcript."""

from collections.abc import Iterator

import numpy as np

from conatlas.data.genome import GenomeReader
from conatlas.pipeline.genome.coding import Coding, stranded
from conatlas.pipeline.genome.genetic_code import ATG, STOP, UNKNOWN, Effect, codons, genetic_code

FARTHEST_SHIFT = 100
Change = tuple[int, int, np.ndarray]  # the start and end of what is replaced, and the new letters


def placements(genome: GenomeReader, chrom: str, start: int, end: int, new: np.ndarray) -> Iterator[Change]:
    """In a repeat, an insertion or a deletion can be written at several places."""
    yield start, end, new
    if (start < end) == bool(len(new)):
        return
    around = genome.between(chrom, start - FARTHEST_SHIFT, end + FARTHEST_SHIFT)
    moved = new if len(new) else around[FARTHEST_SHIFT:-FARTHEST_SHIFT]
    for sign, passed in ((1, around[-FARTHEST_SHIFT:]), (-1, around[:FARTHEST_SHIFT][::-1])):
        for step, letter in enumerate(passed, 1):
            if letter != moved[::sign][(step - 1) % len(moved)]:
                break
            yield start + sign * step, end + sign * step, np.roll(new, -sign * step)


def _in_frame(coding: Coding, letters: np.ndarray) -> Effect:
    old, new = (genetic_code(coding.mitochondria)[codons(own)] for own in (coding.letters, letters))
    read_through = (old[:-1] == STOP).sum()
    for protein in (old, new):
        protein[np.flatnonzero(protein[:-1] == STOP)[:read_through]] = ord("U")
    stops = np.flatnonzero(new == STOP)
    if len(stops) and new[: stops[0]].tobytes() == old.tobytes().removesuffix(b"*") and coding.has_stop:
        return Effect.synonymous_variant
    if len(stops) and stops[0] < len(new) - coding.has_stop:
        return Effect.stop_gained if stops[0] < len(old) - 1 else Effect.inframe_insertion
    if coding.has_stop and not len(stops):
        return Effect.stop_lost
    if len(new) != len(old):
        return Effect.inframe_insertion if len(new) > len(old) else Effect.inframe_deletion
    if (new == UNKNOWN).sum() != (old == UNKNOWN).sum():
        return Effect.coding_sequence_variant
    return Effect.missense_variant if (new != old).any() else Effect.synonymous_variant


def change_effect(coding: Coding, start: int, end: int, new: np.ndarray) -> Effect:
    """`none` if it is outside the coding sequence and its splice sites."""
    introns, ends = coding.introns, (Effect.splice_donor_variant, Effect.splice_acceptor_variant)
    sites = zip(ends[:: coding.sign], (introns[:, 0], introns[:, 1] - 2), strict=True)
    if lost := [effect for effect, first in sites if ((start < first + 2) & (end > first)).any()]:
        return max(lost)
    low, high, size = coding.cds[0, 0], coding.cds[-1, 1], len(coding.letters)
    touched = (start < coding.cds[:, 1]) & (end > coding.cds[:, 0])
    # Bases inserted at the edge of an exon are spliced in with it.
    if not (touched.any() or (start == end and low < start < high and (coding.cds == start).any())):
        return Effect.none
    before, reached = ((coding.cds.clip(max=at) @ [-1, 1]).sum() for at in (start, end))
    if end - start == len(new):
        new = new[coding.offsets(np.arange(start, end)) >= 0]
    elif start < low or end > high:
        at_start = start < low if coding.sign > 0 else end > high
        return Effect.start_lost if at_start else Effect.stop_lost
    first, last = (before, reached) if coding.sign > 0 else (size - reached, size - before)
    letters = np.r_[coding.letters[:first], stranded(new[:: coding.sign], coding.sign), coding.letters[last:]]
    if coding.has_start and codons(letters[:3]).tolist() != [ATG]:
        return Effect.start_lost
    if len(letters) % 3 == 0:
        return _in_frame(coding, letters)
    if not coding.has_stop or first < size - 3:
        return Effect.frameshift_variant
    kept = STOP in genetic_code(coding.mitochondria)[codons(letters[size - 3 : size])]
    return Effect.synonymous_variant if kept else Effect.stop_lost


def mildest_effect(coding: Coding, changes: list[Change]) -> Effect:
    """Every placement gives the same sequence, so the gene is harmed no more than by the mildest."""
    return min(change_effect(coding, *change) for change in changes)
