"""The frame of a region's figure: its bins, its x axis, and the stack of its tracks."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.components.blocks import About, Chart, Spec
from conatlas.components.figures.marks import axis
from conatlas.components.text import plain
from conatlas.components.theme import HIGHLIGHT

GAP_PIXELS = 12  # between tracks
MARGIN_PIXELS = 90  # for the legend and the x axis
MOST_WRITTEN = 70  # bases, up to which each one's state is written out
MOST_TICKS = 7
LEGEND_ROW_CHARACTERS = 160  # on a laptop
LEGEND_KEY_CHARACTERS = 8  # the room of a symbol
LEGEND_ROW_PIXELS = 20


class Track(NamedTuple):
    """One row of the figure."""

    pixels: int
    y_axis: Spec


@dataclass
class RegionFigure:
    """Tracks are added from the top. On the x axis, bin i runs from i - 0.5 to i + 0.5."""

    chrom: str
    start: int
    end: int
    bins: pd.Index  # their starts
    width: int
    states: pd.DataFrame  # by state: name, group and group_name
    data: list[Spec] = field(default_factory=list)
    tracks: list[Track] = field(default_factory=list)
    tables: list[pd.DataFrame] = field(default_factory=list)
    dense: list[list[str]] = field(default_factory=list)

    @property
    def groups(self) -> pd.Series:
        """Each state's group, as its letter."""
        return self.states["group"]

    def state_label(self, state: int) -> str:
        """A state's number and plain name, for a hover."""
        return f"{state}, {plain(self.states['name'][state], 120)}"

    def x(self, positions: object) -> np.ndarray:
        """Positions on the x axis. Those outside the view stop at its edges."""
        return (np.clip(np.asarray(positions, float), self.start, self.end) - self.bins[0]) / self.width - 0.5

    def add_track(self, traces: list[Spec], *, pixels: int, y_axis: Spec) -> None:
        """Put a track below the others. Its traces are in the legend only if they say so."""
        self.tracks.append(Track(pixels, {"fixedrange": True, "showgrid": False, "ticklen": 2} | y_axis))
        suffix = axis_suffix(len(self.tracks))
        self.data += [{"showlegend": False, "yaxis": f"y{suffix}"} | trace for trace in traces]

    def _x_axis(self) -> Spec:
        """Below the last track, with round positions that count from 1."""
        round_steps = (step * 10**power for power in range(10) for step in (1, 2, 5))
        step = next(step for step in round_steps if (self.end - self.start) / step <= MOST_TICKS)
        positions = np.arange((self.start // step + 1) * step, self.end + 1, step)
        return axis(
            f"Position on {plain(self.chrom)}",
            range=self.x([self.start, self.end]),
            tickvals=self.x(positions - 0.5),
            ticktext=[f"{position:,}" for position in positions],
            anchor=f"y{axis_suffix(len(self.tracks))}",
        )

    def _legend_rows(self) -> int:
        """An estimate. Every entry of a legend that wraps is as wide as the widest."""
        widths = [len(trace["name"]) + LEGEND_KEY_CHARACTERS for trace in self.data if trace["showlegend"]]
        if sum(widths) <= LEGEND_ROW_CHARACTERS:
            return 1
        return -(-len(widths) // (LEGEND_ROW_CHARACTERS // max(widths)))

    def chart(self, name: str, title: str, method: str, about: About, marked: tuple[int, int] | None = None) -> Chart:
        """The tracks so far, with a row of the chart's table for each bin. `marked` is an interval to point out."""
        layout: Spec = {
            "barmode": "stack",
            "bargap": 0,
            "dragmode": "zoom",
            "legend": {"itemclick": False},
            "meta": {"origin": int(self.bins[0]), "width": self.width, "chrom": self.chrom},
        }
        total = sum(track.pixels + GAP_PIXELS for track in self.tracks) - GAP_PIXELS
        top = total
        for number, (pixels, y_axis) in enumerate(self.tracks, 1):
            layout[f"yaxis{axis_suffix(number)}"] = y_axis | {"domain": [(top - pixels) / total, top / total]}
            top -= pixels + GAP_PIXELS
        layout["xaxis"] = self._x_axis()
        if marked:
            left, right = self.x(marked)
            box = {"x0": left, "x1": right, "y0": 0, "y1": 1, "yref": "paper"}
            layout["shapes"] = [box | {"type": "rect", "line": {"color": HIGHLIGHT, "width": 2.5}}]
        places = pd.DataFrame({"chrom": self.chrom, "first": self.bins + 1, "last": self.bins + self.width}, self.bins)
        table = pd.concat([places, *self.tables], axis=1)
        height = total + MARGIN_PIXELS + LEGEND_ROW_PIXELS * (self._legend_rows() - 1)
        return Chart(name, title, method, about, self.data, layout, table, height=height, wide=True, dense=self.dense)


def axis_suffix(number: int) -> str:
    """Plotly's axes are y, y2, y3 and so on."""
    return str(number) if number > 1 else ""


def named_axis(name: str, bottom: float, top: float) -> Spec:
    """A y axis whose one tick is the track's name."""
    return {
        "range": [bottom, top],
        "showline": False,
        "ticklabelstandoff": 6,
        "tickvals": [(bottom + top) / 2],
        "ticktext": [f"<b>{name}</b>"],
        "ticks": "",
    }


def pale(colour: str) -> str:
    """Three quarters of the way to white."""
    return "#" + bytes(255 - (255 - channel) // 4 for channel in bytes.fromhex(colour.removeprefix("#"))).hex()
