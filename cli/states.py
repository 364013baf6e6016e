"""Commands for conservation states."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Literal

import typer

from conatlas.api.outputs import output, write_table
from conatlas.api.store import ready_store
from conatlas.cli import alignments, alleles
from conatlas.cli.common import ReplaceOption, StoreOption, made, option

app = typer.Typer(no_args_is_help=True, help="Conservation state models.", rich_markup_mode=None)
app.command()(alignments.train)
app.command()(alignments.segment)
app.command()(alleles.alleles)
app.command()(alleles.import_alleles)
app.command()(alleles.changes)
app.command()(alleles.major_minor)
Segmentation = Annotated[str, typer.Argument(help="A stored segmentation, or a BED file.")]


@app.command("import")
def import_(
    model: Annotated[Path, typer.Argument(help="A ConsHMM model file, or an emissions file.")],
    assembly: Annotated[str, typer.Option(help="The reference assembly, such as hg38 or mm10.")],
    name: Annotated[str, typer.Option(help="The data set's name. Default: the assembly and the file's name.")] = "",
    tree: Annotated[Path | None, typer.Option(help="A Newick tree, to order the species.")] = None,
    enrichments: Annotated[Path | None, typer.Option(help="Fold enrichments, a row per state.")] = None,
    segmentation: Annotated[Path | None, typer.Option(help="A BED file of states, plain or gzip.")] = None,
    species: Annotated[Path | None, typer.Option(help="A table of the species' common names and clades.")] = None,
    alignment: Annotated[str, typer.Option(help="The alignment's label, such as 'Multiz 60-way'.")] = "",
    organism: Annotated[str, typer.Option(help="Default: known from the assembly.")] = "",
    citation: Annotated[str, typer.Option(help="Shown under the model's figures.")] = "",
    licence: Annotated[str, typer.Option(help="Shown on the Data page.")] = "not stated",
    keep_order: Annotated[bool, typer.Option("--keep-order", help="Show the states as numbered.")] = False,
    replace: ReplaceOption = False,
    store: StoreOption = None,
) -> None:
    """Add a ConsHMM model to the store."""
    from conatlas.data.manifest import Credit, Manifest
    from conatlas.data.store import name_from
    from conatlas.pipeline.conshmm.states.importing import ModelFiles, ModelLabels, import_model
    from conatlas.pipeline.io.source import Source

    extras = [Source.open(path) if path else None for path in (tree, enrichments, species)]
    manifest = Manifest("state_model", "", Credit(f"Imported from {model.name}", licence, citation))
    labels = ModelLabels(assembly, alignment, organism, keep_order)
    name = name or name_from(f"{assembly}-{model.name}")
    with ExitStack() as opened:
        bed = (segmentation.name, opened.enter_context(segmentation.open("rb"))) if segmentation else None
        files = ModelFiles(Source.open(model), extras[0], extras[1], extras[2], bed)
        dataset = import_model(ready_store(store), name, files, labels, manifest, overwrite=replace)
    print(f"Added {dataset.name}: {dataset.title}.")


@app.command()
def enrich(
    segmentation: Segmentation,
    annotations: Annotated[list[Path], typer.Argument(help="BED, GTF, GFF3 or JGI GFF2 files, plain or gzip.")],
    out: Annotated[Path | None, option("Write ChromHMM's table here, and store nothing.", metavar="FILE")] = None,
    name: Annotated[str, option("Default: the segmentation's, and -enrichments.")] = "",
    replace: ReplaceOption = False,
    store: StoreOption = None,
) -> None:
    """Fold enrichment of each state for annotations. A stored result appears beside its model's heatmap."""
    from conatlas.pipeline.conshmm.states import enrich as folds
    from conatlas.pipeline.conshmm.states.segmentations import open_segmentation

    opened = ready_store(store)
    with output(out, [*annotations, Path(segmentation)]) as file, open_segmentation(opened, segmentation) as dataset:
        if not file:
            folds.stored_model_of(opened, dataset)  # before the work
        result = folds.enrich(dataset, annotations)
        if result.unplaced:
            print(f"Left out, since they overlap no segment: {', '.join(result.unplaced)}.", file=sys.stderr)
        if file:
            file.write(result.text().encode())
        else:
            folds.save_enrichment(
                opened, name := name or f"{dataset.name}-enrichments", dataset, annotations, result, overwrite=replace
            )
    print(f"{made(out, name)}, over {result.bases.sum():,.0f} bases.")


@app.command()
def export(
    name: Annotated[str, typer.Argument(help="A stored segmentation, allele table or model, or a BED file.")],
    out: Annotated[Path, option("The file to write. A name ending in .gz is compressed.", metavar="FILE")],
    layout: Annotated[Literal["plain", "dense", "expanded"], typer.Option(help="Of a segmentation.")] = "plain",
    store: StoreOption = None,
) -> None:
    """Write a segmentation as BED, an allele table as TSV, or a model in ChromHMM's format."""
    from conatlas.data.alleles import AlleleReader
    from conatlas.data.intervals import SegmentReader
    from conatlas.pipeline.conshmm.alleles.allele_file import write_tsv
    from conatlas.pipeline.conshmm.states import export as bed
    from conatlas.pipeline.conshmm.states.segmentations import open_segmentation
    from conatlas.pipeline.conshmm.states.view import find_model
    from conatlas.pipeline.io.state_model import model_text

    opened = ready_store(store)
    with output(out, [Path(name)]) as file:
        assert file
        if any(dataset.name == name for dataset in opened.datasets("state_model")):
            file.write(model_text(find_model(opened, name)[0]).encode())
        elif any(dataset.name == name for dataset in opened.datasets("alleles")):
            write_tsv(file, AlleleReader(opened.get(name, "alleles")))
        else:
            with open_segmentation(opened, name) as dataset, opened.scratch() as scratch:
                if layout == "plain":
                    bed.write_plain(file, SegmentReader(dataset))
                elif layout == "dense":
                    bed.write_dense(file, dataset, bed.state_colours(opened, dataset))
                else:
                    bed.write_expanded(file, dataset, bed.state_colours(opened, dataset), scratch)
    print(f"Wrote {out}.")


@app.command()
def compare(
    first: Segmentation,
    second: Segmentation,
    chain: Annotated[Path | None, option("A chain file from the first's assembly to the second's.")] = None,
    every_pair: Annotated[bool, option("Give every pair of states, not only the best.", "--all-pairs")] = False,
    out: Annotated[Path | None, option("Write the table here instead of printing it.", metavar="FILE")] = None,
    store: StoreOption = None,
) -> None:
    """Map each state of one segmentation to the other's state in which it is most enriched."""
    from conatlas.pipeline.conshmm.states.compare import shared_bases, state_pairs
    from conatlas.pipeline.conshmm.states.segmentations import open_segmentation, segmented_bases

    opened = ready_store(store)
    with (
        output(out, [Path(first), Path(second), *filter(None, [chain])]) as file,
        open_segmentation(opened, first) as one,
        open_segmentation(opened, second) as other,
    ):
        pairs = state_pairs(shared_bases(one, other, chain))
        print(f"Compared {pairs['bases'].sum():,} of the first's {segmented_bases(one):,} bases.", file=sys.stderr)
        write_table(file, pairs if every_pair else pairs[pairs["best"]].drop(columns="best"))
