"""Get a store ready to be used."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress as Bar

from conatlas.data.store import Store
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.datasets import bundled
from conatlas.pipeline.datasets.fetch import configured_mirror, fetch
from conatlas.pipeline.datasets.recipe import outdated


@contextmanager
def progress_bar(verb: str) -> Iterator[Progress]:
    with Bar(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(verb)

        def show(done: int, total: int, name: str) -> None:
            bar.update(task, completed=done, total=total, description=f"{verb} {name}")
            # A log gets every step of a short job, and about twenty of a long one.
            if not bar.console.is_terminal and done % max(1, total // 20) == 0:
                bar.console.print(
                    f"{verb} {name} ({done + 1} of {total})", markup=False, highlight=False, soft_wrap=True
                )

        yield show


def prepare(store: Store, everything: bool = False) -> None:
    """Build the bundled data sets that are missing. A new store also takes what a configured mirror has."""
    if not everything and not outdated(store, bundled.RECIPES):
        return
    with progress_bar("Building") as progress:
        bundled.build(store, progress, everything)
    if mirror := configured_mirror():
        with progress_bar("Adding") as progress:
            report = fetch(store, mirror, progress)
        for problem in report.problems():
            Console(stderr=True).print(problem, markup=False, highlight=False)
