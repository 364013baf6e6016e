"""An alignment on disk, indexed by chunk, so that any worker can load any chunk in any order."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from conatlas.data import VERSION
from conatlas.data.alleles import LETTER_NUMBER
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
from conatlas.pipeline.io.maf import MafReader
from conatlas.pipeline.io.maf_blocks import CHUNK
from conatlas.pipeline.io.stream import checksum

CODEC = "zstd"
NUMBER = np.r_[np.uint8(UNCOVERED), LETTER_NUMBER[1:]]


class Chunk(NamedTuple):
    chrom: str
    start: int
    length: int
    # For each file with a share in it: the path, each species' column, and its pieces' offset, bytes, rows, letters.
    parts: list[tuple[Path, np.ndarray, list[list[int]]]]
    reference_at: int | None = None  # its place among the species, if it was asked for as one

    def load(self, species: int) -> tuple[np.ndarray, np.ndarray]:
        """The reference's letters (0 outside any block), and the observations."""
        return self._encoded(group_count(species), 0)[:2]

    def load_alleles(self, species: int) -> Columns:
        reference, own, against, present = self._encoded(group_count(species), self.length)
        return Columns(NUMBER.take(reference), own, against.view(np.uint8).reshape(*own.shape, 4), present)

    def letters(self, species: int) -> np.ndarray:
        """The reference and then each species x bases, as places in ACGTN. N also stands for no letter."""
        letters = np.zeros((species + 1, self.length), np.uint8)
        for piece in self._pieces():
            lay_out(*piece, letters)
        if self.reference_at is not None:
            letters[self.reference_at + 1] = letters[0]
        return LETTER_NUMBER.take(letters)

    def _pieces(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        for path, columns, pieces in self.parts:
            with path.open("rb") as file:
                for offset, size, rows, letters in pieces:
                    file.seek(offset)
                    data = pa.decompress(file.read(size), 12 * rows + letters, CODEC)
                    table = np.frombuffer(data, np.int32, 3 * rows).reshape(rows, 3)
                    yield table, np.frombuffer(data, np.uint8, letters, 12 * rows), columns

    def _encoded(self, groups: int, by_letter: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        reference, codes = np.zeros(self.length, np.uint8), np.zeros((self.length, groups), np.uint8)
        arrays = reference, codes, np.zeros((by_letter, groups), "<u4"), np.zeros(by_letter, np.uint8)
        for piece in self._pieces():
            encode(*piece, *arrays)
        return arrays


@dataclass(frozen=True, eq=False)
class Alignment:
    reference: str
    folder: Path
    files: list[dict[str, Any]]  # what `_spool_file` found in each
    sequences: pd.DataFrame  # by chrom: size, and the start and end of what is aligned

    @property
    def species(self) -> list[str]:
        return sorted({name for file in self.files for name in file["species"]} - {self.reference})

    @property
    def bases(self) -> int:
        """Of the reference in the blocks. Where blocks overlap, no more than the span that they cover."""
        spanned = int((self.sequences["end"] - self.sequences["start"]).sum())
        return min(spanned, sum(file["bases"] for file in self.files))

    @property
    def checksums(self) -> dict[str, str]:
        return {file["name"]: file["checksum"] for file in self.files}

    def notes(self) -> list[str]:
        counts = {
            "Blocks left out because they lack the reference": sum(f["without_reference"] for f in self.files),
            "Reference rows left out because their block has a later one": sum(
                f["repeated_reference"] for f in self.files
            ),
        }
        return [f"{what}: {count:,}." for what, count in counts.items() if count]

    def chunks(self, species: Sequence[str], whole: bool) -> list[Chunk]:
        """Each chromosome's chunks from its first to its last aligned base, or all of them."""
        parts = defaultdict(list)
        place = {name: column for column, name in enumerate(species)} | {self.reference: REFERENCE}
        for number, file in enumerate(self.files):
            columns, pieces = (
                np.array([place.get(name, IGNORED) for name in file["species"]], np.int64),
                defaultdict(list),
            )
            for chrom, start, _, *piece in file["pieces"]:
                pieces[chrom, start // CHUNK * CHUNK].append(piece)
            for key, own in pieces.items():
                parts[key].append((self.folder / f"{number}.pieces", columns, own))
        own_place = list(species).index(self.reference) if self.reference in species else None
        return [
            Chunk(chrom, at, min(CHUNK, size - at), parts.get((chrom, at), []), own_place)
            for chrom, size, start, end in self.sequences.itertuples()
            for at in (range(0, size, CHUNK) if whole else range(start // CHUNK * CHUNK, end, CHUNK))
        ]


def spool_key(paths: Sequence[Path], reference: str) -> str:
    """Changes with any input file, so that stale work is never resumed."""
    stamps = [(str(path.resolve()), (status := path.stat()).st_size, status.st_mtime_ns) for path in paths]
    return hashlib.sha256(json.dumps([VERSION, reference, stamps]).encode()).hexdigest()[:16]


def _spool_file(path: Path, reference: str, index: Path, ahead: bool) -> None:
    if not index.parent.is_dir():
        raise InputError(
            f"cannot be seen by a worker. Put {setting('work')} on a disk that all share.", str(index.parent)
        )
    reader, pieces, codec = MafReader(path, reference), [], pa.Codec(CODEC, compression_level=-1)
    with whole_file(index.with_suffix(".pieces")) as file:
        for piece in reader.pieces(ahead=ahead):
            stop_if_asked()
            data = codec.compress(b"".join([piece.rows.data, piece.letters.data]))
            pieces.append([*piece[:3], file.tell(), len(data), len(piece.rows), len(piece.letters)])
            file.write(data)
    if not pieces and reader.without_reference:
        raise InputError(
            f"has no row of “{reference}”. Give {setting('reference')} as the s lines spell it.", path.name
        )
    if not pieces:
        raise InputError("holds no alignment block. Choose a MAF file whose lines end in LF or CRLF.", path.name)
    facts = {name: getattr(reader, name) for name in ("sizes", "bases", "without_reference", "repeated_reference")}
    facts |= {"name": path.name, "checksum": checksum(path), "species": list(reader.species), "pieces": pieces}
    with whole_file(index) as file:
        file.write(json.dumps(facts).encode())


def spool(paths: Sequence[Path], reference: str, folder: Path, workers: Workers, progress: Progress) -> Alignment:
    indexes = [folder / f"{number}.json" for number in range(len(paths))]
    left = [
        (path.resolve(), reference, index) for path, index in zip(paths, indexes, strict=True) if not index.exists()
    ]
    finished = workers.map(_spool_file, [(*own, len(left) < workers.count) for own in left])
    for done, (path, _, _) in enumerate(left):
        progress(done, len(left), f"reading {path.name}")
        next(finished)
    files = [json.loads(index.read_bytes()) for index in indexes]
    sizes = pd.DataFrame(
        [pair for file in files for pair in file["sizes"].items()], columns=["chrom", "size"]
    ).drop_duplicates()
    if len(twice := sizes["chrom"][sizes["chrom"].duplicated()]):
        raise InputError(f"The files give {some(twice.unique())} different lengths. Do not mix assemblies.")
    spans = pd.DataFrame([piece[:3] for file in files for piece in file["pieces"]], columns=["chrom", "start", "end"])
    sequences = sizes.set_index("chrom").join(spans.groupby("chrom").agg({"start": "min", "end": "max"}))
    return Alignment(reference, folder, files, sequences.sort_index())
