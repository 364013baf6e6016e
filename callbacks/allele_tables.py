"""What the pages that show allele tables have in common."""

from collections.abc import Sequence

from dash import Dash, Input, Output, State

from conatlas.callbacks import uploads
from conatlas.callbacks.presses import stop_if_redraw
from conatlas.callbacks.site import Site
from conatlas.components.pages.controls import Options, options
from conatlas.data.dataset import Dataset
from conatlas.pipeline.conshmm.alleles.simulate import example_variants
from conatlas.pipeline.conshmm.alleles.tables import browsable, has_states


def table_options(datasets: Sequence[Dataset], linked: str = "") -> Options:
    """A menu of data sets. The `linked` name is added if it is not among them, so that no other takes its place."""
    labels = {}
    for dataset in datasets:
        labels[dataset.name] = dataset.title
        if not has_states(dataset):
            labels[dataset.name] = f"Human {dataset.manifest.assembly}, genes anywhere"
        elif dataset.title == dataset.name:
            labels[dataset.name] += f" ({dataset.manifest.assembly})"
    if linked:
        labels.setdefault(linked, linked)
    return options(labels)


def register_variants(app: Dash, site: Site, page: str) -> None:
    """Connect a page's drop zone for variants, and its button that simulates some."""
    uploads.register_zone(app, site, f"{page}-file")

    @app.callback(
        Output(f"{page}-file", "data"),
        Output(f"{page}-assembly", "value"),
        Input(f"{page}-example", "n_clicks"),
        State(f"{page}-table", "value"),
        prevent_initial_call=True,
    )
    def example(_: int, name: str) -> tuple[uploads.Receipt, None]:
        stop_if_redraw()
        simulated = example_variants(browsable(site.store, name))
        return uploads.hold(site, simulated), None
