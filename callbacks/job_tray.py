"""The tray that shows jobs on every page, and the buttons that start, cancel and dismiss them."""

from typing import Any

from dash import Dash, Input, Output, State, no_update
from dash.development.base_component import Component

from conatlas.callbacks import fetching
from conatlas.callbacks.jobs import Job
from conatlas.callbacks.memory import new_token
from conatlas.callbacks.site import Site
from conatlas.components.blocks import Note
from conatlas.components.pages import jobs as layout


def _card(job: Job) -> Component:
    if job.state == "done":
        return layout.ended(job.id, Note(job.message, "good", job.title, job.links))
    if job.state == "failed":
        return layout.ended(job.id, Note(job.message, "error", job.title))
    if job.state == "cancelled":
        return layout.ended(job.id, Note("Cancelled.", "info", job.title))
    if job.state == "queued":
        return layout.under_way(job.id, job.title, "Waiting for another job to end", fraction=0)
    step = "Stopping…" if job.stopping else job.message
    return layout.under_way(job.id, job.title, step, fraction=job.fraction)


def register(app: Dash, site: Site) -> None:
    """The tray is drawn at each change of page, after each button, and every second while a job is active."""
    fetching.register(app, site)

    @app.callback(Output("jobs-changed", "data"), Input("jobs-pressed", "data"), prevent_initial_call=True)
    def obey(pressed: dict[str, str]) -> str:
        if pressed["action"] == "fetch":
            fetching.start(site, pressed["subject"])
        elif pressed["action"] == "cancel":
            site.jobs.cancel(pressed["subject"], owner=site.is_owner())
        else:
            site.jobs.dismiss(pressed["subject"], owner=site.is_owner())
        return new_token()

    @app.callback(
        output={
            "cards": Output("jobs", "children"),
            "ticks": Output("jobs-clock", "max_intervals"),
            "active": Output("jobs-active", "data"),
            "ended": Output("jobs-ended", "data"),
        },
        inputs={
            "_": [Input("jobs-clock", "n_intervals"), Input("jobs-changed", "data"), Input("url", "data")],
            "was_active": State("jobs-active", "data"),
        },
        # On a busy server, each tick would otherwise discard the answer to the one before.
        running=[(Output("jobs-clock", "disabled"), True, False)],
    )
    def draw(_: list[Any], was_active: list[str]) -> dict[str, Any]:
        jobs = site.visible_jobs()
        active = [job.id for job in jobs if job.active]
        return {
            "cards": [_card(job) for job in jobs],
            "ticks": layout.FOR_EVER if active else 0,
            "active": no_update if active == was_active else active,
            "ended": [job.id for job in jobs if not job.active],
        }
