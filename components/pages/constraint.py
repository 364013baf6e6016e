"""The Constraint page."""

import dash_mantine_components as dmc
from dash import dcc
from dash.development.base_component import Component

from components.pages.controls import Form, Options, View, row
from components.pages.shell import heading
from components.panels import panel
from components.theme import CLASS_NAMES

VIEW: View = {"release": "exac-constraint", "class": "mis", "set": "", "gene": ""}
CLASSES = {name: CLASS_NAMES[name] for name in ("mis", "syn", "lof")}


def layout(form: Form, releases: Options, sets: Options) -> list[Component]:
    search = {"searchable": True, "clearable": True, "placeholder": "Choose, or type a GO term"}
    return [
        heading("Constraint", "Genes with fewer rare variants than their mutation rate predicts."),
        row(
            form.select("release", "Release", releases, w=225),
            form.either("class", "Class", CLASSES),
            form.select("set", "Overlay a gene set", sets, w=310, **search),
            form.lines("list", "or paste a gene list", placeholder="SCN2A, CHD8, …", w=230),
            form.text("gene", "Open a gene", placeholder="Symbol or ID, then Enter", debounce=True, w=200),
        ),
        panel("constraint-plots"),
        panel("constraint-table"),
        *(dcc.Store(id=f"constraint-{name}") for name in ("click", "bins", "points")),
        dmc.Drawer(panel("constraint-detail"), id="constraint-drawer", position="right", size="min(860px, 92%)"),
    ]
