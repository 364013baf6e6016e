"""A number for each base, from bigWig or bedGraph."""

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from conatlas.data.errors import InputError
from conatlas.data.messages import setting
from conatlas.pipeline.core.cells import numbers
from conatlas.pipeline.core.chromosomes import sequence_key
from conatlas.pipeline.io import gff

BIGWIG = b"\x26\xfc\x8f\x88"
WINDOW, BLOCK_LINES = 1_000_000, 200_000
MOST_LABELS = 200


class Track(ABC):
    """Sequences go by `sequence_key`. A base without a value gives NaN."""

    name: str
    ends: dict[str, int]  # of what each sequence holds

    @abstractmethod
    def between(self, key: str, start: int, end: int) -> np.ndarray: ...

    def at(self, key: str, positions: np.ndarray) -> np.ndarray:
        values, windows = np.full(len(positions), np.nan), positions // WINDOW
        for window in np.unique(windows):
            own = positions[rows := windows == window]
            values[rows] = self.between(key, own.min(), own.max() + 1)[own - own.min()]
        return values


class BigWig(Track):
    def __init__(self, path: Path) -> None:
        import pybigtools

        self.name = path.name
        with self._reading():
            self._file = pybigtools.open(path.open("rb"))
        self.names = {sequence_key(name): name for name in self._file.chroms()}
        self.ends = {sequence_key(name): size for name, size in self._file.chroms().items()}

    def between(self, key: str, start: int, end: int) -> np.ndarray:
        if start >= self.ends.get(key, 0):
            return np.full(end - start, np.nan)
        with self._reading():
            return self._file.values(self.names[key], int(start), int(end), fillna=None)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # the library panics, and a Rust panic is no Exception
            raise InputError("is a damaged bigWig file. Copy it again.", self.name) from error


def spread_runs(runs: tuple[np.ndarray, np.ndarray, np.ndarray], start: int, end: int) -> np.ndarray:
    """From sorted starts, ends and values to a value or NaN for each base."""
    starts, ends, values = runs
    own = slice(np.searchsorted(ends, start, "right"), np.searchsorted(starts, end))
    edges = np.r_[start, np.column_stack([starts[own], ends[own]]).clip(start, end).ravel(), end]
    steps = np.full(len(edges) - 1, np.nan)
    steps[1::2] = values[own]
    return np.repeat(steps, np.diff(edges))


def _parsed(block: list[tuple[int, str]], file: str, *, labels: bool) -> pd.DataFrame:
    lines, texts = zip(*block, strict=True)
    separator = re.escape(gff.bed_separator(texts[0]) or " ").replace("\\ ", r"\s")
    cell = rf'[ "]*(?P<{{}}>[^"{separator}]+?)[ "]*'
    pattern = "^" + f"[{separator}]+".join(cell.format(name) for name in ("chrom", "start", "end", "value"))
    found = pc.extract_regex(pa.array(texts), pattern + (f"(?:[{separator}]|$)" if labels else f"[{separator}]*$"))
    if found.null_count:
        cause = f"needs four cells: sequence, start, end and {'label' if labels else 'value'}."
        raise InputError(cause, file, lines[int(np.argmax(found.is_null()))])
    cells = pa.Table.from_struct_array(found).to_pandas().set_axis(lines)
    table = cells.assign(**{name: numbers(cells[name], name, file) for name in ("start", "end", "value")[: 3 - labels]})
    ends = table[["start", "end"]]
    if (bad := ~(ends["start"].between(0, ends["end"]) & (ends["end"] < 1e12) & (ends % 1 == 0).all(axis=1))).any():
        raise InputError("needs a start and an end that is no less, as whole numbers.", file, bad.idxmax())
    return table[ends["start"] < ends["end"]].astype({"start": np.int64, "end": np.int64})


def bedgraph_rows(path: Path, *, labels: bool = False) -> Iterator[pd.DataFrame]:
    """Chrom, start, end and value. With `labels`, that is the fourth cell's text, and more cells may follow."""
    with path.open("rb") as file:
        is_gff, lines = gff.data_lines(file, path.name)
        if is_gff:
            raise InputError("is GTF or GFF. A track must be BED, bedGraph or bigWig.", path.name)
        while block := list(islice(lines, BLOCK_LINES)):
            yield _parsed(block, path.name, labels=labels)


class BedGraph(Track):
    """Held in memory, at 20 bytes an interval. Its lines may be in any order."""

    def __init__(self, path: Path) -> None:
        self.name, parts, self._rows = path.name, defaultdict(list), {}
        for block in self._blocks(path):
            for chrom, own in block.astype({"value": np.float32}).groupby("chrom", sort=False):
                parts[sequence_key(chrom)].append([own[name].to_numpy() for name in ("start", "end", "value")])
        for key in list(parts):
            start, end, value = map(np.concatenate, zip(*parts.pop(key), strict=True))
            order = np.argsort(start, kind="stable")
            self._rows[key] = start, end, value = start[order], end[order], value[order]
            if (overlap := start[1:] < end[:-1]).any():
                at = f"{key}:{start[1:][overlap][0] + 1:,}"
                raise InputError(f"gives {at} two values. Merge the intervals that overlap.", path.name)
        self.ends = {key: int(end[-1]) for key, (_, end, _) in self._rows.items()}

    def _blocks(self, path: Path) -> Iterator[pd.DataFrame]:
        return bedgraph_rows(path)

    def between(self, key: str, start: int, end: int) -> np.ndarray:
        return spread_runs(self._rows[key], start, end) if key in self._rows else np.full(end - start, np.nan)


class Labels(BedGraph):
    """A BED file such as ChromHMM's. A base's value is its label's place in `labels`."""

    def _blocks(self, path: Path) -> Iterator[pd.DataFrame]:
        found: set[str] = set()
        for block in bedgraph_rows(path, labels=True):
            if len(found := found | set(block["value"].unique())) > MOST_LABELS:
                raise InputError(
                    f"has over {MOST_LABELS} labels. If they only name the intervals, use {setting('regions')}.",
                    path.name,
                )
        self.labels = pd.Index(sorted(found))
        for block in bedgraph_rows(path, labels=True):
            yield block.assign(value=self.labels.get_indexer(block["value"]))


def is_bigwig(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == BIGWIG


def check_track(track: Track, sizes: dict[str, int]) -> Track:
    """`sizes` are the genome's sequences, which the track must fit."""
    if not (shared := {name: size for name, size in sizes.items() if sequence_key(name) in track.ends}):
        raise InputError("has none of the genome's sequences. Use a track of the same assembly.", track.name)
    for name, size in shared.items():
        end = track.ends[sequence_key(name)]
        if end > size or (end < size and isinstance(track, BigWig)):
            raise InputError(f"does not fit {name} ({size:,} bases), so it is of another assembly.", track.name)
    return track


def open_track(path: Path, sizes: dict[str, int]) -> Track:
    return check_track(BigWig(path) if is_bigwig(path) else BedGraph(path), sizes)
