"""Ratios of de novo mutations by conservation state, under the states' plain names."""

import textwrap
from collections.abc import Sequence

import numpy as np
import pandas as pd

from conatlas.components.blocks import Spec
from conatlas.components.figures.alleles import Series, ratios
from conatlas.components.figures.marks import legend_key, rule
from conatlas.components.figures.region.states import group_colours
from conatlas.components.text import plain

LONGEST_LINE = 80  # characters
LONGEST_NAME = 200
STRIP = 0.04  # of the plot's height
FINE_TICKS = [0.7, 0.8, 0.9, 1, 1.1, 1.2, 1.3, 1.5]
FEWEST_TICKS = 3
OTHER_AXIS = {"x": "y", "y": "x", "error_y": "error_x"}


def ratios_in_rows(
    table: pd.DataFrame, names: Sequence[str], series: Sequence[Series], starred: pd.Series, title: str
) -> tuple[list[Spec], Spec]:
    """`ratios` on its side, which leaves each name room to be read. `title` is the ratio's."""
    labels = [plain(name, LONGEST_NAME) for name in names]
    upright, upright_layout = ratios(table, labels, series, starred, ("", title))
    data = [{OTHER_AXIS.get(key, key): value for key, value in trace.items()} for trace in upright]
    for points in data:
        if "error_x" in points:
            symbols = pd.Series(points["marker"]["symbol"])
            points["marker"]["symbol"] = symbols.str.replace("-up", "-right").str.replace("-down", "-left")
    rows = {
        "range": [len(names) - 0.5, -0.5],
        "tickvals": np.arange(len(names)),
        "ticktext": [_on_two_lines(name) for name in names],
        "fixedrange": True,
        "showgrid": False,
    }
    ratio_axis = _with_enough_ticks(upright_layout["yaxis"]) | {"showgrid": True}
    return data, {"xaxis": ratio_axis, "yaxis": rows, "shapes": [rule("x", 1)]}


def ratios_by_state(
    table: pd.DataFrame, groups: pd.Series, series: Sequence[Series], starred: pd.Series, title: str
) -> tuple[list[Spec], Spec]:
    """A column for each state, above a strip in the colour of its group, which the legend names.

    `table` has state, name, group and group_name. `groups` are those of all the model's states.
    """
    numbers = table["state"].astype(str)
    hover_labels = [plain(label, LONGEST_NAME) for label in "State " + numbers + ", " + table["name"]]
    data, _ = ratios(table, hover_labels, series, starred, ("State", title))
    _, layout = ratios(table, numbers.tolist(), series, starred, ("State", title))
    layout["yaxis"] = _with_enough_ticks(layout["yaxis"]) | {"domain": [STRIP, 1]}
    layout["xaxis"] |= {"anchor": "free", "position": 0}

    colours = group_colours(groups)
    for column, group in enumerate(table["group"]):
        cell = {"type": "rect", "x0": column - 0.5, "x1": column + 0.5, "y0": 0, "y1": STRIP, "yref": "paper"}
        layout["shapes"].append(cell | {"fillcolor": colours[group], "line": {"width": 0}})
    for group, name in table[["group", "group_name"]].drop_duplicates().itertuples(index=False):
        data.append(legend_key(plain(name, LONGEST_NAME), colours[group]) | {"legend": "legend2"})
    layout["legend2"] = {"orientation": "h", "x": 0, "y": 0, "yref": "container", "yanchor": "bottom"}
    return data, layout


def _with_enough_ticks(ratio_axis: Spec) -> Spec:
    """A large cohort's ratios are all close to 1, which would be the only round value."""
    if len(ratio_axis["tickvals"]) >= FEWEST_TICKS:
        return ratio_axis
    values = sorted({*ratio_axis["tickvals"], *FINE_TICKS})
    return ratio_axis | {"tickvals": values, "ticktext": [f"{value:g}" for value in values]}


def _on_two_lines(name: str) -> str:
    """A row has room for no more. A name may say where to break."""
    lines = name.split("\n") if "\n" in name else textwrap.wrap(name, LONGEST_LINE, max_lines=2, placeholder="…")
    return "<br>".join(plain(line, LONGEST_LINE) for line in lines)
