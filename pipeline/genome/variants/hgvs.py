"""Protein changes in the three-letter notation of HGVS, without the brackets that mark a prediction.

A protein is a letter for each codon, with * for the stop. Places in it count from 0, and residues from 1.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.pipeline.genome.effects import Effect
from conatlas.pipeline.genome.genetic_code import STOP, THREE_LETTERS

BY_ASCII = [THREE_LETTERS.get(chr(code), "") for code in range(128)]
EXTENSION = "extTer?"  # how far on the next stop lies is not worked out


class ProteinChange(NamedTuple):
    """A change's name, and the first residue in that."""

    residue: int
    name: str


START_LOST = ProteinChange(1, "p.Met1?")


def substitution_names(effects: np.ndarray, old: np.ndarray, residues: np.ndarray, new: np.ndarray) -> pd.Series:
    """From each codon's old and new amino acid, as ASCII. A codon that cannot be read gets ""."""
    three_letters = pd.array(BY_ASCII, "str")
    outcome = pd.Series(three_letters.take(new)).mask(effects == Effect.synonymous_variant, "=")
    outcome = outcome.mask(effects == Effect.start_lost, "?")
    outcome = outcome.mask(effects == Effect.stop_lost, outcome + EXTENSION)
    names = "p." + pd.Series(three_letters.take(old)) + pd.Series(residues).astype("str") + outcome
    return names.mask(effects == Effect.coding_sequence_variant, "")


def unchanged(old: bytes, place: int) -> ProteinChange:
    """Such as p.Lys45=."""
    place = min(place, len(old) - 1)
    return ProteinChange(place + 1, f"p.{_residue(old, place)}=")


def unknown(place: int) -> ProteinChange:
    """The protein changes from this place on, but not in a way that can be named."""
    return ProteinChange(place + 1, "p.?")


def frameshift(old: bytes, new: bytes, first: int) -> ProteinChange:
    """Such as p.Lys45fs, at the first residue that differs; or p.Lys45Ter, if that becomes a stop.

    The proteins are the same before the place `first`.
    """
    place = _first_difference(old, new, first)
    if place == len(old):
        return unchanged(old, place) if old[-1] == STOP else unknown(place - 1)
    if old[place] == STOP:
        return stop_lost(old, new, place)
    outcome = "Ter" if new[place : place + 1] == b"*" else "fs"
    return ProteinChange(place + 1, f"p.{_residue(old, place)}{outcome}")


def stop_lost(old: bytes, new: bytes, first: int) -> ProteinChange:
    """Such as p.Ter110GlnextTer?, if the stop alone is replaced."""
    place = _first_difference(old, new, first)
    if old[place] != STOP or place == len(new):
        return unknown(place)
    return ProteinChange(place + 1, f"p.{_residue(old, place)}{BY_ASCII[new[place]]}{EXTENSION}")


def in_frame(old: bytes, new: bytes, first: int, after: int) -> ProteinChange:
    """A substitution, del, dup, ins or delins. In a repeat it is put as near the C terminus as it can be.

    The proteins differ, but not before the place `first`, nor in their last `after` residues.
    """
    start = _first_difference(old, new, first)
    room = min(len(old), len(new)) - start
    after = min(after, room)
    while after < room and old[-1 - after] == new[-1 - after]:
        after += 1
    end = len(old) - after
    before_stop, stop, _ = new[start : len(new) - after].partition(b"*")
    inserted = before_stop + stop
    spelled = "".join(BY_ASCII[amino_acid] for amino_acid in inserted)

    if start < len(old) and (inserted == b"*" or end - start == len(inserted) == 1):
        return ProteinChange(start + 1, f"p.{_residue(old, start)}{spelled}")
    if start < end:
        return _stretch(old, start, end, f"delins{spelled}" if inserted else "del")
    if old[:start].endswith(inserted):
        return _stretch(old, start - len(inserted), start, "dup")
    if 0 < start < len(old):
        return _stretch(old, start - 1, start + 1, f"ins{spelled}")
    return unknown(min(start, len(old) - 1))  # at the end of an incomplete protein


def _first_difference(old: bytes, new: bytes, place: int) -> int:
    while place < min(len(old), len(new)) and old[place] == new[place]:
        place += 1
    return place


def _residue(protein: bytes, place: int) -> str:
    return f"{BY_ASCII[protein[place]]}{place + 1}"


def _stretch(protein: bytes, start: int, end: int, outcome: str) -> ProteinChange:
    last = f"_{_residue(protein, end - 1)}" if end - start > 1 else ""
    return ProteinChange(start + 1, f"p.{_residue(protein, start)}{last}{outcome}")
