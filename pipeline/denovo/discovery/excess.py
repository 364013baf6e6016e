"""Where a cohort's excess of mutations lies: by class, by LOEUF decile, and in known, new and other genes.

Like the class totals, these leave out the genes whose rate is estimated or that were followed up in more trios.
"""

import numpy as np
import pandas as pd

from conatlas.pipeline.denovo.burden import Burden
from conatlas.pipeline.denovo.enrichment import by_class, count_test
from conatlas.pipeline.stats.excess import excess_interval, excess_shares

DECILES = 10
DECILE_CLASSES = ["syn", "mis", "lof"]
GROUP_CLASSES = ["lof", "mis", "prot", "syn"]
GENE_GROUPS = ["known", "new", "other"]
FOLD = ["fold", "fold_low", "fold_high"]
SHARE = ["share", "share_low", "share_high"]
EXCESS = ["excess", "per_child", "per_child_low", "per_child_high"]
COLUMNS = ["gene_group", "class", "genes", "observed", "expected", *FOLD, *EXCESS, *SHARE]


def burden_by_loeuf(burden: Burden, constraint: pd.DataFrame) -> pd.DataFrame:
    """Each class's fold in each tenth of a release's genes, from the most constrained. It is empty without LOEUF.

    The columns are decile, loeuf_from, loeuf_to, class, genes, observed, expected and `FOLD`. Genes of equal LOEUF
    share a decile. Those that have none come last, with the decile missing.
    """
    loeuf = constraint.set_index("gene")["oe_lof_upper"].dropna()
    deciles = (loeuf.rank(method="min") - 1) * DECILES // len(loeuf) + 1
    bounds = loeuf.groupby(deciles).agg(loeuf_from="min", loeuf_to="max")
    groups = burden.model.genes["gene"].map(deciles).fillna(DECILES + 1)
    table = _folds(burden, groups, list(range(1, DECILES + 2)), DECILE_CLASSES)
    decile = table["group"].where(table["group"] <= DECILES)
    table = table.assign(decile=decile.astype("Int64"), **{name: decile.map(bounds[name]) for name in bounds})
    table = table[["decile", *bounds, "class", "genes", "observed", "expected", *FOLD]]
    return table.iloc[:0] if loeuf.empty else table


def excess_by_class(burden: Burden) -> pd.DataFrame:
    """The `COLUMNS` for the gene group "all": observed - expected, allowing for the same errors as `by_class`."""
    table = by_class(burden).assign(gene_group="all", genes=burden.model.genes["in_totals"].sum())
    return _with_excess(table, burden).reindex(columns=COLUMNS)


def excess_by_gene_group(burden: Burden, known: pd.Series, significant: pd.Index) -> pd.DataFrame:
    """The `COLUMNS` for `known` disease genes, for `significant` ones (by the model's key) that are new, and the rest.

    `share` is the group's part of the class's excess, by `excess_shares`. The synonymous control has none, and nor
    has a class whose excess is so unsure that a share's interval is wider than the whole.
    """
    genes = burden.model.genes
    is_known = pd.Index(known.unique()).get_indexer(genes["gene"]) >= 0
    is_significant = significant.get_indexer(genes.index) >= 0
    groups = pd.Series(np.select([is_known, is_significant], ["known", "new"], "other"), index=genes.index)
    table = _folds(burden, groups, GENE_GROUPS, GROUP_CLASSES).rename(columns={"group": "gene_group"})
    table = _with_excess(table, burden).reindex(columns=COLUMNS)

    for name, rows in table[table["class"] != "syn"].groupby("class"):
        variance = _variance(burden, name)
        share, low, high = excess_shares(rows["observed"].to_numpy(), rows["expected"].to_numpy(), variance)
        if (high - low <= 1).all():
            table.loc[rows.index, SHARE] = np.c_[share, low, high]
    table.loc[table["genes"] == 0, SHARE] = np.nan
    return table


def _folds(burden: Burden, groups: pd.Series, names: list, classes: list[str]) -> pd.DataFrame:
    """A row for each class and each group of the model's genes. A group that expects nothing has no fold."""
    groups = groups[burden.model.genes["in_totals"]]
    sizes = groups.value_counts().reindex(names, fill_value=0)
    observed = burden.observed.groupby(groups).sum().reindex(names, fill_value=0)
    expected = burden.model.expected.groupby(groups).sum().reindex(names, fill_value=0.0)
    # As published, the totals include mutations in genes that have no rate. They go to the last group.
    observed.iloc[-1] += burden.totals["observed"] - observed.sum()

    tables = []
    for name in classes:
        divisor = expected[name].where(expected[name] > 0)
        test = count_test(burden, observed[name], divisor, variance=burden.rates.variance(name))
        columns = {
            "group": names,
            "class": name,
            "genes": sizes.to_numpy(),
            "observed": observed[name].to_numpy(),
            "expected": burden.scale * expected[name].to_numpy(),
            "fold": test["ratio"],
            "fold_low": test["low"],
            "fold_high": test["high"],
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)


def _variance(burden: Burden, class_name: str) -> float:
    """The relative variance of a class's expectation, as `count_test` takes it."""
    of_scale = 1 / burden.totals.loc["syn", "observed"] if burden.calibrate else 0.0
    return burden.rates.variance(class_name) + of_scale


def _with_excess(table: pd.DataFrame, burden: Burden) -> pd.DataFrame:
    """Add `EXCESS`. Where a fold or its interval is missing, so is that of the excess per child."""
    trios = burden.cohort.trios
    excess = table["observed"] - table["expected"]
    variance = np.array([_variance(burden, name) for name in table["class"]])
    low, high = excess_interval(table["observed"].to_numpy(), table["expected"].to_numpy(), variance)
    has_interval = table["fold_low"].notna()
    return table.assign(
        excess=excess,
        per_child=excess.where(table["fold"].notna()) / trios,
        per_child_low=np.where(has_interval, low / trios, np.nan),
        per_child_high=np.where(has_interval, high / trios, np.nan),
    )
