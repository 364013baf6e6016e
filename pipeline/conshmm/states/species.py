"""Names, clades and order of a model's species."""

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
    exact = {name.lower(): name for name in offered}
    by_stem: dict[str, list[str]] = {}
    for name in exact.values():
        by_stem.setdefault(stem(name), []).append(name)
    found = {name: [exact[name.lower()]] if name.lower() in exact else by_stem.get(stem(name), []) for name in wanted}
    return {name: options[0] for name, options in found.items() if len(options) == 1}


def read_species(source: Source) -> pd.DataFrame:
    table = read_table(source, lambda key: any(key in headings for headings in HEADINGS.values()))
    at = {role: table.find(headings) for role, headings in HEADINGS.items()}
    if at["species"] is None:
        raise InputError("needs a header with the columns species, name and (if you like) clade.", source.name)
    columns = {role: None if column is None else table.cells[column] for role, column in at.items()}
    return pd.DataFrame(columns).replace("", None).dropna(subset="species").drop_duplicates("species")


def arrange_species(
    model: StateModel, reference: str, tree: Source | None, names: pd.DataFrame | None
) -> tuple[pd.DataFrame, str]:
    """The `species` table, and what its order means."""
    table = pd.DataFrame({"species": model.species, "name": None, "clade": None, "distance": None})
    known_rank = None
    if names is not None:
        known = names.set_index("species").reindex(table["species"].map(counterparts(model.species, names["species"])))
        table[["name", "clade"]] = known[["name", "clade"]].to_numpy()
        if stem(reference) == "hg" and "rank" in known and known["rank"].notna().all():
            known_rank = known["rank"].to_numpy()
    table["name"] = table["name"].mask(table["name"].isna(), table["species"])
    twice = table["name"].duplicated(keep=False)
    table["name"] = table["name"].mask(twice, table["name"] + " (" + table["species"] + ")")

    meaning = f"by divergence from {reference}"
    if tree is not None:
        leaves = read_leaves(tree)
        leaf = counterparts([reference, *model.species], leaves)
        if missing := [name for name in [reference, *model.species] if name not in leaf]:
            raise InputError(f"lacks {some(missing)}. Use the tree of this alignment, with its names.", tree.name)
        lengths = {leaf[reference]: 0.0, **outward_from(leaves[leaf[reference]])}
        table["distance"] = table["species"].map(leaf).map(lengths)
        position = table["species"].map(leaf).map({name: i for i, name in enumerate(lengths)})
    elif known_rank is not None:
        position = pd.Series(known_rank)
    else:
        position, meaning = (
            pd.Series(-model.matched.mean(axis=0)),
            "by mean match probability (no tree was given)",
        )
    table["rank"] = position.rank(method="first").astype(int) - 1
    return table.sort_values("rank"), meaning
