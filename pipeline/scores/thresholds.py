"""How much a threshold on a score enriches for the positives."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.data import queries
from conatlas.pipeline.scores.labelled import REVERSED, Labelled
from conatlas.pipeline.scores.linked import is_linked
from conatlas.pipeline.scores.lookup import by_allele, is_phred
from conatlas.pipeline.stats.counts import binomial_interval

PHRED_THRESHOLDS = np.arange(5, 35, 5)
TOP_FRACTIONS = 10.0 ** (-PHRED_THRESHOLDS / 10)  # what those mean; other scores are cut as near to them as can be


class _Background(NamedTuple):
    name: str
    thresholds: np.ndarray
    fractions: np.ndarray  # at or above each threshold


def threshold_enrichment(labelled: Labelled, positive: np.ndarray) -> pd.DataFrame:
    """The fraction of the positives at or above a threshold, over the background's (Cooper et al. 2014).

    The 95% interval is the exact binomial one of the positives, with the background taken as known. A score that
    lacks either class has no rows.
    """
    frames = []
    for name, values in labelled.scores.items():
        positives = np.sort(values[positive == 1].dropna().to_numpy())
        negatives = np.sort(values[positive == 0].dropna().to_numpy())
        if not len(positives) or not len(negatives):
            continue
        background = _background(labelled, str(name), negatives)
        covered = _count_reaching(positives, background.thresholds)
        low, high = binomial_interval(covered, len(positives))
        columns = {
            "score": name,
            "threshold": background.thresholds,
            "positives": len(positives),
            "covered": covered,
            "background": background.name,
            "background_share": background.fractions,
            "enrichment": covered / len(positives) / background.fractions,
            "low": low / background.fractions,
            "high": high / background.fractions,
            "negatives_share": _count_reaching(negatives, background.thresholds) / len(negatives),
        }
        frames.append(pd.DataFrame(columns))
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()


def _count_reaching(sorted_scores: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    return len(sorted_scores) - np.searchsorted(sorted_scores, thresholds)


def _background(labelled: Labelled, name: str, negatives: np.ndarray) -> _Background:
    """All substitutions for a PHRED score, all its bases for a copied score of bases, and else the negatives."""
    dataset = labelled.tracks.get(name)
    is_named_phred = "phred" in name.lower() and not name.endswith(REVERSED)
    if is_phred(dataset) if dataset else is_named_phred:
        return _Background("all substitutions", PHRED_THRESHOLDS, TOP_FRACTIONS)
    if dataset and not by_allele(dataset) and not is_linked(dataset):
        bases = queries.table(dataset, "values").astype({"score": float}).set_index("score")["bases"]
        return _from_counts("the track's bases", bases)
    return _from_counts("the negatives", pd.Series(negatives).value_counts())


def _from_counts(name: str, counts_by_score: pd.Series) -> _Background:
    at_or_above = counts_by_score.sort_index(ascending=False).cumsum() / counts_by_score.sum()
    places = np.searchsorted(at_or_above, TOP_FRACTIONS).clip(max=len(at_or_above) - 1)
    lowest_first = np.unique(places)[::-1]
    return _Background(name, at_or_above.index[lowest_first].to_numpy(), at_or_above.to_numpy()[lowest_first])
