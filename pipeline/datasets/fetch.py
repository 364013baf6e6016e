"""What can be fetched by name, and fetching it: the published data, the human genomes and gnomAD 4.1."""

import errno
import hashlib
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from conatlas.data.errors import InputError, some
from conatlas.data.manifest import Manifest
from conatlas.data.privacy import is_public
from conatlas.data.sources import PublishedFile, published_files
from conatlas.data.store import Store
from conatlas.pipeline.core.assemblies import assembly_key
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.datasets import gnomad4, human_genomes, makers, published, published_scores
from conatlas.pipeline.datasets.makers import MakersRecipe
from conatlas.pipeline.datasets.partial import PartialFile
from conatlas.pipeline.datasets.recipe import Recipe, check_not_users, outdated
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.stream import MB, checksum

if TYPE_CHECKING:
    from conatlas.pipeline.datasets.download import Downloader

RECIPES = (*published.RECIPES, *published_scores.RECIPES)
PUBLISHED = "published"
PUBLISHED_MEGABYTES = 26
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@dataclass(frozen=True)
class Offer:
    """Something that can be fetched, as it is put to the user beforehand."""

    title: str
    maker: str  # follows "from"
    megabytes: int  # to download, roughly
    recipe: MakersRecipe | None = None  # None for the published data, which have many

    def is_in(self, store: Store) -> bool:
        """Whether the store has all of it."""
        return self.recipe.is_in(store) if self.recipe else not outdated(store, RECIPES)


def _offer(title: str, maker: str, recipe: MakersRecipe) -> Offer:
    return Offer(title, maker, recipe.file.megabytes, recipe)


OFFERS = {
    PUBLISHED: Offer("Published data", "their authors' repositories", PUBLISHED_MEGABYTES),
    "GRCh38": _offer("GRCh38 genome", "UCSC", human_genomes.GRCH38),
    "GRCh37": _offer("GRCh37 genome", "UCSC", human_genomes.GRCH37),
    "gnomad-4.1": _offer("gnomAD 4.1 constraint", "gnomAD", gnomad4.GNOMAD_4_1),
}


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


def offer_names(names: Sequence[str]) -> list[str]:
    """The keys of OFFERS that these names mean, each once: `hg38` is "GRCh38". No name means the published data."""
    by_spelling = {_spelling(name): name for name in OFFERS}
    if unknown := [name for name in names if _spelling(name) not in by_spelling]:
        raise InputError(f"There is nothing to fetch named “{some(unknown)}”. Choose among {', '.join(OFFERS)}.")
    return list(dict.fromkeys(by_spelling[_spelling(name)] for name in names)) or [PUBLISHED]


def _spelling(name: str) -> str:
    """What all spellings have in common, those of `gnomAD_v4.1` too."""
    return re.sub(r"[-_ ]|v(?=\d)", "", assembly_key(str(name)))


def fetch(
    store: Store,
    mirror: Path | None,
    progress: Progress,
    *,
    names: Sequence[str] = (PUBLISHED,),
    everything: bool = False,
) -> FetchReport:
    """Add what the store lacks of the named OFFERS. One failure costs only the data sets that need that file.

    The text that `progress` gets is whole, as "Downloading hg38.2bit: 120 of 835 MB". If `progress` raises,
    a makers' file stays as far as it has come.
    """
    offers = [OFFERS[name] for name in offer_names(names)]
    if mirror and not mirror.is_dir():
        raise InputError("is not a folder. Give the mirror's top folder.", str(mirror))
    # Imported here, since `requests` would slow the start of every command.
    from conatlas.pipeline.datasets.download import Downloader

    run = _Run(store, mirror, progress, Downloader(), everything)
    for offer in offers:
        if offer.recipe:
            run.add_from_makers(offer.recipe)
        else:
            run.add_published()
    return run.report


@dataclass(frozen=True)
class _Run:
    """One fetch."""

    store: Store
    mirror: Path | None
    progress: Progress
    downloader: "Downloader"
    everything: bool
    report: FetchReport = field(default_factory=FetchReport)

    @contextmanager
    def _reporting_failure(self, name: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.report.failed[name] = error.message
        except OSError as error:
            if error.errno not in NO_ROOM:
                raise
            self.report.failed[name] = (
                f"The disk of {self.store.root} has no more room ({os.strerror(error.errno)}). "
                "Make room and fetch again, which goes on from here."
            )

    def add_published(self) -> None:
        recipes = list(RECIPES) if self.everything else outdated(self.store, RECIPES)
        with self.store.scratch() as folder:
            for done, recipe in enumerate(recipes):
                with self._reporting_failure(recipe.name):
                    self._add_pinned(
                        recipe, folder, partial(self.progress, done, len(recipes), f"Adding {recipe.name}")
                    )

    def _add_pinned(self, recipe: Recipe, folder: Path, show_step: Callable[[], None]) -> None:
        show_step()
        check_not_users(self.store, recipe)
        wanted = [published_files()[path] for path in recipe.files]
        if self.mirror:
            files = [_from_mirror(file, self.mirror) for file in wanted]
        else:
            files = [self.downloader.pinned(file, folder, lambda *_: show_step()) for file in wanted]
        inputs = {Path(file.path).name: file.sha256 for file in wanted}
        recipe.make(self.store, recipe.name, recipe.manifest("published", inputs), files)
        self.report.added.append(recipe.name)

    def add_from_makers(self, recipe: MakersRecipe) -> None:
        with (
            self._reporting_failure(recipe.name),
            makers.download_place(self.store, recipe.file, self.progress) as place,
        ):
            # Asked only now, since the run that this one waited for may have added it.
            if self.store.exists(recipe.name) and not is_public(self.store.root / recipe.name):
                raise InputError(f"“{recipe.name}” is a data set of your own. Remove it first to get this one.")
            if self.everything or not recipe.is_in(self.store):
                self._make(recipe, self._obtain(recipe, place), place)
                self.report.added.append(recipe.name)
            place.discard()

    def _obtain(self, recipe: MakersRecipe, place: PartialFile) -> Path:
        stored = recipe.stored_megabytes * MB
        if self.mirror:
            makers.check_free_space(self.store, stored)
            return makers.from_mirror(recipe.file, self.mirror, self.progress)
        makers.check_free_space(self.store, stored + max(recipe.file.megabytes * MB - place.size, 0))
        return makers.download(self.downloader, recipe.file, place, self.progress)

    def _make(self, recipe: MakersRecipe, path: Path, place: PartialFile) -> None:
        self.progress(0, 1, f"Checking {path.name}")
        inputs = {path.name: checksum(path)}
        facts = {"revision": 1, "url": f"https://{recipe.file.location}"}
        manifest = Manifest(recipe.kind, recipe.title, recipe.credit, "published", recipe.assembly, inputs, facts)
        try:
            recipe.make(self.store, recipe.name, manifest, path, self.progress)
        except InputError:
            place.discard()  # its content is wrong, so the next try must not begin with it
            raise


def _from_mirror(file: PublishedFile, mirror: Path) -> Source:
    source = Source.open(mirror / file.path)
    if hashlib.sha256(source.data).hexdigest() != file.sha256:
        raise InputError("does not have the expected checksum. Copy it to the mirror again.", str(mirror / file.path))
    return source
