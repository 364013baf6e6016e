"""The Conservation states page."""

from collections.abc import Sequence

from dash import dcc, html
from dash.development.base_component import Component

from conatlas.components.blocks import Note
from conatlas.components.figures.emissions import HALVES
from conatlas.components.pages.controls import Form, View, options, row
from conatlas.components.pages.shell import drawer
from conatlas.components.panels import note, panel

VIEW: View = {"model": "", "show": "both", "states": [], "species": [], "open": [], "scale": "fold", "state": ""}
SHOW = {"both": "Both"} | HALVES
SCALES = {"fold": "One fold scale", "column": "Scaled by column", "none": "Hidden"}
WIDE_LIST = {"width": 440, "position": "bottom-start"}  # for the groups' names


def layout(form: Form, *, fetched: bool, notes: Sequence[Note] = ()) -> list[Component]:
    """The pickers, the panels and one state's drawer. Until the published models are `fetched`, it offers them.

    `notes` go above them all.
    """
    hints = []
    if not fetched:
        data_page = html.A("Data page", href="data")
        offer: list[str | Component] = ["For the published human 100-way models, fetch them on the ", data_page, "."]
        hints.append(html.P(offer, className="hint"))
    return [
        *map(note, notes),
        *hints,
        row(
            form.select("organism", "Organism", w=115),
            form.select("assembly", "Assembly", w=100),
            form.select("model", "Alignment", w=195),
            form.either("show", "Show", SHOW),
            form.several("states", "States", placeholder="All", miw=110, maw=400, comboboxProps=WIDE_LIST),
            form.several("species", "Species", placeholder="All", miw=110, maw=400),
            form.select("scale", "Enrichments", options(SCALES), w=170),
            form.select("state", "Open a state", placeholder="or a row", searchable=True, w=110),
        ),
        panel("states-heatmap"),
        panel("states-more"),
        html.Details([html.Summary("Model details", id="states-unfold"), panel("states-details")], className="fold"),
        # The clades that are open. Clicks on the heatmap set them, and as a control they go into the link.
        html.Div(dcc.Checklist(id=form.id("open"), value=form.view["open"]), hidden=True),
        dcc.Store(id="states-click"),
        drawer(panel("states-detail"), "states-drawer", 1100),
    ]
