"""How well a stored score covers some elements, such as binding sites, against the rest of the genome."""

import io
from collections.abc import Sequence
from typing import NamedTuple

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
from conatlas.pipeline.scores.linked import check_copied
from conatlas.pipeline.scores.lookup import every_run
from conatlas.pipeline.scores.tracks import MOST_PARTS, Runs, add_up

CURVE_POINTS = 500
PROMOTER = 500  # bases before a transcript


class Coverage(NamedTuple):
    """Each score's `element_coverage`, and what went into them, in words."""

    curves: pd.DataFrame
    elements: str
    background: str


def coverage_curves(
    store: Store,
    datasets: Sequence[Dataset],
    *,
    elements: Source | None = None,
    informative: Source | None = None,
    exclude: Source | None = None,
) -> Coverage:
    """From BED files of the elements, of those of their positions that count, and of the bases to leave out.

    By default the elements are the stored promoters, and the stored coding sequences are left out.
    """
    for dataset in datasets:
        check_copied(dataset, "Coverage")
    assembly = datasets[0].manifest.assembly or ""
    if len(on_assembly(datasets, assembly)) < len(datasets):
        raise InputError("These scores are of different assemblies, which one set of elements cannot fit.")

    def read(bed: Source) -> Intervals:
        return regions_for(datasets[0], bed.name, io.BytesIO(bed.unpacked()))

    if elements:
        counted = read(elements)
        description = elements.name
    else:
        counted = _promoters(store, assembly)
        description = f"the {PROMOTER} bases before each transcript"
    if informative:
        counted = _cut(counted, read(informative), keep_overlap=True)
        description += f", at the positions of {informative.name}"
    if exclude:
        excluded = read(exclude)
        background = "all scored bases not excluded"
    else:
        excluded, background = _coding_bases(store, assembly)
    curves = [element_coverage(dataset, counted, excluded) for dataset in datasets]
    return Coverage(pd.concat(curves, ignore_index=True), description, background)


def element_coverage(dataset: Dataset, elements: Intervals, excluded: Intervals) -> pd.DataFrame:
    """From the top score down: the fraction of the elements' bases, and of all bases, that score as high.

    Both leave out the `excluded` bases and those without a score. Tied bases enter together. `area` is under the
    whole curve, of which only some points are returned.
    """
    bases = _bases_by_score(dataset, _cut(elements, excluded, keep_overlap=False), excluded)
    at_or_above = bases.sort_index(ascending=False).cumsum()
    total = at_or_above.iloc[-1]
    if not total["elements"]:
        raise InputError(f"“{dataset.name}” scores no base of the elements. Check their assembly and sequences' names.")
    curve = (at_or_above / total).rename_axis("threshold").reset_index()
    area = np.trapezoid(np.r_[0, curve["elements"]], np.r_[0, curve["background"]])

    # Points evenly spread along the curve, each with the one before it, so that every long step is kept.
    distance = curve["elements"] + curve["background"]
    points = np.searchsorted(distance, np.linspace(0, 2, CURVE_POINTS)).clip(max=len(distance) - 1)
    kept = np.unique(np.r_[points, points - 1].clip(0))
    return curve.iloc[kept].assign(score=dataset.name, area=area, element_bases=round(total["elements"]))


def _bases_by_score(dataset: Dataset, elements: Intervals, excluded: Intervals) -> pd.DataFrame:
    parts: list[pd.DataFrame] = []
    for chrom, runs in every_run(dataset):
        if not len(runs.start):
            continue
        key = sequence_key(chrom)
        in_elements = _overlap(runs, elements.get(key, NOWHERE))
        in_background = runs.end - runs.start - _overlap(runs, excluded.get(key, NOWHERE))
        parts.append(pd.DataFrame({"elements": in_elements, "background": in_background}).groupby(runs.value).sum())
        if len(parts) >= MOST_PARTS:
            parts = [add_up(parts)]
    return add_up(parts)


def _overlap(runs: Runs, intervals: np.ndarray) -> np.ndarray:
    """How many of each run's bases lie in the intervals."""
    nearby = clipped(intervals, runs.start[0], runs.end[-1])
    if not len(nearby):
        return np.zeros(len(runs.start))
    positions, bases_before = corners(nearby)
    return np.interp(runs.end, positions, bases_before) - np.interp(runs.start, positions, bases_before)


def _cut(regions: Intervals, by: Intervals, *, keep_overlap: bool) -> Intervals:
    """The bases of `regions` that are also in `by`, or else those that are not."""
    pieces = {}
    for key, intervals in regions.items():
        other = by.get(key, NOWHERE)
        edges = np.unique(np.r_[intervals.ravel(), other.ravel()])
        starts, ends = edges[:-1], edges[1:]
        kept = inside(starts, intervals) & (inside(starts, other) == keep_overlap)
        pieces[key] = np.column_stack([starts, ends])[kept]
    return pieces


def _by_sequence(chrom: pd.Series, edges: np.ndarray) -> Intervals:
    keys = per_distinct(chrom, sequence_key)
    return {key: merged(edges[rows]) for key, rows in keys.groupby(keys).indices.items()}


def _coding_bases(store: Store, assembly: str) -> tuple[Intervals, str]:
    """With the words for the background that is left."""
    models = gene_models(store, assembly)
    if not models:
        return {}, "all scored bases"
    transcripts = queries.arrow_table(models[0], "transcripts")
    edges = pc.list_flatten(transcripts["cds"]).to_numpy().reshape(-1, 2)
    transcript_of_exon = pc.list_parent_indices(transcripts["cds"])[::2]
    coding = _by_sequence(transcripts["chrom"].take(transcript_of_exon).to_pandas(), edges)
    return coding, f"all scored bases outside the coding sequences of {models[0].title}"


def _promoters(store: Store, assembly: str) -> Intervals:
    models = gene_models(store, assembly)
    if not models:
        raise InputError(f"For coverage, give the elements as a BED file of {assembly}{hint('elements')}.")
    transcripts = queries.arrow_table(models[0], "transcripts").select(["chrom", "strand", "start", "end"]).to_pandas()
    start = np.where(transcripts["strand"] == "-", transcripts["end"], transcripts["start"] - PROMOTER)
    return _by_sequence(transcripts["chrom"], np.column_stack([start, start + PROMOTER]).clip(0))
