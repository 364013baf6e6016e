"""INSIGHT (Gronau et al. 2013): the fraction of sites under selection, from polymorphism and divergence.

rho is that fraction. eta and gamma are the rates of divergence and of polymorphism at selected sites, as multiples
of the neutral ones.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special

from conatlas.pipeline.stats.counts import LN10, TINY, Floats

MONOMORPHIC, LOW, HIGH = range(3)  # a site's kind, by the frequency of its minor allele
PARAMETERS = ("rho", "eta", "gamma")
DEGREES_OF_FREEDOM = {"rho": 3, "eta": 1, "gamma": 1}  # with rho at 0, the other two mean nothing
RHO_BOUNDS = (0.001, 0.999)  # Insight2's
MOST_CHANCE = 0.999  # of a substitution or a polymorphism at a selected site, which bounds eta and gamma
WEAK_SELECTION_START = (0.1, 0.1, 0.6)
STRONG_SELECTION_START = (0.6, 1.0, 0.5)
MOST_DIVERGENCE = 0.75
BISECTIONS = 24
NEAR_ZERO = 1e-9

Betas = tuple[float, float, float]


class Sites(NamedTuple):
    """Sites that are alike, a row for each kind."""

    kind: np.ndarray
    p: Floats  # the chance that the ancestor had the major allele
    q: Floats  # that it had the minor one
    t: Floats  # the neutral chance of a polymorphism: theta x Watterson's a
    divergence: Floats  # lambda
    weight: Floats  # how many such sites there are

    def rows(self, which: np.ndarray) -> "Sites":
        """Those that a mask, or an array of places, picks."""
        return Sites(*(column[which] for column in self))


def watterson(chromosomes: int) -> float:
    """Watterson's a: the sum of 1 / k for k below the sample's size."""
    return float(special.digamma(chromosomes) + np.euler_gamma)


def _inherited(stays: Floats, mutates: Floats, divergence: Floats) -> Floats:
    """The chance that the population began with an allele, given those that the ancestor had it or had another."""
    return stays * (1 - divergence) + mutates * divergence / 3


def neutral_terms(sites: Sites, betas: Betas) -> Floats:
    """Each site's chance if it is neutral."""
    rare, intermediate, common = betas
    major = _inherited(sites.p, 1 - sites.p, sites.divergence)
    minor = _inherited(sites.q, 1 - sites.q, sites.divergence)
    polymorphic = np.where(sites.kind == LOW, rare * major + common * minor, intermediate * (major + minor))
    return np.where(sites.kind == MONOMORPHIC, (1 - sites.t) * major, sites.t / 3 * polymorphic)


def selected_terms(sites: Sites) -> Floats:
    """c, with each site's chance under selection c0 + c1 eta + c2 gamma + c3 eta gamma."""
    is_monomorphic = sites.kind == MONOMORPHIC
    is_low = sites.kind == LOW
    constant = is_monomorphic * sites.p
    by_eta = is_monomorphic * sites.divergence * ((1 - sites.p) / 3 - sites.p)
    by_gamma = sites.p * sites.t * (is_low / 3 - is_monomorphic)
    return np.stack([constant, by_eta, by_gamma, -sites.divergence * by_gamma])


def estimate_betas(neutral: Sites) -> Betas:
    """The fractions of neutral polymorphisms whose derived allele is rare, intermediate and common, as in Insight2.

    The second is the fraction of H sites. The rest is divided by maximum likelihood over the L sites.
    """
    low = neutral.rows(neutral.kind == LOW)
    if_rare = _inherited(low.p, low.q, low.divergence) + TINY
    if_common = _inherited(low.q, low.p, low.divergence) + TINY

    def slope(rare: float) -> float:
        return float(low.weight @ ((if_rare - if_common) / (rare * if_rare + (1 - rare) * if_common)))

    least, most = NEAR_ZERO, 1 - NEAR_ZERO
    if slope(least) <= 0:
        rare_among_low = least
    elif slope(most) >= 0:
        rare_among_low = most
    else:
        rare_among_low = optimize.brentq(slope, least, most, xtol=1e-12)
    high_sites = neutral.weight[neutral.kind == HIGH].sum()
    intermediate = float(high_sites / (high_sites + low.weight.sum()))
    return rare_among_low * (1 - intermediate), intermediate, (1 - rare_among_low) * (1 - intermediate)


def block_divergences(neutral: Sites, block: np.ndarray, betas: Betas) -> Floats:
    """For each block, the lambda up to 3/4 that maximises its neutral sites' likelihood, by bisection of its slope."""
    # A site's chance is linear in lambda.
    at_zero = neutral_terms(neutral._replace(divergence=np.zeros(len(block))), betas)
    rise = neutral_terms(neutral._replace(divergence=np.ones(len(block))), betas) - at_zero
    blocks = block.max() + 1
    low = np.zeros(blocks)
    high = np.full(blocks, MOST_DIVERGENCE)
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        slopes = neutral.weight * rise / np.maximum(at_zero + rise * middle[block], TINY)
        is_rising = np.bincount(block, slopes, minlength=blocks) > 0
        low = np.where(is_rising, middle, low)
        high = np.where(is_rising, high, middle)
    return (low + high) / 2


class _Likelihood:
    """lnL = sum of count x ln((1 - rho) N + rho S), taken relative to the neutral model.

    A `point` is rho, eta and gamma. `nll` is a negative log likelihood.
    """

    def __init__(self, sites: Sites, betas: Betas) -> None:
        neutral = np.maximum(neutral_terms(sites, betas), TINY)
        self.counts = sites.weight
        self.terms = selected_terms(sites) / neutral
        self.neutral_nll = -float(sites.weight @ np.log(neutral))
        self.bounds = {
            "rho": RHO_BOUNDS,
            "eta": (0, MOST_CHANCE / sites.divergence.max()),
            "gamma": (0, MOST_CHANCE / sites.t.max()),
        }

    def _chances(self, point: Floats) -> Floats:
        rho, eta, gamma = point
        if_selected = np.einsum("i,ij", [1, eta, gamma, eta * gamma], self.terms)
        return np.maximum(1 - rho + rho * if_selected, TINY)

    def cost(self, point: Floats) -> tuple[float, Floats]:
        """-lnL and its gradient."""
        rho, eta, gamma = point
        chances = self._chances(point)
        weights = self.counts / chances
        # Not matrix products: NumPy's BLAS threads would fight SciPy's for the cores, and take 30 times as long.
        c0, c1, c2, c3 = np.einsum("ij,j", self.terms, weights)
        by_rho = c0 + c1 * eta + c2 * gamma + c3 * eta * gamma - weights.sum()
        slopes = np.array([by_rho, rho * (c1 + c3 * gamma), rho * (c2 + c3 * eta)])
        return -float((self.counts * np.log(chances)).sum()), -slopes

    def minimum(self, starts: Sequence[ArrayLike], *, held_at_zero: str = "") -> tuple[float, Floats]:
        """The least nll that is reached from any of the starts, and its point."""
        bounds = [(0, 0) if name == held_at_zero else self.bounds[name] for name in PARAMETERS]
        lowest, highest = np.transpose(bounds)
        options = {"ftol": 1e-14, "gtol": 1e-7}
        fits = (
            optimize.minimize(self.cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
            for start in np.clip(np.asarray(starts), lowest, highest)
        )
        best = min(fits, key=lambda result: result.fun)
        return self.neutral_nll + best.fun, best.x

    def _information(self, point: Floats) -> Floats:
        rho, eta, gamma = point
        c0, c1, c2, c3 = self.terms
        chances = self._chances(point)
        weights = self.counts / chances
        by_eta = c1 + c3 * gamma
        by_gamma = c2 + c3 * eta
        gradients = np.stack([c0 + c1 * eta + by_gamma * gamma - 1, rho * by_eta, rho * by_gamma])
        # A chance is linear in each parameter, so only its mixed second derivatives are not 0.
        mixed = np.zeros((3, 3))
        mixed[np.triu_indices(3, 1)] = by_eta @ weights, by_gamma @ weights, rho * c3 @ weights
        return (gradients * weights / chances) @ gradients.T - mixed - mixed.T

    def covariance(self, point: Floats) -> Floats:
        """The inverse of the observed information; NaN where rho is at a bound or the data do not settle it."""
        rho, _, _ = point
        least_rho, most_rho = RHO_BOUNDS
        if least_rho < rho < most_rho:
            information = self._information(point)
            # At a bound of eta or gamma the curve need not be a peak. Then that one is held.
            for free in (np.arange(3), np.flatnonzero(point > 0)):
                among_free = np.ix_(free, free)
                if np.linalg.eigvalsh(information[among_free]).min() > NEAR_ZERO:
                    covariance = np.zeros((3, 3))
                    covariance[among_free] = np.linalg.inv(information[among_free])
                    return covariance
        return np.full((3, 3), np.nan)


def fit(sites: Sites, betas: Betas) -> dict[str, float]:
    """Maximum-likelihood rho, eta and gamma, with standard errors from the observed information.

    Per kb, adaptive substitutions are 1000 rho eta L and weakly deleterious polymorphisms 1000 rho gamma T
    (1 - eta L), for the sites' mean lambda and t. Each likelihood ratio, against that parameter at 0, is referred to
    the upper tail of chi-square with 3, 1 and 1 degrees of freedom, which is conservative on a boundary.
    """
    likelihood = _Likelihood(sites, betas)
    nll, best = likelihood.minimum([WEAK_SELECTION_START, STRONG_SELECTION_START])
    result = {"sites": float(sites.weight.sum())}

    covariance = likelihood.covariance(best)
    for name, (value, gradient) in _estimates(sites, best).items():
        error = float(np.sqrt(gradient @ covariance @ gradient))
        result[name] = float(value)
        result[f"{name}_se"] = error if error > 0 else np.nan  # a parameter that was held has none

    null_nlls = {"rho": likelihood.neutral_nll}
    for name in ("eta", "gamma"):
        null_nlls[name], _ = likelihood.minimum([best, WEAK_SELECTION_START], held_at_zero=name)
    for name, null_nll in null_nlls.items():
        statistic = max(0.0, 2 * (null_nll - nll))
        result[f"{name}_lrt"] = statistic
        result[f"{name}_log10_p"] = _chi_square_tail(statistic, DEGREES_OF_FREEDOM[name])

    result["log_likelihood"] = -nll
    return result | {f"beta{number}": beta for number, beta in enumerate(betas, 1)}


def _estimates(sites: Sites, point: Floats) -> dict[str, tuple[float, Floats]]:
    """Each reported quantity, with its gradient in rho, eta and gamma for the delta method."""
    rho, eta, gamma = point
    divergence = sites.weight @ sites.divergence / sites.weight.sum()
    polymorphism = sites.weight @ sites.t / sites.weight.sum()
    not_substituted = 1 - eta * divergence
    weak_gradient = np.array([gamma * not_substituted, -rho * gamma * divergence, rho * not_substituted])
    return {
        "rho": (rho, np.array([1.0, 0.0, 0.0])),
        "eta": (eta, np.array([0.0, 1.0, 0.0])),
        "gamma": (gamma, np.array([0.0, 0.0, 1.0])),
        "adaptive_per_kb": (1000 * rho * eta * divergence, 1000 * divergence * np.array([eta, rho, 0])),
        "weak_per_kb": (1000 * rho * gamma * polymorphism * not_substituted, 1000 * polymorphism * weak_gradient),
    }


def _chi_square_tail(statistic: float, freedom: int) -> float:
    """log10 of the upper tail, for 1 or 3 degrees of freedom. SciPy's `chi2.logsf` underflows."""
    scaled = special.erfcx(np.sqrt(statistic / 2))
    if freedom == 3:
        scaled += np.sqrt(2 * statistic / np.pi)
    return float(min(0.0, (np.log(scaled) - statistic / 2) / LN10))
