"""De novo mutation rates from ExAC's table."""

import pandas as pd

from conatlas.data.schemas import SCHEMAS
from conatlas.pipeline.core.cells import among
from conatlas.pipeline.mutability.sums import FRAMESHIFT_PER_BASE

COLUMNS = [column.name for column in SCHEMAS["rates"]["rates"].columns]
# Poor coverage lowers gnomAD's expected counts. This is the 95th percentile of the shortfall.
ESTIMATE_MARGIN = 1.8
MIN_EXPECTED_MISSENSE = 100


def _compartment(chrom: pd.Series) -> pd.Series:
    """A population sample holds fewer X and Y chromosomes, so each has its own scale."""
    return chrom.where(chrom.isin(["X", "Y"]) | chrom.isna(), "autosome")


def exac_rates(exac: pd.DataFrame) -> pd.DataFrame:
    """Rates with no depth term. ExAC's LoF leaves frameshifts out, so they are added by length."""
    lof = exac["mu_lof"] + FRAMESHIFT_PER_BASE * exac["bp"]
    return exac.assign(syn=exac["mu_syn"], mis=exac["mu_mis"], lof=lof, estimated=False)[COLUMNS]


def estimated_rates(exac: pd.DataFrame, gnomad: pd.DataFrame) -> pd.DataFrame:
    """Rates for genes that ExAC omits: gnomAD's expected count x the median rate per expected variant.

    Only unflagged genes with over 100 expected missense variants get one, and it is raised by the margin,
    so that it errs towards a larger p-value.
    """
    both = gnomad.merge(exac[["transcript", "bp", "mu_syn", "mu_mis", "mu_lof"]], on="transcript")
    per_variant = pd.DataFrame({kind: both[f"mu_{kind}"] / both[f"exp_{kind}"] for kind in ("syn", "mis", "lof")})
    per_variant["bp"] = both["bp"] / (both["exp_syn"] + both["exp_mis"])
    medians = per_variant.groupby(_compartment(both["chrom"])).median()

    omitted = gnomad.drop_duplicates("symbol", keep=False)
    for column in ("gene", "symbol", "transcript"):
        omitted = omitted[~among(omitted[column].str.upper(), exac[column].str.upper())]
    reliable = (omitted["flags"] == "") & (omitted["exp_mis"] > MIN_EXPECTED_MISSENSE)
    rates = omitted[reliable & _compartment(omitted["chrom"]).isin(medians.index)]
    scale = medians.loc[_compartment(rates["chrom"])].set_axis(rates.index)
    bp = scale["bp"] * (rates["exp_syn"] + rates["exp_mis"])
    return rates.assign(
        bp=bp.round(),
        syn=ESTIMATE_MARGIN * scale["syn"] * rates["exp_syn"],
        mis=ESTIMATE_MARGIN * scale["mis"] * rates["exp_mis"],
        lof=ESTIMATE_MARGIN * (scale["lof"] * rates["exp_lof"] + FRAMESHIFT_PER_BASE * bp),
        estimated=True,
    )[COLUMNS]
