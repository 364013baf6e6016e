"""A folder of named data sets, each of which appears whole or not at all."""

import fcntl
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd
import platformdirs
import pyarrow.parquet as pq

from data.dataset import Dataset, open_dataset
from data.errors import InputError, some
from data.manifest import Manifest
from data.schemas import SCHEMAS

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
    def __init__(self, root: Path | None = None) -> None:
        default = os.environ.get("CONATLAS_STORE") or platformdirs.user_data_path("conatlas")
        self.root = Path(root or default).expanduser().resolve()

    def scan(self) -> tuple[list[Dataset], dict[str, str]]:
        """The data sets that open, and why each of the others does not."""
        found, problems = [], {}
        with self._looking():
            for manifest in sorted(self.root.glob("[!.]*/manifest.json")):
                try:
                    found.append(open_dataset(manifest.parent))
                except InputError as error:
                    problems[manifest.parent.name] = str(error)
        return found, problems

    def datasets(self, kind: str) -> list[Dataset]:
        return [dataset for dataset in self.scan()[0] if dataset.manifest.kind == kind]

    def exists(self, name: str) -> bool:
        with self._looking():
            return self._exists(name)

    def _exists(self, name: str) -> bool:
        return bool(NAME.fullmatch(name)) and (self.root / name / "manifest.json").exists()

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
            "Published data come with `conatlas fetch` or from the Data page."
        )

    def check_free(self, name: str, replace: bool, kind: str, origin: str = "user") -> None:
        """Refuse a name before the work of filling it begins."""
        with self._looking():
            self._check_free(name, replace, kind, origin)

    def _check_free(self, name: str, replace: bool, kind: str, origin: str) -> None:
        if not NAME.fullmatch(name):
            raise InputError(f"“{name}” cannot name a data set. Use up to 80 letters, digits, dots, - and _.")
        if not (self.root / name).exists():
            return
        if not (self.root / name / "manifest.json").exists():
            raise InputError(f"{self.root / name} exists and is not a data set. Choose another name.")
        if not replace:
            raise InputError(f"The store already has “{name}”. Choose another name, or replace it (--replace).")
        # A slip in a name must not turn the rate table into a cohort.
        try:
            old = open_dataset(self.root / name).manifest
        except InputError:
            return  # a damaged data set may be replaced by anything
        if origin == "user" and (old.origin != "user" or old.kind != kind):
            raise InputError(
                f"“{name}” is the {old.origin} {old.kind.replace('_', ' ')} data set. Choose another name."
            )

    def put(self, name: str, manifest: Manifest, tables: Mapping[str, pd.DataFrame], replace: bool = False) -> Dataset:
        with self.draft(name, manifest, replace) as draft:
            for table, frame in tables.items():
                draft.write(table, frame)
        return self.get(name, manifest.kind)

    @contextmanager
    def draft(self, name: str, manifest: Manifest, replace: bool = False) -> Iterator[Draft]:
        """Write beside the store's data sets, then rename into place if the block succeeds."""
        self.check_free(name, replace, manifest.kind, manifest.origin)
        with self.scratch() as scratch:
            folder = scratch / name
            folder.mkdir()
            yield Draft(folder, manifest.kind)
            (folder / "manifest.json").write_text(json.dumps(asdict(manifest), indent=2) + "\n")
            open_dataset(folder)
            for path in [*folder.rglob("*"), folder]:
                with _descriptor(path) as descriptor:
                    os.fsync(descriptor)
            with self._lock():
                self._check_free(name, replace, manifest.kind, manifest.origin)
                target, old = self.root / name, self.root / f".old-{name}"
                # A folder cannot be renamed onto a full one. If we die between the two renames,
                # the next `_lock` puts the old one back.
                if target.exists():
                    target.rename(old)
                folder.rename(target)
                if old.exists():
                    old.rename(scratch / ".old")

    def remove(self, name: str) -> None:
        if not self.exists(name):
            raise InputError(f"The store has no data set named “{name}”. `conatlas list` shows what it has.")
        with self.scratch() as scratch, self._lock():
            (self.root / name).rename(scratch / name)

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
            for old in self.root.glob(".old-*"):
                target = self.root / old.name.removeprefix(".old-")
                if target.exists():
                    shutil.rmtree(old)
                else:
                    old.rename(target)
            yield

    @contextmanager
    def _looking(self) -> Iterator[None]:
        """Keeps a reader out of the moment between a writer's two renames."""
        if any(self.root.glob(".old-*")):
            with self._lock():
                pass
        with ExitStack() as held:
            if (self.root / ".lock").exists():
                fcntl.flock(held.enter_context(_descriptor(self.root / ".lock")), fcntl.LOCK_SH)
            yield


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
