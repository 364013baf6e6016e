"""Matching the states of two segmentations by where they lie."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.intervals import SegmentReader
from conatlas.data.messages import setting
from conatlas.pipeline.core.assemblies import assembly_key
from conatlas.pipeline.core.chromosomes import sequence_key
from conatlas.pipeline.genome.sequence import sequence_sizes
from conatlas.pipeline.io.chain import Link, Side, read_chain
from conatlas.pipeline.io.state_model import MAX_STATES

WINDOW = 1_000_000


def _same_places(reader: SegmentReader) -> Iterator[Link]:
    for chrom in reader.chromosomes:
        start, end = reader.span(chrom)
        yield Link(side := Side(chrom, 0, False, start), side, end - start)


def shared_bases(first: Dataset, second: Dataset, chain: Path | None) -> np.ndarray:
    """Bases by state in the first and state in the second. The chain leads from the first's assembly."""
    assemblies = [dataset.manifest.assembly for dataset in (first, second)]
    if not chain and len({assembly_key(assembly) for assembly in assemblies if assembly}) > 1:
        raise InputError(
            f"These are of {assemblies[0]} and {assemblies[1]}. Give {setting('chain')}, from the first to the second."
        )
    readers = [SegmentReader(dataset) for dataset in (first, second)]
    names = [{sequence_key(chrom): chrom for chrom in reader.chromosomes} for reader in readers]
    sizes = [sequence_sizes(dataset) for dataset in (first, second)]
    counts = np.zeros((MAX_STATES + 1) ** 2, np.int64)
    for *sides, length in read_chain(chain) if chain else _same_places(readers[0]):
        chroms = [known.get(sequence_key(side.chrom), "") for known, side in zip(names, sides, strict=True)]
        for side, chrom, known in zip(sides, chroms, sizes, strict=True):
            if chain and known.get(chrom, side.size) != side.size:
                cause = f"gives {chrom} {side.size:,} bases, not {known[chrom]:,}."
                raise InputError(f"{cause} It must lead from the first to the second.", chain.name)
        for done in range(0, length if all(chroms) else 0, WINDOW):
            step = min(WINDOW, length - done)
            a, b = (
                reader.states(chrom, at := side.start + (length - done - step if side.minus else done), at + step)[
                    :: -1 if side.minus else 1
                ]
                for reader, chrom, side in zip(readers, chroms, sides, strict=True)
            )
            np.add.at(counts, a.astype(np.int64) * (MAX_STATES + 1) + b, 1)
    return counts.reshape(MAX_STATES + 1, -1)[1:, 1:]


def state_pairs(counts: np.ndarray) -> pd.DataFrame:
    """Each pair that shares a base, with fold = n(i, j) x n / (n(i) x n(j)) over the bases that both cover.

    `best` marks, for each state of the first, the other's state of highest fold (Arneson et al. 2020).
    """
    if not counts.any():
        raise InputError("The two segmentations have no base in common. Check their regions, and any chain.")
    i, j = np.nonzero(counts)
    share = counts[i, j] / counts.sum(axis=1)[i]
    fold = share / (counts.sum(axis=0)[j] / counts.sum())
    table = pd.DataFrame({"state": i + 1, "other_state": j + 1, "fold": fold, "bases": counts[i, j], "share": share})
    table = table.sort_values(["state", "fold", "other_state"], ascending=[True, False, True], ignore_index=True)
    return table.assign(best=~table["state"].duplicated())
