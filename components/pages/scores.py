"""The Scores page."""

from collections.abc import Mapping

from dash import dcc, html
from dash.development.base_component import Component

from conatlas.components.pages.controls import Form, Options, View, options, row, stack
from conatlas.components.panels import panel

VIEW: View = {
    "tab": "classes",
    "set": "",
    "scores": [],
    "stored": [],
    "reverse": [],
    "match": [],
    "large": "",
    "segments": "",
    "tracks": [],
    "fit": "",
    "cell": "",
}
TABS = {
    "classes": "Classification",
    "effects": "Measured effects",
    "thresholds": "Thresholds",
    "tracks": "Coverage and blockiness",
    "selection": "Selection by class",
}
OF_VARIANTS = ("classes", "effects", "thresholds")
FACTORS = {"consequence": "Consequence", "frequency": "Frequency", "tss": "Distance to TSS", "locality": "Locality"}
ROLES = {
    "label": "Label",
    "effect": "Measured effect",
    "element": "Element",
    "consequence": "Consequence",
    "frequency": "Frequency",
    "tss_distance": "Distance to TSS",
}
# Each group of controls, and the tabs that show it.
SHOWN = {
    "variants": OF_VARIANTS,
    "match": ("classes",),
    "segments": ("effects",),
    "tracks": ("tracks",),
    "selection": ("selection",),
}


def layout(form: Form, offered: Mapping[str, Options]) -> list[Component]:
    """`offered` holds the store's labelled `sets`, score `tracks`, fitCons `fits` and `assemblies`."""
    return [
        row(form.tabs(TABS, "100%")),
        _group(form, "variants", stack(_source(form, offered), _columns(form, offered), _comparison(form, offered))),
        _group(
            form,
            "tracks",
            form.several("tracks", "Stored scores", offered["tracks"], placeholder="The first", miw=280, maw=560),
            form.file("elements", "Elements (BED)"),
            form.file("informative", "Only their informative positions (BED)"),
        ),
        _group(
            form,
            "selection",
            form.select("fit", "Classes", offered["fits"], w=400),
            html.Div(
                form.select("cell", "Cell type", _chosen(form, "cell"), placeholder="The first", w=180),
                id="scores-ask-cell",
            ),
        ),
        dcc.Store("scores-chosen-for", data=variants_of(form.view)),
        panel("scores-view"),
    ]


def variants_of(view: View) -> list[str]:
    """What tells one set of variants from another: the stored set's name, and the upload's token."""
    return [view["set"] or "", (view.get("file") or {}).get("token", "")]


def _chosen(form: Form, key: str) -> Options:
    """A list's first options, until the callback fills it. Without them it would drop what a link has chosen."""
    value = form.view.get(key)
    if isinstance(value, list):
        return list(dict.fromkeys(value))
    return [value] if value else []


def _group(form: Form, key: str, *controls: Component) -> Component:
    return row(*controls, id=f"scores-ask-{key}", hidden=form.view["tab"] not in SHOWN[key])


def _source(form: Form, offered: Mapping[str, Options]) -> Component:
    return row(
        form.select("set", "Variants", offered["sets"], w=400),
        form.file("file", "or drop a table of variants with labels and scores"),
    )


def _columns(form: Form, offered: Mapping[str, Options]) -> Component:
    """How to read an uploaded table. Hidden until there is one."""
    return row(
        *(
            form.select(f"role_{role}", label, _chosen(form, f"role_{role}"), clearable=True, size="xs", w=135)
            for role, label in ROLES.items()
        ),
        form.text("positive", "Positive labels", placeholder="1, pathogenic, …", size="xs", w=135),
        form.text("negative", "Negative labels", placeholder="0, benign, …", size="xs", w=135),
        form.select("assembly", "Assembly", offered["assemblies"], clearable=True, size="xs", w=150),
        id="scores-columns",
        hidden=True,
    )


def _comparison(form: Form, offered: Mapping[str, Options]) -> Component:
    match = form.several("match", "Match controls by", options(FACTORS), placeholder="Consequence", miw=200)
    segments = form.select(
        "segments", "Within segments of", _chosen(form, "segments"), placeholder="The blockiest", w=210
    )
    return row(
        form.several("scores", "Scores", _chosen(form, "scores"), placeholder="The first six", miw=200, maw=520),
        form.several("stored", "Add stored scores", offered["tracks"], placeholder="None", miw=170, maw=340),
        form.several(
            "reverse", "Reverse (lower is worse)", _chosen(form, "reverse"), placeholder="Such as SIFT", miw=180
        ),
        _group(form, "match", match),
        _group(form, "segments", segments),
        html.Div(form.number("large", "A large effect is", placeholder="1", min=0, w=130), id="scores-ask-large"),
    )
