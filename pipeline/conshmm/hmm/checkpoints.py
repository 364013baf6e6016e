"""A model in the work folder, where workers load it and from which a killed run resumes."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from conatlas.pipeline.conshmm.hmm.inference import Hmm
from conatlas.pipeline.core.workers import whole_file
from conatlas.pipeline.io.state_model import StateModel

ARRAYS = ("aligned", "unaligned", "match", "mismatch", "initial", "transitions")


class Checkpoint(NamedTuple):
    """A model, and how far its training has come."""

    model: StateModel
    curve: list[tuple[float, int]]  # each iteration's log-likelihood and sampled bases


def save_checkpoint(path: Path, model: StateModel, curve: Sequence[tuple[float, int]] = ()) -> None:
    """The file appears whole or not at all."""
    arrays = {name: getattr(model, name) for name in ARRAYS}
    with whole_file(path) as file:
        np.savez(file, species=model.species, curve=np.array(curve), **arrays)


def load_checkpoint(path: Path) -> Checkpoint:
    """What `save_checkpoint` wrote, to the last bit."""
    with np.load(path) as saved:
        model = StateModel(saved["species"].tolist(), **{name: saved[name] for name in ARRAYS})
        return Checkpoint(model, saved["curve"].tolist())


@lru_cache(maxsize=2)
def hmm_at(path: Path) -> Hmm:
    """A checkpoint's path never gets other contents, so a worker lays each model out once."""
    return Hmm(load_checkpoint(path).model)
