"""Genomes into the store, and genomes and gene models that a command is given by name or as files."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from data.alleles import OTHER
from data.dataset import Dataset
from data.errors import InputError
from data.genome import write_genome
from data.manifest import Credit, Manifest
from data.store import Store
from pipeline.datasets.recipe import Progress
from pipeline.genes.models import import_gene_models
from pipeline.io.fasta import read_fasta
from pipeline.io.stream import checksum
from pipeline.states.assemblies import assemblies_named, assembly_key, check_file_name

if TYPE_CHECKING:
    from pipeline.alignment.spool import Alignment

PASSING = "the-FASTA-file"  # a genome that lasts for one command, and is not worth compressing


def _letters_of(alignment: "Alignment") -> Iterator[tuple[str, np.ndarray]]:
    for chrom, chunks in groupby(alignment.chunks([], False), key=lambda chunk: chunk.chrom):
        letters = np.full(alignment.sequences["size"][chrom], OTHER, np.uint8)
        for chunk in chunks:
            letters[chunk.start : chunk.start + chunk.length] = chunk.letters(0)[0]
        yield chrom, letters


def _aligned_letters(path: Path, reference: str, scratch: Path) -> Iterator[tuple[str, np.ndarray]]:
    from pipeline.states import runs  # so that a FASTA file does not wait for numba

    with runs.open_alignment([path], reference, runs.Resources(scratch), lambda *_: None) as (alignment, _):
        yield from _letters_of(alignment)


def aligned_genome(scratch: Store, alignment: "Alignment", assembly: str) -> Dataset:
    with scratch.draft("alignment", Manifest("genome", "", Credit(""), assembly=assembly)) as draft:
        write_genome(draft, _letters_of(alignment), compressed=False)
    return scratch.get("alignment", "genome")


def import_genome(
    store: Store, name: str, path: Path, assembly: str, reference: str, overwrite: bool, progress: Progress
) -> Dataset:
    """From FASTA or, given its `reference`, from a MAF file."""

    def shown(sequences: Iterable[tuple[str, np.ndarray]]) -> Iterator[tuple[str, np.ndarray]]:
        for done, (chrom, letters) in enumerate(sequences):
            if len(letters) > 10**7:
                progress(done, done + 1, chrom)
            yield chrom, letters

    check_file_name(path.name, assembly)
    store.check_free(name, overwrite, "genome")
    credit = Credit(f"Imported from {path.name}")
    manifest = Manifest("genome", name, credit, assembly=assembly or None, inputs={path.name: checksum(path)})
    with store.scratch() as scratch, store.draft(name, manifest, overwrite) as draft:
        write_genome(
            draft, shown(_aligned_letters(path, reference, scratch) if reference else read_fasta(path)), name != PASSING
        )
    return store.get(name, "genome")


def one_assembly(store: Store, assembly: str, **given: str) -> str:
    """Of some data sets or files, by kind: as given, stored or named, else ""."""
    files = {kind: name for kind, name in given.items() if name and store.means_file(name)}
    stored = [store.get(name, kind) for kind, name in given.items() if name and kind not in files]
    known = [own for own in (assembly, *(dataset.manifest.assembly for dataset in stored)) if own]
    named = (assemblies_named(Path(name).name) for name in files.values())
    known += [own.pop() for own in named if len(own) == 1]
    if len(keys := dict.fromkeys(map(assembly_key, known))) > 1:
        raise InputError(f"The genome, the gene models and --assembly are of {' and '.join(keys)}. Use one assembly.")
    return next(iter(known), "")


def find_gene_models(store: Store, scratch: Store, genes: str, assembly: str) -> Dataset | None:
    """The stored ones of that name, or a file's, which go into `scratch`."""
    if not genes:
        return None
    if store.means_file(genes):
        return import_gene_models(scratch, "genes", Path(genes), assembly, False)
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
            yield import_genome(Store(scratch), PASSING, Path(genome), assembly, "", False, progress), models, assembly
        else:
            yield store.get(genome, "genome"), models, assembly
