"""Are more genes hit twice or more than chance would give?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from conatlas.pipeline.denovo.burden import Burden
from conatlas.pipeline.stats.recurrence import SMALLEST_P, multi_hit_mean, multi_hit_pmf, multi_hit_upper

LEAST_PROBABILITY_DRAWN = 1e-6


@dataclass(frozen=True, eq=False)
class MultiHit:
    """The number of genes hit more than once, and its distribution under the null."""

    table: pd.DataFrame  # a row per class
    null: pd.DataFrame  # class, genes, probability


def multi_hit(burden: Burden) -> MultiHit:
    """The upper tail of that number, when mutations pick genes in proportion to their rate (Samocha et al. 2014).

    The null draws as many mutations as were observed, so that an overall excess alone is no signal. As published, it
    draws as many as were expected, and genes without a rate count among those observed.
    """
    in_totals = burden.model.genes["in_totals"]
    rows = []
    nulls = []
    for class_name in burden.classes:
        expected = burden.model.expected[class_name][in_totals].to_numpy()
        if burden.as_published:
            hits = burden.of_class(class_name).query("fate == 'counted' and key != ''")["key"].value_counts()
            draws = round(expected.sum() * burden.scale)
        else:
            hits = burden.independent[class_name][in_totals]
            draws = int(hits.sum())
        observed = int((hits > 1).sum())
        gene_counts, probabilities = multi_hit_pmf(expected, draws)
        log10_p = multi_hit_upper(gene_counts, probabilities, observed)
        rows.append(
            {
                "class": class_name,
                "observed": observed,
                "expected": multi_hit_mean(expected, draws),
                "log10_p": log10_p,
                "p_is_bound": log10_p <= np.log10(SMALLEST_P),
                "draws": draws,
            }
        )
        null = pd.DataFrame({"class": class_name, "genes": gene_counts, "probability": probabilities})
        nulls.append(null[probabilities > LEAST_PROBABILITY_DRAWN])
    return MultiHit(pd.DataFrame(rows), pd.concat(nulls, ignore_index=True))
