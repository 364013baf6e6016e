"""A score as a genome track: its runs of bases, stored with the bins and tallies that describe them."""

import dataclasses
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.manifest import Manifest
from conatlas.data.positional import chromosome_writer
from conatlas.data.schemas import SCHEMAS
from conatlas.data.store import ROW_GROUP, Draft, Store
from conatlas.pipeline.core.intervals import corners

BIN = 1000  # bases
MOST_PARTS = 50  # partial tallies are added up when there are this many, to bound the memory
TABLES = SCHEMAS["scores"]
PARQUET_OPTIONS = {
    "column_encoding": dict.fromkeys(("start", "end"), "DELTA_BINARY_PACKED"),
    "use_dictionary": ["chrom", "ref", "alt", "score", "raw"],
    "write_statistics": ["start", "end"],
}


class Runs(NamedTuple):
    """Stretches of one chromosome that each have one value. They are sorted and do not overlap."""

    start: np.ndarray
    end: np.ndarray
    value: np.ndarray


NO_RUNS = Runs(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.float32))


def per_position(rows: pd.DataFrame) -> Runs:
    """Stored rows as runs. A score by allele gives each base the highest of its substitutions."""
    if "alt" not in rows or rows["alt"].isna().all():
        return Runs(rows["start"].to_numpy(), rows["end"].to_numpy(), rows["score"].to_numpy())
    snvs = rows[(rows["ref"].str.len() == 1) & (rows["alt"].str.len() == 1)]
    if snvs.empty:
        return NO_RUNS
    start = snvs["start"].to_numpy()
    first_alleles = np.flatnonzero(np.diff(start, prepend=-1))
    highest = np.maximum.reduceat(snvs["score"].to_numpy(), first_alleles)
    return Runs(start[first_alleles], start[first_alleles] + 1, highest)


def binned(runs: Runs, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The number of scored bases between each two edges, and the sum of their scores."""
    if not len(runs.start):
        return np.zeros(len(edges) - 1, np.int64), np.zeros(len(edges) - 1)
    intervals = np.column_stack([runs.start, runs.end])
    bases = np.diff(np.interp(edges, *corners(intervals)))
    total = np.diff(np.interp(edges, *corners(intervals, runs.value.astype(float))))
    return np.rint(bases).astype(np.int64), total


def add_up(parts: list[pd.Series]) -> pd.Series:
    """The sum of partial tallies, matched by their index."""
    return pd.concat(parts).groupby(level=0).sum()


@dataclass
class _Tallies:
    """Bases by value, and segments by length. A segment is a stretch of touching bases with one value."""

    bases_by_value: list[pd.Series] = field(default_factory=list)
    segments_by_length: Counter[int] = field(default_factory=Counter)
    open_segment: Runs = NO_RUNS  # the next runs may lengthen it

    def add(self, runs: Runs) -> None:
        self.bases_by_value.append(pd.Series(runs.end - runs.start, index=runs.value).groupby(level=0).sum())
        if len(self.bases_by_value) >= MOST_PARTS:
            self.bases_by_value = [add_up(self.bases_by_value)]

        start, end, value = (np.r_[earlier, later] for earlier, later in zip(self.open_segment, runs, strict=True))
        first_runs = np.flatnonzero(np.r_[True, (start[1:] != end[:-1]) | (value[1:] != value[:-1])])
        lengths, counts = np.unique(end[first_runs[1:] - 1] - start[first_runs[:-1]], return_counts=True)
        self.segments_by_length.update(dict(zip(lengths.tolist(), counts.tolist(), strict=True)))
        self.open_segment = Runs(start[first_runs[-1:]], end[-1:], value[-1:])

    def end_chromosome(self) -> None:
        self.segments_by_length.update((self.open_segment.end - self.open_segment.start).tolist())
        self.open_segment = NO_RUNS

    def values_table(self) -> pd.DataFrame:
        return add_up(self.bases_by_value).rename("bases").rename_axis("score").reset_index()

    def lengths_table(self) -> pd.DataFrame:
        return pd.Series(self.segments_by_length, name="segments").sort_index().rename_axis("length").reset_index()


def save_scores(
    store: Store,
    name: str,
    manifest: Manifest,
    frames: Iterable[pd.DataFrame],
    *,
    sizes: pd.Series | None = None,
    replace: bool,
) -> Dataset:
    """Stream a score into the store. `sizes` are the sequences' lengths, where they are known.

    `frames` are sorted, each of one chromosome: chrom, start, end and score; and ref and alt if by allele.
    A PHRED score has raw too.
    """
    tallies = _Tallies()
    file = next(iter(manifest.inputs), name)
    parameters = dict(manifest.parameters)
    filled = (frame for frame in frames if len(frame))
    with store.draft(name, dataclasses.replace(manifest, parameters=parameters), replace=replace) as draft:
        for chrom, chromosome_frames in groupby(filled, key=lambda frame: frame["chrom"].iloc[0]):
            # The manifest is written last, so it can still learn this.
            parameters.update(score_facts(_write_chromosome(draft, chrom, chromosome_frames, tallies, file)))
        if not tallies.bases_by_value:
            raise InputError("holds no score of a base or a substitution. Choose a file that does.", file)
        draft.write("values", tallies.values_table())
        draft.write("lengths", tallies.lengths_table())
        if sizes is not None:
            draft.write("sequences", sizes.rename("size").rename_axis("chrom").reset_index())
    return store.get(name, "scores")


def score_facts(columns: Collection[str]) -> dict[str, bool]:
    """What a manifest says of a score whose rows have these columns."""
    if "alt" in columns:
        return {"by_allele": True, "phred": "raw" in columns}
    return {"by_allele": False}


def _write_chromosome(
    draft: Draft, chrom: str, frames: Iterable[pd.DataFrame], tallies: _Tallies, file: str
) -> list[str]:
    """Write its scores and its bins, and add them to the tallies. Returns the frames' columns."""
    bins = []
    previous_end = 0
    with chromosome_writer(draft, "scores", chrom, **PARQUET_OPTIONS) as writer:
        for rows in _row_groups(frames):
            rows = without_repeats(rows, file, previous_end=previous_end)
            previous_end = rows["end"].iloc[-1]
            writer.write_table(TABLES["scores"].check(rows.reindex(columns=writer.schema.names)).cast(writer.schema))
            runs = per_position(rows)
            if len(runs.start):
                tallies.add(runs)
                bins.append(_bins(runs))
    tallies.end_chromosome()
    if bins:
        table = add_up(bins).reset_index(names="start")
        table = table.assign(end=table["start"] + BIN, chrom=chrom)
        with chromosome_writer(draft, "bins", chrom) as writer:
            writer.write_table(TABLES["bins"].check(table).cast(writer.schema))
    return list(rows.columns)


def _row_groups(frames: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """One chromosome's rows in groups of about ROW_GROUP, which never part a position's alleles."""
    waiting: list[pd.DataFrame] = []
    for frame in frames:
        waiting.append(frame)
        if sum(map(len, waiting)) > ROW_GROUP:
            rows = pd.concat(waiting, ignore_index=True)
            cuts = np.unique(np.searchsorted(rows["start"], rows["start"].to_numpy()[::ROW_GROUP]))
            yield from (rows.iloc[first:last] for first, last in pairwise(cuts))
            waiting = [rows.iloc[cuts[-1] :]]
    yield pd.concat(waiting, ignore_index=True)


def without_repeats(rows: pd.DataFrame, file: str, *, previous_end: int = 0) -> pd.DataFrame:
    """One chromosome's sorted rows, with each base or variant once.

    AlphaMissense scores a variant on each of its transcripts, and the highest counts. Annotated CADD files repeat a
    variant too, but always with the same score. There and in a track, two different scores are refused.
    """
    if "alt" in rows:
        variant = ["start", "ref", "alt"]
        if rows.duplicated(variant).any():
            if "raw" not in rows:
                rows = rows.assign(score=rows.groupby(variant)["score"].transform("max"))
            rows = rows.drop_duplicates()
        scored_twice = rows.duplicated(variant).to_numpy()
    else:
        if (np.diff(rows["start"]) == 0).any():
            rows = rows.drop_duplicates()
        scored_twice = rows["start"].to_numpy() < np.r_[previous_end, rows["end"].to_numpy()[:-1]]
    if scored_twice.any():
        position = f"{rows['chrom'].iloc[0]}:{rows['start'].to_numpy()[scored_twice][0] + 1:,}"
        raise InputError(f"gives {position} two scores. Keep one, or merge the intervals that overlap.", file)
    return rows.astype({"score": np.float32})


def _bins(runs: Runs) -> pd.DataFrame:
    edges = np.arange(runs.start[0] // BIN * BIN, runs.end[-1] + BIN, BIN)
    bases, total = binned(runs, edges)
    return pd.DataFrame({"bases": bases, "total": total}, index=edges[:-1])[bases > 0]
