"""The states that a segmentation gives to single bases."""

import numpy as np
import pandas as pd

from conatlas.data.dataset import Dataset
from conatlas.data.segments import SegmentReader
from conatlas.pipeline.core.chromosomes import matching_sequences


def states_at(segmentation: Dataset, chrom: pd.Series | np.ndarray, start: pd.Series | np.ndarray) -> pd.Series:
    """The state at each site, or NaN where there is none. `start` counts from 0, and the result has its index.

    The sites may be in any order. Only row groups that hold one are read, and one at a time.
    """
    reader = SegmentReader(segmentation)
    start = pd.Series(start)
    positions = start.fillna(-1).to_numpy(np.int64)
    names = pd.Series(np.asarray(chrom), dtype="str").fillna("")
    sequences = matching_sequences(names, reader.chromosomes, segmentation.manifest.assembly or "")
    states = np.full(len(start), np.nan)
    for name, rows in sequences.groupby(sequences).indices.items():
        if name:
            states[rows] = _states_on(reader, name, positions[rows])
    return pd.Series(states, start.index)


def _states_on(reader: SegmentReader, chrom: str, positions: np.ndarray) -> np.ndarray:
    states = np.full(len(positions), np.nan)
    group_of_site = np.searchsorted(reader.table.index(chrom).starts, positions, "right") - 1
    for group, sites in pd.Series(group_of_site).groupby(group_of_site).indices.items():
        if group < 0:  # before the first segment
            continue
        segments = reader.group(chrom, int(group))
        row = np.searchsorted(segments.start, positions[sites], "right") - 1
        states[sites] = np.where(positions[sites] < segments.end[row], segments.state[row], np.nan)
    return states
