"""A genome's bases on disk, in blocks, at two bits a base. A block of nothing but N is left out.

Nothing is compressed, so that a few bases can be looked up without unpacking their whole block.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from conatlas.data import queries
from conatlas.data.alleles import BASE_NUMBER, BASES, UNKNOWN_BASE
from conatlas.data.dataset import Dataset
from conatlas.data.positional import chromosome_writer, positional
from conatlas.data.store import Draft

BLOCK = 1_000_000  # bases
KEPT_BLOCKS = 256  # 64 MB, which hold any human chromosome
BASES_PER_BYTE = 4
SHIFTS = np.array([0, 2, 4, 6], np.uint8)
# By byte, its four bases as one word.
UNPACKED = (np.arange(256, dtype=np.uint8)[:, None] >> SHIFTS & 3).view(np.uint32).ravel()
# For `bytes.translate`: from places in ACGTN to text, and back.
AS_TEXT = BASES.encode().ljust(256)
AS_NUMBERS = BASE_NUMBER.tobytes()


class Block(NamedTuple):
    """`BLOCK` bases, whose positions count from the first."""

    packed: np.ndarray  # it may stop short, and the rest are then N
    unknown: np.ndarray  # the start and end of each run of N in turn

    @classmethod
    def of(cls, bases: np.ndarray) -> "Block":
        """From at most `BLOCK` places in ACGTN."""
        padded = np.pad(bases, (0, -len(bases) % BASES_PER_BYTE)) & 3
        first, second, third, fourth = padded.reshape(-1, BASES_PER_BYTE).T
        edges = np.flatnonzero(np.diff(bases == UNKNOWN_BASE, prepend=False, append=len(bases) < BLOCK))
        if len(bases) < BLOCK:
            edges = np.append(edges, BLOCK)
        return cls(first | second << 2 | third << 4 | fourth << 6, edges)

    def is_known(self, start: int, end: int) -> bool:
        """Whether an interval within the block has no N."""
        if not len(self.unknown):
            return True
        first, last = self.unknown.searchsorted((start, end), "right").tolist()
        return first == last and first % 2 == 0

    def joined(self, intervals: list[list[int]]) -> bytes:
        """The bases of intervals within the block that have no N, end to end. What lies between is not unpacked."""
        packed = self.packed.data
        pieces = [packed[start // BASES_PER_BYTE : end // BASES_PER_BYTE + 1] for start, end in intervals]
        unpacked = UNPACKED.take(np.frombuffer(b"".join(pieces), np.uint8)).tobytes()
        bases = []
        piece_start = 0
        for (start, end), piece in zip(intervals, pieces, strict=True):
            first = piece_start + start % BASES_PER_BYTE
            bases.append(unpacked[first : first + end - start])
            piece_start += BASES_PER_BYTE * len(piece)
        return b"".join(bases)

    def between(self, start: int, end: int) -> np.ndarray:
        """The bases of an interval within the block."""
        first_byte, skipped = divmod(start, BASES_PER_BYTE)
        words = UNPACKED.take(self.packed[first_byte : end // BASES_PER_BYTE + 1])
        bases = words.view(np.uint8)[skipped : skipped + end - start]
        if self.is_known(start, end):
            return bases
        first, last = self.unknown.searchsorted((start, end), "right").tolist()
        run_lengths = np.diff(self.unknown[first:last], prepend=start, append=end)
        is_unknown = np.repeat(np.arange(first, last + 1) % 2 == 1, run_lengths)
        return np.where(is_unknown, UNKNOWN_BASE, np.resize(bases, end - start))

    def at(self, positions: np.ndarray) -> np.ndarray:
        """The bases at positions within the block."""
        byte, place = np.divmod(positions, BASES_PER_BYTE)
        bases = self.packed.take(byte, mode="clip") >> SHIFTS[place] & 3
        bases[self.unknown.searchsorted(positions, "right") % 2 == 1] = UNKNOWN_BASE
        return bases


NO_SEQUENCE = Block(np.zeros(1, np.uint8), np.array([0, BLOCK]))


def write_genome(draft: Draft, sequences: Iterable[tuple[str, np.ndarray]]) -> None:
    """Each sequence is a name and its bases, as places in ACGTN."""
    sizes = {}
    (draft.path / "packed").mkdir()
    for chrom, bases in sequences:
        sizes[chrom] = len(bases)
        _write_sequence(draft, chrom, bases)
    draft.write("sequences", pd.DataFrame({"chrom": list(sizes), "size": list(sizes.values())}))


def _write_sequence(draft: Draft, chrom: str, bases: np.ndarray) -> None:
    starts = [start for start in range(0, len(bases), BLOCK) if bases[start : start + BLOCK].min() < UNKNOWN_BASE]
    if not starts:
        return
    with chromosome_writer(
        draft,
        "packed",
        chrom,
        write_statistics=["start", "end"],
        use_dictionary=False,
        store_schema=False,
        compression="none",
    ) as writer:
        for start in starts:
            end = min(start + BLOCK, len(bases))
            packed, unknown = Block.of(bases[start:end])
            row = [chrom, start, end, packed.tobytes(), start + unknown]
            writer.write_table(pa.table([[cell] for cell in row], schema=writer.schema))


class GenomeReader:
    """A stored genome, whose bases come as places in ACGTN. Threads may use the same one."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self._is_packed = dataset.has("packed")
        self._table = positional(dataset, "packed" if self._is_packed else "letters")
        self.sizes: dict[str, int] = queries.table(dataset, "sequences").set_index("chrom")["size"].to_dict()
        self._stored = set(self._table.chromosomes)
        self._block = lru_cache(KEPT_BLOCKS)(self._read)

    def _read(self, chrom: str, number: int) -> Block:
        start = number * BLOCK
        groups = self._table.groups(chrom, start, start + BLOCK) if chrom in self._stored else ()
        if not groups:
            return NO_SEQUENCE
        if self._is_packed:
            row = self._table.read(chrom, groups, ["bases", "unknown"])
            packed = np.frombuffer(row["bases"][0].as_buffer(), np.uint8)
            return Block(packed, row["unknown"][0].values.to_numpy() - start)

        # Release 0.3.0 stored text, five rows to a block.
        bases = np.full(BLOCK, UNKNOWN_BASE, np.uint8)
        rows = self._table.read(chrom, groups, ["start", "letters"])
        for row_start, cell in zip(rows["start"].to_pylist(), rows["letters"], strict=True):
            text = cell.as_buffer().to_pybytes()
            bases[row_start - start :][: len(text)] = np.frombuffer(text.translate(AS_NUMBERS), np.uint8)
        return Block.of(bases)

    def between(self, chrom: str, start: int, end: int) -> np.ndarray:
        """The interval's bases, with N beyond either end of the sequence."""
        start, end = int(start), int(max(start, end))
        parts = []
        for number in range(start // BLOCK, max(start, end - 1) // BLOCK + 1):
            offset = number * BLOCK
            parts.append(self._block(chrom, number).between(max(start - offset, 0), min(end - offset, BLOCK)))
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def joined(self, chrom: str, intervals: np.ndarray) -> bytes:
        """The bases of ascending rows of start and end, such as a gene's exons, end to end."""
        number, start = divmod(int(intervals[0, 0]), BLOCK)
        end = int(intervals[-1, 1]) - number * BLOCK
        block = self._block(chrom, number)
        if end <= BLOCK and block.is_known(start, end):
            return block.joined((intervals - number * BLOCK).tolist())
        return b"".join(self.between(chrom, start, end).tobytes() for start, end in intervals.tolist())

    def at(self, chrom: str, positions: np.ndarray) -> np.ndarray:
        """The bases at positions in any order. Each block is read once."""
        bases = np.empty(len(positions), np.uint8)
        if not len(positions):
            return bases
        numbers, within_block = np.divmod(positions, BLOCK)
        order = np.argsort(numbers, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1):
            bases[rows] = self._block(chrom, int(numbers[rows[0]])).at(within_block[rows])
        return bases
