"""Commands that make and query allele tables."""

from pathlib import Path
from typing import Annotated

import typer

from conatlas.api.notes import say, tally
from conatlas.api.outputs import check_ending, output, write_table
from conatlas.api.store import ready_store
from conatlas.cli import alignments as shared
from conatlas.cli.common import ReplaceOption, StoreOption, made, option
from conatlas.data.errors import InputError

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
    from conatlas.api.notes import progress_bar
    from conatlas.data.manifest import Credit, Manifest
    from conatlas.data.store import Store, name_from
    from conatlas.pipeline.conshmm.alleles.allele_file import write_tsv
    from conatlas.pipeline.conshmm.alleles.calling import AlleleRun, with_shares_as_initial
    from conatlas.pipeline.conshmm.alleles.saving import save_run
    from conatlas.pipeline.conshmm.states import runs
    from conatlas.pipeline.conshmm.states.segmentations import open_segmentation
    from conatlas.pipeline.conshmm.states.view import find_model

    check_ending(out, ".tsv")
    if initial and window is None:
        raise InputError("--initial needs --window. The exact mode starts each chunk as the segmentation does.")
    opened = Store(store) if out and Path(model).is_file() else ready_store(store)
    own, dataset = find_model(opened, model)
    assembly = runs.assembly_for(dataset, reference, assembly)
    name = name or f"{dataset.name if dataset else name_from(model)}-alleles"
    resources = runs.Resources(work or opened.work_folder(), keep_work, threads, scheduler)
    if not out:
        opened.check_free(name, "alleles", replace=replace)
    started = own
    if initial:
        with open_segmentation(opened, initial) as segmentation:
            started = with_shares_as_initial(own, segmentation)
    with (
        output(out, [*mafs, Path(model), Path(initial)]) as file,
        output(agreement, [*mafs, Path(model), Path(initial)]) as agreement_file,
        progress_bar("Calling alleles:") as progress,
        runs.open_alignment(mafs, reference, resources, progress) as (read, workers),
    ):
        shared.check_fit(read, own, ignored, allow_missing=allow_missing)
        run = AlleleRun(read, started, window, sampled=bool(agreement or not out))
        if file:
            write_tsv(file, (stretch.bases for stretch in run.stretches(workers, progress)))
        else:
            credit = Credit(f"Computed from {runs.listed(mafs)}")
            with shared.linked_model(opened, model, own, assembly, reference) as links:
                manifest = Manifest("alleles", name, credit, parameters={"initial": Path(initial).name}, links=links)
                save_run(
                    opened, name, runs.described(manifest, read, assembly), run, workers, progress, overwrite=replace
                )
        if agreement_file:
            if (table := run.agreement()) is None:
                raise InputError("The alignment is too short to sample windows from. Leave out --agreement.")
            write_table(agreement_file, table)
    print(f"{made(out, name)}, from {read.bases:,} aligned bases.")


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
    from conatlas.data.manifest import Credit, Manifest
    from conatlas.data.store import name_from
    from conatlas.pipeline.conshmm.alleles.allele_file import read_allele_files
    from conatlas.pipeline.conshmm.alleles.saving import save_alleles
    from conatlas.pipeline.conshmm.alleles.tables import covered_bases, has_letters
    from conatlas.pipeline.conshmm.states import runs
    from conatlas.pipeline.conshmm.states.view import find_model
    from conatlas.pipeline.core.assemblies import check_file_name
    from conatlas.pipeline.io.stream import checksum

    opened = ready_store(store)
    own, dataset = find_model(opened, model, transitions=False)
    if not (assembly := assembly or (dataset and dataset.manifest.assembly) or ""):
        raise InputError("Give the reference assembly (--assembly), such as hg38.")
    assembly = runs.assembly_for(dataset, "", assembly)
    name = name or f"{dataset.name if dataset else name_from(model)}-alleles"
    opened.check_free(name, "alleles", replace=replace)
    paths = [*files, *filter(None, [genome])]
    for path in paths:
        check_file_name(path.name, assembly)
    inputs = {path.name: checksum(path) for path in paths}
    credit = Credit(f"Imported from {runs.listed(files)}")
    with shared.linked_model(opened, model, own, assembly, "") as links:
        manifest = Manifest("alleles", name, credit, "user", assembly, inputs, links=links)
        stretches = read_allele_files(files, chrom, own.states, genome)
        saved = save_alleles(opened, name, manifest, own, [], stretches, overwrite=replace)
    if not has_letters(saved):
        say("It has no reference letters, which checks and tests need. --genome adds them.")
    print(f"Added {name}: {covered_bases(saved):,} bases.")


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
