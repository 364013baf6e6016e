"""`conatlas mutability`, `trinucleotides` and `constraint`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from conatlas.api.notes import say, tally
from conatlas.api.outputs import output, write_table
from conatlas.api.store import ready_store
from conatlas.cli.common import ReplaceOption, StoreOption, made, option
from conatlas.data.errors import InputError

Genome = Annotated[str, option("A FASTA file, or a stored genome.", metavar="NAME_OR_FILE")]
Genes = Annotated[str, option("GTF, GFF3, JGI's GFF2 or BED12, or stored gene models.", metavar="NAME_OR_FILE")]
Assembly = Annotated[str, option("Default: the stored genome's, or as the files are named.")]
Name = Annotated[str, option("The data set's name in the store.")]
Out = Annotated[Path | None, option("Write this .tsv file, and store nothing.", metavar="FILE")]
Trinucleotides = Annotated[Path | None, option("A table of from, to and mu_snp. Default: the 2014 paper's.")]
Depth = Annotated[Path | None, option("Median sequencing depth, as bigWig or bedGraph.")]
Divergence = Annotated[Path | None, option("Divergence from a near species, as bigWig or bedGraph.")]
Mitochondria = Annotated[
    Literal["vertebrate", "invertebrate", "yeast", "mold", "plant"], typer.Option(help="The genetic code of chrM.")
]


def _needed(assembly: str) -> str:
    if not assembly:
        raise InputError("Give the assembly (--assembly), such as GRCh38, to store the table.")
    return assembly


def mutability(
    genome: Genome,
    genes: Genes,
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
    from conatlas.api.notes import progress_bar
    from conatlas.data.manifest import Credit, Manifest
    from conatlas.data.sources import SAMOCHA_2014
    from conatlas.data.store import Store, name_from
    from conatlas.pipeline.constraint.counts_file import matched, read_counts
    from conatlas.pipeline.core.assemblies import is_human
    from conatlas.pipeline.io.source import Source
    from conatlas.pipeline.mutability.model import Inputs, open_model
    from conatlas.pipeline.mutability.saving import save_rates

    inputs = Inputs(genome, genes, assembly, trinucleotides, depth, divergence, mitochondria)
    files_only = out and not fit and Path(genome).is_file() and Path(genes).is_file()
    opened, counts = Store(store) if files_only else ready_store(store), None
    if fit:
        inputs.check_fittable()
        counts, _ = read_counts(Source.open(fit))
    if name and not out:
        opened.check_free(name, "rates", replace=replace)
    skipped = skipped or (out and out.with_name(f"{Path(out.name.removesuffix('.gz')).stem}.skipped.tsv"))
    with (
        output(out, paths := [*inputs.paths, *filter(None, [fit])]) as file,
        output(skipped, paths) as skipped_file,
        progress_bar("Summing rates:") as progress,
        open_model(opened, inputs, progress) as model,
    ):
        sums, assembly, checksums = model.sums, model.assembly, model.checksums
        ours = sums.genes.rename(columns={"gene": "symbol"})
        observed = None if counts is None else matched(opened, ours, counts, human=is_human(assembly))["obs_syn"]
        table, facts = model.rates(observed)
        say(*model.notes(facts))
        if skipped_file:
            write_table(skipped_file, sums.skipped)
        if file:
            write_table(file, table)
        else:
            name = name or name_from(f"{_needed(assembly)}-rates.")
            credit = Credit(
                f"Computed from {', '.join(checksums)}", citation=f"computed by the model of {SAMOCHA_2014}"
            )
            title = f"Computed for {_needed(assembly)}" + ", with depth" * bool(depth)
            manifest = Manifest("rates", title, credit, "user", assembly, checksums, facts)
            save_rates(opened, name, manifest, table, sums.skipped, overwrite=replace)
    where = skipped or opened.root / name / "skipped.parquet"
    print(f"{made(out, name)}: {len(table):,} genes. Skipped transcripts are in {where}.")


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
    from collections import Counter

    from conatlas.data.genome import GenomeReader
    from conatlas.pipeline.genome.annotation_sets import opened, regions_for
    from conatlas.pipeline.genome.sequence import open_reference
    from conatlas.pipeline.genome.variants.reading import open_variants
    from conatlas.pipeline.mutability.estimate import count_changes, estimate_rates

    fates: Counter[str] = Counter()
    with (
        output(out, [*variants, Path(genome), *filter(None, [regions])]) as file,
        open_reference(ready_store(store), genome, "", assembly, lambda *_: None) as (letters, _, _),
    ):
        within = next((regions_for(letters, *own) for own in opened(filter(None, [regions]))), None)
        files = (open_variants(stream, name) for name, stream in opened(variants))
        counts = count_changes(files, GenomeReader(letters), within, fates)
        say(f"Alternate alleles: {tally(fates)}.")
        write_table(file, estimate_rates(*counts, mean_rate))


def constraint(
    counts: Annotated[Path | None, option("A table of rare variants per gene, such as ExAC's or gnomAD's.")] = None,
    variants: Annotated[list[Path] | None, option("A VCF to count them in. Repeat it for several.")] = None,
    out: Out = None,
    genome: Genome = "",
    genes: Genes = "",
    assembly: Assembly = "",
    cut: Annotated[float, typer.Option("--max-af", min=0, max=1, help="Rare is below this frequency.")] = 0.001,
    key: Annotated[str, typer.Option("--af-key", help="The INFO key or column of the frequency.")] = "AF",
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
    from conatlas.api.notes import progress_bar
    from conatlas.data.manifest import Credit, Manifest
    from conatlas.data.store import name_from
    from conatlas.pipeline.constraint import saving, scoring
    from conatlas.pipeline.constraint.counting import RareCounter, count_genes
    from conatlas.pipeline.constraint.counts_file import read_counts, with_rates
    from conatlas.pipeline.io.source import Source
    from conatlas.pipeline.io.stream import checksum
    from conatlas.pipeline.mutability.model import Inputs, open_model

    if bool(counts) == bool(variants):
        raise InputError("Give either --counts or --variants.")
    if variants and (rates or not (genome and genes)):
        raise InputError("--variants needs --genome and --genes, from which it computes its own rates.")
    if counts and any((genome, genes, trinucleotides, depth, divergence, fit)):
        raise InputError("The sequence model's options go with --variants. Run `mutability` first, and give --rates.")
    given = Inputs(genome, genes, assembly, trinucleotides, depth, divergence, mitochondria)
    if fit:
        given.check_fittable()
    opened, paths = ready_store(store), variants or [Path(str(counts))]
    name = name or name_from(paths[0].name)
    stored = scoring.stored_calibration(opened.get(calibration, "constraint")) if calibration else None
    for own, kind in () if out else ((name, "constraint"), (saving.constrained_name(name), "gene_sets")):
        opened.check_free(own, kind, replace=replace)
    with output(out, [*paths, *given.paths, Path(rates)]) as file:
        if counts:
            (table, others), facts = read_counts(source := Source.open(counts)), dict[str, Any]()
            inputs, table = source.checksum(), with_rates(opened, table, rates, assembly) if rates else table
            say(*[f"Rows of other transcripts, left out: {others:,}."] * bool(others))
        else:
            with progress_bar("Reading") as progress, open_model(opened, given, progress) as model:
                counter = RareCounter(model.catalogue, cut, key)
                table, facts = count_genes(model, counter, paths, progress, fit=fit)
            say(*model.notes(facts), f"Alternate alleles: {tally(counter.fates)}.")
            if lacking := len(model.sums.genes) - len(table):
                say(f"Genes left out, since the files have no variant on their sequence: {lacking:,}.")
            assembly, inputs = model.assembly, model.checksums | ({} if out else {p.name: checksum(p) for p in paths})
        scored = scoring.score(table, stored, outliers, refit=refit, refit_expected=refit_expected)
        if file:
            write_table(file, saving.for_file(scored.table))
        else:
            facts |= scored.facts | {"computed": scored.computed, "outliers": outliers, "calibration": calibration}
            credit = Credit(f"Computed from {', '.join(inputs)}")
            manifest = Manifest("constraint", name, credit, "user", assembly or None, inputs, facts)
            saving.save_release(opened, name, manifest, scored.table, overwrite=replace)
    say(f"Computed: {', '.join(scored.computed) or 'nothing'}." + " The rest is as the table has it." * bool(counts))
    table, high = scored.table, scored.table["mis_z"] > scoring.CONSTRAINED_Z
    print(
        f"{made(out, name)}: {len(table):,} genes, {high.sum():,} with a missense Z above "
        f"{scoring.CONSTRAINED_Z}. Excluded as outliers: {table['outlier'].sum():,}. "
        f"Constrained: {table['constrained'].sum():,}."
    )
