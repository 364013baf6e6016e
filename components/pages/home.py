"""The front door: what the product is, its main uses, and what data it has."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dash import html
from dash.development.base_component import Component

from conatlas.components.links import gene_link, link
from conatlas.components.pages.shell import NAME, search_box
from conatlas.components.panels import offer


class Use(NamedTuple):
    """One of the main uses. Its first link opens a result."""

    title: str
    purpose: str
    links: Mapping[str, str]  # paths, by their text


class Holding(NamedTuple):
    """Something that the store has, or could fetch."""

    title: str
    download: str = ""  # its name, if the store lacks it


PURPOSE = (
    "Find the genes behind your patients' de novo mutations, and see how constrained and conserved they are. "
    "It sends nothing anywhere."
)
USES = (
    Use(
        "Test de novo mutations",
        "From your spreadsheet or VCF to the excess in each class and the genes that are significant, alone or pooled "
        "with published trios.",
        {"See a simulated example": link("denovo", cohort="example-simulated"), "Upload yours": "denovo"},
    ),
    Use(
        "Look up a gene",
        "Your mutations along the protein, beside the published ones, with its domains, ClinVar, constraint and "
        "diseases.",
        {"See SCN2A": gene_link("SCN2A"), "All genes by constraint": "constraint"},
    ),
    Use(
        "Browse conservation",
        "Which species align to a base and which match it, as ConsHMM's states, for a whole model or along a region.",
        {"See the states": "states", "Along the gene AXIN1": link("region", at="AXIN1")},
    ),
)


def layout(holdings: Sequence[Holding]) -> list[Component]:
    """The name with a search box, a card for each use, and the `holdings`."""
    examples = "A gene, a change or a region: SCN2A, SCN2A R853Q, chr16:290,000-300,000"
    opening = [html.H1(NAME), html.P(PURPOSE), search_box("home-search", examples, size="md")]
    board = html.A("board", href="board")
    return [
        html.Div(
            [
                html.Div(opening, className="opening"),
                html.Div([_use(use) for use in USES], className="uses"),
                html.P(
                    ["Every figure exports as a slide. Pin some, and the ", board, " makes them a PowerPoint deck."]
                ),
                _holdings(holdings),
            ],
            className="home stack",
        )
    ]


def _use(use: Use) -> Component:
    links = html.Div([html.A(label, href=path) for label, path in use.links.items()])
    return html.Div([html.H2(use.title), html.P(use.purpose), links], className="card")


def _holdings(holdings: Sequence[Holding]) -> Component:
    lines = []
    for holding in holdings:
        state = html.Span("✓ In the store", className="stored")
        lines += [html.Span(holding.title), offer(holding.download) if holding.download else state]
    more = html.P(html.A("Every data set, and further downloads", href="data"))
    return html.Div([html.H2("What data is here"), html.Div(lines, className="holdings"), more], className="card")
