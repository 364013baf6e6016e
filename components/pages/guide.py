"""What each page is for, the terms that it uses, and its example."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from dash import html
from dash.development.base_component import Component

from conatlas.components.terms import TERMS
from conatlas.data import VERSION
from conatlas.data.sources import ARNESON_2019, ARNESON_2020, GULKO_2015, KIRCHER_2014, SAMOCHA_2014


class Page(NamedTuple):
    """What a page's heading says of it."""

    title: str
    purpose: str
    terms: tuple[str, ...]
    example: tuple[str, str]  # text and path
    methods: tuple[str, ...] = ()  # whom a pinned figure cites, beside its data


PAGES = {
    "states": Page(
        "Conservation states",
        "Which species align to a base, and which match it, in each ConsHMM state.",
        ("State", "Aligned", "Matched", "Group", "Enrichment"),
        ("one state", "states?model=ztritici-13way&state=1"),
        (ARNESON_2019,),
    ),
    "region": Page(
        "Region",
        "Genes anywhere, with the state of each base and of each substitution where the store has them.",
        ("State", "Group", "Allele table", "Assembly"),
        ("the gene AXIN1", "region?table=hg38-8way-alleles&at=AXIN1"),
        (ARNESON_2020,),
    ),
    "changes": Page(
        "State changes",
        "Which state a base would have with another letter, and where that happens most.",
        ("State", "Allele table", "Reference state", "Alternate state"),
        ("a human excerpt", "changes?table=hg38-8way-alleles&example=1"),
        (ARNESON_2020,),
    ),
    "constraint": Page(
        "Constraint",
        "Genes with fewer rare variants than their mutation rate predicts.",
        ("Z", "LoF", "pLI", "LOEUF", "Mutability", "dN/dS"),
        ("SCN2A", "gene/SCN2A"),
        (SAMOCHA_2014,),
    ),
    "denovo": Page(
        "De novo",
        "Your trios' de novo mutations against what the mutation rates predict.",
        ("Trios", "LoF", "Expected", "Fold", "p", "q", "New gene", "Ledger"),
        ("a simulated cohort", "denovo?cohort=example-simulated"),
        (SAMOCHA_2014,),
    ),
    "scores": Page(
        "Scores",
        "Which variant score to trust, judged on the same variants and matched controls.",
        ("AUROC", "Average precision", "PHRED", "ρ", "fitConsD", "N50"),
        ("selection in a fungus", "scores?tab=selection&fit=ztritici-fitcons"),
        (GULKO_2015, KIRCHER_2014),
    ),
    "board": Page(
        "Board",
        "The figures that you pinned, in the order of your talk.",
        ("Pin",),
        ("a figure to pin", "constraint?tab=dnds"),
    ),
    "data": Page(
        "Data",
        "Everything in the store, and whom to cite for it.",
        ("Store", "Assembly"),
        ("a bundled model", "states?model=hg38-8way"),
    ),
}

# The top bar's groups.
TASKS = {
    "Mutations and genes": ("denovo", "constraint"),
    "Bases and variants": ("states", "region", "changes", "scores"),
    "Your slides and data": ("board", "data"),
}


def _term(name: str) -> Component:
    return html.Span([name, html.Span(TERMS[name], role="tooltip")], className="term", tabIndex=0)


def heading(name: str) -> Component:
    """A page's title and purpose, its terms with their meanings, and a link to its example."""
    page = PAGES[name]
    example = html.A(f"Example: {page.example[0]}", href=page.example[1])
    return titled(page.title, page.purpose, ["Terms:", *map(_term, page.terms), example], methods=page.methods)


def titled(title: str, line: str, aside: Sequence[Component | str], *, methods: Sequence[str]) -> Component:
    """A title, a line beside it, and `aside` at the right. A figure pinned under it cites the `methods`."""
    guide = html.Div(list(aside), className="guide")
    citations = [*(f"Method: {paper}" for paper in methods), f"Drawn by Constraint Atlas {VERSION}"]
    attributes: dict[str, Any] = {"data-citations": json.dumps(citations)}
    return html.Div([html.H1(title), html.P(line), guide], className="heading", **attributes)
