"""A number for each base, from bigWig or bedGraph."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from conatlas.data.errors import InputError
from conatlas.data.messages import setting
from conatlas.pipeline.core.assemblies import check_accessions
from conatlas.pipeline.core.cells import numbers
from conatlas.pipeline.core.chromosomes import names_by_key, sequence_key
from conatlas.pipeline.io.bed import NAME, BedRows, IntervalFile, in_large_frames

BIGWIG_SIGNATURE = b"\x26\xfc\x8f\x88"
WINDOW = 1_000_000  # the most bases that are read at once
BLOCK_LINES = 200_000
BEDGRAPH_WIDTH = 4
MOST_LABELS = 200

Runs = tuple[np.ndarray, np.ndarray, np.ndarray]  # the starts, ends and values of sorted, disjoint intervals


class Track(ABC):
    """Sequences go by `sequence_key`. A base without a value gives NaN."""

    name: str
    ends: dict[str, int]  # of what each sequence holds
    sequences: Collection[str] = ()  # as a file spells them

    @abstractmethod
    def between(self, key: str, start: int, end: int) -> np.ndarray:
        """The value of each base from `start`, counted from 0, up to but not including `end`."""

    def at(self, key: str, positions: np.ndarray) -> np.ndarray:
        """The values at positions in any order, read a window at a time."""
        values = np.full(len(positions), np.nan)
        windows = positions // WINDOW
        for window in np.unique(windows):
            in_window = windows == window
            wanted = positions[in_window]
            first = wanted.min()
            values[in_window] = self.between(key, first, wanted.max() + 1)[wanted - first]
        return values


class BigWig(Track):
    """Read from disk as it is needed. `names` has each sequence's name as the file spells it."""

    def __init__(self, path: Path) -> None:
        import pybigtools

        self.name = path.name
        with self._reading():
            self._file = pybigtools.open(path.open("rb"))
        sizes = self._file.chroms()
        self.sequences = list(sizes)
        self.names = names_by_key(sizes, self.name)
        self.ends = {key: sizes[name] for key, name in self.names.items()}

    def between(self, key: str, start: int, end: int) -> np.ndarray:
        """As `Track.between`. A damaged file may be found out only here."""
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


def spread_runs(runs: Runs, start: int, end: int) -> np.ndarray:
    """From sorted starts, ends and values to a value or NaN for each base."""
    starts, ends, values = runs
    overlapping = slice(np.searchsorted(ends, start, "right"), np.searchsorted(starts, end))
    run_edges = np.column_stack([starts[overlapping], ends[overlapping]]).clip(start, end)
    edges = np.r_[start, run_edges.ravel(), end]
    # Gaps and runs take turns, and a gap may be empty.
    steps = np.full(len(edges) - 1, np.nan)
    steps[1::2] = values[overlapping]
    return np.repeat(steps, np.diff(edges))


def bedgraph_rows(path: Path, *, labels: bool = False) -> Iterator[pd.DataFrame]:
    """Chrom, start, end and value. With `labels`, that is the fourth cell's text, and more cells may follow."""
    with path.open("rb") as file:
        bed = IntervalFile(file, path.name)
        if bed.is_gff:
            raise InputError("is GTF or GFF. A track must be BED, bedGraph or bigWig.", path.name)
        fourth_cell = _label_cells if labels else _value_cells
        frames = (rows.intervals().assign(value=fourth_cell(rows)) for rows in bed.bed_rows())
        for frame in in_large_frames(frames):
            yield frame if labels else frame.assign(value=numbers(frame["value"], "value", path.name))


def _value_cells(rows: BedRows) -> pd.Series:
    rows.refuse_empty()
    rows.refuse(rows.widths != BEDGRAPH_WIDTH, "needs four cells: sequence, start, end and value.")
    return rows.column(NAME)


def _label_cells(rows: BedRows) -> pd.Series:
    cause = "needs four cells: sequence, start, end and label."
    rows.refuse_empty()
    rows.refuse(rows.widths < BEDGRAPH_WIDTH, cause)
    labels = rows.column(NAME)
    rows.refuse((labels == "").to_numpy(), cause)
    return labels


class BedGraph(Track):
    """Held in memory, at 20 bytes an interval. Its lines may be in any order."""

    def __init__(self, path: Path) -> None:
        self.name = path.name
        parts = defaultdict(list)
        sequences = set()
        for block in self._blocks(path):
            for chrom, rows in block.astype({"value": np.float32}).groupby("chrom", sort=False):
                sequences.add(chrom)
                parts[sequence_key(chrom)].append([rows[column].to_numpy() for column in ("start", "end", "value")])
        self.sequences = sorted(sequences)
        self._runs: dict[str, Runs] = {}
        for key in list(parts):
            # Popped, so that only one sequence is ever held twice.
            starts, ends, values = map(np.concatenate, zip(*parts.pop(key), strict=True))
            order = np.argsort(starts, kind="stable")
            starts, ends, values = starts[order], ends[order], values[order]
            self._check_disjoint(key, starts, ends)
            self._runs[key] = starts, ends, values
        self.ends = {key: int(ends[-1]) for key, (_, ends, _) in self._runs.items()}

    def _blocks(self, path: Path) -> Iterator[pd.DataFrame]:
        return bedgraph_rows(path)

    def _check_disjoint(self, key: str, starts: np.ndarray, ends: np.ndarray) -> None:
        overlaps_previous = starts[1:] < ends[:-1]
        if overlaps_previous.any():
            position = starts[1:][overlaps_previous][0] + 1
            raise InputError(f"gives {key}:{position:,} two values. Merge the intervals that overlap.", self.name)

    def between(self, key: str, start: int, end: int) -> np.ndarray:
        """As `Track.between`, with the values in single precision."""
        if key not in self.ends:
            return np.full(end - start, np.nan)
        return spread_runs(self._runs[key], start, end)


class Labels(BedGraph):
    """A BED file such as ChromHMM's. A base's value is its label's place in `labels`."""

    def _blocks(self, path: Path) -> Iterator[pd.DataFrame]:
        labels: set[str] = set()
        for block in bedgraph_rows(path, labels=True):
            labels.update(block["value"].unique())
            if len(labels) > MOST_LABELS:
                raise InputError(
                    f"has over {MOST_LABELS} labels. If they only name the intervals, use {setting('regions')}.",
                    path.name,
                )
        self.labels = pd.Index(sorted(labels))
        for block in bedgraph_rows(path, labels=True):
            yield block.assign(value=self.labels.get_indexer(block["value"]))


def is_bigwig(path: Path) -> bool:
    """Told by the file's first bytes, whatever its name."""
    with path.open("rb") as file:
        return file.read(len(BIGWIG_SIGNATURE)) == BIGWIG_SIGNATURE


def check_track(track: Track, sizes: dict[str, int], assembly: str = "") -> Track:
    """The track, if it fits a genome whose sequences have these `sizes`. A bigWig must declare the very same.

    If only the mitochondrial genome differs, as between hg19 and GRCh37, the track is taken to lack that sequence.
    """
    check_accessions(track.sequences, assembly, track.name, beside=sizes)
    shared = {name: size for name, size in sizes.items() if sequence_key(name) in track.ends}
    if not shared:
        raise InputError("has none of the genome's sequences. Use a track of the same assembly.", track.name)
    names_by_key(shared)  # or one of the track's sequences would serve two of the genome's
    for name, size in shared.items():
        key = sequence_key(name)
        end = track.ends[key]
        if end == size or (end < size and not isinstance(track, BigWig)):
            continue
        if key != "MT" or len(shared) == 1:
            raise InputError(f"does not fit {name} ({size:,} bases), so it is of another assembly.", track.name)
        del track.ends[key]
    return track


def open_track(path: Path, sizes: dict[str, int], assembly: str = "") -> Track:
    """A bigWig or a bedGraph, checked against the genome's assembly and the `sizes` of its sequences."""
    track = BigWig(path) if is_bigwig(path) else BedGraph(path)
    return check_track(track, sizes, assembly)
