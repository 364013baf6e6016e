"""fitConsD: how much less each class has diverged than the neutral sites near it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.data.alleles import UNKNOWN_BASE
from conatlas.data.errors import InputError
from conatlas.pipeline.conshmm.alignment import columns
from conatlas.pipeline.conshmm.alignment.spool import Chunk
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.scores.fitcons.blocks import BLOCK_SITES
from conatlas.pipeline.scores.fitcons.classes import Fingerprints, Mask
from conatlas.pipeline.scores.fitcons.fits import NO_USABLE_SITE, TOO_FEW_SITES
from conatlas.pipeline.scores.layers import Context
from conatlas.pipeline.stats.correlation import NORMAL
from conatlas.pipeline.stats.phylogeny import Tree, fit_scale

LARGEST_ERROR = 0.1  # of a score that is not flagged


class _Columns(NamedTuple):
    """A chunk of the alignment."""

    bases: np.ndarray  # species x bases, the reference first
    aligned: np.ndarray  # where the reference has a base
    usable: np.ndarray


class _Counts(NamedTuple):
    """Sites counted by chunk and alignment column. The last two go by cell type."""

    neutral_sites: pd.DataFrame
    class_sites: dict[str, list[pd.DataFrame]]  # a table for each chunk
    bases: dict[str, np.ndarray]  # aligned ones, by class


def class_divergences(
    context: Context, outgroups: Sequence[str], neutral: Mask, cells: Sequence[Fingerprints], progress: Progress
) -> pd.DataFrame:
    """A row for each class of each cell type that has an aligned base, with the score 1 - s / s0.

    s and s0 are the factors on the neutral tree's branches that best fit the class and the neutral sites near it.
    The 95% interval is normal in log(s / s0). Chunks with few neutral sites have no local rate, and are left out.
    """
    species = [context.alignment.reference, *outgroups]
    chunks = context.chunks(species)
    tree = columns.fit_tree(_neutral_columns(chunks, len(species), neutral, progress), species, "neutral sites")
    counts = _count_sites(chunks, len(species), neutral, cells, progress)
    rows = []
    for cell in cells:
        sites = pd.concat(counts.class_sites[cell.cell], ignore_index=True)
        rows_of_class = sites.groupby("code").indices
        bases = counts.bases[cell.cell]
        for code in np.flatnonzero(bases):
            class_sites = sites.iloc[rows_of_class.get(code, [])]
            score = _class_score(tree, len(species), class_sites, counts.neutral_sites)
            rows.append({"cell": cell.cell, "class": cell.name(int(code)), "code": code, "bases": bases[code], **score})
    if not any(row["sites"] for row in rows):
        raise InputError(f"No stretch of 200 kb has {BLOCK_SITES:,} neutral sites. Give more.")
    return pd.DataFrame(rows)


def _read(chunk: Chunk, species: int) -> _Columns:
    bases = chunk.bases(species)[1:]  # the reference comes twice, since it is also asked for as a species
    aligned = bases[0] < UNKNOWN_BASE
    return _Columns(bases, aligned, columns.informative(bases) & aligned)


def _neutral_columns(chunks: Sequence[Chunk], species: int, neutral: Mask, progress: Progress) -> Iterator[np.ndarray]:
    for done, chunk in enumerate(chunks):
        progress(done, len(chunks), "the neutral tree")
        bases, _, usable = _read(chunk, species)
        yield bases[:, usable & neutral(chunk)]


def _count_sites(
    chunks: Sequence[Chunk], species: int, neutral: Mask, cells: Sequence[Fingerprints], progress: Progress
) -> _Counts:
    neutral_sites = []
    class_sites: dict[str, list[pd.DataFrame]] = {cell.cell: [] for cell in cells}
    aligned_bases = {cell.cell: np.zeros(cell.count, np.int64) for cell in cells}
    for number, chunk in enumerate(chunks):
        progress(number, len(chunks), "sites")
        bases, aligned, usable = _read(chunk, species)
        is_neutral = neutral(chunk)
        if (usable & is_neutral).sum() < BLOCK_SITES:
            usable[:] = False
        sites = pd.DataFrame({"chunk": number, "column": columns.packed(bases[:, usable])})
        neutral_sites.append(sites[is_neutral[usable]].value_counts().reset_index())
        for cell in cells:
            codes = cell.classes(chunk)
            aligned_bases[cell.cell] += np.bincount(codes[aligned], minlength=cell.count)
            class_sites[cell.cell].append(sites.assign(code=codes[usable]).value_counts().reset_index())
    return _Counts(pd.concat(neutral_sites, ignore_index=True), class_sites, aligned_bases)


def _class_score(tree: Tree, species: int, sites: pd.DataFrame, neutral: pd.DataFrame) -> dict[str, object]:
    if sites.empty:
        return {"sites": 0, "flag": NO_USABLE_SITE}

    def fit(count_by_column: pd.Series) -> tuple[float, float]:
        return fit_scale(tree, columns.unpacked(count_by_column.index, species), count_by_column.to_numpy(float))

    scale, error = fit(sites.groupby("column")["count"].sum())
    neutral_scale, neutral_error = fit(_neutral_nearby(sites, neutral))
    ratio = scale / neutral_scale
    log_error = np.hypot(error, neutral_error)
    low, high = 1 - ratio * np.exp(NORMAL * log_error * np.array([1, -1]))
    return {
        "sites": sites["count"].sum(),
        "score": 1 - ratio,
        "score_low": low,
        "score_high": high,
        "scale": scale,
        "neutral_scale": neutral_scale,
        "flag": "" if ratio * log_error <= LARGEST_ERROR else TOO_FEW_SITES,
    }


def _neutral_nearby(sites: pd.DataFrame, neutral: pd.DataFrame) -> pd.Series:
    """Weighted counts by alignment column: each chunk's neutral sites weigh as much as the class has sites there."""
    neutral_in_chunk = neutral.groupby("chunk")["count"].transform("sum")
    class_in_chunk = neutral["chunk"].map(sites.groupby("chunk")["count"].sum()).fillna(0)
    weight = class_in_chunk / neutral_in_chunk
    # Scaled to their effective number, so that the standard error is that of the weighted sites.
    weight *= (weight * neutral["count"]).sum() / (weight**2 * neutral["count"]).sum()
    return (weight * neutral["count"]).groupby(neutral["column"]).sum()
