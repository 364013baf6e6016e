"""The Constraint page."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from dash import Dash, Input, Output, ctx, html
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from conatlas.api.gene_lists import renamed_genes
from conatlas.callbacks import choices, uploads, views
from conatlas.callbacks.constraint import checks
from conatlas.callbacks.constraint.gene import gene_view
from conatlas.callbacks.site import Site, problem
from conatlas.components import text
from conatlas.components.blocks import Block, Chart, Column, Listing, Note, about_datasets
from conatlas.components.figures.z_scores import Overlay, observed_against_expected, z_distribution
from conatlas.components.pages import constraint as layout
from conatlas.components.pages.controls import Form, View
from conatlas.components.panels import chart_card, note
from conatlas.components.theme import class_phrase
from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError, some
from conatlas.data.store import Store
from conatlas.pipeline.constraint.comparisons import SetShift, set_shift
from conatlas.pipeline.constraint.releases import loeuf_is_computed
from conatlas.pipeline.constraint.scoring import with_mutability
from conatlas.pipeline.core.cells import among
from conatlas.pipeline.genome.genes.resolve import gene_index
from conatlas.pipeline.genome.genes.sets import GeneSet, from_text, stored_sets
from conatlas.pipeline.io.source import MAX_FILE_BYTES

CONTROLS = ("release", "class", "set", "list", "against", "tab", "score", "other", "scores_file", "column", "sets")
Selection = dict[str, Any] | None


def page(site: Site, visit: views.Visit) -> list[Component]:
    view = visit.view(layout.VIEW)
    allowed = {"class": layout.CLASSES, "tab": layout.TABS, "score": layout.SCORES, "against": layout.AGAINST}
    for key, known in allowed.items():
        view[key] = view[key] if view[key] in known else layout.VIEW[key]
    sets = choices.gene_sets(site.store, [view["set"], *view["sets"]])
    return layout.layout(Form("constraint", view, MAX_FILE_BYTES), choices.datasets(site.store, "constraint"), sets)


def _overlay(store: Store, view: View) -> GeneSet | None:
    if view["list"].strip():
        return from_text("pasted", "Pasted list", view["list"], gene_index(store))
    return stored_sets(store, [view["set"]])[0] if view["set"] else None


def _scored(release: Dataset, name: str) -> pd.DataFrame:
    genes = with_mutability(release).dropna(subset=[f"{name}_z", f"obs_{name}", f"exp_{name}"])
    if genes.empty:
        raise InputError(f"{release.title} has no scores for this class. Choose another.")
    return genes


@lru_cache(maxsize=6)
def _plain_plots(release: Dataset, name: str) -> tuple[Chart, Chart]:
    genes, about = _scored(release, name), about_datasets(release)
    return (
        z_distribution(genes[f"{name}_z"], name, about),
        observed_against_expected(genes, name, about, np.zeros(len(genes), bool), ""),
    )


def _test_text(shift: SetShift, name: str, *, matched: bool) -> str:
    if np.isnan(shift.log10_p):
        return "Not tested: the set holds every gene of like expected count, or their scores do not differ."
    medians = f"Median Z {shift.median:.2f} in the set, {shift.null_median:.2f} in"
    result = f"rank-sum p = {text.p_value(shift.log10_p)}, two-sided."
    if not matched:
        return f"{medians} all other genes; {result} Not matched: long genes score higher for their length alone."
    test = f"{medians} random genes of like expected {class_phrase(name)} count and size; stratified {result}"
    if shift.unmatched:
        test += f" Members with no such gene outside the set, which add no evidence: {shift.unmatched:,}."
    return test


def plots(store: Store, view: View) -> tuple[list[Note], tuple[Chart, Chart]]:
    """The Scores tab: notes on the overlaid set, the histogram of Z, and observed against expected."""
    release, name = store.get(view["release"], "constraint"), view["class"]
    try:
        overlay = _overlay(store, view)
    except InputError as error:
        return [problem(error)], _plain_plots(release, name)
    if overlay is None:
        return [], _plain_plots(release, name)
    genes, about = _scored(release, name), about_datasets(release)
    in_set, z = among(genes["gene"], overlay.members["gene"]), genes[f"{name}_z"]
    if not 0 < in_set.sum() < len(genes):
        return [Note(f"{overlay.title} leaves nothing to compare in {release.title}.", "warning")], _plain_plots(
            release, name
        )
    matched = view["against"] != "all"
    shift = set_shift(genes, in_set, f"{name}_z", matched=matched)
    test = _test_text(shift, name, matched=matched)
    summary = f"{in_set.sum():,} of its {overlay.members['gene'].nunique():,} genes have a score. {test}"
    if not np.isnan(shift.auc):
        summary += f" A member outranks a gene that it is compared with {shift.auc:.0%} of the time."
    notes = [Note(summary, title=overlay.title)]
    null_title = layout.AGAINST["matched" if matched else "all"]
    notes += renamed_genes([overlay])
    if overlay.unresolved:
        notes.append(Note(f"Names that fit no single gene: {some(overlay.unresolved, 12)}.", "warning"))
    return notes, (
        z_distribution(z, name, about, Overlay(overlay.title, in_set, null_title, shift.weights, test)),
        observed_against_expected(genes, name, about, in_set, overlay.title),
    )


def _checked(site: Site, view: View) -> Iterator[Block]:
    yield from checks.TABS[view["tab"]](site, site.store.get(view["release"], "constraint"), view)


def table(store: Store, view: View, bins: Selection, points: Selection) -> Iterator[Block]:
    release, name = store.get(view["release"], "constraint"), view["class"]
    genes = queries.table(release, "constraint").sort_values(f"{name}_z", ascending=False)
    title, total, z = "Genes", len(genes), genes[f"{name}_z"]
    if bins and bins["points"]:
        ends = np.array(bins["points"], dtype=float)
        low, high = np.nan_to_num(ends[:, 0], nan=-np.inf).min(), np.nan_to_num(ends[:, 1], nan=np.inf).max()
        genes, title = genes[(z >= low) & (z < high)], "Selected genes"
    if points and points["points"] is not None:
        genes, title = genes[among(genes["gene"], pd.Series(points["points"], dtype="str"))], "Selected genes"
    columns = [
        Column("gene", "Gene"),
        Column("symbol", "Listed as", tip="The symbol in the release"),
        Column(f"obs_{name}", f"{layout.CLASSES[name]} observed", text.count),
        Column(f"exp_{name}", f"{layout.CLASSES[name]} expected", text.amount),
        Column(f"oe_{name}", "Ratio", text.fixed),
        *(Column(f"{kind}_z", f"{label} Z", text.fixed) for kind, label in layout.CLASSES.items()),
        Column("pli", "pLI", text.fixed),
        Column("oe_lof_upper", "LOEUF", text.fixed),
    ]
    hint = f"{release.title}. Click a gene to open it. Drag over a plot to select genes; double-click there to undo."
    if loeuf_is_computed(release):
        hint += " LOEUF is not the release's: Constraint Atlas computed it by gnomAD's method."
    listing = Listing(
        f"{title}: {len(genes):,} of {total:,}", genes[[c.field for c in columns]], columns, hint, "genes"
    )
    try:
        overlay = _overlay(store, view)
    except InputError:
        overlay = None  # the plots' panel says why
    if overlay:
        marked = listing.table.assign(in_set=np.where(among(genes["gene"], overlay.members["gene"]), "yes", "no"))
        listing = replace(listing, table=marked, columns=[*columns, Column("in_set", "In the set")])
    yield listing


def register(app: Dash, site: Site) -> None:
    views.remember(app, "constraint", layout.VIEW, ["list", "scores_file", "column"])
    for control in ("constraint-set", "constraint-sets"):
        choices.register_set_search(app, site.store, control)
    uploads.register_zone(app, site, "constraint-scores_file")
    app.clientside_callback(
        f"(tab) => {list(layout.TABS)}.map((key) => key !== tab)",
        [Output(f"constraint-ask-{key}", "hidden") for key in layout.TABS],
        Input("constraint-tab", "value"),
    )

    @app.callback(
        Output("constraint-column", "data"), inputs={"view": views.wires(Input, "constraint", ["scores_file"])}
    )
    def offer_columns(view: View) -> list[str]:
        try:
            return checks.uploaded_scores(site, view)[0].columns.tolist() if view["scores_file"] else []
        except InputError:
            return []  # the plots' panel says why

    controls = views.wires(Input, "constraint", CONTROLS)

    @app.callback(
        output=[
            Output("constraint-plots", "children"),
            *(Output(f"constraint-{s}", "data") for s in ("bins", "points")),
        ],
        inputs={"view": controls},
    )
    def draw(view: View) -> list[Any]:
        if view["tab"] in checks.TABS:
            return [site.render(_checked(site, view), "constraint-click"), None, None]
        try:
            notes, (histogram, scatter) = plots(site.store, view)
        except InputError as error:
            return [note(problem(error)), None, None]
        cards = [
            chart_card(histogram, "", "constraint-bins"),
            chart_card(scatter, "constraint-click", "constraint-points"),
        ]
        return [html.Div([*map(note, notes), *cards], className="blocks"), None, None]

    @app.callback(
        Output("constraint-table", "children"),
        inputs={
            "view": controls,
            "bins": Input("constraint-bins", "data"),
            "points": Input("constraint-points", "data"),
        },
    )
    def list_genes(view: View, bins: Selection, points: Selection) -> Component | None:
        return None if view["tab"] in checks.TABS else site.render(table(site.store, view, bins, points))

    @app.callback(
        Output("constraint-gene", "value"),
        Output("constraint-drawer", "opened"),
        Output("constraint-drawer", "title"),
        Output("constraint-detail", "children"),
        Input("constraint-gene", "value"),
        Input("constraint-click", "data"),
        Input("constraint-drawer", "opened"),
        Input("constraint-release", "value"),
    )
    def open_gene(gene: str, click: Selection, opened: bool, release: str) -> tuple[Any, ...]:
        if ctx.triggered_id == "constraint-click" and click:
            gene = click["points"][0]
        if not (gene := (gene or "").strip()) or (ctx.triggered_id == "constraint-drawer" and not opened):
            return "", False, "", None
        if not site.store.exists(release):
            raise PreventUpdate
        return gene, True, gene, site.render(gene_view(site.store, site.store.get(release, "constraint"), gene))
