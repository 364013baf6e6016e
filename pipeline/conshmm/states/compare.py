"""Matching the states of two segmentations by where they lie."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.messages import setting
from conatlas.data.segments import SegmentReader
from conatlas.data.store import Store
from conatlas.pipeline.core.assemblies import assembly_key
from conatlas.pipeline.core.chromosomes import names_by_key, sequence_key
from conatlas.pipeline.genome.lifting import are_two_builds, is_nuclear_chromosome, stored_chain, stored_links
from conatlas.pipeline.genome.sequence import sequence_sizes
from conatlas.pipeline.io.chain import Link, Side, read_chain
from conatlas.pipeline.io.state_model import MAX_STATES

BASES_AT_A_TIME = 1_000_000
STATE_SLOTS = MAX_STATES + 1  # 0 stands for no state


class _ChainedSegmentation:
    """A segmentation, read where one side of a chain's blocks points."""

    def __init__(self, dataset: Dataset) -> None:
        self.reader = SegmentReader(dataset)
        self._names = names_by_key(self.reader.chromosomes)
        self._sizes = sequence_sizes(dataset)

    def chromosome(self, side: Side, chain: str) -> str:
        """Its own name for the side's sequence, or "" if it has no segment there.

        A chromosome of another length shows that the `chain` is the wrong one. Any other such sequence is passed over.
        """
        chrom = self._names.get(sequence_key(side.chrom), "")
        size = self._sizes.get(chrom, side.size)
        if not chain or size == side.size:
            return chrom
        if not is_nuclear_chromosome(chrom):
            return ""
        cause = f"gives {chrom} {side.size:,} bases, not {size:,}."
        raise InputError(f"{cause} It must lead from the first to the second.", chain)

    def reaches(self, chrom: str, side: Side, length: int) -> bool:
        """Whether a block of that length lies anywhere between the chromosome's first and last segment."""
        if not chrom:
            return False
        start, end = self.reader.span(chrom)
        return side.start < end and start < side.start + length

    def states(self, chrom: str, side: Side, length: int, offset: int) -> np.ndarray:
        """Of the next bases of a block of that length, from `offset` along the side's own strand."""
        count = min(BASES_AT_A_TIME, length - offset)
        if side.minus:
            end = side.start + length - offset
            return self.reader.states(chrom, end - count, end)[::-1]
        start = side.start + offset
        return self.reader.states(chrom, start, start + count)


def common_bases(first: Dataset, second: Dataset, chain: Path | None, store: Store) -> np.ndarray:
    """Bases by state in the first (rows) and state in the second. The chain leads from the first's assembly.

    Between the two human builds, the store's chain is used if none is given.
    """
    source = _ChainedSegmentation(first)
    target = _ChainedSegmentation(second)
    assembly = first.manifest.assembly or ""
    other_assembly = second.manifest.assembly or ""
    if chain:
        chain_title = chain.name
        links = read_chain(chain)
    elif are_two_builds(assembly, other_assembly):
        stored = stored_chain(store, assembly, other_assembly)
        chain_title = stored.name
        links = stored_links(stored)
    else:
        _check_same_assembly(assembly, other_assembly)
        chain_title = ""
        links = _links_to_itself(source.reader)

    counts = np.zeros(STATE_SLOTS**2, np.int64)
    for link in links:
        source_chrom = source.chromosome(link.source, chain_title)
        target_chrom = target.chromosome(link.target, chain_title)
        if not source.reaches(source_chrom, link.source, link.length):
            continue
        if not target.reaches(target_chrom, link.target, link.length):
            continue
        for offset in range(0, link.length, BASES_AT_A_TIME):
            states = source.states(source_chrom, link.source, link.length, offset)
            other_states = target.states(target_chrom, link.target, link.length, offset)
            np.add.at(counts, states.astype(np.int64) * STATE_SLOTS + other_states, 1)
    return counts.reshape(STATE_SLOTS, STATE_SLOTS)[1:, 1:]


def _check_same_assembly(first: str, second: str) -> None:
    if first and second and assembly_key(first) != assembly_key(second):
        raise InputError(f"These are of {first} and {second}. Give {setting('chain')}, from the first to the second.")


def _links_to_itself(reader: SegmentReader) -> Iterator[Link]:
    for chrom in reader.chromosomes:
        start, end = reader.span(chrom)
        side = Side(chrom, size=0, minus=False, start=start)
        yield Link(side, side, end - start)


def state_pairs(counts: np.ndarray) -> pd.DataFrame:
    """Each pair of states with a base in common, and fold = n(i, j) x n / (n(i) x n(j)) over the bases that both cover.

    `share` is n(i, j) / n(i). `best` marks, for each state of the first, the other's state of highest fold
    (Arneson et al. 2020).
    """
    if not counts.any():
        raise InputError("The two segmentations have no base in common. Check their regions, and any chain.")
    rows, columns = np.nonzero(counts)
    bases = counts[rows, columns]
    fraction = bases / counts.sum(axis=1)[rows]
    fold = fraction / (counts.sum(axis=0)[columns] / counts.sum())
    table = pd.DataFrame(
        {"state": rows + 1, "other_state": columns + 1, "fold": fold, "bases": bases, "share": fraction}
    )
    table = table.sort_values(["state", "fold", "other_state"], ascending=[True, False, True], ignore_index=True)
    return table.assign(best=~table["state"].duplicated())
