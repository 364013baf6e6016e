"""The buttons that download, wherever a note or the Data page has a place for one."""

import threading
from functools import partial
from pathlib import Path
from typing import Any

from dash import MATCH, Dash, Input, Output
from dash.development.base_component import Component

from conatlas.callbacks.apart import run_apart
from conatlas.callbacks.gene import warm_up
from conatlas.callbacks.jobs import Job, Links, Outcome
from conatlas.callbacks.site import Site
from conatlas.components.links import link
from conatlas.components.pages import jobs as layout
from conatlas.data.errors import InputError, some
from conatlas.data.store import Store
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.datasets.atlas import stored
from conatlas.pipeline.datasets.atlas.catalogue import EVERY_CHROMOSOME, AlignmentFolder, Choice
from conatlas.pipeline.datasets.fetch import OFFERS, PUBLISHED, FetchReport, configured_mirror, fetch

# It is small. Anything else could fill the owner's disk, so it takes the token.
FOR_ANYONE = PUBLISHED


def refusal(site: Site, name: str) -> str:
    """Why this visitor cannot start the download, and what to do instead. Empty if they can."""
    if not site.writable:
        return f"This server is read-only. Ask its owner to run `conatlas fetch {name}`."
    if name != FOR_ANYONE and not site.is_owner():
        return "To fetch it, open the link that `conatlas serve` printed, in another tab."
    return ""


def start(site: Site, name: str, choice: Choice = EVERY_CHROMOSOME) -> Job:
    """Download one of `OFFERS` in the background. `choice` is the part of an alignment to take."""
    if name not in OFFERS:
        raise InputError("There is no such download. Choose one on the Data page.")
    if why := refusal(site, name):
        raise InputError(why)
    store = Store(site.store.root)  # the whole store, so that no hidden data set is overwritten
    alignment = OFFERS[name].alignment
    fetch_it = partial(_fetch, store.root, name, choice)

    def work(progress: Progress) -> Outcome:
        report = run_apart(fetch_it, progress) if alignment else fetch_it(progress)
        if report.added:  # beside the job, whose outcome does not depend on it
            threading.Thread(target=warm_up, args=[store], daemon=True).start()
        added = [f"Added {some(report.added)}."] if report.added else []
        if report.failed:
            raise InputError(" ".join([*added, *report.problems()]))
        sentences = [*(added or ["The store has it already."]), *report.notes]
        return Outcome(" ".join(sentences), _links(alignment, choice) if alignment else ())

    return site.jobs.start(_key(name), OFFERS[name].title, work, private=name != FOR_ANYONE)


def _fetch(root: Path, name: str, choice: Choice, progress: Progress) -> FetchReport:
    return fetch(Store(root), configured_mirror(), progress, names=(name,), choice=choice)


def _links(alignment: AlignmentFolder, choice: Choice) -> Links:
    names = stored.dataset_names(alignment, choice)
    table = names.get("alleles", names["segmentation"])
    return [("See its states", link("states", model=alignment.model_name)), ("Browse it", link("region", table=table))]


def is_running(site: Site, name: str) -> bool:
    """Whether this visitor can see a job that is fetching it."""
    return any(job.key == _key(name) and job.active for job in site.visible_jobs())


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
    if is_running(site, name):
        return layout.advice("Fetching…" if brief else f"Fetching {what}. You can leave this page meanwhile.")
    return layout.fetch_button(name, f"Fetch {what}", brief=brief)


def register(app: Dash, site: Site) -> None:
    """Fill each place for a button when it appears, and again when a job starts or ends."""
    place = {"offer": MATCH, "brief": MATCH, "place": MATCH}

    @app.callback(Output(place, "children"), Input(place, "id"), Input("jobs-active", "data"))
    def fill(identity: dict[str, Any], _: list[str]) -> Component:
        return button(site, identity["offer"], brief=identity["brief"])
