"""One transcript's mutability from codon to codon."""

import math

import numpy as np
import pandas as pd

from conatlas.pipeline.genome.coding import Transcript
from conatlas.pipeline.genome.trinucleotides import bundled_rates
from conatlas.pipeline.mutability.sums import CLASSES, FRAMESHIFT_PER_BASE, SiteRates

MOST_BINS = 120
FARTHEST_FROM_EXON = 50  # bases, for a mutation that starts outside one


def codon_numbers(transcript: Transcript, positions: np.ndarray) -> np.ndarray:
    """The codon of the coding base nearest to each position, from 1; 0 where that is over 50 bases away."""
    starts, ends = transcript.cds.T
    nearest_in_each_exon = positions[:, None].clip(starts, ends - 1)
    nearest_exon = np.abs(nearest_in_each_exon - positions[:, None]).argmin(axis=1)
    nearest = nearest_in_each_exon[np.arange(len(positions)), nearest_exon]
    is_near = np.abs(nearest - positions) <= FARTHEST_FROM_EXON
    return np.where(is_near, transcript.offsets(nearest) // 3 + 1, 0)


def exon_edges(transcript: Transcript) -> np.ndarray:
    """Where the coding exons begin and end, in codons from the start codon. An edge can fall within a codon."""
    starts, ends = transcript.cds.T
    lengths = (ends - starts)[:: transcript.sign]
    return np.r_[0, np.cumsum(lengths)] / 3


def rate_profile(transcript: Transcript) -> pd.DataFrame:
    """Unadjusted syn, mis and lof rates, in bins from first_codon to last_codon.

    A splice site counts with the codon beside it.
    """
    codon_count = len(transcript.bases) // 3
    bin_width = math.ceil(codon_count / MOST_BINS)
    coding_codons = np.arange(3 * codon_count) // 3
    splice_codons = codon_numbers(transcript, transcript.splice_sites) - 1
    site_bins = np.r_[coding_codons, splice_codons] // bin_width
    site_rates = SiteRates(bundled_rates()).of(transcript)
    sums = pd.DataFrame(site_rates, columns=CLASSES).groupby(site_bins).sum()

    first = sums.index * bin_width + 1
    last = np.minimum(first + bin_width - 1, codon_count)
    lof = sums["non"] + sums["splice"] + FRAMESHIFT_PER_BASE * 3 * (last - first + 1)
    return pd.DataFrame({"first_codon": first, "last_codon": last, "syn": sums["syn"], "mis": sums["mis"], "lof": lof})
