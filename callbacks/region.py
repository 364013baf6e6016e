"""The Region page: searching, moving, and drawing the tracks."""

import time
from collections.abc import Iterator
from typing import Any

from dash import Dash, Input, Output, State, ctx, no_update, set_props
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from conatlas.api.alleles.browser import Browser, variants_in
from conatlas.api.alleles.region_notes import closing_notes, lacking_notes, search_notes
from conatlas.api.alleles.variants import ShownVariants, cohort_variants, file_variants, two_states, variant_listing
from conatlas.callbacks import allele_tables, choices, uploads, views
from conatlas.callbacks.denovo import reading
from conatlas.callbacks.memory import frame_bytes
from conatlas.callbacks.presses import stop_if_redraw
from conatlas.callbacks.site import Site, guarded, problem
from conatlas.components.blocks import Block, Note
from conatlas.components.figures.region.states import CELL
from conatlas.components.pages import region as layout
from conatlas.components.pages.controls import Form, View
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alleles import search
from conatlas.pipeline.conshmm.alleles.anywhere import find_view, search_text, without_margins
from conatlas.pipeline.conshmm.alleles.region import Interval
from conatlas.pipeline.conshmm.alleles.simulate import example_view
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
    if shown and len(shown.table) and variants_in(shown, interval).empty:
        yield Note("None of the variants is in this view. Click one in the table below to go there.")
    marked = variant or _picked_variant(view.get("pick"), shown, interval)
    yield browser.chart(interval, marked, shown)
    yield from lacking_notes(site.store, dataset, interval)
    if marked and browser.model and (variant or dataset.manifest.kind == "alleles"):
        yield from guarded(two_states(dataset, browser.model, marked))
    yield from browser.surroundings(interval)
    yield from closing_notes(site.store, dataset, interval)


def _picked_variant(pick: View | None, shown: ShownVariants | None, interval: Interval) -> search.Variant | None:
    """The one last clicked in the table, as long as it is among those in view."""
    if not pick or not shown:
        return None
    site = pick["points"][0]
    in_view = variants_in(shown, interval)
    starts = in_view["start"][in_view["site"] == site]
    if starts.empty:
        return None
    _, _, alleles = site.partition(" ")
    ref, _, alt = alleles.partition(">")
    return search.Variant(interval.chrom, int(starts.iloc[0]), ref, alt)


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
    if move == "bases":
        view = without_margins(store, dataset, text, view)
    return search_text(chosen, dataset, search.moved(dataset, view, move))


def drawer_variant(store: Store, name: str, text: str, clicked: str) -> tuple[Dataset, search.Variant] | None:
    """The data set in view and the substitution that was clicked or linked to. None if it has no two states."""
    try:
        dataset = find_view(store, browsable(store, name), text).dataset
    except InputError:
        return None  # the view says why
    variant = search.typed_variant(dataset, clicked)
    if not variant or not variant.chrom or variant.ref == variant.alt or not has_states(dataset):
        return None
    return dataset, variant


def register(app: Dash, site: Site) -> None:
    """Every move rewrites the search box, and the box draws the view, so the URL always holds it."""
    views.remember(app, "region", layout.VIEW, ["file", "assembly"])
    allele_tables.register_variants(app, site, "region")
    given = views.wires(Input, "region", ("table", "file", "assembly")) | {"analysed": State("denovo-analysed", "data")}

    @app.callback(
        Output("region-at", "value"),
        inputs={
            "clicks": [Input(f"region-{move}", "n_clicks") for move in layout.MOVES],
            "example": Input("region-example", "n_clicks"),
            "name": Input("region-table", "value"),
            "zoom": Input("region-zoom", "data"),
            "pick": Input("region-pick", "data"),
            "text": State("region-at", "value"),
        },
        prevent_initial_call=True,
    )
    def move(clicks: list[int], example: int, name: str, zoom: View | None, pick: View | None, text: str) -> Any:
        stop_if_redraw()
        pressed = str(ctx.triggered_id).removeprefix("region-")
        chosen = browsable(site.store, name)
        if pressed == "zoom" and zoom:
            chrom, start, end = zoom["points"]
            dataset = find_view(site.store, chosen, text).dataset
            return search_text(chosen, dataset, search.limited(dataset, Interval(chrom, round(start), round(end))))
        if pressed == "pick" and pick:
            position, _, _ = pick["points"][0].partition(" ")  # without the alleles, which must not go into the URL
            return search_text(chosen, chosen, search.search(site.store, chosen, position).view)
        if pressed == "example":
            try:
                return search_text(chosen, chosen, example_view(chosen))
            except InputError:
                return no_update  # the button's own callback says why
        if pressed in layout.MOVES:
            return after_move(site.store, chosen, text, pressed)
        try:  # another data set was chosen, which may not cover the place
            is_covered = find_view(site.store, chosen, text).dataset.name == chosen.name
        except InputError:
            is_covered = False
        return no_update if is_covered else ""

    place = {"at": Input("region-at", "value"), "pick": Input("region-pick", "data")}

    @app.callback(Output("region-view", "children"), inputs={"view": given | place})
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
        Output("region-cell", "value"),
        Input("region-click", "data"),
        Input("region-drawer", "opened"),
        State("region-cell", "value"),
        State("region-table", "value"),
        State("region-at", "value"),
    )
    def drawer(click: View | None, is_open: object, cell: str, name: str, text: str) -> tuple[Any, Any, Any, Any]:
        """A cell is in the link while it is open. An uploaded variant never is."""
        if list(ctx.triggered_prop_ids.values()) == ["region-drawer"]:
            return no_update, no_update, no_update, no_update if is_open else ""
        clicked = str(click["points"][0]) if click else CELL + (cell or "")
        if clicked.startswith("gene/"):
            set_props("go", {"data": {"path": clicked, "at": time.time()}})
            return no_update, no_update, no_update, no_update
        found = drawer_variant(site.store, name, text, clicked.removeprefix(CELL)) if clicked != CELL else None
        if not found:
            raise PreventUpdate
        dataset, variant = found
        detail = site.render(two_states(dataset, model_for(site.store, dataset), variant))
        return True, str(variant), detail, str(variant) if clicked.startswith(CELL) else ""
