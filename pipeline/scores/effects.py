"""Scores against measured effects, such as those of saturation mutagenesis."""

import pandas as pd

from conatlas.pipeline.scores.labelled import Labelled
from conatlas.pipeline.stats.correlation import pearson, spearman

LEAST_IN_SEGMENT = 10  # variants
EFFECT_SIZE = "_size"  # a column beside the scores, under a name that none is likely to have
RANK_DECIMALS = 12  # so that ranks that are all tied are also all equal


def _segments(values: pd.Series, variants: pd.DataFrame) -> pd.Series:
    """Numbers the runs of one value along each element, from 1. NaN for a variant without a value or position."""
    keys = variants[["element", "chrom"]].astype("str").fillna("").assign(start=variants["start"], value=values)
    keys = keys.dropna().sort_values(["element", "chrom", "start"], kind="stable").drop(columns="start")
    begins_segment = (keys != keys.shift()).any(axis=1)
    return begins_segment.cumsum().reindex(values.index)


def blockiest(labelled: Labelled) -> str:
    """The score with the fewest segments for the variants that it covers."""

    def segments_per_variant(name: str) -> float:
        values = labelled.scores[name]
        return _segments(values, labelled.variants).max() / max(1, values.count())

    return str(min(labelled.scores, key=segments_per_variant))


def effect_correlations(labelled: Labelled, segments_of: str) -> pd.DataFrame:
    """Spearman's correlation with the effect's size, for each element and score, on the variants that all cover.

    `within` is the same inside the segments where the score `segments_of` is constant: ranks are taken in each
    segment, scaled to lie between 0 and 1, and pooled.
    """
    effect_size = labelled.variants["effect"].astype(float).abs()
    complete = labelled.scores.assign(**{EFFECT_SIZE: effect_size}).dropna()
    segment = _segments(labelled.scores[segments_of], labelled.variants).loc[complete.index]
    is_in_large_segment = segment.map(segment.value_counts()) >= LEAST_IN_SEGMENT
    elements = labelled.variants["element"].astype("str").fillna("All")

    rows = []
    for element, measured in complete.groupby(elements):
        by_segment = measured[is_in_large_segment.loc[measured.index]].groupby(segment)
        segment_sizes = by_segment[EFFECT_SIZE].transform("size")
        ranks = (by_segment.rank() - 0.5).div(segment_sizes, axis=0).round(RANK_DECIMALS)
        for name in labelled.scores:
            overall = spearman(measured[name], measured[EFFECT_SIZE])
            within = pearson(ranks[name], ranks[EFFECT_SIZE])
            within_columns = {f"within_{field}": value for field, value in within._asdict().items()}
            rows.append({"element": element, "score": name, **overall._asdict(), **within_columns})
    return pd.DataFrame(rows)
