"""A user's file as bytes, and the limits on it."""

import hashlib
import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import charset_normalizer

from conatlas.data.errors import InputError
from conatlas.pipeline.io import stream
from conatlas.pipeline.io.stream import LONGEST_LINE, MB

MAX_FILE_BYTES = 100 * MB
MAX_UNPACKED_BYTES = 400 * MB
MAX_ROWS = 3_000_000
ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252"]


@dataclass(frozen=True)
class Source:
    """A file that is small enough to hold, from disk or from an upload. `data` may be packed with gzip."""

    name: str
    data: bytes = field(repr=False)

    @classmethod
    def open(cls, path: Path) -> "Source":
        """Read a file from disk. Messages will name it without its folder."""
        try:
            with path.open("rb") as file:
                return cls.read(file, path.name)
        except OSError as error:
            raise InputError(f"cannot be read ({error.strerror}). Check the path.", str(path)) from error

    @classmethod
    def read(cls, file: IO[bytes], name: str) -> "Source":
        """Read a stream, but never more of it than the limit allows."""
        data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise InputError(f"is over the limit of {MAX_FILE_BYTES // MB} MB. Compress it with gzip.", name)
        return cls(name, data)

    def checksum(self) -> dict[str, str]:
        """Its name and SHA-256, as a manifest lists its inputs."""
        return {self.name: hashlib.sha256(self.data).hexdigest()}

    def chunks(self) -> Iterator[bytes]:
        """The unpacked contents, a megabyte at a time, so that limits are checked before the whole is held."""
        contents = stream.unpacked(io.BytesIO(self.data))
        try:
            while chunk := contents.read(MB):
                yield chunk
        except stream.DAMAGED as error:
            raise InputError("is a damaged or cut-off gzip file. Copy it again.", self.name) from error

    def unpacked_size(self) -> int:
        """Bytes after gzip. Stops at the limit."""
        size = 0
        for chunk in self.chunks():
            size += len(chunk)
            self.check_unpacked_size(size)
        return size

    def unpacked(self) -> bytes:
        """The contents, after gzip if the file is packed."""
        return stream.unpacked(io.BytesIO(self.data)).read(self.unpacked_size())

    def check_unpacked_size(self, size: int) -> None:
        """Refuse the file if `size` bytes of contents are over the limit."""
        if size > MAX_UNPACKED_BYTES:
            raise InputError(
                f"unpacks to more than the limit of {MAX_UNPACKED_BYTES // MB} MB. "
                "Leave out the rows or columns that you do not need.",
                self.name,
            )

    def check_lines(self) -> None:
        """Refuse text with too many bytes or lines, or with too long a line."""
        size = 0
        line_feeds = returns = 0
        unfinished = 0  # bytes since the last line ended
        for chunk in self.chunks():
            size += len(chunk)
            self.check_unpacked_size(size)
            line_feeds += chunk.count(b"\n")
            returns += chunk.count(b"\r")
            lines = max(line_feeds, returns)
            if lines > MAX_ROWS + 1:
                raise InputError(f"has more than the limit of {MAX_ROWS:,} rows. Filter it first.", self.name)
            last_break = max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))
            if last_break < 0:
                unfinished += len(chunk)
            else:
                unfinished = len(chunk) - last_break - 1
            if unfinished > LONGEST_LINE:
                raise stream.line_too_long(self.name, lines + 1)

    def text(self) -> str:
        """The contents as text, in whichever encoding they were saved."""
        self.check_lines()
        return decode(self.unpacked(), self.name)


def decode(data: bytes, name: str) -> str:
    """The text, in the one of `ENCODINGS` that fits best. A binary or blank file is refused."""
    # Tables are mostly punctuation, which the library's default threshold takes for noise.
    match = charset_normalizer.from_bytes(data, threshold=10, cp_isolation=ENCODINGS).best()
    text = None if match is None else str(match)
    if text is None or "\0" in text:
        raise InputError("is a binary file, not text. Save it as TSV, CSV or xlsx.", name)
    if not text or text.isspace():
        raise InputError("is empty. Choose a file that holds the data.", name)
    return text
