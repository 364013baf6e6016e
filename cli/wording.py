"""The library's messages, as the command line shows them."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from conatlas.data.messages import FETCH, Mention, worded

# Where an option is not named after its keyword.
OPTIONS = {"focus": "class", "callable_regions": "callable", "pool_with": "with"}


def as_options(mention: Mention) -> str:
    """Settings as options: --control-trios, or --controls none."""
    if mention.names == [FETCH]:
        return f" (`conatlas fetch {mention.value}`)"
    text = ", ".join("--" + OPTIONS.get(name, name).replace("_", "-") for name in mention.names)
    if mention.value:
        text += f" {mention.value}"
    return f" ({text})" if mention.is_hint else text


class _NotePrinter(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, since a progress bar takes over standard error while it shows.
        print(worded(vars(record)["marked"], as_options), file=sys.stderr)


@contextmanager
def printing_notes() -> Iterator[None]:
    """Print the library's notes and its progress on standard error."""
    logger = logging.getLogger("conatlas.notes")
    printer = _NotePrinter()
    logger.addHandler(printer)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(printer)
        logger.setLevel(logging.NOTSET)
