"""The search box."""

import time

from dash import Dash, Input, Output, State, set_props
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from conatlas.api.search.find import find
from conatlas.callbacks.site import Site
from conatlas.components.panels import note


def register(app: Dash, site: Site) -> None:
    """Connect the box in the top bar and the one on the home page."""
    for box in ("search", "home-search"):
        _register_box(app, site, box)
    app.clientside_callback("(to) => { if (to) atlas.go(to.path); }", Input("go", "data"))


def _register_box(app: Dash, site: Site, box: str) -> None:
    """A single hit opens at once; several are listed under the box."""

    @app.callback(
        Output(f"{box}-hits", "children"),
        Input(box, "n_submit"),
        State(box, "value"),
        prevent_initial_call=True,
    )
    def show(_: int, text: str) -> Component | None:
        if not text.strip():
            raise PreventUpdate
        found = find(site.store, text)
        if len(found.links) == 1 and not found.text:
            _label, path = found.links[0]
            set_props("go", {"data": {"path": path, "at": time.time()}})
            return None
        return note(found)
