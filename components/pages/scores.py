"""The Scores page."""

from collections.abc import Mapping

from dash import html
from dash.development.base_component import Component

from conatlas.components.pages.controls import Form, Options, View, options, row, stack
from conatlas.components.panels import panel

VIEW: View = {"tab": "classes", "set": "", "scores": [], "stored": [], "match": [], "large": "", "segments": ""}
VIEW = {**VIEW, "tracks": [], "fit": "", "cell": ""}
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
    def group(key: str, *controls: Component) -> Component:
        return row(*controls, id=f"scores-ask-{key}", hidden=form.view["tab"] not in SHOWN[key])

    columns = row(
        *(form.select(f"role_{key}", name, clearable=True, size="xs", w=135) for key, name in ROLES.items()),
        form.text("positive", "Positive labels", placeholder="1, pathogenic, …", size="xs", w=135),
        form.text("negative", "Negative labels", placeholder="0, benign, …", size="xs", w=135),
        form.select("assembly", "Assembly", offered["assemblies"], clearable=True, size="xs", w=150),
        id="scores-columns",
        hidden=True,
    )
    chosen = row(
        form.several("scores", "Scores", placeholder="The first six", miw=200, maw=520),
        form.several("stored", "Add stored scores", offered["tracks"], placeholder="None", miw=170, maw=340),
        group(
            "match", form.several("match", "Match controls by", options(FACTORS), placeholder="Consequence", miw=200)
        ),
        group("segments", form.select("segments", "Within segments of", placeholder="The blockiest", w=210)),
        html.Div(form.number("large", "A large effect is", placeholder="1", min=0, w=130), id="scores-ask-large"),
    )
    source = row(
        form.select("set", "Variants", offered["sets"], w=400),
        form.file("file", "or drop a table of variants with labels and scores"),
    )
    return [
        row(form.tabs(TABS, "100%")),
        group("variants", stack(source, columns, chosen)),
        group(
            "tracks",
            form.several("tracks", "Stored scores", offered["tracks"], placeholder="The first", miw=280, maw=560),
            form.file("elements", "Elements (BED)"),
            form.file("informative", "Only their informative positions (BED)"),
        ),
        group(
            "selection",
            form.select("fit", "Classes", offered["fits"], w=400),
            html.Div(form.select("cell", "Cell type", placeholder="The first", w=180), id="scores-ask-cell"),
        ),
        panel("scores-view"),
    ]
