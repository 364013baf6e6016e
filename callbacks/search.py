"""The search box: from a gene, region, variant or state to the pages that show it."""

import re
import time
from collections.abc import Iterator

import pandas as pd
from dash import Dash, Input, Output, State, set_props
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from conatlas.callbacks import allele_tables
from conatlas.callbacks.site import Site
from conatlas.components.blocks import Note
from conatlas.components.links import gene_link, link
from conatlas.components.panels import note
from conatlas.data import queries
from conatlas.data.errors import InputError, some
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alleles import search
from conatlas.pipeline.conshmm.alleles.tables import coverage_text
from conatlas.pipeline.genome.genes.resolve import gene_index

STATE = re.compile(r"(?i)(?:state\s*|[EU])?(?P<number>[0-9]{1,4})")
MOST_HITS = 8
EXAMPLES = "Try SCN2A, chr16:290,000-300,000, chr16:287,500 T>G or state 7."
Hit = tuple[str, str]  # text and path


def _states(store: Store, text: str) -> Iterator[Hit]:
    found = STATE.fullmatch(text)
    if not found:
        return
    state = int(found["number"])
    for model in store.datasets("state_model"):
        if state in set(queries.table(model, "states")["state"]):
            yield f"State {state} of {model.title}", link("states", model=model.name, state=state)


def _named(store: Store, genes: list[str]) -> list[Hit]:
    names = gene_index(store).genes["name"]
    return [(f"{gene}: {names[gene]}".removesuffix(": "), gene_link(gene)) for gene in genes]


def _human_genes(store: Store, text: str) -> list[Hit]:
    if text.isdecimal():  # a state's number, not an Entrez ID
        return []
    found = gene_index(store).resolve(pd.Series([text], dtype="str")).iloc[0]
    candidates = [found["gene"], *found["candidates"].split(" or ")]
    return _named(store, [gene for gene in candidates if gene])


def _places(store: Store, text: str) -> Iterator[Hit]:
    for dataset in allele_tables.every_browsable(store):
        try:
            search.search(store, dataset, text)
        except InputError:
            continue
        yield f"{text} in {dataset.title}", link("region", table=dataset.name, at=text)


def _genes_of_releases(store: Store, text: str) -> Iterator[Hit]:
    """Those that HGNC does not know, such as another organism's."""
    for release in store.datasets("constraint"):
        if len(queries.gene_rows(release, "constraint", text)):
            yield f"{text} in {release.title}", link("constraint", release=release.name, gene=text)


def find(store: Store, text: str) -> Note:
    """Its links are the hits."""
    text = text.strip()[: search.LONGEST_SEARCH].encode(errors="replace").decode()
    hits = [*_states(store, text), *_human_genes(store, text)]
    if not hits:
        hits = [*_genes_of_releases(store, text), *_places(store, text)]
    if hits:
        return Note("", links=hits)
    if search.VARIANT.fullmatch(text) or (":" in text and search.INTERVAL.fullmatch(text)):
        covered = " ".join(map(coverage_text, allele_tables.every_browsable(store)[:4]))
        return Note(f"{some([text])} is outside the data. {covered}", "warning")
    symbols = gene_index(store).genes.index
    beginning_with_it = symbols[symbols.str.upper().str.startswith(text.upper())]
    suggestions = _named(store, sorted(beginning_with_it, key=len)[:MOST_HITS])
    advice = "These genes begin with it:" if suggestions else EXAMPLES
    return Note(f"Nothing is called “{some([text])}”. {advice}", "warning", links=suggestions)


def register(app: Dash, site: Site) -> None:
    """A single hit opens at once; several are listed under the box."""

    @app.callback(
        Output("search-hits", "children"),
        Input("search", "n_submit"),
        State("search", "value"),
        prevent_initial_call=True,
    )
    def show(_: int, text: str) -> Component | None:
        if not text.strip():
            raise PreventUpdate
        found = find(site.store, text)
        if len(found.links) == 1 and not found.text:
            _label, path = found.links[0]
            set_props("go", {"data": {"path": path, "at": time.time()}})
            return None
        return note(found)

    app.clientside_callback("(to) => { if (to) atlas.go(to.path); }", Input("go", "data"))
