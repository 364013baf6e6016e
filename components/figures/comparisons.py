"""Figures that check a constraint release, or set it beside other evidence."""

import numpy as np
import pandas as pd

from conatlas.components import text
from conatlas.components.blocks import About, Chart, Spec
from conatlas.components.figures.estimates import estimate_rows, rows_height
from conatlas.components.figures.marks import axis, key, log_ticks, rule
from conatlas.components.figures.z_scores import CONSTRAINED_Z, count_axis
from conatlas.components.text import plain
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


def _genes(genes: pd.Series, x: pd.Series, y: pd.Series, colour: str, name: str = "") -> Spec:
    points = {"type": "scattergl", "mode": "markers", "x": x, "y": y, "name": name, "customdata": genes}
    marker = {"color": colour, "size": 4, "opacity": 0.55 if len(genes) > 2000 else 0.9}
    return points | {"marker": marker, "hovertemplate": "<b>%{customdata}</b><extra></extra>"}


def counts_against(genes: pd.DataFrame, column: str, name: str, r: float, ceiling: float, about: About) -> Chart:
    unit, scale = {"mu_syn": (" per million generations", 1e6), "bp": (" in bases", 1)}.get(column, ("", 1))
    x, y = scale * genes[column].astype(float), genes["obs_syn"].astype(float).clip(lower=0.5)
    slope, top = genes["obs_syn"].sum() / x.sum(), 1.4 * y.max()
    line = {"type": "line", "x0": 1 / slope, "y0": 1, "x1": top / slope, "y1": top, "line": {"color": INK, "width": 1}}
    layout = {
        "xaxis": axis(f"{name}{unit} (log scale)", **log_ticks(x.min() / 1.3, 1.4 * x.max())),
        "yaxis": count_axis("Rare synonymous variants", top),
        "shapes": [line],
        "showlegend": False,
    }
    method = (
        f"{len(genes):,} genes. Pearson's r, of the counts and not their logarithms. If the line were the truth, "
        f"Poisson noise alone would allow r = {ceiling:.3f}."
    )
    data, title = [_genes(genes["gene"], x, y, CLASS_COLOURS["syn"])], f"Against {name.lower()}: r = {r:.3f}"
    return Chart(f"model-{column}", title, method, about, data, layout, genes[["gene", column, "obs_syn"]])


def z_against_dnds(table: pd.DataFrame, level: float, about: About) -> Chart:
    y = (-table["dnds_log10_p"]).clip(upper=MOST_LOG10)
    data = [
        _genes(table["gene"][own], table["mis_z"][own], y[own], colour, f"{name}: {own.sum():,}")
        for name, colour in FOUND_BY.items()
        if (own := table["found_by"] == name).any()
    ]
    layout = {
        "xaxis": axis("Missense Z"),
        "yaxis": axis(f"−log<sub>10</sub> p of dN/dS, up to {MOST_LOG10}"),
        "shapes": [rule("x", CONSTRAINED_Z), rule("y", -level)],
        "legend": {"itemsizing": "constant"},
        "showlegend": True,
    }
    method = (
        f"{len(table):,} genes. dN/dS: a gene's missense share of its rare variants against that of all genes, by the "
        "lower binomial tail. Both lines are a one-sided p of 0.001. Outliers do not count as found by Z."
    )
    return Chart("z-dnds", "Constrained genes, by Z and by dN/dS", method, about, data, layout, table, 440, True)


def score_against_score(table: pd.DataFrame, first: str, second: str, method: str, about: About) -> Chart:
    """Rows of gene, first and second."""
    layout = {"xaxis": axis(plain(first, 80)), "yaxis": axis(plain(second, 55)), "showlegend": False}
    data = [_genes(table["gene"], table["first"], table["second"], MATCHED)]
    named = table.set_axis(["gene", first, second], axis=1) if first != second else table
    return Chart("compare-scores", "One score against another", method, about, data, layout, named, 480, True)


def set_shares(table: pd.DataFrame, score: str, name: str, line: str, about: About) -> Chart:
    """The rows of `by_gene_set`, of which the first is all genes. `name` is the class whose counts were matched."""
    rows = table.assign(
        label=table["title"], value=100 * table["share"], low=100 * table["low"], high=100 * table["high"]
    )
    is_set = np.arange(len(rows)) > 0
    rows["class"] = np.where(is_set, name, "all")
    rows["colour"] = np.where(is_set, class_colour(name), NULL)
    rows["note"] = [f"{row.constrained:,} of {row.genes:,}" for row in table.itertuples()]
    rows.loc[is_set, "note"] += [
        f" vs {row.matched_share * row.genes:,.1f}; {text.p_label(row.log10_p)}" for row in table[is_set].itertuples()
    ]
    matched = 100 * table["matched_share"][is_set]
    data, layout = estimate_rows(rows, f"% of genes with {line}", bars=True, null=None, also=matched)
    marks = key("Random genes of like expected count", "white", "diamond")
    marks.update(x=matched, y=np.flatnonzero(is_set), hovertemplate="%{x:.1f}%<extra></extra>", cliponaxis=False)
    marks["marker"]["line"] = {"color": INK, "width": 1.5}
    data.append(marks)
    layout["showlegend"] = True
    method = (
        "Whiskers: exact 95% intervals. Right: genes past the threshold vs those among random genes of like expected "
        f"{class_phrase(name)} count and size; exact two-sided stratified test."
    )
    return Chart(
        f"sets-{score}",
        f"Gene sets by {line}",
        method,
        about,
        data,
        layout,
        table,
        rows_height(len(rows) + 1, rows["label"]),
        True,
    )
