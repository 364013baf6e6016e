"""The State changes page."""

import io
from collections.abc import Iterator
from typing import Any

import pandas as pd
from dash import Dash, Input, Output, ctx
from dash.development.base_component import Component

from conatlas.callbacks import allele_tables, choices, uploads, views
from conatlas.callbacks.memory import frame_bytes
from conatlas.callbacks.site import Site, problem
from conatlas.components import text
from conatlas.components.blocks import Block, Chart, Column, Listing, Note
from conatlas.components.figures import alleles as figures
from conatlas.components.pages import changes as layout
from conatlas.components.pages.controls import Form, View, options
from conatlas.components.theme import MATCHED
from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.pipeline.conshmm.alleles import changes
from conatlas.pipeline.conshmm.alleles.frequency import MajorMinor, major_and_minor
from conatlas.pipeline.conshmm.alleles.lookup import table_for
from conatlas.pipeline.conshmm.alleles.simulate import example_variants
from conatlas.pipeline.conshmm.alleles.tables import covered_bases, has_letters, model_for
from conatlas.pipeline.genome.annotation_sets import annotations_for
from conatlas.pipeline.genome.variants.reading import uploaded_variants
from conatlas.pipeline.io.source import MAX_FILE_BYTES
from conatlas.pipeline.stats.counts import binomial_interval

TESTS = [
    Column("annotation", "Annotation"),
    Column("changed", "Make this change", text.count),
    Column("substitutions", "Of", text.count, "Possible substitutions at the reference state's bases"),
    Column("frequency", "%", text.percent),
    Column("low", "95% from", text.percent),
    Column("high", "95% to", text.percent),
    Column("log10_p", "p", text.p_value, "Hypergeometric, upper tail"),
    Column("bonferroni_log10_p", "Corrected p", text.p_value, "Times the numbers of states and of annotations"),
]


def page(site: Site, visit: views.Visit) -> list[Component]:
    view, offered = visit.view(layout.VIEW), allele_tables.in_order(site.store.datasets("alleles"))
    tables = allele_tables.table_options(offered, view["table"])
    view["table"] = view["table"] or next((own.name for own in offered), "")
    if visit.view({"example": False})["example"] and offered:
        view |= {
            "file": uploads.hold(site, example_variants(site.store.get(view["table"], "alleles"))),
            "assembly": None,
        }
    return layout.layout(Form("changes", view, MAX_FILE_BYTES), tables, choices.assemblies(site.store))


def _uploaded_changes(site: Site, dataset: Dataset, receipt: uploads.Receipt) -> tuple[str, pd.DataFrame]:
    source = uploads.held(site, receipt)

    def count() -> pd.DataFrame:
        found = annotations_for(dataset, [(source.name, io.BytesIO(source.unpacked()))])
        return changes.changes_by_annotation(dataset, found)

    return source.name, site.remembered(["changes", dataset.name, dataset.stamp, receipt["token"]], count, frame_bytes)


def commonest_pair(dataset: Dataset, first: str | None) -> tuple[int, int]:
    """Of different states, if any substitution changes one; and from the `first`, if that is given."""
    table = changes.all_changes(dataset)
    if first and first.isdecimal() and (table := table[table["state"].astype(str) == first]).empty:
        return int(first[:9]), int(first[:9])
    top = table.assign(moves=table["state"] != table["alt_state"]).sort_values(["moves", "substitutions"]).iloc[-1]
    return int(top["state"]), int(top["alt_state"])


def pairs(site: Site, view: View) -> Iterator[Block]:
    dataset = site.store.get(view["table"], "alleles")
    model, everywhere, found = model_for(site.store, dataset), changes.all_changes(dataset), []
    if not {view["from"], view["to"]} <= set(model.states.index.astype(str)):
        raise InputError("Choose two of this model's states.")
    try:
        found = [_uploaded_changes(site, dataset, view["annotation"])] if view["annotation"] else []
    except InputError as error:
        yield problem(error)
    annotated, order = changes.combined([*changes.stored_changes(site.store, dataset), *found]), model.states.index
    pair, about = (int(view["from"]), int(view["to"])), allele_tables.about(dataset, model)
    counts = everywhere.set_index(changes.PAIR)["substitutions"].unstack(fill_value=0)
    counts = counts.reindex(order, fill_value=0).reindex(columns=order, fill_value=0)
    method = f"All three substitutions at each of {covered_bases(dataset):,} bases. Click a cell to choose a pair."
    yield figures.change_matrix(counts, pair, method, about)
    table = changes.pair_tests(everywhere, annotated, len(order), pair)
    if table.empty:
        yield Note(f"No substitution in this table turns state {pair[0]} into state {pair[1]}.")
        return
    names = annotated["annotation"].unique()
    method = "Bars carry exact 95% binomial intervals."
    if len(names):
        method += f" Hypergeometric p, upper tail, × {len(order)} states × {len(names)} annotations (Bonferroni)."
        method += " It takes neighbouring bases to be independent, so it overstates the evidence."
    yield figures.pair_frequencies(table, method, about)
    absent = [name for name in names if name not in set(table["annotation"])]
    note = f"No base of state {pair[0]} lies in: {', '.join(absent)}. " * bool(absent)
    note += "Drop an annotation above, or store some with `conatlas states changes`."
    yield Listing(f"State {pair[0]} to state {pair[1]}", table, TESTS, note)
    yield allele_tables.state_note(model, pair)


def frequencies(site: Site, view: View) -> Iterator[Block]:
    if not (receipt := view["file"]):
        yield Note("With a population's variants, this shows which states favour the commoner allele.")
        return
    source, dataset = uploads.held(site, receipt), site.store.get(view["table"], "alleles")
    model, least, assembly = model_for(site.store, dataset), views.number(view["maf"]) or 0, view["assembly"] or ""

    def count() -> MajorMinor:
        variants = uploaded_variants(source)
        return major_and_minor(table_for(site.store, dataset.name, assembly, variants), variants, least)

    key = ["frequencies", dataset.name, dataset.stamp, receipt["token"], least, assembly]
    result = site.remembered(key, count, lambda own: frame_bytes(own.by_state))
    yield Note(", ".join(f"{n:,} {fate}" for fate, n in result.fates.most_common()) + ".", title="Alternate alleles")
    table = model.states[["group"]].join(result.by_state.set_index("state"), how="inner").reset_index()
    series = [figures.Series("Major over minor alleles, 95% interval", MATCHED, "ratio", "low", "high", "log10_p")]
    starred, titles = table["log10_q"] < text.LOG10_LEVEL, ("State", "Major / minor")
    data, plot = figures.ratios(table, table["state"].astype(str).tolist(), series, starred, titles)
    method = (
        f"{result.sites:,} sites" + f" with a minor frequency of {least:g} or more" * bool(least) + "; at "
        f"{result.reference_is_minor:,} the reference has the minor allele. McNemar's exact test, two-sided."
    )
    about, title = allele_tables.about(dataset, model, source.name), "States of major and minor alleles"
    yield Chart("major-minor", title, method, about, data, plot, table, 380, True, dense=[["xaxis"]])


def windows(site: Site, dataset: Dataset) -> Iterator[Block]:
    if dataset.has("agreement"):
        table = queries.table(dataset, "agreement")
        low, high = binomial_interval(table["agreeing"], table["sampled"])
        start = "each state's share of a segmentation" if dataset.manifest.parameters["initial"] else "the model's own"
        method = f"{table['sampled'][0]:,} random substitutions, with 95% intervals. Initial probabilities: {start}."
        table = table.assign(share=table["agreeing"] / table["sampled"], low=low, high=high)
        yield figures.window_agreement(table, method, allele_tables.about(dataset, model_for(site.store, dataset)))


def register(app: Dash, site: Site) -> None:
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
        pair, states = [view["from"], view["to"]], {}
        try:
            dataset = site.store.get(view["table"], "alleles")
            model = model_for(site.store, dataset)
            states = {str(state): f"{state} (group {group})" for state, group in sorted(model.states["group"].items())}
            if ctx.triggered_id == "changes-click" and click and isinstance(click["points"][0], list):
                pair = list(map(str, click["points"][0]))
            elif has_letters(dataset) and (ctx.triggered_id == "changes-table" or not all(pair)):
                pair = list(
                    map(str, commonest_pair(dataset, None if ctx.triggered_id == "changes-table" else view["from"]))
                )
        except InputError:
            pass  # the panel says why
        panel = site.render(pairs(site, {**view, "from": pair[0], "to": pair[1]}), "changes-click")
        return {"pair": pair, "states": [options(states)] * 2, "panel": panel}

    @app.callback(
        Output("changes-frequencies", "children"),
        inputs={"view": views.wires(Input, "changes", ("table", "file", "assembly", "maf"))},
    )
    def draw_frequencies(view: View) -> Component:
        return site.render(frequencies(site, view))

    @app.callback(Output("changes-windows", "children"), Input("changes-table", "value"))
    def draw_windows(name: str) -> Component | None:
        found = [own for own in site.store.datasets("alleles") if own.name == name]
        return site.render(windows(site, found[0])) if found else None
