"""The clustering of each gene's missense mutations along its protein."""

from typing import NamedTuple

import numpy as np

from conatlas.pipeline.denovo.discovery.evidence import NOT_A_BASE, UNPLACED, Evidence
from conatlas.pipeline.genome.trinucleotides import bundled_rates
from conatlas.pipeline.stats.clustering import scan_upper
from conatlas.pipeline.stats.counts import Floats

TYPICAL_RATE = 1e-8  # missense mutations per coding base and generation, for a table that gives no lengths


class Stretches(NamedTuple):
    """The part of its gene's missense mutability, from 0 to 1, that each row of the evidence's mutations takes up.

    A mutation without a place has NaN.
    """

    start: Floats
    end: Floats


def even_stretches(evidence: Evidence) -> Stretches:
    """Without the sequence: all bases are alike, but a variant has the highest rate that its change can have."""
    mutations = evidence.mutations
    length = mutations["length"].where(mutations["offset"] != UNPLACED).to_numpy(float)
    in_typical_bases = (
        _highest_rates()[mutations["old"], mutations["new"]] / _rate_per_base(evidence)[mutations["gene"]]
    )
    middle = (mutations["offset"].to_numpy() + 0.5) / length
    half = (1 + in_typical_bases) / length / 2
    return Stretches(middle - half, middle + half)


def cluster_test(evidence: Evidence, stretches: Stretches, is_counted: np.ndarray) -> Floats:
    """log10 p for each gene, by `scan_upper`, from the mutations that are counted and have a place.

    Real calls repeat more often than sequence explains, through hot spots and artefacts. So no cluster counts as
    narrower than the most mutable CpG, however rare its changes are.
    """
    mutations = evidence.mutations.assign(start=stretches.start, end=stretches.end)
    mutations = mutations[is_counted].dropna(subset="start").sort_values(["gene", "offset", "new"])
    length = mutations.groupby("gene")["length"].first().reindex(range(len(evidence.genes))).to_numpy()
    narrowest = bundled_rates().max() / (_rate_per_base(evidence) * length)
    gene, start, end = (mutations[column].to_numpy() for column in ("gene", "start", "end"))
    return scan_upper(gene, start, end, narrowest)


def _rate_per_base(evidence: Evidence) -> Floats:
    """Each gene's missense rate for a base. An estimated rate errs upward, which here is the unsafe side."""
    genes = evidence.genes
    rate = genes["mis"] / (2 * genes["trios"] * genes["bp"])
    return rate.where((rate > 0) & ~genes["estimated"], TYPICAL_RATE).to_numpy(float)


def _highest_rates() -> Floats:
    """By old and new base, in any context. A change that is not known may be the most mutable of all."""
    highest = np.full((NOT_A_BASE + 1, NOT_A_BASE + 1), bundled_rates().max())
    highest[:NOT_A_BASE, :NOT_A_BASE] = bundled_rates().max(axis=(0, 2))
    return highest
