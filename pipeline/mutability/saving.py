"""Computed mutability as a rate table of the store."""

import pandas as pd

from conatlas.data.dataset import Dataset
from conatlas.data.manifest import Manifest
from conatlas.data.store import Store
from conatlas.pipeline.core.assemblies import is_human
from conatlas.pipeline.core.cells import per_distinct
from conatlas.pipeline.core.chromosomes import sequence_key
from conatlas.pipeline.genome.genes.resolve import gene_index


def gene_keys(store: Store, table: pd.DataFrame, assembly: str) -> pd.Series:
    """Of rows of gene, gene_id and chrom. Human genes resolve as an upload's do; others keep their names."""
    if not is_human(assembly):
        return table["gene"]
    ids = table["gene_id"].where(table["gene_id"].str.startswith("ENSG"), "")
    found = gene_index(store).resolve(table["gene"], ids, per_distinct(table["chrom"], sequence_key))["gene"]
    return found.mask(found == "", table["gene"])


def save_rates(
    store: Store, name: str, manifest: Manifest, table: pd.DataFrame, skipped: pd.DataFrame, *, overwrite: bool
) -> Dataset:
    rates = table[["transcript", "bp", "syn", "mis", "lof"]].assign(
        gene=gene_keys(store, table, manifest.assembly or ""),
        symbol=table["gene"],
        chrom=per_distinct(table["chrom"], sequence_key),
        estimated=False,
    )
    parts = table[["gene", "non", "splice", "frameshift", "stop_lost"]]
    tables = {"rates": rates, "parts": parts, "skipped": skipped}
    renamed = {key: own if key == "rates" else own.rename(columns={"gene": "symbol"}) for key, own in tables.items()}
    return store.put(name, manifest, renamed, replace=overwrite)
