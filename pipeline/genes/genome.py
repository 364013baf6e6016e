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


@contextmanager
def open_reference(
    store: Store, genome: str | Dataset, genes: str, assembly: str, progress: Progress
) -> Iterator[tuple[Dataset, Dataset | None, str]]:
    """The genome, the gene models if any, and their assembly: as given, stored or named, else ""."""
    given = {
        kind: name for kind, name in (("genome", genome), ("gene_models", genes)) if name and isinstance(name, str)
    }
    stored = {kind: store.get(name, kind) for kind, name in given.items() if not store.means_file(name)}
    stored |= {"genome": genome} if isinstance(genome, Dataset) else {}
    known = [own for own in (assembly, *(dataset.manifest.assembly for dataset in stored.values())) if own]
    named = (assemblies_named(Path(name).name) for kind, name in given.items() if kind not in stored)
    known += [own.pop() for own in named if len(own) == 1]
    if len(keys := dict.fromkeys(map(assembly_key, known))) > 1:
        raise InputError(f"The genome, the gene models and --assembly are of {' and '.join(keys)}. Use one assembly.")
    assembly = next(iter(known), "")
    with store.scratch() as scratch:
        models = stored.get("gene_models")
        if genes and not models:
            models = import_gene_models(Store(scratch), "genes", Path(genes), assembly, False)
        letters = stored.get("genome") or import_genome(
            Store(scratch), PASSING, Path(str(genome)), assembly, "", False, progress
        )
        yield letters, models, assembly
