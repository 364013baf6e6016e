"""Selection by class: fitCons, fitConsD, and one against the other."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.components import text
from conatlas.components.blocks import About, Block, Chart, Column, Listing, Note, about_datasets
from conatlas.components.figures import selection as figures
from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.manifest import Manifest
from conatlas.data.store import Store
from conatlas.pipeline.scores.fitcons.fits import fraction_under_selection, with_intervals
from conatlas.pipeline.scores.fitcons.twins import CLASSES_DIGEST, compare_with_twin, divergence_twins

MOST_CLASSES = 24
TITLES = {
    "fitcons": "fitCons: the share of sites under selection",
    "fitconsd": "fitConsD: divergence lost to selection",
}
MEASURES = {"fitcons": "ρ", "fitconsd": "1 − divergence / neutral divergence"}
RATIO_TEST = "Likelihood ratio, against chi-square with 3 degrees of freedom"
ESTIMATES = {
    "fitcons": [
        Column("rho", "ρ", text.three),
        Column("rho_se", "Its error", text.three),
        Column("eta", "η", text.three),
        Column("gamma", "γ", text.three),
        Column("adaptive_per_kb", "Adaptive per kb", text.fixed, "Substitutions driven by positive selection"),
        Column("weak_per_kb", "Weak per kb", text.fixed, "Weakly deleterious polymorphisms"),
        Column("rho_log10_p", "p of ρ = 0", text.p_value, RATIO_TEST),
    ],
    "fitconsd": [Column("score", "fitConsD", text.three)],
}


class Fit(NamedTuple):
    """The classes of a fitCons or a fitConsD run, stored or not."""

    classes: pd.DataFrame  # as the store's table
    manifest: Manifest
    about: About
    twins: Sequence[Dataset] = ()  # stored fitConsD scores of the same classes

    @classmethod
    def stored(cls, store: Store, dataset: Dataset) -> "Fit":
        """With its twins, if it is of fitCons."""
        twins = divergence_twins(store, dataset) if dataset.manifest.kind == "fitcons" else []
        return cls(queries.table(dataset, "classes"), dataset.manifest, about_datasets(dataset), twins)

    @classmethod
    def unstored(cls, classes: pd.DataFrame, manifest: Manifest) -> "Fit":
        """It has no twins, since only data sets are linked."""
        flag = "Excerpt" if manifest.parameters.get("excerpt") else ""
        return cls(classes, manifest, About(manifest.credit.source, flag))


def stored_fits(store: Store) -> list[Dataset]:
    """The fitCons data sets, and then those of fitConsD."""
    return [*store.datasets("fitcons"), *store.datasets("fitconsd")]


def find_fit(store: Store, name: str) -> Dataset:
    """A data set of either kind."""
    for dataset in stored_fits(store):
        if dataset.name == name:
            return dataset
    return store.get(name, "fitcons")  # for its error, which says what there is


def cell_types(store: Store, name: str) -> list[str]:
    """Those that a data set's tracks named. None, if there is no such data set."""
    for dataset in stored_fits(store):
        if dataset.name == name:
            return [cell for cell in queries.table(dataset, "classes")["cell"].unique() if cell]
    return []


def selection(fit: Fit, cell: str | None) -> Iterator[Block]:
    """The classes of one cell type, or of the first if it has no such one."""
    if cell not in set(fit.classes["cell"]):
        cell = fit.classes["cell"].iloc[0]
    classes = fit.classes[fit.classes["cell"] == cell]
    about = fit.about._replace(source=f"{fit.about.source}, {cell}") if cell else fit.about
    fit = fit._replace(classes=classes, about=about)
    kind = fit.manifest.kind
    estimates = with_intervals(classes, kind)

    headline = ""
    if kind == "fitcons" and estimates["bases"].notna().any():  # .ins files do not say how many bases a class has
        note = _under_selection(classes)
        headline = note.title
        yield note
    if len(estimates):
        yield _largest_classes(fit, estimates, headline)
    if kind == "fitcons":
        yield from _against_divergence(fit, estimates)
    columns = [Column("class", "Class"), Column("sites", "Sites", text.count), *ESTIMATES[kind], Column("flag", "Flag")]
    yield Listing(f"{len(classes):,} classes", classes, columns, paged="classes" if len(classes) > MOST_CLASSES else "")


def _under_selection(classes: pd.DataFrame) -> Note:
    bounds = fraction_under_selection(classes).iloc[0]
    return Note(
        "The upper bound is the mean ρ of all bases. The lower one subtracts that of the neutral sites. "
        f"Classes too small to score hold {bounds['unscored']:.1%} of the bases.",
        title=f"Under selection: {bounds['lower']:.1%} to {bounds['upper']:.1%} of the scored bases.",
    )


def _largest_classes(fit: Fit, estimates: pd.DataFrame, headline: str) -> Chart:
    shown = estimates.nlargest(MOST_CLASSES, "sites").sort_values("value", ascending=False)
    sentences = []
    if len(shown) < len(fit.classes):
        sentences.append(f"The {len(shown)} largest of {len(fit.classes):,} classes.")
    neutral = fit.manifest.parameters.get("neutral")
    if neutral:
        sentences.append(f"Neutral sites: {neutral}.")
    sentences += ["Intervals ignore linkage, so are too narrow.", headline]
    kind = fit.manifest.kind
    return figures.by_class(shown, " ".join(sentences), fit.about, title=TITLES[kind], measure=MEASURES[kind])


def _against_divergence(fit: Fit, estimates: pd.DataFrame) -> Iterator[Block]:
    if CLASSES_DIGEST in fit.manifest.parameters and not fit.twins:
        yield Note("To set fitConsD beside this, run `conatlas fitcons divergence` with the same tracks.")
    for twin in fit.twins:
        classes, spearman = compare_with_twin(estimates, twin)
        if classes.empty:
            continue
        method = f"fitConsD: {twin.title}. {len(classes):,} classes, with 95% intervals"
        if np.isfinite(spearman):
            method += f"; Spearman's correlation is {spearman:.2f}"
        yield figures.against_divergence(classes, f"{method}.", fit.about)
