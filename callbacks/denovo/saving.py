"""Taking an analysis away: downloads, and saving an upload as a cohort."""

import io
import zipfile
from collections.abc import Iterator
from typing import Any

from dash import Dash, Input, Output, State, ctx, dcc, no_update
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from conatlas.api.denovo import outputs
from conatlas.callbacks import choices, views
from conatlas.callbacks.denovo import reading
from conatlas.callbacks.site import Site, problem
from conatlas.callbacks.uploads import held
from conatlas.components.blocks import Block, Note
from conatlas.components.pages.controls import View
from conatlas.components.panels import as_controls, note
from conatlas.data.errors import InputError
from conatlas.data.tsv import to_tsv
from conatlas.pipeline.denovo.stored import save_study

BUTTONS = ("report", "all", "rows")


def download(site: Site, form: View, asked: View, what: str) -> dict[str, Any]:
    if what == "rows" and not (results := reading.results(site, form)).bare:
        return dcc.send_string(to_tsv(results.cases.rows), "rows.tsv")
    answers = reading.answers(site, form, asked, every_class=True)
    if what == "rows":
        return dcc.send_string(to_tsv(answers.states.rows), "state_rows.tsv")
    if what == "report":
        return dcc.send_string(outputs.report(answers, as_controls), "report.html")
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, parts in outputs.files(answers, as_controls):
            archive.writestr(name, "".join(parts))
    return dcc.send_bytes(packed.getvalue(), "de-novo-analysis.zip")


def _save(site: Site, form: View, name: str, *, replace: bool) -> Iterator[Block]:
    effects: list[str] = []
    store = site.changeable_store(effects.append)
    study = reading.results(site, form).study
    saved = save_study(store, name.strip(), study, held(site, form["file"]), overwrite=replace)
    yield Note(" ".join([f"Saved as {' and '.join(dataset.name for dataset in saved)}.", *effects]), "good")


def register(app: Dash, site: Site) -> None:
    @app.callback(
        output=[Output("denovo-download", "data"), Output("denovo-message", "children", allow_duplicate=True)],
        inputs={
            "clicks": [Input(f"denovo-get-{what}", "n_clicks") for what in BUTTONS],
            "form": State("denovo-analysed", "data"),
            "asked": views.wires(State, "denovo", reading.QUESTIONS),
        },
        running=[(Output(f"denovo-get-{what}", "disabled"), True, False) for what in BUTTONS],
        prevent_initial_call=True,
    )
    def send(clicks: list[int | None], form: View, asked: View) -> list[Any]:
        if not any(clicks):
            raise PreventUpdate
        try:
            return [download(site, form, asked, str(ctx.triggered_id).removeprefix("denovo-get-")), no_update]
        except InputError as error:
            return [no_update, note(problem(error))]

    app.clientside_callback(
        "(clicks) => [Boolean(clicks), null]",
        Output("denovo-save-dialog", "opened"),
        Output("denovo-saved", "children", allow_duplicate=True),
        Input("denovo-save-open", "n_clicks"),
        prevent_initial_call=True,
    )

    @app.callback(
        Output("denovo-saved", "children"),
        Output("denovo-cohort", "data"),
        Output("denovo-compare", "data"),
        Input("denovo-save", "n_clicks"),
        State("denovo-analysed", "data"),
        State("denovo-save-name", "value"),
        State("denovo-save-replace", "checked"),
        prevent_initial_call=True,
    )
    def save(_: int, form: View, name: str, replace: bool) -> tuple[Component, Any, Any]:
        message = site.render(_save(site, form, name, replace=replace))
        cohorts = choices.datasets(site.store, "cohort")
        return message, cohorts, cohorts
