"""Checks of a release: against its own model, against dN/dS, against other scores and against known genes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from data.errors import InputError, some
from pipeline.constraint.scoring import CONSTRAINED_Z
from pipeline.genes.resolve import GeneIndex
from pipeline.genes.sets import LIST_HEADINGS, GeneSet
from pipeline.io.cells import NUMBER, among, blank_missing, is_numeric, numbers
from pipeline.io.source import Source
from pipeline.io.table import heading_key, read_table
from pipeline.stats.correlation import pearson, poisson_ceiling
from pipeline.stats.counts import binomial_interval, binomial_lower
from pipeline.stats.ranks import rank_sum

PREDICTORS = {"mu_syn": "Mutability", "bp": "Coding length", "exp_syn": "Expected count"}
DNDS_LEVEL, INTOLERANT = -3, 0.9  # log10 p, and pLI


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


def by_gene_set(table: pd.DataFrame, sets: Sequence[GeneSet], score: str) -> pd.DataFrame:
    """For all genes and each set: the share past the threshold of `score`, a Z or pLI, and its median."""
    genes = table.dropna(subset=score)
    values, rows = genes[score], []
    groups = {"All genes": np.ones(len(genes), bool)} | {s.title: among(genes["gene"], s.members["gene"]) for s in sets}
    for title, members in groups.items():
        own = values[members]
        past = int((own >= INTOLERANT if score == "pli" else own > CONSTRAINED_Z).sum())
        (low,), (high,) = binomial_interval(past, len(own))
        test = rank_sum(own, values[~members]).log10_p if 0 < len(own) < len(genes) else np.nan
        if len(own):
            rows.append((title, len(own), past, past / len(own), low, high, own.median(), test))
    return pd.DataFrame(rows, columns=["title", "genes", "constrained", "share", "low", "high", "median", "log10_p"])
