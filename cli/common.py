"""What the commands share."""

import gc
import glob
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Any, cast

import typer

from conatlas.data.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from conatlas.data.store import Store

StoreOption = Annotated[
    Path | None,
    typer.Option("--store", help="The store's folder. Default: CONATLAS_STORE, else your data directory."),
]
ReplaceOption = Annotated[bool, typer.Option("--replace", help="Replace a data set of the same name.")]


def tune_memory() -> None:
    """Call it after the imports."""
    import pyarrow

    # Arrow's own allocator keeps freed memory for each thread, which costs the server 100 MB or more.
    pyarrow.set_memory_pool(pyarrow.system_memory_pool())
    # Reading a table makes a list per row, and by default each few hundred start a search for cycles.
    gc.freeze()
    gc.set_threshold(20_000)


def ready_store(folder: Path | None) -> "Store":
    """The store, with the bundled data sets built if this is its first use."""
    from conatlas.api.first_start import prepare
    from conatlas.data.store import Store

    tune_memory()
    store = Store(folder, notify=say)
    prepare(store)
    say(*(f"Skipped: {cause}" for cause in store.scan()[1].values()))
    return store


def option(text: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, show_default=False)


def say(*notes: str) -> None:
    for note in notes:
        print(note, file=sys.stderr)


def made(out: Path | None, name: str) -> str:
    return f"Wrote {out}" if out else f"Added {name}"


def check_ending(out: Path | None, ending: str) -> None:
    if out and not out.name.lower().removesuffix(".gz").endswith(ending):
        raise InputError(f"must end in {ending} or {ending}.gz.", str(out))


def tally(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {what}" for what, count in counts.most_common() if count)


def write_table(file: IO[bytes] | None, table: "pd.DataFrame") -> None:
    """Without a file, print it."""
    from conatlas.data.tsv import to_tsv

    if file:
        file.write(to_tsv(table).encode())
    else:
        print(to_tsv(table), end="")


@contextmanager
def output(path: Path | None, inputs: Iterable[Path]) -> Iterator[IO[bytes] | None]:
    """A file that appears only if the command succeeds. It is opened first, so that a bad path fails at once."""
    from conatlas.pipeline.core.workers import whole_file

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
