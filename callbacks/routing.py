"""From a URL to a page."""

from typing import Any
from urllib.parse import unquote

from dash import Dash, Input, Output, State
from dash.development.base_component import Component

from conatlas.callbacks import board, changes, constraint, data, gene, home, region, states
from conatlas.callbacks.denovo import page as denovo
from conatlas.callbacks.scores import page as scores
from conatlas.callbacks.site import Site
from conatlas.callbacks.views import Visit
from conatlas.components.blocks import Note
from conatlas.components.pages.controls import View
from conatlas.components.pages.guide import PAGES, heading
from conatlas.components.pages.shell import navigation
from conatlas.components.panels import note
from conatlas.data.errors import some

MODULES = {
    "states": states,
    "region": region,
    "changes": changes,
    "constraint": constraint,
    "denovo": denovo,
    "scores": scores,
    "board": board,
    "data": data,
}


def register(app: Dash, site: Site) -> None:
    """Register every page's callbacks, and the one that draws the page of the URL."""
    for module in MODULES.values():
        module.register(app, site)
    app.clientside_callback("() => atlas.place()", Output("url", "data"), Input("url", "id"))

    @app.callback(
        Output("nav", "children"),
        Output("page", "children"),
        Output("fault", "children"),
        Input("url", "data"),
        State("denovo-analysed", "data"),
    )
    def route(place: View, analysed: View | None) -> tuple[Any, Any, Any]:
        name = place["page"]
        visit = Visit(place["search"], place["kept"], analysed)
        folder, _, gene_name = name.partition("/")
        top_bar = navigation(name, signed_in=site.is_owner())
        if name == "home":
            return top_bar, home.page(site), _skipped_datasets(site)
        if folder == "gene":
            return top_bar, gene.page(site, visit, unquote(gene_name)), _skipped_datasets(site)
        if name not in PAGES:
            return top_bar, note(Note("There is no such page. Choose one above.", "warning")), None
        parts = MODULES[name].page(site, visit)
        warning = None if name == "data" else _skipped_datasets(site)  # the Data page gives each cause
        return top_bar, [heading(name), *parts], warning


def _skipped_datasets(site: Site) -> Component | None:
    _, problems = site.store.scan()
    if not problems:
        return None
    return note(Note(f"Skipped, since they cannot be opened: {some(problems)}.", "warning", links=[("Why", "data")]))
