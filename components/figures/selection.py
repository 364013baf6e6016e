"""fitCons and fitConsD, class by class."""

import numpy as np
import pandas as pd

from conatlas.components.blocks import About, Chart
from conatlas.components.figures.estimates import estimate_rows, rows_height
from conatlas.components.figures.marks import axis, legend_key, whiskers
from conatlas.components.figures.scores import DIAGONAL
from conatlas.components.text import plain
from conatlas.components.theme import MATCHED, PLAIN

RELIABLE = "Reliable"
FLAGGED = "Flagged as unreliable"
COLOURS = {RELIABLE: MATCHED, FLAGGED: PLAIN}
MOST_LABELS = 25


def _reliability(flags: pd.Series) -> np.ndarray:
    return np.where(flags == "", RELIABLE, FLAGGED)


def _note(value: float, sites: float, flag: str) -> str:
    note = f"{value:.3f}; {sites:,.0f} sites"
    return f"{note}; {flag}" if flag else note


def by_class(classes: pd.DataFrame, method: str, about: About, *, title: str, measure: str) -> Chart:
    """Rows of class, sites, flag, value, low and high."""
    rows = classes.assign(label=classes["class"])
    rows["class"] = _reliability(classes["flag"])  # to `estimate_rows`, a class is a colour
    rows["colour"] = rows["class"].map(COLOURS)
    rows["note"] = [_note(row.value, row.sites, row.flag) for row in rows.itertuples()]
    data, layout = estimate_rows(rows, f"{measure}, with 95% interval", bars=False, null=0)
    data += [legend_key(reliability, COLOURS[reliability], "circle") for reliability in rows["class"].unique()]
    layout["showlegend"] = bool((classes["flag"] != "").any())
    height = rows_height(len(rows) + 1, rows["label"])
    return Chart("classes", title, method, about, data, layout, classes, height=height, wide=True)


def against_divergence(classes: pd.DataFrame, method: str, about: About) -> Chart:
    """Rows of class and flag, with rho and score, each with its interval."""
    data = []
    for reliability, rows in classes.groupby(_reliability(classes["flag"])):
        colour = COLOURS[reliability]
        points = {
            "x": rows["rho"],
            "y": rows["score"],
            "text": [plain(name, 120) for name in rows["class"]],
            "error_x": whiskers(rows["rho"], rows["rho_low"], rows["rho_high"], colour),
            "error_y": whiskers(rows["score"], rows["score_low"], rows["score_high"], colour),
            "hoverinfo": "text+x+y",
        }
        data.append(legend_key(reliability, colour, "circle") | points)
    layout = {
        "xaxis": axis("fitCons: ρ, from polymorphism and divergence", range=[-0.05, 1.02]),
        "yaxis": axis("fitConsD: from divergence alone", range=[min(0, classes["score"].min()) - 0.08, 1.02]),
        "shapes": [DIAGONAL],
        "showlegend": len(data) > 1,
    }
    largest = classes.nlargest(MOST_LABELS, "sites")[["class", "rho", "score"]]
    labels = [{"x": rho, "y": score, "text": plain(name, 30)} for name, rho, score in largest.to_numpy()]
    title = "fitCons against fitConsD"
    return Chart("divergence", title, method, about, data, layout, classes, height=440, wide=True, labels=labels)
