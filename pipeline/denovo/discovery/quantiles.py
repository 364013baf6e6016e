"""The p-values of the joint test against uniform ones, for a QQ plot."""

import numpy as np
import pandas as pd
from scipy import special


def against_uniform(labels: pd.Series, log10_p: pd.Series) -> pd.DataFrame:
    """The genes with p below 1, best first, each with the log10 p that its rank has by chance, and a 95% band.

    Every tested gene must be given. The i-th smallest of n uniform p-values is Beta(i, n - i + 1); `null_log10` is
    its median. A valid test of small counts is conservative, so it lies on or below that.
    """
    table = pd.DataFrame({"gene": labels, "log10_p": log10_p}).query("log10_p < 0")
    table = table.sort_values(["log10_p", "gene"], ignore_index=True)
    rank = np.arange(1, len(table) + 1)
    for column, level in (("null_log10", 0.5), ("null_log10_low", 0.025), ("null_log10_high", 0.975)):
        table[column] = np.log10(special.betaincinv(rank, len(log10_p) - rank + 1, level))
    return table
