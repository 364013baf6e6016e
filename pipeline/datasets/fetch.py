"""What can be fetched by name, and fetching it: the published data, human genomes, gnomAD 4.1 and alignments."""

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
from conatlas.data.messages import setting
from conatlas.data.privacy import is_public
from conatlas.data.sources import PublishedFile, published_files
from conatlas.data.store import Store
from conatlas.pipeline.core.assemblies import assembly_key
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.datasets import gnomad4, human_genomes, makers, published, published_scores
from conatlas.pipeline.datasets.atlas import catalogue, stored
from conatlas.pipeline.datasets.atlas.catalogue import EVERY_CHROMOSOME, AlignmentFolder, Choice
from conatlas.pipeline.datasets.makers import MakersRecipe
from conatlas.pipeline.datasets.partial import PartialFile
from conatlas.pipeline.datasets.recipe import Recipe, check_not_users, outdated
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.stream import MB, checksum

if TYPE_CHECKING:
    from conatlas.pipeline.datasets.download import Downloader

RECIPES = (*published.RECIPES, *published_scores.RECIPES)
PUBLISHED = "published"
PUBLISHED_MEGABYTES = 27
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@dataclass(frozen=True)
class Offer:
    """Something that can be fetched, as it is put to the user beforehand."""

    title: str
    maker: str  # follows "from"
    megabytes: int  # to download, roughly
    recipe: MakersRecipe | None = None  # for a single file of its makers'
    alignment: AlignmentFolder | None = None  # with neither, it is the published data

    def is_in(self, store: Store) -> bool:
        """Whether the store has all of it."""
        if self.alignment:
            return stored.is_complete(store, self.alignment, EVERY_CHROMOSOME)
        return self.recipe.is_in(store) if self.recipe else not outdated(store, RECIPES)


def _offer(title: str, maker: str, recipe: MakersRecipe) -> Offer:
    return Offer(title, maker, recipe.file.megabytes, recipe)


def _alignment_offer(alignment: AlignmentFolder) -> Offer:
    return Offer(alignment.title, "UCSC", catalogue.megabytes(alignment, EVERY_CHROMOSOME), alignment=alignment)


OFFERS = {
    PUBLISHED: Offer("Published data", "their authors' repositories", PUBLISHED_MEGABYTES),
    "GRCh38": _offer("GRCh38 genome", "UCSC", human_genomes.GRCH38),
    "GRCh37": _offer("GRCh37 genome", "UCSC", human_genomes.GRCH37),
    "gnomad-4.1": _offer("gnomAD 4.1 constraint", "gnomAD", gnomad4.GNOMAD_4_1),
    **{alignment.name: _alignment_offer(alignment) for alignment in catalogue.ALIGNMENTS},
}


@dataclass
class FetchReport:
    """Which data sets a fetch added, and why it could not add the others."""

    added: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)  # data set -> why
    notes: list[str] = field(default_factory=list)  # what was left out, or done in another way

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
    """The keys of OFFERS that these names mean, each once: `hg38` is "GRCh38". No name means the published data.

    The address of an alignment's folder stands for itself.
    """
    by_spelling = {_spelling(name): name for name in OFFERS}
    by_spelling |= {_spelling(name): name for name in names if "/" in str(name)}
    if unknown := [name for name in names if _spelling(name) not in by_spelling]:
        raise InputError(
            f"There is nothing to fetch named “{some(unknown)}”. Choose among {', '.join(OFFERS)}, "
            "or give the address of an alignment's folder."
        )
    return list(dict.fromkeys(by_spelling[_spelling(name)] for name in names)) or [PUBLISHED]


def offers_named(names: Sequence[str], choice: Choice = EVERY_CHROMOSOME) -> list[Offer]:
    """What these names and addresses mean. A choice that does not apply to them all is refused."""
    offers = [OFFERS.get(name) or _alignment_offer(catalogue.at_address(name)) for name in offer_names(names)]
    for offer in offers:
        if offer.alignment:
            choice.check(offer.alignment)
        elif choice != EVERY_CHROMOSOME:
            settings = f"{setting('chromosomes')}, {setting('scaffolds')} and {setting('exons_only')}"
            raise InputError(f"{settings} are for alignments, and not for “{offer.title}”. Fetch that by itself.")
    return offers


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
    choice: Choice = EVERY_CHROMOSOME,
    announce: Callable[[str], object] = lambda _: None,
) -> FetchReport:
    """Add what the store lacks of the named OFFERS. One failure costs only the data sets that need that file.

    The text that `progress` gets is whole, as "Downloading hg38.2bit: 120 of 835 MB". If `progress` raises,
    a makers' file stays as far as it has come. `choice` is the part of each alignment to take, and `announce` is
    told its size and the expected time before the work begins.
    """
    offers = offers_named(names, choice)
    if mirror and not mirror.is_dir():
        raise InputError("is not a folder. Give the mirror's top folder.", str(mirror))
    # Imported here, since `requests` would slow the start of every command.
    from conatlas.pipeline.datasets.download import Downloader

    run = _Run(store, mirror, progress, Downloader(), everything)
    for offer in offers:
        if offer.recipe:
            run.add_from_makers(offer.recipe)
        elif offer.alignment:
            run.add_alignment(offer.alignment, choice, announce)
        else:
            run.add_published(list(RECIPES) if everything else outdated(store, RECIPES))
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

    def add_alignment(self, alignment: AlignmentFolder, choice: Choice, announce: Callable[[str], object]) -> None:
        # Imported here, so that a start with nothing to fetch does not wait for numba.
        from conatlas.pipeline.datasets.atlas.files import MakersFiles
        from conatlas.pipeline.datasets.atlas.making import AlignmentRun

        files = MakersFiles(self.store, self.mirror, self.downloader)
        run = AlignmentRun(self.store, alignment, choice, files, self.progress, again=self.everything)
        with (
            self._reporting_failure(f"chromosomes of {alignment.name}"),
            makers.only_run(self.store, alignment.location, self.progress),
        ):
            if alignment.published_model:
                self._add_published_model(alignment.published_model)
            run.make(announce)
        self.report.added += run.added
        self.report.notes += run.notes

    def _add_published_model(self, name: str) -> None:
        recipes = [recipe for recipe in RECIPES if recipe.name in (published.SPECIES_NAMES, name)]
        with self.store.scratch() as folder:
            for recipe in outdated(self.store, recipes):
                self._add_pinned(recipe, folder, partial(self.progress, 0, 1, f"Adding {recipe.name}"))

    def add_published(self, recipes: Sequence[Recipe]) -> None:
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
        with self._reporting_failure(recipe.name), makers.only_run(self.store, recipe.file.location, self.progress):
            place = makers.download_place(self.store, recipe.file.location)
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
