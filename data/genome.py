"""A genome's letters on disk, in blocks. A block of nothing but N is left out."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa

from conatlas.data import queries
from conatlas.data.alleles import LETTER_NUMBER, LETTERS, OTHER
from conatlas.data.dataset import Dataset
from conatlas.data.positional import chromosome_writer, positional
from conatlas.data.store import Draft

BLOCK = 200_000
AS_TEXT, AS_NUMBERS = LETTERS.encode().ljust(256), LETTER_NUMBER.tobytes()


def write_genome(draft: Draft, sequences: Iterable[tuple[str, np.ndarray]], *, compressed: bool = True) -> None:
    sizes = {}
    (draft.path / "letters").mkdir()
    for chrom, letters in sequences:
        sizes[chrom] = len(letters)
        if starts := [at for at in range(0, len(letters), BLOCK) if letters[at : at + BLOCK].min() < OTHER]:
            options: dict[str, object] = {
                "write_statistics": ["start", "end"],
                "use_dictionary": False,
                "store_schema": False,
            }
            options["compression"] = "zstd" if compressed else "none"
            with chromosome_writer(draft, "letters", chrom, **options) as writer:
                for at in starts:
                    text = letters[at : at + BLOCK].tobytes().translate(AS_TEXT)
                    writer.write_table(pa.table([[chrom], [at], [at + len(text)], [text]], schema=writer.schema))
    draft.write("sequences", pd.DataFrame({"chrom": list(sizes), "size": list(sizes.values())}))


class GenomeReader:
    """Letters come as places in ACGTN. Threads may share it."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self._table = dataset, positional(dataset, "letters")
        self.sizes: dict[str, int] = queries.table(dataset, "sequences").set_index("chrom")["size"].to_dict()
        self._stored, self._block = set(self._table.chromosomes), lru_cache(32)(self._read)

    def _read(self, chrom: str, number: int) -> np.ndarray:
        letters = np.full(BLOCK, OTHER, np.uint8)
        if chrom in self._stored and (groups := self._table.groups(chrom, number * BLOCK, number * BLOCK + 1)):
            text = self._table.read(chrom, groups, ["letters"])["letters"][0].as_buffer().to_pybytes()
            letters[: len(text)] = np.frombuffer(text.translate(AS_NUMBERS), np.uint8)
        letters.flags.writeable = False
        return letters

    def between(self, chrom: str, start: int, end: int) -> np.ndarray:
        """N beyond either end of the sequence."""
        start, end = int(start), int(end)
        numbers = range(start // BLOCK, max(start, end - 1) // BLOCK + 1)
        parts = [self._block(chrom, n)[max(start - n * BLOCK, 0) : end - n * BLOCK] for n in numbers]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def at(self, chrom: str, positions: np.ndarray) -> np.ndarray:
        letters, order = np.empty(len(positions), np.uint8), np.argsort(positions, kind="stable")
        numbers = positions[order] // BLOCK
        for rows in np.split(order, np.flatnonzero(np.diff(numbers)) + 1) if len(order) else ():
            letters[rows] = self._block(chrom, int(positions[rows[0]]) // BLOCK)[positions[rows] % BLOCK]
        return letters
