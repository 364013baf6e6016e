"""Figures of changes of state, and of counts by state."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.components import text
from conatlas.components.blocks import About, Chart, Spec
from conatlas.components.figures.emissions import MEANINGS, colour_bar, column_axis, state_axis
from conatlas.components.figures.marks import axis, legend_key, log_ticks, rule, whiskers
from conatlas.components.text import plain
from conatlas.components.theme import ALIGNED, BLUES, HIGHLIGHT, INK, MATCHED, NULL

WIDEST_RATIO = 30  # the axis ends there, and at its inverse
SERIES_GAP = 0.3  # of the distance between two labels
HEADING_LINE = 18  # pixels
UPRIGHT = -90  # degrees, for labels with no room to lie flat
LONGEST_NAME = 80  # characters
MOST_FLAT_STATES = 20
MOST_STATES_IN_HALF_A_PAGE = 40


class Series(NamedTuple):
    """Ratios, as the names of a table's columns."""

    name: str
    colour: str
    value: str
    low: str
    high: str
    log10_p: str


def profile_pair(
    states: Sequence[tuple[str, int]], table: pd.DataFrame, title: str, method: str, about: About
) -> Chart:
    """Two states' emissions side by side.

    `states` are two headings and their states. `table` has name, and aligned_N and matched_N for each state N.
    """
    names = [plain(name, 26) for name in table["name"]]
    layout: Spec = {
        "barmode": "overlay",
        "bargap": 0.15,
        "margin": {"t": 52 + HEADING_LINE * max(heading.count("<br>") for heading, _ in states)},
        "annotations": [],
        "yaxis": state_axis(table.index, "") | {"ticktext": names},
    }
    data: list[Spec] = []
    for (heading, state), suffix, domain in zip(states, ("", "2"), ([0, 0.48], [0.52, 1]), strict=True):
        layout[f"xaxis{suffix}"] = axis("Probability", range=[0, 1.02], domain=domain, fixedrange=True, showgrid=True)
        layout["annotations"].append(_heading_above(heading, domain))
        for outcome, colour in (("aligned", ALIGNED), ("matched", MATCHED)):
            bars = {
                "type": "bar",
                "orientation": "h",
                "x": table[f"{outcome}_{state}"],
                "xaxis": f"x{suffix}",
                "text": names,
                "name": MEANINGS[outcome],
                "marker": {"color": colour},
                "showlegend": not suffix,
                "textposition": "none",
                "hovertemplate": "%{text}: %{x:.3f}<extra></extra>",
            }
            data.append(bars)
    height = 58 + layout["margin"]["t"] + max(10 * len(table), min(28 * len(table), 440))
    return Chart("two-states", title, method, about, data, layout, table, height=height, wide=True, dense=[["yaxis"]])


def _heading_above(heading: str, domain: Sequence[float]) -> Spec:
    return {
        "x": sum(domain) / 2,
        "xref": "paper",
        "xanchor": "center",
        "y": 1,
        "yref": "paper",
        "text": heading,
        "showarrow": False,
        "yanchor": "bottom",
    }


def change_matrix(counts: pd.DataFrame, names: pd.Series, pair: tuple[int, int], method: str, about: About) -> Chart:
    """Each row's fractions on a log scale, with a box around `pair`.

    `counts` is reference x alternate states, and `names` are by state.
    """
    states = counts.index
    labels = [f"{state}: {plain(names[state], LONGEST_NAME)}" for state in states]
    fractions = counts.div(counts.sum(axis=1), axis=0)
    ticks = {"tickvals": [-4, -3, -2, -1, 0], "ticktext": ["≤ 0.01%", "0.1%", "1%", "10%", "100%"]}
    cells = {
        "type": "heatmap",
        "z": np.log10(fractions.clip(lower=1e-4)),
        "zmin": -4,
        "zmax": 0,
        "colorscale": BLUES,
        "colorbar": colour_bar("Of the row's substitutions", 1, **ticks) | {"len": 0.6},
        "meta": {"rows": labels, "columns": labels, "pairs": True},
        "hovertext": counts,
        "hovertemplate": "From %{customdata}<br>to %{text}<br>%{hovertext:,} substitutions<extra></extra>",
    }
    row, column = states.get_indexer(pair)
    box = {"x0": column - 0.5, "x1": column + 0.5, "y0": row - 0.5, "y1": row + 0.5}
    angle = UPRIGHT if len(states) > MOST_FLAT_STATES else 0
    layout = {
        "xaxis": column_axis(states, [0, 1]) | axis("State of the alternate letter", tickangle=angle),
        "yaxis": state_axis(states, "State of the reference letter"),
        "shapes": [box | {"type": "rect", "line": {"color": HIGHLIGHT, "width": 2.5}}],
    }
    return Chart(
        name="state-changes",
        title="Changes of state by substitution",
        method=method,
        about=about,
        data=[cells],
        layout=layout,
        table=counts.add_prefix("to_").assign(name=names).reset_index(),
        hint="Click a cell to choose a pair.",
        height=max(430, 9 * len(states) + 60),
        wide=len(states) > MOST_STATES_IN_HALF_A_PAGE,
        dense=[["xaxis"], ["yaxis"]],
    )


def pair_frequencies(table: pd.DataFrame, method: str, about: About) -> Chart:
    """A bar for each row of one pair's tests. The first row is of all bases, and the rest are annotations."""
    state, alt_state = table[["state", "alt_state"]].iloc[0]
    rows = np.arange(len(table))
    percent, low, high = (100 * table[column] for column in ("frequency", "low", "high"))
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": percent,
        "y": rows,
        "error_x": whiskers(percent, low, high, INK),
        "marker": {"color": [NULL] + [ALIGNED] * (len(table) - 1)},
        "hovertemplate": "%{x:.3g}%<extra></extra>",
    }
    # A small annotation's long interval must not squeeze the bars.
    reach = min(high.max(), 3 * percent.max()) if percent.max() else high.max()
    row_axis = {"range": [max(len(table), 3) - 0.4, -0.6], "tickvals": rows, "showgrid": False, "fixedrange": True}
    counts_axis = {
        "ticktext": _count_labels(table),
        "overlaying": "y",
        "side": "right",
        "showline": False,
        "ticks": "",
        "tickmode": "array",
        "tickfont": {"size": 12},
    }
    layout = {
        "xaxis": axis(f"% of state {state}'s substitutions", showgrid=True, range=[0, 1.05 * reach]),
        "yaxis": row_axis | {"ticktext": [plain(name, 28) for name in table["annotation"]]},
        "yaxis2": row_axis | counts_axis,
        "shapes": [rule("x", percent.iloc[0])],
        "showlegend": False,
    }
    title = f"Substitutions that turn state {state} into state {alt_state}"
    data = [bars, legend_key("", INK) | {"yaxis": "y2"}]  # an axis is drawn only if a trace uses it
    return Chart("state-pair", title, method, about, data, layout, table, height=max(430, 70 + 36 * len(table)))


def _count_labels(table: pd.DataFrame) -> list[str]:
    labels = []
    for number, row in enumerate(table.itertuples()):
        label = f"{row.changed:,} of {row.substitutions:,}"
        if number > 0:
            label += f"<br>{text.p_label(row.bonferroni_log10_p)}"
        labels.append(label)
    return labels


def window_agreement(table: pd.DataFrame, method: str, about: About) -> Chart:
    """Agreement against the window's size, from rows of flank, share, low and high."""
    percent, low, high = (100 * table[column] for column in ("share", "low", "high"))
    line = {
        "type": "scatter",
        "mode": "lines+markers+text",
        "x": table["flank"],
        "y": percent,
        "cliponaxis": False,
        "line": {"color": MATCHED},
        "error_y": whiskers(percent, low, high, MATCHED),
        "hoverinfo": "skip",
        "texttemplate": "%{y:.2f}",
        "textposition": ["middle right"] + ["top center"] * (len(table) - 1),
        "textfont": {"size": 12},
    }
    bottom = low.min() - 0.05 * (100 - low.min())
    layout = {
        "xaxis": axis("W: bases on each side of the variant", dtick=1, range=[-0.5, table["flank"].max() + 0.5]),
        "yaxis": axis("% with the exact state", range=[bottom, 100.01 + 0.1 * (100 - bottom)]),
    }
    title = "How often a window gives the exact state"
    return Chart("window-agreement", title, method, about, [line], layout, table, height=320, wide=True)


def major_minor_ratios(table: pd.DataFrame, method: str, about: About) -> Chart:
    """From rows of state, name, ratio, low, high, log10_p and log10_q."""
    series = Series("Major over minor alleles, 95% interval", MATCHED, "ratio", "low", "high", "log10_p")
    data, layout = ratios(
        table,
        labels=table["state"].astype(str).tolist(),
        series=[series],
        starred=table["log10_q"] < text.LOG10_LEVEL,
        titles=("State", "Major / minor"),
    )
    points = data[0]
    points["hovertext"] = [
        f"{hover}<br>{plain(name, LONGEST_NAME)}"
        for hover, name in zip(points["hovertext"], table["name"], strict=True)
    ]
    title = "States of major and minor alleles"
    return Chart("major-minor", title, method, about, data, layout, table, wide=True, dense=[["xaxis"]])


def ratios(
    table: pd.DataFrame, labels: Sequence[str], series: Sequence[Series], starred: pd.Series, titles: tuple[str, str]
) -> tuple[list[Spec], Spec]:
    """Traces and layout for a ratio and its interval at each label. `titles` are those of the x and the y axis."""
    bottom, top = _ratio_range(table, series)
    data = []
    for number, columns in enumerate(series):
        shift = SERIES_GAP * (number - (len(series) - 1) / 2)
        data.append(_ratio_points(table, labels, columns, shift=shift, bottom=bottom, top=top))
        data.append(legend_key(columns.name, columns.colour, "circle"))

    span = top / bottom
    stars = legend_key("q < 0.05", HIGHLIGHT, "star")
    starred_rows = np.flatnonzero(starred)
    if len(starred_rows):
        stars |= {"x": starred_rows, "y": [top * span**0.04] * len(starred_rows)}
    data.append(stars)

    x_title, y_title = titles
    is_crowded = len(table) > 30 or (len(table) > 6 and max(map(len, labels)) > 3)
    layout = {
        "xaxis": column_axis(pd.Index(labels), [0, 1]) | axis(x_title, tickangle=UPRIGHT if is_crowded else 0),
        "yaxis": axis(y_title, **log_ticks(bottom / span**0.02, top * span**0.08)),
        "shapes": [rule("y", 1)],
    }
    return data, layout


def _ratio_range(table: pd.DataFrame, series: Sequence[Series]) -> tuple[float, float]:
    """It holds 1 and the intervals, with a margin."""
    ends = pd.concat([table[name] for columns in series for name in (columns.value, columns.low, columns.high)])
    ends = ends[np.isfinite(ends) & (ends > 0)].clip(1 / WIDEST_RATIO, WIDEST_RATIO)
    return min(0.9, ends.min()) / 1.1, max(1.1, ends.max()) * 1.1


def _ratio_points(
    table: pd.DataFrame, labels: Sequence[str], columns: Series, *, shift: float, bottom: float, top: float
) -> Spec:
    """An arrowhead is a value off the axis."""
    values, lows, highs = table[columns.value], table[columns.low], table[columns.high]
    drawn = values.clip(bottom, top)
    symbols = np.select([values < bottom, values > top], ["triangle-down", "triangle-up"], "circle")
    hover = [
        f"{label}: {value:.3g} ({low:.3g} to {high:.3g})<br>{text.p_label(log10_p)}"
        for label, value, low, high, log10_p in zip(labels, values, lows, highs, table[columns.log10_p], strict=True)
    ]
    return {
        "type": "scatter",
        "mode": "markers",
        "y": drawn,
        "showlegend": False,
        "cliponaxis": False,
        "x": np.arange(len(table)) + shift,
        "hoverinfo": "text",
        "marker": {"color": columns.colour, "size": 8 if len(table) < 50 else 5, "symbol": symbols},
        "error_y": whiskers(drawn, lows.clip(bottom, top), highs.clip(bottom, top), columns.colour) | {"width": 0},
        "hovertext": hover,
    }
