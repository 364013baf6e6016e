"""TADA's model of de novo counts (He et al. 2013, PLoS Genet 9:e1003671).

A gene's count in a class is Poisson(expected). In a risk gene that mean is multiplied by a relative risk, drawn for
each class from a Gamma distribution. Counts have a row for each gene and a column for each class.
"""

from typing import NamedTuple

import numpy as np
import scipy  # which loads `optimize` only when it is used
from scipy import special

from conatlas.pipeline.stats.counts import Floats

FRACTION_BOUNDS = (1e-6, 0.2)
MEAN_BOUNDS = (1.0, 1e4)
# Under a shape of 1 the relative risks pile up at 0. Genes that carry no risk would then pass for risk genes.
SHAPE_BOUNDS = (1.0, 1e3)
ONE_SIDED_95 = special.ndtri(0.95) ** 2 / 2  # the fall in log likelihood at such a limit


class RelativeRisks(NamedTuple):
    """For each class, a Gamma distribution with shape mean x beta and rate beta. Its variance is mean / beta."""

    mean: Floats
    beta: Floats


def log_bayes_factors(observed: np.ndarray, expected: Floats, risks: RelativeRisks) -> Floats:
    """ln of each gene's Bayes factor: over the classes, the product of a negative binomial over a Poisson.

    For count x, expectation m and shape a, that is Γ(a + x) / Γ(a) x beta^a / (beta + m)^(a + x) x e^m.
    """
    shape = risks.mean * risks.beta
    by_class = (
        special.gammaln(shape + observed)
        - special.gammaln(shape)
        - shape * np.log1p(expected / risks.beta)
        - observed * np.log(risks.beta + expected)
        + expected
    )
    return by_class.sum(axis=1)


def false_discovery_rates(log_factors: Floats, risk_fraction: float) -> Floats:
    """For each gene, the mean posterior chance of being no risk gene, among the genes with at least its Bayes factor.

    This is the direct posterior approach of Newton et al. 2004 (Biostatistics 5:155). It is 1 if the fraction is 0.
    """
    null_chances = special.expit(-log_factors - special.logit(risk_fraction))
    best_first = np.sort(null_chances)
    as_good = np.searchsorted(best_first, null_chances, side="right")
    return np.cumsum(best_first)[as_good - 1] / as_good


def fit(observed: np.ndarray, expected: Floats, fraction: float, start: RelativeRisks) -> tuple[float, RelativeRisks]:
    """The fraction of risk genes and their relative risks, by maximum likelihood from a starting point.

    Without clear risk genes the maximum means nothing: many genes of relative risk 1 fit as well as none.
    """
    classes = observed.shape[1]
    first_guess = np.log([fraction, *start.mean, *(start.mean * start.beta)])
    bounds = np.log([FRACTION_BOUNDS, *[MEAN_BOUNDS] * classes, *[SHAPE_BOUNDS] * classes])
    best = scipy.optimize.minimize(
        _cost, first_guess, args=(observed, expected), jac=True, method="L-BFGS-B", bounds=bounds
    )
    return _parameters(best.x)


def least_risk_fraction(log_factors: Floats, at_most: float) -> float:
    """The lower one-sided 95% likelihood-ratio limit of the fraction of risk genes, among fractions up to `at_most`.

    It is 0 where the counts do not show that there is any risk gene.
    """

    def log_likelihood(log_fraction: float) -> float:
        return float(_log_mixture(log_factors, np.exp(log_fraction)).sum())

    least = np.log(FRACTION_BOUNDS[0])
    best = scipy.optimize.minimize_scalar(
        lambda x: -log_likelihood(x), bounds=(least, np.log(at_most)), method="bounded"
    )
    at_limit = -best.fun - ONE_SIDED_95
    if at_limit <= 0:  # which is the log likelihood of no risk genes
        return 0.0
    if log_likelihood(least) >= at_limit:
        return FRACTION_BOUNDS[0]
    return float(np.exp(scipy.optimize.brentq(lambda x: log_likelihood(x) - at_limit, least, best.x, xtol=1e-4)))


def _log_mixture(log_factors: Floats, fraction: float) -> Floats:
    """Each gene's log likelihood, less what it would be if there were no risk genes."""
    return np.logaddexp(np.log(fraction) + log_factors, np.log1p(-fraction))


def _parameters(logs: Floats) -> tuple[float, RelativeRisks]:
    """From the logarithms of the fraction, the means and the shapes."""
    mean, shape = np.split(np.exp(logs[1:]), 2)
    return float(np.exp(logs[0])), RelativeRisks(mean, shape / mean)


def _cost(logs: Floats, observed: np.ndarray, expected: Floats) -> tuple[float, Floats]:
    """Minus the log likelihood, and its gradient."""
    fraction, risks = _parameters(logs)
    log_factors = log_bayes_factors(observed, expected, risks)
    posterior = special.expit(log_factors + special.logit(fraction))

    shape = risks.mean * risks.beta
    by_log_beta = (shape * expected - observed * risks.beta) / (risks.beta + expected)
    by_shape = special.digamma(shape + observed) - special.digamma(shape) - np.log1p(expected / risks.beta)
    gradient = np.r_[
        (posterior - fraction).sum() / (1 - fraction),
        posterior @ -by_log_beta,
        posterior @ (shape * by_shape + by_log_beta),
    ]
    return -float(_log_mixture(log_factors, fraction).sum()), -gradient
