"""A genome's file, in whichever format its first bytes show."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from conatlas.data.errors import InputError
from conatlas.pipeline.io.fasta import read_fasta
from conatlas.pipeline.io.stream import DAMAGED, unpacked
from conatlas.pipeline.io.twobit import SIGNATURES, read_twobit


def read_genome(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Each sequence of a FASTA or 2bit file: its name, and its bases as places in ACGTN."""
    with path.open("rb") as file:
        contents = unpacked(file)
        try:
            is_twobit = contents.read(4) in SIGNATURES
        except DAMAGED as error:
            raise InputError("is damaged or cut short. Copy it again.", path.name) from error
        if is_twobit and contents is not file:
            raise InputError("is 2bit packed with gzip. Unpack it first.", path.name)
    yield from read_twobit(path) if is_twobit else read_fasta(path)
