"""A cohort's coding mutations, gene by gene."""

import pandas as pd

from conatlas.data.store import Store
from conatlas.pipeline.denovo.annotation import annotated, catalogue_for, located
from conatlas.pipeline.denovo.cohort import Cohort
from conatlas.pipeline.denovo.ledger import classify
from conatlas.pipeline.denovo.model import build_model
from conatlas.pipeline.denovo.rate_tables import stored_rates
from conatlas.pipeline.genome.effects import NON_CODING, UNKNOWN
from conatlas.pipeline.genome.exome import build_of
from conatlas.pipeline.genome.genes.resolve import gene_index

COLUMNS = ["line", "person", "gene", "effect", "chrom", "start", "ref", "alt"]


def coding_mutations(store: Store, cohort: Cohort) -> pd.DataFrame:
    """A row of `COLUMNS` for each, sorted by the gene's current symbol. Bare calls are annotated as far as can be."""
    catalogue = catalogue_for(store, cohort) if cohort.bare else None
    if catalogue:
        cohort = annotated(cohort, catalogue)
    elif cohort.bare and build_of(cohort.assembly):
        cohort = located(store, cohort)
    index = gene_index(store)
    model = build_model(cohort, stored_rates(store, "exac"), index)
    entries = classify(cohort.entries, model, (), index, as_published=False)
    is_coding = ~entries["effect"].isin([NON_CODING, UNKNOWN]) & (entries["gene"] != "")
    is_used = (entries["fate"] != "merged") & (entries["skip"] == "")
    mutations = entries[is_coding & is_used].sort_values(["gene", "line"], ignore_index=True)
    return mutations[COLUMNS].astype({"effect": "str"})
