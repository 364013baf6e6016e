"""What the Region page draws of an interval, in no more than a few hundred bins."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from conatlas.data.alleles import BINS, OTHER, AlleleReader, Bases
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.intervals import SegmentReader

MOST_BINS = 300
WIDTHS = [step * 10**power for power in range(10) for step in (1, 2, 5)]
MOST_SEGMENT_GROUPS = 60
FINE, COARSE = BINS


class Interval(NamedTuple):
    chrom: str
    start: int
    end: int

    @property
    def length(self) -> int:
        return self.end - self.start


@dataclass(frozen=True, eq=False)
class Tracks:
    """Counts of bases, a row for each bin. The index is the bin's start, a multiple of the `width`."""

    width: int
    states: pd.DataFrame  # a column for each state, and 0 for covered bases without one
    aligned: pd.DataFrame | None = None  # a column for each species
    matched: pd.DataFrame | None = None
    bases: Bases | None = None  # where a bin is one base


def _edges(view: Interval) -> tuple[int, np.ndarray]:
    width = next(own for own in WIDTHS if view.length <= own * MOST_BINS)
    return width, width * np.arange(view.start // width, -(-view.end // width) + 1)


def _per_base_species(fine: pa.Table, edges: np.ndarray, species: int) -> list[np.ndarray]:
    groups, first, width = -(-species // 5), edges[0] // FINE, edges[1] - edges[0]
    codes = np.zeros((groups, -(-edges[-1] // FINE) - first, FINE), np.uint8)
    for start, outcomes in zip(fine["start"].to_pylist(), fine["outcomes"].to_pylist(), strict=True):
        codes[:, start // FINE - first] = np.frombuffer(outcomes, np.uint8).reshape(groups, FINE)
    codes = codes.reshape(groups, -1)[:, edges[0] - first * FINE : edges[-1] - first * FINE]
    # A field of 12 bits for each of a code's five species, so that one sum counts them all.
    digits, shifts = np.arange(243)[:, None] // 3 ** np.arange(5) % 3, 12 * np.arange(5)
    sums = (((digits > least) @ (1 << shifts)).take(codes).reshape(groups, -1, width).sum(axis=2) for least in (0, 1))
    return [(own.T[..., None] >> shifts & 4095).reshape(len(edges) - 1, -1)[:, :species] for own in sums]


def _summed(bins: pa.Table, column: str, edges: np.ndarray, size: int) -> np.ndarray:
    counts = bins[column].combine_chunks().flatten().to_numpy().reshape(len(bins), size)
    places = np.searchsorted(bins["start"].to_numpy(), edges)
    sums, filled = np.zeros((len(edges) - 1, size), np.int64), np.diff(places) > 0
    if filled.any():
        sums[filled] = np.add.reduceat(counts, places[:-1][filled])
    return sums


def _allele_tracks(dataset: Dataset, view: Interval, states: int, *, with_species: bool) -> Tracks:
    (width, edges), reader = _edges(view), AlleleReader(dataset)
    species = dataset.manifest.parameters["species"] if with_species else []
    span, bases = (view.chrom, int(edges[0]), int(edges[-1])), None
    if width < FINE:
        bases = reader.between(*span)
        cells = (bases.start - edges[0]) // width * (states + 1) + bases.states[OTHER]
        counts = np.bincount(cells, minlength=(len(edges) - 1) * (states + 1)).reshape(-1, states + 1)
        halves = _per_base_species(reader.bins(*span, FINE, ("outcomes",)), edges, len(species)) if species else []
    else:
        names = ("aligned", "matched") if species else ()
        bins = reader.bins(*span, FINE if width < COARSE else COARSE, ("states", *names))
        counts = _summed(bins, "states", edges, states + 1)
        halves = [_summed(bins, name, edges, len(species)) for name in names]
    aligned, matched = [pd.DataFrame(half, edges[:-1], species) for half in halves] or (None, None)
    return Tracks(width, pd.DataFrame(counts, edges[:-1]), aligned, matched, bases if width == 1 else None)


def _segment_tracks(dataset: Dataset, view: Interval, states: int) -> Tracks:
    (width, edges), reader = _edges(view), SegmentReader(dataset)
    if len(groups := reader.table.groups(view.chrom, edges[0], edges[-1])) > MOST_SEGMENT_GROUPS:
        raise InputError("A plain segmentation is too slow to show this widely. Zoom in, or choose an allele table.")
    counts = np.zeros((len(edges) - 1) * (states + 1))
    for _, start, end, state in (reader.group(view.chrom, group) for group in groups):
        # Cut at the bins' edges, each piece lies in one bin, and in one segment or none.
        cuts = np.sort(np.concatenate([start, end, edges]), kind="stable")
        cuts = cuts[(cuts >= max(edges[0], start[0])) & (cuts <= min(edges[-1], end[-1]))]
        pieces, lengths = cuts[:-1][np.diff(cuts) > 0], np.diff(cuts)[np.diff(cuts) > 0]
        own = np.searchsorted(start, pieces, "right") - 1
        cells = (pieces - edges[0]) // width * (states + 1) + state[own]
        counts += np.bincount(cells, lengths * (pieces < end[own]), len(counts))
    return Tracks(width, pd.DataFrame(counts.astype(np.int64).reshape(-1, states + 1), edges[:-1]))


def tracks(dataset: Dataset, view: Interval, states: int, *, with_species: bool = True) -> Tracks:
    if dataset.manifest.kind == "alleles":
        return _allele_tracks(dataset, view, states, with_species=with_species)
    return _segment_tracks(dataset, view, states)
