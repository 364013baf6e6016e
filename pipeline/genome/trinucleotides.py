"""The rate of each substitution, given the letter on each side."""

from functools import cache
from itertools import product

import numpy as np

from conatlas.data.errors import InputError, some
from conatlas.data.sources import BUNDLED
from conatlas.pipeline.core.cells import numbers
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.table import read_table

HEADINGS = (("from", "context"), ("to",), ("musnp", "rate", "mu"))
# From, to, and the place in an array of rates: letter before, letter, letter after, new letter.
CHANGES = [
    ("".join("ACGT"[n] for n in (a, b, c)), "".join("ACGT"[n] for n in (a, d, c)), (a, b, c, d))
    for a, b, c, d in product(range(4), repeat=4)
    if b != d
]
MAX_RATE = 1e-4


def read_trinucleotides(source: Source) -> np.ndarray:
    """All 192 changes, or 96 that stand for their reverse complements too."""
    table = read_table(source, lambda key: any(key in headings for headings in HEADINGS))
    columns = [table.find(headings) for headings in HEADINGS]
    if None in columns:
        raise InputError("needs the columns from, to and mu_snp, as in: ACG ATG 1.1e-7.", source.name)
    before, after, cells = (table.cells[column] for column in columns)
    places, rates = {(old, new): place for old, new, place in CHANGES}, np.full((4, 4, 4, 4), np.nan)
    values = numbers(cells, "mu_snp", source.name)
    for line, old, new, rate in zip(cells.index, before.str.upper(), after.str.upper(), values, strict=True):
        if not new and np.isnan(rate):
            continue  # a note below the table
        if (old, new) not in places or not np.isnan(rates[places[old, new]]):
            raise InputError("must change the middle of three letters, and not repeat a row.", source.name, line)
        if not 0 <= rate <= MAX_RATE:
            raise InputError(f"needs a rate per base and generation, from 0 to {MAX_RATE}.", source.name, line)
        rates[places[old, new]] = rate
    rates = np.where(np.isnan(rates), other_strand(rates), rates)
    if missing := [f"{old}>{new}" for old, new, place in CHANGES if np.isnan(rates[place])]:
        raise InputError(f"lacks {some(missing)}. Give every change.", source.name)
    return np.nan_to_num(rates)


def other_strand(rates: np.ndarray) -> np.ndarray:
    return np.flip(rates).transpose(2, 1, 0, 3)


@cache
def bundled_rates() -> np.ndarray:
    return read_trinucleotides(Source.open(BUNDLED / "trinucleotide_rates.txt"))


def strandless_rates() -> np.ndarray:
    """Outside genes no strand is the coding one, so each change takes the mean of its two readings."""
    return np.ascontiguousarray(bundled_rates() + other_strand(bundled_rates())) / 2
