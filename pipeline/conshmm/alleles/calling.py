"""Giving each aligned base its state under each of the four alleles, a chunk at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from conatlas.data.alleles import BINS, STATE_COLUMNS, UNKNOWN_BASE, Bases
from conatlas.data.dataset import Dataset
from conatlas.data.errors import InputError
from conatlas.pipeline.conshmm.alignment.observations import UNCOVERED, Columns
from conatlas.pipeline.conshmm.alignment.spool import Alignment, Chunk
from conatlas.pipeline.conshmm.hmm.checkpoints import hmm_at, save_checkpoint
from conatlas.pipeline.conshmm.hmm.inference import Hmm
from conatlas.pipeline.conshmm.states.segmentations import bases_by_state
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.core.workers import CODEC, Workers, whole_file
from conatlas.pipeline.io.state_model import CHUNK, StateModel

# The agreement of windows with the exact states is sampled for these flanks, at about so many sites and chunks.
FLANKS = range(11)
SAMPLED_SITES = 10_000
SAMPLED_CHUNKS = 20
SEED = 2020
AGREEMENT_COUNTS = 1 + len(FLANKS)
BIN = min(BINS)


class Stretch(NamedTuple):
    """The covered bases of one chunk."""

    bases: Bases
    outcomes: np.ndarray  # its bins that hold a base x groups of species x bases


class _Task(NamedTuple):
    chunk: Chunk
    before: Chunk | None  # the adjacent chunks, where windows reach into them
    after: Chunk | None
    flank: int | None
    sampled_fraction: float  # of its sites, for the agreement
    checkpoint: Path
    result: Path


class _Calls(NamedTuple):
    """What the HMM says of a chunk."""

    agreement: np.ndarray  # as `_sampled_agreement` gives it
    states: np.ndarray  # STATE_COLUMNS x bases


def with_fractions_as_initial(model: StateModel, segmentation: Dataset) -> StateModel:
    """A window can start anywhere, so its prior is each state's fraction of the genome (Arneson et al. 2020)."""
    bases = bases_by_state(segmentation)
    digest = segmentation.manifest.parameters.get("model_digest", model.digest())
    if digest != model.digest() or bases[bases.index > model.states].any():
        raise InputError("was made with another model. Use this model's segmentation.", segmentation.title)
    return replace(model, initial=bases.reindex(range(1, model.states + 1), fill_value=0).to_numpy() / bases.sum())


@dataclass
class AlleleCaller:
    """Calls the allele-specific states of one alignment under one model."""

    alignment: Alignment
    model: StateModel
    flank: int | None = None  # the paper's W, in bases on each side; None takes the whole chunk
    samples_agreement: bool = True
    species: list[str] = field(default_factory=list)  # their order in the outcomes; by default the quickest
    _agreement: np.ndarray = field(default_factory=lambda: np.zeros(AGREEMENT_COUNTS, np.int64))

    def __post_init__(self) -> None:
        self.species = self.species or self.model.nearest_first()

    def stretches(self, workers: Workers, progress: Progress) -> Iterator[Stretch]:
        """Each chunk that has an aligned base, in order. Those that an earlier run finished are not called again."""
        tasks = self._tasks()
        results = workers.map(_call_chunk, ((task,) for task in tasks))
        for done in range(len(tasks)):
            progress(done, len(tasks), "chunk")
            stretch, agreement = next(results)
            self._agreement += agreement
            yield stretch

    def agreement(self) -> pd.DataFrame | None:
        """Flank, sampled and agreeing, once the stretches are read. None if no substitution was sampled."""
        sampled, *agreeing = self._agreement
        if not sampled:
            return None
        return pd.DataFrame({"flank": FLANKS, "sampled": sampled, "agreeing": agreeing})

    def _tasks(self) -> list[_Task]:
        model = self.model.with_species_order(self.species)
        # A run resumes only from results that hold what it needs.
        digest = model.digest(dynamics=True)[:16]
        sampling = "sampled" if self.samples_agreement else "plain"
        folder = self.alignment.folder / f"alleles-{digest}-{self.flank}-{sampling}"
        folder.mkdir(exist_ok=True)
        checkpoint = folder / "model.npz"
        save_checkpoint(checkpoint, model)
        chunks = [chunk for chunk in self.alignment.chunks(self.species, whole=False) if chunk.parts]
        neighbours = {(chunk.chrom, chunk.start): chunk for chunk in chunks} if self.flank else {}
        sampling_step = math.ceil(len(chunks) / SAMPLED_CHUNKS)
        fraction = SAMPLED_SITES * sampling_step / self.alignment.bases if self.samples_agreement else 0.0
        return [
            _Task(
                chunk=chunk,
                before=neighbours.get((chunk.chrom, chunk.start - CHUNK)),
                after=neighbours.get((chunk.chrom, chunk.start + CHUNK)),
                flank=self.flank,
                sampled_fraction=fraction if number % sampling_step == 0 else 0.0,
                checkpoint=checkpoint,
                result=folder / str(number),
            )
            for number, chunk in enumerate(chunks)
        ]


def _call_chunk(task: _Task) -> tuple[Stretch, np.ndarray]:
    """A worker's task: the chunk's stretch, and its sampled agreement. The calls are kept in a file, to resume from."""
    hmm = hmm_at(task.checkpoint)
    columns = task.chunk.load_alleles(hmm.species)
    if task.result.exists():
        calls = _read_calls(task.result, task.chunk.length)
    else:
        calls = _calls(hmm, columns, task)
        _write_calls(task.result, calls)
    return _covered_stretch(task.chunk, columns, calls.states), calls.agreement


def _calls(hmm: Hmm, columns: Columns, task: _Task) -> _Calls:
    chunk, flank = task.chunk, task.flank
    if flank is None:
        states = hmm.alleles(columns)
    else:
        states = hmm.alleles(_flanked(columns, task, flank, hmm.species), flank)[:, flank : flank + chunk.length]
    agreement = [0] * AGREEMENT_COUNTS
    if task.sampled_fraction:
        exact = states if flank is None else hmm.alleles(columns)
        agreement = _sampled_agreement(hmm, columns, exact, task.sampled_fraction, seed=chunk.start)
    return _Calls(np.array(agreement, np.int64), np.ascontiguousarray(states))


def _flanked(columns: Columns, task: _Task, flank: int, species: int) -> Columns:
    """With `flank` more bases at each end. Past the alignment's blocks and the chromosome's ends, nothing aligns."""
    blank = Chunk("", start=0, length=flank, parts=[]).load_alleles(species)
    before = task.before.load(species).codes if task.before else blank.observed
    after = task.after.load(species).codes if task.after else blank.observed
    left = blank._replace(observed=before[len(before) - flank :])
    right = blank._replace(observed=np.concatenate([after[:flank], blank.observed])[:flank])
    return Columns(*map(np.concatenate, zip(left, columns, right, strict=True)))


def _sampled_agreement(hmm: Hmm, columns: Columns, exact: np.ndarray, fraction: float, *, seed: int) -> list[int]:
    """How many random substitutions were drawn, then how many each flank gives the exact state."""
    random = np.random.default_rng([SEED, seed])
    widest = FLANKS[-1]
    sites = np.flatnonzero(columns.ref[widest:-widest] < UNKNOWN_BASE) + widest
    sites = sites[random.random(len(sites)) < fraction]
    if not len(sites):
        return [0] * AGREEMENT_COUNTS
    alts = (columns.ref[sites] + random.integers(1, 4, len(sites))) % 4
    counts = [len(sites)]
    for flank in FLANKS:
        # The windows are laid end to end, and only their centres are covered, so only those are decoded.
        windows = columns.rows((sites[:, None] + np.arange(-flank, flank + 1)).ravel())
        centres = np.arange(len(sites)) * (2 * flank + 1) + flank
        windows.ref[:] = UNCOVERED
        windows.ref[centres] = columns.ref[sites]
        agrees = hmm.alleles(windows, flank)[alts, centres] == exact[alts, sites]
        counts.append(int(agrees.sum()))
    return counts


def _write_calls(path: Path, calls: _Calls) -> None:
    with whole_file(path) as file:
        file.write(calls.agreement.data)
        file.write(pa.compress(calls.states.data, CODEC))


def _read_calls(path: Path, bases: int) -> _Calls:
    with path.open("rb") as file:
        agreement = np.fromfile(file, np.int64, AGREEMENT_COUNTS)
        states = pa.decompress(file.read(), len(STATE_COLUMNS) * bases * np.dtype(np.int16).itemsize, CODEC)
    return _Calls(agreement, np.frombuffer(states, np.int16).reshape(-1, bases))


def _covered_stretch(chunk: Chunk, columns: Columns, states: np.ndarray) -> Stretch:
    covered = np.flatnonzero(columns.ref != UNCOVERED)
    bases = Bases(chunk.chrom, chunk.start + covered, columns.ref.take(covered), states.take(covered, axis=1))
    codes = np.pad(columns.observed, ((0, -chunk.length % BIN), (0, 0)))
    outcomes = codes.reshape(-1, BIN, codes.shape[1]).transpose(0, 2, 1)
    holds_a_base = np.diff(np.searchsorted(covered, BIN * np.arange(len(outcomes) + 1))) > 0
    return Stretch(bases, np.ascontiguousarray(outcomes[holds_a_base]))
