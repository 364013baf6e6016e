"""Whether children with a mutation differ from the rest."""

import pandas as pd

from conatlas.data.errors import InputError, some
from conatlas.pipeline.core.cells import among
from conatlas.pipeline.denovo.burden import Burden
from conatlas.pipeline.denovo.children import check_complete, child_ids, trait_groups
from conatlas.pipeline.genome.genes.sets import GeneSet
from conatlas.pipeline.genome.variants.headings import locate
from conatlas.pipeline.io.table import Table
from conatlas.pipeline.stats.counts import binomial_interval
from conatlas.pipeline.stats.fisher import fisher_exact


def carrier_test(
    burden: Burden, children: Table, trait: str, *, cut: float | None, class_name: str, gene_set: GeneSet | None
) -> pd.DataFrame:
    """Fisher's two-sided exact test of a two-valued trait, in carriers against all other children, as one row.

    A carrier has a mutation of the class, in the gene set if one is given. Children without a value are left out.
    """
    check_complete(children, burden.cohort.trios, burden.mutations["person"])
    column = locate(children, trait)
    label = children.label(column)
    values = trait_groups(children.cells[column], label, children.file, cut)
    levels = sorted(set(values) - {""})
    if len(levels) != 2:
        raise InputError(
            f"“{label}” has {len(levels):,} values ({some(levels)}), not two. For numbers, give a cut between them.",
            children.file,
        )
    value, other_value = levels

    mutations = burden.of_class(class_name)
    if gene_set:
        mutations = mutations[among(mutations["key"], gene_set.keys(as_written=burden.as_published))]
    is_carrier = among(child_ids(children), mutations["person"])
    carriers_with = int((is_carrier & (values == value)).sum())
    carriers_without = int((is_carrier & (values == other_value)).sum())
    others_with = int((~is_carrier & (values == value)).sum())
    others_without = int((~is_carrier & (values == other_value)).sum())

    row = {
        "trait": label,
        "value": value,
        "other_value": other_value,
        "class": class_name,
        "genes": gene_set.title if gene_set else "all genes",
        "carriers_with": carriers_with,
        "carriers": carriers_with + carriers_without,
        "others_with": others_with,
        "others": others_with + others_without,
        "unknown": int((values == "").sum()),
        **_fraction_with_trait("carriers", carriers_with, carriers_without, label),
        **_fraction_with_trait("others", others_with, others_without, label),
        **fisher_exact(carriers_with, carriers_without, others_with, others_without)._asdict(),
    }
    return pd.DataFrame([row])


def _fraction_with_trait(group: str, with_trait: int, without_trait: int, label: str) -> dict[str, float]:
    size = with_trait + without_trait
    if not size:
        raise InputError(f"There are no {group} with a value under “{label}”, so there is nothing to compare.")
    (low,), (high,) = binomial_interval(with_trait, size)
    return {f"{group}_share": with_trait / size, f"{group}_share_low": low, f"{group}_share_high": high}
