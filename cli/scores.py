"""`conatlas scores`."""

from pathlib import Path
from typing import Annotated

import typer

from conatlas.cli import depletion
from conatlas.cli.common import ReplaceOption, StoreOption, option, print_table

app = typer.Typer(no_args_is_help=True, help="Variant scores, and comparisons of them.", rich_markup_mode=None)
app.command()(depletion.train)
app.command()(depletion.apply)
Names = Annotated[list[str], typer.Argument(help="Stored scores.")]
Printed = Annotated[Path | None, option("Write the table here instead of printing it.", metavar="FILE")]
Heading = Annotated[str, option("Its column, if the heading does not show it.", metavar="COL")]


@app.command("import")
def import_(
    files: Annotated[list[Path], typer.Argument(help="CADD, AlphaMissense, bigWig, bedGraph, wiggle or GERP++ rates.")],
    assembly: Annotated[str, option("Such as GRCh38.")],
    name: Annotated[str, option("Default: the first file's.")] = "",
    chrom: Annotated[str, option("The chromosome of GERP++ rates. Default: from each file's name.")] = "",
    licence: Annotated[str, typer.Option(help="Shown on the Data page.")] = "not stated",
    copy: Annotated[bool, option("Copy an indexed file too, as coverage and blockiness need.", "--copy")] = False,
    replace: ReplaceOption = False,
    store: StoreOption = None,
) -> None:
    """Add a published score. It then shows on the Region page and in `annotate`.

    A bigWig, or a file with a tabix index, is read where it lies. Any other is copied into the store.
    """
    from conatlas.api.scores.tracks import import_scores

    imported = import_scores(
        files, assembly=assembly, name=name, chrom=chrom, licence=licence, copy=copy, replace=replace, store=store
    )
    closing = f"Added {imported.name}."
    if imported.linked:
        closing += " It is read where it lies, so leave it there. For coverage and blockiness, import it with --copy."
    if imported.rows_without_score:
        closing += f" Rows without a score, left out: {imported.rows_without_score:,}."
    print(closing)


@app.command()
def evaluate(
    table: Annotated[str, typer.Argument(help="A table of variants with scores, or a stored set.")],
    label: Annotated[str, option("The column of labels.", metavar="COL")] = "",
    score: Annotated[
        list[str] | None, option("A column of scores. Higher must predict positive.", metavar="COL")
    ] = None,
    reverse: Annotated[list[str] | None, option("A score in which lower does, such as SIFT.", metavar="COL")] = None,
    out: Annotated[Path | None, option("Write the results here, and store nothing.", metavar="FILE")] = None,
    positive: Annotated[str, option("The positive labels, with commas between.")] = "",
    negative: Annotated[str, option("The negative labels. Any label that is neither is left out.")] = "",
    match: Annotated[str, option("Any of consequence,frequency,tss,locality; or none. Default: consequence.")] = "",
    stored: Annotated[list[str] | None, option("A stored score to look up.", metavar="NAME")] = None,
    assembly: Annotated[str, option("The variants', for --stored.")] = "",
    consequence: Heading = "",
    frequency: Heading = "",
    tss_distance: Heading = "",
    effect: Annotated[str, option("The column of measured effects.", metavar="COL")] = "",
    element: Heading = "",
    large: Annotated[float, typer.Option(help="Without labels, effects of this size are the positives.")] = 1,
    segments: Annotated[str, option("Correlate within this score's segments. Default: the blockiest.")] = "",
    name: Annotated[str, option("The set's name in the store. Default: the file's.")] = "",
    replace: ReplaceOption = False,
    store: StoreOption = None,
) -> None:
    """Compare scores. Without --out, a file is also stored for the Scores page."""
    from conatlas.api.inputs import as_names
    from conatlas.api.notes import say
    from conatlas.api.scores.evaluation import evaluate_scores

    result = evaluate_scores(
        table,
        label=label,
        score=score or (),
        reverse=reverse or (),
        positive=positive,
        negative=negative,
        match=match if as_names(match) else None,
        stored=stored or (),
        assembly=assembly,
        consequence=consequence,
        frequency=frequency,
        tss_distance=tss_distance,
        effect=effect,
        element=element,
        large=large,
        segments=segments,
        out=out,
        store=store,
    )
    if out:
        beside = "pairs, thresholds" if result.effects is None else "pairs, thresholds, effects"
        print(f"Wrote {out}, and beside it: {beside}.")
        return
    print_table(result.by_score)
    # Saved only now, so that a name that is taken does not keep the results from showing.
    if not result.name:
        say(f"Added {result.save(name, replace=replace)}.")


@app.command()
def coverage(
    scores: Names,
    elements: Annotated[Path | None, option("Such as binding sites. Default: promoters.", metavar="BED")] = None,
    informative: Annotated[Path | None, option("Count only these positions of them.", metavar="BED")] = None,
    exclude: Annotated[Path | None, option("Leave these bases out. Default: the stored CDS.", metavar="BED")] = None,
    out: Printed = None,
    store: StoreOption = None,
) -> None:
    """The share of elements' bases that reach each score, against the share of all noncoding bases."""
    from conatlas.api.scores.tracks import score_coverage

    result = score_coverage(scores, elements=elements, informative=informative, exclude=exclude, out=out, store=store)
    if out is None:
        print_table(result.table)


@app.command()
def blockiness(scores: Names, out: Printed = None, store: StoreOption = None) -> None:
    """The lengths of each score's segments of one value, and the share of its commonest values."""
    from conatlas.api.scores.tracks import score_blockiness

    result = score_blockiness(scores, out=out, store=store)
    if out is None:
        print_table(result.table)
