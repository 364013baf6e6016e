"""Are more genes hit twice or more than chance would give?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.stats.recurrence import SMALLEST_P, multi_hit_mean, multi_hit_pmf, multi_hit_upper


@dataclass(frozen=True, eq=False)
class MultiHit:
    table: pd.DataFrame  # a row per class
    null: pd.DataFrame  # class, genes, probability


def multi_hit(analysis: Analysis) -> MultiHit:
    """The null draws as many mutations as were observed, so that an overall excess alone is no signal.

    As published, it draws as many as were expected, and genes without a rate count among those observed.
    """
    in_totals, rows, nulls = analysis.model.genes["in_totals"], [], []
    for name in analysis.classes:
        rates = analysis.model.expected[name][in_totals].to_numpy()
        if analysis.settings.as_published:
            hits = analysis.of_class(name).query("fate == 'counted' and key != ''")["key"].value_counts()
            draws = round(rates.sum() * analysis.scale)
        else:
            hits = analysis.independent[name][in_totals]
            draws = int(hits.sum())
        observed = int((hits > 1).sum())
        values, pmf = multi_hit_pmf(rates, draws)
        log10_p = multi_hit_upper(values, pmf, observed)
        rows.append((name, observed, multi_hit_mean(rates, draws), log10_p, log10_p <= np.log10(SMALLEST_P), draws))
        nulls.append(pd.DataFrame({"class": name, "genes": values, "probability": pmf})[pmf > 1e-6])
    columns = ["class", "observed", "expected", "log10_p", "p_is_bound", "draws"]
    return MultiHit(pd.DataFrame(rows, columns=columns), pd.concat(nulls, ignore_index=True))
