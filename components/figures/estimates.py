"""Estimates with intervals, one to a row: the form of most de novo figures."""

import textwrap
from collections.abc import Iterable

import numpy as np
import pandas as pd

from conatlas.components.blocks import Spec
from conatlas.components.figures.marks import axis, key, log_ticks, rule, whiskers
from conatlas.components.text import plain
from conatlas.components.theme import INK, class_colour, class_name

LINE, LONGEST = 55, 200  # letters of a label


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

    A column `colour` overrides the class's. Bars start at 0.
    Points go on a logarithmic axis when they are ratios. An interval that runs off the axis
    ends in an arrowhead. The axis makes room for the values in `also`.
    """
    rows = rows.assign(y=np.arange(len(rows)))
    log = not bars and null == 1
    ends = pd.concat([rows["value"], rows["low"], rows["high"], pd.Series([null], dtype=float), also])
    ends = ends[np.isfinite(ends) & ((ends > 0) | (not log))]
    if log:
        left, right = ends.min() / 1.25, ends.max() * 1.25
    elif bars:
        # One wide interval must not flatten every bar.
        left, right = 0.0, 1.05 * min(ends.max(), 3 * max(rows["value"].fillna(0).max(), 1))
    else:
        pad = 0.08 * (ends.max() - ends.min()) + 0.01
        left, right = ends.min() - pad, ends.max() + pad
    data: list[Spec] = []
    for name, own in rows.groupby("class", sort=False):
        value, low, high = (own[end].clip(left, right) for end in ("value", "low", "high"))
        colour = own["colour"].iloc[0] if "colour" in own else class_colour(name)
        trace = {
            "x": value,
            "y": own["y"],
            "showlegend": False,
            "error_x": whiskers(value, low, high, INK if bars else colour),
            "hoverinfo": "text",
            "hovertext": [
                f"{plain(r.label, 120)}<br>{r.value:.3g} ({level}% interval {r.low:.3g} to {r.high:.3g})<br>{r.note}"
                for r in own.itertuples()
            ],
        }
        if bars:
            data.append(trace | {"type": "bar", "orientation": "h", "width": 0.66, "marker": {"color": colour}})
        else:
            # A ratio of 0 or infinity has no place on the axis, so only its interval is drawn.
            marker = {"color": colour, "size": np.where(value == own["value"], 10, 0), "opacity": 1}
            data.append(trace | {"type": "scatter", "mode": "markers", "marker": marker})
    for beyond, edge, side in ((rows["high"] > right, right, "right"), (rows["low"] < left, left, "left")):
        if beyond.any():
            points = {"x": [edge] * int(beyond.sum()), "y": rows["y"][beyond], "cliponaxis": False}
            data.append(key("", INK, f"triangle-{side}") | points | {"showlegend": False, "hoverinfo": "skip"})
    # An axis is drawn only if a trace uses it.
    data.append(key("", INK) | {"yaxis": "y2", "showlegend": False})

    shared = {"range": [len(rows) - 0.4, -0.6], "tickvals": rows["y"], "showgrid": False, "fixedrange": True}
    layout = {
        "xaxis": axis(title, showgrid=True, **(log_ticks(left, right) if log else {"range": [left, right]})),
        "yaxis": shared | {"ticktext": [_wrapped(label) for label in rows["label"]]},
        "yaxis2": shared
        | {"ticktext": rows["note"], "overlaying": "y", "side": "right", "showline": False, "ticks": ""}
        | {"tickmode": "array", "tickfont": {"size": 13}, "ticklabelstandoff": 10},
        "barmode": "overlay",
        "shapes": [] if null is None else [rule("x", null)],
        "showlegend": False,
    }
    return data, layout


def class_keys(classes: pd.Series) -> list[Spec]:
    return [key(plain(class_name(name)), class_colour(name), "circle") for name in classes.unique()]


def _wrapped(label: str) -> str:
    """On two lines at most."""
    width = next(own for own in range(LINE, 200, 4) if len(textwrap.wrap(label[:LONGEST], own)) <= 2)
    return "<br>".join(
        plain(line, 200) for line in textwrap.wrap(label[:LONGEST] + "…" * (len(label) > LONGEST), width + 1)
    )


def rows_height(rows: int, labels: Iterable[str] = ()) -> int:
    return max(300, 90 + (36 if any(len(label) > LINE + 1 for label in labels) else 25) * rows)
