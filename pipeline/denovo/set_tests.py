"""Do a class's mutations fall in a gene set more often than the set's share of the rate?"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.denovo.enrichment import count_test
from conatlas.pipeline.genome.genes.sets import GeneSet
from conatlas.pipeline.stats import counts
from conatlas.pipeline.stats.sums import stratified_upper

GO_SIZES = (10, 2000)
LENGTH_STRATA = 20
MAX_LENGTH_MATCHED = 40
LOG10_LEVEL = np.log10(0.05)


def _weights(analysis: Analysis, name: str) -> pd.DataFrame:
    weights = pd.DataFrame({"observed": analysis.observed[name], "expected": analysis.model.expected[name]})
    return weights[analysis.model.genes["in_totals"]]


def _binomial(analysis: Analysis, name: str, sums: pd.DataFrame) -> pd.DataFrame:
    """Two measures of a set with k of the n mutations and a share f of the rate.

    `fold` is the ratio of shares, (k / n) / f, and p = P(Binomial(n, f) >= k) (Samocha et al. 2014). It is blind to an
    excess in all genes. `rate_fold` is k over the count that the rates predict, as for the class totals.
    """
    total, expected = analysis.totals.loc[name, ["observed", "expected"]]
    share = (sums["expected"] / expected).where(sums["expected"] > 0)
    low, high = counts.binomial_interval(sums["observed"], total)
    log10_p = pd.Series(counts.binomial_upper(sums["observed"], total, share), index=sums.index).where(share.notna())
    rated = sums["expected"].where(share.notna())
    against_rates = count_test(analysis, sums["observed"], rated, variance=analysis.rates.variance(name))
    table = pd.DataFrame(
        {
            "gene_set": sums["gene_set"],
            "class": name,
            "observed": sums["observed"],
            "total": int(total),
            "fold": sums["observed"] / (total * share),
            "log10_p": log10_p,
            "log10_q": pd.Series(counts.benjamini_hochberg(log10_p.dropna()), index=log10_p.dropna().index),
            "fold_low": low / share,
            "fold_high": high / share,
            "expected": total * share,
            "genes": sums["genes"],
            "genes_hit": sums["genes_hit"],
            "title": sums["title"],
            "rate_expected": rated * analysis.scale,
            "rate_fold": against_rates["ratio"],
            "rate_fold_low": against_rates["low"],
            "rate_fold_high": against_rates["high"],
            "carried_by": _carrier(sums, log10_p, total, expected),
        }
    )
    return table.sort_values(["log10_p", "gene_set"])


def _carrier(sums: pd.DataFrame, log10_p: pd.Series, total: float, expected: float) -> pd.Series:
    """For a set with p < 0.05, its most hit gene, if that has most of its mutations or p is 0.05 or more without it."""
    with np.errstate(divide="ignore", invalid="ignore"):
        share = (sums["expected"] - sums["top_expected"]) / (expected - sums["top_expected"])
    without = counts.binomial_upper(
        sums["observed"] - sums["top_observed"], total - sums["top_observed"], share.fillna(0)
    )
    carries = (without >= LOG10_LEVEL) | (2 * sums["top_observed"] > sums["observed"])
    return sums["top_gene"].where((log10_p < LOG10_LEVEL) & carries, "").astype("str")


def _sums(gene_set: GeneSet, weights: pd.DataFrame) -> dict[str, object]:
    """As `queries.set_sums` gives them, from the weights of the set's genes."""
    row: dict[str, object] = {"gene_set": gene_set.name, "title": gene_set.title, "genes": len(weights)}
    row |= {
        "genes_hit": int((weights["observed"] > 0).sum()),
        "observed": weights["observed"].sum(),
        "expected": weights["expected"].sum(),
    }
    if weights.empty:
        return row | {"top_gene": "", "top_observed": 0, "top_expected": 0.0}
    most = weights[weights["observed"] == weights["observed"].max()]
    top = most["expected"].idxmin()
    return row | {"top_gene": top, "top_observed": most["observed"][top], "top_expected": most["expected"][top]}


def by_gene_set(analysis: Analysis, gene_sets: Sequence[GeneSet], classes: Sequence[str]) -> pd.DataFrame:
    """q is within a class, over the sets given. Length matching covers each class's best sets only."""
    keys = analysis.model.genes.index[analysis.model.genes["in_totals"]]
    members = [gene_set.keys(as_written=analysis.settings.as_published) for gene_set in gene_sets]
    found = np.split(keys.get_indexer(pd.concat(members)), np.cumsum([len(m) for m in members])[:-1])
    rows = [np.unique(positions[positions >= 0]) for positions in found]
    frames = []
    for name in classes:
        weights = _weights(analysis, name)
        observed, expected = weights["observed"].to_numpy(), weights["expected"].to_numpy()
        sums = pd.DataFrame([_sums(own, weights.iloc[at]) for own, at in zip(gene_sets, rows, strict=True)])
        table = _binomial(analysis, name, sums)
        strata = _length_strata(analysis, expected)
        best = table.index[table["log10_p"].notna()][:MAX_LENGTH_MATCHED]
        matched = [_length_matched(observed, expected, strata, rows[i]) for i in best]
        frames.append(
            table.join(pd.DataFrame(matched, index=best, columns=["matched_fold", "matched_log10_p"], dtype=float))
        )
    return pd.concat(frames, ignore_index=True)


def _length_strata(analysis: Analysis, expected: np.ndarray) -> np.ndarray:
    """Bands of coding length that each expect as many mutations. A table without lengths gives its rate instead."""
    in_totals = analysis.model.genes["in_totals"]
    length = analysis.model.genes["bp"][in_totals]
    if length.isna().any():
        length = analysis.model.expected[["syn", "mis"]][in_totals].sum(axis=1)
    order = np.argsort(length.to_numpy(), kind="stable")
    strata = np.empty(len(order), dtype=int)
    before = np.cumsum(expected[order]) - expected[order]
    strata[order] = np.minimum(LENGTH_STRATA * before / expected.sum(), LENGTH_STRATA - 1)
    return strata


def _length_matched(
    observed: np.ndarray, expected: np.ndarray, strata: np.ndarray, members: np.ndarray
) -> tuple[float, float]:
    totals = np.bincount(strata, observed, LENGTH_STRATA).astype(int)
    rate = np.bincount(strata, expected, LENGTH_STRATA)
    shares = np.bincount(strata[members], expected[members], LENGTH_STRATA) / np.where(rate > 0, rate, 1)
    k, mean = int(observed[members].sum()), totals @ shares
    return (k / mean, stratified_upper(k, totals, shares)) if mean else (np.nan, np.nan)


def by_go_term(analysis: Analysis, go: Dataset, name: str) -> pd.DataFrame:
    """Every GO term of a testable size, with q over all of them."""
    sums = queries.set_sums(go, _weights(analysis, name).reset_index(), as_written=analysis.settings.as_published)
    sums = sums[sums["genes"].between(*GO_SIZES)].merge(queries.table(go, "sets")[["gene_set", "title"]])
    return _binomial(analysis, name, sums).reset_index(drop=True)
