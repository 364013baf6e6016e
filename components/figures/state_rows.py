"""Naming the rows of a heatmap of states."""

import textwrap
from itertools import cycle
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy

from conatlas.components.blocks import Spec
from conatlas.components.text import plain
from conatlas.components.theme import MUTED, NULL

LONGEST_NAME = 120  # characters
LINE_CHARACTERS = 42
FONT_PIXELS = 12
LINE_PIXELS = 17
BAND_START = 0.7  # on an x axis from 0 to 1; to its left are the lines to the names


class GroupLabels(NamedTuple):
    """The groups' names as a y axis's options, and the traces that tie them to their rows."""

    ticks: Spec
    traces: list[Spec]


def state_titles(names: pd.Series) -> list[str]:
    """For hovers, from names by state: "State 28: primates only"."""
    return [f"State {state}: {plain(name, LONGEST_NAME)}" for state, name in names.items()]


def group_runs(groups: pd.Series) -> pd.DataFrame:
    """Each stretch of adjacent rows of one group: its group, and its first row, size and middle."""
    letters = groups.to_numpy()
    firsts = np.flatnonzero(np.r_[True, letters[1:] != letters[:-1]])
    sizes = np.diff(np.r_[firsts, len(letters)])
    return pd.DataFrame({"group": letters[firsts], "first": firsts, "size": sizes, "middle": firsts + (sizes - 1) / 2})


def spread(wanted: np.ndarray, heights: np.ndarray, low: float, high: float) -> np.ndarray:
    """The middles of labels, in order and as near those `wanted` as they can be without overlap, within two bounds.

    With the room of the labels before it taken off each place, the places need only not fall: an isotonic regression.
    Labels that cannot all fit share the room in proportion.
    """
    heights = heights * min(1, (high - low) / heights.sum())
    packed = np.cumsum(heights) - heights / 2
    return packed + scipy.optimize.isotonic_regression(wanted - packed).x.clip(low, high - heights.sum())


def group_labels(states: pd.DataFrame, *, row_pixels: float) -> GroupLabels:
    """A band beside each run of a group, with its name. If the runs are too many to name, each group's longest is."""
    names = states.groupby("group")["group_name"].first()
    runs = group_runs(states["group"])
    runs["name"] = runs["group"].map(names)
    runs["lines"] = [textwrap.wrap(name, LINE_CHARACTERS) for name in runs["name"]]
    runs["height"] = runs["lines"].map(len) * LINE_PIXELS / row_pixels
    named = runs
    if runs["height"].sum() > len(states):
        named = runs.loc[runs.groupby("group")["size"].idxmax().sort_values()]
    places = spread(named["middle"].to_numpy(), named["height"].to_numpy(), -0.5, len(states) - 0.5)

    ticks = {
        "tickvals": places,
        "ticktext": ["<br>".join(map(plain, lines)) for lines in named["lines"]],
        "tickfont": {"size": FONT_PIXELS},
        "ticks": "",
        "showline": False,
    }
    bands = {
        "type": "bar",
        "orientation": "h",
        "base": BAND_START,
        "x": [1 - BAND_START] * len(runs),
        "y": runs["middle"],
        "width": runs["size"],
        "marker": {"color": [colour for _, colour in zip(runs.index, cycle([MUTED, NULL]))]},
        "showlegend": False,
        "hoverinfo": "text",
        "hovertext": [plain(name, LONGEST_NAME) for name in runs["name"]],
    }
    breaks = np.full(len(named), np.nan)
    leaders = {
        "type": "scatter",
        "mode": "lines",
        "x": [0.05, BAND_START, None] * len(named),
        "y": np.column_stack([places, named["middle"], breaks]).ravel(),
        "line": {"color": MUTED, "width": 1},
        "showlegend": False,
        "hoverinfo": "skip",
    }
    return GroupLabels(ticks, [bands, leaders])
