"""Cohorts against each other, which needs no mutation model."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.pipeline.denovo.burden import Burden
from conatlas.pipeline.denovo.enrichment import by_class
from conatlas.pipeline.denovo.overlap import Overlap
from conatlas.pipeline.denovo.z_shift import z_shift
from conatlas.pipeline.stats import counts
from conatlas.pipeline.stats.fisher import fisher_exact
from conatlas.pipeline.stats.ranks import rank_sum


class ZComparison(NamedTuple):
    """The missense Z of the genes hit, in several cohorts."""

    by_cohort: pd.DataFrame  # each against its own null
    by_pair: pd.DataFrame  # cohort, against, class, auc, log10_p


def folds(burdens: Sequence[Burden]) -> pd.DataFrame:
    """Each cohort's class totals against its own expectation."""
    tables = [
        by_class(burden).assign(cohort=burden.cohort.title, trios=burden.cohort.trios, rates=burden.rates.name)
        for burden in burdens
    ]
    return pd.concat(tables, ignore_index=True)


def rate_ratios(first: Burden, second: Burden) -> pd.DataFrame:
    """Mutations per trio in one cohort over the other's, by the exact two-sided test of two Poisson rates.

    Genes without a rate count too. With calibration, the synonymous counts stand in for the trios, which cancels a
    difference in calling, and the test is Fisher's.
    """
    classes = [name for name in first.classes if name in second.classes]
    observed = first.coding_counts[classes]
    other_observed = second.coding_counts[classes]
    if first.calibrate:
        tests = [
            fisher_exact(observed[name], observed["syn"], other_observed[name], other_observed["syn"])
            for name in classes
        ]
        ratio, low, high, log10_p = np.array(tests).T
        for values in (low, high, log10_p):
            values[classes.index("syn")] = np.nan  # synonymous against itself
    else:
        test = counts.rate_ratio(observed, first.cohort.trios, other_observed, second.cohort.trios)
        ratio, low, high = test["ratio"], test["low"], test["high"]
        log10_p = counts.two_sided(test["upper"], test["lower"])
    return pd.DataFrame(
        {
            "cohort": first.cohort.title,
            "against": second.cohort.title,
            "class": classes,
            "observed": observed.to_numpy(),
            "trios": first.cohort.trios,
            "other_observed": other_observed.to_numpy(),
            "other_trios": second.cohort.trios,
            "ratio": ratio,
            "ratio_low": low,
            "ratio_high": high,
            "log10_p": log10_p,
        }
    )


def without_shared(tests: pd.DataFrame, overlaps: Mapping[tuple[str, str], Overlap]) -> pd.DataFrame:
    """Tests of `cohort` and `against`, with no p-value or interval for a pair that has children in common."""
    dependent_pairs = {titles for titles, overlap in overlaps.items() if overlap.same_children}
    shares_children = [titles in dependent_pairs for titles in zip(tests["cohort"], tests["against"], strict=True)]
    tests = tests.assign(shares_children=np.array(shares_children, bool))
    withheld = tests.columns.intersection(["log10_p", "ratio_low", "ratio_high"])
    tests.loc[tests["shares_children"], withheld] = np.nan
    return tests


def z_comparison(burdens: Sequence[Burden], constraint: pd.DataFrame, class_name: str) -> ZComparison:
    """Figure 2 of Samocha et al. 2014: each cohort's Z against its null, and a two-sided rank-sum test of each pair."""
    shifts = {burden.cohort.title: z_shift(burden, constraint, class_name) for burden in burdens}
    by_cohort = [
        {"cohort": title, "class": class_name, **shift.summary(), "log10_p": shift.log10_p}
        for title, shift in shifts.items()
    ]
    by_pair = []
    for first, second in combinations(shifts, 2):
        auc, log10_p = rank_sum(shifts[first].hit, shifts[second].hit)
        by_pair.append((first, second, class_name, auc, log10_p))
    pair_columns = ["cohort", "against", "class", "auc", "log10_p"]
    return ZComparison(pd.DataFrame(by_cohort), pd.DataFrame(by_pair, columns=pair_columns))
