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

from conatlas.data.dataset import Dataset


def derived(dataset: Dataset, name: str, make: Callable[[], Any], *, made_with: Dataset) -> Any:
    """What `make` gives, which JSON must be able to hold. It is made once for these two data sets' contents.

    A damaged file is made again. In a store that cannot be written, nothing is kept.
    """
    contents = repr([_contents(dataset), _contents(made_with)])
    path = dataset.path / f".{name}-{hashlib.sha256(contents.encode()).hexdigest()[:16]}.json.gz"
    with suppress(OSError, EOFError, ValueError, zlib.error):
        return json.loads(gzip.decompress(path.read_bytes()))  # gzip holds a checksum

    result = make()
    with suppress(OSError), tempfile.TemporaryDirectory(prefix=".", dir=dataset.path) as folder:
        unfinished = Path(folder) / path.name
        unfinished.write_bytes(gzip.compress(json.dumps(result).encode()))
        unfinished.chmod(_mode(dataset) & _mode(made_with))  # private if either is
        unfinished.replace(path)
    return result


def _contents(dataset: Dataset) -> object:
    """Checksums hold in a copy of the store too, where the stamp does not."""
    if dataset.seal and dataset.seal.files:
        return sorted(dataset.seal.files.items())
    return dataset.stamp


def _mode(dataset: Dataset) -> int:
    return (dataset.path / "manifest.json").stat().st_mode
