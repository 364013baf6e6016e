"""Checksums of a file's blocks, so that a query verifies only the parts that it reads."""

import io
import os
from functools import partial
from pathlib import Path
from typing import NamedTuple

from isal.isal_zlib import crc32

BLOCK = 2**17  # bytes
DIGITS = 8  # of one block's checksum


class Checksums(NamedTuple):
    """A file as it was written."""

    size: int
    crc32: str  # eight hexadecimal digits a block


def crc(data: bytes) -> str:
    """The CRC-32 of gzip, which notices any single flipped bit."""
    return f"{crc32(data):08x}"


def checksums_of(path: Path) -> Checksums:
    """Its size, and a checksum for each block. This reads the whole file."""
    with path.open("rb") as file:
        digits = "".join(crc(block) for block in iter(partial(file.read, BLOCK), b""))
        return Checksums(file.tell(), digits)


class VerifiedFile(io.RawIOBase):
    """A file whose `read` raises OSError rather than give a byte that differs from what was written."""

    def __init__(self, path: Path, expected: Checksums, label: str) -> None:
        self._descriptor = -1  # for `close`, should opening fail
        self._descriptor = os.open(path, os.O_RDONLY)
        self._expected = expected
        self._label = label
        self._position = 0
        # The last block is kept, since a row group's columns often lie in the same one.
        self._kept_number = -1
        self._kept_block = b""

    def readable(self) -> bool:
        """Always. Arrow asks before it reads."""
        return True

    def seekable(self) -> bool:
        """Always. Parquet is read from its end."""
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        """The end is where it was when the file was written."""
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._expected.size}
        self._position = origins[whence] + offset
        return self._position

    def read(self, size: int = -1) -> bytes:
        """Verify each block that the bytes lie in. A negative size reads to the end."""
        end = self._expected.size
        if size >= 0:
            end = min(end, self._position + size)
        parts = []
        while self._position < end:
            number, offset = divmod(self._position, BLOCK)
            part = memoryview(self._block(number))[offset : end - number * BLOCK]
            parts.append(part)
            self._position += len(part)
        return b"".join(parts)

    def _block(self, number: int) -> bytes:
        if self._kept_number != number:
            block = os.pread(self._descriptor, BLOCK, number * BLOCK)
            if not block or crc(block) != self._expected.crc32[number * DIGITS : (number + 1) * DIGITS]:
                raise OSError(f"{self._label} does not match its checksum")
            self._kept_number = number
            self._kept_block = block
        return self._kept_block

    def close(self) -> None:
        """It may be called twice, or after opening failed."""
        if not self.closed and self._descriptor >= 0:
            os.close(self._descriptor)
        super().close()
