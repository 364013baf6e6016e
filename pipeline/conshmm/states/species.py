"""Names, clades and order of a model's species."""

from collections import defaultdict
from collections.abc import Iterable

import pandas as pd

from conatlas.data.errors import InputError, some
from conatlas.pipeline.core.assemblies import stem
from conatlas.pipeline.io.newick import outward_from, read_leaves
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
    table = pd.DataFrame({"species": model.species, "name": None, "clade": None, "distance": None})
    published_rank = None
    if common_names is not None:
        listed_as = table["species"].map(counterparts(model.species, common_names["species"]))
        known = common_names.set_index("species").reindex(listed_as)
        table[["name", "clade"]] = known[["name", "clade"]].to_numpy()
        if stem(reference) == "hg" and "rank" in known and known["rank"].notna().all():
            published_rank = known["rank"].to_numpy()
    table["name"] = _distinct_names(table["name"], table["species"])

    meaning = f"by divergence from {reference}"
    if tree is not None:
        position, table["distance"] = _places_in_tree(tree, reference, table["species"])
    elif published_rank is not None:
        position = pd.Series(published_rank)
    else:
        position = pd.Series(-model.matched.mean(axis=0))
        meaning = "by mean match probability (no tree was given)"
    table["rank"] = position.rank(method="first").astype(int) - 1
    return table.sort_values("rank"), meaning


def _distinct_names(common_names: pd.Series, species: pd.Series) -> pd.Series:
    """The assembly's name stands in for a missing common name, and tells two equal ones apart."""
    names = common_names.mask(common_names.isna(), species)
    return names.mask(names.duplicated(keep=False), names + " (" + species + ")")


def _places_in_tree(tree: Source, reference: str, species: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Each species' place in the order outward from the reference, and its branch length to it."""
    leaves = read_leaves(tree)
    leaf_names = counterparts([reference, *species], leaves)
    missing = [name for name in [reference, *species] if name not in leaf_names]
    if missing:
        raise InputError(f"lacks {some(missing)}. Use the tree of this alignment, with its names.", tree.name)
    reference_leaf = leaf_names[reference]
    lengths = {reference_leaf: 0.0, **outward_from(leaves[reference_leaf])}
    places = {leaf: place for place, leaf in enumerate(lengths)}
    species_leaves = species.map(leaf_names)
    return species_leaves.map(places), species_leaves.map(lengths)
