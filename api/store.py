"""Opening the store, and filling it with the bundled and the published data."""

from pathlib import Path
from typing import TypeAlias

from conatlas.api.inputs import PathLike
from conatlas.api.notes import progress_bar, say
from conatlas.data.store import Store
from conatlas.pipeline.datasets import bundled
from conatlas.pipeline.datasets.fetch import configured_mirror, fetch
from conatlas.pipeline.datasets.recipe import outdated

StoreLike: TypeAlias = Store | PathLike | None


def bare_store(store: StoreLike) -> Store:
    """The store as it is, for work that needs none of the bundled data sets."""
    if isinstance(store, Store):
        return store
    return Store(None if store is None else Path(store), notify=say)


def ready_store(store: StoreLike) -> Store:
    """The store, with the bundled data sets built if this is its first use."""
    opened = bare_store(store)
    build(opened)
    _, problems = opened.scan()
    say(*(f"Skipped: {cause}" for cause in problems.values()))
    return opened


def build(store: Store, *, replace: bool = False) -> None:
    """Build the bundled data sets that are missing. A new store also takes what a configured mirror has."""
    if not replace and not outdated(store, bundled.RECIPES):
        return
    with progress_bar("Building") as progress:
        bundled.build(store, progress, everything=replace)
    if mirror := configured_mirror():
        with progress_bar("Adding") as progress:
            report = fetch(store, mirror, progress)
        say(*report.problems())
