"""A genome's bases on disk, in blocks. A block of nothing but N is left out."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa

from conatlas.data import queries
from conatlas.data.alleles import BASE_NUMBER, BASES, UNKNOWN_BASE
from conatlas.data.dataset import Dataset
from conatlas.data.positional import chromosome_writer, positional
from conatlas.data.store import Draft

BLOCK = 200_000  # bases
KEPT_BLOCKS = 32
# For `bytes.translate`: from places in ACGTN to text, and back.
AS_TEXT = BASES.encode().ljust(256)
AS_NUMBERS = BASE_NUMBER.tobytes()


def write_genome(draft: Draft, sequences: Iterable[tuple[str, np.ndarray]], *, compressed: bool = True) -> None:
    """Each sequence is a name and its bases, as places in ACGTN."""
    sizes = {}
    (draft.path / "letters").mkdir()
    for chrom, bases in sequences:
        sizes[chrom] = len(bases)
        _write_sequence(draft, chrom, bases, compression="zstd" if compressed else "none")
    draft.write("sequences", pd.DataFrame({"chrom": list(sizes), "size": list(sizes.values())}))


def _write_sequence(draft: Draft, chrom: str, bases: np.ndarray, compression: str) -> None:
    starts = [start for start in range(0, len(bases), BLOCK) if bases[start : start + BLOCK].min() < UNKNOWN_BASE]
    if not starts:
        return
    with chromosome_writer(
        draft,
        "letters",
        chrom,
        write_statistics=["start", "end"],
        use_dictionary=False,
        store_schema=False,
        compression=compression,
    ) as writer:
        for start in starts:
            text = bases[start : start + BLOCK].tobytes().translate(AS_TEXT)
            writer.write_table(pa.table([[chrom], [start], [start + len(text)], [text]], schema=writer.schema))


class GenomeReader:
    """A stored genome, whose bases come as places in ACGTN. Threads may use the same one."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self._table = positional(dataset, "letters")
        self.sizes: dict[str, int] = queries.table(dataset, "sequences").set_index("chrom")["size"].to_dict()
        self._stored = set(self._table.chromosomes)
        self._block = lru_cache(KEPT_BLOCKS)(self._read)

    def _read(self, chrom: str, number: int) -> np.ndarray:
        bases = np.full(BLOCK, UNKNOWN_BASE, np.uint8)
        start = number * BLOCK
        groups = self._table.groups(chrom, start, start + 1) if chrom in self._stored else ()
        if groups:
            cell = self._table.read(chrom, groups, ["letters"])["letters"][0]
            text = cell.as_buffer().to_pybytes()
            bases[: len(text)] = np.frombuffer(text.translate(AS_NUMBERS), np.uint8)
        bases.flags.writeable = False  # callers get views of the cached block
        return bases

    def between(self, chrom: str, start: int, end: int) -> np.ndarray:
        """The interval's bases, with N beyond either end of the sequence."""
        start, end = int(start), int(end)
        parts = []
        for number in range(start // BLOCK, max(start, end - 1) // BLOCK + 1):
            offset = number * BLOCK
            parts.append(self._block(chrom, number)[max(start - offset, 0) : end - offset])
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def at(self, chrom: str, positions: np.ndarray) -> np.ndarray:
        """The bases at positions in any order. Each block is read once."""
        bases = np.empty(len(positions), np.uint8)
        if not len(positions):
            return bases
        order = np.argsort(positions, kind="stable")
        block_changes = np.flatnonzero(np.diff(positions[order] // BLOCK)) + 1
        for rows in np.split(order, block_changes):
            block = self._block(chrom, int(positions[rows[0]]) // BLOCK)
            bases[rows] = block[positions[rows] % BLOCK]
        return bases
