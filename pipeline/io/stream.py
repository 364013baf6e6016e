"""Files too large to hold, plain or gzip."""

import gzip
import hashlib
import io
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, cast

from data.errors import InputError

DAMAGED = (EOFError, zlib.error, gzip.BadGzipFile)


def unpacked(file: IO[bytes]) -> IO[bytes]:
    packed = file.read(2) == b"\x1f\x8b"
    file.seek(0)
    return cast(IO[bytes], gzip.GzipFile(fileobj=file)) if packed else file


def numbered_lines(file: IO[bytes], name: str) -> Iterator[tuple[int, str]]:
    try:
        yield from enumerate(io.TextIOWrapper(unpacked(file), "utf-8-sig"), 1)
    except (UnicodeDecodeError, *DAMAGED) as error:
        raise InputError("is not text in UTF-8, or is cut short. Save or copy it again.", name) from error


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
