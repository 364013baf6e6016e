"""The factors that turn sequence rates into the default rates. benchmarks/calibration.py fits them."""

from typing import NamedTuple

import pandas as pd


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
        scale = 1 / self.all_syn if exomes else 0.0
        counts = {"mis": self.tolerant_mis, "lof": self.tolerant_lof, "prot": self.tolerant_mis + self.tolerant_lof}
        return {"syn": scale} | {name: scale + 1 / count + 1 / self.tolerant_syn for name, count in counts.items()}


# Fitted on the 31,058 trios of Kaplanis et al. 2020. A test fits it again.
CALIBRATION = Calibration(
    missense=1.14, lof=1.261, exomes=0.91, tolerant_syn=2002, tolerant_mis=5012, tolerant_lof=703, all_syn=8666
)


def fit_calibration(observed: pd.DataFrame, expected: pd.DataFrame, tolerant: pd.Series) -> Calibration:
    """From exomes' counts by gene and class, with the genes in which patients should have no excess.

    A class's factor is its observed / expected in the `tolerant` genes, over that of their synonymous mutations, which
    cancels how well those genes were sequenced. The factor for exomes is observed / expected synonymous in all genes.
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
