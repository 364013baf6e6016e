"""Scored genes as a file, or as a release of the store."""

from dataclasses import replace

import pandas as pd

from conatlas.data.manifest import Links, Manifest
from conatlas.data.schemas import SCHEMAS
from conatlas.data.store import Store
from conatlas.pipeline.constraint.releases import COLUMNS
from conatlas.pipeline.core.assemblies import is_human
from conatlas.pipeline.genome.genes.resolve import gene_index
from conatlas.pipeline.genome.genes.sets import GeneSet, set_tables

FIRST = ["gene", "obs_mis", "exp_mis", "syn_z", "mis_z", "lof_z", "pli", "loeuf", "constrained", "outlier"]
MUTABILITY = [column.name for column in SCHEMAS["constraint"]["mutability"].columns]


def for_file(table: pd.DataFrame) -> pd.DataFrame:
    """Genes keep their names as written."""
    table = table.rename(columns={"symbol": "gene", "oe_lof_upper": "loeuf"})
    rest = [name for name in (*COLUMNS, *MUTABILITY) if name in table and name not in FIRST]
    return table.reindex(columns=[*FIRST, *rest])


def constrained_name(name: str) -> str:
    return f"{name}-constrained"


def save_release(store: Store, name: str, manifest: Manifest, table: pd.DataFrame, *, overwrite: bool) -> None:
    """The constrained genes become a gene set, which is a part of the release."""
    gene = table["symbol"].mask(table["symbol"].duplicated(), table["symbol"] + " (" + table["transcript"] + ")")
    if is_human(manifest.assembly or ""):
        unversioned = table["transcript"].str.replace(r"\.\d+$", "", regex=True)
        gene = gene_index(store).identify(table["symbol"], unversioned, table["chrom"])
    table = table.assign(gene=gene, chrom=table["chrom"].mask(table["chrom"] == "")).sort_values("gene")
    tables = {"constraint": table.reindex(columns=COLUMNS)}
    if len(rates := table.reindex(columns=MUTABILITY).dropna(how="all", subset=MUTABILITY[1:])):
        tables["mutability"] = rates
    members = GeneSet(
        constrained_name(name), f"Constrained in {name}", table.loc[table["constrained"], ["gene", "symbol"]]
    )
    part = replace(manifest, kind="gene_sets", title=members.title, links=Links(part_of=name))
    with store.together(replace=overwrite) as staged:
        staged.put(name, manifest, tables)
        staged.put(members.name, part, set_tables([members]))
