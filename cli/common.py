"""What the commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from data.store import Store

StoreOption = Annotated[
    Path | None,
    typer.Option("--store", help="The store's folder. Default: CONATLAS_STORE, else your data directory."),
]
ReplaceOption = Annotated[bool, typer.Option("--replace", help="Replace a data set of the same name.")]


def ready_store(folder: Path | None) -> "Store":
    """The store, with the bundled data sets built if this is its first use."""
    from data.store import Store
    from pipeline.datasets.first_start import prepare

    store = Store(folder)
    prepare(store)
    return store
