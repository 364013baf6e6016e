"""What a workflow tells its user on the way: notes, and progress. Both go to the logger `conatlas.notes`."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress as Bar
from rich.progress import TaskID

from conatlas.data.messages import as_keywords, worded
from conatlas.pipeline.core.progress import Progress

LOGGED_STEPS = 20
_logger = logging.getLogger("conatlas.notes")


def say(*notes: str) -> None:
    """Notes are warnings, which Python shows by default, since they tell of rows that were left out."""
    for note in notes:
        _log(logging.WARNING, note)


def _log(level: int, note: str) -> None:
    _logger.log(level, worded(note, as_keywords), extra={"marked": note})


def tally(counts: Counter[str]) -> str:
    """Counts in words, the largest first: "12 counted, 3 filtered"."""
    return ", ".join(f"{count:,} {what}" for what, count in counts.most_common() if count)


@contextmanager
def progress_bar(verb: str) -> Iterator[Progress]:
    """A bar on a terminal. Elsewhere, the steps are logged at the level INFO."""
    with _bar(verb) as (bar, task):

        def show(done: int, total: int, name: str) -> None:
            bar.update(task, completed=done, total=total, description=f"{verb} {name}")
            # A log gets every step of a short job, and about twenty of a long one.
            if not bar.console.is_terminal and done % max(1, total // LOGGED_STEPS) == 0:
                _log(logging.INFO, f"{verb} {name} ({done + 1} of {total})")

        yield show


@contextmanager
def stages_bar() -> Iterator[Progress]:
    """As `progress_bar`, for work in stages that word their own progress and count in their own units, as bytes."""
    with _bar("") as (bar, task):
        last_logged = None

        def show(done: int, total: int, text: str) -> None:
            nonlocal last_logged
            bar.update(task, completed=done, total=total, description=text)
            stage, _, _ = text.partition(":")  # the amounts follow the colon
            step = (stage, LOGGED_STEPS * done // total)
            if not bar.console.is_terminal and step != last_logged:
                _log(logging.INFO, text)
            last_logged = step

        yield show


@contextmanager
def _bar(description: str) -> Iterator[tuple[Bar, TaskID]]:
    console = Console(stderr=True, force_jupyter=False)
    is_watched = console.is_terminal or _logger.isEnabledFor(logging.INFO)
    with Bar(console=console, transient=True, disable=not is_watched) as bar:
        yield bar, bar.add_task(description)
