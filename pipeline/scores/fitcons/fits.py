"""What a class's fit says: its score, whether to trust it, and the fraction of all bases under selection."""

import numpy as np
import pandas as pd

from conatlas.data.schemas import SCHEMAS
from conatlas.pipeline.stats import insight
from conatlas.pipeline.stats.correlation import NORMAL
from conatlas.pipeline.stats.insight import Betas, Sites

LEAST_COMMON = 50  # common polymorphisms that a class would have if it were neutral
LARGEST_RELATIVE_ERROR = 0.4  # rho's standard error, over rho
NO_USABLE_SITE = "no usable site"
TOO_FEW_SITES = "too few sites"


def fitted_class(sites: Sites, betas: Betas) -> dict[str, object]:
    """INSIGHT's estimates for one class, and a `flag` that says why they are unreliable, if they are."""
    if not len(sites.weight):
        return {"sites": 0.0, "flag": NO_USABLE_SITE}
    fit = insight.fit(sites, betas)
    _, fraction_common, _ = betas
    lowest_rho, highest_rho = insight.RHO_BOUNDS
    if sites.weight @ sites.t * fraction_common < LEAST_COMMON:
        flag = TOO_FEW_SITES
    elif not lowest_rho < fit["rho"] < highest_rho:
        flag = "rho at a bound"
    elif not fit["rho_se"] <= LARGEST_RELATIVE_ERROR * fit["rho"]:  # an error of NaN is flagged too
        flag = f"error over {LARGEST_RELATIVE_ERROR:.0%} of rho"
    else:
        flag = ""
    return {**fit, "flag": flag}


def as_stored(classes: pd.DataFrame, kind: str) -> pd.DataFrame:
    """The classes with every column of the store's table, in its order. `kind` is "fitcons" or "fitconsd"."""
    names = [column.name for column in SCHEMAS[kind]["classes"].columns]
    return classes.assign(cell=classes.get("cell", "")).reindex(columns=names)


def track_scores(classes: pd.DataFrame, kind: str) -> pd.Series:
    """What each class's bases score, or NaN. Rho rests on common polymorphisms, so too few of them give no score."""
    if kind == "fitcons":
        return classes["rho"].where(classes["flag"] != TOO_FEW_SITES)
    return classes["score"].where(classes["flag"] == "")


def with_intervals(classes: pd.DataFrame, kind: str) -> pd.DataFrame:
    """The classes that have an estimate, with it as `value` and its 95% interval as `low` and `high`.

    Rho's interval is the normal one, cut off at 0 and 1.
    """
    if kind == "fitcons":
        value = track_scores(classes, kind)
        margin = NORMAL * classes["rho_se"]
        low, high = (value - margin).clip(0, 1), (value + margin).clip(0, 1)
    else:
        value, low, high = classes["score"], classes["score_low"], classes["score_high"]
    return classes.assign(value=value, low=low, high=high).dropna(subset="value")


def fraction_under_selection(classes: pd.DataFrame) -> pd.DataFrame:
    """Bounds for each cell type: `upper` is the mean rho of all bases, and `lower` that less the neutral sites' mean.

    `unscored` is the fraction of the bases whose class has no score, which are in neither.
    """
    rows = []
    for cell, of_cell in classes.assign(score=track_scores(classes, "fitcons")).groupby("cell"):
        scored = of_cell.dropna(subset="score")
        upper = _weighted_mean(scored["score"], scored["bases"])
        neutral = _weighted_mean(scored["score"], scored["neutral_bases"])
        unscored = 1 - scored["bases"].sum() / of_cell["bases"].sum()
        rows.append({"cell": cell, "lower": np.maximum(upper - neutral, 0), "upper": upper, "unscored": unscored})
    return pd.DataFrame(rows)


def _weighted_mean(values: pd.Series, weights: pd.Series) -> float:
    """NaN if nothing has weight."""
    with np.errstate(invalid="ignore"):
        return weights @ values / np.float64(weights.sum())
