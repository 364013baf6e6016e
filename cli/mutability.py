"""`conatlas mutability`, `trinucleotides` and `constraint`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from conatlas.cli.common import ReplaceOption, StoreOption, made, option, print_table

Genome = Annotated[str, option("A FASTA or 2bit file, or a stored genome.", metavar="NAME_OR_FILE")]
Genes = Annotated[
    str,
    option(
        "GTF, GFF3, JGI's GFF2 or BED12, or stored gene models. Default for humans: the bundled transcripts.",
        metavar="NAME_OR_FILE",
    ),
]
Assembly = Annotated[str, option("Default: the stored genome's, or as the files are named.")]
Name = Annotated[str, option("The data set's name in the store.")]
Out = Annotated[Path | None, option("Write this .tsv file, and store nothing.", metavar="FILE")]
Trinucleotides = Annotated[Path | None, option("A table of from, to and mu_snp. Default: the 2014 paper's.")]
Depth = Annotated[Path | None, option("Median sequencing depth, as bigWig or bedGraph.")]
Divergence = Annotated[Path | None, option("Divergence from a near species, as bigWig or bedGraph.")]
Mitochondria = Annotated[
    Literal["vertebrate", "invertebrate", "yeast", "mold", "plant"], typer.Option(help="The genetic code of chrM.")
]


def mutability(
    genome: Genome,
    genes: Genes = "",
    out: Out = None,
    skipped: Annotated[Path | None, option("List the skipped transcripts here. Default: beside --out.")] = None,
    assembly: Assembly = "",
    trinucleotides: Trinucleotides = None,
    depth: Depth = None,
    divergence: Divergence = None,
    fit: Annotated[
        Path | None, option("Fit the tracks' coefficients on this table's obs_syn.", metavar="COUNTS")
    ] = None,
    mitochondria: Mitochondria = "vertebrate",
    name: Name = "",
    replace: ReplaceOption = False,
    store: StoreOption = None,
) -> None:
    """Each gene's mutation rates, from its sequence. A stored table is offered on the De novo page."""
    from conatlas.api import mutability as api

    result = api.mutability(
        genome,
        genes,
        assembly=assembly,
        trinucleotides=trinucleotides,
        depth=depth,
        divergence=divergence,
        fit=fit,
        mitochondria=mitochondria,
        out=out,
        skipped=skipped,
        save=out is None,
        name="" if out else name,
        replace=replace,
        store=store,
    )
    print(f"{made(out, result.name)}: {len(result.rates):,} genes. Skipped transcripts are in {result.skipped_file}.")


def trinucleotides(
    variants: Annotated[list[Path], typer.Argument(help="VCFs or tables of neutral variants.")],
    genome: Genome,
    regions: Annotated[
        Path | None, option("Where they were sought. Default: their whole sequences.", metavar="BED")
    ] = None,
    mean_rate: Annotated[float, typer.Option(min=1e-12, max=1e-6, help="Per base and generation.")] = 1.2e-8,
    assembly: Assembly = "",
    out: Annotated[Path | None, option("Write the table here instead of printing it.", metavar="FILE")] = None,
    store: StoreOption = None,
) -> None:
    """Estimate a table for --trinucleotides."""
    from conatlas.api import mutability as api

    rates = api.trinucleotides(
        variants, genome, regions=regions, mean_rate=mean_rate, assembly=assembly, out=out, store=store
    )
    if out is None:
        print_table(rates)


def constraint(
    counts: Annotated[Path | None, option("A table of rare variants per gene, such as ExAC's or gnomAD's.")] = None,
    variants: Annotated[list[Path] | None, option("A VCF to count them in. Repeat it for several.")] = None,
    out: Out = None,
    genome: Genome = "",
    genes: Genes = "",
    assembly: Assembly = "",
    max_af: Annotated[float, typer.Option("--max-af", min=0, max=1, help="Rare is below this frequency.")] = 0.001,
    af_key: Annotated[str, typer.Option("--af-key", help="The INFO key or column of the frequency.")] = "AF",
    rates: Annotated[str, option("With --counts: a table from `mutability`.", metavar="NAME_OR_FILE")] = "",
    calibration: Annotated[str, option("Calibrate as this stored release did.", metavar="NAME")] = "",
    refit: Annotated[bool, option("Compute the scores that --counts brings again.", "--refit")] = False,
    refit_expected: Annotated[bool, option("And its expected counts.", "--refit-expected")] = False,
    outliers: Annotated[Literal["exac", "paper"], typer.Option(help="Whose rule excludes outliers.")] = "exac",
    trinucleotides: Trinucleotides = None,
    depth: Depth = None,
    divergence: Divergence = None,
    fit: Annotated[bool, option("Fit the tracks' coefficients on the synonymous counts.", "--fit")] = False,
    mitochondria: Mitochondria = "vertebrate",
    name: Name = "",
    replace: ReplaceOption = False,
    store: StoreOption = None,
) -> None:
    """Expected counts, Z scores, pLI and LOEUF. A stored result is offered on the Constraint page."""
    from conatlas.api.constraint import scoring as api
    from conatlas.pipeline.constraint.scoring import CONSTRAINED_Z

    result = api.constraint(
        counts,
        variants=variants,
        genome=genome,
        genes=genes,
        assembly=assembly,
        max_af=max_af,
        af_key=af_key,
        rates=rates or None,
        calibration=calibration,
        refit=refit,
        refit_expected=refit_expected,
        outliers=outliers,
        trinucleotides=trinucleotides,
        depth=depth,
        divergence=divergence,
        fit=fit,
        mitochondria=mitochondria,
        out=out,
        save=out is None,
        name="" if out else name,
        replace=replace,
        store=store,
    )
    table = result.genes
    print(
        f"{made(out, result.name)}: {len(table):,} genes, {(table['mis_z'] > CONSTRAINED_Z).sum():,} with a missense Z "
        f"above {CONSTRAINED_Z}. Excluded as outliers: {table['outlier'].sum():,}. "
        f"Constrained: {table['constrained'].sum():,}."
    )
