"""Values held between requests, in memory only."""

import secrets
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd

IN_USE = 2  # the newest values stay even over the budget: one page can need two at once


class Held(NamedTuple):
    """A value, its bytes, and when it was last used."""

    value: Any
    size: int
    used: float


class Memory:
    """Forgets what has lain unused for `seconds`, and the least recently used beyond `budget` bytes."""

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

    def drop(self, token: str) -> None:
        """Forget every value whose key holds the token."""
        with self._lock:
            for key in [key for key in self._held if token in key]:
                del self._held[key]

    def purge(self) -> None:
        """Forget values, the oldest first, until the rest are recent and fit the budget."""
        with self._lock:
            total = sum(held.size for held in self._held.values())
            for key, held in list(self._held.items()):
                is_recent = self._clock() - held.used < self.seconds
                fits = total <= self.budget or len(self._held) <= IN_USE
                if is_recent and fits:
                    break
                total -= self._held.pop(key).size


def new_token() -> str:
    """A key that nobody can guess."""
    return secrets.token_urlsafe(24)


def frame_bytes(*frames: pd.DataFrame) -> int:
    """Roughly the memory that the frames take."""
    return sum(int(frame.memory_usage().sum()) for frame in frames)
