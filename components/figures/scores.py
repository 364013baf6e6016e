"""Variant scores side by side."""

from collections.abc import Iterable, Mapping
from itertools import cycle

import numpy as np
import pandas as pd

from conatlas.components.blocks import About, Chart, Spec
from conatlas.components.figures.estimates import estimate_rows, rows_height
from conatlas.components.figures.marks import axis, key, log_ticks, rule, whiskers
from conatlas.components.text import plain
from conatlas.components.theme import MATCHED, MUTED, PLAIN, SERIES

Colours = Mapping[str, str]
SHARE = {"range": [-0.01, 1.01], "dtick": 0.2}
DIAGONAL = {"type": "line", "x0": 0, "y0": 0, "x1": 1, "y1": 1, "line": {"color": MUTED, "width": 1, "dash": "dot"}}
CORNER = {"orientation": "v", "yref": "paper", "y": 0.02, "yanchor": "bottom", "bgcolor": "#ffffff"}
CORNER |= {"font": {"size": 12}}


def score_colours(names: Iterable[str]) -> dict[str, str]:
    return dict(zip(names, cycle(SERIES)))


def _interval(value: float, low: float, high: float) -> str:
    return f"{value:.3f}" + f" ({low:.3f} to {high:.3f})" * bool(np.isfinite(low))


def areas(table: pd.DataFrame, method: str, about: About) -> Chart:
    """Rows of score, subset and the AUROC with its interval. The subset "all" is the unmatched one."""
    table = table.iloc[np.argsort(pd.factorize(table["score"])[0], kind="stable")]
    rows = table.rename(columns={"auroc": "value", "auroc_low": "low", "auroc_high": "high", "subset": "class"})
    unmatched, both = rows["class"] == "all", rows["class"].nunique() > 1
    rows["label"] = rows["score"].where(unmatched, "… matched")
    rows["colour"] = np.where(unmatched & both, PLAIN, MATCHED)
    rows["note"] = [_interval(row.value, row.low, row.high) for row in rows.itertuples()]
    data, layout = estimate_rows(rows, "Area under the ROC curve, with 95% interval", bars=False, null=0.5)
    if both:
        data += [
            key("Unmatched", PLAIN, "circle"),
            key(f"Controls {rows['class'][~unmatched].iloc[0]}", MATCHED, "circle"),
        ]
    title, layout = "How well each score separates the classes", layout | {"showlegend": both}
    return Chart("auroc", title, method, about, data, layout, table, rows_height(len(rows) + 1, rows["label"]), True)


def _line(x: object, y: object, name: str, colour: str, shape: str = "linear") -> Spec:
    line = {"color": colour, "width": 2.2, "shape": shape}
    return {"type": "scatter", "mode": "lines", "x": x, "y": y, "name": name, "line": line}


def roc_curves(curves: pd.DataFrame, found: pd.DataFrame, colours: Colours, what: str, about: About) -> Chart:
    """`found` has each score's AUROC. Tied variants enter together, along a straight line."""
    data = [
        _line(np.r_[0, own["false_positive_rate"]], np.r_[0, own["recall"]], name, colours[score])
        for score, own in curves.groupby("score", sort=False)
        for name in [f"{plain(score, 28)}: {found.set_index('score')['auroc'][score]:.3f}"]
    ]
    layout: Spec = {"xaxis": axis("False positive rate", **SHARE), "yaxis": axis("True positive rate", **SHARE)}
    layout |= {"showlegend": True, "legend": CORNER | {"x": 0.99, "xanchor": "right"}, "shapes": [DIAGONAL]}
    method = f"{_sizes(found)} The legend gives the area."
    return Chart(f"roc-{what.split()[0]}", f"ROC, {what}", method, about, data, layout, curves)


def precision_curves(curves: pd.DataFrame, found: pd.DataFrame, colours: Colours, what: str, about: About) -> Chart:
    data = [
        _line(np.r_[0, own["recall"]], np.r_[own["precision"].iloc[0], own["precision"]], name, colours[score], "vh")
        for score, own in curves.groupby("score", sort=False)
        for name in [f"{plain(score, 28)}: {found.set_index('score')['average_precision'][score]:.3f}"]
    ]
    chance = curves["precision"].iloc[-1]
    corner = CORNER | ({"x": 0.01} if chance > 0.3 else {"x": 0.99, "xanchor": "right", "y": 1, "yanchor": "top"})
    layout = {"xaxis": axis("Recall", **SHARE), "yaxis": axis("Precision", **SHARE), "showlegend": True}
    layout |= {"legend": corner, "shapes": [rule("y", chance, "dot")]}
    method = f"{_sizes(found)} The legend gives the average precision; the dotted line is chance."
    return Chart(f"precision-{what.split()[0]}", f"Precision and recall, {what}", method, about, data, layout, curves)


def _sizes(found: pd.DataFrame) -> str:
    return f"{found['positives'].iloc[0]:,} positives, {found['negatives'].iloc[0]:,} negatives."


def by_group(
    table: pd.DataFrame, columns: list[str], colours: Colours, title: str, null: float
) -> tuple[list[Spec], Spec]:
    """Each score's estimate in each group. `columns` are the group's markup, the value and the interval's ends."""
    group, *ends = columns
    places, groups = pd.factorize(table[group])
    data = []
    for number, (score, colour) in enumerate(colours.items()):
        own = (table["score"] == score).to_numpy()
        value, low, high = (table[name][own] for name in ends)
        x = places[own] + 0.7 * ((number + 0.5) / len(colours) - 0.5)
        points = {"x": x, "y": value, "error_y": whiskers(value, low, high, colour), "hoverinfo": "name+y"}
        data.append(key(plain(score, 32), colour, "circle") | points)
    ticks = {"tickvals": np.arange(len(groups)), "ticktext": groups, "range": [-0.5, len(groups) - 0.5]}
    lines = [rule("x", at + 0.5, "solid", "#e8ebef") for at in range(len(groups) - 1)]
    layout = {"xaxis": ticks | {"tickfont": {"size": 12}}, "yaxis": axis(title), "shapes": [rule("y", null), *lines]}
    return data, layout | {"showlegend": True}


def enrichments(table: pd.DataFrame, colours: Colours, method: str, about: About) -> Chart:
    shown, data = table[table["covered"] > 0], []
    for score, own in shown.groupby("score", sort=False):
        hover = [f"At least {row.threshold:.4g}: {row.covered:,} of {row.positives:,}" for row in own.itertuples()]
        name, colour = f"{plain(score, 28)} ({own['background'].iloc[0]})", colours[score]
        marks = {"mode": "lines+markers", "error_y": whiskers(own["enrichment"], own["low"], own["high"], colour)}
        data.append(_line(100 * own["background_share"], own["enrichment"], name, colour) | marks | {"text": hover})
    x = log_ticks(100 * table["background_share"].min() / 1.3, 130 * table["background_share"].max())
    y = log_ticks(np.min(shown["low"].to_numpy(), initial=1) / 1.2, 1.2 * np.max(shown["high"].to_numpy(), initial=1))
    layout = {
        "xaxis": axis("% of the background at or above the threshold", **x | {"range": x["range"][::-1]}),
        "yaxis": axis("Fold enrichment of the positives", **y),
        "shapes": [rule("y", 1)],
        "showlegend": True,
    }
    return Chart("thresholds", "Enrichment by threshold", method, about, data, layout, table, 440, True)


def coverage(table: pd.DataFrame, colours: Colours, method: str, about: About) -> Chart:
    data = [
        _line(np.r_[0, own["background"]], np.r_[0, own["elements"]], name, colours[score])
        for score, own in table.groupby("score", sort=False)
        for name in [f"{plain(score, 36)}: area {own['area'].iloc[0]:.3f}"]
    ]
    layout = {
        "xaxis": axis("Share of the background's bases at or above a score", **SHARE),
        "yaxis": axis("Share of the elements' bases", **SHARE),
        "shapes": [DIAGONAL],
        "showlegend": True,
        "legend": CORNER | {"x": 0.99, "xanchor": "right"},
    }
    return Chart("coverage", "Coverage of the elements", method, about, data, layout, table)


def segment_lengths(table: pd.DataFrame, colours: Colours, about: About) -> Chart:
    """Rows of score, length, and the share of bases in segments at least that long."""
    data = [
        _line(np.r_[0.8, own["length"]], np.r_[1, own["share"]], plain(score, 36), colours[score], "vh")
        for score, own in table.groupby("score", sort=False)
    ]
    layout = {
        "xaxis": axis("Segment length in bases", **log_ticks(0.8, 1.3 * table["length"].max() + 10)),
        "yaxis": axis("Share of bases in segments this long", **SHARE),
        "shapes": [rule("y", 0.5, "dot")],
        "showlegend": True,
    }
    method = "A segment is a run of touching bases with one score. Each curve crosses the dotted line at its N50."
    return Chart("blockiness", "Blockiness", method, about, data, layout, table)
