"""The default rates: ExAC's sequence rates, completed for every coding gene and calibrated by class."""

import pandas as pd

from conatlas.pipeline.core.cells import among
from conatlas.pipeline.denovo.calibration import Calibration

GENOME_RATES, EXOME_RATES = "calibrated", "calibrated-exomes"
CLASSES = ["syn", "mis", "lof"]
UPWARD = 0.95  # the quantile taken for what is not known of a gene
LONGER = 1.1


def completed_rates(exac: pd.DataFrame, lengths: pd.Series, genes: pd.DataFrame) -> pd.DataFrame:
    """The `exac` rates table, with a rate for each coding gene of `genes`. `lengths` are coding bases, by gene.

    A gene whose longest transcript exceeds ExAC's by over 10% has its rates raised in proportion, since mutations are
    called on all of it. A gene that ExAC omits gets its length times the 95th percentile of the rate per base, or the
    estimate from gnomAD if that is higher. Without a length, it gets the 95th percentile of lengths too.
    """
    known = exac[~exac["estimated"]].copy()
    per_base = known[CLASSES].div(known["bp"], axis=0).quantile(UPWARD)
    usual_limit = known["bp"].quantile(UPWARD)
    growth = known["gene"].map(lengths) / known.groupby("gene")["bp"].transform("sum")
    growth = growth.where(growth > LONGER, 1.0)
    known[CLASSES] = known[CLASSES].mul(growth, axis=0)
    known["bp"] = (known["bp"] * growth).round()

    from_gnomad = exac[exac["estimated"]].groupby("gene")[CLASSES].sum()
    omitted = genes.index[genes["coding"]].union(from_gnomad.index).difference(known["gene"])
    bp = lengths.reindex(omitted)
    by_length = pd.DataFrame({name: rate * bp.fillna(usual_limit) for name, rate in per_base.items()})
    estimated = pd.concat([by_length, from_gnomad]).groupby(level=0).max().loc[omitted]
    estimated = estimated.assign(gene=omitted, transcript="", chrom=genes["chrom"], bp=bp, estimated=True)
    # ExAC may have used today's symbol for another gene.
    taken = among(estimated["gene"], known["symbol"])
    estimated["symbol"] = estimated["gene"].mask(taken, estimated["gene"] + " (current)")
    return pd.concat([known, estimated[known.columns]], ignore_index=True).sort_values("gene")


def calibrated_rates(rates: pd.DataFrame, calibration: Calibration, *, exomes: bool) -> pd.DataFrame:
    """With one factor a class and, for exomes, one more. Every gene gets the same factors."""
    factors = pd.Series({"syn": 1.0, "mis": calibration.missense, "lof": calibration.lof})
    if exomes:
        factors *= calibration.exomes
    return rates.assign(**(rates[CLASSES] * factors))
