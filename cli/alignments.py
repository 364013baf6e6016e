"""`conatlas states train` and `segment`: the commands that read MAF files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from conatlas.api.notes import say
from conatlas.api.outputs import check_ending, output, write_table
from conatlas.api.store import ready_store
from conatlas.cli.common import ReplaceOption, StoreOption, made, option

if TYPE_CHECKING:
    from conatlas.data.manifest import Links
    from conatlas.data.store import Store
    from conatlas.pipeline.conshmm.alignment.spool import Alignment
    from conatlas.pipeline.io.state_model import StateModel

Mafs = Annotated[list[Path], typer.Argument(help="MAF files, plain or gzip. Where blocks overlap, the first counts.")]
Reference = Annotated[str, option("The reference, as the s lines spell it before the dot.")]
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
    return tuple(name.strip() for name in text.split(",") if name.strip())


def check_fit(read: "Alignment", model: "StateModel", ignored: str, *, allow_missing: bool) -> None:
    from conatlas.pipeline.conshmm.states.segmenting import check_species

    say(*read.notes())
    if absent := check_species(read, model, names(ignored), allow_missing=allow_missing):
        say(f"{len(absent)} of the model's {len(model.species)} species align nowhere in these files.")


@contextmanager
def linked_model(store: "Store", given: str, model: "StateModel", assembly: str, reference: str) -> Iterator["Links"]:
    """The link to --model. The pages need the emissions, so a model that came as a file is stored afterwards."""
    from conatlas.data.manifest import Credit, Links, Manifest
    from conatlas.pipeline.conshmm.states.importing import ModelFiles, ModelLabels, add_model, name_for_model_file

    if not store.means_file(given):
        yield Links((given,))
        return
    file = Path(given).name
    name = name_for_model_file(store, file, model, assembly)
    yield Links((name,))
    if not store.exists(name):
        facts = {"reference": reference or assembly}
        manifest = Manifest("state_model", "", Credit(f"Imported from {file}"), parameters=facts)
        add_model(
            store, name, model, ModelFiles(), ModelLabels(assembly, reference=reference), manifest, overwrite=False
        )
        say(f"Added the model as {name}.")


def train(
    mafs: Mafs,
    reference: Reference,
    states: Annotated[int | None, typer.Option(min=2, max=500, help="Default: the Atlas's rule.")] = None,
    iterations: Annotated[int, typer.Option(min=1, max=10_000)] = 200,
    chunks: Annotated[int, typer.Option(min=1, max=1000, help="Chunks of 200 kb drawn for each iteration.")] = 150,
    seed: Annotated[int, typer.Option(min=0)] = 999,
    whole: Whole = False,
    ignored: Ignored = "",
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
    import numpy as np

    from conatlas.api.notes import progress_bar
    from conatlas.data.manifest import Credit, Manifest
    from conatlas.data.store import Store, name_from
    from conatlas.pipeline.conshmm.states import importing, runs, training
    from conatlas.pipeline.io.source import Source
    from conatlas.pipeline.io.state_model import StateModel, model_text

    opened, name = Store(store) if out else ready_store(store), name or name_from(f"{assembly or reference}-states.")
    files = importing.ModelFiles(
        tree=Source.open(tree) if tree else None, species=Source.open(species) if species else None
    )
    labels = importing.ModelLabels(assembly or reference, alignment, organism, reference=reference)
    plan = training.Plan(states, iterations, chunks, seed, whole, names(ignored))
    resources = runs.Resources(work or opened.work_folder(), keep_work, threads, scheduler)
    if not out:
        opened.check_free(name, "state_model", replace=replace)
    with (
        output(out, mafs) as model_file,
        output(curve, mafs) as curve_file,
        progress_bar("Training:") as progress,
        runs.open_alignment(mafs, reference, resources, progress) as (read, workers),
    ):
        say(*read.notes())
        # A tree that lacks a species must not be found out after the training.
        used = training.training_species(read, plan)
        importing.species_table(opened, StateModel(used, *np.ones((4, 1, len(used)))), files, labels)
        model, table = training.train(read, plan, workers, progress)
        if curve_file:
            write_table(curve_file, table[["iteration", "log_likelihood", "bases"]])
        if model_file:
            model_file.write(model_text(model, table["log_likelihood"].iloc[-1], iterations).encode())
        else:
            settings = {"iterations": iterations, "chunks": chunks, "whole_chromosomes": whole}
            manifest = Manifest(
                "state_model", "", Credit(f"Learned from {runs.listed(mafs)}"), parameters=settings, seed=seed
            )
            manifest = runs.described(manifest, read, labels.assembly)
            importing.add_model(opened, name, model, files, labels, manifest, table, overwrite=replace)
    print(f"{made(out, name)}: {model.states} states, from {read.bases:,} aligned bases.")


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
    from conatlas.api.notes import progress_bar
    from conatlas.data.manifest import Credit, Manifest
    from conatlas.data.store import Store, name_from
    from conatlas.pipeline.conshmm.states import runs, segmenting
    from conatlas.pipeline.conshmm.states.export import write_plain
    from conatlas.pipeline.conshmm.states.view import find_model

    check_ending(out, ".bed")
    opened = Store(store) if out and Path(model).is_file() else ready_store(store)
    own, dataset = find_model(opened, model)
    assembly = runs.assembly_for(dataset, reference, assembly)
    name = name or f"{dataset.name if dataset else name_from(model)}-segments"
    resources = runs.Resources(work or opened.work_folder(), keep_work, threads, scheduler)
    if not out:
        opened.check_free(name, "segmentation", replace=replace)
    with (
        output(out, [*mafs, Path(model)]) as file,
        progress_bar("Segmenting:") as progress,
        runs.open_alignment(mafs, reference, resources, progress) as (read, workers),
    ):
        check_fit(read, own, ignored, allow_missing=allow_missing)
        blocks = segmenting.segment(read, own, workers, progress, whole=whole)
        if file:
            write_plain(file, blocks)
        else:
            credit = Credit(f"Segmented from {runs.listed(mafs)}")
            with linked_model(opened, model, own, assembly, reference) as links:
                manifest = Manifest("segmentation", name, credit, parameters={"whole_chromosomes": whole}, links=links)
                runs.store_segments(
                    opened, name, runs.described(manifest, read, assembly), read, own, blocks, overwrite=replace
                )
    print(f"{made(out, name)}, from {read.bases:,} aligned bases.")
