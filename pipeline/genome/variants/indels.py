"""What an insertion, a deletion or a change of several bases does to one transcript.

There may be tens of thousands, each of a few bases, for which plain lists and bytes are much faster than arrays.
"""

from bisect import bisect_left
from itertools import cycle
from typing import NamedTuple

import numpy as np

from conatlas.data.genome import AS_NUMBERS
from conatlas.pipeline.genome.coding import SHORTEST_INTRON, Transcript
from conatlas.pipeline.genome.effects import Effect
from conatlas.pipeline.genome.genetic_code import AS_COMPLEMENTS, STOP, UNKNOWN_AMINO_ACID, translate
from conatlas.pipeline.genome.variants import hgvs

FARTHEST_SHIFT = 100  # bases along a repeat
START_CODON = b"ATG".translate(AS_NUMBERS)


class Change(NamedTuple):
    """The genome from `start` to `end` is replaced by `bases`, as places in ACGT. An insertion has `start == end`."""

    start: int
    end: int
    bases: bytes

    def shifted(self, by: int) -> "Change":
        """The same change, written so many bases further along a repeat."""
        turn = by % len(self.bases) if self.bases else 0
        return Change(self.start + by, self.end + by, self.bases[turn:] + self.bases[:turn])


class Outcome(NamedTuple):
    """The effect is `none` outside the coding sequence and the splice sites."""

    effect: Effect
    residue: int = 0  # the first that `protein_change` names
    protein_change: str = ""


def mildest_placement(transcript: Transcript, change: Change) -> tuple[Change, Outcome]:
    """Of the places in a repeat at which the change can be written, the mildest; and of those, the last to be read.

    Every placement gives the same sequence, so the gene is harmed no more than by the mildest.
    """
    shifts = _shifts(transcript, change)
    from_the_3_prime_end = shifts[:: -transcript.sign]
    edges = transcript.cds.ravel().tolist()
    edges_passed = bisect_left(edges, change.start + shifts[0])
    if edges_passed % 2 and change.end + shifts[-1] < edges[edges_passed]:
        # Within one coding exon, they all give the same protein.
        placement = change.shifted(from_the_3_prime_end[0])
        return placement, _coding_outcome(transcript, placement)
    placements = [change.shifted(shift) for shift in from_the_3_prime_end]
    outcomes = [(placement, _outcome(transcript, placement)) for placement in placements]
    return min(outcomes, key=lambda placed: placed[1].effect)


def splice_effects(transcript: Transcript) -> tuple[Effect, Effect]:
    """The effect of changing an intron's left end in the genome, and that of changing its right end."""
    if transcript.sign > 0:
        return Effect.splice_donor_variant, Effect.splice_acceptor_variant
    return Effect.splice_acceptor_variant, Effect.splice_donor_variant


def _shifts(transcript: Transcript, change: Change) -> range:
    """How far an insertion or a deletion can be moved, to the left and to the right, and give the same sequence."""
    start, end, inserted = change
    if (start < end) == bool(inserted):
        return range(1)
    around = transcript.genome.between(transcript.chrom, start - FARTHEST_SHIFT, end + FARTHEST_SHIFT).tobytes()
    unit = inserted or around[FARTHEST_SHIFT:-FARTHEST_SHIFT]
    leftwards = _repeated_bases(around[:FARTHEST_SHIFT][::-1], unit[::-1])
    rightwards = _repeated_bases(around[-FARTHEST_SHIFT:], unit)
    return range(-leftwards, rightwards + 1)


def _repeated_bases(flank: bytes, unit: bytes) -> int:
    for passed, (base, repeated) in enumerate(zip(flank, cycle(unit))):
        if base != repeated:
            return passed
    return len(flank)


def _outcome(transcript: Transcript, change: Change) -> Outcome:
    splice_effect = _splice_effect(transcript, change)
    if splice_effect != Effect.none:
        return Outcome(splice_effect)
    if not _touches_cds(transcript, change):
        return Outcome(Effect.none)

    start, end, bases = change
    over_left_end = start < transcript.cds[0, 0]
    over_right_end = end > transcript.cds[-1, 1]
    if end - start == len(bases):
        is_coding = transcript.offsets(np.arange(start, end)) >= 0
        change = Change(start, end, np.frombuffer(bases, np.uint8)[is_coding].tobytes())
    elif over_left_end or over_right_end:
        over_start_codon = over_left_end if transcript.sign > 0 else over_right_end
        if over_start_codon:
            return Outcome(Effect.start_lost, *hgvs.START_LOST)
        first, _ = _coding_span(transcript, change)
        return Outcome(Effect.stop_lost, *hgvs.unknown(first // 3))
    return _coding_outcome(transcript, change)


def _splice_effect(transcript: Transcript, change: Change) -> Effect:
    """The worse effect on the two bases at either end of any intron, in an untranslated region too; or `none`."""
    at_left_end, at_right_end = splice_effects(transcript)
    worst = Effect.none
    for start, end in transcript.exons.ravel()[1:-1].reshape(-1, 2).tolist():
        if end - start < SHORTEST_INTRON:
            continue
        if change.start < start + 2 and change.end > start:
            worst = max(worst, at_left_end)
        if change.start < end and change.end > end - 2:
            worst = max(worst, at_right_end)
    return worst


def _touches_cds(transcript: Transcript, change: Change) -> bool:
    parts = transcript.cds.tolist()
    if change.start < change.end:
        return any(change.start < end and change.end > start for start, end in parts)
    # Bases inserted at the edge of an exon are spliced in with it.
    is_within_gene = parts[0][0] < change.start < parts[-1][1]
    return is_within_gene and any(start <= change.start <= end for start, end in parts)


def _coding_span(transcript: Transcript, change: Change) -> tuple[int, int]:
    """Where the replaced bases start and end in the coding sequence."""
    left = right = 0
    for start, end in transcript.cds.tolist():
        if start >= change.end:
            break
        if end <= change.start:
            left += end - start
            right = left
        else:
            left += max(change.start - start, 0)
            right += min(change.end, end) - start
    if transcript.sign > 0:
        return left, right
    length = len(transcript.bases)
    return length - right, length - left


def _coding_outcome(transcript: Transcript, change: Change) -> Outcome:
    """By comparing the protein of the changed coding sequence with the reference's."""
    first, last = _coding_span(transcript, change)
    inserted = change.bases if transcript.sign > 0 else change.bases[::-1].translate(AS_COMPLEMENTS)
    reference = transcript.bases.tobytes()
    sequence = reference[:first] + inserted + reference[last:]
    if transcript.has_start and sequence[:3] not in (reference[:3], START_CODON):
        return Outcome(Effect.start_lost, *hgvs.START_LOST)

    old = transcript.protein
    new = _changed_protein(transcript, reference, sequence, last)
    place = first // 3
    is_in_frame = len(sequence) % 3 == 0
    if not is_in_frame and transcript.has_stop and old.startswith(new):
        # Nothing has changed yet where the coding bases run out, so the next codon takes in the bases that follow.
        rest = np.frombuffer(sequence[3 * len(new) :], np.uint8)
        new += translate(np.concatenate([rest, transcript.following_codon()]), transcript.mitochondria)
    if is_in_frame:
        effect = _in_frame_effect(old, new)
    elif not transcript.has_stop or place < len(old) - 1:
        return Outcome(Effect.frameshift_variant, *hgvs.frameshift(old, new, place))
    else:
        effect = Effect.synonymous_variant if new.startswith(old) else Effect.stop_lost

    if effect == Effect.coding_sequence_variant:
        return Outcome(effect)
    if effect == Effect.synonymous_variant:
        return Outcome(effect, *hgvs.unchanged(old, place))
    if effect == Effect.stop_lost:
        return Outcome(effect, *hgvs.stop_lost(old, new, place))
    return Outcome(effect, *hgvs.in_frame(old, new, place, after=(len(reference) - last) // 3))


def _changed_protein(transcript: Transcript, reference: bytes, sequence: bytes, last: int) -> bytes:
    """The start codon, and any stop that is read through and is still there, keep the meaning that they had.

    `last` is where the change ends in the reference.
    """
    protein = translate(np.frombuffer(sequence, np.uint8), transcript.mitochondria)
    if transcript.has_start:
        protein[0] = transcript.protein[0]
    growth = len(sequence) - len(reference)
    for residue in transcript.read_through:
        was_at = 3 * residue
        codon = reference[was_at : was_at + 3]
        for is_at in [was_at + growth] if was_at >= last else [was_at, was_at + growth]:
            if is_at >= 0 and is_at % 3 == 0 and sequence[is_at : is_at + 3] == codon:
                protein[is_at // 3] = transcript.protein[residue]
                break
    return bytes(protein)


def _in_frame_effect(old: bytes, new: bytes) -> Effect:
    has_stop = old[-1] == STOP
    if new == old or (has_stop and new.startswith(old)):
        return Effect.synonymous_variant
    if STOP in new:
        first_stop = new.index(STOP)
        residues = len(new) - 1 if has_stop else len(new)
        if first_stop < residues:
            is_early = not has_stop or first_stop < len(old) - 1
            return Effect.stop_gained if is_early else Effect.inframe_insertion
    elif has_stop:
        return Effect.stop_lost
    if len(new) != len(old):
        return Effect.inframe_insertion if len(new) > len(old) else Effect.inframe_deletion
    if new.count(UNKNOWN_AMINO_ACID) != old.count(UNKNOWN_AMINO_ACID):
        return Effect.coding_sequence_variant
    return Effect.missense_variant
