"""The default rates: ExAC's sequence rates, completed for every coding gene and calibrated by class."""

from typing import NamedTuple

import pandas as pd

from conatlas.pipeline.core.cells import among

GENOME_RATES = "calibrated"
EXOME_RATES = "calibrated-exomes"
CLASSES = ["syn", "mis", "lof"]
UPPER_QUANTILE = 0.95  # taken for what is not known of a gene, so that its p-value errs on the large side
LONGER_TRANSCRIPT = 1.1  # times ExAC's, beyond which a gene's rates are raised


class Calibration(NamedTuple):
    """Factors on the rates, and the counts behind them, which say how well they are known."""

    missense: float
    lof: float
    exomes: float
    tolerant_syn: int
    tolerant_mis: int
    tolerant_lof: int
    all_syn: int

    def variances(self, *, exomes: bool) -> dict[str, float]:
        """The relative variance of each class's expected total: 1 / n for each Poisson count n in its factor."""
        of_exome_factor = 1 / self.all_syn if exomes else 0.0
        counts = {"mis": self.tolerant_mis, "lof": self.tolerant_lof, "prot": self.tolerant_mis + self.tolerant_lof}
        variances = {"syn": of_exome_factor}
        for name, count in counts.items():
            variances[name] = of_exome_factor + 1 / count + 1 / self.tolerant_syn
        return variances


# Fitted on the 31,058 trios of Kaplanis et al. 2020, by benchmarks/calibration.py. A test fits it again.
CALIBRATION = Calibration(
    missense=1.14, lof=1.261, exomes=0.91, tolerant_syn=2002, tolerant_mis=5012, tolerant_lof=703, all_syn=8666
)


def fit_calibration(observed: pd.DataFrame, expected: pd.DataFrame, tolerant: pd.Series) -> Calibration:
    """From exomes' counts by gene and class, with the genes in which patients should have no excess.

    A class's factor is its obs/exp in the `tolerant` genes, over that of their synonymous mutations, which cancels how
    well those genes were sequenced. The factor for exomes is the synonymous obs/exp in all genes.
    """
    counts = observed[tolerant].sum()
    fold = counts / expected[tolerant].sum()
    return Calibration(
        missense=round(float(fold["mis"] / fold["syn"]), 3),
        lof=round(float(fold["lof"] / fold["syn"]), 3),
        exomes=round(float(observed["syn"].sum() / expected["syn"].sum()), 3),
        tolerant_syn=int(counts["syn"]),
        tolerant_mis=int(counts["mis"]),
        tolerant_lof=int(counts["lof"]),
        all_syn=int(observed["syn"].sum()),
    )


def calibrated_rates(rates: pd.DataFrame, calibration: Calibration, *, exomes: bool) -> pd.DataFrame:
    """With one factor a class and, for exomes, one more. Every gene gets the same factors."""
    factors = pd.Series({"syn": 1.0, "mis": calibration.missense, "lof": calibration.lof})
    if exomes:
        factors *= calibration.exomes
    return rates.assign(**(rates[CLASSES] * factors))


def completed_rates(exac: pd.DataFrame, lengths: pd.Series, genes: pd.DataFrame) -> pd.DataFrame:
    """The `exac` rates table, with a rate for each coding gene of `genes`. `lengths` are coding bases, by gene.

    A gene whose longest transcript exceeds ExAC's by over 10% has its rates raised in proportion, since mutations are
    called on all of it. A gene that ExAC omits gets its length times the 95th percentile of the rate per base, or the
    estimate from gnomAD if that is higher. Without a length, it gets the 95th percentile of lengths too.
    """
    known = _for_longest_transcripts(exac[~exac["estimated"]], lengths)
    omitted = _for_omitted_genes(exac, lengths, genes)
    return pd.concat([known, omitted[known.columns]], ignore_index=True).sort_values("gene")


def _for_longest_transcripts(known: pd.DataFrame, lengths: pd.Series) -> pd.DataFrame:
    growth = known["gene"].map(lengths) / known.groupby("gene")["bp"].transform("sum")
    growth = growth.where(growth > LONGER_TRANSCRIPT, 1.0)
    return known.assign(bp=(known["bp"] * growth).round(), **known[CLASSES].mul(growth, axis=0))


def _for_omitted_genes(exac: pd.DataFrame, lengths: pd.Series, genes: pd.DataFrame) -> pd.DataFrame:
    known = exac[~exac["estimated"]]
    from_gnomad = exac[exac["estimated"]].groupby("gene")[CLASSES].sum()
    omitted = genes.index[genes["coding"]].union(from_gnomad.index).difference(known["gene"])

    bp = lengths.reindex(omitted)
    assumed_bp = bp.fillna(known["bp"].quantile(UPPER_QUANTILE))
    per_base = known[CLASSES].div(known["bp"], axis=0).quantile(UPPER_QUANTILE)
    from_length = pd.DataFrame({name: rate * assumed_bp for name, rate in per_base.items()})

    rates = pd.concat([from_length, from_gnomad]).groupby(level=0).max().loc[omitted]
    rates = rates.assign(gene=omitted, transcript="", chrom=genes["chrom"], bp=bp, estimated=True)
    # ExAC may have used today's symbol for another gene.
    is_taken = among(rates["gene"], known["symbol"])
    return rates.assign(symbol=rates["gene"].mask(is_taken, rates["gene"] + " (current)"))
