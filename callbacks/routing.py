"""From a URL to a page."""

from typing import Any

from dash import Dash, Input, Output, State

from callbacks import changes, data, states
from callbacks.constraint import page as constraint
from callbacks.denovo import page as denovo
from callbacks.region import page as region
from callbacks.scores import page as scores
from callbacks.site import Site
from components.blocks import Note
from components.pages.shell import navigation
from components.panels import note

TITLES = {
    "/states": "Conservation states",
    "/region": "Region",
    "/changes": "State changes",
    "/constraint": "Constraint",
    "/denovo": "De novo",
    "/scores": "Scores",
    "/data": "Data",
}


def register(app: Dash, site: Site) -> None:
    @app.callback(
        Output("nav", "children"),
        Output("page", "children"),
        Output("fault", "children"),
        Input("url", "pathname"),
        Input("url", "search"),
        State("denovo-analysed", "data"),
    )
    def route(path: str, search: str, analysed: dict[str, Any] | None) -> tuple[Any, Any, None]:
        path = path.rstrip("/") or "/states"
        builders = {
            "/states": lambda: states.page(site, search),
            "/region": lambda: region.page(site, search),
            "/changes": lambda: changes.page(site, search),
            "/constraint": lambda: constraint.page(site, search),
            "/denovo": lambda: denovo.page(site, search, analysed),
            "/scores": lambda: scores.page(site, search),
            "/data": data.page,
        }
        missing = [note(Note("There is no such page. Choose one above.", "warning"))]
        return navigation(TITLES, path), builders[path]() if path in builders else missing, None
