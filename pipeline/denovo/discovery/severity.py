"""How much each mutation weighs in the gene test, and how much of each gene's expectation has each weight."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.pipeline.denovo.discovery.evidence import UNPLACED, Evidence

# A likelihood ratio weighs a class by the log of its relative risk. These are in that proportion, and are fixed.
LOF = 5
CONSTRAINED_MISSENSE = 3
MISSENSE = 2
INFRAME = 2
CONSTRAINED_REGION = 0.6  # the highest obs/exp of one; above it, Samocha et al. 2017 found no excess in patients


class Grades(NamedTuple):
    """The weights of missense changes."""

    weights: np.ndarray  # for each row of the evidence's mutations; only those of missense ones are read
    fractions: pd.DataFrame  # for each row of its genes, the part of the missense rate; a column for each weight


class Severity(NamedTuple):
    """The weights of all changes."""

    weights: np.ndarray  # for each row of the evidence's mutations; a synonymous one has 0
    expected: pd.DataFrame  # for each row of its genes, the expected count; a column for each weight


def severity(evidence: Evidence, grades: Grades) -> Severity:
    """Add the fixed weights of LoF and in-frame changes to those of the missense ones."""
    genes = evidence.genes
    kind = evidence.mutations["kind"]
    weights = np.select([kind == "lof", kind == "mis", kind == "inframe"], [LOF, grades.weights, INFRAME], 0)
    expected = grades.fractions.mul(genes["mis"], axis=0)
    for weight, of_kind in ((LOF, genes["lof"]), (INFRAME, genes["inframe"])):
        expected[weight] = expected.get(weight, 0.0) + of_kind
    return Severity(weights, expected)


def regional_grades(evidence: Evidence, regions: pd.DataFrame, lengths: pd.Series) -> Grades:
    """Missense changes weigh more in a constrained region. `regions` are `all_regions`; `lengths` are proteins'.

    Without positions or without regions, all weigh the same.
    """
    weights = np.full(len(evidence.mutations), MISSENSE)
    if regions.empty or not evidence.has_positions:
        return Grades(weights, pd.DataFrame({MISSENSE: 1.0}, index=evidence.genes.index))
    symbols = evidence.genes["gene"]
    fraction = symbols.map(_constrained_fractions(regions, lengths)).fillna(0.0)

    mutations = evidence.mutations.reset_index(drop=True)
    placed = mutations[mutations["offset"] != UNPLACED]
    residues = pd.DataFrame({"gene": symbols.array[placed["gene"]], "residue": placed["offset"] // 3 + 1})
    pairs = residues.reset_index().merge(regions[regions["oe"] <= CONSTRAINED_REGION], on="gene")
    weights[pairs["index"][pairs["residue"].between(pairs["first"], pairs["last"])]] = CONSTRAINED_MISSENSE
    return Grades(weights, pd.DataFrame({MISSENSE: 1 - fraction, CONSTRAINED_MISSENSE: fraction}))


def _constrained_fractions(regions: pd.DataFrame, lengths: pd.Series) -> pd.Series:
    """By gene, the part of its missense rate that lies in constrained regions.

    It is the larger of their part of the protein's length and their part of the source's expected variants, which
    follow the sequence but are too low where the source's exomes were poorly covered.
    """
    sizes = regions.assign(residues=regions["last"] - regions["first"] + 1).set_index("gene")[["residues", "expected"]]
    of_all = sizes.groupby("gene").sum()
    constrained = sizes[(regions["oe"] <= CONSTRAINED_REGION).to_numpy()].groupby("gene").sum()
    by_length = constrained["residues"] / lengths
    by_sequence = constrained["expected"] / of_all["expected"] * of_all["residues"] / lengths
    return np.maximum(by_length, by_sequence).dropna().clip(upper=1)
