"""Genomes into the store, and genomes and gene models that a workflow is given by name or as files."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.genome import write_genome
from conatlas.data.manifest import PACKED_GENOME_FORMAT, Credit, Manifest
from conatlas.data.messages import hint, setting
from conatlas.data.store import Store
from conatlas.pipeline.core.assemblies import assemblies_named, assembly_key, check_accessions, check_file_name
from conatlas.pipeline.core.chromosomes import sequence_key
from conatlas.pipeline.core.lengths import HUMAN_LENGTHS
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.genome.exome import build_of
from conatlas.pipeline.genome.genes.models import import_gene_models
from conatlas.pipeline.io.genome import read_genome
from conatlas.pipeline.io.stream import checksum

TEMPORARY_GENOME = "the-genome-file"  # it lasts for one run
SHORTEST_REPORTED = 10**7  # bases; scaffolds are too many to show as progress

Sequences = Iterable[tuple[str, np.ndarray]]  # each a name and its bases


class Reference(NamedTuple):
    """A genome and its gene models, ready to read."""

    genome: Dataset
    models: Dataset | None
    assembly: str  # "" if nothing states it


def save_genome(
    store: Store,
    name: str,
    sequences: Sequences,
    *,
    path: Path,
    assembly: str,
    progress: Progress,
    replace: bool = False,
) -> Dataset:
    """Store the sequences as they are read from `path`. A file of another assembly is refused, where that shows."""
    check_file_name(path.name, assembly)
    store.check_free(name, "genome", replace=replace)
    credit = Credit(f"Imported from {path.name}")
    inputs = {path.name: checksum(path)}
    manifest = Manifest("genome", name, credit, "user", assembly or None, inputs, format_version=PACKED_GENOME_FORMAT)
    sequences = _of_assembly(sequences, assembly, path.name)
    with store.draft(name, manifest, replace=replace) as draft:
        write_genome(draft, _with_progress(sequences, progress))
    return store.get(name, "genome")


def _of_assembly(sequences: Sequences, assembly: str, file: str) -> Sequences:
    """Refuse a sequence whose accession, or whose very length, is that of another human build. A part of one passes."""
    build = build_of(assembly)
    for chrom, bases in sequences:
        check_accessions([chrom], assembly, file)
        ucsc_name = f"chr{sequence_key(chrom)}"
        fitting = [other for other, lengths in HUMAN_LENGTHS.items() if lengths.get(ucsc_name) == len(bases)]
        if build and fitting and build not in fitting:
            raise InputError(
                f"is {fitting[0]}, not {assembly}: its {chrom} has {len(bases):,} bases. "
                f"Give the right assembly{hint('assembly')}.",
                file,
            )
        yield chrom, bases


def _with_progress(sequences: Sequences, progress: Progress) -> Sequences:
    for done, (chrom, bases) in enumerate(sequences):
        if len(bases) > SHORTEST_REPORTED:
            progress(done, done + 1, chrom)
        yield chrom, bases


def one_assembly(store: Store, assembly: str, **given: str) -> str:
    """The assembly as given, else as the data sets state it, else as the files are named, else "".

    `given` holds a data set's name or a path for each kind of data set. Any disagreement is refused.
    """
    stated = [assembly]
    in_file_names = []
    for kind, name in given.items():
        if not name:
            continue
        if store.means_file(name):
            named = assemblies_named(Path(name).name)
            if len(named) == 1:
                in_file_names.append(named.pop())
        else:
            stated.append(store.get(name, kind).manifest.assembly or "")
    known = [spelling for spelling in (*stated, *in_file_names) if spelling]
    distinct = dict.fromkeys(map(assembly_key, known))
    if len(distinct) > 1:
        raise InputError(
            f"The genome, the gene models and {setting('assembly')} are of {' and '.join(distinct)}. Use one assembly."
        )
    return known[0] if known else ""


def find_gene_models(store: Store, scratch: Store, genes: str, assembly: str) -> Dataset | None:
    """The stored ones of that name, or a file's, which go into `scratch`."""
    if not genes:
        return None
    if store.means_file(genes):
        return import_gene_models(scratch, "genes", Path(genes), assembly)
    return store.get(genes, "gene_models")


def _find_genome(store: Store, scratch: Store, genome: str, assembly: str, progress: Progress) -> Dataset:
    if not store.means_file(genome):
        return store.get(genome, "genome")
    path = Path(genome)
    return save_genome(scratch, TEMPORARY_GENOME, read_genome(path), path=path, assembly=assembly, progress=progress)


@contextmanager
def open_reference(
    store: Store, genome: str, *, genes: str = "", assembly: str = "", progress: Progress = lambda *_: None
) -> Iterator[Reference]:
    """`genome` and `genes` are each a data set's name or a path. What is read from a file goes when the block ends."""
    assembly = one_assembly(store, assembly, genome=genome, gene_models=genes)
    with store.scratch() as folder:
        scratch = Store(folder)
        models = find_gene_models(store, scratch, genes, assembly)
        yield Reference(_find_genome(store, scratch, genome, assembly, progress), models, assembly)


def sequence_sizes(segmentation: Dataset) -> dict[str, int]:
    """Each sequence's length in bases. They are known only for a data set that was made from an alignment."""
    if not segmentation.has("sequences"):
        return {}
    return queries.table(segmentation, "sequences").set_index("chrom")["size"].to_dict()
