"""Fingerprints: each base's level in every functional track. Bases with one fingerprint are a class."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from conatlas.data.alleles import OTHER
from conatlas.data.errors import InputError, some
from conatlas.data.messages import hint, setting
from conatlas.pipeline.conshmm.alignment.spool import Chunk
from conatlas.pipeline.genome.annotation_sets import regions_for
from conatlas.pipeline.io.tracks import Labels, Track
from conatlas.pipeline.scores.layers import GENE_PARTS, Context, Layer
from conatlas.pipeline.scores.saving import run_rows

MOST_CLASSES, SAMPLED_CHUNKS = 100_000, 200
Mask = Callable[[Chunk], np.ndarray]
Factor = tuple[list[str], Callable[[Chunk], np.ndarray]]  # its levels' names, and each base's level


def _thirds(layer: Layer, chunks: Sequence[Chunk]) -> np.ndarray:
    values = np.concatenate([layer.values(chunk)[::20] for chunk in chunks[:: -(-len(chunks) // SAMPLED_CHUNKS)]])
    if not (values > 0).any():
        raise InputError(f"{layer.name} has no value above 0 on the alignment. Give its cut points{hint('cuts')}.")
    return np.unique([float(f"{cut:.3g}") for cut in np.quantile(values[values > 0], [1 / 3, 2 / 3])])


def _factor(layer: Layer, cuts: Mapping[str, Sequence[float]], chunks: Sequence[Chunk]) -> Factor:
    if isinstance(layer.source, Labels):
        names = ["", *(f"{layer.name} {label}" for label in layer.source.labels)]
        return names, lambda chunk: np.nan_to_num(layer.values(chunk) + 1).astype(np.int64)
    if not isinstance(layer.source, Track):
        return ["", layer.name], layer.values
    edges = np.unique(cuts[layer.name]) if layer.name in cuts else np.unique([0, *_thirds(layer, chunks)])
    names = [f"{layer.name} {low:g} to {high:g}" for low, high in pairwise(edges)]
    levels = ["", *names, f"{layer.name} over {edges[-1]:g}"]
    return levels, lambda chunk: np.searchsorted(edges, np.nan_to_num(layer.values(chunk), nan=-np.inf))


@dataclass(frozen=True, eq=False)
class Fingerprints:
    cell: str
    factors: list[Factor]

    @property
    def count(self) -> int:
        return math.prod(len(names) for names, _ in self.factors)

    def classes(self, chunk: Chunk) -> np.ndarray:
        codes = np.zeros(chunk.length, np.int64)
        for names, levels in self.factors:
            codes = len(names) * codes + levels(chunk)
        return codes

    def name(self, code: int) -> str:
        levels = np.unravel_index(code, [len(names) for names, _ in self.factors])
        return (
            ", ".join(filter(None, (own[0][level] for own, level in zip(self.factors, levels, strict=True)))) or "none"
        )

    def track(self, chunks: Sequence[Chunk], scores: pd.Series) -> Iterator[pd.DataFrame]:
        """Each aligned base's score, from `scores` by class."""
        by_class = scores.reindex(range(self.count)).to_numpy(float)
        for chunk in chunks:
            values = np.where(chunk.letters(0)[0] < OTHER, by_class[self.classes(chunk)], np.nan)
            yield run_rows(chunk.chrom, chunk.start, values)


def fingerprints(context: Context, cuts: Mapping[str, Sequence[float]]) -> list[Fingerprints]:
    """One for each cell type. A signal is cut at 0 and into thirds of the bases above that, unless `cuts` has it."""
    if not context.layers and not context.catalogue:
        raise InputError(
            f"Give something to tell bases apart by: {setting('genes')}, {setting('regions')}, {setting('labels')} or {setting('signal')}."
        )
    signals = [
        own.name for own in context.layers if isinstance(own.source, Track) and not isinstance(own.source, Labels)
    ]
    if strangers := [name for name in cuts if name not in signals]:
        raise InputError(
            f"{setting('cuts')} names {some(strangers)}, which is no signal. Use the name given to {setting('signal')}."
        )
    chunks = context.chunks([])
    factors = {layer: _factor(layer, cuts, chunks) for layer in context.layers}
    genes: list[Factor] = [(list(GENE_PARTS), context.gene_parts)] if context.catalogue else []
    found = [
        Fingerprints(cell, [*genes, *(own for layer, own in factors.items() if layer.cell in ("", cell))])
        for cell in sorted({layer.cell for layer in context.layers} - {""}) or [""]
    ]
    if (most := max(own.count for own in found)) > MOST_CLASSES:
        raise InputError(f"These tracks make {most:,} classes, over the limit of {MOST_CLASSES:,}. Use fewer.")
    return found


def site_mask(context: Context, given: str) -> Mask:
    """The bases of a BED file, or of one part of the genes."""
    if given in GENE_PARTS and not Path(given).exists():
        if not context.catalogue:
            raise InputError(f"To take the {given} sites, give the gene models{hint('genes')}.")
        return lambda chunk: context.gene_parts(chunk) == GENE_PARTS.index(given)
    with Path(given).open("rb") as file:
        return Layer("", given, regions_for(context.genome, Path(given).name, file)).values
