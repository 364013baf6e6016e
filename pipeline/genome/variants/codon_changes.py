"""What substitutions of one base do to their codons, for many transcripts at once."""

import numpy as np
import pandas as pd

from conatlas.pipeline.genome.coding import Transcript
from conatlas.pipeline.genome.effects import Effect
from conatlas.pipeline.genome.genetic_code import (
    ATG,
    COMPLEMENT,
    SELENOCYSTEINE,
    STOP,
    UNKNOWN_AMINO_ACID,
    genetic_code,
    triplets,
)
from conatlas.pipeline.genome.variants.hgvs import substitution_names


def codon_changes(
    transcripts: list[Transcript], rows: np.ndarray, coding_on_the_left: np.ndarray, new_bases: np.ndarray
) -> tuple[np.ndarray, pd.Series]:
    """Each substitution's `Effect` and protein change.

    The transcripts are of one sequence. A substitution has the row of its transcript, the number of that transcript's
    coding bases to its left in the genome, and its new base as the genome's strand has it.
    """
    lengths = np.array([len(transcript.bases) for transcript in transcripts])
    is_plus = np.array([transcript.sign > 0 for transcript in transcripts])[rows]
    has_start = np.array([transcript.has_start for transcript in transcripts])[rows]
    offsets = np.where(is_plus, coding_on_the_left, lengths[rows] - 1 - coding_on_the_left)
    places, place_in_codon = np.divmod(offsets, 3)

    # The transcripts are laid end to end, so that one look-up finds every codon.
    all_codons = np.concatenate([transcript.bases for transcript in transcripts]).reshape(-1, 3)
    all_residues = np.frombuffer(b"".join(transcript.protein for transcript in transcripts), np.uint8)
    codon_rows = (np.cumsum(lengths) - lengths)[rows] // 3 + places
    bases = all_codons[codon_rows]
    old_codons = triplets(*bases.T)
    bases[np.arange(len(rows)), place_in_codon] = np.where(is_plus, new_bases, COMPLEMENT[new_bases])
    new_codons = triplets(*bases.T)

    mitochondria = transcripts[0].mitochondria
    code = genetic_code(mitochondria)
    is_start = has_start & (places == 0)
    residues = all_residues[codon_rows]
    old = np.where(is_start | (residues == SELENOCYSTEINE), residues, code[old_codons])
    new = code[new_codons]
    still_starts = new_codons == ATG
    if mitochondria:  # they start at other codons too
        still_starts |= (new == old) | (new == code[old_codons])
    rules = [
        (is_start & still_starts, Effect.synonymous_variant),
        (is_start, Effect.start_lost),
        (old == UNKNOWN_AMINO_ACID, Effect.coding_sequence_variant),
        (old == new, Effect.synonymous_variant),
        (new == STOP, Effect.stop_gained),
        (old == STOP, Effect.stop_lost),
    ]
    effects = np.select([applies for applies, _ in rules], [effect for _, effect in rules], Effect.missense_variant)
    return effects, substitution_names(effects, old, places + 1, new)
