"""A MAF or EMF file, streamed as pieces of 200,000-base chunks of the reference."""

import codecs
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.data.errors import InputError, some
from conatlas.data.messages import setting
from conatlas.pipeline.io import emf
from conatlas.pipeline.io import maf_blocks as kernel
from conatlas.pipeline.io.byte_masks import WINDOW
from conatlas.pipeline.io.maf_blocks import PADDING
from conatlas.pipeline.io.maf_names import RowName, row_name
from conatlas.pipeline.io.source import MB
from conatlas.pipeline.io.state_model import CHUNK
from conatlas.pipeline.io.stream import DAMAGED, unpacked

READ_BYTES = 4 * MB
MAX_BLOCK_BYTES = 300 * MB  # one of Ensembl's may span a megabase of a hundred sequences
SIGNATURE_BYTES = 100
BLOCK_FIELDS = 3
SHORTEST_ROW = len("s a 0 1 + 1 A\n")
FIELDS_BY_KIND = {b"i": 6, b"e": 7, b"q": 3}


class Piece(NamedTuple):
    """Some blocks that lie in one chunk."""

    chrom: str
    start: int  # of its first base
    end: int
    blocks: np.ndarray  # of each: its start in the chunk, its length and how many rows it has
    species: np.ndarray  # of each row; a block's reference comes first
    bases: np.ndarray  # of the rows, end to end, as places in `maf_blocks.LETTERS`


class _Text(NamedTuple):
    data: bytes  # whole blocks, and PADDING
    is_last: bool


@dataclass
class MafReader:
    """Reads one file once. The fields after `reference` fill as the pieces are read."""

    path: Path
    reference: str
    species: dict[str, int] = field(default_factory=dict)  # their numbers in the pieces' rows
    ancestors: set[str] = field(default_factory=set)  # those of the species that the aligner reconstructed
    sizes: dict[str, int] = field(default_factory=dict)  # of the reference's sequences
    lines: int = 0
    bases: int = 0  # of the reference
    without_reference: int = 0  # blocks
    repeated_reference: int = 0  # rows
    _reference_spellings: set[str] = field(default_factory=set)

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

    def _maf_bytes(self) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            stream = unpacked(file)
            beginning = stream.read(SIGNATURE_BYTES).removeprefix(codecs.BOM_UTF8)
            if emf.SIGNATURE.match(beginning):
                file.seek(0)
                yield from emf.as_maf(file, self.path.name, self.reference, max_block_bytes=MAX_BLOCK_BYTES)
            else:
                yield beginning
                yield from iter(partial(stream.read, READ_BYTES), b"")

    def _texts(self) -> Iterator[_Text]:
        waiting: list[bytes] = []
        waiting_bytes = 0
        for more in self._maf_bytes():
            waiting_bytes += len(more)
            last_block = more.rfind(b"\na") + 1
            if last_block and waiting_bytes >= READ_BYTES:
                yield _Text(b"".join([*waiting, memoryview(more)[:last_block], PADDING]), is_last=False)
                waiting = [more[last_block:]]
                waiting_bytes = len(more) - last_block
            elif waiting_bytes > MAX_BLOCK_BYTES and not last_block:
                cause = f"has no new block within the limit of {MAX_BLOCK_BYTES // MB} MB. Is it MAF?"
                raise InputError(cause, self.path.name, self.lines + 1)
            else:
                waiting.append(more)
        yield _Text(_ending(b"".join(waiting)), is_last=True)

    def _pieces_of(self, text: _Text) -> Iterator[Piece]:
        characters = np.frombuffer(text.data, np.uint8)
        s_lines, lines = self._scan(characters, is_last=text.is_last)
        name_of_row, names = _distinct_names(text.data, s_lines, self.reference)
        species = np.array([self._species_number(name) for name in names], np.int32)[name_of_row]
        is_reference = np.array([name.is_reference for name in names], bool)[name_of_row]
        parts = self._place(characters, s_lines, self._blocks(s_lines, is_reference))

        for name, chunk_parts in _by_chunk(parts, name_of_row[parts[:, kernel.P_REFERENCE]]):
            self._check_size(names[name].chrom, chunk_parts, s_lines)
            yield self._project(characters, s_lines, species, names[name].chrom, chunk_parts)

        self.bases += int(parts[:, kernel.P_LENGTH].sum())
        self.lines += lines

    def _refusal(self, fault: int, line: int) -> InputError:
        return InputError(kernel.FAULTS[fault], self.path.name, self.lines + line)

    def _scan(self, characters: np.ndarray, *, is_last: bool) -> tuple[np.ndarray, int]:
        """The s lines, and the number of all lines."""
        # Room for the worst case. Pages that are never written cost nothing.
        s_lines = np.empty((len(characters) // SHORTEST_ROW + 2, kernel.S_LINE_FIELDS), np.int64)
        fault, line, count = kernel.scan(characters, np.empty(2 * WINDOW, np.int64), s_lines)
        # An empty block is a sign of a cut only at the file's end.
        if fault == kernel.EMPTY and not is_last:
            return s_lines[:count], int(np.count_nonzero(characters == kernel.NEWLINE)) - 1
        if fault:
            raise self._refusal(fault, line)
        return s_lines[:count], line - 1  # less the blank line that was added

    def _species_number(self, name: RowName) -> int:
        if name.is_reference:
            self._reference_spellings.add(name.species)
            if len(self._reference_spellings) > 1:
                cause = f"has several genomes called “{self.reference}”: {some(sorted(self._reference_spellings))}."
                raise InputError(f"{cause} Give one of them in full as {setting('reference')}.", self.path.name)
            return self.species.setdefault(self.reference, len(self.species))
        if name.is_ancestor:
            self.ancestors.add(name.species)
        return self.species.setdefault(name.species, len(self.species))

    def _blocks(self, s_lines: np.ndarray, is_reference: np.ndarray) -> np.ndarray:
        """For each block that has the reference: its first s line, the one after its last, and the reference's.

        That is the first, if there are several. Cactus and Ensembl write a block for each copy, with that copy first.
        """
        bounds = np.flatnonzero(np.diff(s_lines[:, kernel.OPENED_AT], prepend=0, append=0))
        reference_rows = np.flatnonzero(is_reference)
        block_of_row = np.searchsorted(bounds, reference_rows, side="right") - 1
        blocks, first_rows = np.unique(block_of_row, return_index=True)
        self.without_reference += len(bounds[1:]) - len(blocks)
        self.repeated_reference += len(reference_rows) - len(blocks)
        return np.column_stack([bounds[blocks], bounds[blocks + 1], reference_rows[first_rows]])

    def _place(self, characters: np.ndarray, s_lines: np.ndarray, blocks: np.ndarray) -> np.ndarray:
        parts = np.empty((2 * len(blocks) + len(characters) // CHUNK, kernel.PART_FIELDS), np.int64)
        fault, line, count = kernel.place(characters, s_lines, blocks, parts)
        if fault:
            raise self._refusal(fault, line)
        return parts[:count]

    def _project(
        self, characters: np.ndarray, s_lines: np.ndarray, species: np.ndarray, chrom: str, parts: np.ndarray
    ) -> Piece:
        starts = parts[:, kernel.P_START]
        lengths = parts[:, kernel.P_LENGTH]
        row_counts = parts[:, kernel.P_END] - parts[:, kernel.P_FIRST]
        blocks = np.empty((len(parts), BLOCK_FIELDS), np.int32)
        row_species = np.empty(row_counts.sum(), np.int32)
        bases = np.empty(row_counts @ lengths, np.uint8)
        kept = np.empty(lengths.max(), np.uint32)
        bad_line, row_count, base_count = kernel.project(
            characters, s_lines, species, parts, kept, blocks, row_species, bases
        )
        if bad_line:
            raise self._refusal(kernel.CHARACTER, bad_line)
        end = int((starts + lengths).max())
        return Piece(chrom, int(starts.min()), end, blocks, row_species[:row_count], bases[:base_count])

    def _check_size(self, chrom: str, parts: np.ndarray, s_lines: np.ndarray) -> None:
        size = self.sizes.setdefault(chrom, int(parts[0, kernel.P_SIZE]))
        disagreeing = parts[parts[:, kernel.P_SIZE] != size, kernel.P_REFERENCE]
        if len(disagreeing):
            cause = f"gives {chrom} another length than the {size:,} above. Do not mix assemblies."
            raise InputError(cause, self.path.name, self.lines + s_lines[disagreeing[0], kernel.LINE])


def _ending(rest: bytes) -> bytes:
    """The file's last text, with its padding.

    An s line shows by its length whether it is whole. If another kind is cut short, an empty s line takes its place,
    which the kernel refuses.
    """
    last_line_start = rest.rfind(b"\n") + 1
    fields = rest[last_line_start:].split()
    if fields and len(fields) < FIELDS_BY_KIND.get(fields[0], 0):
        return rest[:last_line_start].removesuffix(b"\n") + b"\ns\n" + PADDING
    return rest + b"\n" + PADDING


def _distinct_names(data: bytes, s_lines: np.ndarray, reference: str) -> tuple[np.ndarray, list[RowName]]:
    """Which name each s line has, and the names."""
    which, distinct = pd.factorize(s_lines[:, kernel.NAME])
    example = np.empty(len(distinct), np.int64)
    example[which] = np.arange(len(which))
    spans = s_lines[example][:, [kernel.SOURCE, kernel.SOURCE_END]]
    return which, [row_name(data[start:end], reference) for start, end in spans.tolist()]


def _by_chunk(parts: np.ndarray, sequence: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each chunk's sequence, and its parts in the order of the file. `sequence` is a number for that of each part."""
    if not len(parts):
        return
    chunk_key = sequence * kernel.MAX_POSITION + parts[:, kernel.P_START] // CHUNK
    order = np.argsort(chunk_key, kind="stable")
    for members in np.split(order, np.flatnonzero(np.diff(chunk_key[order])) + 1):
        yield sequence[members[0]], parts[members]
