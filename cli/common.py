"""What the commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    import pandas as pd


StoreOption = Annotated[
    Path | None,
    typer.Option("--store", help="The store's folder. Default: CONATLAS_STORE, else your data directory."),
]
ReplaceOption = Annotated[bool, typer.Option("--replace", help="Replace a data set of the same name.")]


def option(text: str, *names: str, metavar: str | None = None) -> Any:
    """An option with a line of help. Its default is not shown, so the help says it where it matters."""
    return typer.Option(*names, help=text, metavar=metavar, show_default=False)


def made(out: Path | None, name: str) -> str:
    """The start of a closing line: what a command wrote or added."""
    return f"Wrote {out}" if out else f"Added {name}"


def print_table(table: "pd.DataFrame") -> None:
    """As the file would be written."""
    from conatlas.data.tsv import to_tsv

    print(to_tsv(table), end="")
