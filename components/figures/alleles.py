"""Figures of changes of state, and of counts by state."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.components import text
from conatlas.components.blocks import About, Chart, Spec
from conatlas.components.figures.emissions import MEANINGS, colour_bar, column_axis, state_axis
from conatlas.components.figures.marks import axis, key, log_ticks, rule, whiskers
from conatlas.components.text import plain
from conatlas.components.theme import ALIGNED, BLUES, HIGHLIGHT, INK, MATCHED, NULL

WIDEST_RATIO = 30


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
    """`states` are two headings and their states. `table` has name, and aligned_N and matched_N for each."""
    data: list[Spec] = []
    names = [plain(name, 26) for name in table["name"]]
    layout: Spec = {"barmode": "overlay", "bargap": 0.15, "margin": {"t": 52}, "annotations": []}
    layout["yaxis"] = state_axis(table.index, "") | {"ticktext": names}
    for (heading, state), own, domain in zip(states, ("", "2"), ([0, 0.48], [0.52, 1]), strict=True):
        layout[f"xaxis{own}"] = axis("Probability", range=[0, 1.02], domain=domain, fixedrange=True, showgrid=True)
        place = {"x": sum(domain) / 2, "xref": "paper", "xanchor": "center", "y": 1, "yref": "paper"}
        layout["annotations"].append(place | {"text": f"<b>{heading}</b>", "showarrow": False, "yanchor": "bottom"})
        data += [
            {"type": "bar", "orientation": "h", "x": table[f"{half}_{state}"], "xaxis": f"x{own}", "text": names}
            | {"name": MEANINGS[half], "marker": {"color": colour}, "showlegend": not own, "textposition": "none"}
            | {"hovertemplate": "%{text}: %{x:.3f}<extra></extra>"}
            for half, colour in (("aligned", ALIGNED), ("matched", MATCHED))
        ]
    height = 110 + max(10 * len(table), min(28 * len(table), 440))
    return Chart("two-states", title, method, about, data, layout, table, height, True, dense=[["yaxis"]])


def change_matrix(counts: pd.DataFrame, pair: tuple[int, int], method: str, about: About) -> Chart:
    """`counts` is reference states x alternate states."""
    states, shares = counts.index, counts.div(counts.sum(axis=1), axis=0)
    ticks = {"tickvals": [-4, -3, -2, -1, 0], "ticktext": ["≤ 0.01%", "0.1%", "1%", "10%", "100%"]}
    cells = {"type": "heatmap", "z": np.log10(shares.clip(lower=1e-4)), "zmin": -4, "zmax": 0, "colorscale": BLUES}
    cells |= {"colorbar": colour_bar("Of the row's substitutions", 1, **ticks) | {"len": 0.6}}
    cells |= {"meta": {"rows": states, "columns": states, "pairs": True}, "hovertext": counts}
    cells |= {"hovertemplate": "State %{customdata} to %{text}: %{hovertext:,} substitutions<extra></extra>"}
    row, column = states.get_indexer(pair)
    box = {"x0": column - 0.5, "x1": column + 0.5, "y0": row - 0.5, "y1": row + 0.5}
    layout = {
        "xaxis": column_axis(states, [0, 1])
        | axis("State of the alternate letter", tickangle=-90 * (len(states) > 20)),
        "yaxis": state_axis(states, "State of the reference letter"),
        "shapes": [box | {"type": "rect", "line": {"color": HIGHLIGHT, "width": 2.5}}],
    }
    table, title = counts.add_prefix("to_").reset_index(), "Changes of state by substitution"
    height, dense = max(430, 9 * len(states) + 60), [["xaxis"], ["yaxis"]]
    return Chart("state-changes", title, method, about, [cells], layout, table, height, len(states) > 40, (), dense)


def pair_frequencies(table: pd.DataFrame, method: str, about: About) -> Chart:
    """The first row is of all bases. The rest are annotations."""
    (state, alt_state), y = table[["state", "alt_state"]].iloc[0], np.arange(len(table))
    value, low, high = (100 * table[name] for name in ("frequency", "low", "high"))
    counts = [f"{row.changed:,} of {row.substitutions:,}" for row in table.itertuples()]
    tests = ["", *(f"<br>{text.p_label(p)}" for p in table["bonferroni_log10_p"].iloc[1:])]
    bars = {"type": "bar", "orientation": "h", "x": value, "y": y, "error_x": whiskers(value, low, high, INK)}
    bars |= {"marker": {"color": [NULL] + [ALIGNED] * (len(table) - 1)}, "hovertemplate": "%{x:.3g}%<extra></extra>"}
    shared = {"range": [max(len(table), 3) - 0.4, -0.6], "tickvals": y, "showgrid": False, "fixedrange": True}
    right = 1.05 * min(high.max(), 3 * value.max() or high.max())
    layout = {
        "xaxis": axis(f"% of state {state}'s substitutions", showgrid=True, range=[0, right]),
        "yaxis": shared | {"ticktext": [plain(name, 28) for name in table["annotation"]]},
        "yaxis2": shared
        | {"ticktext": [a + b for a, b in zip(counts, tests, strict=True)], "overlaying": "y", "side": "right"}
        | {"showline": False, "ticks": "", "tickmode": "array", "tickfont": {"size": 12}},
        "shapes": [rule("x", value.iloc[0])],
        "showlegend": False,
    }
    title, data = (
        f"Substitutions that turn state {state} into state {alt_state}",
        [bars, key("", INK) | {"yaxis": "y2"}],
    )
    return Chart("state-pair", title, method, about, data, layout, table, max(430, 70 + 36 * len(table)))


def window_agreement(table: pd.DataFrame, method: str, about: About) -> Chart:
    """Rows of flank, share, low and high."""
    value, low, high = (100 * table[name] for name in ("share", "low", "high"))
    line = {"type": "scatter", "mode": "lines+markers+text", "x": table["flank"], "y": value, "cliponaxis": False}
    line |= {"line": {"color": MATCHED}, "error_y": whiskers(value, low, high, MATCHED), "hoverinfo": "skip"}
    line |= {"texttemplate": "%{y:.2f}", "textposition": ["middle right"] + ["top center"] * (len(table) - 1)}
    bottom = low.min() - 0.05 * (100 - low.min())
    layout = {
        "xaxis": axis("W: bases on each side of the variant", dtick=1, range=[-0.5, table["flank"].max() + 0.5]),
        "yaxis": axis("% with the exact state", range=[bottom, 100.01 + 0.1 * (100 - bottom)]),
    }
    title = "How often a window gives the exact state"
    return Chart(
        "window-agreement", title, method, about, [line | {"textfont": {"size": 12}}], layout, table, 320, True
    )


def ratios(
    table: pd.DataFrame, labels: Sequence[str], series: Sequence[Series], starred: pd.Series, titles: tuple[str, str]
) -> tuple[list[Spec], Spec]:
    """Traces and layout for a ratio and its interval at each label. An arrowhead is a value off the axis."""
    ends = pd.concat([table[name] for own in series for name in (own.value, own.low, own.high)])
    ends = ends[np.isfinite(ends) & (ends > 0)].clip(1 / WIDEST_RATIO, WIDEST_RATIO)
    bottom, top, data = min(0.9, ends.min()) / 1.1, max(1.1, ends.max()) * 1.1, []
    for number, own in enumerate(series):
        value, low, high = (table[name].clip(bottom, top) for name in (own.value, own.low, own.high))
        symbols = np.select(
            [table[own.value] < bottom, table[own.value] > top], ["triangle-down", "triangle-up"], "circle"
        )
        rows = zip(labels, *(table[name] for name in own[2:]), strict=True)
        data.append(
            {"type": "scatter", "mode": "markers", "y": value, "showlegend": False, "cliponaxis": False}
            | {"x": np.arange(len(table)) + 0.3 * (number - (len(series) - 1) / 2), "hoverinfo": "text"}
            | {"marker": {"color": own.colour, "size": 8 if len(table) < 50 else 5, "symbol": symbols}}
            | {"error_y": whiskers(value, low, high, own.colour) | {"width": 0}}
            | {"hovertext": [f"{n}: {v:.3g} ({a:.3g} to {b:.3g})<br>{text.p_label(p)}" for n, v, a, b, p in rows]}
        )
        data.append(key(own.name, own.colour, "circle"))
    stars, above = np.flatnonzero(starred), top * (top / bottom) ** 0.04
    data.append(key("q < 0.05", HIGHLIGHT, "star") | ({"x": stars, "y": [above] * len(stars)} if len(stars) else {}))
    steep = len(table) > 30 or (len(table) > 6 and max(map(len, labels)) > 3)
    layout = {
        "xaxis": column_axis(pd.Index(labels), [0, 1]) | axis(titles[0], tickangle=-90 * steep),
        "yaxis": axis(titles[1], **log_ticks(bottom / (top / bottom) ** 0.02, top * (top / bottom) ** 0.08)),
        "shapes": [rule("y", 1)],
    }
    return data, layout
