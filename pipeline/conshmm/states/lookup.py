"""The states that a segmentation gives to single bases."""

import numpy as np
import pandas as pd

from conatlas.data.dataset import Dataset
from conatlas.data.positional import positional
from conatlas.pipeline.core.chromosomes import matching_sequences


def states_at(segmentation: Dataset, sites: pd.DataFrame) -> pd.Series:
    """The state at each row's `chrom` and `start`, or NaN. It reads the sites' whole span, so they should lie close."""
    table = positional(segmentation, "segments")
    chrom = matching_sequences(sites["chrom"], table.chromosomes, segmentation.manifest.assembly or "")
    states = pd.Series(np.nan, index=sites.index)
    for name, starts in sites["start"].astype(np.int64).groupby(chrom):
        groups = table.groups(name, starts.min(), starts.max() + 1) if name else range(0)
        if not groups:
            continue
        segments = table.read(name, groups, ["start", "end", "state"]).to_pandas()
        row = np.searchsorted(segments["start"], starts, "right") - 1
        is_covered = (row >= 0) & (starts.to_numpy() < segments["end"].to_numpy()[row])
        states[starts.index] = np.where(is_covered, segments["state"].to_numpy()[row], np.nan)
    return states
