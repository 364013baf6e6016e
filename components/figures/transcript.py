"""Mutability and de novo mutations along one transcript."""

import numpy as np
import pandas as pd

from conatlas.components.blocks import About, Chart, Spec
from conatlas.components.figures.marks import axis, key
from conatlas.components.text import plain
from conatlas.components.theme import CLASS_COLOURS, GRID, INK, class_name

ROWS = {"lof": 3, "mis": 2, "syn": 1, "": 0}


def along_transcript(
    title: str, rates: pd.DataFrame, exons: np.ndarray, mutations: pd.DataFrame, method: str, about: About
) -> Chart:
    """`rates`: first_codon, last_codon and each class. `exons`: edges in codons. `mutations`: codon, class, label."""
    width = rates["last_codon"] - rates["first_codon"] + 1
    middle = (rates["first_codon"] + rates["last_codon"]) / 2
    data: list[Spec] = [
        {"type": "bar", "x": middle, "y": 1e8 * rates[name] / width, "width": width, "name": class_name(name)}
        | {"marker": {"color": CLASS_COLOURS[name], "line": {"width": 0}}}
        | {"hovertemplate": "Near codon %{x:.0f}: %{y:.3g}<extra></extra>"}
        for name in ("syn", "mis", "lof")
    ]
    shade = {
        "type": "rect",
        "yref": "paper",
        "y0": 0,
        "y1": 1,
        "fillcolor": GRID,
        "line": {"width": 0},
        "layer": "below",
    }
    layout: Spec = {
        "xaxis": axis("Codon", range=[0.5, exons[-1] + 0.5]),
        "yaxis": axis("Rate per codon × 10<sup>8</sup>", domain=[0, 0.68 if len(mutations) else 1], showgrid=False),
        "barmode": "stack",
        "shapes": [shade | {"x0": a + 0.5, "x1": b + 0.5} for a, b in zip(exons[1::2], exons[2::2], strict=False)],
    }
    if len(mutations):
        ticks = {"tickvals": list(ROWS.values()), "ticktext": [class_name(name) or "Other" for name in ROWS]}
        layout["yaxis2"] = {
            "domain": [0.73, 1],
            "range": [-0.6, 3.6],
            "fixedrange": True,
            "tickfont": {"size": 12},
        } | ticks
        marker = {"color": mutations["class"].map(CLASS_COLOURS).fillna(INK), "symbol": "diamond", "size": 8}
        data.append(
            {"type": "scatter", "mode": "markers", "yaxis": "y2", "x": mutations["codon"], "marker": marker}
            | {"y": mutations["class"].map(ROWS), "showlegend": False, "hoverinfo": "text"}
            | {"hovertext": [plain(label, 120) for label in mutations["label"]]}
        )
        data.append(key("De novo mutation", INK, "diamond"))
    return Chart("transcript", title, method, about, data, layout, rates, 360 if len(mutations) else 280, True)
