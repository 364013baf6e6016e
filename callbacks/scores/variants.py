"""The Scores page's tabs that judge scores on a set of variants."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from conatlas.callbacks import views
from conatlas.callbacks.memory import frame_bytes
from conatlas.callbacks.site import Site
from conatlas.callbacks.uploads import held
from conatlas.components import text
from conatlas.components.blocks import About, Block, Chart, Column, Listing, Note, cited
from conatlas.components.figures import scores as figures
from conatlas.components.links import link
from conatlas.components.pages.controls import View
from conatlas.components.pages.scores import ROLES
from conatlas.data.errors import InputError
from conatlas.pipeline.io.table import Table
from conatlas.pipeline.scores import effects, evaluation, labelled_file
from conatlas.pipeline.scores import labelled as sets
from conatlas.pipeline.scores.labelled import Labelled

FIRST_SCORES, MOST_ELEMENTS, LARGE = 6, 30, 1
READING = ("file", "positive", "negative", *(f"role_{role}" for role in ROLES))
CONTROLS = (*READING, "set", "scores", "stored", "assembly", "match", "large", "segments")
INTERVAL = "95% from", "95% to"
RESULTS = [
    Column("score", "Score"),
    Column("variants", "Variants", tip="common: those that all these scores cover. own: all that this one covers"),
    Column("subset", "Subset"),
    *(Column(name, name.capitalize(), text.count) for name in ("positives", "negatives")),
    Column("missing", "Missing", text.count, "Labelled variants of the whole set that lack this score"),
    Column("auroc", "AUROC", text.three),
    *(Column(f"auroc_{end}", name, text.three) for end, name in zip(("low", "high"), INTERVAL, strict=True)),
    Column("average_precision", "Average precision", text.three),
    *(Column(f"average_precision_{e}", name, text.three) for e, name in zip(("low", "high"), INTERVAL, strict=True)),
]
PAIRS = [
    *(Column(name, name.capitalize()) for name in ("subset", "measure", "first", "second")),
    Column("difference", "First − second", text.three),
    *(Column(end, name, text.three) for end, name in zip(("low", "high"), INTERVAL, strict=True)),
    Column("log10_p", "p", text.p_value, "Paired and two-sided; not corrected for the number of pairs"),
]
THRESHOLDS = [
    Column("score", "Score"),
    Column("threshold", "At least", "{:.4g}".format),
    Column("covered", "Positives reaching it", text.count),
    Column("positives", "Of", text.count),
    Column("negatives_share", "% of negatives", text.percent),
    Column("background", "Background"),
    Column("background_share", "% of background", text.percent),
    Column("enrichment", "Fold", text.amount),
]


class Judged(NamedTuple):
    table: pd.DataFrame
    pairs: pd.DataFrame
    curves: dict[str, pd.DataFrame]
    notes: list[str]


def upload(site: Site, view: View) -> tuple[Table, dict[str, int]]:
    """With the column of each role."""
    source = held(site, view["file"])
    table = site.remembered(
        ["scored", view["file"]["token"]],
        lambda: labelled_file.read_scored_table(source),
        lambda own: frame_bytes(own.cells),
    )
    return table, labelled_file.role_columns(table, {role: view[f"role_{role}"] or "" for role in ROLES})


def whole_set(site: Site, view: View) -> Labelled:
    if not view["file"]:
        return sets.load_labelled(site.store.get(view["set"], "labelled"))
    table, roles = upload(site, view)
    return site.remembered(
        ["labelled", {key: view[key] for key in READING}],
        lambda: labelled_file.labelled_from(
            table, roles, labelled_file.score_columns(table, roles), view["positive"], view["negative"]
        ),
        lambda own: frame_bytes(own.variants, own.scores),
    )


def _chosen(site: Site, view: View) -> tuple[Labelled, About, list[Note]]:
    """With the set's licence terms."""
    labelled, assembly, notes = whole_set(site, view), view["assembly"], []
    datasets = [site.store.get(name, "scores") for name in view["stored"]]
    source = labelled.title
    if not view["file"]:
        datasets.insert(0, dataset := site.store.get(view["set"], "labelled"))
        assembly, credit = dataset.manifest.assembly or assembly, dataset.manifest.credit
        source += f". {credit.citation}" * bool(credit.citation)
        notes.append(Note(f"{credit.source}. Licence: {credit.licence}.", title=dataset.title))
    notes += [Note(note, "warning") for note in labelled.notes]
    names = view["scores"] or list(labelled.scores)[:FIRST_SCORES]
    if not names and not view["stored"]:
        raise InputError("has no column of numbers to take as a score. Add one, or a stored score.", labelled.title)
    labelled = sets.with_stored(labelled, site.store, view["stored"], assembly or "").only([*names, *view["stored"]])
    return labelled, About(source, labelled.flag, cited(*datasets)), notes


def _large(labelled: Labelled, view: View) -> tuple[float, str]:
    """And what the footnote says of it."""
    large = LARGE if (typed := views.number(view["large"])) is None else typed
    said = f" Positives have an effect of {large:g} or more, either way. Every measurement counts as a variant."
    return large, said * (not labelled.has("label"))


def _judge(labelled: Labelled, large: float, factors: list[str]) -> Judged:
    found = evaluation.Evaluation(labelled, evaluation.positives(labelled, large), factors)
    curves = {subset: found.curves(subset) for subset in (evaluation.ALL, found.matched)}
    return Judged(found.table(), found.pairs(), {key: own for key, own in curves.items() if len(own)}, found.notes())


def classification(site: Site, view: View) -> Iterator[Block]:
    labelled, about, notes = _chosen(site, view)
    yield from notes
    (large, said), factors = _large(labelled, view), view["match"] or ["consequence"] * labelled.has("consequence")
    found = site.remembered(
        ["judged", {key: view[key] for key in CONTROLS}, site.versions()],
        lambda: _judge(labelled, large, factors),
        lambda own: frame_bytes(own.table, *own.curves.values()),
    )
    yield from (Note(note, "warning") for note in found.notes)
    common, colours = found.table[found.table["variants"] == "common"], figures.score_colours(labelled.scores)
    if len(whole := common[common["subset"].isin(found.curves)]):
        missing = whole.drop_duplicates("score").query("missing > 0")
        lacking = ", ".join(f"{row.score} {row.missing:,}" for row in missing.itertuples())
        method = f"The {whole['positives'].iloc[0]:,} positives and {whole['negatives'].iloc[0]:,} negatives that all "
        method += "these scores cover" + f" (missing: {lacking})" * bool(lacking) + f". DeLong's intervals.{said}"
        yield figures.areas(whole, method, about)
    for draw in (figures.roc_curves, figures.precision_curves):
        for subset, curves in found.curves.items():
            what = "unmatched" if subset == evaluation.ALL else subset
            yield draw(curves, whole[whole["subset"] == subset], colours, what, about)
    if len(split := common[~common["subset"].isin(found.curves)]):
        yield _by_consequence(split, colours, about)
    note = "Matching weighs the two classes equally within each stratum, and drops strata that lack one."
    yield Listing("Every result", pd.concat([common, found.table.drop(common.index)]), RESULTS, note, "results")
    if len(found.pairs):
        yield Listing("Each pair of scores, on the common variants", found.pairs, PAIRS, paged="pairs")


def _by_consequence(table: pd.DataFrame, colours: figures.Colours, about: About) -> Chart:
    names = [f"{text.plain(row.subset, 26)}<br>{row.positives:,} / {row.negatives:,}" for row in table.itertuples()]
    columns = ["name", "auroc", "auroc_low", "auroc_high"]
    data, layout = figures.by_group(table.assign(name=names), columns, colours, "AUROC, with 95% interval", 0.5)
    method = (
        f"Consequences with at least {evaluation.LEAST_PER_CLASS} positives and negatives, whose numbers are given."
    )
    return Chart("by-consequence", "Within each consequence", method, about, data, layout, table, wide=True)


def measured_effects(site: Site, view: View) -> Iterator[Block]:
    labelled, about, notes = _chosen(site, view)
    yield from notes
    if not labelled.has("effect"):
        fetched = site.store.exists("mutagenesis")
        path = link("scores", tab="effects", set="mutagenesis") if fetched else "data"
        remedy = "Try saturation mutagenesis" if fetched else "Fetch saturation mutagenesis on the Data page"
        yield Note(f"{labelled.title} has no measured effects.", "warning", links=[(remedy, path)])
        return
    blocks = view["segments"] if view["segments"] in labelled.scores else effects.blockiest(labelled)
    table, colours = effects.effect_correlations(labelled, blocks), figures.score_colours(labelled.scores)
    if table.empty:
        raise InputError("No variant has an effect and all of these scores. Choose fewer.")
    largest = table.groupby("element")["n"].max().nlargest(MOST_ELEMENTS).index
    shown = table[table["element"].isin(largest)].assign(name=lambda own: own["element"].map(text.plain))
    method = f"{shown.drop_duplicates('element')['n'].sum():,} measurements in {len(largest)} of "
    method += f"{table['element'].nunique():,} experiments. Intervals take variants to be independent."
    data, layout = figures.by_group(shown, ["name", "r", "low", "high"], colours, "Spearman's ρ, 95% interval", 0)
    chart = Chart("effects", "Correlation with the size of the effect", method, about, data, layout, table, wide=True)
    yield chart
    segments = f"segments where {blocks} is constant over {effects.LEAST_IN_SEGMENT} or more variants"
    if len(shown := shown.dropna(subset="within_r")):
        columns, others = ["name", "within_r", "within_low", "within_high"], dict(colours)
        del others[blocks]
        data, layout = figures.by_group(shown, columns, others, "Correlation of ranks, 95% interval", 0)
        method = f"{shown.drop_duplicates('element')['within_n'].sum():,} measurements in {segments}."
        title = f"Within segments of one {blocks} score"
        yield replace(chart, name="effects-within", title=title, method=method, data=data, layout=layout)
    else:
        yield Note(f"No other score varies within {segments}.")


def thresholds(site: Site, view: View) -> Iterator[Block]:
    labelled, about, notes = _chosen(site, view)
    yield from notes
    large, said = _large(labelled, view)
    table = effects.threshold_enrichment(labelled, evaluation.positives(labelled, large))
    if table.empty:
        raise InputError("has no score that covers both a positive and a negative variant.", labelled.title)
    method = "The share of positives that reach a threshold, over the share of the background named in the legend. "
    method += f"Different backgrounds are not comparable. Exact 95% intervals, taking the background as known.{said}"
    yield figures.enrichments(table, figures.score_colours(labelled.scores), method, about)
    yield Listing("By threshold", table, THRESHOLDS, "Each score is on all the variants that it covers.")
