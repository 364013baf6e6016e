"""Checks of a release: against its own model, against dN/dS, against other scores and against known genes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.data.errors import InputError, some
from conatlas.pipeline.constraint.scoring import CONSTRAINED_Z
from conatlas.pipeline.core.cells import NUMBER, among, blank_missing, is_numeric, numbers
from conatlas.pipeline.genome.genes.resolve import GeneIndex
from conatlas.pipeline.genome.genes.sets import LIST_HEADINGS, SAMPLED_ROWS, GeneSet
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.table import Table, heading_key, read_table
from conatlas.pipeline.stats.correlation import Correlation, pearson, poisson_ceiling, spearman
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
DNDS_LEVEL = -3  # log10 p, the same one-sided level as a Z of 3.09
INTOLERANT_PLI = 0.9
# Each score is the more extreme, the larger this expected count is.
EXPECTED = {"syn_z": "exp_syn", "mis_z": "exp_mis", "lof_z": "exp_lof", "pli": "exp_lof", "oe_lof_upper": "exp_lof"}
FEWEST_TO_CORRELATE = 4
FEWEST_TO_MATCH = 250  # ten strata
MOST_SCORE_COLUMNS = 200
# The columns that tell a gene's main transcript, the weightiest first, and what marks it in each.
TRANSCRIPT_MARKS = {("maneselect", "mane"): "true|yes|1$", ("canonical",): "true|yes|1$", ("transcript",): "ENST"}
SET_COLUMNS = ["title", "genes", "constrained", "share", "low", "high", "median", "matched_share", "log10_p"]


class ModelCheck(NamedTuple):
    """How well each of PREDICTORS foretells a gene's count of rare synonymous variants, which are nearly neutral."""

    genes: pd.DataFrame  # gene, obs_syn and the predictors, of the genes that have them all
    fits: pd.DataFrame  # predictor, Pearson's r with low, high and n, and the `ceiling` that Poisson noise sets to r


def model_check(table: pd.DataFrame) -> ModelCheck:
    """Correlate the synonymous counts with each predictor that the release has (Samocha et al. 2014)."""
    predictors = [name for name in PREDICTORS if name in table and table[name].notna().any()]
    genes = table[~table["flags"].str.contains("no_variants")].dropna(subset=["obs_syn", *predictors])
    genes = genes.loc[(genes[predictors] > 0).all(axis=1), ["gene", "obs_syn", *predictors]]
    genes = genes.astype({"obs_syn": np.int64})
    if len(genes) < FEWEST_TO_CORRELATE or not predictors:
        raise InputError("This release has too few genes with synonymous counts to check the model.")

    observed = genes["obs_syn"]
    fits = []
    for predictor in predictors:
        correlation = pearson(genes[predictor], observed)
        predicted = genes[predictor] * observed.sum() / genes[predictor].sum()
        fits.append({"predictor": predictor, **correlation._asdict(), "ceiling": poisson_ceiling(predicted)})
    return ModelCheck(genes, pd.DataFrame(fits))


def against_dnds(table: pd.DataFrame) -> pd.DataFrame:
    """Each gene's dN/dS test beside its missense Z, and which of the two finds it (Samocha et al. 2014).

    `dnds_log10_p` is log10 P(X <= obs_mis) for X ~ Binomial(obs_mis + obs_syn, f), the lower tail, where f is the
    missense fraction of all genes' rare variants. dN/dS finds a gene at p < 0.001. Z finds one above 3.09, unless it
    is flagged as an outlier or as having no variants.
    """
    genes = table.dropna(subset=["obs_mis", "obs_syn", "mis_z"])
    variants = genes["obs_mis"] + genes["obs_syn"]
    missense_fraction = genes["obs_mis"].sum() / max(variants.sum(), 1)
    log10_p = binomial_lower(genes["obs_mis"], variants, missense_fraction)

    by_dnds = log10_p < DNDS_LEVEL
    is_flagged = genes["flags"].str.contains(r"(?:^|,)(?:outlier|no_variants)(?:,|$)")
    by_z = ((genes["mis_z"] > CONSTRAINED_Z) & ~is_flagged).to_numpy()
    found_by = np.select([by_z & by_dnds, by_z, by_dnds], ["Both", "Z alone", "dN/dS alone"], "Neither")
    return genes[["gene", "obs_syn", "obs_mis", "mis_z"]].assign(dnds_log10_p=log10_p, found_by=found_by)


class GeneScores(NamedTuple):
    """A user's table of scores per gene, such as RVIS."""

    table: pd.DataFrame  # a column for each column of numbers, indexed by gene
    warning: str  # names the genes that were left out, if any were


def read_gene_scores(source: Source, index: GeneIndex) -> GeneScores:
    """Read a table with a header, a column of genes and columns of numbers. Genes get their current symbols."""
    table = read_table(source, lambda _: False).headed()
    if pd.Series(table.header, dtype="str").str.fullmatch(NUMBER).any():
        raise InputError("needs a header that names the gene column and the scores.", source.name)
    cells = table.cells.iloc[:, :MOST_SCORE_COLUMNS].apply(blank_missing)
    score_columns = [column for column in cells if is_numeric(cells[column])]
    text_columns = [column for column in cells if column not in score_columns]
    gene_fractions = {column: index.knows(cells[column].head(SAMPLED_ROWS)).mean() for column in text_columns}
    headed_as_genes = [column for column in text_columns if heading_key(table.label(column)) in LIST_HEADINGS]
    if not score_columns or not (headed_as_genes or any(gene_fractions.values())):
        raise InputError(f"needs a column of genes and one of numbers. It has: {some(table.header)}.", source.name)

    written = cells[max(headed_as_genes or text_columns, key=lambda column: gene_fractions[column])]
    resolved = index.resolve(written)["gene"]
    scores = pd.DataFrame(
        {table.label(column): numbers(cells[column], table.label(column), source.name) for column in score_columns}
    )
    scores["_gene"] = resolved.mask(resolved == "", written)  # a score's column could be headed "gene"
    scores = (
        scores[(written != "") & _is_main_transcript(table, scores["_gene"])]
        .drop_duplicates()
        .set_index("_gene")
        .rename_axis("gene")
    )

    disagrees = scores.index.duplicated(keep=False)
    warning = ""
    if disagrees.any():
        warning = f"Left out, since their rows disagree: {some(scores.index[disagrees].unique())}."
    return GeneScores(scores[~disagrees], warning)


def _is_main_transcript(table: Table, genes: pd.Series) -> pd.Series:
    """In a table of transcripts, such as gnomAD 4's: each gene's MANE row, else its canonical, and Ensembl's first."""
    rank = pd.Series(0, index=genes.index)
    for headings, pattern in TRANSCRIPT_MARKS.items():
        column = table.find(headings)
        if column is not None:
            rank = 2 * rank + table.cells[column].str.match(pattern, case=False)
    return rank == rank.groupby(genes).transform("max")


class Agreement(NamedTuple):
    """How alike two scores rank the genes that have both."""

    pairs: pd.DataFrame  # gene, first and second
    overall: Correlation  # Spearman's
    at_like_counts: float  # see `correlation_at_like_counts`
    only_first: int  # genes
    only_second: int


def compare_scores(table: pd.DataFrame, score: str, other: pd.Series) -> Agreement:
    """A release's `score` against another score, which is indexed by gene."""
    first = table.set_index("gene")[score].dropna()
    second = other.dropna()
    pairs = pd.concat({"first": first, "second": second}, axis=1, join="inner").reset_index()
    if len(pairs) < FEWEST_TO_CORRELATE:
        raise InputError(f"Only {len(pairs)} genes have both scores. Check the genes' names.")
    return Agreement(
        pairs=pairs,
        overall=spearman(pairs["first"], pairs["second"]),
        at_like_counts=correlation_at_like_counts(pairs, table, score),
        only_first=len(first) - len(pairs),
        only_second=len(second) - len(pairs),
    )


def correlation_at_like_counts(pairs: pd.DataFrame, table: pd.DataFrame, score: str) -> float:
    """Spearman's ρ of rows of gene, first and second, within the `size_strata` of the release's `table`.

    Most scores grow with a gene's length, which alone makes any two of them agree. NaN for too few genes to make
    narrow strata.
    """
    genes = pairs.merge(table.dropna(subset=EXPECTED[score]), on="gene")
    if len(genes) < FEWEST_TO_MATCH:
        return np.nan
    return matched_correlation(genes["first"], genes["second"], size_strata(genes, score))


def size_strata(genes: pd.DataFrame, score: str) -> np.ndarray:
    """Strata of genes that are alike in the expected count behind `score`, and in size.

    Size is the coding length, or in a release that gives none the expected missense count. It is matched too,
    since at one expected count ExAC's longer genes have lower synonymous and missense Z.
    """
    has_length = "bp" in genes and genes["bp"].notna().any()
    size = genes["bp" if has_length else "exp_mis"].astype(float)
    return strata_of(genes[EXPECTED[score]], size)


class SetShift(NamedTuple):
    """A gene set's scores against those of the genes that it is compared with."""

    weights: np.ndarray  # of each gene in that comparison
    median: float
    null_median: float
    auc: float  # the chance that a member outranks such a gene
    log10_p: float
    unmatched: int  # members whose stratum holds only members, and which therefore tell nothing


def set_shift(genes: pd.DataFrame, members: np.ndarray, score: str, *, matched: bool = True) -> SetShift:
    """A two-sided rank-sum test of a set: within `size_strata` if `matched`, or else against all other genes.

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
    return SetShift(
        weights=weights,
        median=float(np.median(values[members])),
        null_median=float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf")),
        auc=test.auc,
        log10_p=test.log10_p,
        unmatched=int((weights[members] == 1).sum()),
    )


def by_gene_set(table: pd.DataFrame, sets: Sequence[GeneSet], score: str) -> pd.DataFrame:
    """For all genes and each set that has a scored gene: how many are past the threshold of `score`, a Z or pLI.

    `share` is their fraction, with its exact 95% interval. `matched_share` is that fraction among random genes of
    the same `size_strata`, and `log10_p` is the exact two-sided test against it.
    """
    genes = table.dropna(subset=[score, EXPECTED[score]])
    values = genes[score].to_numpy(dtype=float)
    is_constrained = values >= INTOLERANT_PLI if score == "pli" else values > CONSTRAINED_Z
    strata = size_strata(genes, score)
    groups = [("All genes", np.ones(len(genes), bool))]
    groups += [(gene_set.title, among(genes["gene"], gene_set.members["gene"])) for gene_set in sets]

    rows = []
    for title, members in groups:
        size = int(members.sum())
        if not size:
            continue
        constrained = int(is_constrained[members].sum())
        (low,), (high,) = binomial_interval(constrained, size)
        test = matched_count(is_constrained, members, strata)
        rows.append(
            {
                "title": title,
                "genes": size,
                "constrained": constrained,
                "share": constrained / size,
                "low": low,
                "high": high,
                "median": np.median(values[members]),
                "matched_share": test.expected / size,
                "log10_p": test.log10_p,
            }
        )
    return pd.DataFrame(rows, columns=SET_COLUMNS)
