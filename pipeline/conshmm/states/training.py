"""Learning a model from an alignment: Baum-Welch on a fresh sample of chunks each iteration."""

import hashlib
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from conatlas.data.errors import InputError, some
from conatlas.pipeline.conshmm.alignment.spool import Alignment, Chunk
from conatlas.pipeline.conshmm.hmm.inference import Counts, Hmm, add_up, maximise
from conatlas.pipeline.conshmm.hmm.initialise import initialise
from conatlas.pipeline.conshmm.states.ordering import arrange_states
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.core.workers import Workers, whole_file
from conatlas.pipeline.io.state_model import MAX_SPECIES, MAX_STATES, StateModel

ARRAYS = ("aligned", "unaligned", "match", "mismatch", "initial", "transitions")


@dataclass(frozen=True)
class Plan:
    states: int | None = None
    iterations: int = 200
    chunks: int = 150  # per iteration
    seed: int = 999
    whole: bool = False  # chromosomes, out to both ends
    ignored: tuple[str, ...] = ()  # species


def atlas_states(species: int) -> int:
    """The ConsHMM Atlas's rule. The count includes the reference."""
    return 25 if species < 25 else 50 if species <= 50 else min(species, MAX_STATES)


def save_arrays(path: Path, model: StateModel, curve: Sequence[tuple[float, int]] = ()) -> None:
    """For the workers, and for a later run to resume from."""
    with whole_file(path) as file:
        np.savez(file, species=model.species, curve=np.array(curve), **{name: getattr(model, name) for name in ARRAYS})


def _load_arrays(path: Path) -> tuple[StateModel, list[tuple[float, int]]]:
    with np.load(path) as saved:
        return StateModel(saved["species"].tolist(), *(saved[name] for name in ARRAYS)), saved["curve"].tolist()


@lru_cache(maxsize=2)
def hmm_at(path: Path) -> Hmm:
    """A path names its contents, so a worker lays each model out once."""
    return Hmm(_load_arrays(path)[0])


def _expect(chunk: Chunk, model: Path) -> Counts:
    hmm = hmm_at(model)
    return hmm.expect(chunk.load(hmm.species)[1])


def training_species(alignment: Alignment, plan: Plan) -> list[str]:
    if strangers := sorted(set(plan.ignored) - set(alignment.species)):
        raise InputError(f"The alignment has no {some(strangers)} to ignore. It has: {some(alignment.species, 30)}.")
    species = [name for name in alignment.species if name not in plan.ignored]
    if not 1 <= len(species) <= MAX_SPECIES:
        raise InputError(f"Training needs 1 to {MAX_SPECIES:,} species beside the reference, not {len(species):,}.")
    return species


def train(alignment: Alignment, plan: Plan, workers: Workers, progress: Progress) -> tuple[StateModel, pd.DataFrame]:
    """The model, numbered in optimal leaf order, and each iteration's log-likelihood before its update."""
    species = training_species(alignment, plan)
    chunks, states = alignment.chunks(species, plan.whole), plan.states or atlas_states(len(species) + 1)

    def sample(iteration: int) -> list[Chunk]:
        drawn = np.random.default_rng([plan.seed, iteration]).permutation(len(chunks))[: plan.chunks]
        return [chunks[number] for number in np.sort(drawn)]

    key = hashlib.sha256(repr((species, states, plan.chunks, plan.seed, plan.whole)).encode()).hexdigest()[:16]
    paths = [alignment.folder / f"train-{key}-{iteration}.npz" for iteration in range(plan.iterations + 1)]
    done = max((iteration for iteration, path in enumerate(paths) if path.exists()), default=-1)
    if done < 0:
        progress(0, 1, "initialising")
        done = 0
        with tempfile.TemporaryDirectory(dir=alignment.folder) as scratch:
            start = initialise(species, states, lambda: (c.load(len(species))[1] for c in sample(0)), Path(scratch))
        save_arrays(paths[0], start)
    model, curve = _load_arrays(paths[done])
    for iteration in range(done, plan.iterations):
        progress(iteration, plan.iterations, "iteration")
        own = sample(iteration + 1)
        counts = add_up(workers.map(_expect, ((chunk, paths[iteration]) for chunk in own)))
        model = maximise(species, counts)
        curve.append((counts.log_likelihood, sum(chunk.length for chunk in own)))
        save_arrays(paths[iteration + 1], model, curve)
    table = pd.DataFrame(curve, columns=["log_likelihood", "bases"]).astype({"bases": np.int64})
    order, _ = arrange_states(np.hstack([model.aligned, model.matched]))
    return model.renumbered(order), table.assign(iteration=table.index + 1)
