"""The Constraint page."""

from dash import dcc
from dash.development.base_component import Component

from conatlas.components.figures.z_scores import CLASS_LABELS, NULL_LABELS, SCORE_LABELS
from conatlas.components.pages.controls import Form, Options, View, options, row
from conatlas.components.panels import panel

# The controls that go into the URL, with their defaults.
VIEW: View = {
    "release": "",  # the newest in the store
    "class": "mis",
    "set": "",
    "tab": "scores",
    "score": "mis_z",
    "other": "",
    "sets": [],
    "against": "matched",
}
TABS = {
    "scores": "Scores",
    "model": "Model check",
    "dnds": "Z against dN/dS",
    "compare": "Compare",
    "sets": "Gene sets",
}


def layout(form: Form, releases: Options, sets: Options) -> list[Component]:
    """The controls of every tab, and empty panels for the callbacks to fill."""
    common_controls = row(
        form.select("release", "Release", releases, w=225),
        form.either("class", "Class", CLASS_LABELS),
        form.tabs(TABS, "min(100%, 500px)"),
    )
    controls = _controls_by_tab(form, releases, sets)
    tab_rows = [row(*controls.get(tab, []), id=f"constraint-ask-{tab}", hidden=tab != form.view["tab"]) for tab in TABS]
    # The charts report here: a selection of the histogram's bins or the scatter's points.
    chart_events = [dcc.Store(id=f"constraint-{event}") for event in ("bins", "points")]
    return [
        common_controls,
        *tab_rows,
        panel("constraint-plots"),
        panel("constraint-table"),
        *chart_events,
    ]


def _controls_by_tab(form: Form, releases: Options, sets: Options) -> dict[str, list[Component]]:
    search = {"searchable": True, "clearable": True, "placeholder": "Choose, or type a GO term"}
    return {
        "scores": [
            form.select("set", "Overlay a gene set", sets, w=310, **search),
            form.lines("list", "or paste a gene list", placeholder="SCN2A, CHD8, …", w=230),
            form.either("against", "Test it against", NULL_LABELS),
        ],
        "compare": [
            form.select("score", "Score", options(SCORE_LABELS), w=160),
            form.select("other", "Against another release", releases, placeholder="The next", w=240),
            form.file("scores_file", "or drop a table of scores per gene, such as RVIS"),
            form.select("column", "Its column", placeholder="The first", w=200),
        ],
        "sets": [
            form.several(
                "sets", "Gene sets", sets, placeholder="Disease genes; type to search GO", w="min(88vw, 640px)"
            )
        ],
    }
