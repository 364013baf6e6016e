"""The joint test on the published cohorts, and on simulated cohorts in which there is nothing to find."""

import numpy as np
import pytest

from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.denovo.stored import load_study
from tests.discovery_checks import NullCohorts, ddg2p_genes, paper_genes

COHORTS = 8


@pytest.fixture(scope="module")
def discovery(published):
    return Analysis(published, load_study(published, "dd-2020")).discovery


@pytest.fixture(scope="module")
def null_cohorts(published, real_genome_store, discovery):
    return NullCohorts(published, discovery.evidence, real_genome_store)


@pytest.fixture(scope="module")
def null_genes(null_cohorts):
    return null_cohorts.p_values(COHORTS, seed=1)


def test_the_31058_trios_give_the_papers_genes_and_few_that_nobody_lists(published, mirror, discovery):
    found = set(discovery.evidence.genes["gene"][discovery.results["significant"]])
    paper = set(paper_genes(published, mirror).index)
    assert len(paper) == 285
    assert len(found) >= 280
    assert len(found & paper) >= 255
    assert len(found - paper - ddg2p_genes(published, mirror)) <= 6


def test_unaffected_siblings_have_no_significant_gene(published):
    results = Analysis(published, load_study(published, "siblings-2018")).discovery.results
    assert results["mis_observed"].sum() > 1000
    assert not results["significant"].any()


def test_simulated_missense_changes_are_transitions_as_often_as_real_ones(discovery, null_cohorts):
    def transitions(evidence):
        placed = evidence.mutations.query("kind == 'mis' and offset >= 0")
        return np.mean(abs(placed["old"] - placed["new"]) == 2)

    simulated = null_cohorts.draw(1, np.random.default_rng(1))
    assert transitions(simulated) == pytest.approx(transitions(discovery.evidence), abs=0.05)


@pytest.mark.parametrize("level", [0.01, 0.001])
def test_null_p_values_are_no_smaller_than_their_level_allows(discovery, null_genes, level):
    allowed = level * COHORTS * len(discovery.evidence.genes)
    for column in ("log10_p", "weighted_log10_p", "missense_log10_p"):
        assert allowed / 10 < (null_genes[column] < np.log10(level)).sum() <= allowed
    cluster = null_genes.query("mis_observed >= 2")["cluster_log10_p"]
    assert 0 < np.mean(cluster < np.log10(level)) <= level


def test_null_cohorts_seldom_have_a_significant_gene(null_genes):
    assert null_genes["significant"].sum() <= 2  # at 5%, three or more in eight cohorts have a chance under 1%
