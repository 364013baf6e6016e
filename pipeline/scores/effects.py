"""Scores against measured effects, and how much a threshold enriches for the positives."""

import numpy as np
import pandas as pd

from conatlas.data import queries
from conatlas.pipeline.scores.labelled import Labelled
from conatlas.pipeline.scores.lookup import by_allele
from conatlas.pipeline.stats.correlation import pearson, spearman
from conatlas.pipeline.stats.counts import binomial_interval

LEAST_IN_SEGMENT = 10
PHRED_THRESHOLDS = np.arange(5, 35, 5)


def _segments(values: pd.Series, variants: pd.DataFrame) -> pd.Series:
    """Runs of one value along each element."""
    keys = variants[["element", "chrom"]].astype("str").fillna("").assign(start=variants["start"], value=values)
    keys = keys.dropna().sort_values(["element", "chrom", "start"], kind="stable").drop(columns="start")
    return (keys != keys.shift()).any(axis=1).cumsum().reindex(values.index)


def blockiest(labelled: Labelled) -> str:
    return str(
        min(
            labelled.scores,
            key=lambda name: (
                _segments(labelled.scores[name], labelled.variants).max() / max(1, labelled.scores[name].count())
            ),
        )
    )


def effect_correlations(labelled: Labelled, blocks: str) -> pd.DataFrame:
    """Spearman's correlation with the effect's size, for each element and score, on the variants that all cover.

    `within` is the same inside the segments where the score `blocks` is constant: ranks are taken in each, and pooled.
    """
    table = labelled.scores.assign(_size=labelled.variants["effect"].astype(float).abs()).dropna()
    segment, rows = _segments(labelled.scores[blocks], labelled.variants).loc[table.index], []
    for element, own in table.groupby(labelled.variants["element"].astype("str").fillna("All")):
        kept = own[segment.loc[own.index].map(segment.value_counts()) >= LEAST_IN_SEGMENT]
        groups = kept.groupby(segment)
        ranks = (groups.rank() - 0.5).div(groups["_size"].transform("size"), axis=0).round(12)
        for name in labelled.scores:
            within = pearson(ranks[name], ranks["_size"])
            found = {"element": element, "score": name, **spearman(own[name], own["_size"])._asdict()}
            rows.append(found | {f"within_{key}": value for key, value in within._asdict().items()})
    return pd.DataFrame(rows)


def _background(labelled: Labelled, name: str, negatives: np.ndarray) -> tuple[str, np.ndarray, np.ndarray]:
    """What it is, some thresholds, and its share at or above each."""
    dataset = labelled.tracks.get(name)
    is_phred = by_allele(dataset) if dataset else "phred" in name.lower()
    if is_phred:
        return "all substitutions", PHRED_THRESHOLDS, 10.0 ** (-PHRED_THRESHOLDS / 10)
    if dataset:
        counts = queries.table(dataset, "values").astype({"score": float}).set_index("score")["bases"]
    else:
        counts = pd.Series(negatives).value_counts()
    above = counts.sort_index(ascending=False).cumsum() / counts.sum()
    at = np.unique(np.searchsorted(above, 10.0 ** (-PHRED_THRESHOLDS / 10)).clip(max=len(above) - 1))[::-1]
    return "the track's bases" if dataset else "the negatives", above.index[at].to_numpy(), above.to_numpy()[at]


def threshold_enrichment(labelled: Labelled, positive: np.ndarray) -> pd.DataFrame:
    """The share of the positives at or above a threshold, over the background's (Cooper et al. 2014)."""
    frames = []
    for name, values in labelled.scores.items():
        hits, others = (np.sort(values[positive == side].dropna().to_numpy()) for side in (1, 0))
        if len(hits) and len(others):
            what, thresholds, share = _background(labelled, str(name), others)
            covered, false = (len(own) - np.searchsorted(own, thresholds) for own in (hits, others))
            low, high = binomial_interval(covered, len(hits))
            found = {"score": name, "threshold": thresholds, "positives": len(hits), "covered": covered}
            found |= {"background": what, "background_share": share, "enrichment": covered / len(hits) / share}
            frames.append(
                pd.DataFrame(found | {"low": low / share, "high": high / share, "negatives_share": false / len(others)})
            )
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()
