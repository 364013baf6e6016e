"""The joint test on the published cohorts, and on simulated cohorts in which there is nothing to find."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.denovo.stored import load_study
from tests.discovery_checks import NullCohorts, ddg2p_genes, paper_genes, real_changes

COPIES = 5


@pytest.fixture(scope="module")
def discovery(published):
    return Analysis(published, load_study(published, "dd-2020")).discovery


@pytest.fixture(scope="module")
def null_cohorts(published, real_genome_store, discovery):
    """Every gene several times over, which is quicker than several cohorts."""
    evidence = discovery.evidence
    evidence = replace(evidence, genes=pd.concat([evidence.genes] * COPIES, ignore_index=True))
    return NullCohorts(published, evidence, real_changes(real_genome_store, "mis"))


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

    simulated = null_cohorts.draw(np.random.default_rng(1))
    assert transitions(simulated) == pytest.approx(transitions(discovery.evidence), abs=0.05)


def test_null_p_values_are_no_smaller_than_their_level_allows(null_cohorts):
    (table,) = null_cohorts.p_values(1, seed=1)
    could_cluster = table.query("mis_observed >= 2")
    for log10_p in (table["log10_p"], table["weighted_log10_p"], could_cluster["cluster_log10_p"]):
        for level in (0.01, 0.001):
            assert level / 20 < np.mean(log10_p < np.log10(level)) <= level
    assert table["significant"].sum() <= 1
