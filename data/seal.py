"""A data set's seal: its links to others, and the checksums of its files.

It lies beside the manifest, because earlier releases refuse a manifest with a field that they do not know.
"""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from conatlas.data.checksums import Checksums, checksums_of, crc
from conatlas.data.manifest import Links
from conatlas.data.schemas import SCHEMAS

SEAL = "seal.json"


class Seal(NamedTuple):
    """The contents of seal.json."""

    links: Links
    files: dict[str, Checksums]  # by path in the folder; empty for a large data set of an earlier release


def table_files(folder: Path, table: str) -> list[str]:
    """The table's one file, or its file for each chromosome, as paths in the folder."""
    if (folder / table).is_dir():
        return sorted(f"{table}/{path.name}" for path in (folder / table).glob("*.parquet"))
    return [f"{table}.parquet"]


def sealed_files(folder: Path, kind: str) -> list[str]:
    """The manifest, and the files of those of the kind's tables that are there."""
    files = [file for table in SCHEMAS[kind] for file in table_files(folder, table)]
    return ["manifest.json", *(file for file in files if (folder / file).exists())]


def write_seal(
    folder: Path, kind: str, links: Links, *, checksums: bool = True, known: Mapping[str, Checksums] | None = None
) -> None:
    """Seal the files as they are now, reading all but the `known`. The seal appears whole or not at all."""
    files = sealed_files(folder, kind) if checksums else []
    known = known or {}
    fields: dict[str, Any] = {
        "depends_on": links.depends_on,
        "part_of": links.part_of,
        "files": {file: (known.get(file) or checksums_of(folder / file))._asdict() for file in files},
    }
    fields["crc32"] = _crc_of(fields)
    unfinished = folder / f".{SEAL}"
    with unfinished.open("w") as file:
        file.write(json.dumps(fields, indent=2) + "\n")
        file.flush()
        os.fsync(file.fileno())
    unfinished.chmod((folder / "manifest.json").stat().st_mode)
    unfinished.replace(folder / SEAL)


def read_seal(folder: Path) -> Seal | None:
    """None for a data set of an earlier release. A seal that has changed raises ValueError."""
    try:
        fields = dict(json.loads((folder / SEAL).read_bytes()))
    except FileNotFoundError:
        return None
    if fields.pop("crc32", None) != _crc_of(fields):
        raise ValueError(f"{SEAL} does not match its checksum")
    files = {file: Checksums(**written) for file, written in fields["files"].items()}
    return Seal(Links(depends_on=tuple(fields["depends_on"]), part_of=fields["part_of"]), files)


def _crc_of(fields: dict[str, Any]) -> str:
    return crc(json.dumps(fields).encode())
