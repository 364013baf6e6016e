"""How long work reports its progress."""

from collections.abc import Callable

Progress = Callable[[int, int, str], None]  # done, total, what comes next
