"""An alignment on disk, indexed by chunk, so that any worker can load any chunk in any order.

Each MAF or EMF file is parsed once, into N.pieces (rows of bases, two to a byte) and N.json (what lies where in it).
"""

import hashlib
import json
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.data import VERSION
from conatlas.data.alleles import BASE_NUMBER
from conatlas.data.errors import InputError, some
from conatlas.data.messages import setting
from conatlas.pipeline.conshmm.alignment.observations import (
    IGNORED,
    REFERENCE,
    UNCOVERED,
    Columns,
    encode,
    group_count,
    lay_out,
)
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.core.workers import Workers, stop_if_asked, whole_file
from conatlas.pipeline.io.maf import BLOCK_FIELDS, MafReader
from conatlas.pipeline.io.maf_blocks import LETTERS
from conatlas.pipeline.io.state_model import CHUNK
from conatlas.pipeline.io.stream import checksum

LAYOUT = 4  # of the work folder's files, so that those of other code are never resumed
MOST_SPECIES_NAMED = 10
# By a place in LETTERS: the base's place in ACGTN; and the same for the reference, whose gaps lie outside any block.
SPECIES_NUMBER = BASE_NUMBER[list(LETTERS)]
REF_NUMBER = np.r_[np.uint8(UNCOVERED), SPECIES_NUMBER[1:]]


class SpooledPiece(NamedTuple):
    """Where some blocks of one chunk lie, in the reference and in a .pieces file."""

    chrom: str
    start: int
    end: int
    offset: int
    blocks: int
    rows: int
    packed_bytes: int  # that the rows' bases take


class SpooledFile(NamedTuple):
    """What was found in one MAF file. This is its N.json."""

    name: str
    checksum: str
    species: list[str]  # in the order of their numbers in the rows
    ancestors: list[str]  # those of them that the aligner reconstructed
    sizes: dict[str, int]  # of the reference's sequences
    bases: int  # of the reference
    without_reference: int  # blocks
    repeated_reference: int  # rows
    pieces: list[SpooledPiece]


class ChunkPart(NamedTuple):
    """What one file holds of a chunk."""

    path: Path
    columns: np.ndarray  # for each of the file's species: its place among those asked for, REFERENCE or IGNORED
    pieces: list[SpooledPiece]


class Observations(NamedTuple):
    """A chunk, as the HMM sees it."""

    reference: np.ndarray  # its bases as places in LETTERS, and gaps outside any block
    codes: np.ndarray  # positions x groups of species


class Chunk(NamedTuple):
    """Up to 200 kb of the reference: small enough to send to a worker, which loads it.

    `species` is always the number of those that `Alignment.chunks` was given.
    """

    chrom: str
    start: int
    length: int
    parts: list[ChunkPart]  # empty if nothing aligns
    reference_at: int | None = None  # its place among the species, if it was asked for as one

    def load(self, species: int) -> Observations:
        """Whether each species aligns and matches at each position."""
        reference, codes, _, _ = self._encoded(group_count(species), allele_positions=0)
        return Observations(reference, codes)

    def load_alleles(self, species: int) -> Columns:
        """As `load`, and also as if the reference base were each of A, C, G and T."""
        reference, codes, by_allele, present = self._encoded(group_count(species), allele_positions=self.length)
        return Columns(REF_NUMBER.take(reference), codes, by_allele.view(np.uint8).reshape(*codes.shape, 4), present)

    def bases(self, species: int) -> np.ndarray:
        """The bases of the reference and then of each species, as places in ACGTN. N also stands for no base."""
        laid = np.zeros((species + 1, self.length), np.uint8)
        for blocks, row_species, bases, columns in self._pieces():
            lay_out(blocks, row_species, bases, columns, laid)
        if self.reference_at is not None:
            laid[self.reference_at + 1] = laid[0]
        return SPECIES_NUMBER.take(laid)

    def _pieces(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]:
        for part in self.parts:
            with part.path.open("rb") as file:
                for piece in part.pieces:
                    file.seek(piece.offset)
                    blocks = np.fromfile(file, np.int32, BLOCK_FIELDS * piece.blocks).reshape(-1, BLOCK_FIELDS)
                    row_species = np.fromfile(file, np.int32, piece.rows)
                    bases = _one_to_a_byte(np.fromfile(file, np.uint8, piece.packed_bytes))
                    yield blocks, row_species, bases, part.columns

    def _encoded(self, groups: int, *, allele_positions: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        reference = np.zeros(self.length, np.uint8)
        codes = np.zeros((self.length, groups), np.uint8)
        by_allele = np.zeros((allele_positions, groups), "<u4")
        present = np.zeros(allele_positions, np.uint8)
        for blocks, row_species, bases, columns in self._pieces():
            encode(blocks, row_species, bases, columns, reference, codes, by_allele, present)
        return reference, codes, by_allele, present


@dataclass(frozen=True, eq=False)
class Alignment:
    """MAF files that have been parsed into a work folder."""

    reference: str
    folder: Path
    files: list[SpooledFile]
    sequences: pd.DataFrame  # by chrom: size, and the start and end of what is aligned

    @property
    def species(self) -> list[str]:
        """All but the reference and the ancestors, sorted."""
        return sorted({name for file in self.files for name in file.species} - {self.reference, *self.ancestors})

    @property
    def ancestors(self) -> list[str]:
        """The genomes that the aligner reconstructed, sorted. `chunks` loads them like species, if asked to."""
        return sorted({name for file in self.files for name in file.ancestors})

    @property
    def bases(self) -> int:
        """Of the reference in the blocks. Where blocks overlap, no more than the span that they cover."""
        spanned = int((self.sequences["end"] - self.sequences["start"]).sum())
        return min(spanned, sum(file.bases for file in self.files))

    @property
    def checksums(self) -> dict[str, str]:
        """Each file's SHA-256, by its name."""
        return {file.name: file.checksum for file in self.files}

    def notes(self) -> list[str]:
        """A sentence for each kind of thing that was left out."""
        blocks = sum(file.without_reference for file in self.files)
        rows = sum(file.repeated_reference for file in self.files)
        notes = []
        if blocks:
            notes.append(f"Blocks left out because they lack the reference: {blocks:,}.")
        if rows:
            notes.append(f"Reference rows left out because their block has an earlier one: {rows:,}.")
        if self.ancestors:
            notes.append(f"Reconstructed ancestors are left out unless asked for: {some(self.ancestors)}.")
        return notes

    def chunks(self, species: Sequence[str], *, whole: bool) -> list[Chunk]:
        """The chunks of `whole` chromosomes, or else of each from its first to its last aligned base.

        They load these species, in this order.
        """
        parts = self._parts_by_chunk(species)
        reference_at = list(species).index(self.reference) if self.reference in species else None
        chunks = []
        for chrom, size, aligned_start, aligned_end in self.sequences.itertuples():
            starts = range(0, size, CHUNK) if whole else range(_chunk_start(aligned_start), aligned_end, CHUNK)
            for start in starts:
                length = min(CHUNK, size - start)
                chunks.append(Chunk(chrom, start, length, parts.get((chrom, start), []), reference_at))
        return chunks

    def _parts_by_chunk(self, species: Sequence[str]) -> dict[tuple[str, int], list[ChunkPart]]:
        column_of = {name: column for column, name in enumerate(species)} | {self.reference: REFERENCE}
        parts = defaultdict(list)
        for number, file in enumerate(self.files):
            columns = np.array([column_of.get(name, IGNORED) for name in file.species], np.int64)
            pieces_by_chunk = defaultdict(list)
            for piece in file.pieces:
                pieces_by_chunk[piece.chrom, _chunk_start(piece.start)].append(piece)
            for place, pieces in pieces_by_chunk.items():
                parts[place].append(ChunkPart(self.folder / f"{number}.pieces", columns, pieces))
        return parts


def _chunk_start(position: int) -> int:
    return position // CHUNK * CHUNK


def spool_key(paths: Sequence[Path], reference: str) -> str:
    """A name for the work folder. It changes with any input file, so that stale work is never resumed."""
    stamps = []
    for path in paths:
        status = path.stat()
        stamps.append((str(path.resolve()), status.st_size, status.st_mtime_ns))
    return hashlib.sha256(json.dumps([VERSION, LAYOUT, reference, stamps]).encode()).hexdigest()[:16]


def spool(paths: Sequence[Path], reference: str, folder: Path, workers: Workers, progress: Progress) -> Alignment:
    """Parse the files that are not yet in the folder, each on a worker of its own."""
    indexes = [folder / f"{number}.json" for number in range(len(paths))]
    unread = [(path.resolve(), index) for path, index in zip(paths, indexes, strict=True) if not index.exists()]
    # A worker that would be idle lends its core to unpacking.
    spool_file = partial(_spool_file, reference=reference, unpack_ahead=len(unread) < workers.count)
    finished = workers.map(spool_file, unread)
    for done, (path, _) in enumerate(unread):
        progress(done, len(unread), f"reading {path.name}")
        next(finished)
    files = [_read_index(index) for index in indexes]
    return Alignment(reference, folder, files, _sequences(files))


def _spool_file(path: Path, index: Path, *, reference: str, unpack_ahead: bool) -> None:
    """A worker's task. The index is written last, and so says that the file is done."""
    if not index.parent.is_dir():
        cause = f"cannot be seen by a worker. Put {setting('work')} on a disk that all share."
        raise InputError(cause, str(index.parent))
    reader = MafReader(path, reference)
    pieces = _write_pieces(reader, index.with_suffix(".pieces"), unpack_ahead=unpack_ahead)
    if not pieces and reader.without_reference:
        cause = f"has no row of “{reference}”. Give one of its species as {setting('reference')}"
        raise InputError(f"{cause}: {some(reader.species, MOST_SPECIES_NAMED)}.", path.name)
    if not pieces:
        raise InputError("holds no alignment block. Choose a MAF or EMF file whose lines end in LF or CRLF.", path.name)
    found = SpooledFile(
        name=path.name,
        checksum=checksum(path),
        species=list(reader.species),
        ancestors=sorted(reader.ancestors),
        sizes=reader.sizes,
        bases=reader.bases,
        without_reference=reader.without_reference,
        repeated_reference=reader.repeated_reference,
        pieces=pieces,
    )
    with whole_file(index) as file:
        file.write(json.dumps(found._asdict()).encode())


def _write_pieces(reader: MafReader, path: Path, *, unpack_ahead: bool) -> list[SpooledPiece]:
    written = []
    with whole_file(path) as file:
        for chrom, start, end, blocks, row_species, bases in reader.pieces(unpack_ahead=unpack_ahead):
            stop_if_asked()
            packed = _two_to_a_byte(bases)
            written.append(SpooledPiece(chrom, start, end, file.tell(), len(blocks), len(row_species), len(packed)))
            file.writelines([blocks.data, row_species.data, packed.data])
    return written


def _two_to_a_byte(bases: np.ndarray) -> np.ndarray:
    """The first half in the low four bits, and the rest in the high four. A codec would take ten times as long."""
    half = math.ceil(len(bases) / 2)
    packed = bases[:half].copy()
    packed[: len(bases) - half] += len(LETTERS) * bases[half:]
    return packed


def _one_to_a_byte(packed: np.ndarray) -> np.ndarray:
    """An odd number of bases comes back with a gap after it."""
    return np.concatenate([packed & (len(LETTERS) - 1), packed // len(LETTERS)])


def _read_index(index: Path) -> SpooledFile:
    fields = json.loads(index.read_bytes())
    fields["pieces"] = [SpooledPiece(*piece) for piece in fields["pieces"]]
    return SpooledFile(**fields)


def _sequences(files: list[SpooledFile]) -> pd.DataFrame:
    stated_sizes = [(chrom, size) for file in files for chrom, size in file.sizes.items()]
    sizes = pd.DataFrame(stated_sizes, columns=["chrom", "size"]).drop_duplicates()
    disputed = sizes["chrom"][sizes["chrom"].duplicated()]
    if len(disputed):
        raise InputError(f"The files give {some(disputed.unique())} different lengths. Do not mix assemblies.")
    pieces = [(piece.chrom, piece.start, piece.end) for file in files for piece in file.pieces]
    spans = pd.DataFrame(pieces, columns=["chrom", "start", "end"]).groupby("chrom").agg({"start": "min", "end": "max"})
    return sizes.set_index("chrom").join(spans).sort_index()
