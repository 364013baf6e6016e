"""The Scores page's tabs on what the store holds: tracks, and classes under selection."""

from collections.abc import Iterator

from conatlas.api.scores.sections import selection as selection_section
from conatlas.api.scores.sections import tracks as tracks_section
from conatlas.callbacks.memory import frame_bytes
from conatlas.callbacks.site import Site, guarded
from conatlas.callbacks.uploads import held
from conatlas.components.blocks import Block
from conatlas.components.pages.controls import View
from conatlas.data.dataset import Dataset
from conatlas.pipeline.scores.coverage import coverage_curves


def tracks(site: Site, view: View) -> Iterator[Block]:
    """Coverage and blockiness. The second shows even where the first fails."""
    datasets = tracks_section.choose_tracks(site.store, view["tracks"] or ())
    yield from guarded(_coverage(site, datasets, view))
    yield from tracks_section.blockiness_blocks(datasets)


def _coverage(site: Site, datasets: list[Dataset], view: View) -> Iterator[Block]:
    elements = held(site, view["elements"]) if view["elements"] else None
    informative = held(site, view["informative"]) if view["informative"] else None
    coverage = site.remembered(
        ["coverage", [dataset.name for dataset in datasets], view["elements"], view["informative"], site.versions()],
        lambda: coverage_curves(site.store, datasets, elements=elements, informative=informative),
        lambda coverage: frame_bytes(coverage.curves),
    )
    yield tracks_section.coverage_chart(datasets, coverage)


def selection(site: Site, view: View) -> Iterator[Block]:
    """The chosen cell type of the chosen fitCons or fitConsD data set."""
    dataset = selection_section.find_fit(site.store, view["fit"] or "")
    yield from selection_section.selection(selection_section.Fit.stored(site.store, dataset), view["cell"])
