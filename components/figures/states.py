"""Figures of one state, and of the moves between states."""

import numpy as np
import pandas as pd

from conatlas.components.blocks import About, Chart, Spec
from conatlas.components.figures.emissions import MEANINGS, colour_bar, column_axis, state_axis
from conatlas.components.figures.marks import axis
from conatlas.components.figures.state_rows import LONGEST_NAME, state_titles
from conatlas.components.text import plain
from conatlas.components.theme import ALIGNED, BLUES, MATCHED

MOST_NEXT_STATES = 8
MOST_UPRIGHT_LABELS = 30
LEAST_TRANSITION_SHOWN = 1e-6
SHORT_TRAINING = 5  # iterations


def profile(state: int, name: str, table: pd.DataFrame, about: About, order: str) -> Chart:
    """A state's emissions as bars. `table` has species, name, aligned and matched; `order` says how it is sorted."""
    bars = [
        {
            "type": "bar",
            "y": table[half],
            "name": MEANINGS[half],
            "marker": {"color": colour},
            "hovertext": [plain(species) for species in table["name"]],
            "hovertemplate": "%{hovertext}: %{y:.3f}<extra></extra>",
        }
        for half, colour in (("aligned", ALIGNED), ("matched", MATCHED))
    ]
    layout = {
        "xaxis": column_axis(table["name"], [0, 1]),
        "yaxis": axis("Probability", range=[0, 1.02], fixedrange=True),
        "barmode": "overlay",
        "bargap": 0.15,
    }
    return Chart(
        name=f"state-{state}",
        title=f"Emission profile of state {state}: {name}",
        method=f"Species {order}.",
        about=about,
        data=bars,
        layout=layout,
        table=table,
        wide=True,
        dense=[["xaxis"]],
    )


def next_states(state: int, probabilities: pd.Series, names: pd.Series, about: About) -> Chart:
    """Where runs of a state go next. `probabilities` and `names` are by state, the former with the likeliest first."""
    shown = probabilities.head(MOST_NEXT_STATES)
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": 100 * shown,
        "marker": {"color": MATCHED},
        "customdata": shown.index,
        "texttemplate": "%{x:.1f}%",
        "textposition": "outside",
        "hoverinfo": "none",
        "cliponaxis": False,
    }
    labels = [f"{other} ({plain(names[other], LONGEST_NAME)})" for other in shown.index]
    layout = {
        "xaxis": axis("% of runs", range=[0, 115 * shown.max()], fixedrange=True, showgrid=True),
        "yaxis": state_axis(shown.index, "Next state") | {"ticktext": labels},
    }
    table = pd.DataFrame({"probability": probabilities, "name": names[probabilities.index]})
    return Chart(
        name=f"after-state-{state}",
        title=f"What follows state {state}",
        method=f"From the transition probabilities, given that the state is left. The {len(shown)} likeliest.",
        about=about,
        data=[bars],
        layout=layout,
        table=table.rename_axis("next_state").reset_index(),
        height=260,
        wide=True,
    )


def transition_heatmap(transitions: pd.DataFrame, names: pd.Series, about: About) -> Chart:
    """From states x next states, on a log scale. `names` are the states', in the same order."""
    states = transitions.index
    ticks = {"tickvals": [-6, -4, -2, 0], "ticktext": ["≤ 10<sup>−6</sup>", "10<sup>−4</sup>", "0.01", "1"]}
    titles = state_titles(names)
    cells = {
        "type": "heatmap",
        "z": np.log10(transitions.clip(lower=LEAST_TRANSITION_SHOWN)),
        "zmin": -6,
        "zmax": 0,
        "colorscale": BLUES,
        "colorbar": colour_bar("Probability (log scale)", 1, **ticks) | {"len": 0.6},
        "meta": {"rows": states, "columns": [f"Next: {title}" for title in titles], "titles": titles},
        "hovertext": transitions.map("{:.3g}".format),
        "hovertemplate": "%{text}<br>Probability %{hovertext}<extra></extra>",
    }
    layout = {
        "xaxis": _states_across(states, "State of the next base"),
        "yaxis": state_axis(states, "State of this base"),
    }
    return Chart(
        name="transitions",
        title="Transitions between states",
        method="States in the order of the emission heatmap.",
        about=about,
        data=[cells],
        layout=layout,
        table=transitions.add_prefix("to_").reset_index(),
        height=max(380, 9 * len(states) + 60),
        wide=True,
        dense=[["xaxis"], ["yaxis"]],
    )


def fraction_bars(fractions: pd.Series, names: pd.Series, about: About, method: str, *, implied: bool) -> Chart:
    """The percentage of bases in each state. `fractions` and `names` are by state; `implied` ones were not counted."""
    title = "Share of bases in each state"
    y_title = "% of bases"
    if implied:
        title += ", as implied by the model's transitions"
        y_title += ", implied"
    bars = {
        "type": "bar",
        "y": 100 * fractions,
        "marker": {"color": ALIGNED if implied else MATCHED},
        "customdata": fractions.index,
        "hovertext": state_titles(names),
        "hovertemplate": f"%{{hovertext}}<br>%{{y:.3g}}{y_title}<extra></extra>",
    }
    return Chart(
        name="state-shares",
        title=title,
        method=method,
        about=about,
        data=[bars],
        layout={"xaxis": _states_across(fractions.index, "State"), "yaxis": axis(y_title, rangemode="tozero")},
        table=pd.DataFrame({"implied_share" if implied else "share": fractions, "name": names}).reset_index(),
        height=300,
        wide=True,
        dense=[["xaxis"]],
    )


def training_curve(table: pd.DataFrame, about: About) -> Chart:
    """The log-likelihood per base. `table` has iteration, log_likelihood and bases."""
    iterations = table["iteration"]
    per_base = table["log_likelihood"] / table["bases"]
    method = "Of each iteration's own sample, before its update, so it varies with the sample."
    if len(table) > SHORT_TRAINING:
        # The starting point is far below the rest, and would flatten the curve.
        method += f" The first, {per_base.iloc[0]:.3f}, is not drawn."
        iterations, per_base = iterations.iloc[1:], per_base.iloc[1:]
    line = {
        "type": "scatter",
        "mode": "lines+markers",
        "x": iterations,
        "y": per_base,
        "line": {"color": MATCHED},
        "marker": {"size": 4},
        "hovertemplate": "Iteration %{x}: %{y:.5f}<extra></extra>",
    }
    return Chart(
        name="training",
        title="Training",
        method=method,
        about=about,
        data=[line],
        layout={"xaxis": axis("Iteration", rangemode="tozero"), "yaxis": axis("Log-likelihood per base")},
        table=table,
        height=280,
        wide=True,
    )


def _states_across(states: pd.Index, title: str) -> Spec:
    angle = -90 if len(states) > MOST_UPRIGHT_LABELS else 0
    return column_axis(states, [0, 1]) | axis(title, tickangle=angle)
