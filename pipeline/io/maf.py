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
FIELDS_BY_KIND = {b"i": 6, b"e": 7, b"q": 3}
# Ensembl leaves out the prefix that browsers and annotations use. A scaffold keeps its name.
BARE_CHROMOSOME = re.compile(r"\d{1,2}[A-Za-z]?|[WZMY]|MT|[IVX]+")


class Piece(NamedTuple):
    """Some blocks that lie in one chunk."""

    chrom: str
    start: int  # of its first base
    end: int
    rows: np.ndarray  # species, start in the chunk, length; each block's reference first
    bases: np.ndarray  # of those rows, end to end


class _Text(NamedTuple):
    data: bytes  # whole blocks, with a blank line added
    is_last: bool


class _Parsed(NamedTuple):
    """The kernel's arrays, which maf_blocks.py describes."""

    blocks: np.ndarray
    rows: np.ndarray
    bases: np.ndarray
    counters: np.ndarray


@dataclass
class MafReader:
    """Reads one file once. The fields after `reference` fill as the pieces are read."""

    path: Path
    reference: str
    species: dict[str, int] = field(default_factory=dict)  # their numbers in the pieces' rows
    sizes: dict[str, int] = field(default_factory=dict)  # of the reference's sequences
    lines: int = 0
    bases: int = 0  # of the reference
    without_reference: int = 0  # blocks
    repeated_reference: int = 0  # rows

    def pieces(self, *, unpack_ahead: bool = False) -> Iterator[Piece]:
        """A chunk may come in several pieces. With `unpack_ahead`, a second thread unpacks while this one parses."""
        texts = self._texts()
        try:
            with ThreadPoolExecutor(1) as thread:
                text = next(texts, None)
                while text is not None:
                    coming = thread.submit(next, texts, None) if unpack_ahead else None
                    yield from self._pieces_of(text)
                    text = coming.result() if coming else next(texts, None)
        except DAMAGED as error:
            cause = "is damaged or cut short after here. Copy it again."
            raise InputError(cause, self.path.name, self.lines or 1) from error

    def _texts(self) -> Iterator[_Text]:
        with self.path.open("rb") as file:
            stream = unpacked(file)
            rest = stream.read(len(codecs.BOM_UTF8)).removeprefix(codecs.BOM_UTF8)
            while more := stream.read(max(READ_BYTES, len(rest) // 2)):
                rest += more
                last_block = rest.rfind(b"\na") + 1
                if last_block:
                    yield _Text(b"".join([memoryview(rest)[:last_block], b"\n"]), is_last=False)
                    rest = rest[last_block:]
                elif len(rest) > MAX_BLOCK_BYTES:
                    cause = f"has no new block within the limit of {MAX_BLOCK_BYTES // MB} MB. Is it MAF?"
                    raise InputError(cause, self.path.name, self.lines + 1)
            yield _Text(_ending(rest), is_last=True)

    def _pieces_of(self, text: _Text) -> Iterator[Piece]:
        blocks, rows, bases, counters = self._parse(text)
        name_of_row, names = _distinct_names(text.data, rows[:, kernel.R_NAME], rows[:, kernel.R_FROM :])
        numbers = [self.species.setdefault(name, len(self.species)) for name in names]
        species = np.array(numbers, np.int32)[name_of_row]

        for chrom, chunk_blocks in _by_chunk(text.data, blocks):
            self._check_size(chrom, chunk_blocks)
            starts = chunk_blocks[:, kernel.B_START]
            ends = starts + chunk_blocks[:, kernel.B_LENGTH]
            yield Piece(chrom, int(starts.min()), int(ends.max()), *kernel.gather(chunk_blocks, species, bases))

        self.bases += int(blocks[:, kernel.B_LENGTH].sum())
        self.lines += int(counters[kernel.LINES]) - 1  # less the blank line that was added
        self.without_reference += int(counters[kernel.NO_REFERENCE])
        self.repeated_reference += int(counters[kernel.REPEATED])

    def _parse(self, text: _Text) -> _Parsed:
        # Room for the worst case. Pages that are never written cost nothing.
        size = len(text.data)
        most_lines = size // SHORTEST_ROW + 2
        s_lines = np.empty((most_lines, kernel.S_LINE_FIELDS), np.int64)
        blocks = np.empty((2 * most_lines, kernel.BLOCK_FIELDS), np.int64)
        rows = np.empty((2 * most_lines, kernel.ROW_FIELDS), np.int64)
        kept = np.empty(size + 1, np.uint32)
        bases = np.empty(size, np.uint8)
        counters = np.zeros(kernel.COUNTERS, np.int64)
        name = np.frombuffer(self.reference.encode(), np.uint8)
        fault, line = kernel.parse(
            text=np.frombuffer(text.data, np.uint8),
            reference=kernel.name_hash(name, 0, len(name)),
            s_lines=s_lines,
            kept=kept,
            blocks=blocks,
            rows=rows,
            bases=bases,
            counters=counters,
        )
        # An empty block is a sign of a cut only at the file's end.
        if fault and (text.is_last or fault != kernel.EMPTY):
            raise InputError(kernel.FAULTS[fault], self.path.name, self.lines + line)
        return _Parsed(blocks[: counters[kernel.BLOCKS]], rows[: counters[kernel.ROWS]], bases, counters)

    def _check_size(self, chrom: str, blocks: np.ndarray) -> None:
        size = self.sizes.setdefault(chrom, int(blocks[0, kernel.B_SIZE]))
        disagreeing = blocks[blocks[:, kernel.B_SIZE] != size]
        if len(disagreeing):
            cause = f"gives {chrom} another length than the {size:,} above. Do not mix assemblies."
            raise InputError(cause, self.path.name, self.lines + disagreeing[0, kernel.B_LINE])


def _ending(rest: bytes) -> bytes:
    """The file's last text, with a blank line added.

    An s line shows by its length whether it is whole. If another kind is cut short, an empty s line takes its place,
    which the kernel refuses.
    """
    last_line_start = rest.rfind(b"\n") + 1
    fields = rest[last_line_start:].split()
    if fields and len(fields) < FIELDS_BY_KIND.get(fields[0], 0):
        return rest[:last_line_start].removesuffix(b"\n") + b"\ns\n\n"
    return rest + b"\n\n"


def _distinct_names(data: bytes, hashes: np.ndarray, spans: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Which name each hash is, and the names. `spans` are their starts and ends in `data`."""
    which, distinct = pd.factorize(hashes)
    example = np.empty(len(distinct), np.int64)
    example[which] = np.arange(len(which))
    return which, [data[start:end].decode(errors="replace") for start, end in spans[example].tolist()]


def _by_chunk(data: bytes, blocks: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Each chunk's chromosome, and its blocks in the order of the file."""
    if not len(blocks):
        return
    sequence, names = _distinct_names(data, blocks[:, kernel.B_SEQUENCE], blocks[:, [kernel.B_FROM, kernel.B_TO]])
    chunk_key = sequence * kernel.MAX_POSITION + blocks[:, kernel.B_START] // CHUNK
    order = np.argsort(chunk_key, kind="stable")
    for members in np.split(order, np.flatnonzero(np.diff(chunk_key[order])) + 1):
        name = names[sequence[members[0]]]
        chrom = f"chr{name}" if BARE_CHROMOSOME.fullmatch(name) else name
        yield chrom, blocks[members]
