"""What the pages that show allele tables have in common."""

from collections.abc import Sequence

from dash import Dash, Input, Output, State

from conatlas.callbacks import uploads
from conatlas.callbacks.site import Site
from conatlas.components.pages.controls import Options, options
from conatlas.data.dataset import Dataset
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alleles.simulate import example_variants
from conatlas.pipeline.conshmm.alleles.tables import human_first, table_or_segmentation
from conatlas.pipeline.conshmm.states.stored_models import model_of


def every_browsable(store: Store) -> list[Dataset]:
    """Allele tables, then the segmentations that have a model and that none of the tables repeats."""
    tables = human_first(store.datasets("alleles"))
    origins = [_origin(table) for table in tables]
    segmentations = [
        segmentation
        for segmentation in store.datasets("segmentation")
        if _origin(segmentation) not in origins and model_of(store, segmentation)
    ]
    return [*tables, *segmentations]


def _origin(dataset: Dataset) -> object:
    """Equal for data sets of one model and one alignment."""
    manifest = dataset.manifest
    return manifest.links, manifest.parameters.get("model_digest"), manifest.inputs


def table_options(datasets: Sequence[Dataset], linked: str = "") -> Options:
    """A menu of data sets. The `linked` name is added if it is not among them, so that no other takes its place."""
    labels = {}
    for dataset in datasets:
        labels[dataset.name] = dataset.title
        if dataset.title == dataset.name:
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
        simulated = example_variants(table_or_segmentation(site.store, name))
        return uploads.hold(site, simulated), None
