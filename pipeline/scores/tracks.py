"""A stored score as a track: how blocky it is, and how well it covers some elements."""

import io
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.messages import hint
from conatlas.data.store import Store
from conatlas.pipeline.core.assemblies import on_assembly
from conatlas.pipeline.core.cells import per_distinct
from conatlas.pipeline.core.chromosomes import sequence_key
from conatlas.pipeline.core.intervals import NOWHERE, Intervals, clipped, corners, inside, merged
from conatlas.pipeline.genome.annotation_sets import regions_for
from conatlas.pipeline.genome.genes.models import gene_models
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.scores.lookup import every_run
from conatlas.pipeline.scores.saving import add_up

CURVE_POINTS, PROMOTER = 500, 500


def blockiness(dataset: Dataset) -> dict[str, object]:
    """Of segments of one value (Cooper et al. 2014). Those of the N50 length or more hold half of the bases."""
    length, count = queries.table(dataset, "lengths")[["length", "segments"]].to_numpy().T
    values, bases = queries.table(dataset, "values").sort_values("bases", ascending=False), length @ count
    middles = np.searchsorted(count.cumsum(), [(count.sum() - 1) // 2, count.sum() // 2], "right")
    return {
        "score": dataset.name,
        "segments": count.sum(),
        "bases": bases,
        "median_length": length[middles].mean(),
        "mean_length": bases / count.sum(),
        "n50": length[::-1][np.searchsorted((length * count)[::-1].cumsum(), bases / 2)],
        "distinct_values": len(values),
        **{f"share_top{top}": values["bases"].iloc[:top].sum() / bases for top in (1, 2, 10)},
    }


def length_shares(dataset: Dataset) -> pd.DataFrame:
    """At some lengths, the share of the bases in segments at least that long."""
    length, count = queries.table(dataset, "lengths")[["length", "segments"]].to_numpy().T
    share = (length * count)[::-1].cumsum()[::-1] / (length @ count)
    at = np.unique(np.searchsorted(length, np.geomspace(1, length[-1], CURVE_POINTS)).clip(max=len(length) - 1))
    return pd.DataFrame({"score": dataset.name, "length": length[at], "share": share[at]})


def both(first: Intervals, second: Intervals, *, keep_second: bool = True) -> Intervals:
    """The bases of the first that are in the second, or that are not."""
    found = {}
    for key, own in first.items():
        other = second.get(key, NOWHERE)
        edges = np.unique(np.r_[own.ravel(), other.ravel()])
        kept = inside(edges[:-1], own) & (inside(edges[:-1], other) == keep_second)
        found[key] = np.column_stack([edges[:-1], edges[1:]])[kept]
    return found


def _overlap(start: np.ndarray, end: np.ndarray, intervals: np.ndarray) -> np.ndarray:
    if not len(own := clipped(intervals, start[0], end[-1])):
        return np.zeros(len(start))
    at, before = corners(own)
    return np.interp(end, at, before) - np.interp(start, at, before)


def element_coverage(dataset: Dataset, elements: Intervals, excluded: Intervals) -> pd.DataFrame:
    """From the top score down: the share of the elements' bases, and of all bases, that score as high.

    Both leave out the `excluded` bases and those without a score. Tied bases enter together.
    """
    elements, parts = both(elements, excluded, keep_second=False), list[pd.DataFrame]()
    for chrom, (start, end, value) in every_run(dataset):
        if len(start):
            inner, outer = (_overlap(start, end, own.get(sequence_key(chrom), NOWHERE)) for own in (elements, excluded))
            parts.append(pd.DataFrame({"elements": inner, "background": end - start - outer}).groupby(value).sum())
            parts = parts if len(parts) < 50 else [add_up(parts)]
    counts = add_up(parts).sort_index(ascending=False).cumsum()
    if not (total := counts.iloc[-1])["elements"]:
        raise InputError(f"“{dataset.name}” scores no base of the elements. Check their assembly and sequences' names.")
    shares = (counts / total).rename_axis("threshold").reset_index()
    area = np.trapezoid(np.r_[0, shares["elements"]], np.r_[0, shares["background"]])
    steps = shares["elements"] + shares["background"]
    at = np.searchsorted(steps, np.linspace(0, 2, CURVE_POINTS)).clip(max=len(steps) - 1)
    curve = shares.iloc[np.unique(np.r_[at, at - 1].clip(0))]
    return curve.assign(score=dataset.name, area=area, element_bases=round(total["elements"]))


def _by_sequence(chrom: pd.Series, edges: np.ndarray) -> Intervals:
    keys = per_distinct(chrom, sequence_key)
    return {key: merged(edges[rows]) for key, rows in keys.groupby(keys).indices.items()}


def _coding_bases(store: Store, assembly: str) -> tuple[Intervals, str]:
    for models in gene_models(store, assembly)[:1]:
        table = queries.arrow_table(models, "transcripts")
        edges, owners = pc.list_flatten(table["cds"]).to_numpy().reshape(-1, 2), pc.list_parent_indices(table["cds"])
        found = _by_sequence(table["chrom"].take(owners[::2]).to_pandas(), edges)
        return found, f"all scored bases outside the coding sequences of {models.title}"
    return {}, "all scored bases"


def _promoters(store: Store, assembly: str) -> Intervals:
    for models in gene_models(store, assembly)[:1]:
        table = queries.arrow_table(models, "transcripts").select(["chrom", "strand", "start", "end"]).to_pandas()
        first = np.where(table["strand"] == "-", table["end"], table["start"] - PROMOTER)
        return _by_sequence(table["chrom"], np.column_stack([first, first + PROMOTER]).clip(0))
    raise InputError(f"For coverage, give the elements as a BED file of {assembly}{hint('elements')}.")


def coverage_curves(store: Store, datasets: Sequence[Dataset], *beds: Source | None) -> tuple[pd.DataFrame, str]:
    """From BEDs of the elements (else promoters), their informative positions and what to exclude.

    Also says what the background is.
    """
    assembly = datasets[0].manifest.assembly or ""
    if len(on_assembly(datasets, assembly)) < len(datasets):
        raise InputError("These scores are of different assemblies, which one set of elements cannot fit.")
    elements, informative, excluded = (
        regions_for(datasets[0], bed.name, io.BytesIO(bed.unpacked())) if bed else None for bed in beds
    )
    elements = _promoters(store, assembly) if elements is None else elements
    elements = elements if informative is None else both(elements, informative)
    left_out, what = _coding_bases(store, assembly) if excluded is None else (excluded, "all scored bases not excluded")
    return pd.concat([element_coverage(own, elements, left_out) for own in datasets], ignore_index=True), what
