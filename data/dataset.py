"""One data set: opening it, and telling whether it is whole."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from data.errors import InputError
from data.manifest import FORMAT_VERSION, Credit, Manifest
from data.schemas import SCHEMAS

Stamp = tuple[int, int]
# Damage inside a file shows only when it is read. From then on the data set is skipped.
_unreadable: dict["Dataset", str] = {}


@dataclass(frozen=True)
class Dataset:
    """One version of a data set. Replacing it changes `stamp`, so it is a safe cache key."""

    path: Path
    stamp: Stamp
    manifest: Manifest = field(compare=False)

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def title(self) -> str:
        return self.manifest.title

    def has(self, table: str) -> bool:
        return (self.path / f"{table}.parquet").exists() or (self.path / table).is_dir()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Files are opened by path, so a result must not be made of an old table and a new one."""
        try:
            yield
        except (OSError, pa.ArrowException) as error:
            self.check_current()
            _unreadable[self] = damaged(self.name, error)
            raise InputError(_unreadable[self]) from error
        self.check_current()

    def check_current(self) -> None:
        if _stamp(self.path) != self.stamp:
            raise InputError(f"“{self.name}” was replaced or removed while it was being read. Try again.")


def damaged(name: str, error: Exception) -> str:
    return f"“{name}” is damaged ({str(error)[:200].strip()}). Remove it and add it again."


def _stamp(folder: Path) -> Stamp | None:
    try:
        status = (folder / "manifest.json").stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_mtime_ns


def open_dataset(folder: Path) -> Dataset:
    try:
        with os.scandir(folder) as entries:
            files = frozenset((own.name, own.inode(), own.stat().st_ctime_ns) for own in entries)
        dataset = _checked(folder, files)
    except (OSError, ValueError, KeyError, TypeError, pa.ArrowException) as error:
        raise InputError(damaged(folder.name, error)) from error
    if dataset in _unreadable:
        raise InputError(_unreadable[dataset])
    return dataset


@lru_cache(maxsize=1024)
def _checked(folder: Path, files: object) -> Dataset:
    """`files` changes when one of them does."""
    stamp, fields = _stamp(folder), json.loads((folder / "manifest.json").read_text())
    if fields["format_version"] > FORMAT_VERSION:
        raise InputError(f"“{folder.name}” was written by a newer Constraint Atlas. Upgrade to open it.")
    dataset = Dataset(folder, stamp or (0, 0), Manifest(**{**fields, "credit": Credit(**fields["credit"])}))
    if dataset.manifest.kind not in SCHEMAS:
        raise InputError(f"“{folder.name}” is of a kind that this Constraint Atlas does not know. Upgrade to open it.")
    for table, schema in SCHEMAS[dataset.manifest.kind].items():
        if (path := folder / f"{table}.parquet").exists():
            if lacking := set(schema.arrow.names) - set(pq.read_schema(path).names):
                raise ValueError(f"table {table} has no column {min(lacking)}")
        elif not schema.optional and not dataset.has(table):
            raise ValueError(f"table {table} is missing")
    for path in folder.glob("*/*.parquet"):
        with path.open("rb") as file:
            file.seek(-4, os.SEEK_END)
            if file.read() != b"PAR1":
                raise ValueError(f"{path.parent.name}/{path.name} is cut short")
    return dataset
