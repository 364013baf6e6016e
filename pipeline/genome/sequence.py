"""Genomes into the store, and genomes and gene models that a command is given by name or as files."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.genome import write_genome
from conatlas.data.manifest import Credit, Manifest
from conatlas.data.messages import setting
from conatlas.data.store import Store
from conatlas.pipeline.core.assemblies import assemblies_named, assembly_key, check_file_name
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.genome.genes.models import import_gene_models
from conatlas.pipeline.io.fasta import read_fasta
from conatlas.pipeline.io.stream import checksum

PASSING = "the-FASTA-file"  # a genome that lasts for one command, and is not worth compressing


def import_genome(
    store: Store,
    name: str,
    path: Path,
    sequences: Iterable[tuple[str, np.ndarray]],
    assembly: str,
    progress: Progress,
    *,
    overwrite: bool,
) -> Dataset:
    """Store the `sequences` that are read from `path`, each a name and its letters."""

    def shown() -> Iterator[tuple[str, np.ndarray]]:
        for done, (chrom, letters) in enumerate(sequences):
            if len(letters) > 10**7:
                progress(done, done + 1, chrom)
            yield chrom, letters

    check_file_name(path.name, assembly)
    store.check_free(name, "genome", replace=overwrite)
    credit = Credit(f"Imported from {path.name}")
    manifest = Manifest("genome", name, credit, assembly=assembly or None, inputs={path.name: checksum(path)})
    with store.draft(name, manifest, replace=overwrite) as draft:
        write_genome(draft, shown(), compressed=name != PASSING)
    return store.get(name, "genome")


def one_assembly(store: Store, assembly: str, **given: str) -> str:
    """Of some data sets or files, by kind: as given, stored or named, else ""."""
    files = {kind: name for kind, name in given.items() if name and store.means_file(name)}
    stored = [store.get(name, kind) for kind, name in given.items() if name and kind not in files]
    known = [own for own in (assembly, *(dataset.manifest.assembly for dataset in stored)) if own]
    named = (assemblies_named(Path(name).name) for name in files.values())
    known += [own.pop() for own in named if len(own) == 1]
    if len(keys := dict.fromkeys(map(assembly_key, known))) > 1:
        raise InputError(
            f"The genome, the gene models and {setting('assembly')} are of {' and '.join(keys)}. Use one assembly."
        )
    return next(iter(known), "")


def find_gene_models(store: Store, scratch: Store, genes: str, assembly: str) -> Dataset | None:
    """The stored ones of that name, or a file's, which go into `scratch`."""
    if not genes:
        return None
    if store.means_file(genes):
        return import_gene_models(scratch, "genes", Path(genes), assembly, overwrite=False)
    return store.get(genes, "gene_models")


@contextmanager
def open_reference(
    store: Store, genome: str, genes: str, assembly: str, progress: Progress
) -> Iterator[tuple[Dataset, Dataset | None, str]]:
    """The genome, the gene models if any, and their assembly."""
    assembly = one_assembly(store, assembly, genome=genome, gene_models=genes)
    with store.scratch() as scratch:
        models = find_gene_models(store, Store(scratch), genes, assembly)
        if store.means_file(genome):
            yield (
                import_genome(
                    Store(scratch), PASSING, Path(genome), read_fasta(Path(genome)), assembly, progress, overwrite=False
                ),
                models,
                assembly,
            )
        else:
            yield store.get(genome, "genome"), models, assembly


def sequence_sizes(segmentation: Dataset) -> dict[str, int]:
    """Known only for one that was made from an alignment."""
    if not segmentation.has("sequences"):
        return {}
    return queries.table(segmentation, "sequences").set_index("chrom")["size"].to_dict()
