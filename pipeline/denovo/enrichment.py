"""Observed against expected mutations: the test of a count, the class totals, and the synonymous check."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from conatlas.data.messages import hint
from conatlas.pipeline.denovo.burden import Burden
from conatlas.pipeline.stats import counts
from conatlas.pipeline.stats.counts import Floats

TWO_SIDED = ("syn", "mis")
# A large cohort is significantly off by a few percent, and a small one far off by chance. A flag needs both.
CHECK_LEVEL = 0.01
CHECK_TOLERANCE = 0.10


class SynonymousCheck(NamedTuple):
    """Whether the synonymous count is too far from its expectation, and what that means."""

    flagged: bool
    message: str


def count_test(burden: Burden, observed: ArrayLike, expected: ArrayLike, *, variance: float = 0) -> dict[str, Floats]:
    """The fold (`ratio`), its 95% interval, and both tails as log10 p, for counts against the model's expectation.

    It is an exact Poisson test if the expectation is known. An expectation with relative variance v is as good as a
    count of 1 / v, so the test is then the exact comparison of two rates. `variance` is that of the rates' calibration.
    Calibrating on the cohort's own S synonymous mutations scales the expectation, and adds 1 / S.
    """
    count = np.asarray(observed, dtype=float)
    mean = burden.scale * np.asarray(expected, dtype=float)
    if burden.calibrate:
        variance += 1 / burden.totals.loc["syn", "observed"]
    if variance:
        equivalent_count = max(1, round(1 / variance))
        return counts.rate_ratio(count, mean, equivalent_count, equivalent_count)
    low, high = counts.poisson_interval(count)
    return {
        "ratio": count / mean,
        "low": low / mean,
        "high": high / mean,
        "upper": counts.poisson_upper(count, mean),
        "lower": counts.poisson_lower(count, mean),
    }


def by_class(burden: Burden) -> pd.DataFrame:
    """Each class's total against its expectation, by `count_test`, allowing for the error of the rates' calibration.

    Synonymous and missense totals are tested two-sided, and the others in the upper tail (Samocha et al. 2014).
    """
    totals = burden.totals
    tests = [
        count_test(burden, observed, expected, variance=burden.rates.variance(name))
        for name, observed, expected in totals.itertuples()
    ]

    def column(statistic: str) -> np.ndarray:
        return np.concatenate([np.atleast_1d(test[statistic]) for test in tests])

    is_two_sided = totals.index.isin(TWO_SIDED)
    table = pd.DataFrame(
        {
            "class": totals.index,
            "observed": totals["observed"].to_numpy(),
            "expected": totals["expected"].to_numpy() * burden.scale,
            "fold": column("ratio"),
            "fold_low": column("low"),
            "fold_high": column("high"),
            "log10_p": np.where(is_two_sided, counts.two_sided(column("upper"), column("lower")), column("upper")),
            "tail": np.where(is_two_sided, "two-sided", "upper"),
        }
    )
    if burden.calibrate:  # the synonymous count is then its own expectation
        table.loc[table["class"] == "syn", ["fold_low", "fold_high", "log10_p"]] = np.nan
    return table


def synonymous_check(burden: Burden) -> SynonymousCheck:
    """Flag a synonymous count that is off by over 10%, with a two-sided exact Poisson p below 0.01."""
    observed, expected = burden.totals.loc["syn", ["observed", "expected"]]
    fold = observed / expected
    (log10_p,) = counts.two_sided(counts.poisson_upper(observed, expected), counts.poisson_lower(observed, expected))
    beyond_chance = log10_p < np.log10(CHECK_LEVEL)
    flagged = bool(beyond_chance and abs(fold - 1) > CHECK_TOLERANCE)

    (low,), (high,) = counts.poisson_interval(observed)
    finding = (
        f"{observed:,.0f} synonymous against {expected:,.1f} expected: "
        f"{fold:.2f}-fold (95% interval {low / expected:.2f} to {high / expected:.2f})."
    )
    remedy = f"If the trio count is right, calibrate on synonymous mutations{hint('calibrate')}."
    if burden.calibrate:
        advice = "Expectations below are scaled to this count."
    elif not beyond_chance:
        advice = "No sign of a wrong trio count or of missed calls."
    elif not flagged:
        advice = f"Off by more than chance, but within {CHECK_TOLERANCE:.0%}. The other classes may be off by as much."
    elif not observed:
        advice = "The file seems to leave them out, so the trio count and the calling cannot be checked."
    elif fold < 1:
        advice = (
            f"Too few: the trio count may be too high or calls may be missing, so excesses are understated. {remedy}"
        )
    else:
        advice = f"Too many: the trio count may be too low or some calls false, so excesses are overstated. {remedy}"
    return SynonymousCheck(flagged, f"{finding} {advice}")
