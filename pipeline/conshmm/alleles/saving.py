"""An allele table into the store, with the summaries that make a whole chromosome quick to show and to test."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import groupby

import numpy as np
import pandas as pd
import pyarrow as pa

from conatlas.data.alleles import BINS, OTHER, Bases, bases_writer, joined, write_bases
from conatlas.data.dataset import Dataset
from conatlas.data.manifest import Manifest
from conatlas.data.positional import chromosome_writer
from conatlas.data.schemas import SCHEMAS
from conatlas.data.store import Draft, Store
from conatlas.pipeline.conshmm.alleles.calling import SEED, AlleleRun, Stretch
from conatlas.pipeline.conshmm.alleles.tally import ChangeCounter, species_counts
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.core.workers import Workers
from conatlas.pipeline.io.state_model import StateModel

FINE, COARSE = BINS
BIN_OPTIONS = {"write_statistics": ["start", "end"], "use_dictionary": ["chrom"], "store_schema": False}
Bins = tuple[np.ndarray, ...]  # start, states, aligned, matched


def _fine_bins(stretch: Stretch, states: int, species: int) -> Bins:
    bases, first = stretch.bases, stretch.bases.start[0] // FINE * FINE
    edges = np.arange(first, bases.start[-1] + FINE + 1, FINE)
    sizes = np.diff(np.searchsorted(bases.start, edges))
    starts, width = edges[:-1][sizes > 0], states + 1
    cells = np.repeat(width * np.arange(len(starts)), sizes[sizes > 0]) + bases.states[OTHER]
    counts = np.bincount(cells, minlength=len(starts) * width).reshape(-1, width)
    return starts, counts, *species_counts(stretch.outcomes)[..., :species]


def _coarse_bins(fine: Bins) -> Bins:
    starts, firsts = np.unique(fine[0] // COARSE * COARSE, return_index=True)
    return starts, *(np.add.reduceat(counts, firsts) for counts in fine[1:])


def _bin_rows(chrom: str, width: int, bins: Bins, *outcomes: np.ndarray) -> pa.Table:
    starts, *counts = bins
    offsets = np.arange(len(starts) + 1, dtype=np.int32)
    lists = [pa.ListArray.from_arrays(offsets * own.shape[1], own.astype(np.int32).ravel()) for own in counts]
    blobs = [pa.array([row.tobytes() for row in own], pa.binary()) for own in outcomes]
    columns = [pa.repeat(chrom, len(starts)), starts, starts + width, *lists, *blobs]
    return pa.table(columns, schema=SCHEMAS["alleles"][BINS[width]].arrow)


def _extend(regions: list[list[int]], start: np.ndarray) -> None:
    for own in np.split(start, np.flatnonzero(np.diff(start) > COARSE) + 1):
        if not regions or own[0] - regions[-1][1] >= COARSE:
            regions.append([own[0], 0, 0])
        regions[-1][1:] = own[-1] + 1, regions[-1][2] + len(own)


def _count(counter: ChangeCounter, waiting: Bases, bases: Bases) -> Bases:
    """A base is counted once the next is known, so the last two rows wait for the next stretch."""
    both = joined(bases.chrom, waiting, bases)
    counted = np.ones(len(both.start), bool)
    counted[: max(len(waiting.start) - 1, 0)] = False
    counted[-1] &= not len(bases.start)
    counter.add(both, counted)
    return both.rows(slice(-2, None))


def _write_chromosome(
    draft: Draft, chrom: str, stretches: Iterable[Stretch], shape: tuple[int, int], counter: ChangeCounter
) -> pd.DataFrame:
    """`shape` is the numbers of states and of species. Returns the regions."""
    coarse, waiting = [], joined(chrom)
    regions: list[list[int]] = []
    with bases_writer(draft, chrom) as rows, chromosome_writer(draft, BINS[FINE], chrom, **BIN_OPTIONS) as bins:
        for stretch in stretches:
            write_bases(rows, stretch.bases)
            bins.write_table(_bin_rows(chrom, FINE, fine := _fine_bins(stretch, *shape), stretch.outcomes))
            coarse.append(_coarse_bins(fine))
            _extend(regions, stretch.bases.start)
            waiting = _count(counter, waiting, stretch.bases)
    _count(counter, waiting, joined(chrom))
    with chromosome_writer(draft, BINS[COARSE], chrom, **BIN_OPTIONS) as bins:
        bins.write_table(_bin_rows(chrom, COARSE, tuple(map(np.concatenate, zip(*coarse, strict=True)))))
    return pd.DataFrame(regions, columns=["start", "end", "bases"]).assign(chrom=chrom)


def save_alleles(
    store: Store,
    name: str,
    manifest: Manifest,
    model: StateModel,
    species: list[str],
    stretches: Iterable[Stretch],
    more: Callable[[], dict[str, pd.DataFrame | None]] = dict,
    *,
    overwrite: bool,
) -> Dataset:
    """`more` gives the optional tables, once the stretches are written."""
    facts = {"model_digest": model.digest(), "states": model.states, "species": species}
    counter, regions, changes = ChangeCounter(model.states), [], []
    with store.draft(name, replace(manifest, parameters=manifest.parameters | facts), replace=overwrite) as draft:
        for chrom, own in groupby(stretches, key=lambda stretch: stretch.bases.chrom):
            regions.append(_write_chromosome(draft, chrom, own, (model.states, len(species)), counter))
            changes.append(counter.take().assign(chrom=chrom))
        for table, frame in ({"regions": pd.concat(regions), "changes": pd.concat(changes)} | more()).items():
            if frame is not None:
                draft.write(table, frame)
    return store.get(name, "alleles")


def save_run(
    store: Store,
    name: str,
    manifest: Manifest,
    run: AlleleRun,
    workers: Workers,
    progress: Progress,
    *,
    overwrite: bool,
) -> Dataset:
    def more() -> dict[str, pd.DataFrame | None]:
        return {"agreement": run.agreement(), "sequences": run.alignment.sequences["size"].reset_index()}

    manifest = replace(manifest, parameters=manifest.parameters | {"window": run.flank}, seed=SEED)
    stretches = run.stretches(workers, progress)
    return save_alleles(store, name, manifest, run.model, run.model.species, stretches, more, overwrite=overwrite)
