"""Observed against expected mutations, by class and by gene."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from conatlas.data.messages import hint
from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.stats import counts
from conatlas.pipeline.stats.counts import Floats

TWO_SIDED = ("syn", "mis")
PUBLISHED_THRESHOLD = 1e-6
# A large cohort is significantly off by a few percent, and a small one far off by chance. Both must hold.
CHECK_LEVEL, CHECK_TOLERANCE = 0.01, 0.10


class SynonymousCheck(NamedTuple):
    flagged: bool
    message: str


def count_test(
    analysis: Analysis, observed: ArrayLike, expected: ArrayLike, *, variance: float = 0
) -> dict[str, Floats]:
    """The fold (`ratio`), its 95% interval, and both tails as log10 p, for counts against the model's expectation.

    It is an exact Poisson test if the expectation is known. An expectation with relative variance v is as good as a
    count of 1 / v, so the test is then the exact comparison of two rates. `variance` is that of the rates' calibration.
    Calibrating on the cohort's own S synonymous mutations scales the expectation, and adds 1 / S.
    """
    k, mean = np.asarray(observed, dtype=float), analysis.scale * np.asarray(expected, dtype=float)
    if analysis.settings.calibrate:
        variance += 1 / analysis.totals.loc["syn", "observed"]
    if variance:
        worth = max(1, round(1 / variance))
        return counts.rate_ratio(k, mean, worth, worth)
    low, high = counts.poisson_interval(k)
    tails = {"upper": counts.poisson_upper(k, mean), "lower": counts.poisson_lower(k, mean)}
    return {"ratio": k / mean, "low": low / mean, "high": high / mean, **tails}


def by_class(analysis: Analysis) -> pd.DataFrame:
    """Each class's total against its expectation, allowing for the error that the rates' calibration leaves."""
    totals = analysis.totals
    tests = [
        count_test(analysis, observed, expected, variance=analysis.rates.variance(name))
        for name, observed, expected in totals.itertuples()
    ]
    test = {key: np.concatenate([np.atleast_1d(own[key]) for own in tests]) for key in tests[0]}
    both = totals.index.isin(TWO_SIDED)
    table = pd.DataFrame(
        {
            "class": totals.index,
            "observed": totals["observed"].to_numpy(),
            "expected": totals["expected"].to_numpy() * analysis.scale,
            "fold": test["ratio"],
            "fold_low": test["low"],
            "fold_high": test["high"],
            "log10_p": np.where(both, counts.two_sided(test["upper"], test["lower"]), test["upper"]),
            "tail": np.where(both, "two-sided", "upper"),
        }
    )
    if analysis.settings.calibrate:
        table.loc[table["class"] == "syn", ["fold_low", "fold_high", "log10_p"]] = np.nan
    return table


def synonymous_check(analysis: Analysis) -> SynonymousCheck:
    observed, expected = analysis.totals.loc["syn", ["observed", "expected"]]
    fold = observed / expected
    tails = counts.poisson_upper(observed, expected), counts.poisson_lower(observed, expected)
    beyond_chance = counts.two_sided(*tails)[0] < np.log10(CHECK_LEVEL)
    low, high = (end[0] / expected for end in counts.poisson_interval(observed))
    message = (
        f"{observed:,.0f} synonymous against {expected:,.1f} expected: "
        f"{fold:.2f}-fold (95% interval {low:.2f} to {high:.2f}). "
    )
    flagged = bool(beyond_chance and abs(fold - 1) > CHECK_TOLERANCE)
    remedy = f" If the trio count is right, calibrate on synonymous mutations{hint('calibrate')}."
    if analysis.settings.calibrate:
        advice = "Expectations below are scaled to this count."
    elif not beyond_chance:
        advice = "No sign of a wrong trio count or of missed calls."
    elif not flagged:
        advice = f"Off by more than chance, but within {CHECK_TOLERANCE:.0%}. The other classes may be off by as much."
    elif not observed:
        advice = "The file seems to leave them out, so the trio count and the calling cannot be checked."
    elif fold < 1:
        advice = (
            "Too few: the trio count may be too high or calls may be missing, so excesses are understated." + remedy
        )
    else:
        advice = "Too many: the trio count may be too low or some calls false, so excesses are overstated." + remedy
    return SynonymousCheck(flagged, message + advice)


def tested_classes(analysis: Analysis) -> list[str]:
    """Synonymous mutations are a calibration, never a finding."""
    return [name for name in analysis.classes if name != "syn"]


def gene_threshold(analysis: Analysis) -> float:
    """Bonferroni at 0.05 over every modelled gene and tested class."""
    if analysis.settings.as_published:
        return PUBLISHED_THRESHOLD
    return 0.05 / (len(analysis.model.genes) * len(tested_classes(analysis)))


def by_gene(analysis: Analysis) -> pd.DataFrame:
    """Upper-tail tests of the genes that were hit and have a rate. q is within a class, over all modelled genes.

    `syn_excess` marks a gene whose own synonymous count is too high at p < 0.01: its rate or its calls may be wrong.
    """
    genes, frames = analysis.model.genes, []
    syn_observed, syn_expected = analysis.observed["syn"], analysis.scale * analysis.model.expected["syn"]
    syn_excess = counts.poisson_upper(analysis.independent["syn"], syn_expected) < np.log10(CHECK_LEVEL)
    for name in analysis.classes:
        observed, expected = analysis.observed[name], analysis.model.expected[name]
        hit = ((observed > 0) & (expected > 0)).to_numpy()
        test = count_test(analysis, analysis.independent[name][hit], expected[hit])
        frame = {
            "gene": genes["label"][hit],
            "class": name,
            "observed": observed[hit],
            "expected": expected[hit] * analysis.scale,
            "log10_p": test["upper"],
            "log10_q": counts.benjamini_hochberg(test["upper"], len(genes)),
            "significant": (test["upper"] < np.log10(gene_threshold(analysis))) & (name != "syn"),
            "fold": test["ratio"],
            "fold_low": test["low"],
            "fold_high": test["high"],
            "children": analysis.independent[name][hit],
            "estimated_rate": genes["estimated"][hit],
            "trios": genes["trios"][hit],
            "current_symbol": genes["gene"][hit],
            "syn_observed": syn_observed[hit],
            "syn_expected": syn_expected[hit],
            "syn_excess": syn_excess[hit],
        }
        frames.append(pd.DataFrame(frame))
    table = pd.concat(frames, ignore_index=True)
    table["calibration"] = table["class"] == "syn"
    return table.sort_values(["calibration", "log10_p", "gene", "class"], ignore_index=True).drop(columns="calibration")
