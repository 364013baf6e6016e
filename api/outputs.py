"""The files that a workflow writes. Each appears whole, and never in the place of an input."""

import glob
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, cast

import pandas as pd

from conatlas.data.errors import InputError
from conatlas.data.tsv import to_tsv
from conatlas.pipeline.core.workers import whole_file


def check_ending(out: Path | None, ending: str) -> None:
    """Refuse an output whose name promises another format."""
    if out and not out.name.lower().removesuffix(".gz").endswith(ending):
        raise InputError(f"must end in {ending} or {ending}.gz.", str(out))


def write_table(file: IO[bytes], table: pd.DataFrame) -> None:
    """As TSV, with text that a spreadsheet would run made harmless."""
    file.write(to_tsv(table).encode())


@contextmanager
def output(path: Path | None, inputs: Iterable[Path]) -> Iterator[IO[bytes] | None]:
    """A file that appears only if the command succeeds. It is opened first, so that a bad path fails at once."""
    if path is None:
        yield None
        return
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise InputError("cannot be written. Give a file's name, in a folder that exists.", str(path))
    if path.exists() and any(given.exists() and path.samefile(given) for given in inputs):
        raise InputError("is an input too. Choose another name for the output.", str(path))
    for stale in path.parent.glob(f".{glob.escape(path.name)}.{'[0-9a-f]' * 32}"):
        stale.unlink()  # a killed run's
    with whole_file(path) as file:
        if path.suffix != ".gz":
            yield file
            return
        import pysam

        # Block gzip, so that tabix can index it.
        with pysam.BGZFile(file.name, "wb", None) as packed:
            yield cast(IO[bytes], packed)


def write_together(texts: Mapping[Path, Iterable[str]], inputs: Sequence[Path]) -> None:
    """Each file's text comes in parts. None takes its place until all are written, so a full disk mixes no runs."""
    with ExitStack() as finished:
        for path, parts in texts.items():
            file = finished.enter_context(output(path, inputs))
            assert file
            for part in parts:
                file.write(part.encode())
            file.flush()
