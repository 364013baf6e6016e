"""Alignment columns as numbers, so that equal ones can be counted.

`bases` is always an array of species x positions, holding places in ACGTN, as `Chunk.bases` gives it.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from conatlas.data.alleles import UNKNOWN_BASE
from conatlas.data.errors import InputError
from conatlas.pipeline.stats.phylogeny import Tree, distances, neighbour_joining

RADIX = UNKNOWN_BASE + 1  # A, C, G, T, and anything else
MOST_SPECIES = 25  # so many digits fit 63 bits
LEAST_COLUMNS = 1000


def packed(bases: np.ndarray) -> np.ndarray:
    """A number for each column, whose lowest digit is the first species' base."""
    if len(bases) > MOST_SPECIES:
        raise InputError(f"At most {MOST_SPECIES - 1} outgroups can be used. Choose the nearest.")
    codes = np.zeros(bases.shape[1], np.int64)
    for species_bases in bases[::-1]:
        codes = RADIX * codes + species_bases
    return codes


def unpacked(codes: np.ndarray | pd.Index | pd.Series, species: int) -> np.ndarray:
    """The bases that `packed` made these numbers of, as columns x species."""
    return np.asarray(codes)[:, None] // RADIX ** np.arange(species) % RADIX


def informative(bases: np.ndarray) -> np.ndarray:
    """Whether two species or more have a base in the column."""
    return (bases < UNKNOWN_BASE).sum(axis=0) > 1


def fit_tree(samples: Iterable[np.ndarray], names: Sequence[str], what: str) -> Tree:
    """A neighbour-joining tree, from some arrays of species x positions. `what` names the positions in an error."""
    counts = pd.concat(pd.Series(packed(sample)).value_counts() for sample in samples).groupby(level=0).sum()
    if counts.sum() < LEAST_COLUMNS:
        raise InputError(f"Only {counts.sum():,} {what} are aligned; {LEAST_COLUMNS:,} are needed. Give more.")
    pairwise = distances(unpacked(counts.index, len(names)), counts.to_numpy(float))
    unknown_pairs = np.argwhere(np.isnan(pairwise))
    if len(unknown_pairs):
        pair = " and ".join(names[place] for place in unknown_pairs[0])
        raise InputError(f"{pair} align too little, or differ too much, to be placed on a tree. Leave one out.")
    return neighbour_joining(pairwise)
