"""Fingerprints: each base's level in every functional track. Bases with one fingerprint are a class."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.data.alleles import UNKNOWN_BASE
from conatlas.data.errors import InputError, some
from conatlas.data.messages import hint, setting
from conatlas.pipeline.conshmm.alignment.spool import Chunk
from conatlas.pipeline.genome.annotation_sets import regions_for
from conatlas.pipeline.io.score_files import run_rows
from conatlas.pipeline.io.tracks import Labels, Track
from conatlas.pipeline.scores.layers import GENE_PARTS, Context, Layer

MOST_CLASSES = 100_000
# A signal's thirds are estimated from every twentieth base of at most so many chunks.
SAMPLED_CHUNKS = 200
SAMPLING_STEP = 20
Mask = Callable[[Chunk], np.ndarray]  # whether each base belongs
Cuts = Mapping[str, Sequence[float]]  # by signal


class Factor(NamedTuple):
    """One track's part in the fingerprint."""

    levels: list[str]  # their names; "" is left out of a class's name
    level_of_bases: Callable[[Chunk], np.ndarray]


@dataclass(frozen=True, eq=False)
class Fingerprints:
    """The classes of one cell type. A class's code has a digit for each factor, the first factor's highest."""

    cell: str
    factors: list[Factor]

    @property
    def count(self) -> int:
        """Of possible classes, whether or not a base is in them."""
        return math.prod(len(factor.levels) for factor in self.factors)

    def classes(self, chunk: Chunk) -> np.ndarray:
        """The code of each base's class."""
        codes = np.zeros(chunk.length, np.int64)
        for factor in self.factors:
            codes = len(factor.levels) * codes + factor.level_of_bases(chunk)
        return codes

    def name(self, code: int) -> str:
        """Such as "intron, dnase, rna over 5"."""
        digits = np.unravel_index(code, [len(factor.levels) for factor in self.factors])
        levels = [factor.levels[digit] for factor, digit in zip(self.factors, digits, strict=True)]
        return ", ".join(level for level in levels if level) or "none"

    def track(self, chunks: Sequence[Chunk], scores: pd.Series) -> Iterator[pd.DataFrame]:
        """Each aligned base's score, from `scores` indexed by the classes' codes."""
        score_of_class = scores.reindex(range(self.count)).to_numpy(float)
        for chunk in chunks:
            (reference,) = chunk.bases(0)
            values = np.where(reference < UNKNOWN_BASE, score_of_class[self.classes(chunk)], np.nan)
            yield run_rows(chunk.chrom, chunk.start, values)


def fingerprints(context: Context, cuts: Cuts) -> list[Fingerprints]:
    """One for each cell type. A signal is cut at 0 and into thirds of the bases above that, unless `cuts` has it."""
    if not context.layers and not context.catalogue:
        raise InputError(
            "Give something to tell bases apart by: "
            f"{setting('genes')}, {setting('regions')}, {setting('labels')} or {setting('signal')}."
        )
    signals = [layer.name for layer in context.layers if _is_signal(layer)]
    unknown = [name for name in cuts if name not in signals]
    if unknown:
        raise InputError(
            f"{setting('cuts')} names {some(unknown)}, which is no signal. Use the name given to {setting('signal')}."
        )

    chunks = context.chunks([])
    factor_of_layer = {layer: _factor(layer, cuts, chunks) for layer in context.layers}
    gene_factors = [Factor(list(GENE_PARTS), context.gene_parts)] if context.catalogue else []
    cells = []
    for cell in context.cell_types:
        track_factors = [factor for layer, factor in factor_of_layer.items() if layer.cell in ("", cell)]
        cells.append(Fingerprints(cell, gene_factors + track_factors))
    most = max(cell.count for cell in cells)
    if most > MOST_CLASSES:
        raise InputError(f"These tracks make {most:,} classes, over the limit of {MOST_CLASSES:,}. Use fewer.")
    return cells


def _is_signal(layer: Layer) -> bool:
    return isinstance(layer.source, Track) and not isinstance(layer.source, Labels)


def _factor(layer: Layer, cuts: Cuts, chunks: Sequence[Chunk]) -> Factor:
    """Level 0 is outside the regions, without a label, or at most the first cut point."""
    if isinstance(layer.source, Labels):
        levels = ["", *(f"{layer.name} {label}" for label in layer.source.labels)]
        return Factor(levels, lambda chunk: np.nan_to_num(layer.values(chunk) + 1).astype(np.int64))
    if not _is_signal(layer):
        return Factor(["", layer.name], layer.values)
    edges = np.unique(cuts[layer.name]) if layer.name in cuts else np.unique([0, *_thirds(layer, chunks)])
    between = [f"{layer.name} {low:g} to {high:g}" for low, high in pairwise(edges)]
    levels = ["", *between, f"{layer.name} over {edges[-1]:g}"]
    return Factor(levels, lambda chunk: np.searchsorted(edges, np.nan_to_num(layer.values(chunk), nan=-np.inf)))


def _thirds(layer: Layer, chunks: Sequence[Chunk]) -> np.ndarray:
    """The tertiles of its values above 0, to three digits."""
    sampled = chunks[:: math.ceil(len(chunks) / SAMPLED_CHUNKS)]
    values = np.concatenate([layer.values(chunk)[::SAMPLING_STEP] for chunk in sampled])
    above_zero = values[values > 0]
    if not len(above_zero):
        raise InputError(f"{layer.name} has no value above 0 on the alignment. Give its cut points{hint('cuts')}.")
    return np.unique([float(f"{cut:.3g}") for cut in np.quantile(above_zero, [1 / 3, 2 / 3])])


def site_mask(context: Context, given: str) -> Mask:
    """The bases of a BED file, or of one of GENE_PARTS. A file of such a name wins."""
    path = Path(given)
    if given in GENE_PARTS and not path.exists():
        if not context.catalogue:
            raise InputError(f"To take the {given} sites, give the gene models{hint('genes')}.")
        return lambda chunk: context.gene_parts(chunk) == GENE_PARTS.index(given)
    with path.open("rb") as file:
        regions = regions_for(context.genome, path.name, file)
    return Layer(cell="", name=given, source=regions).values
