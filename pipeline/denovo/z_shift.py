"""Are the genes that were hit more constrained than chance would make them?"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from conatlas.pipeline.denovo.burden import Burden
from conatlas.pipeline.stats.ranks import rank_sum
from conatlas.pipeline.stats.sums import weighted_mean_test


@dataclass(frozen=True, eq=False, kw_only=True)
class ZShift:
    """The missense Z of the genes that one class's mutations hit, beside its null."""

    hit: np.ndarray  # the Z of each mutation's gene; as published, of each gene hit
    null: np.ndarray  # the Z of every gene
    weights: np.ndarray  # each gene's chance under the null
    log10_p: float
    unscored: int  # mutations in genes without a Z

    def summary(self) -> dict[str, float]:
        """The mean Z, its 95% t interval, and the null's mean. The interval is NaN for fewer than two values."""
        n = len(self.hit)
        mean = self.hit.mean() if n else np.nan
        half_width = np.nan
        if n > 1:
            half_width = special.stdtrit(n - 1, 0.975) * self.hit.std(ddof=1) / np.sqrt(n)
        return {
            "n": n,
            "mean_z": mean,
            "mean_low": mean - half_width,
            "mean_high": mean + half_width,
            "null_mean": float(self.weights @ self.null),
        }


def z_shift(burden: Burden, constraint: pd.DataFrame, class_name: str) -> ZShift:
    """The upper tail of the mean Z. Long genes are hit more and score higher, so the null draws genes by their rate.

    As published (Samocha et al. 2014), a two-sided rank-sum test sets the genes hit against all genes, which mistakes
    their length for a shift.
    """
    genes = burden.model.genes
    all_z = genes["gene"].map(constraint.set_index("gene")["mis_z"]).to_numpy(dtype=float)
    usable = genes["in_totals"].to_numpy() & ~np.isnan(all_z)
    z = all_z[usable]
    observed = burden.observed[class_name].to_numpy()[usable]
    if burden.as_published:
        hit = z[observed > 0]
        weights = np.ones(len(z)) / max(len(z), 1)
        log10_p = rank_sum(hit, z).log10_p
    else:
        expected = burden.model.expected[class_name].to_numpy()[usable]
        hit = np.repeat(z, observed)
        weights = expected / (expected.sum() or 1)
        log10_p = weighted_mean_test(z, weights, observed)
    unscored = int(burden.totals.loc[class_name, "observed"] - observed.sum())
    return ZShift(hit=hit, null=z, weights=weights, log10_p=log10_p, unscored=unscored)


def z_table(shifts: Mapping[str, ZShift]) -> pd.DataFrame:
    """A row for each class: its summary, and its log10 p."""
    return pd.DataFrame({"class": name, **shift.summary(), "log10_p": shift.log10_p} for name, shift in shifts.items())
