"""A folder of named data sets, each of which appears whole or not at all."""

import fcntl
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

import pandas as pd
import platformdirs
import pyarrow.parquet as pq

from data.errors import InputError, some
from data.manifest import FORMAT_VERSION, Credit, Manifest
from data.schemas import SCHEMAS

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,79}")
ROW_GROUP = 100_000


def name_from(file: str) -> str:
    """A data set's default name."""
    return re.sub(r"[^A-Za-z0-9._-]+", "-", Path(file.removesuffix(".gz")).stem).strip("._-")[:70]


@dataclass(frozen=True)
class Dataset:
    """One version of a data set. Replacing it changes `stamp`, so it is a safe cache key."""

    path: Path
    stamp: tuple[int, int]
    manifest: Manifest = field(compare=False)

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def title(self) -> str:
        return self.manifest.title

    def has(self, table: str) -> bool:
        return _holds(self.path, table)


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
        self._await_swap()
        found, problems = [], {}
        for manifest in sorted(self.root.glob("[!.]*/manifest.json")):
            try:
                found.append(_open(manifest.parent))
            except InputError as error:
                problems[manifest.parent.name] = str(error)
        return found, problems

    def datasets(self, kind: str) -> list[Dataset]:
        return [dataset for dataset in self.scan()[0] if dataset.manifest.kind == kind]

    def exists(self, name: str) -> bool:
        self._await_swap()
        return bool(NAME.fullmatch(name)) and (self.root / name / "manifest.json").exists()

    def means_file(self, given: str) -> bool:
        """Where a command takes a data set's name or a path. The name wins."""
        return not self.exists(given) and ("/" in given or Path(given).exists())

    def get(self, name: str, kind: str) -> Dataset:
        if self.exists(name) and (dataset := _open(self.root / name)).manifest.kind == kind:
            return dataset
        there = some(dataset.name for dataset in self.datasets(kind)) or "none"
        raise InputError(
            f"The store has no {kind.replace('_', ' ')} data set named “{name}” (it has: {there}). "
            "Published data come with `conatlas fetch` or from the Data page."
        )

    def check_free(self, name: str, replace: bool, kind: str, origin: str = "user") -> None:
        """Refuse a name before the work of filling it begins."""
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
            old = _open(self.root / name).manifest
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
            _open(folder)
            for path in [*folder.rglob("*"), folder]:
                with _descriptor(path) as descriptor:
                    os.fsync(descriptor)
            with self._lock():
                self.check_free(name, replace, manifest.kind, manifest.origin)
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

    def _await_swap(self) -> None:
        if any(self.root.glob(".old-*")):
            with self._lock():
                pass


def _holds(folder: Path, table: str) -> bool:
    return (folder / f"{table}.parquet").exists() or (folder / table).is_dir()


def _open(folder: Path) -> Dataset:
    path = folder / "manifest.json"
    try:
        status, fields = path.stat(), json.loads(path.read_text())
        if fields["format_version"] > FORMAT_VERSION:
            raise InputError(f"“{folder.name}” was written by a newer Constraint Atlas. Upgrade to open it.")
        manifest = Manifest(**{**fields, "credit": Credit(**fields["credit"])})
        for table, schema in SCHEMAS[manifest.kind].items():
            if not schema.optional and not _holds(folder, table):
                raise ValueError(f"table {table} is missing")
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"“{folder.name}” is damaged ({error}). Remove it and add it again.") from error
    return Dataset(folder, (status.st_ino, status.st_mtime_ns), manifest)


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
