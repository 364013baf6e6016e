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

STATE = re.compile(r"(?i)(?:state\s*|[EU])?([0-9]{1,4})")
MOST_HITS = 8
EXAMPLES = "Try SCN2A, chr16:290,000-300,000, chr16:287,500 T>G or state 7."
Hit = tuple[str, str]  # text and path


def _states(store: Store, text: str) -> Iterator[Hit]:
    if found := STATE.fullmatch(text):
        state = int(found[1])
        for model in store.datasets("state_model"):
            if state in set(queries.table(model, "states")["state"]):
                yield f"State {state} of {model.title}", link("states", model=model.name, state=state)


def _named(store: Store, genes: list[str]) -> list[Hit]:
    names = gene_index(store).genes["name"]
    return [(f"{gene}: {names[gene]}".removesuffix(": "), gene_link(gene)) for gene in genes]


def _human_genes(store: Store, text: str) -> list[Hit]:
    found = gene_index(store).resolve(pd.Series([text], dtype="str")).iloc[0]
    return _named(store, [gene for gene in (found["gene"], *found["candidates"].split(" or ")) if gene])


def _places(store: Store, text: str) -> Iterator[Hit]:
    for dataset in allele_tables.every_browsable(store):
        try:
            search.search(store, dataset, text)
        except InputError:
            continue
        yield f"{text} in {dataset.title}", link("region", table=dataset.name, at=text)


def _own_genes(store: Store, text: str) -> Iterator[Hit]:
    """Those that HGNC does not know, such as another organism's."""
    for release in store.datasets("constraint"):
        if len(queries.gene_rows(release, "constraint", text)):
            yield f"{text} in {release.title}", link("constraint", release=release.name, gene=text)


def find(store: Store, text: str) -> Note:
    """Its links are the hits."""
    text = text.strip()[: search.LONGEST].encode(errors="replace").decode()
    hits = [*_states(store, text), *([] if text.isdecimal() else _human_genes(store, text))]
    if hits := hits or [*_own_genes(store, text), *_places(store, text)]:
        return Note("", links=hits)
    if search.VARIANT.fullmatch(text) or (":" in text and search.INTERVAL.fullmatch(text)):
        covered = " ".join(map(coverage_text, allele_tables.every_browsable(store)[:4]))
        return Note(f"{some([text])} is outside the data. {covered}", "warning")
    symbols = gene_index(store).genes.index
    like = _named(store, sorted(symbols[symbols.str.upper().str.startswith(text.upper())], key=len)[:MOST_HITS])
    advice = "These genes begin with it:" if like else EXAMPLES
    return Note(f"Nothing is called “{some([text])}”. {advice}", "warning", links=like)


def register(app: Dash, site: Site) -> None:
    @app.callback(
        Output("search-hits", "children"),
        Input("search", "n_submit"),
        State("search", "value"),
        prevent_initial_call=True,
    )
    def show(_: int, text: str) -> Component | None:
        if not text.strip():
            raise PreventUpdate
        if len((found := find(site.store, text)).links) == 1 and not found.text:
            set_props("go", {"data": {"path": found.links[0][1], "at": time.time()}})
            return None
        return note(found)

    app.clientside_callback("(to) => { if (to) atlas.go(to.path); }", Input("go", "data"))
