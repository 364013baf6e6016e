"""Commands that serve, fill and list the store."""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

import conatlas
from conatlas.api.notes import say
from conatlas.api.store import ready_store
from conatlas.cli.common import StoreOption, option
from conatlas.data.errors import InputError, some


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8050,
    token: Annotated[
        str, typer.Option(envvar="CONATLAS_TOKEN", help="Visitors must give it. A shared server makes one if need be.")
    ] = "",
    public_url: Annotated[str, option("Behind a proxy: the address that visitors use.", metavar="URL")] = "",
    allow_changes: Annotated[
        bool, option("With a token, let visitors fetch, import, save and remove data.", "--allow-changes")
    ] = False,
    store: StoreOption = None,
) -> None:
    """Serve the dashboard."""
    from conatlas.callbacks import server
    from conatlas.callbacks.access import Access
    from conatlas.data.store import Store
    from conatlas.pipeline.datasets.bundled import RECIPES
    from conatlas.pipeline.datasets.recipe import outdated

    access = Access.of(host, token, public_url)
    if outdated(opened := Store(store), RECIPES):
        # In a process of its own, so that the server does not keep the memory that building takes.
        # -P keeps the working directory's modules from being taken for the libraries'.
        home = str(Path(conatlas.__file__).parents[1])
        code = f"import sys; sys.path.append({home!r}); from conatlas.cli.main import main; main()"
        built = subprocess.run(
            [sys.executable, "-P", "-c", code, "build", "--store", opened.root], stdout=subprocess.DEVNULL
        )
        if built.returncode:
            raise typer.Exit(built.returncode)
    server.serve(ready_store(store), access, port, allow_changes=allow_changes)


def build(
    again: Annotated[bool, typer.Option("--replace", help="Rebuild those that are there too.")] = False,
    store: StoreOption = None,
) -> None:
    """Build the bundled data sets."""
    from conatlas.api.store import build as prepare
    from conatlas.data.store import Store

    prepare(opened := Store(store), replace=again)
    print(f"The store in {opened.root} is ready.")


def fetch(
    mirror: Annotated[Path | None, typer.Option(help="Copy from this folder. Default: CONATLAS_MIRROR.")] = None,
    again: Annotated[bool, typer.Option("--replace", help="Fetch those that are there too.")] = False,
    store: StoreOption = None,
) -> None:
    """Add the published rate table, cohorts, gene sets, ConsHMM models and scored variants."""
    from conatlas.api.notes import progress_bar
    from conatlas.pipeline.datasets import fetch as published

    opened = ready_store(store)
    with progress_bar("Adding") as progress:
        report = published.fetch(opened, mirror or published.configured_mirror(), progress, everything=again)
    if report.added or not report.failed:
        print(f"Added {', '.join(report.added)}." if report.added else "The store has all the published data.")
    if report.failed:
        raise InputError("\n".join(report.problems()))


def list_datasets(
    verify: Annotated[bool, option("Read every file against its checksums, and fail on damage.", "--verify")] = False,
    store: StoreOption = None,
) -> None:
    """List the store's data sets."""
    from conatlas.data.store import Store

    opened = Store(store)
    if verify:
        for dataset in opened.scan()[0]:
            with suppress(InputError):  # the next scan names it
                opened.verify(dataset)
    datasets, problems = opened.scan()
    width = max((len(name) for name in (*(d.name for d in datasets), *problems)), default=0)
    print(f"{opened.root}: {len(datasets)} data sets" + ". `conatlas build` makes the bundled ones." * (not datasets))
    for dataset in sorted(datasets, key=lambda d: (d.manifest.kind, d.name)):
        print(f"{dataset.name:{width}}  {dataset.manifest.kind:12}  {dataset.manifest.origin:9}  {dataset.title}")
    for name, cause in problems.items():
        print(f"{name:{width}}  cannot be opened: {cause}")
    if unchecked := [dataset.name for dataset in datasets if not dataset.has_checksums]:
        say(f"Without checksums: {some(unchecked)}. `conatlas list --verify` adds them, where it may write.")
    if verify and problems:
        raise InputError(f"Cannot be opened: {some(problems)}.")


def remove(name: str, store: StoreOption = None) -> None:
    """Delete a data set and its parts. A bundled one is built again at the next start."""
    from conatlas.data.store import Store

    effects: list[str] = []
    Store(store, notify=effects.append).remove(name)
    print(f"Removed {name}.", *effects)
