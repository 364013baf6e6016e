"""An allele table in the store, with the bins, regions and counts that make a whole chromosome quick to show."""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from conatlas.data.alleles import BINS, UNKNOWN_BASE, Bases, bases_writer, joined, write_bases
from conatlas.data.dataset import Dataset
from conatlas.data.manifest import Manifest
from conatlas.data.positional import chromosome_writer
from conatlas.data.schemas import SCHEMAS
from conatlas.data.store import Draft, Store
from conatlas.pipeline.conshmm.alleles.calling import SEED, AlleleCaller, Stretch
from conatlas.pipeline.conshmm.alleles.tally import ChangeCounter, species_counts
from conatlas.pipeline.io.state_model import StateModel

FINE, COARSE = BINS  # their widths
BIN_OPTIONS = {"write_statistics": ["start", "end"], "use_dictionary": ["chrom"], "store_schema": False}


class _Bins(NamedTuple):
    """Counts of bases, in the bins that hold any."""

    start: np.ndarray
    states: np.ndarray  # bins x states, from 0
    aligned: np.ndarray  # bins x species
    matched: np.ndarray


@dataclass
class _Region:
    """Covered bases with no gap as wide as a coarse bin."""

    start: int
    end: int = 0
    bases: int = 0


def save_called_alleles(
    store: Store, name: str, manifest: Manifest, caller: AlleleCaller, stretches: Iterable[Stretch], *, replace: bool
) -> Dataset:
    """Store the caller's stretches as they come, and then what it sampled on the way."""
    model = caller.model
    facts = {"window": caller.flank} | _model_facts(model, caller.species)
    manifest = dataclasses.replace(manifest, parameters=manifest.parameters | facts, seed=SEED)
    with store.draft(name, manifest, replace=replace) as draft:
        _write_stretches(draft, stretches, states=model.states, species=len(model.species))
        agreement = caller.agreement()
        if agreement is not None:
            draft.write("agreement", agreement)
        draft.write("sequences", caller.alignment.sequences["size"].reset_index())
    return store.get(name, "alleles")


def save_imported_alleles(
    store: Store, name: str, manifest: Manifest, model: StateModel, blocks: Iterable[Bases], *, replace: bool
) -> Dataset:
    """Store rows that came without their alignment, so that the bins have no species. A block is one chunk's."""
    manifest = dataclasses.replace(manifest, parameters=manifest.parameters | _model_facts(model, []))
    with store.draft(name, manifest, replace=replace) as draft:
        _write_stretches(draft, map(_without_outcomes, blocks), states=model.states, species=0)
    return store.get(name, "alleles")


def _model_facts(model: StateModel, species: list[str]) -> dict[str, object]:
    return {"model_digest": model.digest(), "states": model.states, "species": species}


def _without_outcomes(bases: Bases) -> Stretch:
    filled_bins = len(np.unique(bases.start // FINE))
    return Stretch(bases, np.empty((filled_bins, 0, FINE), np.uint8))


def _write_stretches(draft: Draft, stretches: Iterable[Stretch], *, states: int, species: int) -> None:
    counter = ChangeCounter(states)
    regions = []
    changes = []
    for chrom, on_chromosome in groupby(stretches, key=lambda stretch: stretch.bases.chrom):
        regions.append(_write_chromosome(draft, chrom, on_chromosome, counter, states=states, species=species))
        changes.append(counter.take().assign(chrom=chrom))
    draft.write("regions", pd.concat(regions))
    draft.write("changes", pd.concat(changes))


def _write_chromosome(
    draft: Draft, chrom: str, stretches: Iterable[Stretch], counter: ChangeCounter, *, states: int, species: int
) -> pd.DataFrame:
    """Write its bases and bins, and count its changes of state. Returns its regions."""
    coarse_parts = []
    regions: list[_Region] = []
    waiting = joined(chrom)
    with bases_writer(draft, chrom) as rows, chromosome_writer(draft, BINS[FINE], chrom, **BIN_OPTIONS) as fine_rows:
        for stretch in stretches:
            write_bases(rows, stretch.bases)
            fine = _fine_bins(stretch, states, species)
            fine_rows.write_table(_bin_rows(chrom, FINE, fine, stretch.outcomes))
            coarse_parts.append(_coarse_bins(fine))
            _extend_regions(regions, stretch.bases.start)
            waiting = _count_changes(counter, waiting, stretch.bases)
    _count_changes(counter, waiting, joined(chrom))

    coarse = _Bins(*map(np.concatenate, zip(*coarse_parts, strict=True)))
    with chromosome_writer(draft, BINS[COARSE], chrom, **BIN_OPTIONS) as coarse_rows:
        coarse_rows.write_table(_bin_rows(chrom, COARSE, coarse))
    return pd.DataFrame(map(vars, regions)).assign(chrom=chrom)


def _fine_bins(stretch: Stretch, states: int, species: int) -> _Bins:
    bases = stretch.bases
    edges = np.arange(bases.start[0] // FINE * FINE, bases.start[-1] + FINE + 1, FINE)
    sizes = np.diff(np.searchsorted(bases.start, edges))
    starts = edges[:-1][sizes > 0]
    row_length = states + 1
    cells = np.repeat(row_length * np.arange(len(starts)), sizes[sizes > 0]) + bases.states[UNKNOWN_BASE]
    state_counts = np.bincount(cells, minlength=len(starts) * row_length).reshape(-1, row_length)
    aligned, matched = species_counts(stretch.outcomes)[..., :species]
    return _Bins(starts, state_counts, aligned, matched)


def _coarse_bins(fine: _Bins) -> _Bins:
    starts, first_rows = np.unique(fine.start // COARSE * COARSE, return_index=True)
    return _Bins(starts, *(np.add.reduceat(counts, first_rows) for counts in (fine.states, fine.aligned, fine.matched)))


def _bin_rows(chrom: str, width: int, bins: _Bins, outcomes: np.ndarray | None = None) -> pa.Table:
    columns = [pa.repeat(chrom, len(bins.start)), bins.start, bins.start + width]
    row_numbers = np.arange(len(bins.start) + 1, dtype=np.int32)
    for counts in (bins.states, bins.aligned, bins.matched):
        columns.append(pa.ListArray.from_arrays(row_numbers * counts.shape[1], counts.astype(np.int32).ravel()))
    if outcomes is not None:
        columns.append(pa.array([of_bin.tobytes() for of_bin in outcomes], pa.binary()))
    return pa.table(columns, schema=SCHEMAS["alleles"][BINS[width]].arrow)


def _extend_regions(regions: list[_Region], positions: np.ndarray) -> None:
    for run in np.split(positions, np.flatnonzero(np.diff(positions) > COARSE) + 1):
        if not regions or run[0] - regions[-1].end >= COARSE:
            regions.append(_Region(start=run[0]))
        regions[-1].end = run[-1] + 1
        regions[-1].bases += len(run)


def _count_changes(counter: ChangeCounter, waiting: Bases, bases: Bases) -> Bases:
    """Count what can be counted, and return the last two rows, which wait for the next stretch.

    A base needs both neighbours as its context. So the last row is counted only once the next is known, or once
    empty `bases` mark the chromosome's end; the row before it waits as its context.
    """
    both = joined(bases.chrom, waiting, bases)
    counted = np.ones(len(both.start), bool)
    counted[: max(len(waiting.start) - 1, 0)] = False
    if len(bases.start):
        counted[-1] = False
    counter.add(both, counted)
    return both.rows(slice(-2, None))
