"""Are the genes that were hit more constrained than chance would make them?"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.stats.ranks import rank_sum
from conatlas.pipeline.stats.sums import weighted_mean_test


@dataclass(frozen=True, eq=False)
class ZShift:
    hit: np.ndarray  # missense Z of each mutation's gene; as published, of each gene hit
    null: np.ndarray  # that of every gene
    weights: np.ndarray  # each gene's chance under the null
    log10_p: float
    unscored: int

    def summary(self) -> dict[str, float]:
        """The mean Z, its 95% t interval, and the null's mean."""
        n = len(self.hit)
        mean = self.hit.mean() if n else np.nan
        half = special.stdtrit(n - 1, 0.975) * self.hit.std(ddof=1) / np.sqrt(n) if n > 1 else np.nan
        null = float(self.weights @ self.null)
        return {"n": n, "mean_z": mean, "mean_low": mean - half, "mean_high": mean + half, "null_mean": null}


def z_shift(analysis: Analysis, constraint: pd.DataFrame, name: str) -> ZShift:
    """Long genes are hit more often and score higher, so the null draws genes in proportion to their rate.

    As published, the genes hit are ranked against all genes, which mistakes that for a shift.
    """
    genes = analysis.model.genes
    z = genes["gene"].map(constraint.set_index("gene")["mis_z"]).to_numpy(dtype=float)
    usable = genes["in_totals"].to_numpy() & ~np.isnan(z)
    observed, expected = (
        analysis.observed[name].to_numpy()[usable],
        analysis.model.expected[name].to_numpy()[usable],
    )
    z, unscored = z[usable], int(analysis.totals.loc[name, "observed"] - observed.sum())
    if analysis.settings.as_published:
        hit = z[observed > 0]
        return ZShift(hit, z, np.ones(len(z)) / max(len(z), 1), rank_sum(hit, z).log10_p, unscored)
    weights = expected / (expected.sum() or 1)
    return ZShift(np.repeat(z, observed), z, weights, weighted_mean_test(z, weights, observed), unscored)


def z_table(shifts: Mapping[str, ZShift]) -> pd.DataFrame:
    return pd.DataFrame({"class": name, **s.summary(), "log10_p": s.log10_p} for name, s in shifts.items())
