"""The State changes page."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pandas as pd
from dash import Dash, Input, Output, ctx
from dash.development.base_component import Component

from conatlas.api.alleles.changes import pair_blocks, uploaded_counts, window_charts
from conatlas.api.alleles.frequency import major_minor_blocks
from conatlas.callbacks import allele_tables, choices, uploads, views
from conatlas.callbacks.memory import frame_bytes
from conatlas.callbacks.site import Site, problem
from conatlas.components.blocks import Block, Note
from conatlas.components.pages import changes as layout
from conatlas.components.pages.controls import Form, View, options
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.pipeline.conshmm.alleles import changes
from conatlas.pipeline.conshmm.alleles.frequency import MajorMinor, major_and_minor
from conatlas.pipeline.conshmm.alleles.lookup import table_for
from conatlas.pipeline.conshmm.alleles.simulate import example_variants
from conatlas.pipeline.conshmm.alleles.tables import has_reference_bases, human_first, model_for
from conatlas.pipeline.genome.variants.reading import uploaded_variants
from conatlas.pipeline.io.source import MAX_FILE_BYTES

LONGEST_STATE = 9  # digits that are read from a link


def page(site: Site, visit: views.Visit) -> list[Component]:
    """The controls, as the link sets them. With `example=1` it opens with simulated variants."""
    view = visit.view(layout.VIEW)
    offered = human_first(site.store.datasets("alleles"))
    tables = allele_tables.table_options(offered, view["table"])
    if offered and not view["table"]:
        view["table"] = offered[0].name
    if offered and visit.view({"example": False})["example"]:
        view["file"] = uploads.hold(site, example_variants(site.store.get(view["table"], "alleles")))
        view["assembly"] = None
    return layout.layout(Form("changes", view, MAX_FILE_BYTES), tables, choices.assemblies(site.store))


def pairs(site: Site, view: View) -> Iterator[Block]:
    """The chosen pair of states in the stored annotations, and in the uploaded one if it can be read."""
    dataset = site.store.get(view["table"], "alleles")
    model = model_for(site.store, dataset)
    changes.all_changes(dataset)  # a table without reference bases has no pair to choose, and must say so first
    if not {view["from"], view["to"]} <= set(model.states.index.astype(str)):
        raise InputError("Choose two of this model's states.")
    uploaded = []
    if view["annotation"]:
        try:
            uploaded.append(_uploaded_changes(site, dataset, view["annotation"]))
        except InputError as error:
            yield problem(error)
    annotated = changes.combined([*changes.stored_changes(site.store, dataset), *uploaded])
    yield from pair_blocks(dataset, model, annotated, pair=(int(view["from"]), int(view["to"])))


def _uploaded_changes(site: Site, dataset: Dataset, receipt: uploads.Receipt) -> tuple[str, pd.DataFrame]:
    source = uploads.held(site, receipt)
    key = ["changes", dataset.name, dataset.stamp, receipt["token"]]
    return source.name, site.remembered(key, lambda: uploaded_counts(dataset, source), frame_bytes)


def frequencies(site: Site, view: View) -> Iterator[Block]:
    """The uploaded variants' major and minor alleles, or an invitation to upload some."""
    receipt = view["file"]
    if not receipt:
        yield Note("With a population's variants, this shows which states favour the commoner allele.")
        return
    source = uploads.held(site, receipt)
    dataset = site.store.get(view["table"], "alleles")
    model = model_for(site.store, dataset)
    min_maf = views.number(view["maf"]) or 0
    assembly = view["assembly"] or ""

    def count() -> MajorMinor:
        variants = uploaded_variants(source)
        return major_and_minor(table_for(site.store, dataset.name, assembly, variants), variants, min_maf)

    key = ["frequencies", dataset.name, dataset.stamp, receipt["token"], min_maf, assembly]
    counted = site.remembered(key, count, lambda result: frame_bytes(result.by_state))
    yield from major_minor_blocks(dataset, model, counted, source.name, min_maf)


def _chosen_pair(dataset: Dataset, view: View, click: View | None) -> list[str]:
    """A clicked cell, else the two menus. A new table, or an empty menu, gets the commonest change."""
    if ctx.triggered_id == "changes-click" and click and isinstance(click["points"][0], list):
        return [str(label).partition(":")[0] for label in click["points"][0]]  # the number, without the name
    chosen = [view["from"], view["to"]]
    is_new_table = ctx.triggered_id == "changes-table"
    if not has_reference_bases(dataset) or (all(chosen) and not is_new_table):
        return chosen
    first = None
    if not is_new_table and view["from"] and view["from"].isdecimal():
        first = int(view["from"][:LONGEST_STATE])
    return [str(state) for state in changes.commonest_pair(changes.all_changes(dataset), first)]


def register(app: Dash, site: Site) -> None:
    """Connect the page's three panels to its controls."""
    views.remember(app, "changes", layout.VIEW, ["file", "assembly", "annotation"])
    uploads.register_zone(app, site, "changes-annotation")
    allele_tables.register_variants(app, site, "changes")

    @app.callback(
        output={
            "pair": [Output(f"changes-{key}", "value") for key in ("from", "to")],
            "states": [Output(f"changes-{key}", "data") for key in ("from", "to")],
            "panel": Output("changes-pairs", "children"),
        },
        inputs={
            "view": views.wires(Input, "changes", ("table", "from", "to", "annotation")),
            "click": Input("changes-click", "data"),
        },
    )
    def draw(view: View, click: View | None) -> dict[str, Any]:
        pair = [view["from"], view["to"]]
        labels = {}
        with suppress(InputError):  # the panel says why
            dataset = site.store.get(view["table"], "alleles")
            names = model_for(site.store, dataset).states["name"]
            labels = {str(state): f"{state}: {name}" for state, name in sorted(names.items())}
            pair = _chosen_pair(dataset, view, click)
        state, alt_state = pair
        panel = site.render(pairs(site, {**view, "from": state, "to": alt_state}), click="changes-click")
        return {"pair": pair, "states": [options(labels), options(labels)], "panel": panel}

    @app.callback(
        Output("changes-frequencies", "children"),
        inputs={"view": views.wires(Input, "changes", ("table", "file", "assembly", "maf"))},
    )
    def draw_frequencies(view: View) -> Component:
        return site.render(frequencies(site, view))

    @app.callback(Output("changes-windows", "children"), Input("changes-table", "value"))
    def draw_windows(name: str) -> Component | None:
        for dataset in site.store.datasets("alleles"):
            if dataset.name == name:
                return site.render(window_charts(site.store, dataset))
        return None  # the first panel says why
