"""An interval's states and species, counted in no more than a few hundred bins."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from conatlas.data.alleles import BINS, UNKNOWN_BASE, AlleleReader, Bases
from conatlas.data.dataset import Dataset
from conatlas.data.segments import SegmentReader

MOST_BINS = 300
WIDTHS = [step * 10**power for power in range(10) for step in (1, 2, 5)]
FINE, COARSE = BINS
# A stored byte holds five species' outcomes at one base, as digits in base 3.
SPECIES_IN_A_CODE = 5
OUTCOMES = 3
UNALIGNED, MISMATCH, MATCH = range(OUTCOMES)
COUNT_BITS = 12  # enough for a bin narrower than FINE


class Interval(NamedTuple):
    """0-based and half-open."""

    chrom: str
    start: int
    end: int

    @property
    def length(self) -> int:
        """In bases."""
        return self.end - self.start


@dataclass(frozen=True, eq=False)
class Tracks:
    """Counts of bases, a row for each bin. The index is the bin's start, a multiple of the `width`."""

    width: int
    states: pd.DataFrame  # a column for each state, and 0 for covered bases without one
    aligned: pd.DataFrame | None = None  # a column for each species
    matched: pd.DataFrame | None = None
    bases: Bases | None = None  # where a bin is one base


def bin_edges(view: Interval) -> np.ndarray:
    """Of the narrowest bins of a round width of which the view needs no more than `MOST_BINS`."""
    width = next(width for width in WIDTHS if view.length <= width * MOST_BINS)
    return np.arange(view.start // width * width, view.end + width, width)


def tracks(dataset: Dataset, view: Interval, states: int, *, with_species: bool = True) -> Tracks:
    """Of an allele table or a segmentation, whose model has so many `states`. A segmentation has no species."""
    edges = bin_edges(view)
    if dataset.manifest.kind != "alleles":
        counts = SegmentReader(dataset).bases_in_bins(view.chrom, edges, states)
        return Tracks(_width(edges), pd.DataFrame(counts, edges[:-1]))
    species = dataset.manifest.parameters["species"] if with_species else []
    if _width(edges) < FINE:
        return _tracks_from_bases(AlleleReader(dataset), view.chrom, edges, states, species)
    return _tracks_from_bins(AlleleReader(dataset), view.chrom, edges, states, species)


def _width(edges: np.ndarray) -> int:
    return int(edges[1] - edges[0])


def _cells(positions: np.ndarray, state: np.ndarray, edges: np.ndarray, states: int) -> np.ndarray:
    """Each position's place in a flattened table of bins x states."""
    return (positions - edges[0]) // _width(edges) * (states + 1) + state


def _tracks_from_bases(reader: AlleleReader, chrom: str, edges: np.ndarray, states: int, species: list[str]) -> Tracks:
    start, end = int(edges[0]), int(edges[-1])
    bins = edges[:-1]
    bases = reader.between(chrom, start, end)
    cells = _cells(bases.start, bases.states[UNKNOWN_BASE], edges, states)
    counts = np.bincount(cells, minlength=len(bins) * (states + 1)).reshape(-1, states + 1)
    aligned = matched = None
    if species:
        codes = _outcome_codes(reader.bins(chrom, start, end, FINE, ("outcomes",)), start, end, len(species))
        aligned = _species_counts(codes, edges, species, at_least=MISMATCH)
        matched = _species_counts(codes, edges, species, at_least=MATCH)
    width = _width(edges)
    return Tracks(width, pd.DataFrame(counts, bins), aligned, matched, bases=bases if width == 1 else None)


def _outcome_codes(fine_bins: pa.Table, start: int, end: int, species: int) -> np.ndarray:
    """Groups of five species x the interval's bases. Where nothing is stored, every species is unaligned."""
    groups = -(-species // SPECIES_IN_A_CODE)
    first_bin = start // FINE
    bin_count = -(-end // FINE) - first_bin
    codes = np.zeros((groups, bin_count, FINE), np.uint8)
    for bin_start, outcomes in zip(fine_bins["start"].to_pylist(), fine_bins["outcomes"].to_pylist(), strict=True):
        codes[:, bin_start // FINE - first_bin] = np.frombuffer(outcomes, np.uint8).reshape(groups, FINE)
    origin = first_bin * FINE
    return codes.reshape(groups, -1)[:, start - origin : end - origin]


def _species_counts(codes: np.ndarray, edges: np.ndarray, species: list[str], *, at_least: int) -> pd.DataFrame:
    """Bins x species: the bases with that outcome or a better one."""
    places = np.arange(SPECIES_IN_A_CODE)
    outcomes = np.arange(OUTCOMES**SPECIES_IN_A_CODE)[:, None] // OUTCOMES**places % OUTCOMES  # codes x species
    # Each of a code's species gets some bits of one integer, so that one sum counts all five.
    shifts = COUNT_BITS * places
    packed = (outcomes >= at_least) @ (1 << shifts)
    sums = packed.take(codes).reshape(len(codes), -1, _width(edges)).sum(axis=2)
    counts = (sums.T[..., None] >> shifts) & (2**COUNT_BITS - 1)
    bins = edges[:-1]
    return pd.DataFrame(counts.reshape(len(bins), -1)[:, : len(species)], bins, species)


def _tracks_from_bins(reader: AlleleReader, chrom: str, edges: np.ndarray, states: int, species: list[str]) -> Tracks:
    width = _width(edges)
    columns = ("states", "aligned", "matched") if species else ("states",)
    stored_width = FINE if width < COARSE else COARSE
    stored = reader.bins(chrom, int(edges[0]), int(edges[-1]), stored_width, columns)
    bins = edges[:-1]
    counts = pd.DataFrame(_summed(stored, "states", edges, states + 1), bins)
    if not species:
        return Tracks(width, counts)
    aligned = pd.DataFrame(_summed(stored, "aligned", edges, len(species)), bins, species)
    matched = pd.DataFrame(_summed(stored, "matched", edges, len(species)), bins, species)
    return Tracks(width, counts, aligned, matched)


def _summed(stored: pa.Table, column: str, edges: np.ndarray, size: int) -> np.ndarray:
    """The stored bins' lists of `size` counts, added up between each two edges."""
    counts = stored[column].combine_chunks().flatten().to_numpy().reshape(len(stored), size)
    first_rows = np.searchsorted(stored["start"].to_numpy(), edges)
    filled = np.diff(first_rows) > 0
    sums = np.zeros((len(edges) - 1, size), np.int64)
    if filled.any():
        sums[filled] = np.add.reduceat(counts, first_rows[:-1][filled])
    return sums
