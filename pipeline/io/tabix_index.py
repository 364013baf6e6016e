"""A tabix index, .tbi or .csi, reduced to the places from which each sequence's rows can be read.

A place in the packed file is a virtual offset: its block's offset times 65,536, plus its offset in the block's text.
"""

import io
import struct
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from conatlas.data.errors import InputError
from conatlas.pipeline.io.stream import DAMAGED, unpacked

ENDINGS = (".tbi", ".csi")
TBI_SHIFT = 14  # its smallest bins, and its windows, are of 2**14 bases
TBI_DEPTH = 5
UNREADABLE: tuple[type[Exception], ...] = (struct.error, ValueError, OverflowError, *DAMAGED)


class SequenceIndex(NamedTuple):
    """No row that reaches `positions[i]`, or beyond it, lies before `offsets[i]`. The first is the first row's."""

    positions: np.ndarray
    offsets: np.ndarray
    end: int  # the virtual offset after its last row


class TabixIndex(NamedTuple):
    """`columns` are those of the sequence, the start and the end, from 1, as tabix was told them."""

    columns: tuple[int, int, int]
    sequences: dict[str, SequenceIndex]


def index_beside(path: Path) -> Path | None:
    """The newer of the file's indexes. Whether it fits is told from its contents: a download's time means nothing."""
    indexes = [path.with_name(path.name + ending) for ending in ENDINGS]
    return max(filter(Path.is_file, indexes), key=lambda index: index.stat().st_mtime_ns, default=None)


def read_index(path: Path) -> TabixIndex:
    """Either kind, told by its first bytes."""
    try:
        with path.open("rb") as file:
            return _parsed(io.BytesIO(unpacked(file).read()))
    except UNREADABLE as error:
        raise InputError("is damaged, or is no tabix index. Make it again with tabix.", path.name) from error


def _numbers(data: IO[bytes], layout: str) -> tuple[int, ...]:
    return struct.unpack(layout, data.read(struct.calcsize(layout)))


def _parsed(data: IO[bytes]) -> TabixIndex:
    signature = data.read(4)
    if signature not in (b"TBI\1", b"CSI\1"):
        raise ValueError("no signature")
    is_csi = signature == b"CSI\1"
    if is_csi:
        shift, depth, _ = _numbers(data, "<3i")
    else:
        shift, depth = TBI_SHIFT, TBI_DEPTH
        _numbers(data, "<i")  # the number of sequences, which their names tell too
    if shift + 3 * depth > 62:
        raise ValueError("positions beyond 64 bits")
    _, sequence, start, end, _, _, names_size = _numbers(data, "<7i")
    names = data.read(names_size).decode().split("\0")[:-1]
    if is_csi:
        _numbers(data, "<i")
    sequences = {name: _sequence_index(data, shift, depth, is_csi=is_csi) for name in names}
    return TabixIndex((sequence, start, end), sequences)


def _sequence_index(data: IO[bytes], shift: int, depth: int, *, is_csi: bool) -> SequenceIndex:
    """A .tbi lists an offset for each window. A .csi gives one with each bin, for the bin's first window."""
    first_bins = (8 ** np.arange(depth + 2) - 1) // 7  # of each level, from the widest
    bins = []
    bin_offsets = []
    chunks = []
    for _ in range(*_numbers(data, "<i")):
        number, *offset, count = _numbers(data, "<IQi" if is_csi else "<Ii")
        its_chunks = data.read(16 * count)
        if number < first_bins[-1]:  # a bin beyond the last level holds only counts
            bins.append(number)
            bin_offsets += offset
            chunks.append(its_chunks)
    edges = np.frombuffer(b"".join(chunks), "<i8")

    if is_csi:
        level = np.searchsorted(first_bins, bins, "right") - 1
        positions = (bins - first_bins[level]) << (shift + 3 * (depth - level))
        offsets = np.array(bin_offsets, np.int64)
    else:
        (count,) = _numbers(data, "<i")
        offsets = np.array(_numbers(data, f"<{count}q"), np.int64)
        positions = np.arange(count) << shift
    order = np.argsort(positions, kind="stable")
    offsets = np.maximum.accumulate(np.r_[edges.min(), offsets[order]])
    return SequenceIndex(np.r_[0, positions[order]], offsets, int(edges.max()))
