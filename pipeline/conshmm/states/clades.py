"""Clades for the species that were given none: those of the known vertebrates, or the branches of a tree."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import pandas as pd

from conatlas.pipeline.conshmm.states.taxa import MEMBERS, taxon_of
from conatlas.pipeline.core.assemblies import GENOMES, stem
from conatlas.pipeline.io.newick import Node

MOST_CLADES = 8
KNOWN_CLADES = {taxon.clade for taxon in MEMBERS}


def with_known_clades(clades: pd.Series, reference: str) -> pd.Series:
    """`clades`, by species, with those of the known vertebrates filled in. Clades of a user's own are left alone."""
    if taxon_of(reference) is None or not set(clades.dropna()) <= KNOWN_CLADES:
        return clades
    known = {species: taxon.clade for species in clades.index if (taxon := taxon_of(species))}
    return clades.astype("str").fillna(known)


def with_tree_clades(species: pd.DataFrame, leaves: Mapping[str, Node], reference: Node) -> pd.Series:
    """A clade for every species of a table of name and clade, which is indexed by species in the tree's order.

    A species between two of one clade joins it. The rest are divided as the tree branches off the reference's line.
    """
    clades = species["clade"].astype("str")
    clades = clades.fillna(clades.ffill().where(clades.ffill() == clades.bfill()))
    unplaced = {leaves[name]: name for name in clades.index[clades.isna()]}
    branches = [_members(branch, unplaced) for branch in _branches(reference, unplaced)]
    for run in _joined(branches):
        members = species.index[species.index.isin(run)]
        name = species["name"][_best_known(species.loc[members])]
        if len(run) > 1:
            name += " clade" if run in branches else " and others"
        clades[members] = name
    return clades


def _members(node: Node, species: Mapping[Node, str]) -> list[str]:
    found = []
    pending = [node]
    while pending:
        node = pending.pop()
        pending += node.children
        if node in species:
            found.append(species[node])
    return found


def _branches(reference: Node, species: Mapping[Node, str]) -> list[Node]:
    """Those that leave the line from the reference to the root. One with most of the species gives way to its own."""
    pending = []
    node = reference
    while node.parent:
        pending += [other for other in node.parent.children if other is not node]
        node = node.parent

    branches = []
    while pending:
        branch = pending.pop(0)
        size = len(_members(branch, species))
        if size > max(1, len(species) / 2):
            pending[:0] = branch.children
        elif size:
            branches.append(branch)
    return branches


def _joined(branches: list[list[str]]) -> list[list[str]]:
    """The smallest neighbours are joined, until at most MOST_CLADES are left."""
    runs = list(branches)
    while len(runs) > MOST_CLADES:
        first = int(np.argmin([len(inner) + len(outer) for inner, outer in pairwise(runs)]))
        runs[first : first + 2] = [runs[first] + runs[first + 1]]
    return runs


def _best_known(members: pd.DataFrame) -> str:
    """A model organism, else one that has a common name, else the first."""

    def fame(species: str) -> tuple[bool, bool]:
        return stem(species) in GENOMES, members["name"][species] != species

    return max(members.index, key=fame)
