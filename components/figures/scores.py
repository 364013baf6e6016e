"""Variant scores side by side."""

from collections.abc import Iterable, Mapping
from itertools import cycle

import numpy as np
import pandas as pd

from conatlas.components.blocks import About, Chart, Spec
from conatlas.components.figures.estimates import estimate_rows, rows_height
from conatlas.components.figures.marks import axis, legend_key, log_ticks, rule, whiskers
from conatlas.components.text import plain
from conatlas.components.theme import GRID, MATCHED, MUTED, PLAIN, SERIES

Colours = Mapping[str, str]  # by score
FRACTION_AXIS = {"range": [-0.01, 1.01], "nticks": 7}
DIAGONAL = {"type": "line", "x0": 0, "y0": 0, "x1": 1, "y1": 1, "line": {"color": MUTED, "width": 1, "dash": "dot"}}
INNER_LEGEND = {
    "orientation": "v",
    "yref": "paper",
    "y": 0.02,
    "yanchor": "bottom",
    "bgcolor": "#ffffff",
    "font": {"size": 12},
}
LOWER_LEFT = INNER_LEGEND | {"x": 0.01}
LOWER_RIGHT = INNER_LEGEND | {"x": 0.99, "xanchor": "right"}
UPPER_RIGHT = LOWER_RIGHT | {"y": 1, "yanchor": "top"}
LEGEND_HEIGHT = 0.3  # of the plot, about
GROUP_WIDTH = 0.7  # over which a group's points are spread
CHANCE_AUROC = 0.5


def score_colours(names: Iterable[str]) -> dict[str, str]:
    """By their order, so that a score keeps its colour through a page's figures."""
    return dict(zip(names, cycle(SERIES)))


def _with_interval(value: float, low: float, high: float) -> str:
    if np.isfinite(low):
        return f"{value:.3f} ({low:.3f} to {high:.3f})"
    return f"{value:.3f}"


def _line(x: object, y: object, name: str, colour: str, *, shape: str = "linear") -> Spec:
    line = {"color": colour, "width": 2.2, "shape": shape}
    return {"type": "scatter", "mode": "lines", "x": x, "y": y, "name": name, "line": line}


def _class_sizes(results: pd.DataFrame) -> str:
    return f"{results['positives'].iloc[0]:,} positives, {results['negatives'].iloc[0]:,} negatives."


def areas(results: pd.DataFrame, method: str, about: About) -> Chart:
    """Rows of score, subset and the AUROC with its interval. The subset "all" is the unmatched one."""
    score_number, _ = pd.factorize(results["score"])
    results = results.iloc[np.argsort(score_number, kind="stable")]
    rows = results.rename(columns={"auroc": "value", "auroc_low": "low", "auroc_high": "high", "subset": "class"})
    is_unmatched = rows["class"] == "all"
    shows_both = rows["class"].nunique() > 1
    rows["label"] = rows["score"].where(is_unmatched, "… matched")
    rows["colour"] = np.where(is_unmatched & shows_both, PLAIN, MATCHED)
    rows["note"] = [_with_interval(row.value, row.low, row.high) for row in rows.itertuples()]
    data, layout = estimate_rows(rows, "Area under the ROC curve, with 95% interval", bars=False, null=CHANCE_AUROC)
    if shows_both:
        matched_by = rows["class"][~is_unmatched].iloc[0]
        data += [legend_key("Unmatched", PLAIN, "circle"), legend_key(f"Controls {matched_by}", MATCHED, "circle")]
    layout["showlegend"] = shows_both
    title = "How well each score separates the classes"
    height = rows_height(len(rows) + 1, rows["label"])
    return Chart("auroc", title, method, about, data, layout, results, height=height, wide=True)


def roc_curves(curves: pd.DataFrame, results: pd.DataFrame, colours: Colours, subset: str, about: About) -> Chart:
    """`results` has each score's AUROC. Tied variants enter together, along a straight line."""
    auroc = results.set_index("score")["auroc"]
    data = []
    for score, curve in curves.groupby("score", sort=False):
        name = f"{plain(score, 28)}: {auroc[score]:.3f}"
        data.append(_line(np.r_[0, curve["false_positive_rate"]], np.r_[0, curve["recall"]], name, colours[score]))
    layout = {
        "xaxis": axis("False positive rate", **FRACTION_AXIS),
        "yaxis": axis("True positive rate", **FRACTION_AXIS),
        "showlegend": True,
        "legend": LOWER_RIGHT,
        "shapes": [DIAGONAL],
    }
    method = f"{_class_sizes(results)} The legend gives the area."
    return Chart(f"roc-{subset.split()[0]}", f"ROC, {subset}", method, about, data, layout, curves)


def precision_curves(curves: pd.DataFrame, results: pd.DataFrame, colours: Colours, subset: str, about: About) -> Chart:
    """Precision against recall, in steps. `results` has each score's average precision."""
    average_precision = results.set_index("score")["average_precision"]
    data = []
    for score, curve in curves.groupby("score", sort=False):
        name = f"{plain(score, 28)}: {average_precision[score]:.3f}"
        precision = np.r_[curve["precision"].iloc[0], curve["precision"]]
        data.append(_line(np.r_[0, curve["recall"]], precision, name, colours[score], shape="vh"))
    chance = curves["precision"].iloc[-1]
    layout = {
        "xaxis": axis("Recall", **FRACTION_AXIS),
        "yaxis": axis("Precision", **FRACTION_AXIS),
        "showlegend": True,
        "legend": LOWER_LEFT if chance > LEGEND_HEIGHT else UPPER_RIGHT,
        "shapes": [rule("y", chance, "dot")],
    }
    method = f"{_class_sizes(results)} The legend gives the average precision; the dotted line is chance."
    title = f"Precision and recall, {subset}"
    return Chart(f"precision-{subset.split()[0]}", title, method, about, data, layout, curves)


def by_consequence(results: pd.DataFrame, colours: Colours, method: str, about: About) -> Chart:
    """Each score's AUROC in each `subset`, under which stand its numbers of positives and negatives."""
    groups = [f"{plain(row.subset, 26)}<br>{row.positives:,} / {row.negatives:,}" for row in results.itertuples()]
    estimates = results.rename(columns={"auroc": "value", "auroc_low": "low", "auroc_high": "high"})
    data, layout = _by_group(estimates.assign(group=groups), colours, "AUROC, with 95% interval", null=CHANCE_AUROC)
    return Chart("by-consequence", "Scores within each consequence", method, about, data, layout, results, wide=True)


def effects(shown: pd.DataFrame, table: pd.DataFrame, colours: Colours, method: str, about: About) -> Chart:
    """Each score's correlation in each element. `shown` are the rows to draw; the whole `table` is exported."""
    estimates = shown.assign(group=shown["element"].map(plain), value=shown["r"])
    data, layout = _by_group(estimates, colours, "Spearman's ρ, 95% interval", null=0)
    return Chart("effects", "Correlation with the size of the effect", method, about, data, layout, table, wide=True)


def effects_within(
    shown: pd.DataFrame, table: pd.DataFrame, colours: Colours, method: str, about: About, *, segments_of: str
) -> Chart:
    """As `effects`, for the other scores within the segments where one is constant."""
    estimates = shown.assign(
        group=shown["element"].map(plain), value=shown["within_r"], low=shown["within_low"], high=shown["within_high"]
    )
    others = {score: colour for score, colour in colours.items() if score != segments_of}
    data, layout = _by_group(estimates, others, "Correlation of ranks, 95% interval", null=0)
    title = f"Within segments of one {segments_of} score"
    return Chart("effects-within", title, method, about, data, layout, table, wide=True)


def _by_group(estimates: pd.DataFrame, colours: Colours, measure: str, *, null: float) -> tuple[list[Spec], Spec]:
    """The scores side by side within each group. Rows of group (as markup), score, value, low and high."""
    group_number, groups = pd.factorize(estimates["group"])
    data = []
    for number, (score, colour) in enumerate(colours.items()):
        is_score = (estimates["score"] == score).to_numpy()
        rows = estimates[is_score]
        shift = GROUP_WIDTH * ((number + 0.5) / len(colours) - 0.5)
        points = {
            "x": group_number[is_score] + shift,
            "y": rows["value"],
            "error_y": whiskers(rows["value"], rows["low"], rows["high"], colour),
            "hoverinfo": "name+y",
        }
        data.append(legend_key(plain(score, 32), colour, "circle") | points)
    dividers = [rule("x", number + 0.5, "solid", GRID) for number in range(len(groups) - 1)]
    layout = {
        "xaxis": {
            "tickvals": np.arange(len(groups)),
            "ticktext": groups,
            "range": [-0.5, len(groups) - 0.5],
            "tickfont": {"size": 12},
        },
        "yaxis": axis(measure),
        "shapes": [rule("y", null), *dividers],
        "showlegend": True,
    }
    return data, layout


def enrichments(table: pd.DataFrame, colours: Colours, method: str, about: About) -> Chart:
    """Fold against threshold, the strictest on the right. One that no positive reaches has no place on a log axis."""
    shown = table[table["covered"] > 0]
    data = []
    for score, rows in shown.groupby("score", sort=False):
        name = f"{plain(score, 28)} ({rows['background'].iloc[0]})"
        marks = {
            "mode": "lines+markers",
            "error_y": whiskers(rows["enrichment"], rows["low"], rows["high"], colours[score]),
            "text": [
                f"At least {row.threshold:.4g}: {row.covered:,} of {row.positives:,}" for row in rows.itertuples()
            ],
        }
        data.append(_line(100 * rows["background_share"], rows["enrichment"], name, colours[score]) | marks)
    x_ticks = log_ticks(100 * table["background_share"].min() / 1.3, 130 * table["background_share"].max())
    x_ticks["range"] = x_ticks["range"][::-1]
    lowest = np.min(shown["low"].to_numpy(), initial=1)
    highest = np.max(shown["high"].to_numpy(), initial=1)
    layout = {
        "xaxis": axis("% of the background at or above the threshold", **x_ticks),
        "yaxis": axis("Fold enrichment of the positives", **log_ticks(lowest / 1.2, 1.2 * highest)),
        "shapes": [rule("y", 1)],
        "showlegend": True,
    }
    return Chart("thresholds", "Enrichment by threshold", method, about, data, layout, table, height=440, wide=True)


def coverage(curves: pd.DataFrame, colours: Colours, method: str, about: About) -> Chart:
    """The fraction of the elements' bases that reach each score, against that of the background's."""
    data = []
    for score, curve in curves.groupby("score", sort=False):
        name = f"{plain(score, 36)}: area {curve['area'].iloc[0]:.3f}"
        data.append(_line(np.r_[0, curve["background"]], np.r_[0, curve["elements"]], name, colours[score]))
    layout = {
        "xaxis": axis("Share of the background's bases at or above a score", **FRACTION_AXIS),
        "yaxis": axis("Share of the elements' bases", **FRACTION_AXIS),
        "shapes": [DIAGONAL],
        "showlegend": True,
        "legend": LOWER_RIGHT,
    }
    return Chart("coverage", "Coverage of the elements", method, about, data, layout, curves)


def segment_lengths(curves: pd.DataFrame, colours: Colours, about: About) -> Chart:
    """Rows of score, length, and `share`: the fraction of bases in segments at least that long."""
    left_edge = 0.8  # a little below the shortest length there can be
    data = []
    for score, curve in curves.groupby("score", sort=False):
        length = np.r_[left_edge, curve["length"]]
        data.append(_line(length, np.r_[1, curve["share"]], plain(score, 36), colours[score], shape="vh"))
    layout = {
        "xaxis": axis("Segment length in bases", **log_ticks(left_edge, 1.3 * curves["length"].max() + 10)),
        "yaxis": axis("Share of bases in segments this long", **FRACTION_AXIS),
        "shapes": [rule("y", 0.5, "dot")],
        "showlegend": True,
    }
    method = "A segment is a run of touching bases with one score. Each curve crosses the dotted line at its N50."
    return Chart("blockiness", "Blockiness: how far a score stays the same", method, about, data, layout, curves)
