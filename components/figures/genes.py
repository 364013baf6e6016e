"""Figures of the per-gene tests."""

import numpy as np
import pandas as pd

from conatlas.components import text
from conatlas.components.blocks import About, Chart
from conatlas.components.figures.estimates import rows_height
from conatlas.components.figures.manhattan import HIGHEST, LOWEST_LABELLED, MINUS_LOG_P, gene_points, threshold_key
from conatlas.components.figures.marks import axis, legend_key, line_key, log_ticks, rule
from conatlas.components.text import p_label, plain
from conatlas.components.theme import GRID, HIGHLIGHT, INK, MUTED, NULL, class_colour, class_name, class_phrase

MOST_QQ_LABELS = 8
BAND_POINTS = 200  # the band is smooth, so these few draw it


def quantile_plot(table: pd.DataFrame, name: str, about: About) -> Chart:
    """The hit genes' p-values for the class `name`, best first, against those of the same rank under the null."""
    method = (
        f"{len(table):,} genes hit. Expected values come from every modelled gene's own Poisson distribution, "
        "since p-values of small counts are not uniform."
    )
    title = f"QQ plot of the per-gene {class_phrase(name)} tests"
    return _quantile_plot(table, f"qq-{name}", title, colour=class_colour(name), about=about, method=method)


def joint_quantile_plot(table: pd.DataFrame, *, about: About, method: str) -> Chart:
    """The same for the one test of each gene, run on the synonymous mutations."""
    title = "QQ plot of the gene test on synonymous mutations"
    return _quantile_plot(table, "qq-genes-syn", title, colour=class_colour("syn"), about=about, method=method)


def _quantile_plot(table: pd.DataFrame, name: str, title: str, *, colour: str, about: About, method: str) -> Chart:
    placed = table.assign(x=-table["null_log10"], y=_capped(table["log10_p"]))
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
    end = placed["x"].max()
    diagonal = line_key("Null") | {"x": [0, end], "y": [0, end], "hoverinfo": "skip"}
    points = gene_points(placed, "Gene", {"color": colour, "size": 6})
    layout = {
        "xaxis": axis(f"Expected {MINUS_LOG_P}", range=[0, 1.15 * end + 0.1]),
        "yaxis": axis(
            f"Observed {_capped_title(placed['y'])}", range=[0, 1.14 * max(placed["y"].max(), upper.max()) + 0.1]
        ),
    }
    is_above_band = table["log10_p"] < table["null_log10_low"]
    best = placed[is_above_band & (placed["y"] > LOWEST_LABELLED)].head(MOST_QQ_LABELS)
    return Chart(
        name=name,
        title=title,
        method=method,
        about=about,
        data=[band, diagonal, points],
        layout=layout,
        table=table,
        labels=[{"x": row.x, "y": row.y, "text": plain(row.gene, 20)} for row in best.itertuples()],
    )


def _capped(log10_p: pd.Series) -> pd.Series:
    """−log10 p, as far as p is not written as a bound."""
    return (-log10_p).clip(upper=HIGHEST)


def _capped_title(*heights: pd.Series) -> str:
    is_capped = any(values.max() == HIGHEST for values in heights)
    return f"{MINUS_LOG_P}, capped at {HIGHEST}" if is_capped else MINUS_LOG_P


def rate_table_comparison(table: pd.DataFrame, rates: str, other: str, threshold: float, about: About) -> Chart:
    """How the best genes' p-values move between two rate tables, whose titles are `rates` and `other`."""
    y = np.arange(len(table))
    x = _capped(table["log10_p"])
    other_x = _capped(table["other_log10_p"])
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
        threshold_key(threshold),
    ]
    ticks = [_gene_and_class(row) for _, row in table.iterrows()]
    layout = {
        "xaxis": axis(_capped_title(x, other_x), rangemode="tozero", showgrid=True),
        "yaxis": {"tickvals": y, "ticktext": ticks, "range": [len(y) - 0.4, -0.6], "showgrid": False},
        "shapes": [rule("x", -np.log10(threshold))],
    }
    method = "The test of one class: each of the best genes in its best class."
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
    verdict = p_label(row["log10_p"], "p <" if row["p_is_bound"] else "p =")
    if observed == 0 or observed < row["expected"]:
        verdict = "no excess of this count"  # a p near 1 would be read as a cohort without signal
    observed_line = line_key(f"Observed: {observed:,}; {verdict}") | {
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
        f"Exact null for {row['draws']:,} mutations (as many as {drawn}) that pick genes by their rate; upper tail. "
        "Strong genes lower this count, since each counts once however often it is hit. It cannot rule them out."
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
        method=f"{_power_test(name)} Power drops each time one more mutation is needed to pass the threshold.",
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
        method=f"{_power_test(name)} The fewest trios from which it keeps 80% power.",
        about=about,
        data=[curve, chosen],
        layout=layout,
        table=table,
    )


def _power_test(name: str) -> str:
    return f"For the exact Poisson test of {class_phrase(name)} mutations alone, not the one test of each gene."
