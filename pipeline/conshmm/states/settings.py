"""The settings of training. They stand apart so that a page can read them without loading numba."""

from dataclasses import dataclass

from conatlas.pipeline.io.state_model import MAX_STATES


@dataclass(frozen=True, kw_only=True)
class TrainingSettings:
    """Everything beside the alignment that decides which model is learned."""

    states: int | None = None  # None: by `atlas_states`
    iterations: int = 200
    chunks: int = 150  # drawn for each iteration
    seed: int = 999
    whole_chromosomes: bool = False
    ignored_species: tuple[str, ...] = ()
    ancestors: bool = False  # whether reconstructed ones count as species


def atlas_states(species: int) -> int:
    """The ConsHMM Atlas's number of states for so many species, the reference included."""
    if species < 25:
        return 25
    if species <= 50:
        return 50
    return min(species, MAX_STATES)
