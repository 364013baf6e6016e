"""A region's stored scores."""

import numpy as np
import pandas as pd

from conatlas.components.figures.region.figure import RegionFigure
from conatlas.components.text import plain


def add_score(figure: RegionFigure, name: str, means: np.ndarray, colour: str) -> None:
    """Each bin's mean. The axis spans the view's values and 0."""
    low = np.nanmin(np.r_[means, 0])
    high = np.nanmax(np.r_[means, 0.01])
    bars = {
        "type": "bar",
        "y": means,
        "width": 1,
        "marker": {"color": colour, "line": {"width": 0}},
        "name": plain(name, 40),
        "showlegend": True,
        "hoverinfo": "name+y",
    }
    y_axis = {
        "range": [low, high + 0.12 * (high - low)],
        "tickvals": [low, high],
        "ticktext": [f"{low:.2g}", f"<b>Score</b> {high:.3g}"],
        "tickfont": {"size": 11},
    }
    figure.add_track([bars], pixels=44, y_axis=y_axis)
    figure.tables.append(pd.DataFrame({name: means}, figure.bins))
