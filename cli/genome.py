"""`conatlas genome import` and `conatlas genes import`."""

from pathlib import Path
from typing import Annotated

import typer

from conatlas.cli.common import ReplaceOption, StoreOption, option

genes = typer.Typer(no_args_is_help=True, help="Gene models.", rich_markup_mode=None)
genome = typer.Typer(no_args_is_help=True, help="Genome sequences.", rich_markup_mode=None)


@genome.command("import")
def import_genome(
    file: Annotated[Path, typer.Argument(help="FASTA, plain or gzip; 2bit; or MAF, with --reference.")],
    assembly: Annotated[str, option("Such as hg38.")],
    reference: Annotated[str, option("Take the letters of this species from a MAF file.")] = "",
    name: Annotated[str, option("Default: the assembly, and -genome.")] = "",
    replace: ReplaceOption = False,
    store: StoreOption = None,
) -> None:
    """Add a genome to the store. With gene models of its assembly, bare variants get their consequences."""
    from conatlas.api import genome as api

    added = api.import_genome(file, assembly=assembly, reference=reference, name=name, replace=replace, store=store)
    print(f"Added {added.name}.")


@genes.command("import")
def import_genes(
    file: Annotated[Path, typer.Argument(help="GTF, GFF3, JGI's GFF2 or BED12, plain or gzip.")],
    assembly: Annotated[str, option("Such as hg38.")],
    name: Annotated[str, option("Default: the assembly, and -gene-models.")] = "",
    replace: ReplaceOption = False,
    store: StoreOption = None,
) -> None:
    """Add gene models to the store."""
    from conatlas.api import genome as api

    added = api.import_genes(file, assembly=assembly, name=name, replace=replace, store=store)
    print(f"Added {added.name}.")
