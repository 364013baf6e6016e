"""The clustering of each gene's missense mutations along its protein."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.store import Store
from conatlas.pipeline.denovo.default_rates import EXOME_RATES
from conatlas.pipeline.denovo.discovery.evidence import NOT_A_BASE, UNPLACED, Evidence
from conatlas.pipeline.denovo.discovery.sites import Sites, on_shared_bases, placed_missense
from conatlas.pipeline.genome.trinucleotides import bundled_rates
from conatlas.pipeline.stats.clustering import LEAST_TO_CLUSTER, scan_upper
from conatlas.pipeline.stats.counts import Floats

# How far a part of a gene strays from even mutability, mostly through CpG islands: the standard deviation of the log
# odds of its share, for twentieths of the genes of chr20. benchmarks/clustering.py measures it.
UNEVENNESS = {"mis": 0.3, "syn": 0.4}


class Stretches(NamedTuple):
    """The part of its gene's missense mutability, from 0 to 1, that each row of the evidence's mutations takes up.

    A mutation without a place has NaN. Real calls repeat more often than sequence explains, through hot spots and
    artefacts. So no cluster counts as narrower than the most mutable CpG, however rare its changes are.
    """

    start: Floats
    end: Floats
    narrowest: Floats  # for each of its genes
    spread: Floats  # for each of its genes, as in `scan_upper`; 0 if the stretches are from its sequence


def even_stretches(store: Store, evidence: Evidence, kind: str = "mis") -> Stretches:
    """Without the sequence: all bases are about alike, but a variant has the highest rate that its change can have.

    `kind` is the class that the evidence treats as missense.
    """
    mutations = on_shared_bases(store, evidence).mutations
    rates = _rates_per_base(store.get(EXOME_RATES, "rates"), kind)
    per_base = rates.reindex(evidence.genes["gene"]).fillna(rates.median()).to_numpy(float)
    length = mutations["length"].where((mutations["offset"] != UNPLACED) & (mutations["kind"] == "mis"))
    in_typical_bases = _highest_rates()[mutations["old"], mutations["new"]] / per_base[mutations["gene"]]
    middle = (mutations["offset"].to_numpy() + 0.5) / length.to_numpy(float)
    half = (1 + in_typical_bases) / length.to_numpy(float) / 2
    bases = length.groupby(mutations["gene"]).max().reindex(range(len(per_base))).to_numpy(float)
    narrowest = bundled_rates().max() / (per_base * bases)
    return Stretches(middle - half, middle + half, narrowest, np.full(len(per_base), UNEVENNESS[kind]))


def site_stretches(sites: Sites, even: Stretches) -> Stretches:
    """With the sequence: each change takes up its own rate. A gene that cannot be read keeps its `even` stretches."""
    start = even.start.copy()
    end = even.end.copy()
    spread = even.spread.copy()
    is_on_sequence = np.zeros(len(start), bool)
    for gene in sites.read(could_cluster(sites.evidence)):
        edges = np.concatenate([[0], gene.rates.cumsum()])
        # A change that is not known takes up all four of its base.
        is_known = gene.new != NOT_A_BASE
        first = 4 * gene.base + np.where(is_known, gene.new, 0)
        start[gene.rows] = edges[first] / edges[-1]
        end[gene.rows] = edges[first + np.where(is_known, 1, 4)] / edges[-1]
        is_on_sequence[gene.rows] = True
        spread[gene.gene] = 0
    start[(spread[sites.evidence.mutations["gene"]] == 0) & ~is_on_sequence] = np.nan
    return Stretches(start, end, even.narrowest, spread)


def could_cluster(evidence: Evidence) -> np.ndarray:
    """The row numbers of the genes with enough missense mutations that have a place."""
    return np.flatnonzero(np.bincount(placed_missense(evidence)["gene"]) >= LEAST_TO_CLUSTER)


def cluster_test(evidence: Evidence, stretches: Stretches, is_counted: np.ndarray) -> Floats:
    """log10 p for each gene, by `scan_upper`, from the mutations that are counted and have a place."""
    mutations = evidence.mutations.assign(start=stretches.start, end=stretches.end)
    mutations = mutations[is_counted].dropna(subset="start").sort_values(["gene", "offset", "new"])
    gene, start, end = (mutations[column].to_numpy() for column in ("gene", "start", "end"))
    return scan_upper(gene, start, end, stretches.narrowest, stretches.spread)


def _rates_per_base(bundled: Dataset, kind: str) -> pd.Series:
    """Always from the bundled table, since a share of a gene's mutability must not depend on the analysis's level.

    An estimated rate errs upward, which here is the unsafe side, so such genes are left out.
    """
    table = queries.table(bundled, "rates")
    sums = table[~table["estimated"]].groupby("gene")[[kind, "bp"]].sum()
    rates = sums[kind] / sums["bp"]
    return rates[rates > 0]


def _highest_rates() -> Floats:
    """By old and new base, in any context. A change that is not known may be the most mutable of all."""
    highest = np.full((NOT_A_BASE + 1, NOT_A_BASE + 1), bundled_rates().max())
    highest[:NOT_A_BASE, :NOT_A_BASE] = bundled_rates().max(axis=(0, 2))
    return highest
