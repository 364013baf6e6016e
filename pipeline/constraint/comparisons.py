"""Checks of a release: against its own model, against dN/dS, against other scores and against known genes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.data.errors import InputError, some
from conatlas.pipeline.constraint.scoring import CONSTRAINED_Z
from conatlas.pipeline.core.cells import NUMBER, among, blank_missing, is_numeric, numbers
from conatlas.pipeline.genome.genes.resolve import GeneIndex
from conatlas.pipeline.genome.genes.sets import LIST_HEADINGS, GeneSet
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.table import heading_key, read_table
from conatlas.pipeline.stats.correlation import pearson, poisson_ceiling
from conatlas.pipeline.stats.counts import binomial_interval, binomial_lower
from conatlas.pipeline.stats.matched import (
    matched_correlation,
    matched_count,
    matched_rank_sum,
    matched_weights,
    strata_of,
)
from conatlas.pipeline.stats.ranks import rank_sum

PREDICTORS = {"mu_syn": "Mutability", "bp": "Coding length", "exp_syn": "Expected count"}
DNDS_LEVEL, INTOLERANT = -3, 0.9  # log10 p, and pLI
# Each score is the more extreme, the larger this expected count is.
EXPECTED = {"syn_z": "exp_syn", "mis_z": "exp_mis", "lof_z": "exp_lof", "pli": "exp_lof", "oe_lof_upper": "exp_lof"}
FEWEST_TO_MATCH = 250  # ten strata


def model_check(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The genes that have every predictor, and each predictor's correlation with the synonymous count."""
    names = [name for name in PREDICTORS if name in table and table[name].notna().any()]
    genes = table[~table["flags"].str.contains("no_variants")].dropna(subset=["obs_syn", *names])
    genes = genes.loc[(genes[names] > 0).all(axis=1), ["gene", "obs_syn", *names]].astype({"obs_syn": np.int64})
    if len(genes) < 4 or not names:
        raise InputError("This release has too few genes with synonymous counts to check the model.")
    rows = [
        {"predictor": name, **pearson(genes[name], genes["obs_syn"])._asdict()}
        | {"ceiling": poisson_ceiling(genes[name] * genes["obs_syn"].sum() / genes[name].sum())}
        for name in names
    ]
    return genes, pd.DataFrame(rows)


def against_dnds(table: pd.DataFrame) -> pd.DataFrame:
    """The paper's comparison: a gene's missense share of its rare variants against all genes', by the lower tail."""
    genes = table.dropna(subset=["obs_mis", "obs_syn", "mis_z"])
    total = genes["obs_mis"] + genes["obs_syn"]
    log10_p = binomial_lower(genes["obs_mis"], total, genes["obs_mis"].sum() / max(total.sum(), 1))
    by_z = (genes["mis_z"] > CONSTRAINED_Z) & ~genes["flags"].str.contains(r"(?:^|,)(?:outlier|no_variants)(?:,|$)")
    found = np.array(["Neither", "dN/dS alone", "Z alone", "Both"])[2 * by_z + (log10_p < DNDS_LEVEL)]
    return genes[["gene", "obs_syn", "obs_mis", "mis_z"]].assign(dnds_log10_p=log10_p, found_by=found)


def read_gene_scores(source: Source, index: GeneIndex) -> tuple[pd.DataFrame, str]:
    """A column for each column of numbers, indexed by gene; and what became of the other rows."""
    table = read_table(source, lambda key: False).headed()
    if any(pd.Series(table.header, dtype="str").str.fullmatch(NUMBER)):
        raise InputError("needs a header that names the gene column and the scores.", source.name)
    cells = table.cells.iloc[:, :200].apply(blank_missing)
    numeric = [column for column in cells if is_numeric(cells[column])]
    known = {column: index.knows(cells[column].head(500)).mean() for column in cells if column not in numeric}
    named = [column for column in known if heading_key(table.label(column)) in LIST_HEADINGS]
    if not numeric or not (named or any(known.values())):
        raise InputError(f"needs a column of genes and one of numbers. It has: {some(table.header)}.", source.name)
    written = cells[max(named or known, key=known.__getitem__)]
    gene = index.resolve(written)["gene"]
    scores = pd.DataFrame({table.label(c): numbers(cells[c], table.label(c), source.name) for c in numeric})
    scores = scores.assign(_gene=gene.mask(gene == "", written))[written != ""].drop_duplicates().set_index("_gene")
    twice = scores.index.duplicated(keep=False)
    note = f"Left out, since their rows disagree: {some(scores.index[twice].unique())}." * bool(twice.any())
    return scores[~twice].rename_axis("gene"), note


def size_strata(genes: pd.DataFrame, score: str) -> np.ndarray:
    """Strata of genes that are alike in the expected count behind `score`, and in size.

    Size is the coding length, or in a release that gives none the expected missense count. It is matched too,
    since at one expected count ExAC's longer genes have lower synonymous and missense Z.
    """
    has_length = "bp" in genes and genes["bp"].notna().any()
    size = genes["bp" if has_length else "exp_mis"].astype(float)
    return strata_of(genes[EXPECTED[score]], size)


class SetShift(NamedTuple):
    weights: np.ndarray  # of each gene among those that the set is compared with
    median: float
    null_median: float
    auc: float  # the chance that a member outranks such a gene
    log10_p: float
    unmatched: int  # members whose stratum holds only members, and which therefore tell nothing


def set_shift(genes: pd.DataFrame, members: np.ndarray, score: str, *, matched: bool = True) -> SetShift:
    """A set's scores against those of random genes of the same `size_strata`, or else of all other genes.

    `genes` all have the score and its expected count, and some but not all are `members`.
    """
    values = genes[score].to_numpy(dtype=float)
    if matched:
        strata = size_strata(genes, score)
        weights = matched_weights(members, strata)
        test = matched_rank_sum(values, members, strata)
    else:
        weights = (~members).astype(float)
        test = rank_sum(values[members], values[~members])
    median = np.median(values[members])
    null_median = np.quantile(values, 0.5, weights=weights, method="inverted_cdf")
    unmatched = int((weights[members] == 1).sum())
    return SetShift(weights, float(median), float(null_median), test.auc, test.log10_p, unmatched)


def by_gene_set(table: pd.DataFrame, sets: Sequence[GeneSet], score: str) -> pd.DataFrame:
    """For all genes and each set: the share past the threshold of `score`, a Z or pLI, and its median.

    `matched_share` is that share among random genes of the same `size_strata`, and `log10_p` tests against it.
    """
    genes = table.dropna(subset=[score, EXPECTED[score]])
    values = genes[score].to_numpy(dtype=float)
    past = values >= INTOLERANT if score == "pli" else values > CONSTRAINED_Z
    strata = size_strata(genes, score)
    groups = [("All genes", np.ones(len(genes), bool))]
    groups += [(own.title, among(genes["gene"], own.members["gene"])) for own in sets]
    rows = []
    for title, members in groups:
        if not (size := int(members.sum())):
            continue
        count = int(past[members].sum())
        (low,), (high,) = binomial_interval(count, size)
        test = matched_count(past, members, strata)
        median = np.median(values[members])
        rows.append((title, size, count, count / size, low, high, median, test.expected / size, test.log10_p))
    columns = ["title", "genes", "constrained", "share", "low", "high", "median", "matched_share", "log10_p"]
    return pd.DataFrame(rows, columns=columns)


def correlation_at_like_counts(pairs: pd.DataFrame, table: pd.DataFrame, score: str) -> float:
    """Spearman's ρ of rows of gene, first and second, within the `size_strata` of the release's `table`.

    NaN for too few genes to make narrow strata.
    """
    known = pairs.merge(table.dropna(subset=EXPECTED[score]), on="gene")
    if len(known) < FEWEST_TO_MATCH:
        return np.nan
    return matched_correlation(known["first"], known["second"], size_strata(known, score))
