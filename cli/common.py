"""What the commands share."""

import gc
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
    import pyarrow

    from data.store import Store
    from pipeline.datasets.first_start import prepare

    # Arrow's own allocator keeps freed memory for each thread, which costs the server 100 MB or more.
    pyarrow.set_memory_pool(pyarrow.system_memory_pool())
    # Reading a table makes a list per row, and by default each few hundred start a search for cycles.
    gc.freeze()
    gc.set_threshold(20_000)
    store = Store(folder)
    prepare(store)
    return store
