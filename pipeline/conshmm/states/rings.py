"""A model's species in rings around the reference, from its closest relatives outward. States are named by them."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.pipeline.conshmm.states.taxa import shared_lineage, taxon_of

RINGS_BY_ORDER = 5


class Ring(NamedTuple):
    """Species that are about equally far from the reference."""

    species: list[str]
    name: str  # of these species
    limit: str  # follows "through", for these and all closer ones
    is_taxon: bool = False  # the limit's name holds the closer species too, as "mammals" holds the primates


def rings_around(reference: str, species: pd.DataFrame, aligned: pd.DataFrame, *, has_tree: bool) -> list[Ring]:
    """By the taxa that they share with the reference, else by their clades, else by their order alone.

    `species` has name and clade, and is indexed by species from the closest outward. `aligned` is states x species.
    """
    rings = _by_taxon(reference, species.index, has_tree=has_tree)
    if len(rings) < 2:
        rings = _by_clade(species["clade"])
    if len(rings) < 2:
        rings = _by_order(species["name"], aligned)

    # One species cannot stand for a taxon.
    for place, ring in enumerate(rings):
        if len(ring.species) == 1:
            name = species["name"][ring.species[0]]
            rings[place] = Ring(ring.species, name, name)
    return rings


def _by_taxon(reference: str, species: pd.Index, *, has_tree: bool) -> list[Ring]:
    """None at all, unless every species can be placed."""
    home = taxon_of(reference)
    if home is None:
        return []
    known = {name: len(shared_lineage(home, taxon)) for name in species if (taxon := taxon_of(name))}
    depths = pd.Series(known, index=species, dtype=float)
    if has_tree:  # whose order puts a species between two of one ring only if it is of that ring too
        depths = depths.fillna(depths.ffill().where(depths.ffill() == depths.bfill()))
    if depths.isna().any():
        return []

    # A lone species between larger rings says more of its assembly's quality than of the states.
    for depth, next_depth in pairwise(sorted(set(depths), reverse=True)[1:]):
        if (depths == depth).sum() == 1 < (depths == next_depth).sum():
            depths = depths.replace(depth, next_depth)

    rings: list[Ring] = []
    for depth in sorted(set(depths), reverse=True):
        limit = home.lineage[int(depth) - 1]
        name = f"some {limit}" if rings else limit
        rings.append(Ring(species[depths == depth].tolist(), name, limit, is_taxon=True))
    return rings


def _by_clade(clades: pd.Series) -> list[Ring]:
    """None at all, unless every species has a clade."""
    if clades.isna().any():
        return []
    places = pd.Series(range(len(clades)), clades.index)
    outward = places.groupby(clades, sort=False).median().sort_values(kind="stable").index
    return [Ring(clades.index[clades == clade].tolist(), clade, clade) for clade in outward]


def _by_order(names: pd.Series, aligned: pd.DataFrame) -> list[Ring]:
    """The neighbours that align most alike are joined, by Ward's criterion, until RINGS_BY_ORDER are left."""
    columns = aligned[names.index].to_numpy()

    def cost(inner: list[int], outer: list[int]) -> float:
        difference = columns[:, inner].mean(axis=1) - columns[:, outer].mean(axis=1)
        return difference @ difference / (1 / len(inner) + 1 / len(outer))

    runs = [[place] for place in range(len(names))]
    while len(runs) > RINGS_BY_ORDER:
        first = int(np.argmin([cost(inner, outer) for inner, outer in pairwise(runs)]))
        runs[first : first + 2] = [runs[first] + runs[first + 1]]

    rings: list[Ring] = []
    for run in runs:
        closest = f"the {run[-1] + 1} closest species"
        name = f"{names.iloc[run[0]]} and {len(run) - 1} more" if rings else closest
        limit = "the most distant species" if run is runs[-1] else closest
        rings.append(Ring(names.index[run].tolist(), name, limit))
    return rings
