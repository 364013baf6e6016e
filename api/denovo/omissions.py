"""Parts of a report that cannot be made, where that must not withhold the others."""

from collections.abc import Iterator
from contextlib import contextmanager

from conatlas.components.blocks import Note
from conatlas.data.errors import InputError


class Omissions:
    """What was left out, and why. Unless they are `allowed`, the first error is raised as usual.

    The page allows them, since a choice that was left on one of its tabs is no part of asking for a report.
    """

    def __init__(self, *, allowed: bool) -> None:
        self.allowed = allowed
        self._by_cause: dict[str, list[str]] = {}

    @contextmanager
    def attempt(self, what: str) -> Iterator[None]:
        """If the block fails for the user's input, `what` is left out."""
        try:
            yield
        except InputError as error:
            if not self.allowed:
                raise
            parts = self._by_cause.setdefault(error.message, [])
            if what not in parts:
                parts.append(what)

    def notes(self) -> list[Note]:
        """One for each cause."""
        return [
            Note(cause, "warning", title=f"Left out: {', '.join(parts)}") for cause, parts in self._by_cause.items()
        ]
