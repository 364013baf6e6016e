"""Small results that take a pass over a large data set, kept in that data set's folder.

There they go when it is removed or replaced. They are no part of it: its seal and earlier releases ignore them.
"""

import gzip
import hashlib
import json
import tempfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from conatlas.data.dataset import Dataset
from conatlas.data.seal import sealed_files, table_files


def derived_by_chromosome(
    dataset: Dataset, table: str, name: str, make: Callable[[list[str]], dict[str, Any]], *, made_with: Dataset
) -> dict[str, Any]:
    """A result for each chromosome of a table. `make` gives those of the chromosomes that it is asked for, as JSON.

    It is asked only for those whose file is new or changed, so a data set that grows is read once in all. A damaged
    result is made again. In a store that cannot be written, nothing is kept.
    """
    path = dataset.path / f".{name}-{_digest(made_with, sealed_files(made_with.path, made_with.manifest.kind))}.json.gz"
    digests = {unquote(Path(file).stem): _digest(dataset, [file]) for file in table_files(dataset.path, table)}
    kept = {}
    with suppress(OSError, EOFError, ValueError, zlib.error):
        kept = json.loads(gzip.decompress(path.read_bytes()))  # gzip holds a checksum

    lacking = [chrom for chrom, digest in digests.items() if digest not in kept]
    if lacking:
        kept |= {digests[chrom]: result for chrom, result in make(lacking).items()}
        with suppress(OSError), tempfile.TemporaryDirectory(prefix=".", dir=dataset.path) as folder:
            unfinished = Path(folder) / path.name
            unfinished.write_bytes(gzip.compress(json.dumps(kept).encode()))
            unfinished.chmod(_mode(dataset) & _mode(made_with))  # private if either is
            unfinished.replace(path)
    return {chrom: kept[digests[chrom]] for chrom in digests}


def _digest(dataset: Dataset, files: list[str]) -> str:
    """Of the files' checksums, which hold in a copy of the store too. Without any, of the data set's stamp."""
    checksums = dataset.seal.files if dataset.seal else {}
    contents = [(file, checksums.get(file, dataset.stamp)) for file in files]
    return hashlib.sha256(json.dumps(contents).encode()).hexdigest()[:16]


def _mode(dataset: Dataset) -> int:
    return (dataset.path / "manifest.json").stat().st_mode
