"""Gene sets in the real releases: length alone is no finding, and constraint is."""

import numpy as np
import pandas as pd
import pytest

from conatlas.pipeline.constraint.comparisons import (
    by_gene_set,
    correlation_at_like_counts,
    read_gene_scores,
    set_shift,
    size_strata,
)
from conatlas.pipeline.constraint.releases import read_release
from conatlas.pipeline.core.cells import among
from conatlas.pipeline.genome.genes.sets import GeneSet, stored_sets
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.stats.matched import matched_rank_sum

LEVEL = np.log10(0.05)
RELEASES = ["exac-constraint", "gnomad-2.1"]
# The release, the score, and the column by which genes count as long.
LONG_GENES = [
    ("exac-constraint", "mis_z", "exp_mis"),
    ("exac-constraint", "mis_z", "bp"),
    ("gnomad-2.1", "lof_z", "exp_mis"),
]


def scored(store, release, score):
    return read_release(store.get(release, "constraint")).with_mutability().dropna(subset=score)


def long_sets(genes, length, count):
    """Sets of 300 genes, drawn at random from the longest tenth."""
    random = np.random.default_rng(1)
    longest = np.flatnonzero(genes[length] > genes[length].quantile(0.9))
    return [np.isin(np.arange(len(genes)), random.choice(longest, 300, replace=False)) for _ in range(count)]


@pytest.mark.parametrize(("release", "score", "length"), LONG_GENES)
def test_random_long_genes_are_not_constrained(store, release, score, length):
    genes = scored(store, release, score)
    sets = long_sets(genes, length, 100)
    strata = size_strata(genes, score)
    log10_p = np.array([matched_rank_sum(genes[score], members, strata).log10_p for members in sets])
    assert (log10_p < LEVEL).mean() < 0.105  # 2.5 standard errors above 5%
    assert set_shift(genes, sets[0], score).log10_p == log10_p[0]


@pytest.mark.parametrize(("release", "score", "length"), LONG_GENES)
def test_without_matching_random_long_genes_look_constrained(store, release, score, length):
    genes = scored(store, release, score)
    shifts = [set_shift(genes, members, score, matched=False) for members in long_sets(genes, length, 20)]
    assert np.mean([shift.log10_p < LEVEL for shift in shifts]) > 0.25


def test_random_long_genes_hold_no_excess_of_intolerant_ones(store):
    genes = scored(store, "exac-constraint", "pli")
    sets = [GeneSet("long", "Long", genes.loc[members, ["gene", "symbol"]]) for members in long_sets(genes, "bp", 30)]
    table = by_gene_set(genes, sets, "pli")
    all_genes, long_genes = table.iloc[0], table.iloc[1:]
    assert long_genes["share"].min() > 1.5 * all_genes["share"]
    assert long_genes["share"].mean() == pytest.approx(long_genes["matched_share"].mean(), abs=0.02)
    assert (table["log10_p"] < LEVEL).sum() <= 4


@pytest.fixture(scope="module")
def remodellers(store):
    (gene_set,) = stored_sets(store, ["GO:0006338"])
    return gene_set


@pytest.mark.parametrize("release", RELEASES)
def test_chromatin_remodellers_have_a_higher_z_than_their_length_explains(store, remodellers, release):
    genes = scored(store, release, "mis_z")
    shift = set_shift(genes, among(genes["gene"], remodellers.members["gene"]), "mis_z")
    assert shift.log10_p < -8
    assert shift.median > shift.null_median


@pytest.mark.parametrize("release", RELEASES)
def test_more_chromatin_remodellers_are_intolerant_than_their_length_explains(store, remodellers, release):
    row = by_gene_set(scored(store, release, "mis_z"), [remodellers], "pli").iloc[-1]
    assert row["title"] == remodellers.title
    assert row["log10_p"] < -8
    assert row["share"] > row["matched_share"]


@pytest.fixture(scope="module")
def gnomad(store):
    return scored(store, "gnomad-2.1", "lof_z")


@pytest.fixture(scope="module")
def z_and_length(gnomad):
    return pd.DataFrame({"gene": gnomad["gene"], "first": gnomad["lof_z"], "second": gnomad["exp_lof"]})


def test_a_score_that_is_only_length_hardly_agrees_among_matched_genes(gnomad, z_and_length):
    assert z_and_length["first"].corr(z_and_length["second"], method="spearman") > 0.5
    assert abs(correlation_at_like_counts(z_and_length, gnomad, "lof_z")) < 0.1


def test_too_few_genes_to_match_give_no_correlation(gnomad, z_and_length):
    assert np.isnan(correlation_at_like_counts(z_and_length.head(100), gnomad, "lof_z"))


def test_gnomad_4s_table_of_transcripts_gives_one_row_a_gene(mirror, index):
    path = mirror / "denovo/constraint/gnomad.v4.1.constraint_metrics_reduced.tsv"
    scores = read_gene_scores(Source.open(path), index)
    published = pd.read_csv(path, sep="\t").query("mane_select and transcript.str.startswith('ENST')")
    loeuf = published.set_index(index.resolve(published["gene"].astype("str"))["gene"])["lof.oe_ci.upper"].dropna()
    assert len(loeuf) > 200
    assert scores.table["lof.oe_ci.upper"][loeuf.index].tolist() == loeuf.tolist()
