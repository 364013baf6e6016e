"""TADA's columns and `needs_yours` in the table of genes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import conatlas
from conatlas.pipeline.denovo.discovery import tada
from conatlas.pipeline.denovo.discovery.evidence import KINDS
from conatlas.pipeline.denovo.discovery.result import Discovery


def analysis_of(store, genes, **options):
    mutations = pd.DataFrame({"gene": genes, "consequence": "stop_gained"})
    return conatlas.dnm(mutations, **{"trios": 200, **options}, store=store).analysis


@pytest.fixture(scope="module")
def small(store):
    return analysis_of(store, ["CHD8"] * 6 + ["TTN", "SCN2A"]).discovery


@pytest.fixture(scope="module")
def siblings(published):
    return conatlas.dnm("siblings-2018", store=published).analysis.discovery


def test_a_small_cohort_takes_published_risks_and_calls_only_its_clear_gene(small):
    assert not small.tada.fitted
    assert small.genes["gene"][small.genes["tada_fdr"] < 0.1].tolist() == ["CHD8"]


def test_an_uncertain_expectation_lowers_the_bayes_factor(small):
    uncertain = tada.tada_of(replace(small.evidence, variance=1 / 4), small.results)
    assert uncertain.genes.loc["CHD8", "bayes_factor_log10"] < small.tada.genes.loc["CHD8", "bayes_factor_log10"]


def test_as_published_has_no_tada(published):
    discovery = analysis_of(published, ["CHD8"] * 2, as_published=True).discovery
    assert discovery.tada is None
    assert discovery.genes[tada.COLUMNS].isna().all(axis=None)


@pytest.mark.parametrize(("trios", "true_over_modelled"), [(1000, 1), (31_058, 1), (31_058, 1.2)])
def test_null_cohorts_have_no_genes(small, trios, true_over_modelled):
    random = np.random.default_rng(trios)
    expected = small.evidence.genes[KINDS] * trios / 200
    evidence = replace(small.evidence, genes=expected)
    with_a_gene = 0
    for _ in range(20):
        counts = pd.DataFrame(random.poisson(true_over_modelled * expected), columns=KINDS).add_suffix("_observed")
        with_a_gene += (tada.tada_of(evidence, counts.assign(significant=False)).genes["tada_fdr"] < 0.05).any()
    assert with_a_gene <= 2


def test_the_siblings_have_no_genes(siblings):
    assert (siblings.genes["tada_fdr"] == 1).all()


def test_the_published_parameters_are_mtadas_on_our_rates(mirror, siblings):
    folder = mirror / "denovo/expected"
    values = pd.read_csv(folder / "mtada_parameters.txt", sep=" ", index_col=0)["EstimatedValue"].filter(like="ASD")
    ours = [tada.PUBLISHED_FRACTION, tada.DAMAGING_MEAN, tada.LOF_MEAN, tada.DAMAGING_BETA, tada.LOF_BETA]
    assert ours == pytest.approx(values.tolist(), rel=1e-3)
    theirs = pd.read_csv(folder / "mtada_counts.txt", sep=" ", index_col=0)
    sums = siblings.evidence.genes.query("not estimated").join(theirs, how="inner").sum(numeric_only=True)
    parts = 2 * 1902 * sums[["mut_lof", "mut_damaging"]].to_numpy() / sums[["lof", "mis"]].to_numpy()
    assert parts == pytest.approx([tada.LOF_PART, tada.DAMAGING_PART], abs=0.005)


def test_a_cohort_with_many_genes_is_fitted(small):
    results = small.results.copy()
    results.loc[results.index[::600], ["lof_observed", "significant"]] = [5, True]
    found = tada.tada_of(small.evidence, results)
    assert found.fitted
    assert found.risk_fraction == pytest.approx(results["significant"].mean(), rel=0.3)


def test_needs_yours_marks_the_genes_that_the_other_cohorts_miss(store, small):
    yours = analysis_of(store, ["CHD8", *["SCN2A"] * 2, "ADNP"], trios=50)
    genes = Discovery(store, [yours.cases, *small.burdens], yours.release).genes
    assert set(genes["gene"][genes["significant"]]) == {"CHD8", "SCN2A"}
    assert genes["gene"][genes["needs_yours"]].tolist() == ["SCN2A"]
    assert "needs_yours" not in small.genes
