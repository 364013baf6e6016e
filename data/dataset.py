"""One data set: finishing it, opening it, and telling whether it is whole."""

import errno
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import IO, cast

import pyarrow as pa
import pyarrow.parquet as pq

from conatlas.data.checksums import BLOCK, Checksums, VerifiedFile
from conatlas.data.errors import InputError
from conatlas.data.locks import file_descriptor
from conatlas.data.manifest import NEWEST_FORMAT, Credit, Links, Manifest
from conatlas.data.privacy import is_public, make_private
from conatlas.data.schemas import SCHEMAS
from conatlas.data.seal import Seal, read_seal, sealed_files, table_files, write_seal

PASSING_ERRORS = (errno.EMFILE, errno.ENFILE, errno.ENOMEM)  # the machine is short of something; the file is whole
Stamp = tuple[int, int]  # the manifest's inode, and its time of change
PARQUET_ENDING = b"PAR1"
# Damage inside a file shows only when it is read. From then on the data set is skipped.
_unreadable: dict["Dataset", str] = {}


@dataclass(frozen=True)
class Dataset:
    """One version of a data set. Replacing it changes `stamp`, so it is a safe cache key."""

    path: Path
    stamp: Stamp
    manifest: Manifest = field(compare=False)
    seal: Seal | None = field(default=None, compare=False, repr=False)

    @property
    def name(self) -> str:
        """What commands and links call it, which is its folder's name."""
        return self.path.name

    @property
    def title(self) -> str:
        """What pages and figures call it."""
        return self.manifest.title

    def has(self, table: str) -> bool:
        """Whether the table is there, as one file or as a file for each chromosome."""
        return (self.path / f"{table}.parquet").exists() or (self.path / table).is_dir()

    @property
    def has_checksums(self) -> bool:
        """False only for a data set of an earlier release that has not been given any yet."""
        return bool(self.seal and self.seal.files)

    def open(self, file: str) -> IO[bytes]:
        """One of its files, by its path in the folder. Each read is verified, where there are checksums."""
        if not (self.seal and self.seal.files):
            return (self.path / file).open("rb")
        if file not in self.seal.files:
            raise OSError(f"{file} was not written with it")
        return cast(IO[bytes], VerifiedFile(self.path / file, self.seal.files[file], file))

    def verify(self, table: str | None = None) -> None:
        """Read a table's files, or all, to their ends. Damage raises InputError."""
        if not self.has_checksums:
            return
        with self.reading():
            names = table_files(self.path, table) if table else sealed_files(self.path, self.manifest.kind)
            for name in names:
                with self.open(name) as file:
                    while file.read(BLOCK):
                        pass

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Files are opened by path, so a result must not be made of an old table and a new one."""
        try:
            yield
        except (OSError, pa.ArrowException) as error:
            self.check_current()
            if isinstance(error, OSError) and error.errno in PASSING_ERRORS:
                raise
            _unreadable[self] = _damage_message(self.name, error)
            raise InputError(_unreadable[self]) from error
        self.check_current()

    def check_current(self) -> None:
        """Raise InputError if it has been replaced or removed since it was opened."""
        if _stamp(self.path) != self.stamp:
            raise InputError(f"“{self.name}” was replaced or removed while it was being read. Try again.")


def _damage_message(name: str, error: Exception) -> str:
    return f"“{name}” is damaged ({str(error)[:200].strip()}). Remove it and add it again."


def _stamp(folder: Path) -> Stamp | None:
    try:
        status = (folder / "manifest.json").stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_mtime_ns


def finish_dataset(folder: Path, manifest: Manifest, known: Mapping[str, Checksums] | None = None) -> None:
    """Make a folder of tables a data set, and see that it is on the disk. The `known` files are not read."""
    fields = asdict(manifest)
    del fields["links"]  # they go into the seal
    (folder / "manifest.json").write_text(json.dumps(fields, indent=2) + "\n")
    write_seal(folder, manifest.kind, manifest.links, known=known)
    if not is_public(folder):
        make_private(folder)
    open_dataset(folder)  # one that would not open must not replace one that does
    for path in [*folder.rglob("*"), folder]:
        with file_descriptor(path) as descriptor:
            os.fsync(descriptor)


def open_dataset(folder: Path) -> Dataset:
    """Check the manifest and that every file is there, without reading the tables. Damage raises InputError."""
    try:
        with os.scandir(folder) as entries:
            files = frozenset((entry.name, entry.inode(), entry.stat().st_ctime_ns) for entry in entries)
        dataset = _checked(folder, files)
    except (OSError, ValueError, KeyError, TypeError, pa.ArrowException) as error:
        raise InputError(_damage_message(folder.name, error)) from error
    if dataset in _unreadable:
        raise InputError(_unreadable[dataset])
    return dataset


@lru_cache(maxsize=1024)
def _checked(folder: Path, files: object) -> Dataset:
    """`files` is only the cache's key: it changes when one of the folder's files does."""
    stamp = _stamp(folder)
    written = (folder / "manifest.json").read_bytes()
    fields = json.loads(written)
    if fields["format_version"] > NEWEST_FORMAT:
        raise InputError(f"“{folder.name}” was written by a newer Constraint Atlas. Upgrade to open it.")
    seal = read_seal(folder)
    fields |= {"credit": Credit(**fields["credit"]), "links": seal.links if seal else Links()}
    dataset = Dataset(folder, stamp or (0, 0), Manifest(**fields), seal)
    with dataset.open("manifest.json") as file:
        if file.read() != written:
            raise ValueError("manifest.json has changed")
    if dataset.manifest.kind not in SCHEMAS:
        raise InputError(f"“{folder.name}” is of a kind that this Constraint Atlas does not know. Upgrade to open it.")
    if seal and seal.files:
        _check_sizes(dataset, seal)
    else:
        _check_endings(folder)
    _check_columns(dataset)
    return dataset


def _check_sizes(dataset: Dataset, seal: Seal) -> None:
    for table in SCHEMAS[dataset.manifest.kind]:
        if not dataset.has(table) and f"{table}.parquet" in seal.files:
            raise ValueError(f"table {table} is missing")
    for file, expected in seal.files.items():
        if not (dataset.path / file).exists():
            raise ValueError(f"{file} is missing")
        size = (dataset.path / file).stat().st_size
        if size != expected.size:
            raise ValueError(f"{file} is cut short" if size < expected.size else f"{file} has grown")


def _check_endings(folder: Path) -> None:
    for path in folder.glob("*/*.parquet"):
        with path.open("rb") as file:
            file.seek(-len(PARQUET_ENDING), os.SEEK_END)
            if file.read() != PARQUET_ENDING:
                raise ValueError(f"{path.parent.name}/{path.name} is cut short")


def _check_columns(dataset: Dataset) -> None:
    for table, schema in SCHEMAS[dataset.manifest.kind].items():
        if (dataset.path / f"{table}.parquet").exists():
            with dataset.open(f"{table}.parquet") as file:
                lacking = set(schema.arrow.names) - set(pq.read_schema(file).names)
            if lacking:
                raise ValueError(f"table {table} has no column {min(lacking)}")
        elif not schema.optional and not dataset.has(table):
            raise ValueError(f"table {table} is missing")
