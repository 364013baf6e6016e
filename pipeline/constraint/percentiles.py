"""Where a gene stands among the genes of a constraint release."""

import numpy as np
import pandas as pd


def percentile(scores: pd.Series, score: float, *, low_is_constrained: bool = False) -> float:
    """100 x the fraction of the scored genes that are less constrained. A tie is not less. NaN for a missing score."""
    if pd.isna(score):
        return np.nan
    scored = scores.dropna()
    is_less_constrained = scored > score if low_is_constrained else scored < score
    return 100 * float(is_less_constrained.mean())
