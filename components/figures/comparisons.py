"""Figures that check a constraint release, or set it beside other evidence."""

import numpy as np
import pandas as pd

from conatlas.components.blocks import About, Chart, Spec
from conatlas.components.figures.estimates import estimate_rows, rows_height
from conatlas.components.figures.marks import axis, genes_under, legend_key, log_ticks, rule
from conatlas.components.figures.z_scores import CONSTRAINED_Z, NONE_OBSERVED, count_axis
from conatlas.components.text import p_label, plain
from conatlas.components.theme import (
    CLASS_COLOURS,
    EXTRA_CLASS_COLOUR,
    HIGHLIGHT,
    INK,
    MATCHED,
    NULL,
    class_colour,
    class_phrase,
)

FOUND_BY = {"Neither": NULL, "Z alone": CLASS_COLOURS["mis"], "Both": EXTRA_CLASS_COLOUR, "dN/dS alone": HIGHLIGHT}
MOST_LOG10 = 30
MANY_POINTS = 2000  # more are drawn fainter
# The words for each predictor's unit on its axis, and the factor that gives that unit.
UNITS = {"mu_syn": (" per million generations", 1e6), "bp": (" in bases", 1), "exp_syn": ("", 1)}


def _gene_points(genes: pd.Series, *, x: pd.Series, y: pd.Series, colour: str, name: str = "") -> Spec:
    return {
        "type": "scattergl",
        "mode": "markers",
        "x": x,
        "y": y,
        "name": name,
        "customdata": genes,
        "meta": genes_under("customdata"),
        "marker": {"color": colour, "size": 4, "opacity": 0.55 if len(genes) > MANY_POINTS else 0.9},
        "hovertemplate": "<b>%{customdata}</b><extra></extra>",
    }


def counts_against(genes: pd.DataFrame, predictor: str, about: About, *, label: str, r: float, ceiling: float) -> Chart:
    """The rare synonymous counts against one predictor, with the line on which they would be proportional to it."""
    unit, scale = UNITS[predictor]
    predicted = scale * genes[predictor].astype(float)
    observed = genes["obs_syn"].astype(float).clip(lower=NONE_OBSERVED)
    slope = genes["obs_syn"].sum() / predicted.sum()
    top = 1.4 * observed.max()
    line = {"type": "line", "x0": 1 / slope, "y0": 1, "x1": top / slope, "y1": top, "line": {"color": INK, "width": 1}}
    layout = {
        "xaxis": axis(f"{label}{unit} (log scale)", **log_ticks(predicted.min() / 1.3, 1.4 * predicted.max())),
        "yaxis": count_axis("Rare synonymous variants", top),
        "shapes": [line],
        "showlegend": False,
    }
    method = (
        f"{len(genes):,} genes. Pearson's r, of the counts and not their logarithms. If the line were the truth, "
        f"Poisson noise alone would allow r = {ceiling:.3f}."
    )
    return Chart(
        name=f"model-{predictor}",
        title=f"Synonymous variants against {label.lower()}: r = {r:.3f}",
        method=method,
        about=about,
        data=[_gene_points(genes["gene"], x=predicted, y=observed, colour=CLASS_COLOURS["syn"])],
        layout=layout,
        table=genes[["gene", predictor, "obs_syn"]],
    )


def z_against_dnds(table: pd.DataFrame, log10_level: float, about: About) -> Chart:
    """Rows of gene, mis_z, dnds_log10_p and found_by, coloured by which test finds them."""
    data = []
    for found_by, colour in FOUND_BY.items():
        genes = table[table["found_by"] == found_by]
        if len(genes):
            significance = (-genes["dnds_log10_p"]).clip(upper=MOST_LOG10)
            name = f"{found_by}: {len(genes):,}"
            data.append(_gene_points(genes["gene"], x=genes["mis_z"], y=significance, colour=colour, name=name))
    layout = {
        "xaxis": axis("Missense Z"),
        "yaxis": axis(f"−log<sub>10</sub> p of dN/dS, up to {MOST_LOG10}"),
        "shapes": [rule("x", CONSTRAINED_Z), rule("y", -log10_level)],
        "legend": {"itemsizing": "constant"},
        "showlegend": True,
    }
    method = (
        f"{len(table):,} genes. dN/dS: a gene's missense share of its rare variants against that of all genes, by the "
        "lower binomial tail. Both lines are a one-sided p of 0.001. Outliers do not count as found by Z."
    )
    return Chart(
        name="z-dnds",
        title="Constrained genes, by Z and by dN/dS",
        method=method,
        about=about,
        data=data,
        layout=layout,
        table=table,
        height=440,
        wide=True,
    )


def score_against_score(pairs: pd.DataFrame, about: About, *, first: str, second: str, method: str) -> Chart:
    """A point for each row of gene, first and second. `first` and `second` are the names of those scores."""
    # Two columns of the exported table cannot share a name.
    table = pairs if first == second else pairs.set_axis(["gene", first, second], axis=1)
    return Chart(
        name="compare-scores",
        title=f"{first} against {second}",
        method=method,
        about=about,
        data=[_gene_points(pairs["gene"], x=pairs["first"], y=pairs["second"], colour=MATCHED)],
        layout={"xaxis": axis(plain(first, 80)), "yaxis": axis(plain(second, 55)), "showlegend": False},
        table=table,
        height=480,
        wide=True,
    )


def constrained_in_sets(table: pd.DataFrame, about: About, *, score: str, kind: str, threshold: str) -> Chart:
    """Bars of the rows of `by_gene_set`, of which the first is all genes.

    `kind` is the class whose expected counts were matched, and `threshold` says in words which genes count.
    """
    is_set = np.arange(len(table)) > 0
    rows = table.assign(
        label=table["title"], value=100 * table["share"], low=100 * table["low"], high=100 * table["high"]
    )
    rows["class"] = np.where(is_set, kind, "all")
    rows["colour"] = np.where(is_set, class_colour(kind), NULL)
    counts = [f"{row.constrained:,} of {row.genes:,}" for row in table.itertuples()]
    tests = [f" vs {row.matched_share * row.genes:,.1f}; {p_label(row.log10_p)}" for row in table.itertuples()]
    rows["note"] = np.where(is_set, np.char.add(counts, tests), counts)
    matched_percent = 100 * table["matched_share"][is_set]
    data, layout = estimate_rows(rows, f"% of genes with {threshold}", bars=True, null=None, also=matched_percent)

    matched = legend_key("Random genes of like expected count", "white", "diamond")
    matched.update(
        x=matched_percent, y=np.flatnonzero(is_set), hovertemplate="%{x:.1f}%<extra></extra>", cliponaxis=False
    )
    matched["marker"]["line"] = {"color": INK, "width": 1.5}
    data.append(matched)
    layout["showlegend"] = True
    method = (
        "Whiskers: exact 95% intervals. Right: genes past the threshold vs those among random genes of like expected "
        f"{class_phrase(kind)} count and size; exact two-sided stratified test."
    )
    return Chart(
        name=f"sets-{score}",
        title=f"Gene sets by {threshold}",
        method=method,
        about=about,
        data=data,
        layout=layout,
        table=table,
        height=rows_height(len(rows) + 1, rows["label"]),
        wide=True,
    )
