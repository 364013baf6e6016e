"""The Region page: searching, moving, and drawing the tracks."""

import time
from collections.abc import Iterator
from typing import Any

from dash import Dash, Input, Output, State, ctx, no_update, set_props
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from conatlas.api.alleles.browser import Browser
from conatlas.api.alleles.region_notes import closing_notes, lacking_notes, search_notes
from conatlas.api.alleles.variants import ShownVariants, cohort_variants, file_variants, two_states, variant_listing
from conatlas.callbacks import allele_tables, choices, uploads, views
from conatlas.callbacks.denovo import reading
from conatlas.callbacks.memory import frame_bytes
from conatlas.callbacks.site import Site, guarded, problem
from conatlas.components.blocks import Block
from conatlas.components.pages import region as layout
from conatlas.components.pages.controls import Form, View
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alleles import search
from conatlas.pipeline.conshmm.alleles.anywhere import find_view, search_text
from conatlas.pipeline.conshmm.alleles.region import Interval
from conatlas.pipeline.conshmm.alleles.tables import browsable, has_states, model_for, with_states
from conatlas.pipeline.core.assemblies import on_assembly
from conatlas.pipeline.genome.exome import BUILDS, exome
from conatlas.pipeline.genome.variants.reading import uploaded_variants
from conatlas.pipeline.io.source import MAX_FILE_BYTES


def page(site: Site, visit: views.Visit) -> list[Component]:
    """The controls, as the link sets them."""
    view = visit.view(layout.VIEW)
    offered = [*with_states(site.store), *(exome(site.store, build).dataset for build in reversed(BUILDS))]
    tables = allele_tables.table_options(offered, view["table"])
    if not view["table"]:
        view["table"] = offered[0].name
    return layout.layout(Form("region", view, MAX_FILE_BYTES), tables, choices.assemblies(site.store))


def blocks(site: Site, view: View) -> Iterator[Block]:
    """The main panel. Variants that cannot be read cost only their own track."""
    chosen = browsable(site.store, view["table"])
    try:
        dataset, interval, variant = find_view(site.store, chosen, view["at"])
    except InputError as error:
        yield problem(error)._replace(tone="warning")
        return
    browser = Browser(site.store, dataset)
    yield from search_notes(site.store, dataset, view["at"], variant)
    try:
        shown = _shown_variants(site, dataset, view)
    except InputError as error:
        shown = None
        yield problem(error)
    yield browser.chart(interval, variant, shown)
    yield from lacking_notes(site.store, dataset, interval)
    if variant and browser.model:
        yield from guarded(two_states(dataset, browser.model, variant))
    yield from browser.surroundings(interval)
    yield from closing_notes(site.store, dataset, interval)


def _shown_variants(site: Site, dataset: Dataset, view: View) -> ShownVariants | None:
    """This page's upload, else the mutations last analysed on the De novo page, if they are of this assembly."""
    key = ["region", dataset.name, dataset.stamp]
    receipt = view["file"]
    if receipt:
        source = uploads.held(site, receipt)
        assembly = view["assembly"] or ""
        return site.remembered(
            [*key, receipt["token"], assembly],
            lambda: file_variants(site.store, dataset, uploaded_variants(source), assembly),
            _size,
        )
    form = view["analysed"]
    if form:
        return site.remembered([*key, form, site.versions()], lambda: _analysed_variants(site, dataset, form), _size)
    return None


def _analysed_variants(site: Site, dataset: Dataset, form: View) -> ShownVariants | None:
    cohort = reading.base_analysis(site, form).study.cases
    if not on_assembly([dataset], cohort.assembly or ""):
        return None
    return cohort_variants(dataset, cohort.entries, cohort.title)


def _size(shown: ShownVariants | None) -> int:
    return frame_bytes(shown.table) if shown else 0


def _upload_token(view: View) -> str:
    """Of the upload that the shown variants came from. A stored cohort has none."""
    if view["file"]:
        return view["file"]["token"]
    form = view["analysed"]
    return "" if form["cohort"] else form["file"]["token"]


def after_move(store: Store, chosen: Dataset, text: str, move: str) -> str:
    """The next search. From one that finds nothing, any move leads back to the chosen data, as "all" always does."""
    try:
        dataset, view, _ = find_view(store, chosen, text)
    except InputError:
        return search_text(chosen, chosen, search.covered_region(chosen))
    if move == "all" and dataset.name != chosen.name:
        return search_text(chosen, chosen, search.covered_region(chosen))
    return search_text(chosen, dataset, search.moved(dataset, view, move))


def register(app: Dash, site: Site) -> None:
    """Every move rewrites the search box, and the box draws the view, so the URL always holds it."""
    views.remember(app, "region", layout.VIEW, ["file", "assembly"])
    allele_tables.register_variants(app, site, "region")
    given = views.wires(Input, "region", ("table", "file", "assembly")) | {"analysed": State("denovo-analysed", "data")}

    @app.callback(
        Output("region-at", "value"),
        inputs={
            "clicks": [Input(f"region-{move}", "n_clicks") for move in layout.MOVES],
            "name": Input("region-table", "value"),
            "zoom": Input("region-zoom", "data"),
            "pick": Input("region-pick", "data"),
            "text": State("region-at", "value"),
        },
        prevent_initial_call=True,
    )
    def move(clicks: list[int], name: str, zoom: View | None, pick: View | None, text: str) -> Any:
        pressed = str(ctx.triggered_id).removeprefix("region-")
        chosen = browsable(site.store, name)
        if pressed == "zoom" and zoom:
            chrom, start, end = zoom["points"]
            dataset = find_view(site.store, chosen, text).dataset
            return search_text(chosen, dataset, search.limited(dataset, Interval(chrom, round(start), round(end))))
        if pressed == "pick" and pick:
            position, _, _ = pick["points"][0].partition(" ")  # without the alleles, which must not go into the URL
            return search_text(chosen, chosen, search.search(site.store, chosen, position).view)
        if pressed in layout.MOVES:
            return after_move(site.store, chosen, text, pressed)
        try:  # another data set was chosen, which may not cover the place
            is_covered = find_view(site.store, chosen, text).dataset.name == chosen.name
        except InputError:
            is_covered = False
        return no_update if is_covered else ""

    @app.callback(Output("region-view", "children"), inputs={"view": given | views.wires(Input, "region", ["at"])})
    def draw(view: View) -> Component:
        return site.render(blocks(site, view), click="region-click", zoom="region-zoom")

    @app.callback(Output("region-list", "children"), inputs={"view": given})
    def list_variants(view: View) -> Component | None:
        try:
            dataset = browsable(site.store, view["table"])
            shown = _shown_variants(site, dataset, view)
            model = Browser(site.store, dataset).model
        except InputError:
            return None  # the view says why
        return site.render([variant_listing(shown, model)], upload=_upload_token(view)) if shown else None

    @app.callback(
        Output("region-drawer", "opened"),
        Output("region-drawer", "title"),
        Output("region-detail", "children"),
        Input("region-click", "data"),
        State("region-table", "value"),
        State("region-at", "value"),
        prevent_initial_call=True,
    )
    def open_clicked(click: View | None, name: str, text: str) -> tuple[Any, Any, Any]:
        clicked = str(click["points"][0]) if click else ""
        if clicked.startswith("gene/"):
            set_props("go", {"data": {"path": clicked, "at": time.time()}})
            return no_update, no_update, no_update
        dataset = find_view(site.store, browsable(site.store, name), text).dataset
        variant = search.typed_variant(dataset, clicked)
        if not variant or variant.ref == variant.alt or not has_states(dataset):
            raise PreventUpdate
        return True, str(variant), site.render(two_states(dataset, model_for(site.store, dataset), variant))
