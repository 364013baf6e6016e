"""Small parts that many figures share."""

import numpy as np
import pandas as pd

from conatlas.components.blocks import Spec
from conatlas.components.theme import MUTED


def axis(title: str, **options: object) -> Spec:
    """A Plotly axis with a title, and any of Plotly's other options."""
    return {"title": {"text": title}, **options}


def rule(direction: str, at: float, dash: str = "dash", colour: str = MUTED) -> Spec:
    """A line across the plot at a value of the "x" or "y" axis."""
    across = "y" if direction == "x" else "x"
    ends = {f"{direction}0": at, f"{direction}1": at, f"{across}0": 0, f"{across}1": 1, f"{across}ref": "paper"}
    return {"type": "line", "line": {"color": colour, "width": 1.2, "dash": dash}, **ends}


def legend_key(name: str, colour: str, symbol: str = "square") -> Spec:
    """A legend entry that stands for no trace of its own."""
    marker = {"color": colour, "symbol": symbol, "size": 11}
    return {"type": "scatter", "x": [None], "y": [None], "mode": "markers", "name": name, "marker": marker}


def line_key(name: str, dash: str = "dash", colour: str = MUTED) -> Spec:
    """A legend entry for a line that `rule` draws."""
    return legend_key(name, colour) | {"mode": "lines", "line": {"color": colour, "width": 1.2, "dash": dash}}


def genes_under(field: str) -> Spec:
    """The `meta` of a trace whose points are genes, named in this field. A click on one opens its page."""
    return {"genes": field}


def whiskers(value: pd.Series, low: pd.Series, high: pd.Series, colour: str) -> Spec:
    """Error bars from `low` to `high`, for a trace's `error_x` or `error_y`."""
    return {"array": high - value, "arrayminus": value - low, "color": colour, "thickness": 1.3, "width": 3}


def log_ticks(low: float, high: float) -> Spec:
    """A logarithmic axis with round values written out."""
    steps = _steps_in_a_decade(decades=np.log10(high / low))
    round_values = [step * 10.0**power for power in range(-12, 13) for step in steps]
    values = [value for value in round_values if low <= value <= high]
    return {
        "type": "log",
        "range": np.log10([low, high]),
        "tickvals": values,
        "ticktext": [f"{value:,.0f}" if value >= 10 else f"{value:g}" for value in values],
    }


def _steps_in_a_decade(decades: float) -> list[float]:
    """The longer the axis, the fewer."""
    if decades > 3:
        return [1]
    if decades > 1.8:
        return [1, 3]
    if decades > 0.8:
        return [1, 2, 5]
    return [1, 1.5, 2, 3, 5, 7]
