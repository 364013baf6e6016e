"""A folder of named data sets, each of which appears whole or not at all."""

import os
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import platformdirs
import pyarrow.parquet as pq

from conatlas.data import upgrade
from conatlas.data.checksums import Checksums
from conatlas.data.commit import commit, effects_of
from conatlas.data.dataset import Dataset, finish_dataset, open_dataset
from conatlas.data.errors import InputError, some
from conatlas.data.locks import reader_lock, scratch_folder, writer_lock
from conatlas.data.manifest import Links, Manifest
from conatlas.data.messages import fetch_hint, hint
from conatlas.data.schemas import SCHEMAS
from conatlas.data.seal import read_seal, write_seal

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,79}")
LONGEST_DEFAULT_NAME = 70  # leaves room for an ending such as -controls
ROW_GROUP = 100_000  # rows


def name_from(file: str) -> str:
    """A data set's default name: the file's, without its extension and the characters that no name may hold."""
    stem = Path(file.removesuffix(".gz")).stem
    name = re.sub(r"[^A-Za-z0-9._-]+", "-", stem).strip("._-")
    return name[:LONGEST_DEFAULT_NAME]


@dataclass(frozen=True)
class Draft:
    """A data set being written, in a folder that readers do not see."""

    path: Path
    kind: str
    adopted: dict[str, Checksums] = field(default_factory=dict)  # by path in the folder

    def adopt(self, dataset: Dataset, file: str) -> None:
        """Take over a file of another data set, with its checksums, neither reading nor copying it."""
        target = self.path / file
        target.parent.mkdir(exist_ok=True)
        try:
            target.hardlink_to(dataset.path / file)
        except OSError:  # some disks have no hard links
            shutil.copyfile(dataset.path / file, target)
        if dataset.seal and file in dataset.seal.files:
            self.adopted[file] = dataset.seal.files[file]

    def write(self, table: str, frame: pd.DataFrame) -> None:
        """Write a whole table. One that breaks its schema raises ValueError."""
        checked = SCHEMAS[self.kind][table].check(frame)
        pq.write_table(checked, self.path / f"{table}.parquet", compression="zstd", row_group_size=ROW_GROUP)


class Store:
    """The data sets in `root`: by default CONATLAS_STORE, else a folder in the user's data directory.

    `notify` is told what else went, and what stays, when a data set is removed or replaced.
    """

    def __init__(self, root: Path | None = None, *, notify: Callable[[str], object] = lambda _: None) -> None:
        default = os.environ.get("CONATLAS_STORE") or platformdirs.user_data_path("conatlas")
        self.root = Path(root or default).expanduser().resolve()
        self._notify = notify

    def scan(self) -> tuple[list[Dataset], dict[str, str]]:
        """The data sets that open, and why each of the others does not. Those of earlier releases are upgraded."""
        with reader_lock(self.root):
            datasets, problems = self._scan()
        upgrade.close_to_others(self.root / name for name in problems)
        if any(map(upgrade.needs_seal, datasets)):
            upgrade.close_to_others(dataset.path for dataset in datasets)
            with suppress(OSError), writer_lock(self.root):  # a store that cannot be written is read as it is
                return self._seal_and_scan()
        return datasets, problems

    def _scan(self) -> tuple[list[Dataset], dict[str, str]]:
        datasets = []
        problems = {}
        for manifest in sorted(self.root.glob("[!.]*/manifest.json")):
            try:
                datasets.append(open_dataset(manifest.parent))
            except InputError as error:
                problems[manifest.parent.name] = error.message
        return upgrade.with_links(datasets), problems

    def _seal_and_scan(self) -> tuple[list[Dataset], dict[str, str]]:
        datasets, _ = self._scan()  # again, since another process may have sealed them meanwhile
        for dataset in datasets:
            if upgrade.needs_seal(dataset):
                upgrade.seal(dataset)
        return self._scan()

    def verify(self, dataset: Dataset) -> None:
        """Read all of it. Damage raises InputError. One that has no checksums yet gets them, if it can be written."""
        dataset.verify()
        if not dataset.has_checksums and os.access(dataset.path, os.W_OK):
            with writer_lock(self.root):
                dataset.check_current()
                write_seal(dataset.path, dataset.manifest.kind, dataset.manifest.links)

    def datasets(self, kind: str) -> list[Dataset]:
        """Those of one kind that open."""
        datasets, _ = self.scan()
        return [dataset for dataset in datasets if dataset.manifest.kind == kind]

    def dependents(self, dataset: Dataset, kind: str) -> list[Dataset]:
        """The data sets of one kind that name this one: its parts, and what was made with it."""
        return [other for other in self.datasets(kind) if other.manifest.links.names(dataset.name)]

    def sources(self, dataset: Dataset, kind: str) -> list[Dataset]:
        """The data sets of one kind that this one names."""
        links = self.links(dataset)
        return [other for other in self.datasets(kind) if links.names(other.name)]

    def links(self, dataset: Dataset) -> Links:
        """What it names. One without a seal knows that only from the data sets around it."""
        if dataset.seal:
            return dataset.seal.links
        datasets, _ = self.scan()
        return next((scanned.manifest.links for scanned in datasets if scanned == dataset), Links())

    def exists(self, name: str) -> bool:
        """Whether a data set of any kind has this name, even a damaged one."""
        with reader_lock(self.root):
            return self._exists(name)

    def _exists(self, name: str) -> bool:
        # Path.exists would raise for another account's private data set.
        return bool(NAME.fullmatch(name)) and os.access(self.root / name / "manifest.json", os.F_OK)

    def means_file(self, given: str) -> bool:
        """Whether text that may be a data set's name or a path is the path. If it is both, the name wins."""
        return not self.exists(given) and ("/" in given or Path(given).exists())

    def get(self, name: str, kind: str) -> Dataset:
        """The named data set. If there is none of that kind, the InputError lists those that there are."""
        with reader_lock(self.root):
            if self._exists(name):
                dataset = open_dataset(self.root / name)
                if dataset.manifest.kind == kind:
                    return dataset
        available = some(dataset.name for dataset in self.datasets(kind)) or "none"
        raise InputError(
            f"The store has no {kind.replace('_', ' ')} data set named “{name}” (it has: {available}). "
            + self._where_to_get()
        )

    def _where_to_get(self) -> str:
        return f"The Data page fetches the published data{fetch_hint('published')}."

    def check_free(self, name: str, kind: str, origin: str = "user", *, replace: bool) -> None:
        """Refuse a name before the work of filling it begins."""
        with reader_lock(self.root):
            self._check_free(name, kind, origin, replace=replace)

    def _check_free(self, name: str, kind: str, origin: str, *, replace: bool) -> None:
        if not NAME.fullmatch(name):
            raise InputError(f"“{name}” cannot name a data set. Use up to 80 letters, digits, dots, - and _.")
        if not (self.root / name).exists():
            return
        if not self._exists(name):
            raise InputError(f"{self.root / name} exists and is not a data set of yours. Choose another name.")
        if not replace:
            raise InputError(f"The store already has “{name}”. Choose another name, or replace it{hint('replace')}.")
        # A slip in a name must not turn the rate table into a cohort.
        try:
            old = open_dataset(self.root / name).manifest
        except InputError:
            return  # a damaged data set may be replaced by anything
        if origin == "user" and (old.origin != "user" or old.kind != kind):
            raise InputError(
                f"“{name}” is the {old.origin} {old.kind.replace('_', ' ')} data set. Choose another name."
            )

    def put(
        self, name: str, manifest: Manifest, tables: Mapping[str, pd.DataFrame], *, replace: bool = False
    ) -> Dataset:
        """Add a data set whose tables fit in memory. For larger ones, see `draft`."""
        with self.draft(name, manifest, replace=replace) as draft:
            for table, frame in tables.items():
                draft.write(table, frame)
        return self.get(name, manifest.kind)

    @contextmanager
    def draft(self, name: str, manifest: Manifest, *, replace: bool = False) -> Iterator[Draft]:
        """Write beside the store's data sets, then rename into place if the block succeeds. Old parts go."""
        self.check_free(name, manifest.kind, manifest.origin, replace=replace)
        with self.scratch() as scratch:
            folder = scratch / name
            folder.mkdir()
            draft = Draft(folder, manifest.kind)
            yield draft
            finish_dataset(folder, manifest, draft.adopted)
            self._commit(scratch, {name: manifest}, replace=replace)

    @contextmanager
    def together(self, *, replace: bool) -> Iterator["Store"]:
        """An empty store to write a data set and its parts into. They all appear here at once, or none does."""
        with self.scratch() as scratch:
            staged = Store(scratch)
            yield staged
            written, _ = staged.scan()
            self._commit(scratch, {dataset.name: dataset.manifest for dataset in written}, replace=replace)

    def _commit(self, scratch: Path, manifests: Mapping[str, Manifest], *, replace: bool) -> None:
        self.scan()  # links of an earlier release are settled while what they point to is still there
        with writer_lock(self.root):
            for name, manifest in manifests.items():
                self._check_free(name, manifest.kind, manifest.origin, replace=replace)
            replaced = [name for name in manifests if self._exists(name)]
            effects = effects_of(replaced, self._every_link(), rewritten=manifests)
            commit(self.root, scratch, effects.parts)
        if any(manifest.origin == "user" for manifest in manifests.values()):  # the product's are only made again
            for sentence in effects.sentences():
                self._notify(sentence)

    def remove(self, name: str) -> None:
        """Delete a data set and its parts. What was only made with it stays."""
        self.scan()  # as in `_commit`
        if not self.exists(name):
            raise InputError(f"The store has no data set named “{name}”. `conatlas list` shows what it has.")
        with self.scratch() as scratch, writer_lock(self.root):
            effects = effects_of([name], self._every_link())
            commit(self.root, scratch, [name, *effects.parts])
        for sentence in effects.sentences():
            self._notify(sentence)

    def parts(self) -> dict[str, list[str]]:
        """By the name of each data set, those that would go with it."""
        with reader_lock(self.root):
            links = self._every_link()
            return {name: effects_of([name], links).parts for name in links if self._exists(name)}

    def _every_link(self) -> dict[str, Links]:
        datasets, problems = self._scan()
        links = {dataset.name: dataset.manifest.links for dataset in datasets}
        for name in problems:  # damaged controls go with their cases too
            with suppress(OSError, ValueError, TypeError):
                seal = read_seal(self.root / name)
                if seal:
                    links[name] = seal.links
        return links

    def scratch(self) -> AbstractContextManager[Path]:
        """A private folder on the store's disk, which goes at the end of the `with` block."""
        return scratch_folder(self.root)

    def work_folder(self) -> Path:
        """For long runs' finished parts, which must outlive a killed process."""
        with writer_lock(self.root):
            return self.root / ".work"
