"""Compiled readers of binary formats, run in a process of their own.

They trust the sizes that a file declares, and abort when memory runs out. Apart, they cannot take the server with them.
"""

import io
import shutil
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO, Any, cast

from conatlas.pipeline.io import converters


class ConversionError(Exception):
    """The converter stopped early. Unless it found the file `damaged`, it ran out of memory or crashed."""

    def __init__(self, *, damaged: bool) -> None:
        self.damaged = damaged


class _Output(io.RawIOBase):
    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self._process = process
        self._pipe = cast(io.BufferedReader, process.stdout)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = self._pipe.readinto1(buffer)
        if not size and self._process.wait() != 0:
            raise ConversionError(damaged=self._process.returncode == converters.DAMAGED)
        return size

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._pipe.close()
        super().close()


def _feed(file: IO[bytes], pipe: IO[bytes]) -> None:
    # Either end closes when the reader has seen enough.
    with suppress(OSError, ValueError), pipe:
        shutil.copyfileobj(file, pipe)


def converted(file: IO[bytes], kind: str, *arguments: str, memory: int) -> IO[bytes]:
    """The output of `converters.main` for this file, through pipes: nothing is written to disk.

    Reading raises `ConversionError` where the converter failed. Closing ends the process.
    """
    command = [sys.executable, "-P", converters.__file__, kind, str(memory), *arguments]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    threading.Thread(target=_feed, args=(file, process.stdin), daemon=True).start()
    return io.BufferedReader(_Output(process))
