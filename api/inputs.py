"""Paths and data frames, as the readers take them."""

import io
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TypeAlias

import pandas as pd

from conatlas.pipeline.io.source import Source

PathLike: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = PathLike | Sequence[PathLike]
TableLike: TypeAlias = PathLike | pd.DataFrame
FRAME_NAME = "data-frame"


def as_source(given: TableLike | Source) -> Source:
    """A file's bytes, or a data frame as a table in memory, so that both pass through the same reader.

    The frame's first row is line 2. An index with a name counts as a column.
    """
    if isinstance(given, Source):  # a page's upload
        return given
    if not isinstance(given, pd.DataFrame):
        return Source.open(Path(given))
    keeps_index = any(name is not None and name not in given.columns for name in given.index.names)
    return Source(FRAME_NAME, given.to_csv(sep="\t", index=keeps_index).encode())


def optional_source(given: TableLike | Source | None) -> Source | None:
    """`as_source`, for an input that may be left out."""
    return None if given is None else as_source(given)


@contextmanager
def as_stream(given: TableLike | Source) -> Iterator[tuple[str, IO[bytes]]]:
    """The name and the open contents, for a file that may be too large to hold."""
    if isinstance(given, pd.DataFrame | Source):
        source = as_source(given)
        yield source.name, io.BytesIO(source.data)
        return
    with Path(given).open("rb") as file:
        yield Path(given).name, file


def as_paths(given: Paths) -> list[Path]:
    """One path or several."""
    if isinstance(given, str | os.PathLike):
        return [Path(given)]
    return [Path(path) for path in given]


def optional_path(given: PathLike | None) -> Path | None:
    """A path that may be left out."""
    return None if given is None else Path(given)


def files_among(*inputs: TableLike | None) -> list[Path]:
    """The inputs that are paths, which no output may overwrite."""
    return [Path(given) for given in inputs if isinstance(given, str | os.PathLike)]


def as_names(given: str | Sequence[str]) -> tuple[str, ...]:
    """Names as a list, or as one text with commas between them."""
    names = given.split(",") if isinstance(given, str) else given
    return tuple(name.strip() for name in names if name.strip())
