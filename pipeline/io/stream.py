"""Files too large to hold, plain or gzip."""

import hashlib
import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from isal import igzip, isal_zlib

from conatlas.data.errors import InputError

MB = 1_000_000
LONGEST_LINE = 10 * MB
BLOCK_CHARACTERS = 3 * MB
GZIP_SIGNATURE = b"\x1f\x8b"
DAMAGED: tuple[type[Exception], ...] = (EOFError, cast(type[Exception], isal_zlib.error), igzip.BadGzipFile)
NOT_TEXT: tuple[type[Exception], ...] = (UnicodeDecodeError, *DAMAGED)


class LineBlock(NamedTuple):
    """Many lines of a file, for Arrow to work on at once."""

    numbers: np.ndarray  # from 1
    texts: pa.Array  # without their line ends

    def only(self, wanted: np.ndarray) -> "LineBlock":
        """The lines where `wanted` is true."""
        if wanted.all():
            return self
        return LineBlock(self.numbers[wanted], self.texts.filter(wanted))


def unpacked(file: IO[bytes]) -> IO[bytes]:
    """The file from its start, through gzip if its first bytes say that it is packed."""
    is_packed = file.read(len(GZIP_SIGNATURE)) == GZIP_SIGNATURE
    file.seek(0)
    if is_packed:
        return cast(IO[bytes], igzip.IGzipFile(fileobj=file, mode="rb"))
    return file


def line_too_long(name: str, line: int, limit: int = LONGEST_LINE) -> InputError:
    """The refusal of a line of over `limit` bytes."""
    return InputError(f"has a line over the limit of {limit // MB} MB. Check that it is the right file.", name, line)


@contextmanager
def _as_text(file: IO[bytes], name: str) -> Iterator[IO[str]]:
    try:
        yield io.TextIOWrapper(unpacked(file), "utf-8-sig")
    except NOT_TEXT as error:
        raise InputError("is not text in UTF-8, or is cut short. Save or copy it again.", name) from error


def numbered_lines(file: IO[bytes], name: str) -> Iterator[tuple[int, str]]:
    """Each line with its number, from 1. No more than the longest line allowed is ever held."""
    with _as_text(file, name) as text:
        read_line = partial(text.readline, LONGEST_LINE + 1)
        for number, line in enumerate(iter(read_line, ""), 1):
            if len(line) > LONGEST_LINE:
                raise line_too_long(name, number)
            yield number, line


def line_blocks(file: IO[bytes], name: str) -> Iterator[LineBlock]:
    """The same lines as `numbered_lines`, a few megabytes at a time and with no Python string for each."""
    next_number = 1
    unfinished = ""
    with _as_text(file, name) as text:
        while chunk := text.read(BLOCK_CHARACTERS):
            if len(unfinished) + len(chunk.partition("\n")[0]) > LONGEST_LINE:
                raise line_too_long(name, next_number)
            finished, line_end, unfinished = (unfinished + chunk).rpartition("\n")
            if line_end:
                block = _split_lines(finished, next_number)
                next_number += len(block.numbers)
                yield block
    if unfinished:
        yield _split_lines(unfinished, next_number)


def _split_lines(text: str, first_number: int) -> LineBlock:
    texts = pc.split_pattern(pa.array([text], pa.large_string()), "\n").values
    return LineBlock(first_number + np.arange(len(texts)), texts)


def checksum(path: Path) -> str:
    """The SHA-256 of the file as it lies on disk, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
