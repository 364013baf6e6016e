"""`conatlas states train` and `segment`: the commands that read alignments."""

from pathlib import Path
from typing import Annotated

import typer

from conatlas.cli.common import ReplaceOption, StoreOption, made, option

Mafs = Annotated[
    list[Path], typer.Argument(help="MAF or EMF files, plain or gzip. Of overlapping blocks, the first counts.")
]
Reference = Annotated[str, option("The reference species, as the alignment spells it.")]
Assembly = Annotated[str, option("The reference's assembly, if that is not its name.")]
Whole = Annotated[bool, option("Cover whole chromosomes, as the paper does.", "--whole-chromosomes")]
Ignored = Annotated[str, option("Species to leave out, separated by commas.", "--ignore-species")]
Model = Annotated[str, option("A stored model, or a ChromHMM model file.", metavar="NAME_OR_FILE")]
AllowMissing = Annotated[bool, option("Go on if many species never align.", "--allow-missing-species")]
Name = Annotated[str, option("The data set's name in the store.")]
Threads = Annotated[int | None, typer.Option(min=1, help="Default: all cores.", show_default=False)]
Scheduler = Annotated[str, option("Run on this Dask cluster.", metavar="ADDRESS")]
Work = Annotated[Path | None, option("For work in progress. Default: .work in the store.", metavar="DIR")]
KeepWork = Annotated[bool, option("Keep the parsed alignment for the next command.", "--keep-work")]


def names(text: str) -> tuple[str, ...]:
    """The names in an option that separates them by commas."""
    return tuple(name.strip() for name in text.split(",") if name.strip())


def train(
    mafs: Mafs,
    reference: Reference,
    states: Annotated[int | None, typer.Option(min=2, max=500, help="Default: the Atlas's rule.")] = None,
    iterations: Annotated[int, typer.Option(min=1, max=10_000)] = 200,
    chunks: Annotated[int, typer.Option(min=1, max=1000, help="Chunks of 200 kb drawn for each iteration.")] = 150,
    seed: Annotated[int, typer.Option(min=0)] = 999,
    whole: Whole = False,
    ignored: Ignored = "",
    include_ancestors: Annotated[
        bool, option("Count reconstructed ancestors as species.", "--include-ancestors")
    ] = False,
    out: Annotated[Path | None, option("Write a ChromHMM model file, and store nothing.", metavar="FILE")] = None,
    curve: Annotated[Path | None, option("Write each iteration's log-likelihood here.", metavar="FILE")] = None,
    name: Name = "",
    assembly: Assembly = "",
    organism: Annotated[str, option("Default: known from the assembly.")] = "",
    alignment: Annotated[str, option("The alignment's label.")] = "",
    tree: Annotated[Path | None, option("A Newick tree, to order the species.")] = None,
    species: Annotated[Path | None, option("A table of the species' common names and clades.")] = None,
    threads: Threads = None,
    scheduler: Scheduler = "",
    work: Work = None,
    keep_work: KeepWork = False,
    replace: ReplaceOption = False,
    store: StoreOption = None,
) -> None:
    """Learn conservation states from a multiple alignment. Run it again to resume."""
    from conatlas.api.states.training import train_states

    model = train_states(
        mafs,
        reference=reference,
        states=states,
        iterations=iterations,
        chunks=chunks,
        seed=seed,
        whole_chromosomes=whole,
        ignore_species=names(ignored),
        include_ancestors=include_ancestors,
        assembly=assembly,
        organism=organism,
        alignment=alignment,
        tree=tree,
        species=species,
        out=out,
        curve=curve,
        save=out is None,
        name="" if out else name,
        replace=replace,
        threads=threads,
        scheduler=scheduler,
        work=work,
        keep_work=keep_work,
        store=store,
    )
    print(f"{made(out, model.name or '')}: {len(model.states)} states, from {model.aligned_bases:,} aligned bases.")


def segment(
    mafs: Mafs,
    reference: Reference,
    model: Model,
    out: Annotated[Path | None, option("Write a .bed or .bed.gz file, and store nothing.", metavar="FILE")] = None,
    whole: Whole = False,
    ignored: Ignored = "",
    allow_missing: AllowMissing = False,
    name: Name = "",
    assembly: Assembly = "",
    threads: Threads = None,
    scheduler: Scheduler = "",
    work: Work = None,
    keep_work: KeepWork = False,
    replace: ReplaceOption = False,
    store: StoreOption = None,
) -> None:
    """Give each base its state of highest posterior. Run it again to resume."""
    from conatlas.api.states import segmenting

    segmentation = segmenting.segment(
        mafs,
        reference=reference,
        model=model,
        whole_chromosomes=whole,
        ignore_species=names(ignored),
        allow_missing_species=allow_missing,
        assembly=assembly,
        out=out,
        save=out is None,
        name="" if out else name,
        replace=replace,
        threads=threads,
        scheduler=scheduler,
        work=work,
        keep_work=keep_work,
        store=store,
    )
    print(f"{made(out, segmentation.name or '')}, from {segmentation.aligned_bases:,} aligned bases.")
