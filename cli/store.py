"""Commands that serve, fill and list the store."""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

import conatlas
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
    from conatlas.api.store import bare_store, ready_store
    from conatlas.callbacks import server
    from conatlas.callbacks.access import Access
    from conatlas.pipeline.datasets.bundled import RECIPES
    from conatlas.pipeline.datasets.recipe import outdated

    access = Access.of(host, token, public_url)
    opened = bare_store(store)
    if outdated(opened, RECIPES):
        _build_in_another_process(opened.root)
    server.serve(ready_store(opened), access, port, allow_changes=allow_changes)


def _build_in_another_process(folder: Path) -> None:
    """So that the server does not keep the memory that building takes."""
    home = str(Path(conatlas.__file__).parents[1])
    code = f"import sys; sys.path.insert(0, {home!r}); from conatlas.cli.main import main; main()"
    # -P keeps the working directory's modules from being taken for the libraries'.
    command = [sys.executable, "-P", "-c", code, "build", "--store", str(folder)]
    built = subprocess.run(command, stdout=subprocess.DEVNULL)
    if built.returncode:
        raise typer.Exit(built.returncode)


def build(
    replace: Annotated[bool, typer.Option("--replace", help="Rebuild those that are there too.")] = False,
    store: StoreOption = None,
) -> None:
    """Build the bundled data sets."""
    from conatlas.api import store as api

    opened = api.bare_store(store)
    api.build(opened, replace=replace)
    print(f"The store in {opened.root} is ready.")


def fetch(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME]...",
            help="GRCh38, GRCh37, gnomad-4.1, published (the default), an alignment such as sacCer3-7way or "
            "hg38-100way, or the address of an alignment's folder.",
        ),
    ] = None,
    chromosomes: Annotated[
        list[str] | None, option("Of an alignment, only these, as chr21,chr22.", metavar="NAMES")
    ] = None,
    scaffolds: Annotated[
        bool, option("Of an alignment, scaffolds and alternate haplotypes too.", "--scaffolds")
    ] = False,
    exons_only: Annotated[
        bool, option("Of a human 100-way alignment, only coding exons and their flanks.", "--exons-only")
    ] = False,
    mirror: Annotated[Path | None, typer.Option(help="Copy from this folder. Default: CONATLAS_MIRROR.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Fetch those that are there too.")] = False,
    store: StoreOption = None,
) -> None:
    """Download a human genome, gnomAD 4.1's constraint or the published data, or give a genome its states.

    The published data are the rate table, cohorts, gene sets, disease genes, ConsHMM models and scored variants.
    An alignment of UCSC's is segmented, by its published model or by one that is learned from it.
    After a break, the same command goes on where it stopped.
    """
    from conatlas.api.store import try_fetch

    report = try_fetch(
        store,
        mirror,
        names=names or (),
        replace=replace,
        chromosomes=",".join(chromosomes or ()),
        scaffolds=scaffolds,
        exons_only=exons_only,
    )
    if report.added:
        print(f"Added {', '.join(report.added)}.")
    elif not report.failed:
        asked_for = ", ".join(names or ())
        if chromosomes:
            asked_for = f"those chromosomes of {asked_for}"
        print(f"The store already has {asked_for}." if names else "The store has all the published data.")
    if report.failed:
        raise InputError("\n".join(report.problems()))


def list_datasets(
    verify: Annotated[bool, option("Read every file against its checksums, and fail on damage.", "--verify")] = False,
    store: StoreOption = None,
) -> None:
    """List the store's data sets."""
    from conatlas.data.store import Store

    opened = Store(store)
    datasets, problems = opened.scan()
    if verify:
        for dataset in datasets:
            with suppress(InputError):  # the next scan names it
                opened.verify(dataset)
        datasets, problems = opened.scan()

    heading = f"{opened.root}: {len(datasets)} data sets"
    if not datasets:
        heading += ". `conatlas build` makes the bundled ones."
    print(heading)
    names = [dataset.name for dataset in datasets]
    width = max(map(len, [*names, *problems]), default=0)
    for dataset in sorted(datasets, key=lambda dataset: (dataset.manifest.kind, dataset.name)):
        print(f"{dataset.name:{width}}  {dataset.manifest.kind:12}  {dataset.manifest.origin:9}  {dataset.title}")
    for name, cause in problems.items():
        print(f"{name:{width}}  cannot be opened: {cause}")

    unchecked = [dataset.name for dataset in datasets if not dataset.has_checksums]
    if unchecked:
        advice = "`conatlas list --verify` adds them, where it may write."
        print(f"Without checksums: {some(unchecked)}. {advice}", file=sys.stderr)
    if verify and problems:
        raise InputError(f"Cannot be opened: {some(problems)}.")


def remove(name: str, store: StoreOption = None) -> None:
    """Delete a data set and its parts. A bundled one is built again at the next start."""
    from conatlas.data.store import Store

    effects: list[str] = []
    Store(store, notify=effects.append).remove(name)
    print(f"Removed {name}.", *effects)
