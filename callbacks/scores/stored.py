"""The Scores page's tabs on what the store holds: tracks, and classes under selection."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from conatlas.callbacks.memory import frame_bytes
from conatlas.callbacks.site import Site, guarded
from conatlas.callbacks.uploads import held
from conatlas.components import text
from conatlas.components.blocks import About, Block, Column, Listing, Note, about_datasets
from conatlas.components.figures import scores as figures
from conatlas.components.figures import selection as class_figures
from conatlas.components.pages.controls import View
from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.store import Store
from conatlas.pipeline.scores import tracks as measures
from conatlas.pipeline.scores.fitcons.fits import scored, share_under_selection
from conatlas.pipeline.scores.fitcons.twins import divergence_twins
from conatlas.pipeline.scores.labelled import MOST_SCORES
from conatlas.pipeline.stats.correlation import NORMAL, spearman

MOST_CLASSES = 24
BLOCKINESS = [
    Column("score", "Score"),
    *(Column(name, name.capitalize(), text.count) for name in ("bases", "segments")),
    *(Column(f"{name}_length", f"{name.capitalize()} length", text.amount) for name in ("median", "mean")),
    Column("n50", "N50", text.count),
    Column("distinct_values", "Values", text.count),
    *(Column(f"share_top{n}", f"% in top {n}", text.percent, "Bases with the commonest values") for n in (1, 2, 10)),
]
FACTS = [Column("class", "Class"), Column("sites", "Sites", text.count)]
INSIGHT = [
    Column("rho", "ρ", text.three),
    Column("rho_se", "Its error", text.three),
    Column("eta", "η", text.three),
    Column("gamma", "γ", text.three),
    Column("adaptive_per_kb", "Adaptive per kb", text.fixed, "Substitutions driven by positive selection"),
    Column("weak_per_kb", "Weak per kb", text.fixed, "Weakly deleterious polymorphisms"),
    Column("rho_log10_p", "p of ρ = 0", text.p_value, "Likelihood ratio, against chi-square with 3 degrees of freedom"),
]


def _coverage(site: Site, datasets: list[Dataset], view: View) -> Iterator[Block]:
    receipts = [view[key] for key in ("elements", "informative")]
    beds = [receipt and held(site, receipt) for receipt in receipts]
    table, background = site.remembered(
        ["coverage", [own.name for own in datasets], receipts, site.versions()],
        lambda: measures.coverage_curves(site.store, datasets, *beds, None),
        lambda found: frame_bytes(found[0]),
    )
    elements = beds[0].name if beds[0] else f"the {measures.PROMOTER} bases before each transcript"
    elements += f", at the positions of {beds[1].name}" if beds[1] else ""
    bases = ", ".join(map("{:,}".format, dict.fromkeys(table["element_bases"])))
    method = f"Elements: {elements} ({bases} scored bases). Background: {background}. By allele, a base's highest."
    yield figures.coverage(
        table, figures.score_colours(own.name for own in datasets), method, about_datasets(*datasets)
    )


def tracks(site: Site, view: View) -> Iterator[Block]:
    if not (names := view["tracks"] or [own.name for own in site.store.datasets("scores")][:1]):
        raise InputError("The store has no score. Add one with `conatlas scores import`.")
    if len(names) > MOST_SCORES:
        raise InputError(f"Choose at most {MOST_SCORES} scores.")
    datasets = [site.store.get(name, "scores") for name in names]
    yield from guarded(_coverage(site, datasets, view))
    lengths = pd.concat(map(measures.length_shares, datasets))
    yield figures.segment_lengths(lengths, figures.score_colours(names), about_datasets(*datasets))
    yield Listing("Segments of one score", pd.DataFrame(map(measures.blockiness, datasets)), BLOCKINESS)


def fits(store: Store) -> list[Dataset]:
    return [*store.datasets("fitcons"), *store.datasets("fitconsd")]


def _against_divergence(store: Store, dataset: Dataset, table: pd.DataFrame, about: About) -> Iterator[Block]:
    twins = divergence_twins(store, dataset)
    if "classes_digest" in dataset.manifest.parameters and not twins:
        yield Note("To set fitConsD beside this, run `conatlas fitcons divergence` with the same tracks.")
    for twin in twins:
        other = queries.table(twin, "classes").query("flag == ''").drop(columns=["sites", "flag", "bases"])
        own = table[["cell", "class", "sites", "flag"]].assign(rho=table["value"], rho_low=table["low"])
        if len(both := own.assign(rho_high=table["high"]).merge(other, on=["cell", "class"])):
            r = spearman(both["rho"], both["score"]).r
            method = f"fitConsD: {twin.title}. {len(both):,} classes, with 95% intervals"
            method += f"; Spearman's correlation is {r:.2f}" * bool(np.isfinite(r)) + "."
            yield class_figures.against_divergence(both, method, about)


def selection(site: Site, view: View) -> Iterator[Block]:
    dataset = next((own for own in fits(site.store) if own.name == view["fit"]), None)
    dataset = dataset or site.store.get(view["fit"] or "", "fitcons")
    every, about = queries.table(dataset, "classes"), about_datasets(dataset)
    insight = dataset.manifest.kind == "fitcons"
    cell = view["cell"] if view["cell"] in set(every["cell"]) else every["cell"].iloc[0]
    table, about = every[every["cell"] == cell], about._replace(source=about.source + f", {cell}" * bool(cell))
    if insight:
        value, reach = scored(table), NORMAL * table["rho_se"]
        ends = {"value": value, "low": (value - reach).clip(0, 1), "high": (value + reach).clip(0, 1)}
    else:
        ends = {"value": table["score"], "low": table["score_low"], "high": table["score_high"]}
    known, share = table.assign(**ends).dropna(subset="value"), ""
    if insight and known["bases"].notna().any():
        bounds = share_under_selection(table).iloc[0]
        share = f"Under selection: {bounds['lower']:.1%} to {bounds['upper']:.1%} of the scored bases."
        meaning = "The upper bound is the mean ρ of all bases. The lower one subtracts that of the neutral sites."
        yield Note(f"{meaning} Classes too small to score hold {bounds['unscored']:.1%} of the bases.", title=share)
    if len(shown := known.nlargest(MOST_CLASSES, "sites").sort_values("value", ascending=False)):
        neutral = dataset.manifest.parameters.get("neutral")
        method = f"The {len(shown)} largest of {len(table):,} classes. " * (len(shown) < len(table))
        method += (
            f"Neutral sites: {neutral}. " * bool(neutral) + f"Intervals ignore linkage, so are too narrow. {share}"
        )
        title = "fitCons: the share of sites under selection" if insight else "fitConsD: divergence lost to selection"
        yield class_figures.by_class(
            shown, title, "ρ" if insight else "1 − divergence / neutral divergence", method, about
        )
    if insight:
        yield from _against_divergence(site.store, dataset, known, about)
    columns = [*FACTS, *(INSIGHT if insight else [Column("score", "fitConsD", text.three)]), Column("flag", "Flag")]
    yield Listing(f"{len(table):,} classes", table, columns, paged="classes" * (len(table) > MOST_CLASSES))
