"""The per-gene tests seen along the genome, against their null, under other rates, and ahead of time."""

import numpy as np
import pandas as pd
from scipy import special

from conatlas.data.errors import InputError
from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.denovo.enrichment import gene_threshold
from conatlas.pipeline.genome.genes.resolve import HUMAN_CHROMOSOMES, GeneIndex
from conatlas.pipeline.stats.poisson_scan import null_quantiles, power, trios_needed

UNPLACED = "?"
RISK_RANGE = (1.5, 1000.0)


def genome_order(analysis: Analysis, index: GeneIndex) -> pd.DataFrame:
    """Each modelled gene's `chrom` and `rank` along the genome, indexed by its label."""
    genes = analysis.model.genes
    number = genes["chrom"].map({name: i for i, name in enumerate(HUMAN_CHROMOSOMES)}).fillna(99)
    start = genes["gene"].map(index.genes["start_grch38"]).astype(float)
    order = np.lexsort((start, number))
    chrom = genes["chrom"].where(number < 99, UNPLACED)
    return pd.DataFrame({"chrom": chrom.array, "rank": np.argsort(order)}, index=genes["label"].array)


def quantile_table(analysis: Analysis, by_gene: pd.DataFrame, name: str) -> pd.DataFrame:
    """The genes hit, best first, each with the log10 p expected at its rank and a 95% band."""
    hits = by_gene.loc[by_gene["class"] == name, ["gene", "class", "log10_p"]].reset_index(drop=True)
    rank = np.arange(1, len(hits) + 1)
    # The number of null genes beyond a p-value is nearly Poisson, so Gamma quantiles give its rank's range.
    ranks = np.stack([special.gammaincinv(rank, level) for level in (0.5, 0.025, 0.975)])
    middle, low, high = null_quantiles(analysis.model.expected[name].to_numpy() * analysis.scale, ranks)
    return hits.assign(null_log10=middle, null_log10_low=low, null_log10_high=high)


def top_gene_moves(by_gene: pd.DataFrame, other: pd.DataFrame, count: int = 20) -> pd.DataFrame:
    """The best genes, each in its best class, with the same test under another rate table (NaN: no rate)."""
    top = by_gene[by_gene["class"] != "syn"].drop_duplicates("gene").head(count)
    columns = ["observed", "expected", "log10_p", "significant"]
    moved = other.drop_duplicates(["current_symbol", "class"]).set_index(["current_symbol", "class"])[columns[1:]]
    found = moved.reindex(list(zip(top["current_symbol"], top["class"], strict=True))).set_axis(top.index)
    return top.join(found.add_prefix("other_"))[
        ["gene", "class", *columns, *(f"other_{column}" for column in columns[1:])]
    ]


def power_curves(
    analysis: Analysis, index: GeneIndex, symbol: str, name: str, relative_risk: float
) -> tuple[str, float, pd.DataFrame, pd.DataFrame]:
    """The gene's label, the trios needed for 80% power, power by trios, and trios needed by relative risk."""
    if not RISK_RANGE[0] <= relative_risk <= RISK_RANGE[1]:
        raise InputError(f"The relative risk must be from {RISK_RANGE[0]} to {RISK_RANGE[1]:,.0f}.")
    genes = analysis.model.genes
    found = index.resolve(pd.Series([symbol], dtype="str"))["gene"].iloc[0]
    rows = genes[(genes["gene"] == found) | (genes["label"] == symbol)]
    if rows.empty or not (rate := analysis.model.expected.loc[rows.index[0], name] / rows["trios"].iloc[0]):
        raise InputError(f"“{symbol}” has no {name} rate in {analysis.rates.name}. Choose another gene.")
    rate, threshold = rate * analysis.scale, gene_threshold(analysis)
    needed = float(trios_needed(rate, np.array([relative_risk]), threshold)[0])
    trios = np.unique(np.ceil(np.linspace(0, 2 * needed, 601)[1:]))
    risks = np.geomspace(*RISK_RANGE, 60)
    return (
        rows["label"].iloc[0],
        needed,
        pd.DataFrame({"trios": trios.astype(int), "power": power(rate, relative_risk, trios, threshold)}),
        pd.DataFrame({"relative_risk": risks, "trios_needed": trios_needed(rate, risks, threshold)}),
    )
