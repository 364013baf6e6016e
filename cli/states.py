"""Commands for conservation states."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from cli.common import ReplaceOption, StoreOption, ready_store

app = typer.Typer(no_args_is_help=True, help="Conservation state models.", rich_markup_mode=None)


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
    from data.manifest import Credit, Manifest
    from data.store import name_from
    from pipeline.io.source import Source
    from pipeline.states.importing import ModelFiles, ModelLabels, import_model

    extras = [Source.open(path) if path else None for path in (tree, enrichments, species)]
    manifest = Manifest("state_model", "", Credit(f"Imported from {model.name}", licence, citation))
    labels = ModelLabels(assembly, alignment, organism, keep_order)
    name = name or name_from(f"{assembly}-{model.name}")
    with ExitStack() as opened:
        bed = (segmentation.name, opened.enter_context(segmentation.open("rb"))) if segmentation else None
        files = ModelFiles(Source.open(model), extras[0], extras[1], extras[2], bed)
        dataset = import_model(ready_store(store), name, files, labels, manifest, replace)
    print(f"Added {dataset.name}: {dataset.title}.")
