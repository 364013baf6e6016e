"""A folder of named data sets, each of which appears whole or not at all."""

import fcntl
import json
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd
import platformdirs
import pyarrow.parquet as pq

from conatlas.data import upgrade
from conatlas.data.commit import commit, is_interrupted, recover
from conatlas.data.dataset import Dataset, open_dataset
from conatlas.data.effects import effects_of
from conatlas.data.errors import InputError, some
from conatlas.data.manifest import Links, Manifest
from conatlas.data.messages import hint
from conatlas.data.privacy import is_public, make_private
from conatlas.data.schemas import SCHEMAS
from conatlas.data.seal import SEAL, read_seal, write_seal

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,79}")
ROW_GROUP = 100_000


def name_from(file: str) -> str:
    """A data set's default name."""
    return re.sub(r"[^A-Za-z0-9._-]+", "-", Path(file.removesuffix(".gz")).stem).strip("._-")[:70]


@dataclass(frozen=True)
class Draft:
    """A data set being written, in a folder that readers do not see."""

    path: Path
    kind: str

    def write(self, table: str, frame: pd.DataFrame) -> None:
        checked = SCHEMAS[self.kind][table].check(frame)
        pq.write_table(checked, self.path / f"{table}.parquet", compression="zstd", row_group_size=ROW_GROUP)


class Store:
    """`notify` is told what else went, and what stays, when a data set is removed or replaced."""

    def __init__(self, root: Path | None = None, *, notify: Callable[[str], object] = lambda _: None) -> None:
        default = os.environ.get("CONATLAS_STORE") or platformdirs.user_data_path("conatlas")
        self.root = Path(root or default).expanduser().resolve()
        self._notify = notify

    def scan(self) -> tuple[list[Dataset], dict[str, str]]:
        """The data sets that open, and why each of the others does not. Those of earlier releases are upgraded."""
        with self._looking():
            datasets, problems = self._scan()
        self._close_unsealed(problems)
        if any(not dataset.seal and os.access(dataset.path, os.W_OK) for dataset in datasets):
            self._close_unsealed(dataset.name for dataset in datasets)
            with suppress(OSError), self._lock():  # a store that cannot be written is read as it is
                self._seal_unsealed()
                return self._scan()
        return datasets, problems

    def _scan(self) -> tuple[list[Dataset], dict[str, str]]:
        found, problems = [], {}
        for manifest in sorted(self.root.glob("[!.]*/manifest.json")):
            try:
                found.append(open_dataset(manifest.parent))
            except InputError as error:
                problems[manifest.parent.name] = error.message
        return upgrade.with_links(found), problems

    def _close_unsealed(self, names: Iterable[str]) -> None:
        """Earlier releases left what users added open to other accounts."""
        for name in names:
            folder = self.root / name
            with suppress(OSError):  # it is another account's
                if not (folder / SEAL).exists() and _is_dataset(folder) and not is_public(folder):
                    make_private(folder)

    def _seal_unsealed(self) -> None:
        for dataset in self._scan()[0]:
            if not dataset.seal and os.access(dataset.path, os.W_OK):
                upgrade.seal(dataset)

    def verify(self, dataset: Dataset) -> None:
        """Read all of it. Damage raises InputError. One that has no checksums yet gets them, if it can be written."""
        dataset.verify()
        if not dataset.has_checksums and os.access(dataset.path, os.W_OK):
            with self._lock():
                dataset.check_current()
                write_seal(dataset.path, dataset.manifest.kind, dataset.manifest.links)

    def datasets(self, kind: str) -> list[Dataset]:
        """Those of one kind that open."""
        return [dataset for dataset in self.scan()[0] if dataset.manifest.kind == kind]

    def dependents(self, dataset: Dataset, kind: str) -> list[Dataset]:
        """The data sets of one kind that name this one: its parts, and what was made with it."""
        return [own for own in self.datasets(kind) if own.manifest.links.names(dataset.name)]

    def sources(self, dataset: Dataset, kind: str) -> list[Dataset]:
        """The data sets of one kind that this one names."""
        links = self.links(dataset)
        return [own for own in self.datasets(kind) if links.names(own.name)]

    def links(self, dataset: Dataset) -> Links:
        """What it names. One without a seal knows that only from the data sets around it."""
        if dataset.seal:
            return dataset.seal.links
        return next((own.manifest.links for own in self.scan()[0] if own == dataset), Links())

    def exists(self, name: str) -> bool:
        with self._looking():
            return self._exists(name)

    def _exists(self, name: str) -> bool:
        # Path.exists would raise for another account's private data set.
        return bool(NAME.fullmatch(name)) and os.access(self.root / name / "manifest.json", os.F_OK)

    def means_file(self, given: str) -> bool:
        """Where a command takes a data set's name or a path. The name wins."""
        return not self.exists(given) and ("/" in given or Path(given).exists())

    def get(self, name: str, kind: str) -> Dataset:
        with self._looking():
            if self._exists(name) and (dataset := open_dataset(self.root / name)).manifest.kind == kind:
                return dataset
        there = some(dataset.name for dataset in self.datasets(kind)) or "none"
        raise InputError(
            f"The store has no {kind.replace('_', ' ')} data set named “{name}” (it has: {there}). "
            + self._where_to_get()
        )

    def _where_to_get(self) -> str:
        return "Published data come with `conatlas fetch` or from the Data page."

    def check_free(self, name: str, kind: str, origin: str = "user", *, replace: bool) -> None:
        """Refuse a name before the work of filling it begins."""
        with self._looking():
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
            yield Draft(folder, manifest.kind)
            _finish(folder, manifest)
            self._commit(scratch, {name: manifest}, replace=replace)

    @contextmanager
    def together(self, *, replace: bool) -> Iterator["Store"]:
        """An empty store to write a data set and its parts into. They all appear here at once, or none does."""
        with self.scratch() as scratch:
            staged = Store(scratch)
            yield staged
            self._commit(scratch, {own.name: own.manifest for own in staged.scan()[0]}, replace=replace)

    def _commit(self, scratch: Path, manifests: Mapping[str, Manifest], *, replace: bool) -> None:
        self.scan()  # links of an earlier release are settled while what they point to is still there
        with self._lock():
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
        with self.scratch() as scratch, self._lock():
            effects = effects_of([name], self._every_link())
            commit(self.root, scratch, [name, *effects.parts])
        for sentence in effects.sentences():
            self._notify(sentence)

    def parts(self, name: str) -> list[str]:
        """The data sets that would go with this one."""
        with self._looking():
            return effects_of([name], self._every_link()).parts if self._exists(name) else []

    def _every_link(self) -> dict[str, Links]:
        datasets, problems = self._scan()
        links = {dataset.name: dataset.manifest.links for dataset in datasets}
        for name in problems:  # damaged controls go with their cases too
            with suppress(OSError, ValueError, TypeError):
                if seal := read_seal(self.root / name):
                    links[name] = seal.links
        return links

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A private folder on the store's disk. It is locked while in use, so that stale ones can be told."""
        with self._lock():
            for stale in self.root.glob(".draft-*"):
                _remove_unless_locked(stale)
            folder = Path(tempfile.mkdtemp(prefix=".draft-", dir=self.root))
            descriptor = os.open(folder, os.O_RDONLY)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            os.close(descriptor)

    def work_folder(self) -> Path:
        """For long runs' finished parts, which must outlive a killed process."""
        with self._lock():
            return self.root / ".work"

    @contextmanager
    def _lock(self) -> Iterator[None]:
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)  # saved cohorts are patient data
        with (self.root / ".lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            recover(self.root)
            yield

    @contextmanager
    def _looking(self) -> Iterator[None]:
        """Keeps a reader out of the moment between a writer's renames."""
        with ExitStack() as held:
            if (self.root / ".lock").exists():
                fcntl.flock(held.enter_context(_descriptor(self.root / ".lock")), fcntl.LOCK_SH)
            if is_interrupted(self.root):  # no writer is at work, so one has died
                held.close()
                held.enter_context(self._lock())
            yield


def _is_dataset(folder: Path) -> bool:
    """A store's folder may hold other programs' folders, with manifests of their own."""
    return any(folder.glob("*.parquet")) and b"format_version" in (folder / "manifest.json").read_bytes()


def _finish(folder: Path, manifest: Manifest) -> None:
    """Make a folder of tables a data set, and see that it is on the disk."""
    fields = asdict(manifest)
    del fields["links"]
    (folder / "manifest.json").write_text(json.dumps(fields, indent=2) + "\n")
    write_seal(folder, manifest.kind, manifest.links)
    if not is_public(folder):
        make_private(folder)
    open_dataset(folder)
    for path in [*folder.rglob("*"), folder]:
        with _descriptor(path) as descriptor:
            os.fsync(descriptor)


@contextmanager
def _descriptor(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _remove_unless_locked(folder: Path) -> None:
    try:
        with _descriptor(folder) as descriptor:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(folder, ignore_errors=True)
    except (BlockingIOError, FileNotFoundError):
        pass  # its writer is alive, or has just finished
