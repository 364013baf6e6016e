"""A linked score: the store knows only where its indexed files lie, and what they were like when they were linked."""

import hashlib
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.messages import hint, worded
from conatlas.pipeline.core.chromosomes import sequence_key
from conatlas.pipeline.io.indexed_scores import IndexedBigWig, IndexedTable, open_indexed
from conatlas.pipeline.io.tabix_index import index_beside
from conatlas.pipeline.io.tracks import is_bigwig
from conatlas.pipeline.scores.tracks import without_repeats

FINGERPRINT_BYTES = 65_536  # at each end of a file
# The most bases that a view reads, which takes a second or two.
WIDEST_OF_TABLE = 1_000_000
WIDEST_OF_BIGWIG = 5_000_000


class LinkError(InputError):
    """A linked score cannot be read. The message names no setting, since it is shown far from `scores import`."""


class _Link(NamedTuple):
    """One file, as in the table `files`."""

    path: str
    fingerprint: str
    index: str | None  # type: ignore[assignment]  # hides the method of tuples
    index_fingerprint: str | None


def link_to(path: Path) -> dict[str, str | None]:
    """What the table `files` says of an indexed file."""
    path = path.parent.resolve() / path.name  # a symbolic link stays one, since the index lies beside that
    index = None if is_bigwig(path) else index_beside(path)
    if index is None:
        return _Link(str(path), _fingerprint(path), None, None)._asdict()
    return _Link(str(path), _fingerprint(path), str(index), _fingerprint(index))._asdict()


def is_linked(dataset: Dataset) -> bool:
    """Whether the score is read from the user's files, and not from a copy in the store."""
    return dataset.has("files")


def linked_ends(dataset: Dataset) -> dict[str, int]:
    """The sequences that it scores, each with the end of its scores."""
    return _files(dataset).groupby("chrom")["end"].max().to_dict()


def check_link(dataset: Dataset) -> None:
    """Raise LinkError if any of a linked score's files has moved or changed."""
    if is_linked(dataset):
        for link in _links(dataset):
            _check_unchanged(dataset, link)


def check_copied(dataset: Dataset, purpose: str) -> None:
    """Refuse a linked score for a `purpose`, such as "Coverage", that takes all of its rows."""
    if is_linked(dataset):
        raise InputError(
            f"{purpose} takes the whole of a score, but “{dataset.name}” is only looked up in its file. "
            f"Import it again as a copy{hint('copy')}, or import a part of it, such as one chromosome."
        )


def check_width(dataset: Dataset, bases: int) -> None:
    """Raise LinkError if so many bases would take too long to read for a view."""
    widest = WIDEST_OF_TABLE if _files(dataset)["index"].notna().any() else WIDEST_OF_BIGWIG
    if bases > widest:
        raise LinkError(
            f"“{dataset.name}” is read from its file, so it shows only in views of up to {widest // 10**6} Mb. "
            "Zoom in, or import it as a copy."
        )


def linked_rows(dataset: Dataset, chrom: str, spans: np.ndarray) -> pd.DataFrame:
    """The rows that reach into these sorted, disjoint spans, as a copy would hold them. Faults raise LinkError."""
    links = _links(dataset, chrom)
    for link in links:
        _check_unchanged(dataset, link)
    try:
        parts = [_opened(link).rows(sequence_key(chrom), spans) for link in links]
        rows = pd.concat(parts).sort_values("start", kind="stable", ignore_index=True).assign(chrom=chrom)
        return without_repeats(rows, " or ".join(Path(link.path).name for link in links)) if len(rows) else rows
    except (InputError, OSError) as error:
        cause = worded(error.message, lambda _: "") if isinstance(error, InputError) else f"{error}."
        raise LinkError(f"“{dataset.name}” cannot be looked up. {cause}") from error
    finally:
        for link in links:  # a file may be written while it is read
            _check_unchanged(dataset, link)


@lru_cache(maxsize=16)
def _files(dataset: Dataset) -> pd.DataFrame:
    return queries.table(dataset, "files")


def _links(dataset: Dataset, chrom: str = "") -> list[_Link]:
    """All its files, or those that have this chromosome."""
    files = _files(dataset)
    if chrom:
        files = files[files["chrom"] == chrom]
    distinct = files[list(_Link._fields)].drop_duplicates().astype(object)
    return [_Link(*cells) for cells in distinct.where(distinct.notna(), None).itertuples(index=False)]


@lru_cache(maxsize=32)
def _opened(link: _Link) -> IndexedBigWig | IndexedTable:
    """So that an index is read once. The fingerprints are part of the key."""
    return open_indexed(Path(link.path), Path(link.index) if link.index else None)


def _fingerprint(path: Path) -> str:
    """A checksum of the whole would take minutes at every lookup."""
    status = path.stat()
    with path.open("rb") as file:
        digest = hashlib.sha256(file.read(FINGERPRINT_BYTES))
        file.seek(max(status.st_size - FINGERPRINT_BYTES, 0))
        digest.update(file.read())
    return f"{status.st_size} {status.st_mtime_ns} {digest.hexdigest()}"


def _check_unchanged(dataset: Dataset, link: _Link) -> None:
    for what, path, fingerprint in (
        ("file", link.path, link.fingerprint),
        ("index", link.index, link.index_fingerprint),
    ):
        if path is None:
            continue
        try:
            if _fingerprint(Path(path)) == fingerprint:
                continue
            cause = "has changed since it was linked. Import the score again."
        except FileNotFoundError:
            cause = "is no longer there. Put it back, or import the score again from where it now lies."
        except OSError as error:
            cause = f"cannot be read ({error.strerror}). Check its disk and its permissions."
        raise LinkError(f"“{dataset.name}” cannot be looked up: its {what} {path} {cause}")
