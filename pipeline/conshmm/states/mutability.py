"""A segmentation with its genome: the states of substitutions, and the mutation rate that lies in each state."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from conatlas.data.alleles import UNKNOWN_BASE
from conatlas.data.dataset import Dataset
from conatlas.data.genome import BLOCK, GenomeReader
from conatlas.data.segments import SegmentReader
from conatlas.pipeline.conshmm.states.lookup import states_at
from conatlas.pipeline.conshmm.states.segmentations import bases_by_state
from conatlas.pipeline.core.chromosomes import matching_sequences, sequence_key
from conatlas.pipeline.core.intervals import NOWHERE, Intervals, clipped
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.genome.trinucleotides import strandless_rates
from conatlas.pipeline.genome.variants.sites import substitutions

LETTERS = UNKNOWN_BASE + 1  # ACGTN
TRIPLETS = LETTERS**3
SUBSTITUTIONS_PER_BASE = 3
RATE_TYPES = {"chrom": "str", "state": np.int64, "in_context": np.int64, "rate": float}


def substitution_states(segmentation: Dataset, genome: Dataset | None, sites: pd.DataFrame) -> pd.DataFrame:
    """For each row of chrom, start, ref and alt: `status`, `ref_state` and `in_context`, as an allele table gives them.

    `chrom` and `start` are the changed base's. Without a genome, every substitution that has a state is "unchecked".
    """
    changes = substitutions(sites)
    assembly = segmentation.manifest.assembly or ""
    chrom = matching_sequences(sites["chrom"], SegmentReader(segmentation).chromosomes, assembly)
    state = states_at(segmentation, chrom, changes["start"]).where(changes["kind"] == "snv")

    triplets = np.full((len(sites), 3), UNKNOWN_BASE)
    if genome:
        reader = GenomeReader(genome)
        in_genome = matching_sequences(chrom, reader.sizes, assembly).where(state.notna(), "")
        for name, rows in in_genome.groupby(in_genome).indices.items():
            if name:
                positions = changes["start"].to_numpy()[rows, None] + (-1, 0, 1)
                triplets[rows] = reader.at(name, positions.ravel()).reshape(-1, 3)
    base = triplets[:, 1]
    status = np.select(
        [changes["kind"] != "snv", state.isna(), base == UNKNOWN_BASE, base != changes["ref"]],
        [changes["kind"].to_numpy(object), "uncovered", "unchecked", "ref_mismatch"],
        default="ok",
    )
    return pd.DataFrame(
        {
            "chrom": chrom,
            "start": changes["start"],
            "status": status,
            "ref_state": state.where(status != "ref_mismatch").astype("Int64"),
            "in_context": (triplets < UNKNOWN_BASE).all(axis=1),
        }
    )


def rates_by_state(
    segmentation: Dataset, genome: Dataset, regions: Intervals | None, progress: Progress
) -> pd.DataFrame:
    """By chrom and state: the possible substitutions whose trinucleotide is known (`in_context`), and their `rate`.

    Only bases within the `regions` count, if there are any. It takes one pass, a megabase at a time.
    """
    segments = SegmentReader(segmentation)
    bases = GenomeReader(genome)
    state_slots = int(bases_by_state(segmentation).index.max()) + 1  # 0 stands for no state
    names = pd.Series(segments.chromosomes, segments.chromosomes, dtype="str")
    in_genome = matching_sequences(names, bases.sizes, segmentation.manifest.assembly or "")
    windows = {chrom: list(_windows(segments, chrom, regions)) for chrom in names[in_genome != ""]}
    total = sum(map(len, windows.values()))

    rows = []
    done = 0
    for chrom, on_chromosome in windows.items():
        counts = np.zeros(state_slots * TRIPLETS, np.int64)
        for intervals in on_chromosome:
            progress(done, total, chrom)
            start, end = int(intervals[0, 0]), int(intervals[-1, 1])
            states = segments.states(chrom, start, end).astype(np.int32)
            cells = states * TRIPLETS + _triplets(bases.between(in_genome[chrom], start - 1, end + 1))
            counts += np.bincount(cells[_is_inside(intervals)], minlength=len(counts))
            done += 1
        rows += [(chrom, *row) for row in _summed(counts)]
    return pd.DataFrame(rows, columns=list(RATE_TYPES)).astype(RATE_TYPES)


def _windows(segments: SegmentReader, chrom: str, regions: Intervals | None) -> Iterator[np.ndarray]:
    """The intervals that count, for each block of the genome that has any."""
    first, last = segments.span(chrom)
    intervals = np.array([[first, last]])
    if regions is not None:
        intervals = clipped(regions.get(sequence_key(chrom), NOWHERE), first, last)
    for start in range(first - first % BLOCK, last, BLOCK):
        in_window = clipped(intervals, start, start + BLOCK)
        if len(in_window):
            yield in_window


def _triplets(bases: np.ndarray) -> np.ndarray:
    """For each base but the two outermost, it and its neighbours as one number."""
    return (bases[:-2] * LETTERS + bases[1:-1]) * LETTERS + bases[2:]


def _is_inside(intervals: np.ndarray) -> np.ndarray:
    """For each base from the first interval's start to the last one's end."""
    lengths = np.diff(intervals.ravel())
    return np.repeat(np.arange(len(lengths)) % 2 == 0, lengths)


def _summed(counts: np.ndarray) -> Iterator[tuple[int, int, float]]:
    """From bases by state and triplet: each state that has any, with its substitutions and their rate."""
    known = counts.reshape(-1, LETTERS, LETTERS, LETTERS)[:, :UNKNOWN_BASE, :UNKNOWN_BASE, :UNKNOWN_BASE]
    triplet_rates = strandless_rates().sum(axis=3)
    for state, in_state in enumerate(known):
        if state and in_state.any():
            yield state, SUBSTITUTIONS_PER_BASE * in_state.sum(), (in_state * triplet_rates).sum()
