"""A download on disk, with what is needed to go on with it after a break."""

import base64
import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

Headers = Mapping[str, str]  # of an HTTP answer, in which a name's case does not matter


class Checksum(NamedTuple):
    """What a whole file must come to."""

    algorithm: str  # as hashlib names it
    digest: str  # hexadecimal

    def fits(self, path: Path) -> bool:
        """Whether the file has this checksum."""
        with path.open("rb") as file:
            found = hashlib.file_digest(file, lambda: hashlib.new(self.algorithm, usedforsecurity=False))
        return found.hexdigest() == self.digest


class Stated(NamedTuple):
    """What the server said of the file when its download began."""

    version: str = ""  # its ETag or date. Without one, a later part might be of another file
    size: int | None = None
    md5: str = ""


class PartialFile:
    """The bytes that have arrived, at `path`, and beside them what the server stated."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._record = path.with_name(f"{path.name}.json")

    @property
    def size(self) -> int:
        """The bytes that are there."""
        return self.path.stat().st_size if self.path.exists() else 0

    @property
    def stated(self) -> Stated:
        """Empty if the download has not begun, or was killed just as it did."""
        try:
            return Stated(**json.loads(self._record.read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return Stated()

    @property
    def is_whole(self) -> bool:
        """Whether it has the size that the server stated."""
        return self.path.exists() and self.size == self.stated.size

    def request_for_rest(self) -> dict[str, str]:
        """Headers that ask for the rest if the file is unchanged, and otherwise for all of it."""
        if not self.size or not self.stated.version:
            return {}
        return {"Range": f"bytes={self.size}-", "If-Range": self.stated.version, "Accept-Encoding": "identity"}

    def is_continued_by(self, headers: Headers) -> bool:
        """Whether a partial answer is of the same file, and begins where this ends. Some servers ignore If-Range."""
        is_next = headers.get("Content-Range", "").startswith(f"bytes {self.size}-")
        return is_next and _version(headers) == self.stated.version

    def begin(self, headers: Headers) -> None:
        """Start again from nothing, for an answer that holds the whole file."""
        self.path.write_bytes(b"")  # first, so that a kill never leaves old bytes under a new version
        self._record.write_text(json.dumps(_stated(headers)._asdict()))

    def discard(self) -> None:
        """Delete it."""
        self.path.unlink(missing_ok=True)
        self._record.unlink(missing_ok=True)


def _stated(headers: Headers) -> Stated:
    if headers.get("Content-Encoding", "identity") != "identity":
        return Stated(md5=_googles_md5(headers))  # lengths and ranges would count the packed bytes
    length = headers.get("Content-Length", "")
    return Stated(_version(headers), int(length) if length.isdecimal() else None, _googles_md5(headers))


def _version(headers: Headers) -> str:
    tag = headers.get("ETag", "")
    if tag and not tag.startswith("W/"):  # If-Range takes no weak tag
        return tag
    return headers.get("Last-Modified", "")


def _googles_md5(headers: Headers) -> str:
    """Google's storage states the MD5 of a file as it is stored, which is of no use if that is packed."""
    found = re.search(r"md5=([A-Za-z0-9+/]{22}==)", headers.get("x-goog-hash", ""))
    if not found or headers.get("x-goog-stored-content-encoding", "identity") != "identity":
        return ""
    return base64.b64decode(found[1]).hex()
