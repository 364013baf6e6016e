"""Cohorts simulated from a rate table."""

import numpy as np
import pandas as pd

TERMS = {"syn": "synonymous", "mis": "missense", "lof": "lof"}


def simulate_mutations(
    rates: pd.DataFrame, trios: int, seed: int, relative_risk: pd.DataFrame | None = None
) -> pd.DataFrame:
    """A person, gene and class per row. Counts are Poisson(2 x trios x rate x relative risk)."""
    random = np.random.default_rng(seed)
    frames = []
    for kind, term in TERMS.items():
        risk = 1.0 if relative_risk is None else relative_risk[kind]
        genes = rates["gene"].repeat(random.poisson(2 * trios * rates[kind] * risk))
        frames.append(pd.DataFrame({"gene": genes, "class": term}))
    table = pd.concat(frames, ignore_index=True)
    table.insert(0, "person", [f"simulated-{child + 1}" for child in random.integers(trios, size=len(table))])
    return table
