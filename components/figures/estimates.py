"""Estimates with intervals, one to a row: the form of most de novo figures."""

import textwrap
from collections.abc import Iterable

import numpy as np
import pandas as pd

from conatlas.components.blocks import Spec
from conatlas.components.figures.marks import axis, legend_key, log_ticks, rule, whiskers
from conatlas.components.text import plain
from conatlas.components.theme import INK, class_colour, class_name

LINE_LENGTH = 55  # characters of a label
LONGEST_LABEL = 200


def estimate_rows(
    rows: pd.DataFrame,
    title: str,
    null: float | None = 1.0,
    level: int = 95,
    also: pd.Series | None = None,
    *,
    bars: bool,
) -> tuple[list[Spec], Spec]:
    """Traces and layout for rows of label, class, value, low, high and note (markup, written on the right).

    A column `colour` overrides the class's. A line is drawn at `null`, and `level` is the intervals' in percent.
    Bars start at 0. Points go on a logarithmic axis when they are ratios. An interval that runs off the axis ends in
    an arrowhead. The axis makes room for the values in `also`.
    """
    rows = rows.assign(y=np.arange(len(rows)))
    log = not bars and null == 1
    left, right = _axis_range(rows, null, also, bars=bars, log=log)
    data = [
        _class_trace(name, of_class, left, right, level, bars=bars)
        for name, of_class in rows.groupby("class", sort=False)
    ]
    data += _arrowheads(rows, left, right)
    # An axis is drawn only if a trace uses it.
    data.append(legend_key("", INK) | {"yaxis": "y2", "showlegend": False})

    scale = log_ticks(left, right) if log else {"range": [left, right]}
    row_axis = {"range": [len(rows) - 0.4, -0.6], "tickvals": rows["y"], "showgrid": False, "fixedrange": True}
    layout = {
        "xaxis": axis(title, showgrid=True, **scale),
        "yaxis": row_axis | {"ticktext": [_wrapped(label) for label in rows["label"]]},
        "yaxis2": {
            **row_axis,
            "ticktext": rows["note"],
            "overlaying": "y",
            "side": "right",
            "showline": False,
            "ticks": "",
            "tickmode": "array",
            "tickfont": {"size": 13},
            "ticklabelstandoff": 10,
        },
        "barmode": "overlay",
        "shapes": [] if null is None else [rule("x", null)],
        "showlegend": False,
    }
    return data, layout


def class_keys(classes: pd.Series) -> list[Spec]:
    """A legend entry for each class that occurs."""
    return [legend_key(plain(class_name(name)), class_colour(name), "circle") for name in classes.unique()]


def rows_height(rows: int, labels: Iterable[str] = ()) -> int:
    """A chart's height in pixels. Every row is taller if any of the `labels` takes two lines."""
    any_wrapped = any(len(label) > LINE_LENGTH + 1 for label in labels)
    row_height = 36 if any_wrapped else 25
    return max(300, 90 + row_height * rows)


def _axis_range(
    rows: pd.DataFrame, null: float | None, also: pd.Series | None, *, bars: bool, log: bool
) -> tuple[float, float]:
    values = pd.concat([rows["value"], rows["low"], rows["high"], pd.Series([null], dtype=float), also])
    values = values[np.isfinite(values)]
    if log:
        positive = values[values > 0]
        return positive.min() / 1.25, positive.max() * 1.25
    if bars:
        # One wide interval must not flatten every bar.
        longest_bar = max(rows["value"].fillna(0).max(), 1)
        return 0.0, 1.05 * min(values.max(), 3 * longest_bar)
    pad = 0.08 * (values.max() - values.min()) + 0.01
    return values.min() - pad, values.max() + pad


def _class_trace(name: str, rows: pd.DataFrame, left: float, right: float, level: int, *, bars: bool) -> Spec:
    value, low, high = (rows[column].clip(left, right) for column in ("value", "low", "high"))
    colour = rows["colour"].iloc[0] if "colour" in rows else class_colour(name)
    trace = {
        "x": value,
        "y": rows["y"],
        "showlegend": False,
        "error_x": whiskers(value, low, high, INK if bars else colour),
        "hoverinfo": "text",
        "hovertext": [
            f"{plain(row.label, 120)}<br>"
            f"{row.value:.3g} ({level}% interval {row.low:.3g} to {row.high:.3g})<br>{row.note}"
            for row in rows.itertuples()
        ],
    }
    if bars:
        return trace | {"type": "bar", "orientation": "h", "width": 0.66, "marker": {"color": colour}}
    # A ratio of 0 or infinity has no place on the axis, so only its interval is drawn.
    marker = {"color": colour, "size": np.where(value == rows["value"], 10, 0), "opacity": 1}
    return trace | {"type": "scatter", "mode": "markers", "marker": marker}


def _arrowheads(rows: pd.DataFrame, left: float, right: float) -> list[Spec]:
    traces = []
    for side, edge, beyond in (("right", right, rows["high"] > right), ("left", left, rows["low"] < left)):
        if beyond.any():
            points = {"x": [edge] * int(beyond.sum()), "y": rows["y"][beyond], "cliponaxis": False}
            traces.append(legend_key("", INK, f"triangle-{side}") | points | {"showlegend": False, "hoverinfo": "skip"})
    return traces


def _wrapped(label: str) -> str:
    """On two lines at most."""
    shown = label[:LONGEST_LABEL]
    width = LINE_LENGTH
    while len(textwrap.wrap(shown, width)) > 2:
        width += 4
    if len(label) > LONGEST_LABEL:
        shown += "…"
    return "<br>".join(plain(line, LONGEST_LABEL) for line in textwrap.wrap(shown, width + 1))
