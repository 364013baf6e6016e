"""`conatlas fitcons`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from conatlas.api.notes import say, tally
from conatlas.api.outputs import output, write_table
from conatlas.api.store import ready_store
from conatlas.cli import alignments as shared
from conatlas.cli.common import ReplaceOption, StoreOption, made, option
from conatlas.data.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

app = typer.Typer(no_args_is_help=True, help="INSIGHT, fitCons and fitConsD.", rich_markup_mode=None)
Out = Annotated[Path | None, option("Write the classes' table here, and store nothing.", metavar="FILE")]
Genes = Annotated[str, option("Gene models, stored or as a file.", metavar="NAME_OR_FILE")]
Regions = Annotated[list[str] | None, option("A BED file: in or out.", metavar="[[CELL:]NAME=]FILE")]
Labels = Annotated[list[str] | None, option("A BED file with a label in its fourth column.", metavar="...")]
Signals = Annotated[list[str] | None, option("A bedGraph, bigWig or stored score.", "--signal", metavar="...")]
Cuts = Annotated[list[str] | None, option("A signal's levels. Default: 0 and thirds.", metavar="NAME=X,Y")]
Neutral = Annotated[str, option("A BED file, or four-fold, intron or intergenic.", metavar="BED_OR_PART")]
Outgroups = Annotated[str, option("Species of the alignment, separated by commas.")]


def _cuts(given: list[str] | None) -> dict[str, list[float]]:
    try:
        return {name: [float(cut) for cut in cuts.split(",")] for name, cuts in (own.split("=") for own in given or [])}
    except ValueError as error:
        raise InputError("--cuts must be of the form NAME=X,Y.") from error


def _report(table: "pd.DataFrame", out: Path | None, name: str) -> None:
    print(f"{made(out, name)}: {len(table):,} classes, {(table['flag'] != '').sum():,} flagged.")


@app.command()
def fit(
    files: Annotated[list[Path], typer.Argument(help="INSIGHT's .ins files, one for each class.")],
    flanks: Annotated[Path | None, option("An .ins file of neutral sites, to estimate the betas from.")] = None,
    out: Out = None,
    name: shared.Name = "",
    replace: ReplaceOption = False,
    store: StoreOption = None,
) -> None:
    """Fit INSIGHT to each file's sites."""
    import pandas as pd

    from conatlas.data.manifest import Credit, Manifest
    from conatlas.data.store import name_from
    from conatlas.pipeline.io.ins import read_ins
    from conatlas.pipeline.io.stream import checksum
    from conatlas.pipeline.scores.fitcons.blocks import usable_betas
    from conatlas.pipeline.scores.fitcons.fits import fitted_class
    from conatlas.pipeline.scores.fitcons.saving import in_order

    with output(out, paths := [*files, *filter(None, [flanks])]) as file:
        estimated, rows = usable_betas(read_ins(flanks)[0]) if flanks else None, []
        for path in files:
            sites, betas = read_ins(path)
            if not (betas := estimated if flanks else betas):
                cause = "has too few polymorphisms." if flanks else "has no beta line. Add one, or give --flanks."
                raise InputError(cause, (flanks or path).name)
            rows.append({"class": name_from(path.name), **fitted_class(sites, betas)})
        table = in_order(pd.DataFrame(rows), "fitcons")
        if file:
            write_table(file, table)
        else:
            name, credit = name or name_from(files[0].name), Credit(f"Fitted to {', '.join(p.name for p in files)}")
            manifest = Manifest("fitcons", name, credit, inputs={path.name: checksum(path) for path in paths})
            ready_store(store).put(name, manifest, {"classes": table}, replace=replace)
    say(table[["class", "sites", "rho", "rho_se", "eta", "gamma", "flag"]].to_string(index=False))
    print(f"{made(out, name)}.")


@app.command()
def build(
    mafs: shared.Mafs,
    reference: shared.Reference,
    outgroups: Outgroups,
    neutral: Neutral,
    strains: Annotated[str, option("The sample, as species of the alignment, separated by commas.")] = "",
    vcf: Annotated[list[Path] | None, option("Or the sample's variants, with AF or AC and AN.")] = None,
    chromosomes: Annotated[int | None, typer.Option(min=1, help="Sampled in the VCF. Default: the highest AN.")] = None,
    within: Annotated[Path | None, option("Where variants could be called.", "--callable", metavar="BED")] = None,
    cutoff: Annotated[float, typer.Option(help="A minor allele is rare below this frequency.")] = 0.15,
    genes: Genes = "",
    regions: Regions = None,
    labels: Labels = None,
    signals: Signals = None,
    cuts: Cuts = None,
    out: Out = None,
    name: shared.Name = "",
    assembly: shared.Assembly = "",
    replace: ReplaceOption = False,
    store: StoreOption = None,
) -> None:
    """fitCons: the share of sites under selection in each class, and a genome track of it."""
    from conatlas.api.notes import progress_bar
    from conatlas.data.manifest import Credit, Manifest
    from conatlas.data.store import name_from
    from conatlas.pipeline.conshmm.states import runs
    from conatlas.pipeline.genome import annotation_sets
    from conatlas.pipeline.genome.variants.reading import open_variants
    from conatlas.pipeline.scores.fitcons import building, classes, fits, polymorphism, saving
    from conatlas.pipeline.scores.layers import LayerFiles, open_context

    if bool(strains) == bool(vcf):
        raise InputError("Give the sample either as --strains or as --vcf.")
    if vcf and not within:
        raise InputError("A VCF cannot show where nothing varies. Give the bases that were called (--callable).")
    if strains:
        polymorphism.check_cutoff(cutoff, len(shared.names(strains)))
    files, opened = LayerFiles(genes, regions or (), labels or (), signals or ()), ready_store(store)
    name = name or name_from(f"{assembly or reference}-fitcons.")
    if not out:
        saving.check_names(opened, name, "fitcons", files, overwrite=replace)
    with (
        output(out, [*mafs, *files.paths(), *(vcf or ()), Path(neutral), *filter(None, [within])]) as file,
        progress_bar("fitCons:") as progress,
        open_context(opened, mafs, reference, assembly, files, progress) as context,
    ):
        variants = (open_variants(stream, own) for own, stream in annotation_sets.opened(vcf or ()))
        sample = polymorphism.VcfSample.read(variants, context.genome, chromosomes) if vcf else None
        say(*context.alignment.notes(), *([f"Alternate alleles: {tally(sample.fates)}."] if sample else []))
        mask = classes.site_mask(context, str(within)) if within else None
        population = polymorphism.Population(shared.names(strains), sample, shared.names(outgroups), cutoff, mask)
        cells = classes.fingerprints(context, _cuts(cuts))
        table = building.Build(context, population, classes.site_mask(context, neutral), cells, progress).classes()
        if file:
            write_table(file, saving.in_order(table, "fitcons"))
        else:
            facts = {"chromosomes": population.chromosomes, "cutoff": cutoff, "neutral": Path(neutral).name}
            credit = Credit(f"Computed from {runs.listed([*mafs, *(vcf or ())])}")
            manifest = Manifest("fitcons", name, credit, parameters=facts | {"outgroups": outgroups})
            saving.save_classes(opened, name, manifest, context, cells, table, fits.scored(table), overwrite=replace)
    for row in fits.share_under_selection(table).itertuples():
        where = f" in {row.cell}" * bool(row.cell)
        print(f"Under selection{where}: {row.lower:.1%} to {row.upper:.1%} of the scored bases.")
    _report(table, out, name)


@app.command()
def divergence(
    mafs: shared.Mafs,
    reference: shared.Reference,
    outgroups: Outgroups,
    neutral: Neutral,
    genes: Genes = "",
    regions: Regions = None,
    labels: Labels = None,
    signals: Signals = None,
    cuts: Cuts = None,
    out: Out = None,
    name: shared.Name = "",
    assembly: shared.Assembly = "",
    replace: ReplaceOption = False,
    store: StoreOption = None,
) -> None:
    """fitConsD: how much less each class has diverged than neutral sites. The same tracks give `build`'s classes."""
    from conatlas.api.notes import progress_bar
    from conatlas.data.manifest import Credit, Manifest
    from conatlas.data.store import name_from
    from conatlas.pipeline.conshmm.states import runs
    from conatlas.pipeline.scores.fitcons import classes, saving
    from conatlas.pipeline.scores.fitcons.divergence import class_divergences
    from conatlas.pipeline.scores.layers import LayerFiles, open_context

    files, opened = LayerFiles(genes, regions or (), labels or (), signals or ()), ready_store(store)
    name = name or name_from(f"{assembly or reference}-fitconsd.")
    if not out:
        saving.check_names(opened, name, "fitconsd", files, overwrite=replace)
    with (
        output(out, [*mafs, *files.paths(), Path(neutral)]) as file,
        progress_bar("fitConsD:") as progress,
        open_context(opened, mafs, reference, assembly, files, progress) as context,
    ):
        cells, mask = classes.fingerprints(context, _cuts(cuts)), classes.site_mask(context, neutral)
        table = class_divergences(context, shared.names(outgroups), mask, cells, progress)
        if file:
            write_table(file, saving.in_order(table, "fitconsd"))
        else:
            facts = {"neutral": Path(neutral).name, "outgroups": outgroups}
            scores = table["score"].where(table["flag"] == "")
            manifest = Manifest("fitconsd", name, Credit(f"Computed from {runs.listed(mafs)}"), parameters=facts)
            saving.save_classes(opened, name, manifest, context, cells, table, scores, overwrite=replace)
    _report(table, out, name)
