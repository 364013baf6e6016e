"""De novo mutation rates from ExAC's table."""

import pandas as pd

from conatlas.data.schemas import SCHEMAS
from conatlas.pipeline.constraint.releases import CLASSES
from conatlas.pipeline.core.cells import among
from conatlas.pipeline.mutability.sums import FRAMESHIFT_PER_BASE

COLUMNS = [column.name for column in SCHEMAS["rates"]["rates"].columns]
# Poor coverage lowers gnomAD's expected counts. This is the 95th percentile of the shortfall.
ESTIMATE_MARGIN = 1.8
MIN_EXPECTED_MISSENSE = 100


def exac_rates(exac: pd.DataFrame) -> pd.DataFrame:
    """Rates with no depth term. ExAC's LoF leaves frameshifts out, so they are added by length."""
    lof = exac["mu_lof"] + FRAMESHIFT_PER_BASE * exac["bp"]
    return exac.assign(syn=exac["mu_syn"], mis=exac["mu_mis"], lof=lof, estimated=False)[COLUMNS]


def estimated_rates(exac: pd.DataFrame, gnomad: pd.DataFrame) -> pd.DataFrame:
    """Rates for genes that ExAC omits: gnomAD's expected count x the median rate per expected variant.

    Only unflagged genes with over 100 expected missense variants get one, and it is raised by the margin,
    so that it errs towards a larger p-value.
    """
    medians = _medians_per_expected_variant(exac, gnomad)
    omitted = _omitted_by_exac(exac, gnomad)
    is_reliable = (omitted["flags"] == "") & (omitted["exp_mis"] > MIN_EXPECTED_MISSENSE)
    genes = omitted[is_reliable & _compartments(omitted["chrom"]).isin(medians.index)]
    per_variant = medians.loc[_compartments(genes["chrom"])].set_axis(genes.index)
    bp = per_variant["bp"] * (genes["exp_syn"] + genes["exp_mis"])
    return genes.assign(
        bp=bp.round(),
        syn=ESTIMATE_MARGIN * per_variant["syn"] * genes["exp_syn"],
        mis=ESTIMATE_MARGIN * per_variant["mis"] * genes["exp_mis"],
        lof=ESTIMATE_MARGIN * (per_variant["lof"] * genes["exp_lof"] + FRAMESHIFT_PER_BASE * bp),
        estimated=True,
    )[COLUMNS]


def _medians_per_expected_variant(exac: pd.DataFrame, gnomad: pd.DataFrame) -> pd.DataFrame:
    """By compartment: ExAC's rate of each class, and its coding bases, for each variant that gnomAD expects."""
    shared = gnomad.merge(exac[["transcript", "bp", "mu_syn", "mu_mis", "mu_lof"]], on="transcript")
    per_variant = pd.DataFrame({kind: shared[f"mu_{kind}"] / shared[f"exp_{kind}"] for kind in CLASSES})
    per_variant["bp"] = shared["bp"] / (shared["exp_syn"] + shared["exp_mis"])
    return per_variant.groupby(_compartments(shared["chrom"])).median()


def _omitted_by_exac(exac: pd.DataFrame, gnomad: pd.DataFrame) -> pd.DataFrame:
    """gnomAD's rows that share no name with another of its rows, or with any of ExAC's."""
    omitted = gnomad.drop_duplicates("symbol", keep=False)
    for column in ("gene", "symbol", "transcript"):
        omitted = omitted[~among(omitted[column].str.upper(), exac[column].str.upper())]
    return omitted


def _compartments(chrom: pd.Series) -> pd.Series:
    """A population sample holds fewer X and Y chromosomes, so each has its own scale."""
    return chrom.where(chrom.isin(["X", "Y"]) | chrom.isna(), "autosome")
