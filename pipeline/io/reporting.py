"""A stream that tells how far it has been read."""

import io
from typing import IO, Any

from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.io.stream import MB


class _Reporting(io.RawIOBase):
    def __init__(self, stream: IO[bytes], step: str, progress: Progress) -> None:
        self._stream = stream
        self._step = step
        self._progress = progress
        self._size = stream.seek(0, io.SEEK_END)
        stream.seek(0)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._stream.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(len(buffer))
        buffer[: len(data)] = data
        self._progress(self._stream.tell(), self._size, self._step)
        return len(data)


def reporting(stream: IO[bytes], step: str, progress: Progress) -> IO[bytes]:
    """The same bytes from their start. Each read calls `progress` with the position, the size and `step`."""
    return io.BufferedReader(_Reporting(stream, step, progress), MB)
