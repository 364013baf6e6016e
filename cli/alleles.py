"""Commands that make and query allele tables."""

from pathlib import Path
from typing import Annotated

import typer

from conatlas.api.notes import say, tally
from conatlas.api.outputs import output, write_table
from conatlas.api.store import ready_store
from conatlas.cli import alignments as shared
from conatlas.cli.common import ReplaceOption, StoreOption, made, option

Table = Annotated[str, typer.Argument(help="A stored allele table.")]
VariantAssembly = Annotated[str, option("The variants' assembly. Default: as the header or the letters show.")]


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
    genome: Annotated[Path | None, option("A FASTA file, for the reference letters.")] = None,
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


def changes(
    table: Table,
    annotations: Annotated[list[Path], typer.Argument(help="BED, GTF, GFF3 or JGI GFF2 files, plain or gzip.")],
    out: Annotated[Path | None, option("Write every pair's test here, and store nothing.", metavar="FILE")] = None,
    name: Annotated[str, option("Default: the table's, and -changes.")] = "",
    replace: ReplaceOption = False,
    store: StoreOption = None,
) -> None:
    """Count the changes of state within annotations. A stored result shows on the State changes page."""
    from conatlas.pipeline.conshmm.alleles import changes as counting
    from conatlas.pipeline.genome import annotation_sets
    from conatlas.pipeline.io.enrichments import annotation_label

    opened, name = ready_store(store), name or f"{table}-changes"
    dataset = opened.get(table, "alleles")
    if not out:
        opened.check_free(name, "state_changes", replace=replace)
    with output(out, annotations) as file:
        found = annotation_sets.annotations_for(dataset, annotation_sets.opened(annotations))
        counts = counting.changes_by_annotation(dataset, found)
        if unplaced := [own for own in map(annotation_label, found) if own not in set(counts["annotation"])]:
            say(f"Left out, since they overlap no covered base: {', '.join(unplaced)}.")
        if file:
            states = dataset.manifest.parameters["states"]
            write_table(file, counting.pair_tests(counting.all_changes(dataset), counts, states))
        else:
            counting.save_changes(opened, name, dataset, annotations, counts, overwrite=replace)
    print(f"{made(out, name)}.")


def major_minor(
    table: Table,
    variants: Annotated[Path, typer.Argument(help="A VCF or table with AF, or AC and AN.")],
    least: Annotated[float, typer.Option("--min-maf", min=0, max=0.5, help="The least minor allele frequency.")] = 0,
    assembly: VariantAssembly = "",
    out: Annotated[Path | None, option("Write the table here instead of printing it.", metavar="FILE")] = None,
    store: StoreOption = None,
) -> None:
    """Count the major and the minor alleles of variants in each state."""
    from conatlas.pipeline.conshmm.alleles.frequency import major_and_minor
    from conatlas.pipeline.conshmm.alleles.lookup import table_for
    from conatlas.pipeline.genome.variants.reading import open_variants

    opened = ready_store(store)
    with output(out, [variants]) as file, variants.open("rb") as stream:
        read = open_variants(stream, variants.name)
        result = major_and_minor(table_for(opened, table, assembly, read), read, least)
        say(f"Alternate alleles: {tally(result.fates)}.")
        write_table(file, result.by_state)
