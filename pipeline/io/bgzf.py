"""Text packed by bgzip: a row of small gzip blocks, any of which can be unpacked alone (SAM specification, 4.1)."""

from typing import IO, NamedTuple

from isal import isal_zlib

from conatlas.data.errors import InputError
from conatlas.pipeline.io.stream import DAMAGED, GZIP_SIGNATURE

HEADER_BYTES = 18
BGZF_MARK = b"BC\x02\x00"  # in the header, before the block's size
END_BLOCK = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
GZIP_WINDOW = 31  # makes zlib expect a gzip header, and verify the checksum
PEEK_BYTES = 4096


class Block(NamedTuple):
    """A block's text, and where in the file the next block begins."""

    text: bytes
    following: int


class BgzfFile:
    """A block goes by its offset in the packed file."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self.name = name
        self._file = file

    def is_block(self, offset: int) -> bool:
        """Whether a block begins there."""
        header = self._read(offset, HEADER_BYTES)
        return header.startswith(GZIP_SIGNATURE) and header[12:16] == BGZF_MARK

    def following(self, offset: int) -> int:
        """Where the next block begins."""
        header = self._read(offset, HEADER_BYTES)
        return offset + int.from_bytes(header[16:], "little") + 1

    def block(self, offset: int) -> Block:
        """The whole block, verified by its checksum."""
        following = self.following(offset)
        try:
            return Block(isal_zlib.decompress(self._read(offset, following - offset), GZIP_WINDOW), following)
        except DAMAGED as error:
            raise self._damaged() from error

    def peek(self, offset: int) -> bytes:
        """The start of the block's text, at a fraction of the whole one's cost."""
        try:
            return isal_zlib.decompressobj(GZIP_WINDOW).decompress(self._read(offset, PEEK_BYTES), PEEK_BYTES)
        except DAMAGED as error:
            raise self._damaged() from error

    def _read(self, offset: int, size: int) -> bytes:
        self._file.seek(offset)
        return self._file.read(size)

    def _damaged(self) -> InputError:
        return InputError("is damaged. Copy or download it again.", self.name)
