"""How many trios it takes to find a gene."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.data.errors import InputError
from conatlas.pipeline.denovo.burden import Burden
from conatlas.pipeline.denovo.gene_tests import gene_threshold
from conatlas.pipeline.genome.genes.resolve import GeneIndex
from conatlas.pipeline.stats.poisson_scan import power, trios_needed

DEFAULT_RISK = 50.0
MIN_RISK = 1.5
MAX_RISK = 1000.0
POINTS_BY_TRIOS = 600
POINTS_BY_RISK = 60


class PowerCurves(NamedTuple):
    """The power of one gene's test."""

    gene: str
    trios_needed: float  # for 80% power
    by_trios: pd.DataFrame  # trios, power; up to twice the trios needed
    by_risk: pd.DataFrame  # relative_risk, trios_needed


def power_curves(
    burden: Burden, index: GeneIndex, *, symbol: str, class_name: str, relative_risk: float
) -> PowerCurves:
    """The chance that the gene's upper-tailed Poisson test passes the cohort's threshold.

    Its count is taken to be Poisson, with `relative_risk` times the mean that the rates give.
    """
    if not MIN_RISK <= relative_risk <= MAX_RISK:
        raise InputError(f"The relative risk must be from {MIN_RISK} to {MAX_RISK:,.0f}.")
    genes = burden.model.genes
    (current_symbol,) = index.resolve(pd.Series([symbol], dtype="str"))["gene"]
    keys = genes.index[(genes["gene"] == current_symbol) | (genes["label"] == symbol)]
    if keys.empty or not burden.model.expected.loc[keys[0], class_name]:
        raise InputError(f"“{symbol}” has no {class_name} rate in {burden.rates.name}. Choose another gene.")
    key = keys[0]
    per_trio = burden.model.expected.loc[key, class_name] / genes.loc[key, "trios"] * burden.scale
    threshold = gene_threshold(burden)

    (needed,) = trios_needed(per_trio, np.array([relative_risk]), threshold)
    trios = np.unique(np.ceil(np.linspace(0, 2 * needed, POINTS_BY_TRIOS + 1)[1:]))
    risks = np.geomspace(MIN_RISK, MAX_RISK, POINTS_BY_RISK)
    return PowerCurves(
        gene=genes.loc[key, "label"],
        trios_needed=float(needed),
        by_trios=pd.DataFrame({"trios": trios.astype(int), "power": power(per_trio, relative_risk, trios, threshold)}),
        by_risk=pd.DataFrame({"relative_risk": risks, "trios_needed": trios_needed(per_trio, risks, threshold)}),
    )
