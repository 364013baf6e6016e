"""The buttons that download, wherever a note or the Data page has a place for one."""

import threading
from typing import Any

from dash import MATCH, Dash, Input, Output
from dash.development.base_component import Component

from conatlas.callbacks.gene import warm_up
from conatlas.callbacks.jobs import Job
from conatlas.callbacks.site import Site
from conatlas.components.pages import jobs as layout
from conatlas.data.errors import InputError, some
from conatlas.data.store import Store
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.datasets.fetch import OFFERS, PUBLISHED, configured_mirror, fetch

# It is small. Anything else could fill the owner's disk, so it takes the token.
FOR_ANYONE = PUBLISHED


def refusal(site: Site, name: str) -> str:
    """Why this visitor cannot start the download, and what to do instead. Empty if they can."""
    if not site.writable:
        return f"This server is read-only. Ask its owner to run `conatlas fetch {name}`."
    if name != FOR_ANYONE and not site.is_owner():
        return "To fetch it, open the link that `conatlas serve` printed, in another tab."
    return ""


def start(site: Site, name: str) -> Job:
    """Download one of `OFFERS` in the background."""
    if name not in OFFERS:
        raise InputError("There is no such download. Choose one on the Data page.")
    if why := refusal(site, name):
        raise InputError(why)
    store = Store(site.store.root)  # the whole store, so that no hidden data set is overwritten

    def work(progress: Progress) -> str:
        report = fetch(store, configured_mirror(), progress, names=(name,))
        if report.added:  # beside the job, whose outcome does not depend on it
            threading.Thread(target=warm_up, args=[store], daemon=True).start()
        added = [f"Added {some(report.added)}."] if report.added else []
        if report.failed:
            raise InputError(" ".join([*added, *report.problems()]))
        return added[0] if added else "The store has it already."

    return site.jobs.start(_key(name), OFFERS[name].title, work, private=name != FOR_ANYONE)


def maker(name: str) -> str:
    """From whom this server would get it."""
    return "the mirror folder" if configured_mirror() else OFFERS[name].maker


def _key(name: str) -> str:
    return f"fetch {name}"


def button(site: Site, name: str, *, brief: bool = False) -> Component:
    """The button, or else what to do. It is `brief` in a list that gives the title, the maker and the size."""
    offer = OFFERS[name]
    what = f"{offer.title} from {maker(name)} ({layout.size(offer.megabytes)})"
    if why := refusal(site, name):
        return layout.advice(why if brief else f"That needs {what}. {why}")
    if any(job.key == _key(name) and job.active for job in site.visible_jobs()):
        return layout.advice("Fetching…" if brief else f"Fetching {what}. You can leave this page meanwhile.")
    return layout.fetch_button(name, f"Fetch {what}", brief=brief)


def register(app: Dash, site: Site) -> None:
    """Fill each place for a button when it appears, and again when a job starts or ends."""
    place = {"offer": MATCH, "brief": MATCH, "place": MATCH}

    @app.callback(Output(place, "children"), Input(place, "id"), Input("jobs-active", "data"))
    def fill(identity: dict[str, Any], _: list[str]) -> Component:
        return button(site, identity["offer"], brief=identity["brief"])
