"""A MAF file, streamed as pieces of 200,000-base chunks of the reference."""

import codecs
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.data.errors import InputError
from conatlas.pipeline.io import maf_blocks as kernel
from conatlas.pipeline.io.maf_blocks import CHUNK
from conatlas.pipeline.io.source import MB
from conatlas.pipeline.io.stream import DAMAGED, unpacked

READ_BYTES = 4 * MB
MAX_BLOCK_BYTES = 100 * MB
SHORTEST_ROW = len("s a 0 1 + 1 A\n")
# Ensembl leaves out the prefix that browsers and annotations use. A scaffold keeps its name.
BARE_CHROMOSOME = re.compile(r"\d{1,2}[A-Za-z]?|[WZMY]|MT|[IVX]+")


class Piece(NamedTuple):
    chrom: str
    start: int  # of its first base
    end: int
    rows: np.ndarray  # species, start in the chunk, length; each block's reference first
    letters: np.ndarray


@dataclass
class MafReader:
    """The fields after `reference` fill as the pieces are read."""

    path: Path
    reference: str
    species: dict[str, int] = field(default_factory=dict)
    sizes: dict[str, int] = field(default_factory=dict)
    lines: int = 0
    bases: int = 0
    without_reference: int = 0  # blocks
    repeated_reference: int = 0  # rows

    def pieces(self, *, ahead: bool = False) -> Iterator[Piece]:
        """With `ahead`, a second thread unpacks while this one parses."""
        texts = self._texts()
        try:
            with ThreadPoolExecutor(1) as thread:
                text = next(texts, None)
                while text is not None:
                    coming = thread.submit(next, texts, None) if ahead else None
                    yield from self._parse(*text)
                    text = coming.result() if coming else next(texts, None)
        except DAMAGED as error:
            raise InputError(
                "is damaged or cut short after here. Copy it again.", self.path.name, self.lines or 1
            ) from error

    def _texts(self) -> Iterator[tuple[bytes, bool]]:
        """Whole blocks with a blank line added, and whether they are the last."""
        with self.path.open("rb") as file:
            stream = unpacked(file)
            rest = stream.read(3).removeprefix(codecs.BOM_UTF8)
            while more := stream.read(max(READ_BYTES, len(rest) // 2)):
                rest += more
                if cut := rest.rfind(b"\na") + 1:
                    yield b"".join([memoryview(rest)[:cut], b"\n"]), False
                    rest = rest[cut:]
                elif len(rest) > MAX_BLOCK_BYTES:
                    limit = f"{MAX_BLOCK_BYTES // MB} MB"
                    raise InputError(
                        f"has no new block within the limit of {limit}. Is it MAF?", self.path.name, self.lines + 1
                    )
            # An s line shows by its length whether it is whole. For the others, make the kernel say no.
            last = rest.rpartition(b"\n")[2].split()
            whole = not last or len(last) >= {b"i": 6, b"e": 7, b"q": 3}.get(last[0], 0)
            yield (rest + b"\n\n" if whole else rest.rpartition(b"\n")[0] + b"\ns\n\n"), True

    def _parse(self, data: bytes, last: bool) -> Iterator[Piece]:
        text, most = np.frombuffer(data, np.uint8), len(data) // SHORTEST_ROW + 2
        # Room for the worst case. Pages that are never written cost nothing.
        found, blocks, rows = (np.empty(shape, np.int64) for shape in ((most, 10), (2 * most, 10), (2 * most, 3)))
        kept, letters, state = np.empty(len(data) + 1, np.uint32), np.empty(len(data), np.uint8), np.zeros(6, np.int64)
        name = np.frombuffer(self.reference.encode(), np.uint8)
        fault, line = kernel.parse(
            text, kernel.name_hash(name, 0, len(name)), found, kept, blocks, rows, letters, state
        )
        if fault and (last or fault != kernel.EMPTY):
            raise InputError(kernel.FAULTS[fault], self.path.name, self.lines + line)
        blocks, rows = blocks[: state[kernel.BLOCKS]], rows[: state[kernel.ROWS]]

        def distinct(hashes: np.ndarray, spans: np.ndarray) -> tuple[np.ndarray, list[str]]:
            codes, values = pd.factorize(hashes)
            example = np.empty(len(values), np.int64)
            example[codes] = np.arange(len(codes))
            return codes, [data[first:end].decode(errors="replace") for first, end in spans[example].tolist()]

        codes, names = distinct(rows[:, 0], rows[:, 1:])
        species = np.array([self.species.setdefault(name, len(self.species)) for name in names], np.int32)[codes]
        codes, names = distinct(blocks[:, kernel.B_SEQUENCE], blocks[:, [kernel.B_FROM, kernel.B_TO]])
        key = codes * kernel.MAX_POSITION + blocks[:, kernel.B_START] // CHUNK
        order = np.argsort(key, kind="stable")
        for members in np.split(order, np.flatnonzero(np.diff(key[order])) + 1) if len(order) else ():
            own, chrom = blocks[members], names[codes[members[0]]]
            chrom = f"chr{chrom}" if BARE_CHROMOSOME.fullmatch(chrom) else chrom
            size = self.sizes.setdefault(chrom, int(own[0, kernel.B_SIZE]))
            if len(odd := own[own[:, kernel.B_SIZE] != size]):
                cause = f"gives {chrom} another length than the {size:,} above. Do not mix assemblies."
                raise InputError(cause, self.path.name, self.lines + odd[0, kernel.B_LINE])
            starts = own[:, kernel.B_START]
            yield Piece(
                chrom,
                int(starts.min()),
                int((starts + own[:, kernel.B_LENGTH]).max()),
                *kernel.gather(own, species, letters),
            )
        self.bases += int(blocks[:, kernel.B_LENGTH].sum())
        self.lines += int(state[kernel.LINES]) - 1
        self.without_reference += int(state[kernel.NO_REFERENCE])
        self.repeated_reference += int(state[kernel.REPEATED])
