"""Figures of one state, and of the moves between states."""

import numpy as np
import pandas as pd

from conatlas.components.blocks import About, Chart
from conatlas.components.figures.emissions import MEANINGS, colour_bar, column_axis, state_axis
from conatlas.components.figures.marks import axis
from conatlas.components.text import plain
from conatlas.components.theme import ALIGNED, BLUES, MATCHED

MOST_NEXT = 8


def profile(state: int, table: pd.DataFrame, about: About, order: str) -> Chart:
    """`table` has species, name, aligned and matched."""
    data = [
        {"type": "bar", "y": table[half], "name": MEANINGS[half], "marker": {"color": colour}}
        | {"customdata": [plain(name) for name in table["name"]]}
        | {"hovertemplate": "%{customdata}: %{y:.3f}<extra></extra>"}
        for half, colour in (("aligned", ALIGNED), ("matched", MATCHED))
    ]
    layout = {
        "xaxis": column_axis(table["name"], [0, 1]),
        "yaxis": axis("Probability", range=[0, 1.02], fixedrange=True),
        "barmode": "overlay",
        "bargap": 0.15,
    }
    title = f"Emission profile of state {state}"
    return Chart(f"state-{state}", title, f"Species {order}.", about, data, layout, table, wide=True, dense=[["xaxis"]])


def next_states(state: int, chances: pd.Series, groups: pd.Series, about: About) -> Chart:
    shown = chances.head(MOST_NEXT)
    bars = {"type": "bar", "y": 100 * shown, "marker": {"color": MATCHED}, "customdata": shown.index}
    bars |= {"texttemplate": "%{y:.1f}%", "textposition": "outside", "hoverinfo": "none", "cliponaxis": False}
    ticks = {"tickvals": np.arange(len(shown)), "ticktext": [f"{other} ({groups[other]})" for other in shown.index]}
    layout = {
        "xaxis": axis("Next state (inferred group)", fixedrange=True, **ticks),
        "yaxis": axis("% of runs", range=[0, 115 * shown.max()], fixedrange=True),
    }
    method = f"From the transition probabilities, given that the state is left. The {len(shown)} likeliest."
    table = chances.rename("probability").rename_axis("next_state").reset_index()
    return Chart(f"after-state-{state}", f"What follows state {state}", method, about, [bars], layout, table, 260, True)


def transition_heatmap(transitions: pd.DataFrame, about: About) -> Chart:
    states = transitions.index
    ticks = {"tickvals": [-6, -4, -2, 0], "ticktext": ["≤ 10<sup>−6</sup>", "10<sup>−4</sup>", "0.01", "1"]}
    cells = {
        "type": "heatmap",
        "z": np.log10(transitions.clip(lower=1e-6)),
        "zmin": -6,
        "zmax": 0,
        "colorscale": BLUES,
        "colorbar": colour_bar("Probability (log scale)", 1, **ticks) | {"len": 0.6},
        "meta": {"rows": states, "columns": states},
        "hovertext": transitions.map("{:.3g}".format),
        "hovertemplate": "State %{customdata} to state %{text}: %{hovertext}<extra></extra>",
    }
    layout = {
        "xaxis": column_axis(states, [0, 1]) | axis("State of the next base", tickangle=-90 * (len(states) > 30)),
        "yaxis": state_axis(states, "State of this base"),
    }
    table = transitions.add_prefix("to_").reset_index()
    height = max(380, 9 * len(states) + 60)
    method = "States in the order of the emission heatmap."
    dense = [["xaxis"], ["yaxis"]]
    return Chart(
        "transitions", "Transitions between states", method, about, [cells], layout, table, height, True, (), dense
    )


def share_bars(states: pd.DataFrame, about: About, method: str) -> Chart:
    bars = {"type": "bar", "y": 100 * states["share"], "marker": {"color": MATCHED}, "customdata": states.index}
    bars |= {"hovertemplate": "State %{customdata}: %{y:.3g}%<extra></extra>"}
    layout = {
        "xaxis": column_axis(states.index, [0, 1]) | axis("State", tickangle=-90 * (len(states) > 30)),
        "yaxis": axis("% of bases", rangemode="tozero"),
    }
    table = states[["share"]].reset_index()
    title = "Share of bases in each state"
    return Chart("state-shares", title, method, about, [bars], layout, table, 300, True, dense=[["xaxis"]])


def training_curve(table: pd.DataFrame, about: About) -> Chart:
    per_base = table["log_likelihood"] / table["bases"]
    # The starting point is far below the rest, and would flatten the curve.
    shown = slice(1 if len(table) > 5 else 0, None)
    line = {"type": "scatter", "mode": "lines+markers", "x": table["iteration"][shown], "y": per_base[shown]}
    line |= {
        "line": {"color": MATCHED},
        "marker": {"size": 4},
        "hovertemplate": "Iteration %{x}: %{y:.5f}<extra></extra>",
    }
    layout = {"xaxis": axis("Iteration", rangemode="tozero"), "yaxis": axis("Log-likelihood per base")}
    method = "Of each iteration's own sample, before its update, so it varies with the sample."
    method += f" The first, {per_base.iloc[0]:.3f}, is not drawn." * bool(shown.start)
    return Chart("training", "Training", method, about, [line], layout, table, 280, True)
