"""`conatlas fitcons`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from conatlas.cli import alignments as shared
from conatlas.cli.common import ReplaceOption, StoreOption, made, option
from conatlas.data.errors import InputError

if TYPE_CHECKING:
    from conatlas.api.scores.selection import ClassScores

app = typer.Typer(no_args_is_help=True, help="INSIGHT, fitCons and fitConsD.", rich_markup_mode=None)
Out = Annotated[Path | None, option("Write the classes' table here, and store nothing.", metavar="FILE")]
Genes = Annotated[str, option("Gene models, stored or as a file.", metavar="NAME_OR_FILE")]
Regions = Annotated[list[str] | None, option("A BED file: in or out.", metavar="[[CELL:]NAME=]FILE")]
Labels = Annotated[list[str] | None, option("A BED file with a label in its fourth column.", metavar="...")]
Signals = Annotated[list[str] | None, option("A bedGraph, bigWig or stored score.", "--signal", metavar="...")]
Cuts = Annotated[list[str] | None, option("A signal's levels. Default: 0 and thirds.", metavar="NAME=X,Y")]
Neutral = Annotated[str, option("A BED file, or four-fold, intron or intergenic.", metavar="BED_OR_PART")]
Outgroups = Annotated[str, option("Species of the alignment, separated by commas.")]


class NamedTracks(NamedTuple):
    """Each kind's files, by NAME or CELL:NAME."""

    regions: dict[str, str]
    labels: dict[str, str]
    signals: dict[str, str]


def named_tracks(regions: list[str] | None, labels: list[str] | None, signals: list[str] | None) -> NamedTracks:
    """From the options' [[CELL:]NAME=]FILE. A name that comes twice is refused."""
    from conatlas.pipeline.scores.layers import LayerFiles

    files = LayerFiles.parse(regions=regions or (), labels=labels or (), signals=signals or ())

    def of_kind(kind: str) -> dict[str, str]:
        return {track.full_name: track.file for track in files.tracks if track.kind == kind}

    return NamedTracks(of_kind("regions"), of_kind("labels"), of_kind("signals"))


def _cuts(given: list[str] | None) -> dict[str, list[float]]:
    cuts = {}
    for text in given or []:
        try:
            name, points = text.split("=")
            cuts[name] = [float(point) for point in points.split(",")]
        except ValueError as error:
            raise InputError("--cuts must be of the form NAME=X,Y.") from error
    return cuts


def _print_closing(result: "ClassScores", out: Path | None) -> None:
    flagged = (result.classes["flag"] != "").sum()
    print(f"{made(out, result.name)}: {len(result.classes):,} classes, {flagged:,} flagged.")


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
    from conatlas.api.notes import say
    from conatlas.api.scores.selection import fit_insight

    result = fit_insight(
        files, flanks=flanks, out=out, save=out is None, name="" if out else name, replace=replace, store=store
    )
    say(result.classes[["class", "sites", "rho", "rho_se", "eta", "gamma", "flag"]].to_string(index=False))
    print(f"{made(out, result.name)}.")


@app.command()
def build(
    mafs: shared.Mafs,
    reference: shared.Reference,
    outgroups: Outgroups,
    neutral: Neutral,
    strains: Annotated[str, option("The sample, as species of the alignment, separated by commas.")] = "",
    vcf: Annotated[list[Path] | None, option("Or the sample's variants, with AF or AC and AN.")] = None,
    chromosomes: Annotated[int | None, typer.Option(min=1, help="Sampled in the VCF. Default: the highest AN.")] = None,
    called: Annotated[Path | None, option("Where variants could be called.", "--callable", metavar="BED")] = None,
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
    from conatlas.api.scores.selection import fitcons

    tracks = named_tracks(regions, labels, signals)
    result = fitcons(
        mafs,
        reference=reference,
        outgroups=outgroups,
        neutral=neutral,
        strains=strains,
        vcf=vcf or (),
        chromosomes=chromosomes,
        callable_regions=called,
        cutoff=cutoff,
        genes=genes,
        regions=tracks.regions,
        labels=tracks.labels,
        signal=tracks.signals,
        cuts=_cuts(cuts),
        assembly=assembly,
        out=out,
        save=out is None,
        name="" if out else name,
        replace=replace,
        store=store,
    )
    assert result.under_selection is not None
    for bounds in result.under_selection.itertuples():
        where = f" in {bounds.cell}" if bounds.cell else ""
        print(f"Under selection{where}: {bounds.lower:.1%} to {bounds.upper:.1%} of the scored bases.")
    _print_closing(result, out)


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
    from conatlas.api.scores.selection import fitcons_divergence

    tracks = named_tracks(regions, labels, signals)
    result = fitcons_divergence(
        mafs,
        reference=reference,
        outgroups=outgroups,
        neutral=neutral,
        genes=genes,
        regions=tracks.regions,
        labels=tracks.labels,
        signal=tracks.signals,
        cuts=_cuts(cuts),
        assembly=assembly,
        out=out,
        save=out is None,
        name="" if out else name,
        replace=replace,
        store=store,
    )
    _print_closing(result, out)
