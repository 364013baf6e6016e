"""Gene sets in the real releases: length alone is no finding, and constraint is."""

import numpy as np
import pandas as pd
import pytest

from conatlas.pipeline.constraint.comparisons import by_gene_set, correlation_at_like_counts, set_shift, size_strata
from conatlas.pipeline.constraint.scoring import with_mutability
from conatlas.pipeline.core.cells import among
from conatlas.pipeline.genome.genes.sets import GeneSet, stored_sets
from conatlas.pipeline.stats.matched import matched_rank_sum

LEVEL = np.log10(0.05)


def scored(store, release, score):
    return with_mutability(store.get(release, "constraint")).dropna(subset=score)


def long_sets(genes, length, count):
    """Sets of 300 genes, drawn at random from the longest tenth."""
    random = np.random.default_rng(1)
    longest = np.flatnonzero(genes[length] > genes[length].quantile(0.9))
    return [np.isin(np.arange(len(genes)), random.choice(longest, 300, replace=False)) for _ in range(count)]


@pytest.mark.parametrize(
    ("release", "score", "length"),
    [
        ("exac-constraint", "mis_z", "exp_mis"),
        ("exac-constraint", "mis_z", "bp"),
        ("gnomad-2.1", "lof_z", "exp_mis"),
    ],
)
def test_random_long_genes_are_not_constrained(store, release, score, length):
    genes = scored(store, release, score)
    sets = long_sets(genes, length, 100)
    strata = size_strata(genes, score)
    found = np.array([matched_rank_sum(genes[score], members, strata).log10_p for members in sets])
    assert (found < LEVEL).mean() < 0.105  # 2.5 standard errors above 5%
    assert set_shift(genes, sets[0], score).log10_p == found[0]
    unmatched = np.array([set_shift(genes, members, score, matched=False).log10_p for members in sets[:20]])
    assert (unmatched < LEVEL).mean() > 0.25


def test_random_long_genes_hold_no_excess_of_intolerant_ones(store):
    genes = scored(store, "exac-constraint", "pli")
    sets = [GeneSet("long", "Long", genes.loc[members, ["gene", "symbol"]]) for members in long_sets(genes, "bp", 30)]
    table = by_gene_set(genes, sets, "pli")
    assert table["share"][1:].min() > 1.5 * table["share"][0]
    assert table["share"][1:].mean() == pytest.approx(table["matched_share"][1:].mean(), abs=0.02)
    assert (table["log10_p"] < LEVEL).sum() <= 4


@pytest.mark.parametrize("release", ["exac-constraint", "gnomad-2.1"])
def test_chromatin_remodellers_are_constrained_beyond_their_length(store, release):
    genes = scored(store, release, "mis_z")
    (remodellers,) = stored_sets(store, ["GO:0006338"])
    shift = set_shift(genes, among(genes["gene"], remodellers.members["gene"]), "mis_z")
    assert shift.log10_p < -8 and shift.median > shift.null_median
    row = by_gene_set(genes, [remodellers], "pli").iloc[1]
    assert row["log10_p"] < -8 and row["share"] > row["matched_share"]


def test_a_score_that_is_only_length_hardly_agrees_among_matched_genes(store):
    genes = scored(store, "gnomad-2.1", "lof_z")
    pairs = pd.DataFrame({"gene": genes["gene"], "first": genes["lof_z"], "second": genes["exp_lof"]})
    assert pairs["first"].corr(pairs["second"], method="spearman") > 0.5
    assert abs(correlation_at_like_counts(pairs, genes, "lof_z")) < 0.1
    assert np.isnan(correlation_at_like_counts(pairs.head(100), genes, "lof_z"))
