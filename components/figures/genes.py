"""Figures of the per-gene tests."""

import numpy as np
import pandas as pd

from conatlas.components import text
from conatlas.components.blocks import About, Chart, Spec
from conatlas.components.figures.estimates import rows_height
from conatlas.components.figures.marks import axis, key, line_key, log_ticks, rule
from conatlas.components.text import p_label, plain
from conatlas.components.theme import GRID, HIGHLIGHT, INK, MUTED, NULL, class_colour, class_name, class_phrase

MINUS_LOG_P = "−log<sub>10</sub> p"
MOST_LABELS = 25


def _labels(genes: pd.Series, x: pd.Series, y: pd.Series) -> list[Spec]:
    best = list(zip(genes, x, y, strict=True))[:MOST_LABELS]
    return [{"x": at, "y": height, "text": plain(gene, 20)} for gene, at, height in best if height > 3.5]


def _threshold_key(threshold: float) -> Spec:
    return line_key(p_label(np.log10(threshold), "Threshold, p ="))


def manhattan(hits: pd.DataFrame, order: pd.DataFrame, name: str, threshold: float, about: About, test: str) -> Chart:
    """`hits` are one class's rows of the per-gene table, best first; `order` places every modelled gene."""
    x, y = hits["gene"].map(order["rank"]), -hits["log10_p"]
    data: list[Spec] = []
    for estimated, own in hits.groupby("estimated_rate"):
        marker = {"color": class_colour(name), "symbol": "diamond-open" if estimated else "circle", "opacity": 0.85}
        data.append(
            {
                "type": "scattergl" if len(own) > 2000 else "scatter",
                "mode": "markers",
                "name": "Estimated rate" if estimated else "Gene",
                "x": x[own.index],
                "y": y[own.index],
                "marker": marker | {"size": np.where(own["significant"], 8, 5), "line": {"width": int(estimated)}},
                "text": [plain(gene) for gene in own["gene"]],
                "customdata": own[["observed", "expected", "syn_observed", "syn_expected"]],
                "hovertemplate": "<b>%{text}</b><br>%{customdata[0]} observed, %{customdata[1]:.3g} expected<br>"
                "Synonymous: %{customdata[2]} observed, %{customdata[3]:.3g} expected<br>"
                f"{MINUS_LOG_P} = %{{y:.2f}}<extra></extra>",
            }
        )
    if (doubtful := hits["significant"] & hits["syn_excess"]).any():
        crosses = key("Synonymous excess too", INK, "x-thin") | {
            "x": x[doubtful],
            "y": y[doubtful],
            "hoverinfo": "skip",
        }
        data.append(crosses | {"marker": {"symbol": "x-thin", "size": 8, "line": {"color": INK, "width": 1.5}}})
    spans = order.groupby("chrom")["rank"].agg(["min", "max"]).sort_values("min")
    stripes = [
        {"type": "rect", "x0": first, "x1": last, "yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
        | {"fillcolor": GRID, "opacity": 0.6, "line": {"width": 0}}
        for first, last in spans.to_numpy()[1::2]
    ]
    named = spans[~spans.index.isin(["13", "15", "18", "20", "21", "22", "Y", "MT", "?"])]
    line = -np.log10(threshold)
    layout = {
        "xaxis": axis("Genes in order along the chromosomes", tickvals=named.mean(axis=1), ticktext=named.index)
        | {"range": [-0.01 * len(order), 1.01 * len(order)], "tickangle": 0, "tickfont": {"size": 11}, "ticks": ""},
        "yaxis": axis(MINUS_LOG_P, range=[0, 1.14 * max(line, *y.head(1), 0)], showgrid=False),
        "shapes": [*stripes, rule("y", line)],
        "showlegend": True,
    }
    return Chart(
        f"genes-{name}",
        f"Genes with de novo {class_phrase(name)} mutations",
        f"{test}, upper tail. {len(hits):,} of {len(order):,} modelled genes were hit; "
        f"{hits['significant'].sum():,} pass the threshold.",
        about,
        [*data, _threshold_key(threshold)],
        layout,
        hits[["gene", "class", "observed", "expected", "log10_p", "estimated_rate", "syn_observed", "syn_expected"]],
        labels=_labels(hits["gene"], x, y),
    )


def quantile_plot(table: pd.DataFrame, name: str, about: About) -> Chart:
    x, y = -table["null_log10"], -table["log10_p"]
    # The band is smooth, so a few hundred points draw it.
    band = table.iloc[np.unique(np.geomspace(1, len(table), 200).astype(int)) - 1]
    along, upper, lower = (-band[column].to_numpy() for column in ("null_log10", "null_log10_low", "null_log10_high"))
    data: list[Spec] = [
        {"type": "scatter", "x": np.r_[along, along[::-1]], "y": np.r_[upper, lower[::-1]], "name": "95% band"}
        | {"mode": "none", "fill": "toself", "fillcolor": GRID, "hoverinfo": "skip"},
        line_key("Null") | {"x": [0, x.max()], "y": [0, x.max()], "hoverinfo": "skip"},
        {"type": "scattergl" if len(table) > 2000 else "scatter", "mode": "markers", "name": "Gene", "x": x, "y": y}
        | {"marker": {"color": class_colour(name), "size": 6}, "text": [plain(gene) for gene in table["gene"]]}
        | {"hovertemplate": "<b>%{text}</b><br>%{y:.2f} observed, %{x:.2f} expected<extra></extra>"},
    ]
    layout = {
        "xaxis": axis(f"Expected {MINUS_LOG_P}", range=[0, 1.15 * x.max() + 0.1]),
        "yaxis": axis(f"Observed {MINUS_LOG_P}", range=[0, 1.14 * max(y.max(), upper.max()) + 0.1]),
    }
    method = (
        f"{len(table):,} genes hit. Expected values come from every modelled gene's own Poisson distribution, "
        "since p-values of small counts are not uniform."
    )
    title = f"QQ plot of the per-gene {class_phrase(name)} tests"
    return Chart(f"qq-{name}", title, method, about, data, layout, table, labels=_labels(table["gene"], x, y)[:8])


def moves(table: pd.DataFrame, rates: str, other: str, threshold: float, about: About) -> Chart:
    y = np.arange(len(table))
    here, there = -table["log10_p"], -table["other_log10_p"]
    gap = np.full(len(y), np.nan)
    hover = {"hovertemplate": f"{MINUS_LOG_P} = %{{x:.2f}}<extra></extra>"}
    data: list[Spec] = [
        {"type": "scatter", "mode": "lines", "x": np.c_[here, there, gap].ravel(), "y": np.c_[y, y, gap].ravel()}
        | {"line": {"color": NULL, "width": 3}, "showlegend": False, "hoverinfo": "skip"},
        key(plain(other), HIGHLIGHT, "diamond") | {"x": there, "y": y} | hover,
        key(plain(rates), INK, "circle-open") | {"x": here, "y": y} | hover,
        _threshold_key(threshold),
    ]
    ticks = [
        f"{plain(row['gene'], 20)}, {plain(class_phrase(row['class']), 20)}"
        + " *" * bool(pd.isna(row["other_log10_p"]))
        for _, row in table.iterrows()
    ]
    layout = {
        "xaxis": axis(MINUS_LOG_P, rangemode="tozero", showgrid=True),
        "yaxis": {"tickvals": y, "ticktext": ticks, "range": [len(y) - 0.4, -0.6], "showgrid": False},
        "shapes": [rule("x", -np.log10(threshold))],
    }
    method = "Each of the best genes in its best class." + f" * No rate in {other}." * bool(there.isna().any())
    title = "Top genes under another rate table"
    return Chart("rate-tables", title, method, about, data, layout, table, rows_height(len(y) + 1), wide=True)


def multi_hit(table: pd.DataFrame, null: pd.DataFrame, name: str, about: About, drawn: str) -> Chart:
    row, own = table[table["class"] == name].iloc[0], null[null["class"] == name]
    observed = f"Observed: {row['observed']:,}; " + p_label(row["log10_p"], "p <" if row["p_is_bound"] else "p =")
    bars = {"type": "bar", "x": own["genes"], "y": own["probability"], "marker": {"color": NULL}}
    bars |= {
        "name": f"By chance: mean {text.amount(row['expected'])}",
        "hovertemplate": "%{x}: %{y:.3g}<extra></extra>",
    }
    top = 1.05 * own["probability"].max()
    mark = {"x": [row["observed"]] * 2, "y": [0, top], "line": {"color": class_colour(name), "width": 3}}
    first, last = min(own["genes"].min(), row["observed"]), max(own["genes"].max(), row["observed"])
    pad = 0.7 + 0.03 * (last - first)
    layout = {
        "xaxis": axis("Genes with two or more mutations", range=[first - pad, last + pad])
        | ({"dtick": 1} if last - first < 10 else {}),
        "yaxis": axis("Probability", range=[0, top]),
        "bargap": 0.1 if last - first < 100 else 0,
    }
    return Chart(
        f"multi-hit-{name}",
        f"{class_name(name)}: genes hit more than once",
        f"Exact null for {row['draws']:,} mutations (as many as {drawn}) that pick genes by their rate; upper tail.",
        about,
        [bars, line_key(observed) | mark | {"hoverinfo": "skip"}],
        layout,
        own.assign(observed=row["observed"]),
        300,
    )


def power_by_trios(table: pd.DataFrame, subject: str, risk: float, needed: float, name: str, about: About) -> Chart:
    curve = {"type": "scatter", "mode": "lines", "x": table["trios"], "y": 100 * table["power"]}
    curve |= {"line": {"color": class_colour(name)}, "hovertemplate": "%{x:,} trios: %{y:.0f}%<extra></extra>"}
    return Chart(
        "power",
        f"Power for {subject}, relative risk {risk:g}",
        "Exact Poisson test. Power drops each time one more mutation is needed to pass the threshold.",
        about,
        [curve | {"name": "Power"}, line_key(f"80% or more from {needed:,.0f} trios")],
        {
            "xaxis": axis("Trios", rangemode="tozero"),
            "yaxis": axis("Power (%)", range=[0, 102]),
            "shapes": [rule("y", 80), rule("x", needed)],
        },
        table,
    )


def trios_by_risk(table: pd.DataFrame, subject: str, risk: float, needed: float, name: str, about: About) -> Chart:
    x, y = table["relative_risk"], table["trios_needed"]
    hover = {"hovertemplate": "Relative risk %{x:.3g}: %{y:,} trios<extra></extra>"}
    curve = {"type": "scatter", "mode": "lines", "x": x, "y": y, "line": {"color": class_colour(name)}}
    chosen = key(f"Relative risk {risk:g}: {needed:,.0f} trios", MUTED, "circle") | {"x": [risk], "y": [needed]}
    return Chart(
        "trios-needed",
        f"Trios needed for {subject}",
        "The fewest trios from which the exact Poisson test keeps 80% power.",
        about,
        [curve | hover | {"name": "Trios needed"}, chosen | hover],
        {
            "xaxis": axis("Relative risk (log scale)", **log_ticks(x.min() / 1.1, x.max() * 1.1)),
            "yaxis": axis("Trios (log scale)", **log_ticks(y.min() / 1.5, y.max() * 1.5)),
        },
        table,
    )
