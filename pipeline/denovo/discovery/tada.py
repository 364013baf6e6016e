"""TADA beside the gene test: which parameters a cohort gets, and each gene's Bayes factor and false discovery rate."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from conatlas.pipeline.denovo.discovery.evidence import Evidence
from conatlas.pipeline.stats import tada
from conatlas.pipeline.stats.counts import LN10
from conatlas.pipeline.stats.tada import RelativeRisks

CLASSES = ["lof", "mis"]
COLUMNS = ["bayes_factor_log10", "tada_fdr"]
GENES_TO_FIT = 20  # significant ones: five parameters cannot be learned from a handful of genes
UPPER_DEVIATIONS = 1.645  # an uncertain expectation is taken at its upper one-sided 95% limit

# For autism, which has the weakest effects of the developmental disorders in mTADA's SingleTrait_Parameters.txt.
SOURCE = "Nguyen et al. 2020 (mTADA)"
PUBLISHED_FRACTION = 0.0443
LOF_MEAN = 24.15
LOF_BETA = 0.822
DAMAGING_MEAN = 3.81
DAMAGING_BETA = 1.203
# Their rates over our default ones, summed over 15,968 genes. Their missense class has only the damaging changes.
LOF_PART = 0.46
DAMAGING_PART = 0.14


@dataclass(frozen=True, eq=False)
class Tada:
    """The parameters, and the `COLUMNS` that they give to every gene of the evidence."""

    fitted: bool  # else the relative risks are the published ones
    risk_fraction: float
    risks: RelativeRisks  # for each of `CLASSES`
    genes: pd.DataFrame

    @property
    def parameters(self) -> pd.DataFrame:
        """A row for each class: mean_relative_risk, beta, risk_fraction and source."""
        return pd.DataFrame(
            {
                "class": CLASSES,
                "mean_relative_risk": self.risks.mean,
                "beta": self.risks.beta,
                "risk_fraction": self.risk_fraction,
                "source": "maximum likelihood" if self.fitted else f"relative risks from {SOURCE}",
            }
        )

    @property
    def description(self) -> str:
        """The parameters and where they came from, in sentences for a footnote or the methods."""
        lof, missense = self.risks.mean
        risks = f"mean relative risks of {lof:.1f} for LoF and {missense:.1f} for missense"
        percent = f"{100 * self.risk_fraction:.2g}%"
        if self.fitted:
            return f"TADA was fitted by maximum likelihood: {percent} of genes are risk genes, with {risks}."
        published = (
            f"With fewer than {GENES_TO_FIT} significant genes to fit it on, TADA took {risks}, "
            f"adapted from those for autism of {SOURCE}."
        )
        if not self.risk_fraction:
            return f"{published} The counts do not show that any gene is a risk gene, so every TADA FDR is 1."
        return f"{published} It took {percent} of genes for risk genes: the lower 95% limit that the counts give."


def published_risks() -> RelativeRisks:
    """The published relative risks, for our classes.

    A risk gene keeps the published number of LoF mutations, so over our higher rate its relative risk is lower.
    Missense changes that are not damaging are taken to carry no risk. The Gamma has the mean and variance of that mix.
    """
    missense_mean = 1 + DAMAGING_PART * (DAMAGING_MEAN - 1)
    missense_variance = DAMAGING_PART**2 * DAMAGING_MEAN / DAMAGING_BETA
    return RelativeRisks(
        mean=np.array([LOF_MEAN * LOF_PART, missense_mean]),
        beta=np.array([LOF_BETA / LOF_PART, missense_mean / missense_variance]),
    )


def tada_of(evidence: Evidence, results: pd.DataFrame) -> Tada:
    """TADA on the counts of the gene test's `results`. Missense includes in-frame indels.

    The parameters are fitted if that test finds `GENES_TO_FIT` genes. Otherwise the relative risks are published ones.
    The published fraction of risk genes is then only a ceiling: taken as it is, it finds genes in healthy siblings.
    """
    genes = evidence.genes
    observed = np.c_[results["lof_observed"], results["mis_observed"] + results["inframe_observed"]]
    expected = np.c_[genes["lof"], genes["mis"] + genes["inframe"]]
    expected *= 1 + UPPER_DEVIATIONS * np.sqrt(evidence.variance)

    fitted = bool(results["significant"].sum() >= GENES_TO_FIT)
    if fitted:
        fraction, risks = tada.fit(observed, expected, PUBLISHED_FRACTION, published_risks())
        log_factors = tada.log_bayes_factors(observed, expected, risks)
    else:
        risks = published_risks()
        log_factors = tada.log_bayes_factors(observed, expected, risks)
        fraction = tada.least_risk_fraction(log_factors, at_most=PUBLISHED_FRACTION)
    columns = {"bayes_factor_log10": log_factors / LN10, "tada_fdr": tada.false_discovery_rates(log_factors, fraction)}
    return Tada(fitted, fraction, risks, pd.DataFrame(columns, index=genes.index))
