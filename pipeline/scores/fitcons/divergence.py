"""fitConsD: how much less each class has diverged than the neutral sites near it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from conatlas.data.alleles import OTHER
from conatlas.data.errors import InputError
from conatlas.pipeline.conshmm.alignment import columns
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.scores.fitcons.blocks import BLOCK_SITES
from conatlas.pipeline.scores.fitcons.classes import Fingerprints, Mask
from conatlas.pipeline.scores.layers import Context
from conatlas.pipeline.stats.correlation import NORMAL
from conatlas.pipeline.stats.phylogeny import Tree, fit_scale

LARGEST_ERROR = 0.1


def _scored(tree: Tree, species: int, own: pd.DataFrame, neutral: pd.DataFrame) -> dict[str, object]:
    """1 - s / s0. Each chunk's neutral sites weigh in s0 as much as the class has sites there."""
    if own.empty:
        return {"sites": 0, "flag": "no usable site"}
    sizes = neutral.groupby("chunk")["count"].transform("sum")
    weight = neutral["chunk"].map(own.groupby("chunk")["count"].sum()).fillna(0) / sizes
    # Scaled to their effective number, so that the standard error is that of the weighted sites.
    weight *= (weight * neutral["count"]).sum() / (weight**2 * neutral["count"]).sum()
    (scale, error), (neutral_scale, neutral_error) = (
        fit_scale(tree, columns.unpacked(counts.index, species), counts.to_numpy(float))
        for counts in (
            own.groupby("column")["count"].sum(),
            (weight * neutral["count"]).groupby(neutral["column"]).sum(),
        )
    )
    ratio, log_error = scale / neutral_scale, np.hypot(error, neutral_error)
    low, high = 1 - ratio * np.exp(NORMAL * log_error * np.array([1, -1]))
    found = {"sites": own["count"].sum(), "score": 1 - ratio, "score_low": low, "score_high": high}
    flag = "" if ratio * log_error <= LARGEST_ERROR else "too few sites"
    return found | {"scale": scale, "neutral_scale": neutral_scale, "flag": flag}


def class_divergences(
    context: Context, species: Sequence[str], neutral: Mask, cells: Sequence[Fingerprints], progress: Progress
) -> pd.DataFrame:
    """Over the reference and `species`. Chunks with few neutral sites have no local rate, and are left out."""
    names = [context.alignment.reference, *species]
    chunks, neutral_parts = context.chunks(names), []

    def read(number: int, step: str) -> tuple[np.ndarray, np.ndarray]:
        progress(number, len(chunks), step)
        letters = chunks[number].letters(len(names))[1:]
        return letters, columns.informative(letters) & (letters[0] < OTHER)

    def neutral_columns(number: int) -> np.ndarray:
        letters, usable = read(number, "the neutral tree")
        return letters[:, usable & neutral(chunks[number])]

    tree = columns.fit_tree(map(neutral_columns, range(len(chunks))), names, "neutral sites")
    parts: dict[str, list[pd.DataFrame]] = {cell.cell: [] for cell in cells}
    bases = {cell.cell: np.zeros(cell.count, np.int64) for cell in cells}
    for number, chunk in enumerate(chunks):
        letters, usable = read(number, "sites")
        is_neutral = neutral(chunk)
        usable &= (usable & is_neutral).sum() >= BLOCK_SITES
        sites = pd.DataFrame({"chunk": number, "column": columns.packed(letters[:, usable])})
        neutral_parts.append(sites[is_neutral[usable]].value_counts().reset_index())
        for cell in cells:
            codes = cell.classes(chunk)
            bases[cell.cell] += np.bincount(codes[letters[0] < OTHER], minlength=cell.count)
            parts[cell.cell].append(sites.assign(code=codes[usable]).value_counts().reset_index())
    neutral_sites, rows = pd.concat(neutral_parts, ignore_index=True), []
    for cell in cells:
        table = pd.concat(parts[cell.cell], ignore_index=True)
        members = table.groupby("code").indices
        for code in np.flatnonzero(bases[cell.cell]):
            about = {"cell": cell.cell, "class": cell.name(int(code)), "code": code, "bases": bases[cell.cell][code]}
            rows.append(about | _scored(tree, len(names), table.iloc[members.get(code, [])], neutral_sites))
    if not any(row["sites"] for row in rows):
        raise InputError(f"No stretch of 200 kb has {BLOCK_SITES:,} neutral sites. Give more.")
    return pd.DataFrame(rows)
