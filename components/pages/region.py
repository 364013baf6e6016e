"""The Region page."""

import dash_mantine_components as dmc
from dash import dcc, html
from dash.development.base_component import Component

from conatlas.components.pages.controls import Form, Options, View, row
from conatlas.components.pages.shell import drawer
from conatlas.components.panels import panel

VIEW: View = {"table": "", "at": "", "cell": ""}
# Each button's label, and its name for screen readers.
MOVES = {
    "left": ("←", "Move left"),
    "right": ("→", "Move right"),
    "in": ("+", "Zoom in"),
    "out": ("−", "Zoom out"),
    "bases": ("Single bases", "Single bases"),
    "all": ("All covered", "All covered"),
}


def variant_controls(form: Form, prompt: str, assemblies: Options) -> list[Component]:
    """A drop zone for variants, a menu for their assembly, and a button that simulates some."""
    return [
        form.file("file", prompt),
        form.select("assembly", "", assemblies, placeholder="Its assembly", clearable=True, w=170),
        form.button("example", "Try simulated variants", "subtle"),
    ]


def layout(form: Form, tables: Options, assemblies: Options) -> list[Component]:
    """The controls, empty panels for the callbacks to fill, and the drawer for one variant."""
    moves = [
        form.button(key, label, px={"base": 8, "xs": 13}, **{"aria-label": tip}) for key, (label, tip) in MOVES.items()
    ]
    example = "SCN2A, chr16:290,000-300,000 or chr16:287,500 T>G"
    return [
        row(
            form.select("table", "Data set", tables, w=330),
            form.text("at", "Gene, interval or variant", placeholder=example, debounce=True, flex=1, miw=260),
            dmc.ButtonGroup(moves),
        ),
        row(*variant_controls(form, "Show your variants: drop a VCF or a table", assemblies)),
        panel("region-view"),
        panel("region-list"),
        *(dcc.Store(id=f"region-{name}") for name in ("click", "zoom", "pick")),
        html.Div(form.text("cell", "The opened cell"), hidden=True),
        drawer(panel("region-detail"), "region-drawer", 900),
    ]
