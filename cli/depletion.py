"""`conatlas scores train` and `apply`."""

from pathlib import Path
from typing import Annotated

import typer

from conatlas.api.notes import say
from conatlas.api.outputs import check_ending, output, write_table
from conatlas.api.store import ready_store
from conatlas.cli import alignments as shared
from conatlas.cli import fitcons
from conatlas.cli.common import ReplaceOption, StoreOption, made, option


def train(
    mafs: shared.Mafs,
    reference: shared.Reference,
    outgroups: Annotated[str, option("The species that show the ancestor's letters, separated by commas.")],
    genes: fitcons.Genes = "",
    alleles: Annotated[str, option("A stored allele table, for conservation states.", metavar="NAME")] = "",
    regions: fitcons.Regions = None,
    labels: fitcons.Labels = None,
    signals: fitcons.Signals = None,
    ignored: Annotated[str, option("Leave these out, such as strains of the reference.", "--ignore-species")] = "",
    separate: Annotated[bool, option("A coding and a noncoding model, on one scale.", "--separate")] = False,
    seed: Annotated[int, typer.Option(min=0)] = 2014,
    held_out: Annotated[Path | None, option("Write the held-out changes, for `evaluate`.", metavar="FILE")] = None,
    out: Annotated[Path | None, option("Write the weights here, and store nothing.", metavar="FILE")] = None,
    name: shared.Name = "",
    assembly: shared.Assembly = "",
    replace: ReplaceOption = False,
    store: StoreOption = None,
) -> None:
    """Train the depletion score: a linear model of simulated against lineage-derived changes, as CADD's is."""
    from conatlas.api.notes import progress_bar
    from conatlas.data.store import name_from
    from conatlas.pipeline.scores.depletion import saving, training
    from conatlas.pipeline.scores.layers import LayerFiles, open_context

    files, opened = LayerFiles(genes, regions or (), labels or (), signals or ()), ready_store(store)
    name = name or name_from(f"{assembly or reference}-depletion-model.")
    if not out:
        opened.check_free(name, "score_model", replace=replace)
    with (
        output(out, [*mafs, *files.paths()]) as file,
        output(held_out, [*mafs, *files.paths()]) as held_file,
        progress_bar("Training:") as progress,
        open_context(opened, mafs, reference, assembly, files, progress) as context,
    ):
        source = saving.source_for(opened, context, shared.names(outgroups), shared.names(ignored), alleles)
        trained = training.train(source, seed, progress, separate=separate)
        if held_file:
            write_table(held_file, trained.held_out)
        if file:
            write_table(file, trained.weights)
        else:
            saving.save_model(opened, name, source, files, trained, seed, overwrite=replace)
    say("On held-out regions:", trained.validation.to_string(index=False, float_format="%.3f"))
    print(f"{made(out, name)}.")


def apply(
    mafs: shared.Mafs,
    model: Annotated[str, option("From `scores train`. Its tracks must still be where they were.", metavar="NAME")],
    out: Annotated[Path | None, option("Write a .tsv or .tsv.gz file, and store nothing.", metavar="FILE")] = None,
    name: shared.Name = "",
    replace: ReplaceOption = False,
    store: StoreOption = None,
) -> None:
    """Give every possible substitution of the alignment its raw and PHRED depletion score."""
    from conatlas.api.notes import progress_bar
    from conatlas.data import queries
    from conatlas.data.tsv import tabbed_rows
    from conatlas.pipeline.scores.depletion import saving
    from conatlas.pipeline.scores.depletion.applying import scored_rows

    opened = ready_store(store)
    dataset = opened.get(model, "score_model")
    name = name or (model.removesuffix("-model") if model.endswith("-model") else f"{model}-scores")
    check_ending(out, ".tsv")
    if not out:
        opened.check_free(name, "scores", replace=replace)
    with (
        output(out, mafs) as file,
        progress_bar("Scoring:") as progress,
        saving.reopened(opened, dataset, mafs, progress) as source,
        opened.scratch() as scratch,
    ):
        frames = scored_rows(source, queries.table(dataset, "weights"), scratch, progress)
        if file:
            file.write(b"## Depletion score of Constraint Atlas\n#Chrom\tPos\tRef\tAlt\tRawScore\tPHRED\n")
            for rows in filter(len, frames):
                file.write(tabbed_rows(*(rows[key] for key in ("chrom", "end", "ref", "alt", "raw", "score"))))
        else:
            saving.save_applied(opened, name, dataset, source, frames, overwrite=replace)
    print(f"{made(out, name)}.")
