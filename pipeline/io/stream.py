"""Files too large to hold, plain or gzip."""

import hashlib
import io
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO, cast

from isal import igzip, isal_zlib

from conatlas.data.errors import InputError

MB = 1_000_000
LONGEST_LINE = 10 * MB
DAMAGED: tuple[type[Exception], ...] = (EOFError, cast(type[Exception], isal_zlib.error), igzip.BadGzipFile)
NOT_TEXT: tuple[type[Exception], ...] = (UnicodeDecodeError, *DAMAGED)


def unpacked(file: IO[bytes]) -> IO[bytes]:
    packed = file.read(2) == b"\x1f\x8b"
    file.seek(0)
    return cast(IO[bytes], igzip.IGzipFile(fileobj=file, mode="rb")) if packed else file


def line_too_long(name: str, line: int, limit: int = LONGEST_LINE) -> InputError:
    """The refusal of a line of over `limit` bytes."""
    return InputError(f"has a line over the limit of {limit // MB} MB. Check that it is the right file.", name, line)


def numbered_lines(file: IO[bytes], name: str) -> Iterator[tuple[int, str]]:
    """Each line with its number, from 1. No more than the longest line allowed is ever held."""
    try:
        text = io.TextIOWrapper(unpacked(file), "utf-8-sig")
        for number, line in enumerate(iter(partial(text.readline, LONGEST_LINE + 1), ""), 1):
            if len(line) > LONGEST_LINE:
                raise line_too_long(name, number)
            yield number, line
    except NOT_TEXT as error:
        raise InputError("is not text in UTF-8, or is cut short. Save or copy it again.", name) from error


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
