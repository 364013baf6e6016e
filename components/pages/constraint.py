"""The Constraint page."""

from dash import dcc
from dash.development.base_component import Component

from conatlas.components.pages.controls import Form, Options, View, options, row
from conatlas.components.pages.shell import drawer
from conatlas.components.panels import panel
from conatlas.components.theme import CLASS_NAMES

VIEW: View = {"release": "exac-constraint", "class": "mis", "set": "", "gene": "", "tab": "scores"}
VIEW = {**VIEW, "score": "mis_z", "other": "", "sets": [], "against": "matched"}
AGAINST = {"matched": "Genes of like expected count", "all": "All other genes"}
CLASSES = {name: CLASS_NAMES[name] for name in ("mis", "syn", "lof")}
SCORES = {f"{name}_z": f"{label} Z" for name, label in CLASSES.items()} | {"pli": "pLI", "oe_lof_upper": "LOEUF"}
TABS = {
    "scores": "Scores",
    "model": "Model check",
    "dnds": "Z against dN/dS",
    "compare": "Compare",
    "sets": "Gene sets",
}


def layout(form: Form, releases: Options, sets: Options) -> list[Component]:
    """The controls of every tab, and empty panels for the callbacks to fill."""
    search = {"searchable": True, "clearable": True, "placeholder": "Choose, or type a GO term"}
    asked = {
        "scores": [
            form.select("set", "Overlay a gene set", sets, w=310, **search),
            form.lines("list", "or paste a gene list", placeholder="SCN2A, CHD8, …", w=230),
            form.either("against", "Test it against", AGAINST),
        ],
        "compare": [
            form.select("score", "Score", options(SCORES), w=160),
            form.select("other", "Against another release", releases, placeholder="The next", w=240),
            form.file("scores_file", "or drop a table of scores per gene, such as RVIS"),
            form.select("column", "Its column", placeholder="The first", w=200),
        ],
        "sets": [form.several("sets", "Gene sets", sets, placeholder="Disease genes; type to search GO", w="100%")],
    }
    return [
        row(
            form.select("release", "Release", releases, w=225),
            form.either("class", "Class", CLASSES),
            form.text("gene", "Open a gene", placeholder="Symbol or ID, then Enter", debounce=True, w=200),
            form.tabs(TABS, "min(100%, 500px)"),
        ),
        *(row(*asked.get(key, []), id=f"constraint-ask-{key}", hidden=key != form.view["tab"]) for key in TABS),
        panel("constraint-plots"),
        panel("constraint-table"),
        *(dcc.Store(id=f"constraint-{name}") for name in ("click", "bins", "points")),
        drawer(panel("constraint-detail"), "constraint-drawer", 860),
    ]
