"""fitCons and fitConsD, class by class."""

import numpy as np
import pandas as pd

from conatlas.components.blocks import About, Chart
from conatlas.components.figures.estimates import estimate_rows, rows_height
from conatlas.components.figures.marks import axis, key, whiskers
from conatlas.components.figures.scores import DIAGONAL
from conatlas.components.text import plain
from conatlas.components.theme import MATCHED, PLAIN

KINDS = {"Reliable": MATCHED, "Flagged as unreliable": PLAIN}


def _kinds(flags: pd.Series) -> np.ndarray:
    return np.where(flags == "", *KINDS)


def by_class(table: pd.DataFrame, title: str, measure: str, method: str, about: About) -> Chart:
    """Rows of class, sites, flag, value, low and high."""
    rows = table.assign(label=table["class"], **{"class": _kinds(table["flag"])})
    rows["colour"] = rows["class"].map(KINDS)
    rows["note"] = [
        f"{row.value:.3f}; {row.sites:,.0f} sites" + f"; {row.flag}" * bool(row.flag) for row in rows.itertuples()
    ]
    data, layout = estimate_rows(rows, f"{measure}, with 95% interval", bars=False, null=0)
    data += [key(name, KINDS[name], "circle") for name in rows["class"].unique()]
    layout["showlegend"] = bool((table["flag"] != "").any())
    return Chart("classes", title, method, about, data, layout, table, rows_height(len(rows) + 1, rows["label"]), True)


def against_divergence(table: pd.DataFrame, method: str, about: About) -> Chart:
    """Rows of class and flag, with rho and score, each with its interval."""
    data = []
    for name, own in table.groupby(_kinds(table["flag"])):
        errors = {
            f"error_{side}": whiskers(own[column], own[f"{column}_low"], own[f"{column}_high"], KINDS[name])
            for side, column in (("x", "rho"), ("y", "score"))
        }
        points = {"x": own["rho"], "y": own["score"], "text": [plain(label, 120) for label in own["class"]]}
        data.append(key(name, KINDS[name], "circle") | points | errors | {"hoverinfo": "text+x+y"})
    layout = {
        "xaxis": axis("fitCons: ρ, from polymorphism and divergence", range=[-0.05, 1.02]),
        "yaxis": axis("fitConsD: from divergence alone", range=[min(0, table["score"].min()) - 0.08, 1.02]),
        "shapes": [DIAGONAL],
        "showlegend": len(data) > 1,
    }
    largest = table.nlargest(25, "sites")
    labels = [{"x": x, "y": y, "text": plain(name, 30)} for name, x, y in largest[["class", "rho", "score"]].to_numpy()]
    return Chart("divergence", "fitCons against fitConsD", method, about, data, layout, table, 440, True, labels)
