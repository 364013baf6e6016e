"""The entry point."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from conatlas.cli import annotate, dnm, fitcons, genome, mutability, scores, states, store
from conatlas.cli.wording import as_options, printing_notes
from conatlas.data import VERSION
from conatlas.data.errors import InputError
from conatlas.data.messages import worded

# A traceback with local variables would print patients' rows.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command()(store.serve)
app.command()(store.build)
app.command()(store.fetch)
app.command("list")(store.list_datasets)
app.command()(store.remove)
app.command()(dnm.dnm)
app.command()(annotate.annotate)
app.command()(mutability.mutability)
app.command()(mutability.trinucleotides)
app.command()(mutability.constraint)
app.add_typer(genome.genome, name="genome")
app.add_typer(states.app, name="states")
app.add_typer(fitcons.app, name="fitcons")
app.add_typer(scores.app, name="scores")
app.add_typer(genome.genes, name="genes")


def _version(asked: bool) -> None:
    if asked:
        print(f"Constraint Atlas {VERSION}")
        raise typer.Exit


@app.callback()
def about(
    _: Annotated[bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")] = False,
) -> None:
    """Gene constraint, de novo mutation enrichment, conservation states and variant scores."""


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. Bad input or a failed write ends it with one message and no traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # titles come from users' file names
    # We run our own threads. BLAS's would fight them, and make a sum's last digit depend on the machine.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator keeps freed memory for each thread, which costs the server 100 MB or more.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Reading a table makes a list per row, and by default each few hundred start a search for cycles.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)  # nor is the last search worth waiting for, when all memory is about to go
    try:
        with printing_notes():
            app(arguments, prog_name="conatlas")
    except InputError as error:
        sys.exit(f"Error: {worded(error.message, as_options)}")
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error.strerror or error
        sys.exit(f"Error: {cause}. Check the path, its permissions and free space.")
