"""Genetic codes, and what each substitution does to a codon.

A base is its place in ACGTN, and a codon is the number that `triplets` makes of three bases.
"""

from functools import cache
from itertools import product

import numpy as np

from conatlas.data.alleles import BASES
from conatlas.pipeline.genome.effects import Effect

# The standard code. Fitted score models number the amino acids in this order.
AMINO_ACIDS = {
    "F": "TTY",
    "L": "TTR CTN",
    "I": "ATY ATA",
    "M": "ATG",
    "V": "GTN",
    "S": "TCN AGY",
    "P": "CCN",
    "T": "ACN",
    "A": "GCN",
    "Y": "TAY",
    "H": "CAY",
    "Q": "CAR",
    "N": "AAY",
    "K": "AAR",
    "D": "GAY",
    "E": "GAR",
    "C": "TGY",
    "W": "TGG",
    "R": "CGN AGR",
    "G": "GGN",
    "*": "TAR TGA",
}
THREE_LETTERS = {
    "A": "Ala",
    "C": "Cys",
    "D": "Asp",
    "E": "Glu",
    "F": "Phe",
    "G": "Gly",
    "H": "His",
    "I": "Ile",
    "K": "Lys",
    "L": "Leu",
    "M": "Met",
    "N": "Asn",
    "P": "Pro",
    "Q": "Gln",
    "R": "Arg",
    "S": "Ser",
    "T": "Thr",
    "U": "Sec",
    "V": "Val",
    "W": "Trp",
    "X": "Xaa",
    "Y": "Tyr",
    "*": "Ter",
}
# How the mitochondria of each group differ from the standard code.
MITOCHONDRIAL = {
    "vertebrate": {"W": "TGA", "M": "ATA", "*": "AGR"},
    "invertebrate": {"W": "TGA", "M": "ATA", "S": "AGR"},
    "yeast": {"W": "TGA", "M": "ATA", "T": "CTN"},
    "mold": {"W": "TGA"},
    "plant": {},
}
AMBIGUOUS_BASES = {"Y": "CT", "R": "AG", "N": "ACGT"}
STOP = ord("*")
METHIONINE = ord("M")
SELENOCYSTEINE = ord("U")
UNKNOWN_AMINO_ACID = ord("X")
TRIPLET_COUNT = 5**3
ATG = 25 * BASES.index("A") + 5 * BASES.index("T") + BASES.index("G")
TGA = 25 * BASES.index("T") + 5 * BASES.index("G") + BASES.index("A")
COMPLEMENT = np.array([BASES.index(base) for base in "TGCAN"], np.uint8)
AS_COMPLEMENTS = COMPLEMENT.tobytes().ljust(256)  # for `bytes.translate`


def triplets(first: np.ndarray, second: np.ndarray, third: np.ndarray) -> np.ndarray:
    """Three bases as one number below 125."""
    return 25 * first + 5 * second + third


# Each triplet's reverse complement.
OTHER_STRAND = triplets(*COMPLEMENT[np.indices((5, 5, 5))[::-1]]).ravel()


def codons(bases: np.ndarray) -> np.ndarray:
    """The whole codons of a sequence of bases, read from its first."""
    end = len(bases) // 3 * 3
    return triplets(bases[0:end:3], bases[1:end:3], bases[2:end:3])


def _matching_codons(pattern: str) -> np.ndarray:
    """The codons that a pattern such as TTY stands for."""
    choices = [AMBIGUOUS_BASES.get(base, base) for base in pattern]
    return codons(np.array([BASES.index(base) for codon in product(*choices) for base in codon]))


# The codons that differ from ATG in one base. Some genes start at one, and it is then read as methionine.
NEAR_STARTS = frozenset(np.concatenate([_matching_codons(near) for near in ("NTG", "ANG", "ATN")]).tolist()) - {ATG}


@cache
def genetic_code(mitochondria: str = "") -> np.ndarray:
    """By codon, the amino acid's one-letter code as ASCII. `mitochondria` is a key of `MITOCHONDRIAL`, or ""."""
    code = np.full(TRIPLET_COUNT, UNKNOWN_AMINO_ACID, np.uint8)
    for meanings in (AMINO_ACIDS, MITOCHONDRIAL.get(mitochondria, {})):
        for amino_acid, patterns in meanings.items():
            for pattern in patterns.split():
                code[_matching_codons(pattern)] = ord(amino_acid)
    return code


def translate(bases: np.ndarray, mitochondria: str = "") -> bytearray:
    """The one-letter code of each whole codon, with * for a stop."""
    by_codon = genetic_code(mitochondria).tobytes().ljust(256)
    return bytearray(codons(bases).astype(np.uint8, copy=False).tobytes().translate(by_codon))


@cache
def codon_effects(mitochondria: str = "") -> np.ndarray:
    """`Effect` codes: codon x place in it x new base. The base that is there, and a codon with an N, have none."""
    code = genetic_code(mitochondria)
    codon = np.arange(TRIPLET_COUNT)[:, None, None]
    place_value = np.array([25, 5, 1])[:, None]
    old_base = codon // place_value % 5
    changed = codon + place_value * (np.arange(4) - old_base)
    old = np.broadcast_to(code[codon], changed.shape)
    new = code[changed]
    rules = {
        Effect.none: (old == UNKNOWN_AMINO_ACID) | (changed == codon),
        Effect.synonymous_variant: old == new,
        Effect.stop_gained: new == STOP,
        Effect.stop_lost: old == STOP,
    }
    return np.select(list(rules.values()), list(rules), Effect.missense_variant).astype(np.uint8)
