"""What the pages that show allele tables share."""

from collections.abc import Iterable, Sequence

from dash import Dash, Input, Output, State

from conatlas.callbacks import uploads
from conatlas.callbacks.site import Site
from conatlas.components.blocks import About, Note, cited
from conatlas.components.links import state_links
from conatlas.components.pages.controls import Options, options
from conatlas.data.dataset import Dataset
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alleles.simulate import SIMULATED, example_variants
from conatlas.pipeline.conshmm.alleles.tables import covered_bases, method
from conatlas.pipeline.conshmm.states.view import ModelView, model_of
from conatlas.pipeline.core.assemblies import is_human


def in_order(datasets: Sequence[Dataset]) -> list[Dataset]:
    """Human first, then the largest."""
    return sorted(datasets, key=lambda own: (not is_human(own.manifest.assembly or ""), -covered_bases(own)))


def every_browsable(store: Store) -> list[Dataset]:
    """Allele tables, then the segmentations that none of them repeats."""
    tables = in_order(store.datasets("alleles"))

    def origin(own: Dataset) -> object:
        return own.manifest.links, own.manifest.parameters.get("model_digest"), own.manifest.inputs

    plain = [d for d in store.datasets("segmentation") if origin(d) not in map(origin, tables) and model_of(store, d)]
    return [*tables, *plain]


def table_options(datasets: Sequence[Dataset], linked: str = "") -> Options:
    """A link to one that is not here must not show another in its place."""
    labels = {own.name: own.title + f" ({own.manifest.assembly})" * (own.title == own.name) for own in datasets}
    return options(labels | ({linked: linked} if linked and linked not in labels else {}))


def about(dataset: Dataset, model: ModelView, variants: str = "") -> About:
    """`variants` is the name of a file that the figure shows."""
    how = f", {method(dataset)}" * (dataset.manifest.kind == "alleles")
    flags = {
        "Simulated variants": variants.startswith(SIMULATED),
        "Learned from an excerpt": model.dataset.manifest.parameters.get("excerpt"),
        "Excerpt": dataset.manifest.parameters.get("excerpt") and not model.dataset.manifest.parameters.get("excerpt"),
    }
    source = f"{dataset.title}{how}. Model: {model.dataset.title}" + f". Variants: {variants}" * bool(variants)
    return About(source, " · ".join(flag for flag, raised in flags.items() if raised), cited(model.dataset, dataset))


def state_note(model: ModelView, states: Iterable[int]) -> Note:
    links = [(f"State {state}", state_links(model.dataset.name)(state)) for state in dict.fromkeys(states)]
    return Note("On the Conservation states page:", links=links)


def browsable(store: Store, name: str) -> Dataset:
    plain = any(own.name == name for own in store.datasets("segmentation"))
    return store.get(name, "segmentation" if plain else "alleles")


def register_variants(app: Dash, site: Site, page: str) -> None:
    uploads.register_zone(app, site, f"{page}-file")

    @app.callback(
        Output(f"{page}-file", "data"),
        Output(f"{page}-assembly", "value"),
        Input(f"{page}-example", "n_clicks"),
        State(f"{page}-table", "value"),
        prevent_initial_call=True,
    )
    def example(_: int, name: str) -> tuple[uploads.Receipt, None]:
        return uploads.hold(site, example_variants(browsable(site.store, name))), None
