"""Which species align and match along a region."""

import numpy as np
import pandas as pd

from conatlas.components.figures.marks import legend_key
from conatlas.components.figures.region.figure import RegionFigure, axis_suffix
from conatlas.components.text import plain
from conatlas.components.theme import ALIGNED, GRID, MATCHED, NULL

WHITE = "#ffffff"


def add_species(
    figure: RegionFigure, aligned: pd.DataFrame, matched: pd.DataFrame, covered: pd.Series, names: pd.Series
) -> None:
    """`aligned` and `matched` are bins x species, and `covered` is by bin. All count bases."""
    total = covered.where(covered > 0).to_numpy()
    percent_aligned = np.round(100 * aligned.to_numpy().T / total)
    percent_matched = np.round(100 * matched.to_numpy().T / total)
    labels = [plain(name, 26) for name in names]
    cells = {
        "type": "heatmap",
        # -100 is not covered, 0 unaligned, 100 a mismatch and 200 a match.
        "z": np.nan_to_num(percent_aligned + percent_matched, nan=-100).astype(int),
        "zmin": -100,
        "zmax": 200,
        "colorscale": [[0, GRID], [1 / 3, WHITE], [2 / 3, ALIGNED], [1, MATCHED]],
        "showscale": False,
        "text": np.nan_to_num(percent_aligned).astype(int),
        "meta": {"names": labels},
        "customdata": np.nan_to_num(percent_matched).astype(int),
        "hovertemplate": "%{hovertext}: aligns at %{text}%, matches at %{customdata}%<extra></extra>",
    }
    unaligned = legend_key("Unaligned", WHITE)
    unaligned["marker"]["line"] = {"color": NULL, "width": 1}
    keys = [
        entry | {"showlegend": True}
        for entry in (legend_key("Match", MATCHED), legend_key("Mismatch", ALIGNED), unaligned)
    ]
    y_axis = {"tickvals": np.arange(len(labels)), "ticktext": labels, "range": [len(labels) - 0.5, -0.5]}
    figure.add_track([cells, *keys], pixels=max(9 * len(labels), min(18 * len(labels), 380)), y_axis=y_axis)
    figure.dense.append([f"yaxis{axis_suffix(len(figure.tracks))}"])
    figure.tables += [aligned.add_suffix("_aligned"), matched.add_suffix("_matched")]
