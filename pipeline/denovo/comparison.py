"""Cohorts against each other, which needs no mutation model."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.denovo.enrichment import by_class
from conatlas.pipeline.denovo.overlap import Overlap
from conatlas.pipeline.denovo.z_shift import z_shift
from conatlas.pipeline.stats import counts
from conatlas.pipeline.stats.fisher import fisher_exact
from conatlas.pipeline.stats.ranks import rank_sum


def folds(analyses: Sequence[Analysis]) -> pd.DataFrame:
    """Each cohort's class totals against its own expectation."""
    frames = [by_class(a).assign(cohort=a.cohort.title, trios=a.cohort.trios, rates=a.rates.name) for a in analyses]
    return pd.concat(frames, ignore_index=True)


def rate_ratios(first: Analysis, second: Analysis) -> pd.DataFrame:
    """Mutations per trio in one cohort over the other's, two-sided. Genes without a rate count too.

    With calibration, the synonymous counts stand in for the trios, which cancels a difference in calling.
    """
    classes = [name for name in first.classes if name in second.classes]
    mine, theirs = (analysis.all_counts[classes] for analysis in (first, second))
    if first.settings.calibrate:
        tests = [fisher_exact(mine[name], mine["syn"], theirs[name], theirs["syn"]) for name in classes]
        ratio, low, high, log10_p = np.array(tests).T
        low[0] = high[0] = log10_p[0] = np.nan  # synonymous against itself
    else:
        test = counts.rate_ratio(mine, first.cohort.trios, theirs, second.cohort.trios)
        ratio, low, high = test["ratio"], test["low"], test["high"]
        log10_p = counts.two_sided(test["upper"], test["lower"])
    return pd.DataFrame(
        {
            "cohort": first.cohort.title,
            "against": second.cohort.title,
            "class": classes,
            "observed": mine.to_numpy(),
            "trios": first.cohort.trios,
            "other_observed": theirs.to_numpy(),
            "other_trios": second.cohort.trios,
            "ratio": ratio,
            "ratio_low": low,
            "ratio_high": high,
            "log10_p": log10_p,
        }
    )


def without_shared(tests: pd.DataFrame, overlaps: Mapping[tuple[str, str], Overlap]) -> pd.DataFrame:
    """Tests of `cohort` and `against`, with no p-value or interval for a pair that has children in common."""
    dependent = {pair for pair, found in overlaps.items() if found.same_children}
    shared = [pair in dependent for pair in zip(tests["cohort"], tests["against"], strict=True)]
    tests = tests.assign(shares_children=np.array(shared, bool))
    tests.loc[tests["shares_children"], tests.columns.intersection(["log10_p", "ratio_low", "ratio_high"])] = np.nan
    return tests


def z_comparison(
    analyses: Sequence[Analysis], constraint: pd.DataFrame, name: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Figure 2 of Samocha et al. 2014: each cohort's Z against its null, and rank-sum tests of every pair."""
    shifts = {a.cohort.title: z_shift(a, constraint, name) for a in analyses}
    each = [
        {"cohort": title, "class": name, **shift.summary(), "log10_p": shift.log10_p} for title, shift in shifts.items()
    ]
    pairs = [(a, b, name, *rank_sum(shifts[a].hit, shifts[b].hit)) for a, b in combinations(shifts, 2)]
    return pd.DataFrame(each), pd.DataFrame(pairs, columns=["cohort", "against", "class", "auc", "log10_p"])
