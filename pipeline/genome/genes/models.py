"""Gene models in the store."""

from functools import lru_cache
from pathlib import Path

import pandas as pd

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError, some
from conatlas.data.manifest import Credit, Manifest
from conatlas.data.store import Store
from conatlas.pipeline.core.assemblies import check_accessions, check_file_name, is_human, on_assembly
from conatlas.pipeline.core.chromosomes import sequence_key
from conatlas.pipeline.genome.genes.resolve import gene_index
from conatlas.pipeline.io.stream import checksum
from conatlas.pipeline.io.transcripts import read_transcripts

ADD_MODELS = "`conatlas genes import`"


def import_gene_models(store: Store, name: str, path: Path, assembly: str, *, replace: bool = False) -> Dataset:
    """Store the transcripts of a GTF, GFF or BED12 file. A file that is named for another assembly is refused."""
    check_file_name(path.name, assembly)
    store.check_free(name, "gene_models", replace=replace)
    with path.open("rb") as file:
        transcripts = read_transcripts(file, path.name)
    check_accessions(transcripts["chrom"].unique(), assembly, path.name)
    credit = Credit(f"Imported from {path.name}")
    manifest = Manifest("gene_models", name, credit, assembly=assembly or None, inputs={path.name: checksum(path)})
    return store.put(name, manifest, {"transcripts": transcripts}, replace=replace)


@lru_cache(maxsize=8)
def _sequences(models: Dataset) -> pd.DataFrame:
    """Each sequence's `chrom`, its `key` and its number of `transcripts`."""
    sequences = queries.transcripts_per_sequence(models)
    return sequences.assign(key=sequences["chrom"].map(sequence_key))


def gene_models(store: Store, assembly: str) -> list[Dataset]:
    """The assembly's stored gene models: the user's and then the bundled, each with the most transcripts first."""
    stored = on_assembly(store.datasets("gene_models"), assembly)
    fullest_first = sorted(stored, key=lambda models: -_sequences(models)["transcripts"].sum())
    return sorted(fullest_first, key=lambda models: models.manifest.origin != "user")


def genes_in(
    store: Store, assembly: str, chrom: str, start: int, end: int, *, parts: bool
) -> tuple[pd.DataFrame | None, str]:
    """One transcript of each gene in the interval, and the title of the first gene models that have the sequence.

    `parts` adds the exons and the coding parts. Without gene models of the sequence, the table is None.
    """
    for models in gene_models(store, assembly):
        sequences = _sequences(models)
        spellings = sequences["chrom"][sequences["key"] == sequence_key(chrom)]
        if len(spellings):
            return queries.transcripts_in(models, spellings.iloc[0], start, end, parts=parts), models.title
    return None, ""


def other_names(store: Store, gene: str) -> list[str]:
    """Of a human gene: its current symbol, then its IDs and the former symbols that no other gene has now."""
    index = gene_index(store)
    names = index.names["name"][(index.names["gene"] == gene) & (index.names["match"] != "alias")]
    return [gene, *(name for name in names if name not in index.genes.index)]


def find_gene(store: Store, assembly: str, text: str) -> pd.DataFrame:
    """Chrom, start and end of each place of a gene or transcript. In humans, any alias will do."""
    human_name = text if is_human(assembly) else ""
    identity = gene_index(store).resolve_one(human_name)
    attempts = [[text]]
    if identity.gene:
        attempts.append(other_names(store, identity.gene))
    for names in attempts:
        for models in gene_models(store, assembly):
            places = queries.gene_places(models, names)
            if len(places):
                return places
    if identity.candidates:
        raise InputError(f"“{some([text])}” could be {identity.candidates}. Type the current symbol.")
    return pd.DataFrame(columns=["chrom", "start", "end"])
