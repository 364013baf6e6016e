"""From a name that someone typed to a gene of a constraint release."""

import pandas as pd

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.pipeline.core.assemblies import is_human
from conatlas.pipeline.genome.genes.resolve import GeneIndex


def gene_key(index: GeneIndex, release: Dataset, name: str) -> str:
    """The `gene` under which to look the name up. Every name of a human gene gives the same one.

    The release's own names serve for another organism, and for rows that fit no single human gene.
    """
    found = index.resolve(pd.Series([name], dtype="str")).iloc[0]
    if found["gene"] and is_human(release.manifest.assembly or ""):
        return found["gene"]
    if len(queries.gene_rows(release, "constraint", name)):
        return name
    if found["gene"]:
        return found["gene"]
    cause = f"could be {found['candidates']}" if found["candidates"] else "is not a known symbol or ID"
    raise InputError(f"“{name}” {cause}. Try the current HGNC symbol.")


def namesakes(index: GeneIndex, release: Dataset, gene: str) -> list[str]:
    """The keys of the rows that the release lists under a name of this gene, but that are not the gene's row."""
    if not is_human(release.manifest.assembly or ""):
        return []
    rows = queries.table(release, "constraint")
    rows = rows[(rows["gene"] != gene) & (rows["gene"] != rows["symbol"])]
    return rows["gene"][index.resolve(rows["symbol"])["gene"] == gene].tolist()
