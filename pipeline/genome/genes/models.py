"""Gene models in the store."""

from functools import lru_cache
from pathlib import Path

import pandas as pd

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError, some
from conatlas.data.manifest import Credit, Manifest
from conatlas.data.store import Store
from conatlas.pipeline.core.assemblies import check_file_name, is_human, on_assembly
from conatlas.pipeline.core.chromosomes import sequence_key
from conatlas.pipeline.genome.genes.resolve import gene_index
from conatlas.pipeline.io.stream import checksum
from conatlas.pipeline.io.transcripts import read_transcripts

ADD_MODELS = "`conatlas genes import`"


def import_gene_models(store: Store, name: str, path: Path, assembly: str, *, overwrite: bool) -> Dataset:
    check_file_name(path.name, assembly)
    store.check_free(name, "gene_models", replace=overwrite)
    with path.open("rb") as file:
        table = read_transcripts(file, path.name)
    credit = Credit(f"Imported from {path.name}")
    manifest = Manifest("gene_models", name, credit, assembly=assembly or None, inputs={path.name: checksum(path)})
    return store.put(name, manifest, {"transcripts": table}, replace=overwrite)


@lru_cache(maxsize=8)
def _sequences(models: Dataset) -> pd.DataFrame:
    table = queries.transcripts_per_sequence(models)
    return table.assign(key=table["chrom"].map(sequence_key))


def gene_models(store: Store, assembly: str) -> list[Dataset]:
    """The fullest first."""
    found = on_assembly(store.datasets("gene_models"), assembly)
    return sorted(found, key=lambda own: -_sequences(own)["transcripts"].sum())


def genes_in(
    store: Store, assembly: str, chrom: str, start: int, end: int, parts: bool
) -> tuple[pd.DataFrame | None, str]:
    """One transcript of each gene in the interval, and the title of the first gene models that have the sequence."""
    for models in gene_models(store, assembly):
        sequences = _sequences(models)
        if len(names := sequences["chrom"][sequences["key"] == sequence_key(chrom)]):
            return queries.transcripts_in(models, names.iloc[0], start, end, parts=parts), models.title
    return None, ""


def other_names(store: Store, gene: str) -> list[str]:
    """Of a human gene: its current symbol, then its IDs and the former symbols that no other gene has now."""
    index = gene_index(store)
    own = index.names["name"][(index.names["gene"] == gene) & (index.names["match"] != "alias")]
    return [gene, *own[~own.isin(index.genes.index)]]


def find_gene(store: Store, assembly: str, text: str) -> pd.DataFrame:
    """Chrom, start and end of each place of a gene or transcript. In humans, any alias will do."""
    found = gene_index(store).resolve(pd.Series([text if is_human(assembly) else ""], dtype="str")).iloc[0]
    for names in ([text], *([other_names(store, found["gene"])] if found["gene"] else [])):
        for models in gene_models(store, assembly):
            if len(places := queries.gene_places(models, names)):
                return places
    if found["candidates"]:
        raise InputError(f"“{some([text])}” could be {found['candidates']}. Type the current symbol.")
    return pd.DataFrame(columns=["chrom", "start", "end"])
