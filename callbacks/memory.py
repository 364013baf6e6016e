"""Values held between requests, in memory only."""

import ctypes
import platform
import secrets
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8  # settings of glibc's mallopt
MOST_FREED_BYTES_KEPT = 2**22
LARGE_KEPT = 2  # one page can need two at once: a file as it was read, and its analysis


class Held(NamedTuple):
    """A value, its bytes, and when it was last used."""

    value: Any
    size: int
    used: float


class Memory:
    """Forgets what has lain unused for `seconds`, and the least recently used beyond `budget` bytes.

    A value of over half the budget is slow to make again, so the latest of those stay beside the budget, and only
    others as large displace them.
    """

    def __init__(self, budget: int, seconds: float, clock: Callable[[], float] = time.monotonic) -> None:
        self.budget = budget
        self.seconds = seconds
        self._clock = clock
        self._held: OrderedDict[str, Held] = OrderedDict()
        self._lock = threading.RLock()

    def put(self, value: Any, size: int, key: str = "") -> str:
        """Without a key, the value gets one that nobody can guess."""
        key = key or new_token()
        with self._lock:
            self._held.pop(key, None)
            self._held[key] = Held(value, size, self._clock())
            self.purge()
        return key

    def get(self, key: str) -> Any:
        """The value, which now counts as just used; None if it was forgotten."""
        with self._lock:
            self.purge()
            if (held := self._held.pop(key, None)) is None:
                return None
            self._held[key] = held._replace(used=self._clock())
            return held.value

    def take(self, key: str) -> Any:
        """As `get`, but the value is then forgotten."""
        with self._lock:
            value = self.get(key)
            self._held.pop(key, None)
            return value

    def drop(self, token: str) -> None:
        """Forget every value whose key holds the token."""
        with self._lock:
            for key in [key for key in self._held if token in key]:
                del self._held[key]

    def purge(self) -> None:
        """Forget the idle values, and those that more recent ones leave no room for."""
        with self._lock:
            now = self._clock()
            total = 0
            large = 0
            for key, held in reversed(list(self._held.items())):
                if 2 * held.size > self.budget:
                    large += 1
                    fits = large <= LARGE_KEPT
                else:
                    total += held.size
                    fits = total <= self.budget
                if not fits or now - held.used >= self.seconds:
                    del self._held[key]


def new_token() -> str:
    """A key that nobody can guess."""
    return secrets.token_urlsafe(24)


def frame_bytes(*frames: pd.DataFrame) -> int:
    """Roughly the memory that the frames take."""
    return sum(int(frame.memory_usage().sum()) for frame in frames)


def give_back_freed_memory() -> None:
    """Left to itself, glibc gives each of the server's threads a heap, and keeps up to 64 MB of freed memory in it."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_ARENA_MAX, 1)
        mallopt(M_TRIM_THRESHOLD, MOST_FREED_BYTES_KEPT)
        mallopt(M_MMAP_THRESHOLD, MOST_FREED_BYTES_KEPT)
