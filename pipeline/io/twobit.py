"""UCSC's 2bit format, a sequence at a time. Biopython reads it."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from conatlas.data.alleles import BASE_NUMBER
from conatlas.data.errors import InputError
from conatlas.pipeline.core.chromosomes import names_by_key

SIGNATURE = 0x1A412743
SIGNATURES = (SIGNATURE.to_bytes(4, "little"), SIGNATURE.to_bytes(4, "big"))
HEADER_BYTES = 16  # the signature, the version, the number of sequences and a spare word
BASES_AT_ONCE = 2**20
TRANSLATION = BASE_NUMBER.tobytes()


class _WholeReads(io.BufferedReader):
    """Biopython would take the missing numbers of a file that is cut short for zeros, and so for an empty sequence."""

    def read(self, size: int | None = -1) -> bytes:
        data = super().read(size)
        if size is not None and len(data) < size:
            raise EOFError
        return data


def twobit_lengths(path: Path) -> dict[str, int]:
    """Each sequence's length in bases, without reading them."""
    with _opened(path) as sequences:
        return {name: len(sequence) for name, sequence in sequences.items()}


def read_twobit(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Each name, and its bases as places in ACGTN. Repeats in lower case count as any other bases."""
    with _opened(path) as sequences:
        for name, sequence in sequences.items():
            yield name, _base_numbers(sequence.upper())


def _base_numbers(sequence: Any) -> np.ndarray:
    bases = np.empty(len(sequence), np.uint8)
    for start in range(0, len(bases), BASES_AT_ONCE):
        text = bytes(sequence[start : start + BASES_AT_ONCE])
        bases[start : start + len(text)] = np.frombuffer(text.translate(TRANSLATION), np.uint8)
    return bases


@contextmanager
def _opened(path: Path) -> Iterator[dict[str, Any]]:
    """Biopython's sequences by name. They are read from the file when they are sliced."""
    from Bio import SeqIO  # here, since it is slow to load

    count = _sequence_count(path)
    try:
        with _WholeReads(io.FileIO(path)) as file:
            sequences = {record.id: record.seq for record in SeqIO.parse(file, "twobit")}
            if len(sequences) != count or "" in sequences:
                raise InputError("has a sequence whose name is empty or repeated. Make the file again.", path.name)
            names_by_key(sequences, path.name)
            yield sequences
    except (EOFError, ValueError, RuntimeError, MemoryError) as error:
        raise _damaged(path) from error


def _sequence_count(path: Path) -> int:
    with path.open("rb") as file:
        header = file.read(HEADER_BYTES)
    if len(header) < HEADER_BYTES or not header.startswith(SIGNATURES):
        raise _damaged(path)
    _, version, count, _ = np.frombuffer(header, "<u4" if header.startswith(SIGNATURES[0]) else ">u4").tolist()
    if version == 1:
        raise InputError("is 2bit of the long kind, which cannot be read. Convert it with twoBitToFa.", path.name)
    if not count:
        raise InputError("holds no sequence. Choose a genome.", path.name)
    return int(count)


def _damaged(path: Path) -> InputError:
    return InputError("is not a whole 2bit file: it is damaged or cut short. Copy it again.", path.name)
