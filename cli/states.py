"""Commands for conservation states."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from conatlas.cli import alignments, alleles, annotate
from conatlas.cli.common import ReplaceOption, StoreOption, made, option, print_table

app = typer.Typer(no_args_is_help=True, help="Conservation state models.", rich_markup_mode=None)
app.command()(alignments.train)
app.command()(alignments.segment)
app.command()(alleles.alleles)
app.command()(alleles.import_alleles)
app.command()(annotate.changes)
app.command()(annotate.major_minor)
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
    from conatlas.api.states.models import import_states

    imported = import_states(
        model,
        assembly=assembly,
        name=name,
        tree=tree,
        enrichments=enrichments,
        segmentation=segmentation,
        species=species,
        alignment=alignment,
        organism=organism,
        citation=citation,
        licence=licence,
        keep_order=keep_order,
        replace=replace,
        store=store,
    )
    print(f"Added {imported.name}: {imported.title}.")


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
    from conatlas.api.states.segmentations import enrich_states

    enrichments = enrich_states(
        segmentation, annotations, out=out, save=out is None, name="" if out else name, replace=replace, store=store
    )
    print(f"{made(out, enrichments.name or '')}, over {enrichments.segmented_bases:,} bases.")


@app.command()
def export(
    name: Annotated[str, typer.Argument(help="A stored segmentation, allele table or model, or a BED file.")],
    out: Annotated[Path, option("The file to write. A name ending in .gz is compressed.", metavar="FILE")],
    layout: Annotated[Literal["plain", "dense", "expanded"], typer.Option(help="Of a segmentation.")] = "plain",
    store: StoreOption = None,
) -> None:
    """Write a segmentation as BED, an allele table as TSV, or a model in ChromHMM's format."""
    from conatlas.api.states.exporting import export_states

    export_states(name, out=out, layout=layout, store=store)
    print(f"Wrote {out}.")


@app.command()
def compare(
    first: Segmentation,
    second: Segmentation,
    chain: Annotated[
        Path | None,
        option("A chain file from the first's assembly to the second's. Default: the fetched one of the human builds."),
    ] = None,
    every_pair: Annotated[bool, option("Give every pair of states, not only the best.", "--all-pairs")] = False,
    out: Annotated[Path | None, option("Write the table here instead of printing it.", metavar="FILE")] = None,
    store: StoreOption = None,
) -> None:
    """Map each state of one segmentation to the other's state in which it is most enriched."""
    from conatlas.api.states.segmentations import compare_states

    pairs = compare_states(first, second, chain=chain, all_pairs=every_pair, out=out, store=store)
    if out is None:
        print_table(pairs)
