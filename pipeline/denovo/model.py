"""Expected de novo mutations per gene in a cohort."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from conatlas.data.errors import InputError
from conatlas.pipeline.denovo.cohort import Cohort
from conatlas.pipeline.denovo.rate_tables import RateTable
from conatlas.pipeline.genome.genes.resolve import GeneIndex

PATERNAL_TO_MATERNAL = 3.4


@dataclass(frozen=True, eq=False)
class Model:
    """Both frames are indexed by key: the current symbol or, as published, the table's own in upper case."""

    genes: pd.DataFrame  # label, gene, chrom, bp, estimated, trios, in_totals
    expected: pd.DataFrame  # a column per class
    x_factor: float | None


def x_factor(males: int, females: int, alpha: float = PATERNAL_TO_MATERNAL) -> float:
    """Expected chrX mutations as a share of the autosomal 2 x trios x rate.

    [F x 2a/(1+a) + (M+F) x 2/(1+a)] / [2(M+F)] for M sons and F daughters, since only daughters get a
    paternal X, which mutates `alpha` times as fast. Source: mupit and DeNovoWEST.
    """
    paternal, maternal = 2 * alpha / (1 + alpha), 2 / (1 + alpha)
    return (females * paternal + (males + females) * maternal) / (2 * (males + females))


def build_model(
    cohort: Cohort,
    rates: RateTable,
    extras: Sequence[str],
    index: GeneIndex,
    gene_trios: Mapping[str, int],
    *,
    as_published: bool,
) -> Model:
    """Expected count = 2 x trios x rate (Samocha et al. 2014)."""
    table = rates.genes[~rates.genes["estimated"]] if as_published else rates.genes
    table = table.assign(label=table["symbol" if as_published else "gene"], bp=table["bp"].astype(np.float64))
    # Genes that HGNC has since merged add up.
    groups = table.groupby(table["label"].str.upper().rename("key") if as_published else table["label"].rename("key"))
    genes = groups[["label", "gene", "chrom", "estimated"]].first().assign(bp=groups["bp"].sum(min_count=1))
    rate = groups[["syn", "mis", "lof", *extras]].sum()
    rate.insert(3, "prot", rate["mis"] + rate["lof"])

    genes["trios"] = cohort.trios
    for symbol, trios in gene_trios.items():
        resolved = index.resolve(pd.Series([symbol], dtype="str"))["gene"].iloc[0]
        key = symbol.upper() if as_published else resolved or symbol
        if key not in genes.index:
            raise InputError(f"“{symbol}” has its own trio count but no rate in {rates.name}. Check its spelling.")
        genes.loc[key, "trios"] = trios
    # A gene was followed up because it looked good, so it would bias any total.
    genes["in_totals"] = ~genes["estimated"] & (genes["trios"] == cohort.trios)

    copies = 2.0 * genes["trios"]
    factor = None
    if cohort.males is not None and cohort.females is not None and not as_published:
        factor = x_factor(cohort.males, cohort.females)
        on_both = genes["gene"].isin(index.genes.index[index.genes["pseudoautosomal"]])
        # The sexes of a follow-up's extra trios are not known.
        copies = copies.mask((genes["chrom"] == "X") & ~on_both & (genes["trios"] == cohort.trios), copies * factor)
    return Model(genes, rate.mul(copies, axis=0), factor)
