"""`conatlas annotate`, and the genomes and gene models that it uses."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from conatlas.api.notes import say
from conatlas.api.outputs import output
from conatlas.api.store import ready_store
from conatlas.cli.alleles import VariantAssembly
from conatlas.cli.common import ReplaceOption, StoreOption, option
from conatlas.data.errors import InputError

genes = typer.Typer(no_args_is_help=True, help="Gene models.", rich_markup_mode=None)
genome = typer.Typer(no_args_is_help=True, help="Genome sequences.", rich_markup_mode=None)


@genome.command("import")
def import_genome(
    file: Annotated[Path, typer.Argument(help="FASTA, plain or gzip; or MAF, with --reference.")],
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


def annotate(
    variants: Annotated[Path, typer.Argument(help="A VCF, or a table or workbook with chrom, pos, ref and alt.")],
    out: Annotated[
        Path | None, option("A .vcf or .tsv file, or either with .gz. Default: print.", metavar="FILE")
    ] = None,
    assembly: VariantAssembly = "",
    alleles: Annotated[str, option("The allele table. Default: the one that covers most.", metavar="NAME")] = "",
    lenient: Annotated[bool, option("Go on if many reference letters are wrong.", "--allow-mismatches")] = False,
    store: StoreOption = None,
) -> None:
    """Add each variant's consequence, its two letters' conservation states, and the stored scores."""
    from conatlas.api.variants.annotators import annotators_for
    from conatlas.pipeline.genome.variants.annotate import as_table, as_vcf
    from conatlas.pipeline.genome.variants.reading import open_variants

    ending = out and Path(out.name.lower().removesuffix(".gz")).suffix
    if out and ending not in (".vcf", ".tsv"):
        raise InputError("must end in .vcf or .tsv, with or without .gz.", str(out))
    opened = ready_store(store)
    with output(out, [variants]) as file, variants.open("rb") as stream:
        read = open_variants(stream, variants.name)
        if ending == ".vcf" and read.table:
            raise InputError("is a table, so the output must end in .tsv.", variants.name)
        annotators = annotators_for(opened, read, assembly, alleles, strict=not lenient)
        for text in (as_table if read.table or ending == ".tsv" else as_vcf)(read, annotators):
            (file or sys.stdout.buffer).write(text)
    say(*(line for annotator in annotators for line in annotator.summary()))
    if out:
        print(f"Wrote {out}.")
