"""Mutations simulated from the trinucleotide rates, over an allele table's bases."""

from functools import lru_cache

import numpy as np
import pandas as pd

from conatlas.data.alleles import UNKNOWN_BASE, AlleleReader, Bases
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.pipeline.conshmm.alleles.region import Interval
from conatlas.pipeline.conshmm.alleles.search import close_up, covered_region, limited
from conatlas.pipeline.conshmm.alleles.tables import NEEDS_REFERENCE
from conatlas.pipeline.genome.trinucleotides import strandless_rates
from conatlas.pipeline.io.source import Source

EXAMPLE_VARIANTS = 3000
EXAMPLES_IN_VIEW = 25
EXAMPLE_SEED = 2020
EXAMPLE_REACH = 1_000_000  # bases on each side
EXAMPLE_CHROMOSOMES = 1000  # so the rarest frequency is 0.001
LEAST_KNOWN_BASES = 100
SIMULATED = "simulated-"  # opens the file's name and each child's


def simulate_sites(bases: Bases, count: int, seed: int) -> pd.DataFrame:
    """Chrom, start, ref and alt, drawn with replacement. Bases whose neighbours are not known get none."""
    triples = np.lib.stride_tricks.sliding_window_view(bases.ref, 3)
    are_adjacent = bases.start[2:] - bases.start[:-2] == 2
    known = np.flatnonzero(are_adjacent & (triples < UNKNOWN_BASE).all(axis=1))
    before, middle, after = triples[known].T
    rates = strandless_rates()[before, middle, after]  # known triples x alternate bases
    weights = rates.ravel()
    drawn = np.random.default_rng(seed).choice(len(weights), count, p=weights / weights.sum())
    triple, alt = np.unravel_index(np.sort(drawn), rates.shape)
    rows = known[triple] + 1
    as_text = np.array(list("ACGT"))
    return pd.DataFrame(
        {"chrom": bases.chrom, "start": bases.start[rows], "ref": as_text[bases.ref[rows]], "alt": as_text[alt]}
    )


@lru_cache(maxsize=2)
def _example_sites(dataset: Dataset) -> pd.DataFrame:
    if dataset.manifest.kind != "alleles":
        raise InputError("Simulating variants needs an allele table. Choose one.")
    chrom, start, end = close_up(dataset, covered_region(dataset))
    bases = AlleleReader(dataset).between(chrom, start - EXAMPLE_REACH, end + EXAMPLE_REACH)
    if (bases.ref < UNKNOWN_BASE).sum() < LEAST_KNOWN_BASES:
        raise InputError(NEEDS_REFERENCE, dataset.name)
    return simulate_sites(bases, EXAMPLE_VARIANTS, EXAMPLE_SEED).drop_duplicates("start")


def example_view(dataset: Dataset) -> Interval:
    """The Region page's first view, widened until it holds some of the `example_variants`."""
    chrom, start, end = close_up(dataset, covered_region(dataset))
    distances = (_example_sites(dataset)["start"] - start).abs()
    reach = int(distances.nsmallest(EXAMPLES_IN_VIEW).max())
    return limited(dataset, Interval(chrom, start - reach, end + reach))


def example_variants(dataset: Dataset) -> Source:
    """Around the Region page's first view. Each has a child of its own, and a frequency from the neutral spectrum."""
    table = _example_sites(dataset)
    table = table.assign(start=table["start"] + 1).rename(columns={"start": "pos"})
    # The neutral spectrum's density is 1 / frequency, which is uniform in the logarithm.
    exponents = np.random.default_rng(EXAMPLE_SEED).uniform(-1, 0, len(table))
    table["AF"] = (EXAMPLE_CHROMOSOMES**exponents).round(4)
    table.insert(0, "person", [f"{SIMULATED}{number + 1}" for number in range(len(table))])
    return Source(f"{SIMULATED}variants.tsv", table.to_csv(sep="\t", index=False).encode())
