"""A score into the store, with its bins and the tallies that describe it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise

import numpy as np
import pandas as pd

from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.manifest import Manifest
from conatlas.data.positional import chromosome_writer
from conatlas.data.schemas import SCHEMAS
from conatlas.data.store import ROW_GROUP, Store
from conatlas.pipeline.core.intervals import corners

BIN = 1000
TABLES = SCHEMAS["scores"]
OPTIONS = {
    "column_encoding": dict.fromkeys(("start", "end"), "DELTA_BINARY_PACKED"),
    "use_dictionary": ["chrom", "ref", "alt", "score", "raw"],
    "write_statistics": ["start", "end"],
}
Runs = tuple[np.ndarray, np.ndarray, np.ndarray]  # start, end and value


def run_rows(chrom: str, first: int, values: np.ndarray) -> pd.DataFrame:
    """A value or NaN for each base from `first`, as rows of equal values."""
    known = np.nan_to_num(values, nan=np.inf)
    edges = np.flatnonzero(np.r_[True, known[1:] != known[:-1], True])
    table = pd.DataFrame({"chrom": chrom, "start": first + edges[:-1], "end": first + edges[1:]})
    return table.assign(score=values[edges[:-1]]).dropna()


def per_position(rows: pd.DataFrame) -> Runs:
    """An allele-specific score gives each base its highest substitution's."""
    if "alt" not in rows or rows["alt"].isna().all():
        return rows["start"].to_numpy(), rows["end"].to_numpy(), rows["score"].to_numpy()
    single = rows[(rows["ref"].str.len() == 1) & (rows["alt"].str.len() == 1)]
    start = single["start"].to_numpy()
    firsts = np.flatnonzero(np.diff(start, prepend=-1))
    return (
        start[firsts],
        start[firsts] + 1,
        np.maximum.reduceat(single["score"].to_numpy(), firsts) if len(start) else start,
    )


def binned(runs: Runs, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The scored bases between each two edges, and their summed score."""
    start, end, value = runs
    if not len(start):
        return np.zeros(len(edges) - 1, np.int64), np.zeros(len(edges) - 1)
    intervals = np.column_stack([start, end])
    bases = np.diff(np.interp(edges, *corners(intervals)))
    return np.rint(bases).astype(np.int64), np.diff(np.interp(edges, *corners(intervals, value.astype(float))))


def add_up(parts: list[pd.Series]) -> pd.Series:
    return pd.concat(parts).groupby(level=0).sum()


@dataclass
class _Tallies:
    """Bases by value, and by the length of their segment: a stretch of touching bases with one value."""

    values: list[pd.Series] = field(default_factory=list)
    lengths: Counter[int] = field(default_factory=Counter)
    last: Runs = (np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.float32))

    def add(self, runs: Runs) -> None:
        self.values.append(pd.Series(runs[1] - runs[0], runs[2]).groupby(level=0).sum())
        self.values = self.values if len(self.values) < 50 else [add_up(self.values)]
        start, end, value = (np.r_[a, b] for a, b in zip(self.last, runs, strict=True))
        firsts = np.flatnonzero(np.r_[True, (start[1:] != end[:-1]) | (value[1:] != value[:-1])])
        lengths, counts = np.unique(end[firsts[1:] - 1] - start[firsts[:-1]], return_counts=True)
        self.lengths.update(dict(zip(lengths.tolist(), counts.tolist(), strict=True)))
        self.last = start[firsts[-1:]], end[-1:], value[-1:]

    def end_chromosome(self) -> None:
        self.lengths.update((self.last[1] - self.last[0]).tolist())
        self.last = _Tallies.last


def _whole_positions(frames: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """Row groups of one chromosome, which never part a position's alleles."""
    waiting: list[pd.DataFrame] = []
    for frame in frames:
        waiting.append(frame)
        if sum(map(len, waiting)) > ROW_GROUP:
            rows = pd.concat(waiting, ignore_index=True)
            cuts = np.unique(np.searchsorted(rows["start"], rows["start"].to_numpy()[::ROW_GROUP]))
            yield from (rows.iloc[first:last] for first, last in pairwise(cuts))
            waiting = [rows.iloc[cuts[-1] :]]
    yield pd.concat(waiting, ignore_index=True)


def _checked(rows: pd.DataFrame, reached: int, file: str) -> pd.DataFrame:
    """Annotated CADD files repeat a variant, always with the same score."""
    if "alt" in rows:
        rows = rows.drop_duplicates() if rows.duplicated(["start", "ref", "alt"]).any() else rows
        twice = rows.duplicated(["start", "ref", "alt"]).to_numpy()
    else:
        rows = rows.drop_duplicates() if (np.diff(rows["start"]) == 0).any() else rows
        twice = rows["start"].to_numpy() < np.r_[reached, rows["end"].to_numpy()[:-1]]
    if twice.any():
        at = f"{rows['chrom'].iloc[0]}:{rows['start'].to_numpy()[twice][0] + 1:,}"
        raise InputError(f"gives {at} two scores. Keep one, or merge the intervals that overlap.", file)
    return rows.astype({"score": np.float32})


def _bins(runs: Runs) -> pd.DataFrame:
    edges = np.arange(runs[0][0] // BIN * BIN, runs[1][-1] + BIN, BIN)
    bases, total = binned(runs, edges)
    return pd.DataFrame({"bases": bases, "total": total}, edges[:-1])[bases > 0]


def save_scores(
    store: Store,
    name: str,
    manifest: Manifest,
    frames: Iterable[pd.DataFrame],
    sizes: pd.Series | None = None,
    *,
    overwrite: bool,
) -> Dataset:
    """`frames` are sorted, each of one chromosome: chrom, start, end and score; and ref, alt and raw if by allele."""
    tallies, file, facts = _Tallies(), next(iter(manifest.inputs), name), dict(manifest.parameters)
    with store.draft(name, replace(manifest, parameters=facts), replace=overwrite) as draft:
        for chrom, own in groupby(filter(len, frames), key=lambda frame: frame["chrom"].iloc[0]):
            bins, reached = list[pd.DataFrame](), 0
            with chromosome_writer(draft, "scores", chrom, **OPTIONS) as writer:
                for rows in _whole_positions(own):
                    # The manifest is written last, so it can still learn this.
                    rows, facts["by_allele"] = _checked(rows, reached, file), "alt" in rows
                    every = rows.reindex(columns=writer.schema.names)
                    writer.write_table(TABLES["scores"].check(every).cast(writer.schema))
                    runs, reached = per_position(rows), rows["end"].iloc[-1]
                    if len(runs[0]):
                        tallies.add(runs)
                        bins.append(_bins(runs))
            tallies.end_chromosome()
            if bins:
                table = add_up(bins).reset_index(names="start").eval(f"end = start + {BIN}").assign(chrom=chrom)
                with chromosome_writer(draft, "bins", chrom) as writer:
                    writer.write_table(TABLES["bins"].check(table).cast(writer.schema))
        if not tallies.values:
            raise InputError("holds no score of a base or a substitution. Choose a file that does.", file)
        draft.write("values", add_up(tallies.values).rename("bases").rename_axis("score").reset_index())
        draft.write(
            "lengths", pd.Series(tallies.lengths, name="segments").sort_index().rename_axis("length").reset_index()
        )
        if sizes is not None:
            draft.write("sequences", sizes.rename("size").rename_axis("chrom").reset_index())
    return store.get(name, "scores")
