"""The Conservation states page."""

from dash import dcc, html
from dash.development.base_component import Component

from conatlas.components.figures.emissions import HALVES
from conatlas.components.pages.controls import Form, View, options, row
from conatlas.components.pages.shell import drawer
from conatlas.components.panels import panel

VIEW: View = {"model": "", "show": "both", "states": [], "species": [], "scale": "fold", "state": ""}
SHOW = {"both": "Both"} | HALVES
SCALES = {"fold": "One fold scale", "column": "Scaled by column", "none": "Hidden"}


def layout(form: Form, *, fetched: bool) -> list[Component]:
    """The pickers, the panels and one state's drawer. Until the published models are `fetched`, it offers them."""
    hints = []
    if not fetched:
        data_page = html.A("Data page", href="data")
        offer: list[str | Component] = ["For the published human 100-way models, fetch them on the ", data_page, "."]
        hints.append(html.P(offer, className="hint"))
    return [
        *hints,
        row(
            form.select("organism", "Organism", w=115),
            form.select("assembly", "Assembly", w=100),
            form.select("model", "Alignment", w=195),
            form.either("show", "Show", SHOW),
            form.several("states", "States", placeholder="All", flex=1, miw=100),
            form.several("species", "Species", placeholder="All", flex=1, miw=100),
            form.select("scale", "Enrichments", options(SCALES), w=150),
            form.select("state", "Open a state", placeholder="or a row", searchable=True, w=110),
        ),
        panel("states-heatmap"),
        panel("states-more"),
        dcc.Store(id="states-click"),
        drawer(panel("states-detail"), "states-drawer", 1100),
    ]
