"""Opening the store, and filling it with the bundled and the published data."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import pandas as pd

from conatlas.api.inputs import PathLike, as_names, optional_path
from conatlas.api.notes import progress_bar, say, stages_bar
from conatlas.data import queries
from conatlas.data.errors import InputError, some
from conatlas.data.schemas import SCHEMAS
from conatlas.data.store import Store
from conatlas.pipeline.datasets.recipe import outdated

# The recipes are imported where they are used, since they load most of the program.
if TYPE_CHECKING:
    from conatlas.pipeline.datasets.fetch import FetchReport

StoreLike: TypeAlias = Store | PathLike | None
LISTED = ["name", "kind", "origin", "title", "assembly", "source", "licence", "citation"]


class OpenedStore(Store):
    """A folder of data sets. Every function takes one as `store`, and `remove(name)` deletes a data set."""

    def contents(self) -> pd.DataFrame:
        """One row for each data set: name, kind, origin, title, assembly, source, licence and citation."""
        return dataset_table(self)

    def read(self, name: str, table: str | None = None) -> pd.DataFrame:
        """A whole table of a data set, as stored: positions count from 0. The default is its main table."""
        datasets, problems = self.scan()
        by_name = {dataset.name: dataset for dataset in datasets}
        if name not in by_name:
            raise InputError(problems.get(name, f"The store has no data set named “{name}”. `contents()` lists them."))
        dataset = by_name[name]
        tables = [stored for stored in SCHEMAS[dataset.manifest.kind] if dataset.has(stored)]
        if table is not None and table not in tables:
            raise InputError(f"“{name}” has no table “{table}”. It has: {some(tables, 10)}.")
        return queries.table(dataset, table or tables[0])

    def __repr__(self) -> str:
        return f"OpenedStore({str(self.root)!r})"


def open_store(folder: PathLike | None = None) -> OpenedStore:
    """Open a store. Its first use builds the bundled data sets, which takes some seconds.

    Parameters
    ----------
    folder
        By default CONATLAS_STORE, else `conatlas` in your user data directory: the store that the dashboard shows.
    """
    store = OpenedStore(optional_path(folder), notify=say)
    ready_store(store)
    return store


def fetch(
    *names: str,
    chromosomes: str | Sequence[str] = (),
    scaffolds: bool = False,
    exons_only: bool = False,
    mirror: PathLike | None = None,
    replace: bool = False,
    store: StoreLike = None,
) -> list[str]:
    """Download published data or a human genome, or give a genome its conservation states. Broken-off work goes on.

    Parameters
    ----------
    names
        Any of "GRCh38" and "GRCh37" (or "hg38", "hg19") for a genome, and "gnomad-4.1" for its constraint. The default
        is "published": the rate table, cohorts, gene sets, disease genes, ConsHMM models and scored variants.
        An alignment such as "sacCer3-7way" or "hg38-100way", or the address of its folder at UCSC, is segmented.
    chromosomes
        Of an alignment, only these, such as ["chr21", "chr22"]. They join those that the store has.
    scaffolds
        Of an alignment, scaffolds and alternate haplotypes too.
    exons_only
        Of a human 100-way alignment, only coding exons and 50 bases on each side.
    mirror
        Copy from this folder instead. By default CONATLAS_MIRROR, if it is set.
    replace
        Fetch those that the store already has too.
    store
        The store, or its folder.

    Returns
    -------
    The names of the data sets that were added. If some could not be, the rest are, and `InputError` says why.
    """
    report = try_fetch(
        store,
        optional_path(mirror),
        names=names,
        replace=replace,
        chromosomes=chromosomes,
        scaffolds=scaffolds,
        exons_only=exons_only,
    )
    if report.failed:
        raise InputError("\n".join(report.problems()))
    return report.added


def try_fetch(
    store: StoreLike,
    mirror: Path | None,
    *,
    names: Sequence[str] = (),
    replace: bool = False,
    chromosomes: str | Sequence[str] = (),
    scaffolds: bool = False,
    exons_only: bool = False,
) -> "FetchReport":
    """`fetch`, with its failures in the report."""
    from conatlas.pipeline.datasets import fetch as fetching
    from conatlas.pipeline.datasets.atlas.catalogue import Choice

    choice = Choice(as_names(chromosomes), scaffolds=scaffolds, exons_only=exons_only)
    offers = fetching.offers_named(names, choice)  # before the first build, so that a slip is told at once
    opened = ready_store(store)
    mirror = mirror or fetching.configured_mirror()
    for offer in offers:
        # An alignment is announced once its folder has been read.
        if not mirror and not offer.alignment and (replace or not offer.is_in(opened)):
            say(f"{offer.title}: about {offer.megabytes:,} MB to download from {offer.maker}.")
    with stages_bar() as progress:
        report = fetching.fetch(opened, mirror, progress, names=names, everything=replace, choice=choice, announce=say)
    say(*report.notes)
    return report


def dataset_table(store: Store) -> pd.DataFrame:
    """What the store holds, by kind and name."""
    datasets, _ = store.scan()
    rows = [vars(dataset.manifest) | vars(dataset.manifest.credit) | {"name": dataset.name} for dataset in datasets]
    table = pd.DataFrame(rows, columns=LISTED, dtype="str")
    return table.sort_values(["kind", "name"], ignore_index=True)


def bare_store(store: StoreLike) -> Store:
    """The store as it is, for work that needs none of the bundled data sets."""
    if isinstance(store, Store):
        return store
    return Store(optional_path(store), notify=say)


def ready_store(store: StoreLike) -> Store:
    """The store, with the bundled data sets built if this is its first use."""
    opened = bare_store(store)
    build(opened)
    _, problems = opened.scan()
    say(*(f"Skipped: {cause}" for cause in problems.values()))
    return opened


def build(store: Store, *, replace: bool = False) -> None:
    """Build the bundled data sets that are missing. A new store also takes what a configured mirror has."""
    from conatlas.pipeline.datasets import bundled

    if not replace and not outdated(store, bundled.RECIPES):
        return
    from conatlas.pipeline.datasets.fetch import configured_mirror
    from conatlas.pipeline.datasets.fetch import fetch as fetch_published

    with progress_bar("Building") as progress:
        bundled.build(store, progress, everything=replace)
    if mirror := configured_mirror():
        with stages_bar() as progress:
            report = fetch_published(store, mirror, progress)
        say(*report.problems())
