"""Whether children with a mutation differ from the rest."""

import pandas as pd

from conatlas.data.errors import InputError, some
from conatlas.pipeline.core.cells import among
from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.denovo.children import categories, check_complete, child_ids
from conatlas.pipeline.genome.genes.sets import GeneSet
from conatlas.pipeline.genome.variants.headings import locate
from conatlas.pipeline.io.table import Table
from conatlas.pipeline.stats.counts import binomial_interval
from conatlas.pipeline.stats.fisher import fisher_exact


def carrier_test(
    analysis: Analysis, children: Table, trait: str, cut: float | None, name: str, gene_set: GeneSet | None
) -> pd.DataFrame:
    """Fisher's test of a two-valued trait in carriers against all other children, as one row."""
    check_complete(children, analysis.cohort.trios, analysis.mutations["person"])
    column = locate(children, trait)
    label = children.label(column)
    value = categories(children.cells[column], label, children.file, cut)
    levels = sorted(set(value) - {""})
    if len(levels) != 2:
        raise InputError(
            f"“{label}” has {len(levels):,} values ({some(levels)}), not two. For numbers, give a cut between them.",
            children.file,
        )
    mutations = analysis.of_class(name)
    if gene_set:
        mutations = mutations[among(mutations["key"], gene_set.keys(as_written=analysis.settings.as_published))]
    carrier = among(child_ids(children), mutations["person"])
    a, b, c, d = (int(((value == level) & group).sum()) for group in (carrier, ~carrier) for level in levels)
    row = {
        "trait": label,
        "value": levels[0],
        "other_value": levels[1],
        "class": name,
        "genes": gene_set.title if gene_set else "all genes",
        "carriers_with": a,
        "carriers": a + b,
        "others_with": c,
        "others": c + d,
        "unknown": int((value == "").sum()),
    }
    for group, having, size in (("carriers", a, a + b), ("others", c, c + d)):
        if not size:
            raise InputError(f"There are no {group} with a value under “{label}”, so there is nothing to compare.")
        low, high = binomial_interval(having, size)
        row |= {f"{group}_share": having / size, f"{group}_share_low": low[0], f"{group}_share_high": high[0]}
    return pd.DataFrame([row | fisher_exact(a, b, c, d)._asdict()])
