"""The one error that users see."""

import re
from collections.abc import Iterable
from typing import Self

from conatlas.data.messages import as_keywords, worded


class InputError(Exception):
    """Something the user can put right. The message names the cause and the remedy.

    `message` still has its settings marked, for a front end to word. The error prints as Python's wording.
    `fetch` names the download that would mend it, such as GRCh38, for the dashboard to offer with a button.
    """

    def __init__(self, message: str, file: str | None = None, line: int | None = None, *, fetch: str = "") -> None:
        place = ", ".join(part for part in (file, f"line {line}" if line else None) if part)
        message = re.sub(r"(\S{200})\S{100,}", r"\1…", message)  # it may quote a cell of any length
        self.message = f"{place}: {message}" if place else message
        self.fetch = fetch
        super().__init__(self.message)

    def __str__(self) -> str:
        return worded(self.message, as_keywords)

    def copy(self) -> Self:
        """To keep, or to raise again. It has no traceback, whose frames would hold patients' rows in memory."""
        return type(self)(self.message, fetch=self.fetch)


def some(values: Iterable[object], limit: int = 6) -> str:
    """List a few values for a message, however many and however long they are."""
    texts = [str(value) for value in values]
    shown = ", ".join(text if len(text) <= 40 else text[:39] + "…" for text in texts[:limit])
    return shown if len(texts) <= limit else f"{shown} and {len(texts) - limit:,} more"
