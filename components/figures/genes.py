"""Figures of the per-gene tests."""

import numpy as np
import pandas as pd

from conatlas.components import text
from conatlas.components.blocks import About, Chart, Spec
from conatlas.components.figures.estimates import rows_height
from conatlas.components.figures.marks import axis, genes_under, legend_key, line_key, log_ticks, rule
from conatlas.components.text import p_label, plain
from conatlas.components.theme import GRID, HIGHLIGHT, INK, MUTED, NULL, class_colour, class_name, class_phrase

MINUS_LOG_P = "−log<sub>10</sub> p"
MOST_LABELS = 25
MOST_QQ_LABELS = 8
LOWEST_LABELLED = 3.5  # −log10 p
MOST_SVG_POINTS = 2000  # more are drawn by WebGL
BAND_POINTS = 200  # the band is smooth, so these few draw it
TOO_NARROW_TO_NAME = ("13", "15", "18", "20", "21", "22", "Y", "MT", "?")  # chromosomes


def manhattan(hits: pd.DataFrame, order: pd.DataFrame, name: str, threshold: float, about: About, test: str) -> Chart:
    """Each gene's p-value for the class `name`, along the chromosomes.

    `hits` are that class's rows of the per-gene table, best first. `order` has every modelled gene's chrom and rank.
    """
    x = hits["gene"].map(order["rank"])
    y = -hits["log10_p"]
    data = [
        _gene_points(genes, x[genes.index], y[genes.index], name, estimated=estimated)
        for estimated, genes in hits.groupby("estimated_rate")
    ]
    doubtful = hits["significant"] & hits["syn_excess"]
    if doubtful.any():
        data.append(_synonymous_excess_crosses(x[doubtful], y[doubtful]))

    chromosomes = order.groupby("chrom")["rank"].agg(["min", "max"]).sort_values("min")
    stripes = [_stripe(first, last) for first, last in chromosomes.to_numpy()[1::2]]
    named = chromosomes[~chromosomes.index.isin(TOO_NARROW_TO_NAME)]
    threshold_height = -np.log10(threshold)
    layout = {
        "xaxis": axis(
            "Genes in order along the chromosomes",
            tickvals=named.mean(axis=1),
            ticktext=named.index,
            range=[-0.01 * len(order), 1.01 * len(order)],
            tickangle=0,
            tickfont={"size": 11},
            ticks="",
        ),
        "yaxis": axis(MINUS_LOG_P, range=[0, 1.14 * max(threshold_height, *y.head(1), 0)], showgrid=False),
        "shapes": [*stripes, rule("y", threshold_height)],
        "showlegend": True,
    }
    method = (
        f"{test}, upper tail. {len(hits):,} of {len(order):,} modelled genes were hit; "
        f"{hits['significant'].sum():,} pass the threshold."
    )
    columns = ["gene", "class", "observed", "expected", "log10_p", "estimated_rate", "syn_observed", "syn_expected"]
    return Chart(
        name=f"genes-{name}",
        title=f"Genes with de novo {class_phrase(name)} mutations",
        method=method,
        about=about,
        data=[*data, _threshold_key(threshold)],
        layout=layout,
        table=hits[columns],
        labels=_labels(hits["gene"], x, y),
    )


def _gene_points(genes: pd.DataFrame, x: pd.Series, y: pd.Series, name: str, *, estimated: bool) -> Spec:
    return {
        "type": _scatter_type(len(genes)),
        "mode": "markers",
        "name": "Estimated rate" if estimated else "Gene",
        "x": x,
        "y": y,
        "marker": {
            "color": class_colour(name),
            "symbol": "diamond-open" if estimated else "circle",
            "opacity": 0.85,
            "size": np.where(genes["significant"], 8, 5),
            "line": {"width": 1 if estimated else 0},
        },
        "text": [plain(gene) for gene in genes["gene"]],
        "meta": genes_under("text"),
        "customdata": genes[["observed", "expected", "syn_observed", "syn_expected"]],
        "hovertemplate": "<b>%{text}</b><br>%{customdata[0]} observed, %{customdata[1]:.3g} expected<br>"
        "Synonymous: %{customdata[2]} observed, %{customdata[3]:.3g} expected<br>"
        f"{MINUS_LOG_P} = %{{y:.2f}}<extra></extra>",
    }


def _synonymous_excess_crosses(x: pd.Series, y: pd.Series) -> Spec:
    marker = {"symbol": "x-thin", "size": 8, "line": {"color": INK, "width": 1.5}}
    return legend_key("Synonymous excess too", INK) | {"x": x, "y": y, "hoverinfo": "skip", "marker": marker}


def _stripe(first: int, last: int) -> Spec:
    extent = {"x0": first, "x1": last, "yref": "paper", "y0": 0, "y1": 1}
    return {"type": "rect", **extent, "layer": "below", "fillcolor": GRID, "opacity": 0.6, "line": {"width": 0}}


def quantile_plot(table: pd.DataFrame, name: str, about: About) -> Chart:
    """The hit genes' p-values, best first, against those of the same rank under the null."""
    x = -table["null_log10"]
    y = -table["log10_p"]
    band_ranks = np.unique(np.geomspace(1, len(table), BAND_POINTS).astype(int))
    band_rows = table.iloc[band_ranks - 1]
    along = -band_rows["null_log10"].to_numpy()
    upper = -band_rows["null_log10_low"].to_numpy()
    lower = -band_rows["null_log10_high"].to_numpy()
    band = {
        "type": "scatter",
        "x": np.r_[along, along[::-1]],
        "y": np.r_[upper, lower[::-1]],
        "name": "95% band",
        "mode": "none",
        "fill": "toself",
        "fillcolor": GRID,
        "hoverinfo": "skip",
    }
    diagonal = line_key("Null") | {"x": [0, x.max()], "y": [0, x.max()], "hoverinfo": "skip"}
    points = {
        "type": _scatter_type(len(table)),
        "mode": "markers",
        "name": "Gene",
        "x": x,
        "y": y,
        "marker": {"color": class_colour(name), "size": 6},
        "text": [plain(gene) for gene in table["gene"]],
        "meta": genes_under("text"),
        "hovertemplate": "<b>%{text}</b><br>%{y:.2f} observed, %{x:.2f} expected<extra></extra>",
    }
    layout = {
        "xaxis": axis(f"Expected {MINUS_LOG_P}", range=[0, 1.15 * x.max() + 0.1]),
        "yaxis": axis(f"Observed {MINUS_LOG_P}", range=[0, 1.14 * max(y.max(), upper.max()) + 0.1]),
    }
    method = (
        f"{len(table):,} genes hit. Expected values come from every modelled gene's own Poisson distribution, "
        "since p-values of small counts are not uniform."
    )
    return Chart(
        name=f"qq-{name}",
        title=f"QQ plot of the per-gene {class_phrase(name)} tests",
        method=method,
        about=about,
        data=[band, diagonal, points],
        layout=layout,
        table=table,
        labels=_labels(table["gene"], x, y)[:MOST_QQ_LABELS],
    )


def rate_table_comparison(table: pd.DataFrame, rates: str, other: str, threshold: float, about: About) -> Chart:
    """How the best genes' p-values move between two rate tables, whose titles are `rates` and `other`."""
    y = np.arange(len(table))
    x = -table["log10_p"]
    other_x = -table["other_log10_p"]
    gap = np.full(len(y), np.nan)  # breaks the line between one gene and the next
    links = {
        "type": "scatter",
        "mode": "lines",
        "x": np.c_[x, other_x, gap].ravel(),
        "y": np.c_[y, y, gap].ravel(),
        "line": {"color": NULL, "width": 3},
        "showlegend": False,
        "hoverinfo": "skip",
    }
    hover = f"{MINUS_LOG_P} = %{{x:.2f}}<extra></extra>"
    data = [
        links,
        legend_key(plain(other), HIGHLIGHT, "diamond") | {"x": other_x, "y": y, "hovertemplate": hover},
        legend_key(plain(rates), INK, "circle-open") | {"x": x, "y": y, "hovertemplate": hover},
        _threshold_key(threshold),
    ]
    ticks = [_gene_and_class(row) for _, row in table.iterrows()]
    layout = {
        "xaxis": axis(MINUS_LOG_P, rangemode="tozero", showgrid=True),
        "yaxis": {"tickvals": y, "ticktext": ticks, "range": [len(y) - 0.4, -0.6], "showgrid": False},
        "shapes": [rule("x", -np.log10(threshold))],
    }
    method = "Each of the best genes in its best class."
    if other_x.isna().any():
        method += f" * No rate in {other}."
    return Chart(
        name="rate-tables",
        title="Top genes under another rate table",
        method=method,
        about=about,
        data=data,
        layout=layout,
        table=table,
        height=rows_height(len(y) + 1),
        wide=True,
    )


def _gene_and_class(row: pd.Series) -> str:
    label = f"{plain(row['gene'], 20)}, {plain(class_phrase(row['class']), 20)}"
    return f"{label} *" if pd.isna(row["other_log10_p"]) else label


def multi_hit(table: pd.DataFrame, null: pd.DataFrame, name: str, about: About, drawn: str) -> Chart:
    """The number of genes hit more than once in the class `name`, over its `null` distribution.

    `drawn` says how many mutations the null draws, and completes "as many as".
    """
    row = table[table["class"] == name].iloc[0]
    distribution = null[null["class"] == name]
    observed = row["observed"]
    bars = {
        "type": "bar",
        "x": distribution["genes"],
        "y": distribution["probability"],
        "marker": {"color": NULL},
        "name": f"By chance: mean {text.amount(row['expected'])}",
        "hovertemplate": "%{x}: %{y:.3g}<extra></extra>",
    }
    top = 1.05 * distribution["probability"].max()
    p_value = p_label(row["log10_p"], "p <" if row["p_is_bound"] else "p =")
    observed_line = line_key(f"Observed: {observed:,}; {p_value}") | {
        "x": [observed, observed],
        "y": [0, top],
        "line": {"color": class_colour(name), "width": 3},
        "hoverinfo": "skip",
    }

    first = min(distribution["genes"].min(), observed)
    last = max(distribution["genes"].max(), observed)
    pad = 0.7 + 0.03 * (last - first)
    count_axis = axis("Genes with two or more mutations", range=[first - pad, last + pad])
    if last - first < 10:
        count_axis["dtick"] = 1
    layout = {
        "xaxis": count_axis,
        "yaxis": axis("Probability", range=[0, top]),
        "bargap": 0.1 if last - first < 100 else 0,
    }
    method = (
        f"Exact null for {row['draws']:,} mutations (as many as {drawn}) that pick genes by their rate; upper tail."
    )
    return Chart(
        name=f"multi-hit-{name}",
        title=f"{class_name(name)}: genes hit more than once",
        method=method,
        about=about,
        data=[bars, observed_line],
        layout=layout,
        table=distribution.assign(observed=observed),
        height=300,
    )


def power_by_trios(table: pd.DataFrame, subject: str, risk: float, needed: float, name: str, about: About) -> Chart:
    """Power against the number of trios, at one relative risk. From `needed` trios on, it stays at 80% or more."""
    curve = {
        "type": "scatter",
        "mode": "lines",
        "x": table["trios"],
        "y": 100 * table["power"],
        "line": {"color": class_colour(name)},
        "hovertemplate": "%{x:,} trios: %{y:.0f}%<extra></extra>",
        "name": "Power",
    }
    layout = {
        "xaxis": axis("Trios", rangemode="tozero"),
        "yaxis": axis("Power (%)", range=[0, 102]),
        "shapes": [rule("y", 80), rule("x", needed)],
    }
    return Chart(
        name="power",
        title=f"Power for {subject}, relative risk {risk:g}",
        method="Exact Poisson test. Power drops each time one more mutation is needed to pass the threshold.",
        about=about,
        data=[curve, line_key(f"80% or more from {needed:,.0f} trios")],
        layout=layout,
        table=table,
    )


def trios_by_risk(table: pd.DataFrame, subject: str, risk: float, needed: float, name: str, about: About) -> Chart:
    """The trios needed for 80% power against the relative risk, with a point at the chosen `risk`."""
    x = table["relative_risk"]
    y = table["trios_needed"]
    hover = "Relative risk %{x:.3g}: %{y:,} trios<extra></extra>"
    curve = {
        "type": "scatter",
        "mode": "lines",
        "x": x,
        "y": y,
        "line": {"color": class_colour(name)},
        "hovertemplate": hover,
        "name": "Trios needed",
    }
    chosen = legend_key(f"Relative risk {risk:g}: {needed:,.0f} trios", MUTED, "circle")
    chosen |= {"x": [risk], "y": [needed], "hovertemplate": hover}
    layout = {
        "xaxis": axis("Relative risk (log scale)", **log_ticks(x.min() / 1.1, x.max() * 1.1)),
        "yaxis": axis("Trios (log scale)", **log_ticks(y.min() / 1.5, y.max() * 1.5)),
    }
    return Chart(
        name="trios-needed",
        title=f"Trios needed for {subject}",
        method="The fewest trios from which the exact Poisson test keeps 80% power.",
        about=about,
        data=[curve, chosen],
        layout=layout,
        table=table,
    )


def _labels(genes: pd.Series, x: pd.Series, y: pd.Series) -> list[Spec]:
    """Of the best genes, which come first."""
    best = list(zip(genes, x, y, strict=True))[:MOST_LABELS]
    return [
        {"x": along, "y": height, "text": plain(gene, 20)} for gene, along, height in best if height > LOWEST_LABELLED
    ]


def _threshold_key(threshold: float) -> Spec:
    return line_key(p_label(np.log10(threshold), "Threshold, p ="))


def _scatter_type(points: int) -> str:
    return "scattergl" if points > MOST_SVG_POINTS else "scatter"
