"""Mutability and de novo mutations along one transcript."""

import numpy as np
import pandas as pd

from conatlas.components.blocks import About, Chart, Spec
from conatlas.components.figures.marks import axis, legend_key
from conatlas.components.text import plain
from conatlas.components.theme import CLASS_COLOURS, GRID, INK, class_name

MUTATION_ROWS = {"lof": 3, "mis": 2, "syn": 1, "": 0}  # the height of each class, in the panel above the rates


def along_transcript(
    rates: pd.DataFrame, exons: np.ndarray, mutations: pd.DataFrame, *, title: str, method: str, about: About
) -> Chart:
    """Stacked bars of the rate per codon, with any mutations in a panel above them.

    `rates`: first_codon, last_codon and each class. `exons`: edges in codons. `mutations`: codon, class and label.
    """
    has_mutations = len(mutations) > 0
    data = [_rate_bars(rates, kind) for kind in ("syn", "mis", "lof")]
    layout: Spec = {
        "xaxis": axis("Codon", range=[0.5, exons[-1] + 0.5]),
        "yaxis": axis("Rate per codon × 10<sup>8</sup>", domain=[0, 0.68 if has_mutations else 1], showgrid=False),
        "barmode": "stack",
        "shapes": [_shade(start, end) for start, end in zip(exons[1::2], exons[2::2], strict=False)],
    }
    if has_mutations:
        data += [_mutation_marks(mutations), legend_key("De novo mutation", INK, "diamond")]
        layout["yaxis2"] = {
            "domain": [0.73, 1],
            "range": [-0.6, 3.6],
            "fixedrange": True,
            "tickfont": {"size": 12},
            "tickvals": list(MUTATION_ROWS.values()),
            "ticktext": [class_name(kind) or "Other" for kind in MUTATION_ROWS],
        }
    return Chart(
        name="transcript",
        title=title,
        method=method,
        about=about,
        data=data,
        layout=layout,
        table=rates,
        height=360 if has_mutations else 280,
        wide=True,
    )


def _rate_bars(rates: pd.DataFrame, kind: str) -> Spec:
    codons = rates["last_codon"] - rates["first_codon"] + 1
    return {
        "type": "bar",
        "x": (rates["first_codon"] + rates["last_codon"]) / 2,
        "y": 1e8 * rates[kind] / codons,
        "width": codons,
        "name": class_name(kind),
        "marker": {"color": CLASS_COLOURS[kind], "line": {"width": 0}},
        "hovertemplate": "Near codon %{x:.0f}: %{y:.3g}<extra></extra>",
    }


def _shade(start: float, end: float) -> Spec:
    """Behind one exon. Codon 1 is drawn from 0.5 to 1.5."""
    return {
        "type": "rect",
        "yref": "paper",
        "y0": 0,
        "y1": 1,
        "fillcolor": GRID,
        "line": {"width": 0},
        "layer": "below",
        "x0": start + 0.5,
        "x1": end + 0.5,
    }


def _mutation_marks(mutations: pd.DataFrame) -> Spec:
    return {
        "type": "scatter",
        "mode": "markers",
        "yaxis": "y2",
        "x": mutations["codon"],
        "marker": {"color": mutations["class"].map(CLASS_COLOURS).fillna(INK), "symbol": "diamond", "size": 8},
        "y": mutations["class"].map(MUTATION_ROWS),
        "showlegend": False,
        "hoverinfo": "text",
        "hovertext": [plain(label, 120) for label in mutations["label"]],
    }
