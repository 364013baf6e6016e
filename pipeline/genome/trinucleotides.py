"""The rate of each substitution, given the base on each side.

An array of rates has four axes, each in the order ACGT: the base before, the base, the base after and the new base.
"""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from conatlas.data.errors import InputError, some
from conatlas.data.sources import BUNDLED
from conatlas.pipeline.core.cells import numbers
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.table import read_table

BASES = "ACGT"
HEADINGS = (("from", "context"), ("to",), ("musnp", "rate", "mu"))  # of each of the three columns
MAX_RATE = 1e-4


class Change(NamedTuple):
    """A substitution of a trinucleotide's middle base, such as ACG to ATG."""

    old: str
    new: str
    place: tuple[int, ...]  # in an array of rates


CHANGES = [
    Change(before + base + after, before + new + after, tuple(map(BASES.index, (before, base, after, new))))
    for before, base, after, new in product(BASES, repeat=4)
    if base != new
]


def read_trinucleotides(source: Source) -> np.ndarray:
    """An array of rates from a table of all 192 changes, or of 96 that stand for their reverse complements too."""
    rates = _listed_rates(source)
    rates = np.where(np.isnan(rates), other_strand(rates), rates)
    if missing := [f"{old}>{new}" for old, new, place in CHANGES if np.isnan(rates[place])]:
        raise InputError(f"lacks {some(missing)}. Give every change.", source.name)
    return np.nan_to_num(rates)


def _listed_rates(source: Source) -> np.ndarray:
    """NaN for each change that the table does not list."""
    table = read_table(source, lambda key: any(key in headings for headings in HEADINGS))
    columns = [table.find(headings) for headings in HEADINGS]
    if None in columns:
        raise InputError("needs the columns from, to and mu_snp, as in: ACG ATG 1.1e-7.", source.name)
    old_cells, new_cells, rate_cells = (table.cells[column] for column in columns)
    listed = numbers(rate_cells, "mu_snp", source.name)

    places = {(old, new): place for old, new, place in CHANGES}
    rates = np.full((4, 4, 4, 4), np.nan)
    for line, old, new, rate in zip(listed.index, old_cells.str.upper(), new_cells.str.upper(), listed, strict=True):
        if not new and np.isnan(rate):
            continue  # a note below the table
        place = places.get((old, new))
        if place is None or not np.isnan(rates[place]):
            raise InputError("must change the middle of three letters, and not repeat a row.", source.name, line)
        if not 0 <= rate <= MAX_RATE:
            raise InputError(f"needs a rate per base and generation, from 0 to {MAX_RATE}.", source.name, line)
        rates[place] = rate
    return rates


def other_strand(rates: np.ndarray) -> np.ndarray:
    """The array in which each change has the value of its reverse complement."""
    complemented = np.flip(rates)
    return complemented.transpose(2, 1, 0, 3)


@cache
def bundled_rates() -> np.ndarray:
    """The table of Samocha et al. 2014, per base and generation, for the coding strand."""
    return read_trinucleotides(Source.open(BUNDLED / "trinucleotide_rates.txt"))


def strandless_rates() -> np.ndarray:
    """Outside genes no strand is the coding one, so each change takes the mean of its two readings."""
    return np.ascontiguousarray(bundled_rates() + other_strand(bundled_rates())) / 2
