"""Alignment columns as numbers, so that equal ones can be counted."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from conatlas.data.alleles import OTHER
from conatlas.data.errors import InputError
from conatlas.pipeline.stats.phylogeny import Tree, distances, neighbour_joining

MOST_SPECIES = 25  # five letters each fit 63 bits
LEAST_COLUMNS = 1000


def packed(letters: np.ndarray) -> np.ndarray:
    """From species x bases."""
    if len(letters) > MOST_SPECIES:
        raise InputError(f"At most {MOST_SPECIES - 1} outgroups can be used. Choose the nearest.")
    codes = np.zeros(letters.shape[1], np.int64)
    for row in letters[::-1]:
        codes = 5 * codes + row
    return codes


def unpacked(codes: np.ndarray | pd.Index | pd.Series, species: int) -> np.ndarray:
    """Columns x species."""
    return np.asarray(codes)[:, None] // 5 ** np.arange(species) % 5


def informative(letters: np.ndarray) -> np.ndarray:
    return (letters < OTHER).sum(axis=0) > 1


def fit_tree(samples: Iterable[np.ndarray], names: Sequence[str], what: str) -> Tree:
    """From some arrays of species x bases."""
    counts = pd.concat(pd.Series(packed(letters)).value_counts() for letters in samples).groupby(level=0).sum()
    if counts.sum() < LEAST_COLUMNS:
        raise InputError(f"Only {counts.sum():,} {what} are aligned; {LEAST_COLUMNS:,} are needed. Give more.")
    apart = distances(unpacked(counts.index, len(names)), counts.to_numpy(float))
    if len(unknown := np.argwhere(np.isnan(apart))):
        pair = " and ".join(names[place] for place in unknown[0])
        raise InputError(f"{pair} align too little, or differ too much, to be placed on a tree. Leave one out.")
    return neighbour_joining(apart)
