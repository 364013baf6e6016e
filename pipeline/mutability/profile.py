"""One transcript's mutability from codon to codon."""

import numpy as np
import pandas as pd

from conatlas.pipeline.genome.coding import Coding
from conatlas.pipeline.genome.trinucleotides import bundled_rates
from conatlas.pipeline.mutability.sums import CLASSES, FRAMESHIFT_PER_BASE, SiteRates

MOST_BINS, REACH = 120, 50  # the last in bases, for a mutation that starts outside an exon


def codon_numbers(coding: Coding, positions: np.ndarray) -> np.ndarray:
    """Of the nearest coding base, from 1; 0 where that is far."""
    nearest = positions[:, None].clip(coding.cds[:, 0], coding.cds[:, 1] - 1)
    nearest = nearest[np.arange(len(positions)), np.abs(nearest - positions[:, None]).argmin(axis=1)]
    return (coding.offsets(nearest) // 3 + 1) * (np.abs(nearest - positions) <= REACH)


def exon_edges(coding: Coding) -> np.ndarray:
    return np.r_[0, np.cumsum((coding.cds[:, 1] - coding.cds[:, 0])[:: coding.sign])] / 3


def rate_profile(coding: Coding) -> pd.DataFrame:
    """Unadjusted rates in bins of codons. A splice site counts with the codon beside it."""
    rates = SiteRates(bundled_rates())(coding)
    count = len(coding.letters) // 3
    width = -(-count // MOST_BINS)
    codon = np.r_[np.arange(3 * count) // 3, codon_numbers(coding, coding.splice_sites) - 1]
    sums = pd.DataFrame(rates, columns=CLASSES).groupby(codon // width).sum()
    first = sums.index * width + 1
    last = np.minimum(first + width - 1, count)
    lof = sums["non"] + sums["splice"] + FRAMESHIFT_PER_BASE * 3 * (last - first + 1)
    return pd.DataFrame({"first_codon": first, "last_codon": last, "syn": sums["syn"], "mis": sums["mis"], "lof": lof})
