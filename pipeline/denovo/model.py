"""The mutation model: expected de novo mutations per gene, and cohorts simulated from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from conatlas.data.errors import InputError
from conatlas.pipeline.denovo.cohort import Cohort
from conatlas.pipeline.denovo.rate_tables import RateTable
from conatlas.pipeline.genome.genes.resolve import GeneIndex

PATERNAL_TO_MATERNAL = 3.4
SIMULATED_TERMS = {"syn": "synonymous", "mis": "missense", "lof": "lof"}


@dataclass(frozen=True, eq=False)
class Model:
    """A cohort's expected counts.

    Both frames are indexed by key: the current symbol or, as published, the rate table's own in upper case.
    """

    genes: pd.DataFrame  # label, gene, chrom, bp, estimated, trios, in_totals
    expected: pd.DataFrame  # a column per class
    x_factor: float | None  # None if no gene was corrected for being on chrX


def x_factor(males: int, females: int) -> float:
    """Expected chrX mutations as a fraction of the autosomal 2 x trios x rate.

    [F x 2a/(1+a) + (M+F) x 2/(1+a)] / [2(M+F)] for M sons and F daughters, since only daughters get a
    paternal X, which mutates a = 3.4 times as fast. Source: mupit and DeNovoWEST.
    """
    paternal = 2 * PATERNAL_TO_MATERNAL / (1 + PATERNAL_TO_MATERNAL)
    maternal = 2 / (1 + PATERNAL_TO_MATERNAL)
    return (females * paternal + (males + females) * maternal) / (2 * (males + females))


def build_model(
    cohort: Cohort,
    rates: RateTable,
    index: GeneIndex,
    *,
    extras: Sequence[str] = (),
    gene_trios: Mapping[str, int] | None = None,
    as_published: bool = False,
) -> Model:
    """Expected count = 2 x trios x rate (Samocha et al. 2014). `extras` are the rate table's further classes to use."""
    genes, gene_rates = _rates_by_key(rates.genes, extras, as_published=as_published)
    genes["trios"] = cohort.trios
    for symbol, trios in (gene_trios or {}).items():
        (current_symbol,) = index.resolve(pd.Series([symbol], dtype="str"))["gene"]
        key = symbol.upper() if as_published else (current_symbol or symbol)
        if key not in genes.index:
            raise InputError(f"“{symbol}” has its own trio count but no rate in {rates.name}. Check its spelling.")
        genes.loc[key, "trios"] = trios
    is_followed_up = genes["trios"] != cohort.trios
    # A gene was followed up because it looked good, so it would bias any total.
    genes["in_totals"] = ~genes["estimated"] & ~is_followed_up

    copies = 2.0 * genes["trios"]
    factor = None
    if cohort.males is not None and cohort.females is not None and not as_published:
        is_pseudoautosomal = genes["gene"].isin(index.genes.index[index.genes["pseudoautosomal"]])
        # The sexes of a follow-up's extra trios are not known.
        is_corrected = (genes["chrom"] == "X") & ~is_pseudoautosomal & ~is_followed_up
        if is_corrected.any():
            factor = x_factor(cohort.males, cohort.females)
            copies = copies.mask(is_corrected, copies * factor)
    return Model(genes, gene_rates.mul(copies, axis=0), factor)


def _rates_by_key(
    table: pd.DataFrame, extras: Sequence[str], *, as_published: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The genes, and their rates by class. Genes that HGNC has since merged add up."""
    if as_published:
        table = table[~table["estimated"]]
        labels = table["symbol"]
        keys = labels.str.upper()
    else:
        labels = table["gene"]
        keys = labels
    by_key = table.assign(label=labels, bp=table["bp"].astype(np.float64)).groupby(keys.rename("key"))
    genes = by_key[["label", "gene", "chrom", "estimated"]].first().assign(bp=by_key["bp"].sum(min_count=1))
    rates = by_key[["syn", "mis", "lof", *extras]].sum()
    rates.insert(3, "prot", rates["mis"] + rates["lof"])
    return genes, rates


def simulate_mutations(
    rates: pd.DataFrame, trios: int, seed: int, relative_risk: pd.DataFrame | None = None
) -> pd.DataFrame:
    """A person, gene and class per row. Counts are Poisson(2 x trios x rate x relative risk)."""
    random = np.random.default_rng(seed)
    tables = []
    for class_name, term in SIMULATED_TERMS.items():
        risk = 1.0 if relative_risk is None else relative_risk[class_name]
        counts = random.poisson(2 * trios * rates[class_name] * risk)
        tables.append(pd.DataFrame({"gene": rates["gene"].repeat(counts), "class": term}))
    mutations = pd.concat(tables, ignore_index=True)
    children = random.integers(trios, size=len(mutations))
    mutations.insert(0, "person", [f"simulated-{child + 1}" for child in children])
    return mutations
