"""How much each mutation weighs in the gene test, and how much of each gene's expectation has each weight."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.data.dataset import Dataset
from conatlas.pipeline.denovo.discovery.damaging import most_damaging, with_scores
from conatlas.pipeline.denovo.discovery.evidence import NOT_A_BASE, UNPLACED, Evidence
from conatlas.pipeline.denovo.discovery.sites import Sites

# A likelihood ratio weighs a class by the log of its relative risk. These are in that proportion, and are fixed.
LOF = 5
CONSTRAINED_MISSENSE = 3
MISSENSE = 2
INFRAME = 2
DAMAGING = 1  # is added to a missense change that a score ranks high
MISSENSE_WEIGHTS = range(MISSENSE, CONSTRAINED_MISSENSE + DAMAGING + 1)
CONSTRAINED_REGION = 0.6  # the highest obs/exp of one, fixed beforehand


class Grades(NamedTuple):
    """The weights of missense changes.

    Grading only ever raises a weight, and the fractions are those of mutations that can all be graded. So one that
    cannot, as in a cohort without positions, makes the test conservative.
    """

    weights: np.ndarray  # for each row of the evidence's mutations; only those of missense ones are read
    fractions: pd.DataFrame  # for each row of its genes, the part of the missense rate; a column for each weight
    scored_genes: int = 0  # in how many a variant score had values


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


def site_grades(sites: Sites, regional: Grades, regions: pd.DataFrame, score: Dataset | None) -> Grades:
    """With the sequence: every possible missense change gets its weight, and the fractions add up their rates.

    A change without a score keeps the weight that it has anyway, and a gene that cannot be read its `regional` grades.
    """
    evidence = sites.evidence
    symbols = evidence.genes["gene"].to_numpy()
    constrained = regions[regions["oe"] <= CONSTRAINED_REGION]
    residues = constrained[["first", "last"]].to_numpy()
    regions_of = constrained.groupby("gene").indices
    hit = hit_genes(evidence)
    if score:
        graded = with_scores(sites.read(hit), score)
    else:
        with_regions = hit[[symbol in regions_of for symbol in symbols[hit]]]
        graded = ((gene, np.empty(0)) for gene in sites.read(with_regions))

    weights = regional.weights.copy()
    fractions = regional.fractions.reindex(columns=MISSENSE_WEIGHTS, fill_value=0.0).to_numpy(copy=True)
    rows_of = evidence.mutations.groupby("gene").indices
    scored_genes = 0
    for gene, scores in graded:
        # The last column is for a change that is not known.
        of_change = np.full((len(gene.rates), NOT_A_BASE + 1), MISSENSE)
        for first, last in residues[regions_of.get(symbols[gene.gene], [])]:
            start, end = gene.in_protein.searchsorted([3 * (first - 1), 3 * last])
            of_change[start:end] = CONSTRAINED_MISSENSE
        of_known = of_change[:, :NOT_A_BASE]
        if not np.isnan(scores).all():
            of_known[most_damaging(scores, gene.rates)] += DAMAGING
            scored_genes += 1
        weights[rows_of[gene.gene]] = MISSENSE
        weights[gene.rows] = of_change[gene.base, gene.new]
        by_weight = np.bincount(of_known.ravel(), gene.rates.ravel(), MISSENSE_WEIGHTS.stop)[MISSENSE:]
        fractions[gene.gene] = by_weight / by_weight.sum()
    table = pd.DataFrame(fractions, index=evidence.genes.index, columns=MISSENSE_WEIGHTS)
    return Grades(weights, table.loc[:, table.any()], scored_genes)


def hit_genes(evidence: Evidence) -> np.ndarray:
    """The row numbers of the genes with a mutation that has a weight. The others have a p of 1, whatever the grades."""
    mutations = evidence.mutations
    return np.unique(mutations["gene"][mutations["kind"] != "syn"])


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
