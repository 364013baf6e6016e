"""A FASTA file, plain or gzip, a sequence at a time."""

import codecs
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from conatlas.data.alleles import LETTER_NUMBER
from conatlas.data.errors import InputError
from conatlas.pipeline.io.source import MB
from conatlas.pipeline.io.stream import DAMAGED, unpacked

NOT_A_BASE = 255
IUPAC = b"ACGTNRYKMSWBDHVXacgtnrykmswbdhvx"
TRANSLATION = bytes(LETTER_NUMBER[code] if code in IUPAC else NOT_A_BASE for code in range(256))


def _parts(path: Path) -> Iterator[str | bytes]:
    """Names as text, and between them their letters as bytes."""
    with path.open("rb") as file:
        stream = unpacked(file)
        while text := stream.read(4 * MB):
            letters, *records = (text + stream.readline(MB)).removeprefix(codecs.BOM_UTF8).split(b">")
            yield letters
            heading = b""
            for record in records:
                line, ended, letters = record.partition(b"\n")
                heading += line + b">"  # a description may hold that sign too
                if ended:
                    yield next(iter(heading[:-1].decode(errors="replace").split()), "")
                    yield letters
                    heading = b""


def read_fasta(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Each name, up to its first space, and its letters as places in ACGTN."""
    name, letters, seen = None, bytearray(), set()
    try:
        for part in _parts(path):
            if isinstance(part, str):
                if name is not None:
                    yield name, np.frombuffer(letters, np.uint8)
                if not part or part in seen:
                    raise InputError(
                        f"has a sequence whose name is empty or repeated (“{part}”). Rename it.", path.name
                    )
                seen.add(name := part)
                letters = bytearray()
            elif numbers := part.translate(TRANSLATION, b" \t\r\n"):
                if name is None:
                    raise InputError("is not FASTA: its first line must begin with >.", path.name)
                if NOT_A_BASE in numbers:
                    raise InputError(f"holds a character in {name} that is no DNA letter. Give the genome.", path.name)
                letters += numbers
    except DAMAGED as error:
        raise InputError("is damaged or cut short. Copy it again.", path.name) from error
    if name is None:
        raise InputError("holds no sequence. Choose a FASTA file whose lines end in LF or CRLF.", path.name)
    yield name, np.frombuffer(letters, np.uint8)
