"""Genetic codes, and what each substitution does to a codon."""

from enum import IntEnum
from functools import cache
from itertools import product

import numpy as np

from conatlas.data.alleles import LETTERS

AMINO_ACIDS = {
    **{"F": "TTY", "L": "TTR CTN", "I": "ATY ATA", "M": "ATG", "V": "GTN", "S": "TCN AGY", "P": "CCN", "T": "ACN"},
    **{"A": "GCN", "Y": "TAY", "H": "CAY", "Q": "CAR", "N": "AAY", "K": "AAR", "D": "GAY", "E": "GAR", "C": "TGY"},
    **{"W": "TGG", "R": "CGN AGR", "G": "GGN", "*": "TAR TGA"},
}
# How the mitochondria of each group differ from the standard code.
MITOCHONDRIAL = {
    "vertebrate": {"W": "TGA", "M": "ATA", "*": "AGR"},
    "invertebrate": {"W": "TGA", "M": "ATA", "S": "AGR"},
    "yeast": {"W": "TGA", "M": "ATA", "T": "CTN"},
    "mold": {"W": "TGA"},
    "plant": {},
}
EITHER = {"Y": "CT", "R": "AG", "N": "ACGT"}
STOP, UNKNOWN, ATG = ord("*"), ord("X"), 3 * 5 + 2
COMPLEMENT = np.array([3, 2, 1, 0, 4], np.uint8)


class Effect(IntEnum):
    """Named as the Sequence Ontology does, least severe first."""

    none = 0
    intron_variant = 1
    utr_5 = 2
    utr_3 = 3
    coding_sequence_variant = 4
    synonymous_variant = 5
    missense_variant = 6
    inframe_insertion = 7
    inframe_deletion = 8
    start_lost = 9
    stop_lost = 10
    frameshift_variant = 11
    stop_gained = 12
    splice_donor_variant = 13
    splice_acceptor_variant = 14


def triplets(first: np.ndarray, second: np.ndarray, third: np.ndarray) -> np.ndarray:
    """Three letters as one number below 125."""
    return 25 * first + 5 * second + third


OTHER_STRAND = triplets(*COMPLEMENT[np.indices((5, 5, 5))[::-1]]).ravel()


def codons(letters: np.ndarray) -> np.ndarray:
    return triplets(*letters[: len(letters) // 3 * 3].reshape(-1, 3).T)


@cache
def genetic_code(mitochondria: str = "") -> np.ndarray:
    """By codon, the amino acid's letter as ASCII."""
    code = np.full(125, UNKNOWN, np.uint8)
    for meanings in (AMINO_ACIDS, MITOCHONDRIAL.get(mitochondria, {})):
        for acid, patterns in meanings.items():
            for pattern in patterns.split():
                for codon in product(*(EITHER.get(letter, letter) for letter in pattern)):
                    code[codons(np.array([LETTERS.index(letter) for letter in codon]))] = ord(acid)
    return code


@cache
def codon_effects(mitochondria: str = "") -> np.ndarray:
    """Codon x place in it x new letter. The codon's own letter, and a codon with an N, have none."""
    code, codon = genetic_code(mitochondria), np.arange(125)[:, None, None]
    place = np.array([25, 5, 1])[:, None]
    changed = codon + place * (np.arange(4) - codon // place % 5)
    old, new = np.broadcast_to(code[codon], changed.shape), code[changed]
    rules = [(old == UNKNOWN) | (changed == codon), old == new, new == STOP, old == STOP]
    effects = [Effect.none, Effect.synonymous_variant, Effect.stop_gained, Effect.stop_lost]
    return np.select(rules, effects, Effect.missense_variant).astype(np.uint8)
