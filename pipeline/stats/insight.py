"""INSIGHT (Gronau et al. 2013): the share of sites under selection, from polymorphism and divergence."""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from conatlas.pipeline.stats.counts import LN10, Floats

MONOMORPHIC, LOW, HIGH = range(3)
PARAMETERS = ("rho", "eta", "gamma")
RHO_BOUNDS = (0.001, 0.999)  # Insight2's
STARTS = ((0.1, 0.1, 0.6), (0.6, 1.0, 0.5))
Betas = tuple[float, float, float]


class Sites(NamedTuple):
    """Sites that are alike, a row for each kind."""

    kind: np.ndarray
    p: Floats  # that the ancestor had the major allele
    q: Floats  # that it had the minor one
    t: Floats  # the neutral chance of a polymorphism: theta x Watterson's a
    divergence: Floats  # lambda
    weight: Floats  # how many such sites there are

    def rows(self, which: np.ndarray) -> "Sites":
        return Sites(*(column[which] for column in self))


def watterson(chromosomes: int) -> float:
    """The sum of 1 / k for k below the sample's size."""
    return float(special.digamma(chromosomes) + np.euler_gamma)


def neutral_terms(sites: Sites, betas: Betas) -> Floats:
    """Each site's chance if it is neutral."""
    kind, p, q, t, divergence, _ = sites
    major, minor = (x * (1 - divergence) + (1 - x) * divergence / 3 for x in (p, q))
    polymorphic = np.where(kind == LOW, betas[0] * major + betas[2] * minor, betas[1] * (major + minor))
    return np.where(kind == MONOMORPHIC, (1 - t) * major, t / 3 * polymorphic)


def selected_terms(sites: Sites) -> Floats:
    """c, with each site's chance under selection c0 + c1 eta + c2 gamma + c3 eta gamma."""
    kind, p, _, t, divergence, _ = sites
    plain, low = kind == MONOMORPHIC, kind == LOW
    by_gamma = p * t * (low / 3 - plain)
    return np.stack([plain * p, plain * divergence * ((1 - p) / 3 - p), by_gamma, -divergence * by_gamma])


def estimate_betas(neutral: Sites) -> Betas:
    """The shares of neutral polymorphisms whose derived allele is rare, intermediate and common, as in Insight2.

    The second is the share of H sites. The rest is divided by maximum likelihood over the L sites.
    """
    _, p, q, _, divergence, count = neutral.rows(neutral.kind == LOW)
    high = neutral.weight[neutral.kind == HIGH].sum()
    rare, common = (a * (1 - divergence) + b * divergence / 3 + 1e-300 for a, b in ((p, q), (q, p)))

    def slope(x: float) -> float:
        return float(count @ ((rare - common) / (x * rare + (1 - x) * common)))

    low, top = 1e-9, 1 - 1e-9
    x = low if slope(low) <= 0 else top if slope(top) >= 0 else optimize.brentq(slope, low, top, xtol=1e-12)
    middle = float(high / (high + count.sum()))
    return x * (1 - middle), middle, (1 - x) * (1 - middle)


def block_divergences(neutral: Sites, block: np.ndarray, betas: Betas) -> Floats:
    """For each block, the lambda up to 3/4 that maximises its neutral sites' likelihood, which is linear in it."""
    base, whole = (neutral_terms(neutral._replace(divergence=np.full(len(block), at)), betas) for at in (0.0, 1.0))
    low, high = np.zeros(block.max() + 1), np.full(block.max() + 1, 0.75)
    for _ in range(24):
        middle = (low + high) / 2
        slopes = neutral.weight * (whole - base) / np.maximum(base + (whole - base) * middle[block], 1e-300)
        rises = np.bincount(block, slopes, len(low)) > 0
        low, high = np.where(rises, middle, low), np.where(rises, high, middle)
    return (low + high) / 2


class _Likelihood:
    """lnL = sum of count x ln((1 - rho) N + rho S), taken relative to the neutral model."""

    def __init__(self, sites: Sites, betas: Betas) -> None:
        neutral = np.maximum(neutral_terms(sites, betas), 1e-300)
        self.count, self.terms = sites.weight, selected_terms(sites) / neutral
        self.neutral_nll = -float(sites.weight @ np.log(neutral))
        self.bounds = [RHO_BOUNDS, (0, 0.999 / sites.divergence.max()), (0, 0.999 / sites.t.max())]

    def _chances(self, x: Floats) -> Floats:
        rho, eta, gamma = x
        return np.maximum(1 - rho + rho * np.einsum("i,ij", [1, eta, gamma, eta * gamma], self.terms), 1e-300)

    def cost(self, x: Floats) -> tuple[float, Floats]:
        # Not matrix products: NumPy's BLAS threads would fight SciPy's for the cores, and take 30 times as long.
        (rho, eta, gamma), chances = x, self._chances(x)
        weights = self.count / chances
        c0, c1, c2, c3 = np.einsum("ij,j", self.terms, weights)
        by_rho = c0 + c1 * eta + c2 * gamma + c3 * eta * gamma - weights.sum()
        slopes = np.array([by_rho, rho * (c1 + c3 * gamma), rho * (c2 + c3 * eta)])
        return -float((self.count * np.log(chances)).sum()), -slopes

    def minimum(self, starts: object, zero: int | None = None) -> tuple[float, Floats]:
        bounds = [(0, 0) if place == zero else own for place, own in enumerate(self.bounds)]
        options = {"ftol": 1e-14, "gtol": 1e-7}
        fits = (
            optimize.minimize(self.cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
            for start in np.clip(np.asarray(starts), *np.transpose(bounds))
        )
        best = min(fits, key=lambda own: own.fun)
        return self.neutral_nll + best.fun, best.x

    def covariance(self, x: Floats) -> Floats:
        """The inverse of the observed information; NaN where rho is at a bound or the data do not settle it."""
        (rho, eta, gamma), chances, (c0, c1, c2, c3) = x, self._chances(x), self.terms
        by_eta, by_gamma, weights = c1 + c3 * gamma, c2 + c3 * eta, self.count / chances
        first = np.stack([c0 + c1 * eta + by_gamma * gamma - 1, rho * by_eta, rho * by_gamma])
        second = np.zeros((3, 3))
        second[np.triu_indices(3, 1)] = by_eta @ weights, by_gamma @ weights, rho * c3 @ weights
        information, covariance = (first * weights / chances) @ first.T - second - second.T, np.zeros((3, 3))
        # At a bound of eta or gamma the curve need not be a peak. Then that one is held.
        for free in (np.ix_([0, 1, 2], [0, 1, 2]), np.ix_(*[np.flatnonzero(x > 0)] * 2)):
            if RHO_BOUNDS[0] < rho < RHO_BOUNDS[1] and np.linalg.eigvalsh(information[free]).min() > 1e-9:
                covariance[free] = np.linalg.inv(information[free])
                return covariance
        return covariance + np.nan


def fit(sites: Sites, betas: Betas) -> dict[str, float]:
    """Maximum-likelihood rho, eta and gamma, with standard errors from the observed information.

    Per kb, adaptive substitutions are 1000 rho eta L and weakly deleterious polymorphisms 1000 rho gamma T
    (1 - eta L), for the sites' mean lambda and t. Each likelihood ratio, against that parameter at 0, is referred to
    the upper tail of chi-square with 3, 1 and 1 degrees of freedom, which is conservative on a boundary.
    """
    likelihood, total = _Likelihood(sites, betas), sites.weight.sum()
    nll, x = likelihood.minimum(STARTS)
    nulls = likelihood.neutral_nll, *(likelihood.minimum([x, STARTS[0]], zero)[0] for zero in (1, 2))
    (rho, eta, gamma), covariance = x, likelihood.covariance(x)
    d, t = sites.weight @ sites.divergence / total, sites.weight @ sites.t / total
    estimates = {name: (value, np.eye(3)[place]) for place, (name, value) in enumerate(zip(PARAMETERS, x, strict=True))}
    estimates["adaptive_per_kb"] = 1000 * rho * eta * d, 1000 * d * np.array([eta, rho, 0])
    slopes = np.array([gamma * (1 - eta * d), -rho * gamma * d, rho * (1 - eta * d)])
    estimates["weak_per_kb"] = 1000 * rho * gamma * t * (1 - eta * d), 1000 * t * slopes
    result = {"sites": float(total)}
    for name, (value, gradient) in estimates.items():
        result |= {name: float(value), f"{name}_se": float(np.sqrt(gradient @ covariance @ gradient) or np.nan)}
    for name, null, freedom in zip(PARAMETERS, nulls, (3, 1, 1), strict=True):
        ratio = max(0.0, 2 * (null - nll))
        result |= {f"{name}_lrt": ratio, f"{name}_log10_p": _chi_square_tail(ratio, freedom)}
    return result | {"log_likelihood": -nll} | {f"beta{n}": beta for n, beta in enumerate(betas, 1)}


def _chi_square_tail(x: float, freedom: int) -> float:
    """log10, for 1 or 3 degrees of freedom, without underflow."""
    scaled = special.erfcx(np.sqrt(x / 2)) + (freedom == 3) * np.sqrt(2 * x / np.pi)
    return float(min(0.0, (np.log(scaled) - x / 2) / LN10))
