"""A user's file as bytes, and the limits on it."""

import hashlib
import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import charset_normalizer

from data.errors import InputError
from pipeline.io import stream

MB = 1_000_000
MAX_FILE_BYTES = 100 * MB
MAX_UNPACKED_BYTES = 400 * MB


@dataclass(frozen=True)
class Source:
    name: str
    data: bytes = field(repr=False)

    @classmethod
    def open(cls, path: Path) -> "Source":
        try:
            with path.open("rb") as file:
                return cls.read(file, path.name)
        except OSError as error:
            raise InputError(f"cannot be read ({error.strerror}). Check the path.", str(path)) from error

    @classmethod
    def read(cls, file: IO[bytes], name: str) -> "Source":
        if len(data := file.read(MAX_FILE_BYTES + 1)) > MAX_FILE_BYTES:
            raise InputError(f"is over the limit of {MAX_FILE_BYTES // MB} MB. Compress it with gzip.", name)
        return cls(name, data)

    def checksum(self) -> dict[str, str]:
        return {self.name: hashlib.sha256(self.data).hexdigest()}

    def unpacked(self) -> bytes:
        file = io.BytesIO(self.data)
        if (contents := stream.unpacked(file)) is file:
            return self.data
        try:
            data = contents.read(MAX_UNPACKED_BYTES + 1)
        except stream.DAMAGED as error:
            raise InputError("is a damaged or cut-off gzip file. Copy it again.", self.name) from error
        self.check_unpacked_size(len(data))
        return data

    def check_unpacked_size(self, size: int) -> None:
        if size > MAX_UNPACKED_BYTES:
            raise InputError(
                f"unpacks to more than the limit of {MAX_UNPACKED_BYTES // MB} MB. "
                "Leave out the rows or columns that you do not need.",
                self.name,
            )

    def text(self) -> str:
        return decode(self.unpacked(), self.name)


def decode(data: bytes, name: str) -> str:
    # Tables are mostly punctuation, which the library's default threshold takes for noise.
    match = charset_normalizer.from_bytes(
        data, threshold=10, cp_isolation=["ascii", "utf_8", "utf_16", "utf_32", "cp1252"]
    ).best()
    if match is None or "\0" in (text := str(match)):
        raise InputError("is a binary file, not text. Save it as TSV, CSV or xlsx.", name)
    if not text or text.isspace():
        raise InputError("is empty. Choose a file that holds the data.", name)
    return text
