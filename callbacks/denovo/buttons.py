"""The buttons above the results: the three downloads, and saving an upload as a cohort."""

from collections.abc import Iterator
from typing import Any

from dash import Dash, Input, Output, State, ctx, no_update
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate
from flask import Response, request

from conatlas.api.denovo import outputs
from conatlas.callbacks import choices, views
from conatlas.callbacks.denovo import reading
from conatlas.callbacks.memory import new_token
from conatlas.callbacks.presses import stop_if_redraw
from conatlas.callbacks.site import Site, problem
from conatlas.callbacks.uploads import held
from conatlas.components.blocks import Block, Note
from conatlas.components.pages.controls import View
from conatlas.components.panels import as_controls, note
from conatlas.data.errors import InputError
from conatlas.data.tsv import tsv_parts
from conatlas.pipeline.denovo.stored import save_study

DOWNLOADS = ("report", "all", "rows")


def register(app: Dash, site: Site) -> None:
    """Connect the download buttons, and the dialog for saving."""
    _register_downloads(app, site)
    _register_saving(app, site)


def _file(site: Site, form: View, tab_controls: View, button: str) -> tuple[str, bytes]:
    """Its name and its content."""
    if button == "rows":
        base = reading.base_analysis(site, form)  # a fault in a tab's controls must not withhold the ledger
        if not base.bare:
            return "rows.tsv", outputs.encoded(tsv_parts(base.cases.rows))
    analysis = reading.with_further_tests(site, form, tab_controls, every_class=True)
    if button == "rows":
        return "state_rows.tsv", outputs.encoded(tsv_parts(analysis.states.rows))
    if button == "report":
        return outputs.REPORT, outputs.report(analysis, as_controls)
    return "de-novo-analysis.zip", outputs.zipped(analysis, as_controls)


def _register_downloads(app: Dash, site: Site) -> None:
    @app.callback(
        output=[Output("denovo-download", "data"), Output("denovo-message", "children", allow_duplicate=True)],
        inputs={
            "clicks": [Input(f"denovo-get-{button}", "n_clicks") for button in DOWNLOADS],
            "form": State("denovo-analysed", "data"),
            "tab_controls": views.wires(State, "denovo", reading.TAB_CONTROLS),
        },
        running=[(Output(f"denovo-get-{button}", "disabled"), True, False) for button in DOWNLOADS],
        prevent_initial_call=True,
    )
    def send(clicks: list[int | None], form: View, tab_controls: View) -> list[Any]:
        if not any(clicks):
            raise PreventUpdate
        button = str(ctx.triggered_id).removeprefix("denovo-get-")
        try:
            name, content = _file(site, form, tab_controls, button)
        except InputError as error:
            return [no_update, note(problem(error))]
        upload = form["file"]["token"] if form["file"] else ""  # so that the file goes when the upload does
        token = site.downloads.put(content, len(content), new_token() + upload)
        return [{"name": name, "token": token}, no_update]

    # The file goes apart from the callback's answer, in which it would be copied five times as text.
    app.clientside_callback(
        "(file) => atlas.collect(file)", Input("denovo-download", "data"), prevent_initial_call=True
    )

    @app.server.post("/download")
    def collect() -> Response:
        content = site.downloads.take(request.get_data(as_text=True))
        if content is None:
            return Response("No such file is waiting.", 404, mimetype="text/plain")
        return Response(content, mimetype="application/octet-stream")


def _save(site: Site, form: View, name: str, *, replace: bool) -> Iterator[Block]:
    side_effects: list[str] = []
    store = site.changeable_store(side_effects.append)
    study = reading.base_analysis(site, form).study
    saved = save_study(store, name.strip(), study, held(site, form["file"]), replace=replace)
    names = " and ".join(dataset.name for dataset in saved)
    yield Note(" ".join([f"Saved as {names}.", *side_effects]), "good")


def _register_saving(app: Dash, site: Site) -> None:
    app.clientside_callback(
        "(clicks) => [Boolean(clicks), null]",
        Output("denovo-save-dialog", "opened"),
        Output("denovo-saved", "children", allow_duplicate=True),
        Input("denovo-save-open", "n_clicks"),
        prevent_initial_call=True,
    )

    @app.callback(
        output=[Output("denovo-saved", "children"), Output("denovo-cohort", "data"), Output("denovo-compare", "data")],
        inputs={
            "_": Input("denovo-save", "n_clicks"),
            "form": State("denovo-analysed", "data"),
            "name": State("denovo-save-name", "value"),
            "replace": State("denovo-save-replace", "checked"),
        },
        prevent_initial_call=True,
    )
    def save(*, _: int, form: View, name: str, replace: bool) -> tuple[Component, Any, Any]:
        stop_if_redraw()
        message = site.render(_save(site, form, name, replace=replace))
        cohorts = choices.datasets(site.store, "cohort")
        return message, cohorts, cohorts
