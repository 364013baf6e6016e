"""Get the published data from pinned URLs or a mirror folder."""

import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path

from conatlas.data.errors import InputError
from conatlas.data.sources import PublishedFile, published_files
from conatlas.data.store import Store
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.datasets import published, published_scores
from conatlas.pipeline.datasets.recipe import check_not_users, outdated
from conatlas.pipeline.io.source import Source

RECIPES = (*published.RECIPES, *published_scores.RECIPES)


@dataclass
class FetchReport:
    """Which data sets a fetch added, and why it could not add the others."""

    added: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)  # data set -> why

    def problems(self) -> list[str]:
        """Each cause once, with the data sets that it cost."""
        by_cause: dict[str, list[str]] = {}
        for name, cause in self.failed.items():
            by_cause.setdefault(cause, []).append(name)
        return [f"Not added: {', '.join(names)}. {cause}" for cause, names in by_cause.items()]


def configured_mirror() -> Path | None:
    """The folder that CONATLAS_MIRROR names, if it is set."""
    mirror = os.environ.get("CONATLAS_MIRROR")
    return Path(mirror).expanduser() if mirror else None


def fetch(store: Store, mirror: Path | None, progress: Progress, *, everything: bool = False) -> FetchReport:
    """Add what the store lacks. One failure costs only the data sets that need that file."""
    if mirror and not mirror.is_dir():
        raise InputError("is not a folder. Give the mirror's top folder.", str(mirror))
    recipes = list(RECIPES) if everything else outdated(store, RECIPES)
    report = FetchReport()
    # Imported here, since `requests` would slow the start of every command.
    from conatlas.pipeline.datasets.download import Downloader

    with store.scratch() as folder:
        downloader = Downloader(folder)
        for done, recipe in enumerate(recipes):
            progress(done, len(recipes), recipe.name)
            try:
                check_not_users(store, recipe)
                wanted = [published_files()[path] for path in recipe.files]
                files = [_from_mirror(file, mirror) if mirror else downloader.get(file) for file in wanted]
                inputs = {Path(file.path).name: file.sha256 for file in wanted}
                recipe.make(store, recipe.name, recipe.manifest("published", inputs), files)
                report.added.append(recipe.name)
            except InputError as error:
                report.failed[recipe.name] = error.message
    return report


def _from_mirror(file: PublishedFile, mirror: Path) -> Source:
    source = Source.open(mirror / file.path)
    if hashlib.sha256(source.data).hexdigest() != file.sha256:
        raise InputError("does not have the expected checksum. Copy it to the mirror again.", str(mirror / file.path))
    return source
