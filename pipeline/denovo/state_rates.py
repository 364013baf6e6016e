"""The mutation rate that lies in each state. Summing it over a genome is long, so that is done once and kept."""

import hashlib
import json
import threading
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pandas as pd

from conatlas.data import queries
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.data.genome import BLOCK
from conatlas.data.manifest import Credit, Links, Manifest
from conatlas.data.store import Store
from conatlas.pipeline.conshmm.alleles.changes import changes_by_chromosome, changes_within
from conatlas.pipeline.conshmm.alleles.tables import covered_bases
from conatlas.pipeline.conshmm.states.mutability import rates_by_state
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.denovo.state_basis import Basis
from conatlas.pipeline.genome.trinucleotides import strandless_rates

COLUMNS = ["chrom", "state", "alt_state", "in_context", "rate"]
LONG_PASS = 30_000_000  # bases read; fewer take a second or two
MOST_REMEMBERED = 8
NAME_PREFIX = 60  # characters of the states' name, so that the whole is short enough for a data set's

SumRates = Callable[[Store, Basis], pd.DataFrame]

_remembered: dict[tuple[Dataset, str], pd.DataFrame] = {}
_lock = threading.Lock()


class NotSummedError(InputError):
    """The pass was left to a background job, which has not given its result."""


def state_rates(
    store: Store, basis: Basis, progress: Progress = lambda *_: None, *, may_write: bool = True
) -> pd.DataFrame:
    """`COLUMNS` within the basis's regions. The result of a long pass is added to the store, if that can be written."""
    rates = known_rates(store, basis)
    if rates is not None:
        return rates
    if basis.genome:
        rates = rates_by_state(basis.dataset, basis.genome, basis.regions, progress).assign(alt_state=0)[COLUMNS]
    else:
        regions = {basis.bed.name if basis.bed else "The chain": basis.regions or {}}
        rates = changes_within(basis.dataset, regions, progress)[COLUMNS]

    digest = _digest(basis)
    with _lock:
        _remembered[basis.dataset, digest] = rates
        if len(_remembered) > MOST_REMEMBERED:
            del _remembered[next(iter(_remembered))]
    if may_write and is_long(basis):
        with suppress(OSError):  # another account's store, or a full disk
            _save(store, basis.dataset, digest, rates)
    return rates


def known_rates(store: Store, basis: Basis) -> pd.DataFrame | None:
    """`state_rates`, if they take no pass."""
    if basis.has_alleles and basis.regions is None:
        return changes_by_chromosome(basis.dataset)[COLUMNS]
    digest = _digest(basis)
    for kept in store.dependents(basis.dataset, "state_rates"):
        if kept.manifest.parameters["digest"] == digest:
            return queries.table(kept, "rates")[COLUMNS]
    return _remembered.get((basis.dataset, digest))


def is_long(basis: Basis) -> bool:
    """Whether the pass is too long to wait for. However small a region is, it costs the reading of its block."""
    bases = covered_bases(basis.dataset)
    if basis.regions is not None:
        blocks = sum(len(np.unique(intervals // BLOCK)) for intervals in basis.regions.values())
        in_regions = sum(int(np.diff(intervals).sum()) for intervals in basis.regions.values())
        bases = min(bases, max(in_regions, blocks * BLOCK))
    return bases > LONG_PASS


def _digest(basis: Basis) -> str:
    """Of all that the sums depend on."""
    states = basis.dataset.manifest
    genome_files = basis.genome.manifest.inputs if basis.genome else None
    facts = [states.inputs, states.parameters, covered_bases(basis.dataset), genome_files, basis.regions is None]
    digest = hashlib.sha256(json.dumps(facts, sort_keys=True).encode())
    digest.update(strandless_rates().tobytes())
    for chrom, intervals in sorted((basis.regions or {}).items()):
        digest.update(chrom.encode() + intervals.tobytes())
    return digest.hexdigest()


def _save(store: Store, states: Dataset, digest: str, rates: pd.DataFrame) -> None:
    """As a part of the states' data set, so that the sums go when that is removed or replaced."""
    manifest = Manifest(
        "state_rates",
        f"Mutability by state of {states.title}",
        Credit(f"Summed here over {states.name}"),
        assembly=states.manifest.assembly,
        parameters={"digest": digest},
        links=Links(part_of=states.name),
    )
    states.check_current()
    store.put(f"{states.name[:NAME_PREFIX]}-rates-{digest[:8]}", manifest, {"rates": rates}, replace=True)
