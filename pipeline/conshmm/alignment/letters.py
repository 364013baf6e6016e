"""The reference's letters in an alignment, as a genome."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import numpy as np

from conatlas.data.alleles import OTHER
from conatlas.data.dataset import Dataset
from conatlas.data.genome import write_genome
from conatlas.data.manifest import Credit, Manifest
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alignment.spool import Alignment
from conatlas.pipeline.conshmm.states import runs


def _letters_of(alignment: Alignment) -> Iterator[tuple[str, np.ndarray]]:
    for chrom, chunks in groupby(alignment.chunks([], False), key=lambda chunk: chunk.chrom):
        letters = np.full(alignment.sequences["size"][chrom], OTHER, np.uint8)
        for chunk in chunks:
            letters[chunk.start : chunk.start + chunk.length] = chunk.letters(0)[0]
        yield chrom, letters


def aligned_letters(path: Path, reference: str, scratch: Path) -> Iterator[tuple[str, np.ndarray]]:

    with runs.open_alignment([path], reference, runs.Resources(scratch), lambda *_: None) as (alignment, _):
        yield from _letters_of(alignment)


def aligned_genome(scratch: Store, alignment: Alignment, assembly: str) -> Dataset:
    with scratch.draft("alignment", Manifest("genome", "", Credit(""), assembly=assembly)) as draft:
        write_genome(draft, _letters_of(alignment), compressed=False)
    return scratch.get("alignment", "genome")
