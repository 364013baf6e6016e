"""The Data page."""

from collections.abc import Iterator
from typing import Any

from dash import Dash, Input, Output, State, set_props
from dash.development.base_component import Component

from conatlas.api.states.models import import_states
from conatlas.api.store import dataset_table
from conatlas.callbacks import fetching, uploads, views, whole_genomes
from conatlas.callbacks.jobs import Job, Outcome
from conatlas.callbacks.presses import stop_if_redraw
from conatlas.callbacks.site import NEEDS_TOKEN, READ_ONLY, Site, problem
from conatlas.components.blocks import Block, Column, Listing, Note
from conatlas.components.links import link
from conatlas.components.pages import data as layout
from conatlas.components.pages.controls import Form, View, options
from conatlas.components.panels import note
from conatlas.data.errors import InputError
from conatlas.data.store import Store
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.datasets.fetch import OFFERS
from conatlas.pipeline.io.source import MAX_FILE_BYTES

FIELDS = ("name", "assembly", "alignment", "organism", "keep_order", "replace")
COLUMNS = [Column(field, field.capitalize()) for field in ("name", "kind", "title", "source", "licence", "citation")]


def page(site: Site, visit: views.Visit) -> list[Component]:
    """The list of data sets, with the controls that this visitor may use."""
    view = whole_genomes.known_view(_without_spent_files(site, visit.view(layout.VIEW)))
    form = Form("data", view, MAX_FILE_BYTES)
    alignments = {name: alignment.title for name, alignment in whole_genomes.ALIGNMENTS.items()}
    downloads = [
        layout.Download(name, offer.title, fetching.maker(name), offer.megabytes, offer.is_in(site.store))
        for name, offer in OFFERS.items()
        if not offer.alignment
    ]
    if not site.writable:
        return layout.layout(form, downloads, alignments, Note(READ_ONLY))
    return layout.layout(form, downloads, alignments, None if site.is_owner() else Note(NEEDS_TOKEN))


def _without_spent_files(site: Site, view: View) -> View:
    """An import that succeeds drops its files. With the model's file, what was typed for it goes too."""
    spent = [
        key
        for key in layout.MODEL_FILES
        if (token := (view.get(key) or {}).get("token")) and site.uploads.get(token) is None
    ]
    if "model_file" in spent:
        spent += FIELDS
    return {key: value for key, value in view.items() if key not in spent}


def _contents(store: Store) -> Iterator[Block]:
    _, problems = store.scan()
    for name, cause in problems.items():
        yield Note(cause, "error", name)
    table = dataset_table(store)
    table["kind"] = table["kind"].str.replace("_", " ")
    yield Listing(f"{len(table)} data sets", table, COLUMNS)


def _with_parts(name: str, parts: list[str]) -> str:
    return f"{name} (with {', '.join(parts)})" if parts else name


def _start_import(site: Site, form: View, receipts: View) -> Job:
    effects: list[str] = []
    store = site.changeable_store(effects.append)
    if not receipts["model_file"]:
        raise InputError("Choose the model or emissions file first.")
    files = {key: uploads.held(site, receipt) for key, receipt in receipts.items() if receipt}
    name = form["name"].strip()

    def work(progress: Progress) -> Outcome:
        model = import_states(
            files["model_file"],
            assembly=form["assembly"].strip(),
            name=name,
            tree=files.get("tree"),
            enrichments=files.get("enrichments"),
            segmentation=files.get("segmentation"),
            alignment=form["alignment"].strip(),
            organism=form["organism"].strip(),
            keep_order=form["keep_order"],
            replace=form["replace"],
            progress=progress,
            store=store,
        )
        for key in files:
            site.uploads.drop(receipts[key]["token"])  # or they would go into the next import too
        message = " ".join([f"Imported {model.name} ({model.title}).", *effects])
        return Outcome(message, [(f"Open {model.name}", link("states", model=model.name))])

    title = f"Import of {name or files['model_file'].name}"
    return site.jobs.start(title, title, work)


def _remove(site: Site, name: str) -> Iterator[Block]:
    effects: list[str] = []
    store = site.changeable_store(effects.append)
    datasets, _ = store.scan()
    if any(dataset.name == name and dataset.manifest.origin == "bundled" for dataset in datasets):
        raise InputError(f"“{name}” is bundled, and the dashboard needs it.")
    store.remove(name)
    yield Note(" ".join([f"Removed {name}.", *effects]), "good")


def register(app: Dash, site: Site) -> None:
    """Connect the buttons that import and remove. The list is drawn again after each one's message."""
    whole_genomes.register(app, site)
    views.remember(app, "data", layout.VIEW, [*layout.MODEL_FILES, *FIELDS])
    for key in layout.MODEL_FILES:
        uploads.register_zone(app, site, f"data-{key}")

    def message() -> Output:
        return Output("data-message", "children", allow_duplicate=True)

    @app.callback(Output("data-list", "children"), Output("data-chosen", "data"), Input("data-message", "children"))
    def show(_: Any) -> tuple[Component, Any]:
        datasets, problems = site.store.scan()
        names = [*(dataset.name for dataset in datasets if dataset.manifest.origin != "bundled"), *problems]
        parts = site.store.parts()
        removable = {name: _with_parts(name, parts.get(name, [])) for name in names}
        return site.render(_contents(site.store)), options(removable)

    @app.callback(
        message(),
        inputs={
            "_": Input("data-import", "n_clicks"),
            "form": views.wires(State, "data", FIELDS),
            "receipts": {key: State(f"data-{key}", "data") for key in layout.MODEL_FILES},
        },
        prevent_initial_call=True,
    )
    def import_upload(_: int, form: View, receipts: View) -> Component | None:
        stop_if_redraw()
        try:
            job = _start_import(site, form, receipts)
        except InputError as error:
            return note(problem(error))
        set_props("jobs-changed", {"data": job.id})
        return None

    app.clientside_callback(
        "(_, name) => [Boolean(name), `Remove ${name} and any parts of it from the store? This cannot be undone.`]",
        Output("data-confirm", "displayed"),
        Output("data-confirm", "message"),
        Input("data-remove", "n_clicks"),
        State("data-chosen", "value"),
        prevent_initial_call=True,
    )

    @app.callback(
        message(),
        Output("data-chosen", "value"),
        Input("data-confirm", "submit_n_clicks"),
        State("data-chosen", "value"),
        prevent_initial_call=True,
    )
    def remove(_: int, name: str) -> tuple[Component, None]:
        stop_if_redraw()
        return site.render(_remove(site, name)), None
