"""The table of genes: each one's test, what drives it, its constraint, and whether it is a known disease gene."""

import numpy as np
import pandas as pd

from conatlas.pipeline.denovo.discovery.evidence import KINDS, Evidence
from conatlas.pipeline.denovo.discovery.tada import COLUMNS as TADA_COLUMNS
from conatlas.pipeline.denovo.enrichment import CHECK_LEVEL
from conatlas.pipeline.stats.weighted_counts import count_upper

COUNTS = [f"{kind}_{part}" for kind in KINDS for part in ("observed", "expected")]
TESTS = ["weighted_log10_p", "missense_log10_p", "cluster_log10_p"]
COLUMNS = [
    "gene",
    "log10_p",
    "log10_q",
    "significant",
    "needs_yours",
    "threshold",
    *TADA_COLUMNS,
    "driver",
    "known",
    "listed_as",
    *COUNTS,
    *TESTS,
    "loeuf",
    "mis_z",
    "one_variant",
    "estimated_rate",
    "syn_excess",
]


def gene_table(
    evidence: Evidence, results: pd.DataFrame, constraint: pd.DataFrame, known: pd.DataFrame
) -> pd.DataFrame:
    """A row for each gene that was hit, the furthest past its threshold first.

    `results` are a `GeneTest`'s with TADA's columns and, for a pool, `needs_yours`. `constraint` is a release's table,
    and `known` is `known_disease_genes`. While that is empty, nobody can say which genes are new, so the column
    `known` is missing throughout.
    """
    genes = evidence.genes
    table = results.join(genes[KINDS].add_suffix("_expected"))
    is_hit = (table.filter(like="_observed") > 0).any(axis=1)
    table = table[is_hit]
    genes = genes[is_hit]

    scores = constraint.set_index("gene").reindex(genes["gene"]).set_axis(genes.index)
    listed_as = genes["gene"].map(_listings(known)).astype("str").fillna("")
    syn_log10_p = count_upper(table["syn_observed"], table["syn_expected"], evidence.variance)
    table = table.assign(
        gene=genes["label"],
        driver=drivers(table, evidence.variance),
        known=(listed_as != "").astype("boolean").where(np.full(len(table), len(known) > 0)),
        listed_as=listed_as,
        loeuf=scores["oe_lof_upper"],
        mis_z=scores["mis_z"],
        estimated_rate=genes["estimated"],
        syn_excess=syn_log10_p < np.log10(CHECK_LEVEL),
        margin=table["log10_p"] - np.log10(table["threshold"]),
        is_untested=table["log10_p"] == 0,
    )
    columns = [name for name in COLUMNS if name != "needs_yours" or name in results]
    return table.sort_values(["is_untested", "margin", "gene"], ignore_index=True)[columns]


def _listings(known: pd.DataFrame) -> pd.Series:
    """By gene, the strongest claim that any list makes of it."""
    dominant = known["is_established"] & known["is_dominant"]
    claims = np.select([dominant, known["is_established"]], ["dominant", "recessive"], "limited evidence")
    strongest_first = np.lexsort((~known["is_established"], ~dominant))
    by_gene = pd.Series(claims, index=known["gene"]).iloc[strongest_first]
    return by_gene[~by_gene.index.duplicated()]


def drivers(table: pd.DataFrame, variance: float) -> np.ndarray:
    """The kinds of evidence that reach p < 0.01 alone, in words. Missense includes in-frame indels.

    `table` has a `GeneTest`'s results and the expected count of each kind.
    """
    lof = count_upper(table["lof_observed"], table["lof_expected"], variance)
    missense = count_upper(
        table["mis_observed"] + table["inframe_observed"], table["mis_expected"] + table["inframe_expected"], variance
    )
    has_lof = lof < np.log10(CHECK_LEVEL)
    has_missense = missense < np.log10(CHECK_LEVEL)
    has_cluster = table["cluster_log10_p"].to_numpy() < np.log10(CHECK_LEVEL)
    rules = {
        "LoF and clustered missense": has_lof & has_cluster,
        "LoF and missense": has_lof & has_missense,
        "LoF": has_lof,
        "clustered missense": has_cluster,
        "missense": has_missense,
    }
    return np.select(list(rules.values()), list(rules), "")
