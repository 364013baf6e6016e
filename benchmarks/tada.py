"""How many of TADA's genes are false, in simulated cohorts whose risk genes are known.

Run `python -m benchmarks.tada`. The gene test, which decides whether TADA is fitted, is here its weighted count alone.
"""

import time
from dataclasses import replace

import numpy as np
import pandas as pd

import conatlas
from conatlas.pipeline.denovo.discovery.evidence import KINDS
from conatlas.pipeline.denovo.discovery.result import Discovery
from conatlas.pipeline.denovo.discovery.tada import tada_of
from conatlas.pipeline.stats.weighted_counts import weighted_upper

LEVEL = 0.05
RISK_FRACTION = 0.03
RATE_ERROR = 0.2  # the standard deviation of a gene's true rate over its modelled one
# The number of cohorts, and the mean relative risks of LoF and missense in a risk gene.
TRUTHS = {"no risk genes": (200, None), "weak risks": (20, (10, 2)), "strong risks": (20, (30, 6))}


def one_cohort(
    discovery: Discovery, trios: int, risks: tuple[float, float] | None, rate_error: float, seed: int
) -> dict[str, float]:
    """Simulate a cohort on the rates of `discovery`, and count TADA's genes at `LEVEL`."""
    random = np.random.default_rng(seed)
    genes = discovery.evidence.genes.copy()
    genes[KINDS] = genes[KINDS].mul(trios / genes["trios"], axis=0)
    expected = np.c_[genes["lof"], genes["mis"] + genes["inframe"]]
    means = expected.copy()
    if rate_error:
        means *= random.gamma(rate_error**-2, rate_error**2, (len(genes), 1))
    is_risk_gene = np.zeros(len(genes), bool)
    if risks:
        is_risk_gene = random.random(len(genes)) < RISK_FRACTION
        means[is_risk_gene] *= 1 + random.exponential(np.subtract(risks, 1), (is_risk_gene.sum(), 2))
    observed = random.poisson(means)

    log10_p = np.log10(2) + weighted_upper(observed @ [5, 2], expected, [5, 2])
    results = pd.DataFrame({"lof_observed": observed[:, 0], "mis_observed": observed[:, 1], "inframe_observed": 0})
    results["significant"] = log10_p < np.log10(discovery.test.thresholds)
    started = time.process_time()
    tada = tada_of(replace(discovery.evidence, genes=genes), results)
    seconds = time.process_time() - started
    is_called = tada.genes["tada_fdr"].to_numpy() < LEVEL
    return {
        "fitted": tada.fitted,
        "any_gene": is_called.any(),
        "genes": is_called.sum(),
        "false_fraction": (is_called & ~is_risk_gene).sum() / max(is_called.sum(), 1),
        "cpu_seconds": seconds,
    }


def main() -> None:
    """Print the means over the cohorts of each truth, size and error of the rates."""
    discovery = conatlas.dnm("example-simulated").analysis.discovery
    rows = {}
    for truth, (cohorts, risks) in TRUTHS.items():
        for trios in (1000, 5000, 31058):
            for rate_error in (0.0, RATE_ERROR):
                runs = [one_cohort(discovery, trios, risks, rate_error, seed) for seed in range(cohorts)]
                rows[truth, trios, rate_error] = pd.DataFrame(runs).mean()
    table = pd.DataFrame(rows).T.rename_axis(["truth", "trios", "rate_error"])
    print(table.round(3).to_string())


if __name__ == "__main__":
    main()
