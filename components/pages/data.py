"""The Data page."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from dash import dcc, html
from dash.development.base_component import Component

from conatlas.components.blocks import Note
from conatlas.components.pages.controls import Form, View, hint, options, row, stack
from conatlas.components.pages.jobs import size
from conatlas.components.panels import note, offer, panel

VIEW: View = {"genome": "hg38-100way", "chromosomes": [], "extent": "chromosomes"}
EXTENTS = {"chromosomes": "Chromosomes", "scaffolds": "Scaffolds too", "exons": "Coding exons only"}
MODEL_FILES = {
    "model_file": "Model or emissions file",
    "tree": "Newick tree (optional)",
    "enrichments": "Enrichments (optional)",
    "segmentation": "Segmentation (optional)",
}
PURPOSES = {
    "published": "Rates, cohorts, gene sets, disease genes, ConsHMM models and scored variants.",
    "GRCh38": "Gives bare calls on hg38 their consequences and protein changes.",
    "GRCh37": "Gives bare calls on hg19 their consequences and protein changes.",
    "gnomad-4.1": "A newer release of gene constraint than the bundled ones.",
}


class Download(NamedTuple):
    """A line in the list of what can be fetched."""

    name: str
    title: str
    maker: str
    megabytes: float
    is_stored: bool


def _card(title: str, *parts: Component) -> Component:
    return html.Div([html.H3(title, className="chart-title"), *parts], className="card stack")


def _downloads(downloads: Sequence[Download]) -> Component:
    cells: list[Component] = []
    for download in downloads:
        about = f"{PURPOSES[download.name]} From {download.maker}."
        cells.append(html.Div([download.title, hint(about)]))
        cells.append(html.Span(size(download.megabytes)))
        if download.is_stored:
            cells.append(html.Span("✓ In the store", className="stored"))
        else:
            cells.append(offer(download.name, brief=True))
    return html.Div(cells, className="offers")


def extent_options(extents: Iterable[str]) -> list[dict[str, str]]:
    """Those of `EXTENTS` that an alignment offers."""
    return options({extent: EXTENTS[extent] for extent in extents})


def _whole_genomes(form: Form, alignments: Mapping[str, str]) -> Component:
    return _card(
        "Conservation states for a whole genome",
        row(
            form.select("genome", "UCSC alignment", options(alignments), flex=3, miw=260),
            form.several("chromosomes", "Chromosomes", form.view["chromosomes"], placeholder="All", flex=2),
        ),
        row(form.either("extent", "Cover", EXTENTS), form.button("fetch", "Fetch and compute", "filled")),
        html.P(id=form.id("plan"), className="hint"),
    )


def layout(
    form: Form, downloads: Sequence[Download], alignments: Mapping[str, str], refusal: Note | None
) -> list[Component]:
    """A `refusal` says why this visitor cannot import or remove, and takes the place of those cards."""
    fetch = _card("Downloads", _downloads(downloads))
    genomes = _whole_genomes(form, alignments)
    remove = _card(
        "Remove a data set",
        row(form.select("chosen", "", placeholder="Choose", flex=1), form.button("remove", "Remove")),
        dcc.ConfirmDialog(id="data-confirm"),
    )
    model = _card(
        "Import a ConsHMM model",
        html.Div([form.file(key, prompt) for key, prompt in MODEL_FILES.items()], className="files"),
        row(
            form.text("name", "Name", placeholder="my-model", required=True, debounce=False, flex=1),
            form.text("assembly", "Assembly", placeholder="mm10", required=True, debounce=False, flex=1),
            form.text("alignment", "Alignment", placeholder="Optional", debounce=False, flex=1),
            form.text("organism", "Organism", placeholder="Optional", debounce=False, flex=1),
        ),
        row(
            form.button("import", "Import", "filled"),
            form.switch("keep_order", "Keep the states' order", mb=8),
            form.switch("replace", "Replace", mb=8),
        ),
    )
    cards: list[Component] = [html.Div([stack(fetch, genomes), stack(model, remove)], className="blocks")]
    if refusal:
        # The callbacks need the controls to be there.
        cards = [fetch, genomes, html.Div([remove, model], hidden=True), note(refusal)]
    return [
        *cards,
        html.Div(id="data-message"),
        panel("data-list"),
    ]
