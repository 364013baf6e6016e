"""The test of each gene, and those tests along the genome, against their null and under other rates."""

import numpy as np
import pandas as pd
from scipy import special

from conatlas.pipeline.denovo.burden import Burden
from conatlas.pipeline.denovo.enrichment import CHECK_LEVEL, count_test
from conatlas.pipeline.genome.genes.resolve import HUMAN_CHROMOSOMES, GeneIndex
from conatlas.pipeline.stats import counts
from conatlas.pipeline.stats.poisson_scan import null_quantiles

FAMILY_WISE_LEVEL = 0.05
PUBLISHED_THRESHOLD = 1e-6
UNPLACED = "?"
TOP_GENES = 20


def tested_classes(burden: Burden) -> list[str]:
    """Every class but the synonymous one, which is a calibration and never a finding."""
    return [name for name in burden.classes if name != "syn"]


def gene_threshold(burden: Burden) -> float:
    """Bonferroni at 0.05 over every modelled gene and tested class. As published, 1e-6."""
    if burden.as_published:
        return PUBLISHED_THRESHOLD
    return FAMILY_WISE_LEVEL / (len(burden.model.genes) * len(tested_classes(burden)))


def by_gene(burden: Burden) -> pd.DataFrame:
    """The upper tail of `count_test`, for the genes that were hit and have a rate (Samocha et al. 2014).

    q is within a class, over all modelled genes. `syn_excess` marks a gene whose own synonymous count is too high at
    p < 0.01: its rate or its calls may be wrong. The best genes come first, and the synonymous tests last.
    """
    syn_expected = burden.scale * burden.model.expected["syn"]
    synonymous = pd.DataFrame(
        {
            "syn_observed": burden.observed["syn"],
            "syn_expected": syn_expected,
            "syn_excess": counts.poisson_upper(burden.independent["syn"], syn_expected) < np.log10(CHECK_LEVEL),
        }
    )
    table = pd.concat([_tests_of_class(burden, name, synonymous) for name in burden.classes], ignore_index=True)
    table["is_synonymous"] = table["class"] == "syn"
    table = table.sort_values(["is_synonymous", "log10_p", "gene", "class"], ignore_index=True)
    return table.drop(columns="is_synonymous")


def _tests_of_class(burden: Burden, class_name: str, synonymous: pd.DataFrame) -> pd.DataFrame:
    observed = burden.observed[class_name]
    expected = burden.model.expected[class_name]
    is_hit = ((observed > 0) & (expected > 0)).to_numpy()
    genes = burden.model.genes[is_hit]
    children = burden.independent[class_name][is_hit]
    test = count_test(burden, children, expected[is_hit])
    log10_p = test["upper"]
    return pd.DataFrame(
        {
            "gene": genes["label"],
            "class": class_name,
            "observed": observed[is_hit],
            "expected": expected[is_hit] * burden.scale,
            "log10_p": log10_p,
            "log10_q": counts.benjamini_hochberg(log10_p, len(burden.model.genes)),
            "significant": (log10_p < np.log10(gene_threshold(burden))) & (class_name != "syn"),
            "fold": test["ratio"],
            "fold_low": test["low"],
            "fold_high": test["high"],
            "children": children,
            "estimated_rate": genes["estimated"],
            "trios": genes["trios"],
            "current_symbol": genes["gene"],
            **synonymous[is_hit],
        }
    )


def genome_order(burden: Burden, index: GeneIndex) -> pd.DataFrame:
    """Each modelled gene's `chrom` and `rank` along the genome, indexed by its label. Unplaced genes come last."""
    genes = burden.model.genes
    chromosome_number = genes["chrom"].map({name: number for number, name in enumerate(HUMAN_CHROMOSOMES)})
    start = genes["gene"].map(index.genes["start_grch38"]).astype(float)
    order = np.lexsort((start, chromosome_number.fillna(len(HUMAN_CHROMOSOMES))))
    chrom = genes["chrom"].where(chromosome_number.notna(), UNPLACED)
    return pd.DataFrame({"chrom": chrom.array, "rank": np.argsort(order)}, index=genes["label"].array)


def quantile_table(burden: Burden, tests: pd.DataFrame, class_name: str) -> pd.DataFrame:
    """For a QQ plot of `by_gene`: the genes hit, best first, each with the null log10 p of its rank and a 95% band."""
    hits = tests.loc[tests["class"] == class_name, ["gene", "class", "log10_p"]].reset_index(drop=True)
    rank = np.arange(1, len(hits) + 1)
    # The number of null genes beyond a p-value is nearly Poisson, so Gamma quantiles give its rank's range.
    ranks = np.stack([special.gammaincinv(rank, level) for level in (0.5, 0.025, 0.975)])
    median, low, high = null_quantiles(burden.model.expected[class_name].to_numpy() * burden.scale, ranks)
    return hits.assign(null_log10=median, null_log10_low=low, null_log10_high=high)


def top_genes_again(tests: pd.DataFrame, other_tests: pd.DataFrame) -> pd.DataFrame:
    """The best genes of `by_gene`, each in its best class, beside the same test under another rate table.

    The columns `other_*` are NaN for a gene that has no rate there.
    """
    top = tests[tests["class"] != "syn"].drop_duplicates("gene").head(TOP_GENES)
    keys = ["current_symbol", "class"]
    compared = ["expected", "log10_p", "significant"]
    other = other_tests.drop_duplicates(keys).set_index(keys)[compared]
    other = other.reindex(list(zip(top["current_symbol"], top["class"], strict=True))).set_axis(top.index)
    return top[["gene", "class", "observed", *compared]].join(other.add_prefix("other_"))
