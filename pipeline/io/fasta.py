"""A FASTA file, plain or gzip, a sequence at a time."""

import codecs
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from conatlas.data.alleles import BASE_NUMBER
from conatlas.data.errors import InputError
from conatlas.pipeline.core.chromosomes import names_by_key
from conatlas.pipeline.io.stream import DAMAGED, MB, unpacked

NOT_A_BASE = 255
IUPAC = b"ACGTNRYKMSWBDHVXacgtnrykmswbdhvx"
TRANSLATION = bytes(BASE_NUMBER[code] if code in IUPAC else NOT_A_BASE for code in range(256))


def _parts(path: Path) -> Iterator[str | bytes]:
    """Names as text, and between them their bases as bytes."""
    with path.open("rb") as file:
        stream = unpacked(file)
        while text := stream.read(4 * MB):
            text += stream.readline(MB)  # so that no heading is cut in two
            bases, *records = text.removeprefix(codecs.BOM_UTF8).split(b">")
            yield bases
            heading_parts = []  # a description may hold > too
            for record in records:
                heading_part, line_end, bases = record.partition(b"\n")
                heading_parts.append(heading_part)
                if line_end:
                    words = b">".join(heading_parts).decode(errors="replace").split()
                    yield words[0] if words else ""
                    yield bases
                    heading_parts = []


def read_fasta(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Each name, up to its first space, and its bases as places in ACGTN.

    Names that other files could not tell apart, such as `01` and `1`, are refused.
    """
    name = None
    bases = bytearray()
    names: dict[str, None] = {}
    try:
        for part in _parts(path):
            if isinstance(part, bytes):
                bases += _base_numbers(part, name, path.name)
                continue
            if name is not None:
                yield name, np.frombuffer(bases, np.uint8)
            name = part
            if not name or name in names:
                raise InputError(f"has a sequence whose name is empty or repeated (“{name}”). Rename it.", path.name)
            names[name] = None
            bases = bytearray()
    except DAMAGED as error:
        raise InputError("is damaged or cut short. Copy it again.", path.name) from error
    if name is None:
        raise InputError("holds no sequence. Choose a FASTA file whose lines end in LF or CRLF.", path.name)
    names_by_key(names, path.name)
    yield name, np.frombuffer(bases, np.uint8)


def _base_numbers(text: bytes, sequence: str | None, file: str) -> bytes:
    numbers = text.translate(TRANSLATION, delete=b" \t\r\n")
    if numbers and sequence is None:
        raise InputError("is not FASTA, whose first line begins with >, nor 2bit.", file)
    if NOT_A_BASE in numbers:
        raise InputError(f"holds a character in {sequence} that is no DNA letter. Give the genome.", file)
    return numbers
