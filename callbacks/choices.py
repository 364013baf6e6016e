"""What the store offers to a page's drop-down lists."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd
from dash import Dash, Input, Output, State
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from conatlas.callbacks.site import Site
from conatlas.components.blocks import Note
from conatlas.components.pages.controls import Options, options
from conatlas.components.panels import note
from conatlas.data.errors import some
from conatlas.data.store import Store
from conatlas.pipeline.core.assemblies import assembly_key
from conatlas.pipeline.datasets.fetch import PUBLISHED, RECIPES
from conatlas.pipeline.genome.genes.sets import list_sets
from conatlas.pipeline.io.table import Table


def datasets(store: Store, kind: str) -> Options:
    """The data sets of one kind, by their titles."""
    return options({dataset.name: dataset.title for dataset in store.datasets(kind)})


def drop_removed(site: Site, view: dict[str, Any], keys: Iterable[str]) -> list[Component]:
    """Clear those of the view's choices that name no data set, so that their defaults apply. A note says so.

    A visitor without the token is left to hear that it may be hidden.
    """
    missing = [key for key in keys if view[key] and site.is_owner() and not site.store.exists(view[key])]
    if not missing:
        return []
    names = [view[key] for key in missing]
    view.update(dict.fromkeys(missing, ""))
    is_published = any(recipe.name in names for recipe in RECIPES)
    text = f"The store does not have “{some(names)}”, so this page opens without it."
    return [note(Note(text, "warning", fetch=PUBLISHED if is_published else ""))]


def assemblies(store: Store) -> Options:
    """The two human ones, and any other that the store has positions of."""
    found, _ = store.scan()
    names = [dataset.manifest.assembly for dataset in found if dataset.manifest.assembly]
    stored = {assembly_key(name): name for name in names}
    others = {name: name for key, name in stored.items() if key not in ("hg19", "hg38")}
    return options({"GRCh38": "GRCh38 (hg38)", "GRCh37": "GRCh37 (hg19)"} | others)


def column_options(table: Table) -> dict[str, str]:
    """Each column by its heading, or by its number where the heading would not find it."""
    names = [table.label(column) for column in table.cells.columns]
    return {name if table.header.count(name) == 1 else str(i + 1): name for i, name in enumerate(names)}


def gene_sets(store: Store, chosen: Sequence[str] = (), search: str = "") -> Options:
    """Every listed set, the GO terms that fit the search, and whatever is chosen."""
    searches = [search.strip(), *(name for name in chosen if name.startswith("GO:"))]
    sets = pd.concat(list_sets(store, text) for text in searches).drop_duplicates("gene_set")
    is_go_term = sets["gene_set"].str.startswith("GO:")
    sets["label"] = sets["title"].mask(is_go_term, sets["title"] + " (" + sets["gene_set"] + ")")
    groups = []
    for collection, members in sets.groupby("collection", sort=False):
        labels = dict(zip(members["gene_set"], members["label"], strict=True))
        groups.append({"group": collection, "items": options(labels)})
    listed = set(sets["gene_set"])
    linked = {name: name for name in chosen if name and name not in listed}
    if linked:
        groups.append({"group": "From the link", "items": options(linked)})
    return groups


def register_set_search(app: Dash, store: Store, control: str) -> None:
    """Offer the GO terms that fit what is typed into a list of gene sets."""

    @app.callback(
        Output(control, "data"), Input(control, "searchValue"), State(control, "value"), prevent_initial_call=True
    )
    def search(text: str | None, chosen: Any) -> Options:
        # Picking an option empties the box or fills it with the label, before `chosen` has the new value.
        # A list without that option would drop it again.
        if not text:
            raise PreventUpdate
        kept = [chosen] if isinstance(chosen, str) else chosen or []
        return gene_sets(store, [*kept, *re.findall(r"\((GO:\d{7})\)$", text)], text)
