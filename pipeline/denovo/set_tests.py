"""Do a class's mutations fall in a gene set more often than the set's fraction of the rate?"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.pipeline.core.cells import places_among
from conatlas.pipeline.denovo.burden import Burden
from conatlas.pipeline.denovo.enrichment import count_test
from conatlas.pipeline.genome.genes.sets import GeneSet
from conatlas.pipeline.stats import counts
from conatlas.pipeline.stats.sums import stratified_upper

MIN_GO_GENES = 10
MAX_GO_GENES = 2000
LENGTH_STRATA = 20
MAX_LENGTH_MATCHED = 40
LOG10_LEVEL = np.log10(0.05)


class _Terms(NamedTuple):
    """The genes of every GO term."""

    ids: pd.Index
    sizes: np.ndarray
    members: np.ndarray  # the terms' genes end to end, as places in `genes`
    genes: pd.Index


def by_gene_set(burden: Burden, gene_sets: Sequence[GeneSet], classes: Sequence[str]) -> pd.DataFrame:
    """The upper-tailed binomial test of each set in each class (Samocha et al. 2014), as `_binomial_tests` defines it.

    q is within a class, over the sets given. Each class's best sets are tested again within bands of gene length.
    """
    members = _member_rows(burden, gene_sets)
    names = pd.DataFrame([(gene_set.name, gene_set.title) for gene_set in gene_sets], columns=["gene_set", "title"])
    sizes = np.array([len(rows) for rows in members])
    tables = []
    for class_name in classes:
        genes = _gene_counts(burden, class_name)
        sums = _set_sums(genes, np.concatenate(members), sizes)
        tests = _binomial_tests(burden, class_name, names.join(sums))

        observed = genes["observed"].to_numpy()
        expected = genes["expected"].to_numpy()
        strata = _length_strata(burden, expected)
        best_sets = tests.index[tests["log10_p"].notna()][:MAX_LENGTH_MATCHED]
        matched = pd.DataFrame(
            [_length_matched(observed, expected, strata, members[number]) for number in best_sets],
            index=best_sets,
            columns=["matched_fold", "matched_log10_p"],
            dtype=float,
        )
        tables.append(tests.join(matched))
    return pd.concat(tables, ignore_index=True)


def by_go_term(burden: Burden, go: Dataset, class_name: str) -> pd.DataFrame:
    """The same binomial test of every GO term of a testable size, with q over all of them."""
    terms = _terms(go, as_written=burden.as_published)
    genes = _gene_counts(burden, class_name)
    gene_rows = places_among(terms.genes, genes.index).astype(np.int32)
    sums = _set_sums(genes, gene_rows[terms.members], terms.sizes).assign(gene_set=terms.ids)
    sums = sums[sums["genes"].between(MIN_GO_GENES, MAX_GO_GENES)]
    sums = sums.merge(queries.table(go, "sets")[["gene_set", "title"]])
    return _binomial_tests(burden, class_name, sums).reset_index(drop=True)


@lru_cache(maxsize=2)
def _terms(go: Dataset, *, as_written: bool) -> _Terms:
    term, ids = queries.coded_column(go, "members", "gene_set")
    member, genes = queries.coded_column(go, "members", "symbol" if as_written else "gene")
    members = member[np.argsort(term, kind="stable")].astype(np.min_scalar_type(len(genes)))
    return _Terms(ids, np.bincount(term), members, genes.str.upper() if as_written else genes)


def _gene_counts(burden: Burden, class_name: str) -> pd.DataFrame:
    """Observed and expected, for each gene that is in the totals."""
    genes = pd.DataFrame({"observed": burden.observed[class_name], "expected": burden.model.expected[class_name]})
    return genes[burden.model.genes["in_totals"]]


def _member_rows(burden: Burden, gene_sets: Sequence[GeneSet]) -> list[np.ndarray]:
    """Each set's rows in `_gene_counts`. All sets are looked up at once, since a GMT file can hold thousands."""
    keys = burden.model.genes.index[burden.model.genes["in_totals"]]
    members = [gene_set.keys(as_written=burden.as_published) for gene_set in gene_sets]
    set_ends = np.cumsum([len(genes) for genes in members])
    rows_by_set = np.split(places_among(pd.concat(members), keys), set_ends[:-1])
    return [np.unique(rows[rows >= 0]) for rows in rows_by_set]


def _set_sums(genes: pd.DataFrame, members: np.ndarray, sizes: np.ndarray) -> pd.DataFrame:
    """Each set's genes, those hit, their mutations, and its top gene: the most hit and, of equals, the least expected.

    `members` holds the sets' rows of `genes` end to end, with -1 for a gene that is not there. The top gene of a
    set that was not hit means nothing.
    """
    is_filled = sizes > 0
    starts = (np.cumsum(sizes) - sizes)[is_filled]

    def by_set(combine: np.ufunc, by_gene: np.ndarray) -> np.ndarray:
        with_absent = np.pad(by_gene, (0, 1))  # so that row -1 is a 0
        results = np.zeros(len(sizes), by_gene.dtype)
        results[is_filled] = combine.reduceat(with_absent[members], starts)
        return results

    observed = genes["observed"].to_numpy(np.int32)
    expected = genes["expected"].to_numpy()
    least_hit_first = np.lexsort([-expected, observed])
    rank = np.argsort(least_hit_first).astype(np.int32)
    top = least_hit_first[by_set(np.maximum, rank)]
    return pd.DataFrame(
        {
            "genes": by_set(np.add, np.ones_like(observed)).astype(int),
            "genes_hit": by_set(np.add, np.sign(observed)).astype(int),
            "observed": by_set(np.add, observed).astype(int),
            "expected": by_set(np.add, expected),
            "top_gene": genes.index[top],
            "top_observed": observed[top],
            "top_expected": expected[top],
        }
    )


def _binomial_tests(burden: Burden, class_name: str, sums: pd.DataFrame) -> pd.DataFrame:
    """Two measures of a set with k of the n mutations and a fraction f of the rate.

    `fold` is the ratio of fractions, (k / n) / f, and p = P(Binomial(n, f) >= k) (Samocha et al. 2014). It is blind to
    an excess in all genes. `rate_fold` is k over the count that the rates predict, as for the class totals.
    """
    total, total_expected = burden.totals.loc[class_name, ["observed", "expected"]]
    observed = sums["observed"]
    fraction = (sums["expected"] / total_expected).where(sums["expected"] > 0)
    has_rate = fraction.notna()
    distinct_counts, which = np.unique(observed, return_inverse=True)  # thousands of sets share a few
    low, high = (limits[which] for limits in counts.binomial_interval(distinct_counts, total))
    log10_p = pd.Series(counts.binomial_upper(observed, total, fraction), index=sums.index).where(has_rate)
    tested = log10_p.dropna()
    expected_by_rates = sums["expected"].where(has_rate)
    against_rates = count_test(burden, observed, expected_by_rates, variance=burden.rates.variance(class_name))
    table = pd.DataFrame(
        {
            "gene_set": sums["gene_set"],
            "class": class_name,
            "observed": observed,
            "total": int(total),
            "fold": observed / (total * fraction),
            "log10_p": log10_p,
            "log10_q": pd.Series(counts.benjamini_hochberg(tested), index=tested.index),
            "fold_low": low / fraction,
            "fold_high": high / fraction,
            "expected": total * fraction,
            "genes": sums["genes"],
            "genes_hit": sums["genes_hit"],
            "title": sums["title"],
            "rate_expected": expected_by_rates * burden.scale,
            "rate_fold": against_rates["ratio"],
            "rate_fold_low": against_rates["low"],
            "rate_fold_high": against_rates["high"],
            "carried_by": _carrying_gene(sums, log10_p, total, total_expected),
        }
    )
    return table.sort_values(["log10_p", "gene_set"])


def _carrying_gene(sums: pd.DataFrame, log10_p: pd.Series, total: float, total_expected: float) -> pd.Series:
    """For a set with p < 0.05, its most hit gene, if that has most of its mutations or p is 0.05 or more without it."""
    with np.errstate(divide="ignore", invalid="ignore"):
        fraction_without = (sums["expected"] - sums["top_expected"]) / (total_expected - sums["top_expected"])
    observed_without = sums["observed"] - sums["top_observed"]
    log10_p_without = counts.binomial_upper(observed_without, total - sums["top_observed"], fraction_without.fillna(0))
    carries = (log10_p_without >= LOG10_LEVEL) | (2 * sums["top_observed"] > sums["observed"])
    return sums["top_gene"].where((log10_p < LOG10_LEVEL) & carries, "").astype("str")


def _length_strata(burden: Burden, expected: np.ndarray) -> np.ndarray:
    """Bands of coding length that each expect as many mutations. A table without lengths gives its rate instead."""
    in_totals = burden.model.genes["in_totals"]
    length = burden.model.genes["bp"][in_totals]
    if length.isna().any():
        length = burden.model.expected[["syn", "mis"]][in_totals].sum(axis=1)
    order = np.argsort(length.to_numpy(), kind="stable")
    expected_in_shorter_genes = np.cumsum(expected[order]) - expected[order]
    strata = np.empty(len(order), dtype=int)
    strata[order] = np.minimum(LENGTH_STRATA * expected_in_shorter_genes / expected.sum(), LENGTH_STRATA - 1)
    return strata


def _length_matched(
    observed: np.ndarray, expected: np.ndarray, strata: np.ndarray, members: np.ndarray
) -> tuple[float, float]:
    """The set's fold and upper-tail log10 p, with the number of mutations in each band held fixed."""
    band_observed = np.bincount(strata, weights=observed, minlength=LENGTH_STRATA).astype(int)
    band_expected = np.bincount(strata, weights=expected, minlength=LENGTH_STRATA)
    set_expected = np.bincount(strata[members], weights=expected[members], minlength=LENGTH_STRATA)
    fractions = set_expected / np.where(band_expected > 0, band_expected, 1)
    mean = band_observed @ fractions
    if not mean:
        return np.nan, np.nan
    in_set = int(observed[members].sum())
    return in_set / mean, stratified_upper(in_set, band_observed, fractions)
