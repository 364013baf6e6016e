"""Commands that look variants and annotations up in the store."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from conatlas.cli.common import ReplaceOption, StoreOption, made, option, print_table

AlleleTable = Annotated[str, typer.Argument(help="A stored allele table.")]
VariantAssembly = Annotated[str, option("The variants' assembly. Default: as the header or the letters show.")]


def annotate(
    variants: Annotated[Path, typer.Argument(help="A VCF, or a table or workbook with chrom, pos, ref and alt.")],
    out: Annotated[
        Path | None, option("A .vcf or .tsv file, or either with .gz. Default: print.", metavar="FILE")
    ] = None,
    assembly: VariantAssembly = "",
    alleles: Annotated[str, option("The allele table. Default: the one that covers most.", metavar="NAME")] = "",
    allow_mismatches: Annotated[
        bool, option("Go on if many reference letters are wrong.", "--allow-mismatches")
    ] = False,
    store: StoreOption = None,
) -> None:
    """Add each variant's gene, consequence and protein change, its conservation states, and the stored scores."""
    from conatlas.api.variants import annotation

    annotation.annotate(
        variants,
        out=out or sys.stdout.buffer,
        assembly=assembly,
        alleles=alleles,
        allow_mismatches=allow_mismatches,
        store=store,
    )
    if out:
        print(f"Wrote {out}.")


def changes(
    table: AlleleTable,
    annotations: Annotated[list[Path], typer.Argument(help="BED, GTF, GFF3 or JGI GFF2 files, plain or gzip.")],
    out: Annotated[Path | None, option("Write every pair's test here, and store nothing.", metavar="FILE")] = None,
    name: Annotated[str, option("Default: the table's, and -changes.")] = "",
    replace: ReplaceOption = False,
    store: StoreOption = None,
) -> None:
    """Count the changes of state within annotations. A stored result shows on the State changes page."""
    from conatlas.api.alleles.changes import state_changes

    result = state_changes(
        table, annotations, out=out, save=out is None, name="" if out else name, replace=replace, store=store
    )
    print(f"{made(out, result.name)}.")


def major_minor(
    table: AlleleTable,
    variants: Annotated[Path, typer.Argument(help="A VCF or table with AF, or AC and AN.")],
    min_maf: Annotated[float, typer.Option("--min-maf", min=0, max=0.5, help="The least minor allele frequency.")] = 0,
    assembly: VariantAssembly = "",
    out: Annotated[Path | None, option("Write the table here instead of printing it.", metavar="FILE")] = None,
    store: StoreOption = None,
) -> None:
    """Count the major and the minor alleles of variants in each state."""
    from conatlas.api.alleles import frequency

    result = frequency.major_minor(table, variants, min_maf=min_maf, assembly=assembly, out=out, store=store)
    if not out:
        print_table(result.by_state)
