"""`conatlas scores`."""

from pathlib import Path
from typing import Annotated

import typer

from conatlas.api.notes import say
from conatlas.api.outputs import output, write_table, write_together
from conatlas.api.store import ready_store
from conatlas.cli import alignments as shared
from conatlas.cli import depletion
from conatlas.cli.common import ReplaceOption, StoreOption, option

app = typer.Typer(no_args_is_help=True, help="Variant scores, and comparisons of them.", rich_markup_mode=None)
app.command()(depletion.train)
app.command()(depletion.apply)
Names = Annotated[list[str], typer.Argument(help="Stored scores.")]
Printed = Annotated[Path | None, option("Write the table here instead of printing it.", metavar="FILE")]
Heading = Annotated[str, option("Its column, if the heading does not show it.", metavar="COL")]


@app.command("import")
def import_(
    files: Annotated[list[Path], typer.Argument(help="CADD's TSV, bigWig, bedGraph, wiggle or GERP++ rates.")],
    assembly: Annotated[str, option("Such as GRCh38.")],
    name: Annotated[str, option("Default: the first file's.")] = "",
    chrom: Annotated[str, option("The chromosome of GERP++ rates. Default: from each file's name.")] = "",
    licence: Annotated[str, typer.Option(help="Shown on the Data page.")] = "not stated",
    replace: ReplaceOption = False,
    store: StoreOption = None,
) -> None:
    """Add a published score. It then shows on the Region page and in `annotate`."""
    from conatlas.data.store import name_from
    from conatlas.pipeline.scores.importing import import_scores

    name = name or name_from(files[0].name)
    missing = import_scores(ready_store(store), name, files, assembly, chrom, licence, overwrite=replace)
    print(f"Added {name}." + f" Rows without a score, left out: {missing:,}." * bool(missing))


@app.command()
def evaluate(
    table: Annotated[str, typer.Argument(help="A table of variants with scores, or a stored set.")],
    label: Annotated[str, option("The column of labels.", metavar="COL")] = "",
    score: Annotated[
        list[str] | None, option("A column of scores. Higher must predict positive.", metavar="COL")
    ] = None,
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
    from conatlas.data.manifest import Credit, Manifest
    from conatlas.data.store import Store, name_from
    from conatlas.data.tsv import to_tsv
    from conatlas.pipeline.io.source import Source
    from conatlas.pipeline.scores import effects, evaluation, labelled_file
    from conatlas.pipeline.scores import labelled as sets

    opened = Store(store) if out and Path(table).is_file() and not stored else ready_store(store)
    if source := Source.open(Path(table)) if opened.means_file(table) else None:
        chosen = {"label": label, "consequence": consequence, "frequency": frequency, "tss_distance": tss_distance}
        read = labelled_file.read_scored_table(source, [label, *(score or ())])
        roles = labelled_file.role_columns(read, chosen | {"effect": effect, "element": element})
        labelled = labelled_file.labelled_from(
            read, roles, score or ([] if stored else labelled_file.score_columns(read, roles)), positive, negative
        )
    else:
        labelled = sets.load_labelled(dataset := opened.get(table, "labelled"))
        labelled, assembly = labelled.only(score) if score else labelled, dataset.manifest.assembly or assembly
    labelled = sets.with_stored(labelled, opened, stored or (), assembly)
    labelled = labelled.only(list(labelled.scores))
    factors = () if match == "none" else shared.names(match) or ("consequence",) * labelled.has("consequence")
    found = evaluation.Evaluation(labelled, evaluation.positives(labelled, large), factors)
    tables = {
        "": found.table(),
        "pairs": found.pairs(),
        "thresholds": effects.threshold_enrichment(labelled, found.positive),
    }
    if labelled.has("effect"):
        blocks = labelled.only([segments]).scores.columns[0] if segments else effects.blockiest(labelled)
        tables["effects"] = effects.effect_correlations(labelled, blocks).assign(segments_of=blocks)
    say(*labelled.notes, *found.notes())
    if out:
        paths = {name: out.with_suffix(f".{name}{out.suffix}") if name else out for name in (*tables, "effects")}
        # An earlier run's effects would pass for this run's, so they are emptied.
        texts = {paths["effects"]: [""]} if paths["effects"].exists() else {}
        write_together(texts | {paths[name]: [to_tsv(own)] for name, own in tables.items()}, [Path(table)])
        print(f"Wrote {out}, and beside it: {', '.join(filter(None, tables))}.")
        return
    write_table(None, tables[""])
    if source:
        name = name or name_from(source.name)
        manifest = Manifest(
            "labelled", name, Credit(f"Saved from {source.name}"), "user", assembly or None, source.checksum()
        )
        say(f"Added {sets.save_labelled(opened, name, manifest, labelled, overwrite=replace).name}.")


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
    from conatlas.pipeline.io.source import Source
    from conatlas.pipeline.scores.tracks import coverage_curves

    opened, paths = ready_store(store), [elements, informative, exclude]
    with output(out, filter(None, paths)) as file:
        beds = [Source.open(path) if path else None for path in paths]
        table, background = coverage_curves(opened, [opened.get(name, "scores") for name in scores], *beds)
        say(f"Background: {background}.")
        write_table(file, table)


@app.command()
def blockiness(scores: Names, out: Printed = None, store: StoreOption = None) -> None:
    """The lengths of each score's segments of one value, and the share of its commonest values."""
    import pandas as pd

    from conatlas.pipeline.scores import tracks

    opened = ready_store(store)
    with output(out, []) as file:
        write_table(file, pd.DataFrame([tracks.blockiness(opened.get(name, "scores")) for name in scores]))
