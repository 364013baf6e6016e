"""Commands that make allele tables."""

from pathlib import Path
from typing import Annotated

import typer

from conatlas.cli import alignments as shared
from conatlas.cli.common import ReplaceOption, StoreOption, made, option


def alleles(
    mafs: shared.Mafs,
    reference: shared.Reference,
    model: shared.Model,
    out: Annotated[Path | None, option("Write a .tsv or .tsv.gz file, and store nothing.", metavar="FILE")] = None,
    window: Annotated[
        int | None, typer.Option(min=0, max=100, help="As the paper: W bases a side.", metavar="W")
    ] = None,
    initial: Annotated[str, option("With --window: start from this segmentation's shares.")] = "",
    agreement: Annotated[Path | None, option("Write each window's agreement with exact here.", metavar="FILE")] = None,
    ignored: shared.Ignored = "",
    allow_missing: shared.AllowMissing = False,
    name: shared.Name = "",
    assembly: shared.Assembly = "",
    threads: shared.Threads = None,
    scheduler: shared.Scheduler = "",
    work: shared.Work = None,
    keep_work: shared.KeepWork = False,
    replace: ReplaceOption = False,
    store: StoreOption = None,
) -> None:
    """Give each aligned base the state of all four letters. Run it again to resume."""
    from conatlas.api.states.alleles import allele_states

    table = allele_states(
        mafs,
        reference=reference,
        model=model,
        window=window,
        initial=initial or None,
        ignore_species=shared.names(ignored),
        allow_missing_species=allow_missing,
        assembly=assembly,
        out=out,
        agreement=agreement,
        save=out is None,
        name="" if out else name,
        replace=replace,
        threads=threads,
        scheduler=scheduler,
        work=work,
        keep_work=keep_work,
        store=store,
    )
    print(f"{made(out, table.name or '')}, from {table.bases:,} aligned bases.")


def import_alleles(
    files: Annotated[list[Path], typer.Argument(help="ConsHMM's `pos A C T G` files, or our .tsv; plain or gzip.")],
    model: shared.Model,
    chrom: Annotated[str, option("The chromosome of ConsHMM's files. Default: from each file's name.")] = "",
    genome: Annotated[Path | None, option("A FASTA or 2bit file, for the reference letters.")] = None,
    assembly: Annotated[str, option("Needed with a model file.")] = "",
    name: shared.Name = "",
    replace: ReplaceOption = False,
    store: StoreOption = None,
) -> None:
    """Add allele-specific states that were computed elsewhere."""
    from conatlas.api.states import alleles as api

    table = api.import_alleles(
        files, model=model, chrom=chrom, genome=genome, assembly=assembly, name=name, replace=replace, store=store
    )
    print(f"Added {table.name}: {table.bases:,} bases.")
