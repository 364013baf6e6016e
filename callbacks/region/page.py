"""The Region page: searching, moving, and drawing the tracks."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from dash import Dash, Input, Output, State, ctx, no_update
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from conatlas.callbacks import allele_tables, choices, views
from conatlas.callbacks.allele_tables import browsable
from conatlas.callbacks.region import variants
from conatlas.callbacks.site import Site, guarded, problem
from conatlas.components.blocks import Block, Chart, Note
from conatlas.components.figures.region import RegionFigure
from conatlas.components.links import gene_link
from conatlas.components.pages import region as layout
from conatlas.components.pages.controls import Form, View
from conatlas.components.theme import SERIES
from conatlas.data.alleles import LETTERS, STATE_COLUMNS
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alleles import search
from conatlas.pipeline.conshmm.alleles.region import MOST_BINS, Interval, tracks
from conatlas.pipeline.conshmm.alleles.tables import coverage_text, locus, model_for
from conatlas.pipeline.conshmm.states.view import ModelView
from conatlas.pipeline.core.assemblies import is_human, on_assembly
from conatlas.pipeline.genome.genes.models import ADD_MODELS, gene_models, genes_in
from conatlas.pipeline.genome.genes.resolve import gene_index
from conatlas.pipeline.io.source import MAX_FILE_BYTES
from conatlas.pipeline.scores.lookup import by_allele, mean_scores

WIDEST_WITH_EXONS, OVERVIEW_REACH = 3_000_000, 100_000
ZOOM, MOST_LINKS = 3, 20


def page(site: Site, visit: views.Visit) -> list[Component]:
    view, offered = visit.view(layout.VIEW), allele_tables.every_browsable(site.store)
    tables = allele_tables.table_options(offered, view["table"])
    view["table"] = view["table"] or next((own.name for own in offered), "")
    return layout.layout(Form("region", view, MAX_FILE_BYTES), tables, choices.assemblies(site.store))


def _add_scores(store: Store, assembly: str, figure: RegionFigure) -> list[str]:
    """The stored scores that reach into the view, and what the footnote says of them."""
    edges, shown = np.r_[figure.bins, figure.bins[-1] + figure.width], list[Dataset]()
    for dataset in on_assembly(store.datasets("scores"), assembly):
        if np.isfinite(means := mean_scores(dataset, figure.chrom, edges)).any():
            figure.add_score(dataset.title, means, SERIES[len(shown) % len(SERIES)])
            shown.append(dataset)
    notes = ["Scores are means over a bin's scored bases."] * (bool(shown) and figure.width > 1)
    return notes + ["A score by allele shows each base's highest."] * any(map(by_allele, shown))


def _figure(
    store: Store, dataset: Dataset, model: ModelView, view: Interval, marks: pd.DataFrame | None, *, whole: bool
) -> tuple[RegionFigure, str]:
    """The tracks, and what the footnote says of them. Without `whole`, only genes, variants and states."""
    assembly = dataset.manifest.assembly or ""
    found = tracks(dataset, view, len(model.states), with_species=whole)
    figure = RegionFigure(*view, found.states.index, found.width, model.states["group"])
    genes, source = genes_in(store, assembly, *view, parts=view.length <= WIDEST_WITH_EXONS)
    notes = (
        [f"Genes: {source}, one transcript each" + ("; none here." if genes.empty else ".")]
        if genes is not None
        else []
    )
    if genes is not None and len(genes):
        figure.add_genes(genes)
    if marks is not None:
        figure.add_variants(marks[(marks["chrom"] == view.chrom) & marks["start"].between(view.start, view.end - 1)])
    if whole:
        notes += _add_scores(store, assembly, figure)
    figure.add_states(found.states)
    notes.append(
        "Colours are inferred groups of states" + f", as shares of {found.width:,} bases" * (found.width > 1) + "."
    )
    if whole and found.bases is not None:
        table = pd.DataFrame(found.bases.states.T, found.bases.start, list(STATE_COLUMNS))
        notes.append("A letter is faint where it keeps the state.")
        figure.add_letters(table.assign(ref=np.array(list(LETTERS))[found.bases.ref]))
    if found.aligned is not None and found.matched is not None:
        order = model.species.index
        figure.add_species(found.aligned[order], found.matched[order], found.states.sum(axis=1), model.species["name"])
        notes += ["A species' shade is the mean over the bin's covered bases."] * (found.width > 1)
    return figure, " ".join(notes)


def _overview(store: Store, dataset: Dataset, model: ModelView, view: Interval) -> Iterator[Chart]:
    """The surroundings of a narrow view."""
    wide, middle = search.covered_region(dataset, view), (view.start + view.end) // 2
    if wide.length > 3 * OVERVIEW_REACH:
        wide = wide._replace(start=max(wide.start, middle - OVERVIEW_REACH), end=min(wide.end, middle + OVERVIEW_REACH))
    if wide.length > 4 * view.length:
        figure, method = _figure(store, dataset, model, wide, None, whole=False)
        title, about = f"Around it: {locus(*wide)}", allele_tables.about(dataset, model)
        yield figure.chart("surroundings", title, f"{method} The orange box is the view above.", about, view[1:])


def _gene_links(store: Store, assembly: str, view: Interval) -> Iterator[Note]:
    genes = genes_in(store, assembly, *view, parts=False)[0] if is_human(assembly) else None
    if genes is not None and 0 < len(genes) <= MOST_LINKS:
        symbols = gene_index(store).genes.index
        known = [gene for gene in genes["symbol"].unique() if gene in symbols]
        yield from [Note("Constraint of", links=[(gene, gene_link(gene)) for gene in known])] * bool(known)


def blocks(site: Site, view: View) -> Iterator[Block]:
    dataset = browsable(site.store, view["table"])
    model, shown = model_for(site.store, dataset), None
    try:
        interval, variant = search.search(site.store, dataset, view["at"])
    except InputError as error:
        yield problem(error)._replace(tone="warning")
        return
    try:
        shown = variants.shown(site, dataset, view)
    except InputError as error:
        yield problem(error)
    figure, method = _figure(site.store, dataset, model, interval, shown.table if shown else None, whole=True)
    about = allele_tables.about(dataset, model, shown.source if shown else "")
    title = f"{locus(*interval)}, {dataset.manifest.assembly}"
    yield figure.chart("region", title, method, about, (variant.start, variant.start + 1) if variant else None)
    if variant:
        yield from guarded(variants.detail(dataset, model, variant))
    yield from _overview(site.store, dataset, model, interval)
    hints = ["Drag across a plot to zoom in."]
    if dataset.manifest.kind == "alleles":
        hints.append(f"At {MOST_BINS} bases or fewer, click a letter's cell or a variant to compare its two states.")
    if not gene_models(site.store, dataset.manifest.assembly or ""):
        hints.append(f"For gene models, add them with {ADD_MODELS}.")
    yield from _gene_links(site.store, dataset.manifest.assembly or "", interval)
    yield Note(" ".join([*hints, coverage_text(dataset)]))


def moved(store: Store, dataset: Dataset, text: str, move: str) -> Interval:
    try:
        chrom, start, end = view = search.search(store, dataset, text)[0]
    except InputError:
        return search.covered_region(dataset)
    if move in ("bases", "all"):
        return (search.close_up if move == "bases" else search.covered_region)(dataset, view)
    inner, outer, half = (view.length - view.length // ZOOM) // 2, view.length * (ZOOM - 1) // 2, view.length // 2
    left, right = {"left": (-half, -half), "right": (half, half), "in": (inner, -inner), "out": (-outer, outer)}[move]
    return search.limited(dataset, Interval(chrom, start + left, end + right))


def register(app: Dash, site: Site) -> None:
    views.remember(app, "region", layout.VIEW, ["file", "assembly"])
    allele_tables.register_variants(app, site, "region")
    given = views.wires(Input, "region", ("table", "file", "assembly")) | {"analysed": State("denovo-analysed", "data")}

    @app.callback(
        Output("region-at", "value"),
        inputs={
            "_": [Input(f"region-{move}", "n_clicks") for move in layout.MOVES],
            "name": Input("region-table", "value"),
            "zoom": Input("region-zoom", "data"),
            "pick": Input("region-pick", "data"),
            "text": State("region-at", "value"),
        },
        prevent_initial_call=True,
    )
    def move(_: list[int], name: str, zoom: View | None, pick: View | None, text: str) -> Any:
        pressed, dataset = str(ctx.triggered_id).removeprefix("region-"), browsable(site.store, name)
        if pressed == "zoom" and zoom:
            chrom, start, end = zoom["points"]
            return locus(*search.limited(dataset, Interval(chrom, round(start), round(end))))
        if pressed == "pick" and pick:
            return locus(*search.search(site.store, dataset, pick["points"][0].partition(" ")[0])[0])
        if pressed in layout.MOVES:
            return locus(*moved(site.store, dataset, text, pressed))
        try:
            search.search(site.store, dataset, text)
        except InputError:
            return ""
        return no_update

    @app.callback(Output("region-view", "children"), inputs={"view": given | views.wires(Input, "region", ["at"])})
    def draw(view: View) -> Component:
        return site.render(blocks(site, view), "region-click", zoom="region-zoom")

    @app.callback(Output("region-list", "children"), inputs={"view": given})
    def list_variants(view: View) -> Component | None:
        try:
            dataset = browsable(site.store, view["table"])
            shown, model = variants.shown(site, dataset, view), model_for(site.store, dataset)
        except InputError:
            return None  # the view says why
        return site.render([variants.listing(shown, model)], upload=shown.token) if shown else None

    @app.callback(
        Output("region-drawer", "opened"),
        Output("region-drawer", "title"),
        Output("region-detail", "children"),
        Input("region-click", "data"),
        State("region-table", "value"),
        prevent_initial_call=True,
    )
    def open_variant(click: View | None, name: str) -> tuple[bool, str, Component]:
        dataset = browsable(site.store, name)
        variant = search.typed_variant(dataset, str(click["points"][0])) if click else None
        if not variant or variant.ref == variant.alt:
            raise PreventUpdate
        return True, str(variant), site.render(variants.detail(dataset, model_for(site.store, dataset), variant))
