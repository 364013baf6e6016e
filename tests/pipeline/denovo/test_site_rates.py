"""The gene test with real sequence: each site's own rate, and a variant score."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from conatlas.data.errors import InputError
from conatlas.data.manifest import Credit, Manifest
from conatlas.data.store import Store
from conatlas.pipeline.constraint.regional import gene_regions
from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.denovo.discovery.damaging import fitting_scores, most_damaging
from conatlas.pipeline.denovo.discovery.evidence import UNPLACED
from conatlas.pipeline.denovo.discovery.gene_test import gene_test, synonymous_control
from conatlas.pipeline.denovo.discovery.hot_spots import cluster_test, even_stretches
from conatlas.pipeline.denovo.discovery.sites import Sites, on_shared_bases, stored_genome
from conatlas.pipeline.denovo.stored import load_study
from conatlas.pipeline.genome.coding import stranded
from conatlas.pipeline.genome.exome import coding_offsets, exome
from conatlas.pipeline.genome.trinucleotides import bundled_rates
from conatlas.pipeline.mutability.profile import rate_profile
from conatlas.pipeline.mutability.sums import MIS, SiteRates
from conatlas.pipeline.scores.tracks import save_scores
from conatlas.pipeline.stats.weighted_counts import weighted_upper
from tests.null_sites import null_missense


@pytest.fixture(scope="module")
def chr20(real_genome_store):
    """The evidence of the 31,058 trios on chr20, and on SCN2A, which has no sequence here."""
    evidence = Analysis(real_genome_store, load_study(real_genome_store, "dd-2020")).discovery.evidence
    return evidence.only(np.flatnonzero((evidence.genes["chrom"] == "20") | (evidence.genes["gene"] == "SCN2A")))


def only(evidence, *genes):
    return evidence.only(evidence.genes.index.get_indexer(genes))


def read(store, evidence):
    return list(Sites(store, evidence, stored_genome(store, "GRCh37"), "mis").read(np.arange(len(evidence.genes))))


def add_score(store, name, assembly, rows):
    save_scores(store, name, Manifest("scores", name, Credit("Simulated"), assembly=assembly), [rows], replace=False)


@pytest.fixture(scope="module")
def scored(real_genome_store, chr20, tmp_path_factory):
    """A store whose score “planted” is 1 for a change to T on KCNB1's coding strand, in its first 2,000 bases."""
    store = Store(shutil.copytree(real_genome_store.root, tmp_path_factory.mktemp("scored") / "store"))
    (gene,) = read(store, only(chr20, "KCNB1"))
    transcript = gene.transcript
    offset, new = np.divmod(np.arange(4 * 2000), 4)
    bases = np.array(list("ACGT"))
    rows = pd.DataFrame(
        {
            "chrom": "chr20",
            "start": transcript.positions()[offset],
            "ref": bases[stranded(transcript.bases[offset], transcript.sign)],
            "alt": bases[stranded(new, transcript.sign)],
            "score": (new == 3).astype(float),
            "raw": np.nan,
        }
    )
    rows = rows.query("ref != alt").sort_values(["start", "alt"]).eval("end = start + 1")
    add_score(store, "planted", "hg19", rows)
    add_score(store, "of-grch38", "GRCh38", rows)
    add_score(store, "of-mouse", "mm9", rows)
    return store


@pytest.mark.parametrize(("make", "kind"), [(gene_test, "mis"), (synonymous_control, "syn")])
def test_a_stretch_lies_where_the_genes_mutability_puts_it(real_genome_store, chr20, make, kind):
    evidence = only(chr20, "LAMA5")
    test = make(real_genome_store, evidence)
    (gene,) = read(real_genome_store, evidence)
    profile = rate_profile(gene.transcript)
    edges = np.r_[0, profile[kind].cumsum()] / profile[kind].sum()
    is_placed = ~np.isnan(test.stretches.start)
    bins = profile["last_codon"].searchsorted(test.evidence.mutations["offset"][is_placed] // 3 + 1)
    assert len(bins) >= 2
    assert (edges[bins] <= test.stretches.start[is_placed] + 1e-12).all()
    assert (test.stretches.end[is_placed] <= edges[bins + 1] + 1e-12).all()
    assert test.stretches.spread.tolist() == [0]


def test_every_sites_rate_is_the_one_that_mutability_adds_up(real_genome_store, chr20):
    by_class = SiteRates(bundled_rates())
    genes = read(real_genome_store, chr20)
    assert len(genes) > 400
    for gene in genes:
        np.testing.assert_allclose(gene.rates.sum(axis=1), by_class.of(gene.transcript)[gene.in_transcript, MIS])


def test_a_gene_without_sequence_is_tested_as_without_a_genome(real_genome_store, published, chr20):
    evidence = only(chr20, "SCN2A", "KCNB1")
    with_genome, without = (gene_test(store, evidence) for store in (real_genome_store, published))
    assert (with_genome.results()["cluster_log10_p"] == without.results()["cluster_log10_p"]).tolist() == [True, False]
    assert "in 1 of the 2 genes" in with_genome.basis[1]
    assert "no human genome" in without.basis[1]


def test_one_genome_serves_cohorts_of_both_builds(real_genome_store, chr20):
    evidence = only(chr20, "KCNB1")
    mixed = replace(
        evidence, mutations=evidence.mutations.assign(build=np.resize(["GRCh38", "GRCh37"], len(evidence.mutations)))
    )
    pd.testing.assert_frame_equal(*(gene_test(real_genome_store, each).results() for each in (evidence, mixed)))


def test_the_constrained_part_of_the_rate_follows_the_sequence(real_genome_store, chr20):
    evidence = only(chr20, "KCNB1")
    (gene,) = read(real_genome_store, evidence)
    regions = gene_regions(real_genome_store, "KCNB1").query("oe <= 0.6")
    inside = sum(gene.rates[3 * (region.first - 1) : 3 * region.last].sum() for region in regions.itertuples())
    assert 0 < inside < gene.rates.sum()
    assert gene_test(real_genome_store, evidence).grades.fractions.loc["KCNB1", 3] == pytest.approx(
        inside / gene.rates.sum()
    )


def test_even_stretches_hold_their_level_on_real_site_rates(real_genome_store, chr20):
    null = null_missense(real_genome_store, chr20, read(real_genome_store, chr20), count=80, copies=1)
    even = even_stretches(real_genome_store, null)
    is_counted = np.ones(len(null.mutations), bool)
    p, without_spread = (10 ** cluster_test(null, each, is_counted) for each in (even, even._replace(spread=0)))
    assert np.mean(p <= 0.01) <= 0.01 < np.mean(without_spread <= 0.01) / 2


def test_grch37s_mutations_are_spread_over_the_exons_in_which_they_can_have_a_place(store, chr20):
    positions = exome(store, "GRCh37").get("SHANK2").coding_positions()
    places = coding_offsets(store, "GRCh37", pd.Series(["SHANK2"] * len(positions)), positions).query("offset >= 0")
    mutations = places.assign(gene=0, kind="mis", build="GRCh37")
    evidence = replace(chr20, genes=pd.DataFrame({"gene": ["SHANK2"]}), mutations=mutations)
    shared = on_shared_bases(store, evidence).mutations
    assert shared["offset"].tolist() == list(range(len(places)))
    assert set(shared["length"]) == {len(places)} != set(places["length"])


def test_the_floor_on_a_cluster_does_not_depend_on_the_level_of_the_rates(store, chr20):
    evidence = only(chr20, "KCNB1")
    higher = replace(evidence, genes=evidence.genes.eval("mis = 3 * mis"))
    assert even_stretches(store, higher).narrowest == even_stretches(store, evidence).narrowest


def test_a_score_is_ranked_by_mutability_and_ties_share_a_rank():
    scores = np.array([1, 2, 3, 4, np.nan])
    assert most_damaging(scores, np.array([1, 1, 1, 1, 50])).tolist() == [False, False, False, True, False]
    assert most_damaging(scores, np.array([20, 1, 1, 1, 1])).tolist() == [False, True, True, True, False]
    assert not most_damaging(np.ones(5), np.ones(5)).any()


@pytest.fixture(scope="module")
def graded(scored, chr20):
    """One mutation for each possible missense change of KCNB1, with its rate, and the grades with the score."""
    evidence = only(chr20, "KCNB1")
    (gene,) = read(scored, evidence)
    offset, new = np.nonzero(gene.rates)
    changes = pd.DataFrame({"offset": offset, "old": gene.transcript.bases[offset], "new": new})
    changes = changes.assign(gene=0, kind="mis", build="GRCh37", cohort="all", length=len(gene.rates))
    every_change = replace(evidence, mutations=changes.assign(child=changes.index, rate=gene.rates[offset, new]))
    return gene_test(scored, every_change, score="planted")


def test_a_planted_score_raises_its_changes_and_leaves_the_unscored_alone(scored, graded):
    changes = graded.evidence.mutations
    raised = graded.grades.weights - gene_test(scored, graded.evidence).grades.weights
    is_planted = ((changes["new"] == 3) & (changes["offset"] < 2000)).to_numpy()
    assert (raised == is_planted).all()

    is_used = is_planted & (np.cumsum(is_planted) <= 10)
    without = gene_test(scored, graded.evidence).p_values(is_used)
    assert graded.p_values(is_used)["weighted_log10_p"].item() < without["weighted_log10_p"].item() - 1
    assert "1 of the 1 genes" in graded.basis[-1]


@pytest.mark.parametrize("with_positions", [1, 0.5])
def test_the_level_holds_with_a_score_also_if_some_cohorts_lack_positions(graded, with_positions):
    random = np.random.default_rng(0)
    rates = graded.evidence.mutations["rate"].to_numpy()
    gene = np.arange(20_000).repeat(random.poisson(5, 20_000))
    weights = random.choice(graded.grades.weights, len(gene), p=rates / rates.sum())
    weights[random.random(len(gene)) > with_positions] = graded.grades.weights.min()
    fractions = graded.grades.fractions
    assert fractions.iloc[0].tolist() == pytest.approx(np.bincount(graded.grades.weights, rates)[2:] / rates.sum())
    expected = 5 * fractions.to_numpy().repeat(20_000, axis=0)
    p = 10 ** weighted_upper(np.bincount(gene, weights, 20_000), expected, fractions.columns)
    assert 0 < np.mean(p <= 0.01) <= 0.012


def test_a_cohort_without_positions_has_the_least_weight_and_is_named(scored, chr20):
    evidence = only(chr20, "KCNB1")
    unplaced = evidence.mutations.assign(offset=UNPLACED, build="", cohort="Mine")
    test = gene_test(scored, replace(evidence, mutations=pd.concat([unplaced, evidence.mutations])), score="planted")
    assert set(test.grades.weights[: len(unplaced)]) == {test.grades.fractions.columns.min()}
    assert "“Mine” has no positions, so it adds counts alone." in test.basis

    alone = replace(evidence, mutations=unplaced)
    assert "counts alone" in gene_test(scored, alone).basis[0]
    with pytest.raises(InputError, match="no position on GRCh37 or GRCh38"):
        gene_test(scored, alone, score="planted")


@pytest.mark.parametrize(
    ("score", "cause"), [("of-grch38", "the sequence of GRCh38"), ("of-mouse", "a score of mm9"), ("cadd", "no scores")]
)
def test_a_score_that_cannot_be_used_is_refused_with_the_cause(scored, chr20, score, cause):
    with pytest.raises(InputError, match=cause):
        gene_test(scored, chr20, score=score)


def test_only_scores_with_their_genome_are_offered(scored):
    assert [score.name for score in fitting_scores(scored)] == ["planted"]
