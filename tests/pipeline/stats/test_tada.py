"""TADA's statistics, against mTADA's published results, integration and simulation."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from conatlas.pipeline.stats import tada
from conatlas.pipeline.stats.tada import RelativeRisks

RISKS = RelativeRisks(mean=np.array([20.0, 5.0]), beta=np.array([0.2, 0.5]))


@pytest.fixture(scope="module")
def simulated():
    random = np.random.default_rng(1)
    expected = random.lognormal(-2, 0.7, (18_000, 1)) * [1, 7]
    is_risk_gene = random.random((18_000, 1)) < 0.04
    relative_risk = random.gamma(RISKS.mean * RISKS.beta, 1 / RISKS.beta, expected.shape)
    return random.poisson(expected * np.where(is_risk_gene, relative_risk, 1)), expected, is_risk_gene[:, 0]


def test_bayes_factors_and_posteriors_equal_mtadas(mirror):
    folder = mirror / "denovo/expected"
    published = pd.read_csv(folder / "mtada_dd_results.txt", sep=" ")
    values = pd.read_csv(folder / "mtada_parameters.txt", sep=" ", index_col=0)["EstimatedValue"]
    risks = RelativeRisks(*(values.filter(like=f"DD_hyper{name}").to_numpy() for name in ("GammaMean", "Beta")))
    observed = published[["dn_damaging_DD", "dn_lof_DD"]].to_numpy()
    expected = 2 * 4293 * published[["mut_damaging", "mut_lof"]].to_numpy()

    log_factors = tada.log_bayes_factors(observed, expected, risks)
    np.testing.assert_allclose(np.exp(log_factors), published["BF"], rtol=1e-10)
    best = np.argsort(-log_factors)[:300]
    rates = tada.false_discovery_rates(log_factors, values["DD_pi[1]"])
    np.testing.assert_allclose(rates[best], (1 - published["PP"][best]).expanding().mean(), atol=1e-9)


def test_a_bayes_factor_is_the_mean_likelihood_ratio_over_the_relative_risks():
    observed = np.array([[3, 0]])
    expected = np.array([[0.05, 0.4]])
    ratios = [
        stats.gamma(mean * beta, scale=1 / beta).expect(lambda risk, x=x, m=m: risk**x * np.exp(m - m * risk))
        for x, m, mean, beta in zip(observed[0], expected[0], *RISKS, strict=True)
    ]
    assert tada.log_bayes_factors(observed, expected, RISKS) == pytest.approx(np.log(ratios).sum())


def test_genes_of_equal_bayes_factor_share_a_false_discovery_rate():
    rates = tada.false_discovery_rates(np.log([1, 9, 1]), risk_fraction=0.5)
    assert rates == pytest.approx([1.1 / 3, 0.1, 1.1 / 3])


def test_the_fit_finds_the_parameters_and_its_false_discovery_rate_holds(simulated):
    observed, expected, is_risk_gene = simulated
    fraction, risks = tada.fit(observed, expected, 0.01, RelativeRisks(np.array([8.0, 1.5]), np.ones(2)))
    assert fraction == pytest.approx(0.04, rel=0.15)
    assert risks.mean == pytest.approx(RISKS.mean, rel=0.15)
    assert risks.beta == pytest.approx(RISKS.beta, rel=0.35)
    is_called = tada.false_discovery_rates(tada.log_bayes_factors(observed, expected, risks), fraction) < 0.1
    assert (~is_risk_gene[is_called]).mean() == pytest.approx(0.1, abs=0.03)


def test_the_least_fraction_is_where_the_likelihood_has_fallen_to_its_limit(simulated):
    log_factors = tada.log_bayes_factors(*simulated[:2], RISKS)
    fractions = np.linspace(0.03, 0.05, 201)
    likelihoods = np.array([np.log1p(fraction * np.expm1(log_factors)).sum() for fraction in fractions])
    least = fractions[2 * (likelihoods.max() - likelihoods) < stats.chi2.isf(0.1, 1)][0]
    assert tada.least_risk_fraction(log_factors, at_most=0.2) == pytest.approx(least, abs=1e-4)
    assert tada.least_risk_fraction(log_factors, at_most=0.01) < 0.01
