"""Names, clades and order of a model's species."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from conatlas.data.errors import InputError, some
from conatlas.pipeline.conshmm.states.clades import with_known_clades, with_tree_clades
from conatlas.pipeline.core.assemblies import organism_of, stem
from conatlas.pipeline.io.newick import Node, outward_from, read_leaves
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.state_model import StateModel
from conatlas.pipeline.io.table import read_table

HEADINGS = {
    "species": ("species", "assembly", "genome", "id"),
    "name": ("name", "commonname"),
    "clade": ("clade", "group"),
}


def counterparts(wanted: Iterable[str], offered: Iterable[str]) -> dict[str, str]:
    """For each wanted name, the same name on offer, else the only other assembly of that species."""
    by_lower_case = {name.lower(): name for name in offered}
    by_stem = defaultdict(list)
    for name in by_lower_case.values():
        by_stem[stem(name)].append(name)
    found = {}
    for name in wanted:
        if name.lower() in by_lower_case:
            found[name] = by_lower_case[name.lower()]
        elif len(by_stem[stem(name)]) == 1:
            (found[name],) = by_stem[stem(name)]
    return found


def read_species(source: Source) -> pd.DataFrame:
    """A user's table, as the columns species, name and clade. A species' first row counts."""
    table = read_table(source, lambda key: any(key in headings for headings in HEADINGS.values()))
    places = {role: table.find(headings) for role, headings in HEADINGS.items()}
    if places["species"] is None:
        raise InputError("needs a header with the columns species, name and (if you like) clade.", source.name)
    columns = {role: None if place is None else table.cells[place] for role, place in places.items()}
    return pd.DataFrame(columns).replace("", None).dropna(subset="species").drop_duplicates("species")


def arrange_species(
    model: StateModel, reference: str, tree: Source | None, common_names: pd.DataFrame | None
) -> tuple[pd.DataFrame, str]:
    """The `species` table, and what its order means.

    The order is the tree's, else the published one for a human reference, else by mean match probability.
    """
    table = pd.DataFrame({"name": None, "clade": None, "distance": None}, pd.Index(model.species, name="species"))
    published_rank = None
    reference_name = organism_of(reference)
    if common_names is not None:
        listed = common_names.set_index("species")
        listed_as = counterparts([reference, *model.species], listed.index)
        known = listed.reindex(table.index.map(listed_as))
        table[["name", "clade"]] = known[["name", "clade"]].to_numpy()
        reference_name = listed["name"].dropna().get(listed_as.get(reference), reference_name)
        if stem(reference) == "hg" and "rank" in known and known["rank"].notna().all():
            published_rank = known["rank"].to_numpy()
    table["name"] = _distinct_names(table["name"], table.index.to_series())
    table["clade"] = with_known_clades(table["clade"], reference)

    meaning = f"by divergence from {reference}"
    if tree is not None:
        table = _in_tree_order(table, _leaves_of(tree, {reference: reference_name, **table["name"]}), reference)
    elif published_rank is not None:
        table = table.iloc[np.argsort(published_rank, kind="stable")]
    else:
        table = table.iloc[np.argsort(-model.matched.mean(axis=0), kind="stable")]
        meaning = "by mean match probability (no tree was given)"
    return table.assign(rank=range(len(table))).reset_index(), meaning


def _distinct_names(common_names: pd.Series, species: pd.Series) -> pd.Series:
    """The assembly's name stands in for a missing common name, and tells two equal ones apart."""
    names = common_names.mask(common_names.isna(), species)
    return names.mask(names.duplicated(keep=False), names + " (" + species + ")")


def _in_tree_order(table: pd.DataFrame, leaves: Mapping[str, Node], reference: str) -> pd.DataFrame:
    """The species outward from the reference, each with its branch length to it and a clade."""
    lengths = {leaves[reference].name: 0.0, **outward_from(leaves[reference])}
    places = {leaf: place for place, leaf in enumerate(lengths)}
    table = table.loc[sorted(table.index, key=lambda species: places[leaves[species].name])]
    table["distance"] = [lengths[leaves[species].name] for species in table.index]
    table["clade"] = with_tree_clades(table, leaves, leaves[reference])
    return table


def _leaves_of(tree: Source, common_names: Mapping[str, str]) -> dict[str, Node]:
    """Each species' leaf. The tree may call it by an assembly's name or by its common name."""
    leaves = read_leaves(tree)
    found = counterparts(common_names, leaves)
    unmatched = {species: name for species, name in common_names.items() if species not in found}
    found |= _by_common_name(unmatched, set(leaves) - set(found.values()))
    missing = [species for species in common_names if species not in found]
    if missing:
        raise InputError(f"lacks {some(missing)}. Use the tree of this alignment, with its names.", tree.name)
    return {species: leaves[leaf] for species, leaf in found.items()}


def _by_common_name(common_names: Mapping[str, str], leaves: set[str]) -> dict[str, str]:
    """The leaf of the same words. A longer or shorter name counts only if that leaves no species and no leaf over."""
    by_words = {_words(leaf): leaf for leaf in leaves}
    found = {}
    others = {}
    for species, name in common_names.items():
        if _words(name) in by_words:
            found[species] = by_words.pop(_words(name))
        else:
            others[species] = _words(name)

    similar = {}
    for species, words in others.items():
        candidates = [leaf for leaf_words, leaf in by_words.items() if words < leaf_words or leaf_words < words]
        if len(candidates) == 1:
            (similar[species],) = candidates
    is_one_to_one = len(set(similar.values())) == len(others) == len(by_words)
    return found | similar if is_one_to_one else found


def _words(name: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W_]+", name.lower().replace("'", "")))
