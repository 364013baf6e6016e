"""The reference's bases in an alignment, as a genome. Outside the blocks they are N."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import numpy as np

from conatlas.data.alleles import UNKNOWN_BASE
from conatlas.data.dataset import Dataset
from conatlas.data.genome import write_genome
from conatlas.data.manifest import Credit, Manifest
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alignment.spool import Alignment
from conatlas.pipeline.conshmm.states import from_alignment


def _reference_sequences(alignment: Alignment) -> Iterator[tuple[str, np.ndarray]]:
    for chrom, chunks in groupby(alignment.chunks([], whole=False), key=lambda chunk: chunk.chrom):
        sequence = np.full(alignment.sequences["size"][chrom], UNKNOWN_BASE, np.uint8)
        for chunk in chunks:
            (reference_bases,) = chunk.bases(0)
            sequence[chunk.start : chunk.start + chunk.length] = reference_bases
        yield chrom, sequence


def reference_sequences(path: Path, reference: str, scratch: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Each chromosome of a MAF file's reference, as `read_fasta` would give it."""
    with from_alignment.open_alignment([path], reference, from_alignment.Resources(scratch), lambda *_: None) as (
        alignment,
        _,
    ):
        yield from _reference_sequences(alignment)


def aligned_genome(scratch: Store, alignment: Alignment, assembly: str) -> Dataset:
    """The reference as a genome data set in a scratch store."""
    with scratch.draft("alignment", Manifest("genome", "", Credit(""), assembly=assembly)) as draft:
        write_genome(draft, _reference_sequences(alignment))
    return scratch.get("alignment", "genome")
