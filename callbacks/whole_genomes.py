"""The Data page's card that gives a genome its conservation states."""

from typing import Any

from dash import Dash, Input, Output, State, no_update, set_props
from dash.development.base_component import Component

from conatlas.callbacks import fetching, views
from conatlas.callbacks.presses import stop_if_redraw
from conatlas.callbacks.site import Site, problem
from conatlas.components.pages import data as layout
from conatlas.components.pages.controls import View
from conatlas.components.panels import note
from conatlas.data.errors import InputError, some
from conatlas.data.store import Store
from conatlas.pipeline.datasets.atlas import catalogue, stored
from conatlas.pipeline.datasets.atlas.catalogue import AlignmentFolder, Choice
from conatlas.pipeline.datasets.fetch import configured_mirror

ALIGNMENTS = {alignment.name: alignment for alignment in catalogue.ALIGNMENTS}


def known_view(view: View) -> View:
    """The view, with the default in place of what a link got wrong, and of what its alignment does not offer."""
    genome = view["genome"] if view["genome"] in ALIGNMENTS else layout.VIEW["genome"]
    alignment = ALIGNMENTS[genome]
    chromosomes = [chrom for chrom in alignment.chromosome_lengths if chrom in (view["chromosomes"] or ())]
    extent = view["extent"] if view["extent"] in _extents(alignment) else layout.VIEW["extent"]
    return {**view, "genome": genome, "chromosomes": chromosomes, "extent": extent}


def _extents(alignment: AlignmentFolder) -> list[str]:
    return [extent for extent in layout.EXTENTS if extent != "exons" or alignment.published_model]


def _asked_for(view: View) -> tuple[AlignmentFolder, Choice]:
    view = known_view(view)
    extent = view["extent"]
    choice = Choice(tuple(view["chromosomes"]), scaffolds=extent == "scaffolds", exons_only=extent == "exons")
    return ALIGNMENTS[view["genome"]], choice


def _plan(store: Store, alignment: AlignmentFolder, choice: Choice) -> str:
    """What a press would do, with its size and time."""
    done = stored.done_sequences(store, alignment, choice)
    to_do = [chrom for chrom in alignment.chromosome_lengths if choice.takes(chrom) and chrom not in done]
    has_all = stored.is_complete(store, alignment, choice) or (choice.chromosomes and not to_do)
    if has_all and not choice.scaffolds:
        return "✓ In the store."
    if has_all:
        return "The chromosomes are in the store. Adds the scaffolds that it lacks."

    learns = not alignment.published_model and stored.stored_model(store, alignment) is None
    action = "Learns the states, segments the genome and lays its genes over it."
    if alignment.published_model:
        action = "Applies the published model and makes the allele table. Each chromosome can be used once it is done."
    megabytes = catalogue.megabytes(alignment, Choice(tuple(to_do)))
    cost = catalogue.cost_text(alignment, megabytes, learns=learns, downloads=not configured_mirror())
    return f"{action} {cost} Done so far: {some(done)}." if done else f"{action} {cost}"


def register(app: Dash, site: Site) -> None:
    """Keep the card's choices and its estimate in step, and start the job."""

    @app.callback(
        output={
            "chromosomes": Output("data-chromosomes", "data"),
            "is_fixed": Output("data-chromosomes", "disabled"),
            "extents": Output("data-extent", "data"),
            "view": views.wires(Output, "data", ("chromosomes", "extent")),
            "plan": Output("data-plan", "children"),
            "is_barred": Output("data-fetch", "disabled"),
        },
        inputs={"view": views.wires(Input, "data", layout.VIEW), "_": Input("jobs-active", "data")},
    )
    def show(view: View, _: list[str]) -> dict[str, Any]:
        alignment, choice = _asked_for(view)
        known = known_view(view)
        barred = fetching.refusal(site, alignment.name)
        if fetching.is_running(site, alignment.name):
            barred = "Fetching… You can leave this page meanwhile."
        return {
            "chromosomes": list(alignment.chromosome_lengths),
            "is_fixed": not alignment.chromosome_lengths,
            "extents": layout.extent_options(_extents(alignment)),
            "view": {key: no_update if known[key] == view[key] else known[key] for key in ("chromosomes", "extent")},
            "plan": f"{_plan(site.store, alignment, choice)} {barred}",
            "is_barred": bool(barred),
        }

    @app.callback(
        Output("data-message", "children", allow_duplicate=True),
        inputs={"_": Input("data-fetch", "n_clicks"), "view": views.wires(State, "data", layout.VIEW)},
        prevent_initial_call=True,
    )
    def start(_: int, view: View) -> Component | None:
        stop_if_redraw()
        alignment, choice = _asked_for(view)
        try:
            job = fetching.start(site, alignment.name, choice)
        except InputError as error:
            return note(problem(error))
        set_props("jobs-changed", {"data": job.id})
        return None
