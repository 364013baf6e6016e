"""What a class's fit says: its score, whether to trust it, and the share of all bases under selection."""

import numpy as np
import pandas as pd

from conatlas.pipeline.stats import insight
from conatlas.pipeline.stats.insight import Betas, Sites

LEAST_COMMON = 50
UNRELIABLE = 0.4  # of rho, as its standard error


def fitted_class(sites: Sites, betas: Betas) -> dict[str, object]:
    """`flag` says why a class is unreliable. Rho rests on common polymorphisms, so too few of them give no score."""
    if not len(sites.weight):
        return {"sites": 0.0, "flag": "no usable site"}
    found = insight.fit(sites, betas)
    rules = {
        "too few sites": sites.weight @ sites.t * betas[1] < LEAST_COMMON,
        "rho at a bound": not insight.RHO_BOUNDS[0] < found["rho"] < insight.RHO_BOUNDS[1],
        f"error over {UNRELIABLE:.0%} of rho": not found["rho_se"] <= UNRELIABLE * found["rho"],
    }
    return {**found, "flag": next((flag for flag, raised in rules.items() if raised), "")}


def scored(table: pd.DataFrame) -> pd.Series:
    return table["rho"].where(table["flag"] != "too few sites")


def share_under_selection(table: pd.DataFrame) -> pd.DataFrame:
    """By cell type: `upper` is the mean score of all bases, and `lower` that less the neutral sites' mean score.

    `unscored` is the share of the bases whose class has no score, which are in neither.
    """
    rows = []
    for cell, own in table.assign(score=scored(table)).groupby("cell"):
        known = own.dropna(subset="score")
        with np.errstate(invalid="ignore"):
            upper, neutral = (
                known[name] @ known["score"] / np.float64(known[name].sum()) for name in ("bases", "neutral_bases")
            )
        rows.append((cell, np.maximum(upper - neutral, 0), upper, 1 - known["bases"].sum() / own["bases"].sum()))
    return pd.DataFrame(rows, columns=["cell", "lower", "upper", "unscored"])
