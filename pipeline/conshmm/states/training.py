"""Learning a model from an alignment: Baum-Welch on a fresh sample of chunks each iteration."""

import hashlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from conatlas.data.errors import InputError, some
from conatlas.pipeline.conshmm.alignment.spool import Alignment, Chunk
from conatlas.pipeline.conshmm.hmm.checkpoints import hmm_at, load_checkpoint, save_checkpoint
from conatlas.pipeline.conshmm.hmm.inference import Counts, add_up, maximise
from conatlas.pipeline.conshmm.hmm.initialise import initialise
from conatlas.pipeline.conshmm.states.ordering import arrange_states
from conatlas.pipeline.conshmm.states.settings import TrainingSettings, atlas_states
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.core.workers import Workers
from conatlas.pipeline.io.state_model import MAX_SPECIES, StateModel


def training_species(alignment: Alignment, settings: TrainingSettings) -> list[str]:
    """The species that the model will have: all but the reference and those to be ignored."""
    with_ancestors = sorted([*alignment.species, *alignment.ancestors])
    unknown = sorted(set(settings.ignored_species) - set(with_ancestors))
    if unknown:
        raise InputError(f"The alignment has no {some(unknown)} to ignore. It has: {some(alignment.species, 30)}.")
    candidates = with_ancestors if settings.ancestors else alignment.species
    species = [name for name in candidates if name not in settings.ignored_species]
    if not 1 <= len(species) <= MAX_SPECIES:
        raise InputError(f"Training needs 1 to {MAX_SPECIES:,} species beside the reference, not {len(species):,}.")
    return species


def train(
    alignment: Alignment, settings: TrainingSettings, workers: Workers, progress: Progress
) -> tuple[StateModel, pd.DataFrame]:
    """The model, numbered in optimal leaf order, and each iteration's log-likelihood before its update.

    It goes on from the last checkpoint in the alignment's folder.
    """
    species = training_species(alignment, settings)
    states = settings.states or atlas_states(len(species) + 1)
    chunks = alignment.chunks(species, whole=settings.whole_chromosomes)
    checkpoints = _checkpoint_paths(alignment.folder, species, states, settings)
    finished = [iteration for iteration, path in enumerate(checkpoints) if path.exists()]
    if not finished:
        progress(0, 1, "initialising")
        first_model = _first_model(species, states, _sample(chunks, settings, 0), alignment.folder)
        save_checkpoint(checkpoints[0], first_model)

    resumed_at = max(finished, default=0)
    model, curve = load_checkpoint(checkpoints[resumed_at])
    for iteration in range(resumed_at, settings.iterations):
        progress(iteration, settings.iterations, "iteration")
        sample = _sample(chunks, settings, iteration + 1)
        counts = add_up(workers.map(_expected_counts, ((chunk, checkpoints[iteration]) for chunk in sample)))
        model = maximise(species, counts)
        curve.append((counts.log_likelihood, sum(chunk.length for chunk in sample)))
        save_checkpoint(checkpoints[iteration + 1], model, curve)

    table = pd.DataFrame(curve, columns=["log_likelihood", "bases"]).astype({"bases": np.int64})
    order, _ = arrange_states(np.hstack([model.aligned, model.matched]))
    return model.renumbered(order), table.assign(iteration=table.index + 1)


def _checkpoint_paths(folder: Path, species: list[str], states: int, settings: TrainingSettings) -> list[Path]:
    """From the first model on. The number of iterations is not in their names, so a longer run resumes a shorter."""
    deciding = (species, states, settings.chunks, settings.seed, settings.whole_chromosomes)
    key = hashlib.sha256(repr(deciding).encode()).hexdigest()[:16]
    return [folder / f"train-{key}-{iteration}.npz" for iteration in range(settings.iterations + 1)]


def _sample(chunks: list[Chunk], settings: TrainingSettings, iteration: int) -> list[Chunk]:
    """Each iteration has a seed of its own, so that a resumed run draws the same chunks."""
    random = np.random.default_rng([settings.seed, iteration])
    drawn = random.permutation(len(chunks))[: settings.chunks]
    return [chunks[number] for number in np.sort(drawn)]


def _first_model(species: list[str], states: int, sample: list[Chunk], folder: Path) -> StateModel:
    def observations() -> Iterator[np.ndarray]:
        return (chunk.load(len(species)).codes for chunk in sample)

    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        return initialise(species, states, observations, Path(scratch))


def _expected_counts(chunk: Chunk, checkpoint: Path) -> Counts:
    """A worker's task."""
    hmm = hmm_at(checkpoint)
    return hmm.expect(chunk.load(hmm.species).codes)
