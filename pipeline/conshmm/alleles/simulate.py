"""Mutations simulated from the trinucleotide rates, over an allele table's bases."""

import numpy as np
import pandas as pd

from conatlas.data.alleles import OTHER, AlleleReader, Bases
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.pipeline.conshmm.alleles.search import close_up, covered_region
from conatlas.pipeline.conshmm.alleles.tables import NEEDS_LETTERS
from conatlas.pipeline.genome.trinucleotides import strandless_rates
from conatlas.pipeline.io.source import Source

EXAMPLE_VARIANTS, EXAMPLE_SEED, EXAMPLE_REACH = 3000, 2020, 1_000_000
SIMULATED = "simulated-"


def simulate_sites(bases: Bases, count: int, seed: int) -> pd.DataFrame:
    """Chrom, start, ref and alt, drawn with replacement. Bases whose neighbours are not known get none."""
    triples = np.lib.stride_tricks.sliding_window_view(bases.ref, 3)
    known = np.flatnonzero((bases.start[2:] - bases.start[:-2] == 2) & (triples < OTHER).all(axis=1))
    rates = strandless_rates()[tuple(triples[known].T)].ravel()
    site, alt = np.divmod(np.sort(np.random.default_rng(seed).choice(len(rates), count, p=rates / rates.sum())), 4)
    letters, rows = np.array(list("ACGT")), known[site] + 1
    return pd.DataFrame(
        {"chrom": bases.chrom, "start": bases.start[rows], "ref": letters[bases.ref[rows]], "alt": letters[alt]}
    )


def example_variants(dataset: Dataset) -> Source:
    """Around the Region page's first view. Each has a child of its own, and a frequency from the neutral spectrum."""
    if dataset.manifest.kind != "alleles":
        raise InputError("Simulating variants needs an allele table. Choose one.")
    chrom, start, end = close_up(dataset, covered_region(dataset))
    bases = AlleleReader(dataset).between(chrom, start - EXAMPLE_REACH, end + EXAMPLE_REACH)
    if (bases.ref < OTHER).sum() < 100:
        raise InputError(NEEDS_LETTERS, dataset.name)
    table = simulate_sites(bases, EXAMPLE_VARIANTS, EXAMPLE_SEED).drop_duplicates("start")
    table = table.assign(start=table["start"] + 1).rename(columns={"start": "pos"})
    table["AF"] = (1000 ** np.random.default_rng(EXAMPLE_SEED).uniform(-1, 0, len(table))).round(4)
    table.insert(0, "person", [f"{SIMULATED}{number + 1}" for number in range(len(table))])
    return Source(f"{SIMULATED}variants.tsv", table.to_csv(sep="\t", index=False).encode())
