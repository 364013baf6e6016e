"""ChromHMM's information-based starting point for training (Ernst and Kellis 2012)."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
from numba import njit
from scipy import special

from conatlas.data.errors import InputError
from conatlas.data.messages import setting
from conatlas.pipeline.conshmm.alignment.observations import CODES, DIGITS, GROUP, PLACES, group_count, outcome_counts
from conatlas.pipeline.io.state_model import StateModel

SMOOTHING = 0.02
# A feature is flagged where it holds at both of two adjacent bases, which is the lesser of their outcomes.
LESSER = (np.minimum(DIGITS[:, None], DIGITS[None]) @ PLACES).astype(np.uint8)


def _patterns(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct flags of a chunk's adjacent pairs, and which each pair has."""
    flags, groups = LESSER[codes[:-1], codes[1:]], codes.shape[1]
    found = pa.FixedSizeBinaryArray.from_buffers(
        pa.binary(groups), len(flags), [None, pa.py_buffer(flags)]
    ).dictionary_encode()
    distinct = np.frombuffer(found.dictionary.buffers()[1], np.uint8, len(found.dictionary) * groups)
    return distinct.reshape(-1, groups).copy(), found.indices.to_numpy()


@njit(cache=True, nogil=True)
def _split(
    patterns: np.ndarray,
    weights: np.ndarray,
    member: np.ndarray,
    parent: int,
    feature: int,
    child: int,
    moved: np.ndarray,
) -> None:
    """Move the parent's patterns that have the feature (all, for -1) to the child, and count their codes."""
    species, least = divmod(max(feature, 0), 2)
    for at in range(len(patterns)):
        if member[at] == parent and (feature < 0 or DIGITS[patterns[at, species // GROUP], species % GROUP] > least):
            member[at] = child
            for group in range(patterns.shape[1]):
                moved[CODES * group + patterns[at, group], 0] += weights[at]


def initialise(
    species: list[str], states: int, chunks: Callable[[], Iterable[np.ndarray]], scratch: Path
) -> StateModel:
    """Split the pairs into groups, each time by the group and feature that most raise the entropy of their sizes.

    Features are each species' aligned, then its matched. A state's emissions are its group's flag frequencies
    when it was split off, and its transitions those of the final groups. `chunks` is read twice.
    """
    # A 100-way sample has most of a gigabyte of distinct patterns, so they wait on disk.
    sample = []
    for number, codes in enumerate(codes for codes in chunks() if len(codes) > 1):
        patterns, which = _patterns(codes)
        np.save(path := scratch / f"{number}.npy", patterns)
        sample.append((path, np.bincount(which).astype(np.int32), np.zeros(len(patterns), np.int16)))
    if not sample:
        raise InputError("The alignment is too short to train on.")

    def split(parent: int, feature: int, child: int) -> tuple[float, np.ndarray]:
        moved = np.zeros((CODES * group_count(len(species)), 1))
        for path, weights, member in sample:
            _split(np.asarray(np.load(path, mmap_mode="r")), weights, member, parent, feature, child, moved)
        outcomes = outcome_counts(moved)[: len(species), :, 0]
        return outcomes[0].sum(), np.column_stack([outcomes[:, 1] + outcomes[:, 2], outcomes[:, 2]]).ravel()

    sizes, flagged = np.zeros((states, 1)), np.zeros((states, 2 * len(species)))
    frequencies = np.zeros_like(flagged)
    sizes[0], flagged[0] = split(0, -1, 0)
    for child in range(1, states):
        rest = sizes - flagged
        gain = special.xlogy(sizes, sizes) - (special.xlogy(flagged, flagged) + special.xlogy(rest, rest))
        parent, feature = map(int, np.unravel_index(gain.argmax(), gain.shape))
        if gain[parent, feature] <= 0:
            raise InputError(
                f"The alignment has too few patterns for {states} states. Use {setting('states', str(child))} or fewer."
            )
        sizes[child], flagged[child] = split(parent, feature, child)
        frequencies[child] = flagged[child] / sizes[child]
        sizes[parent] -= sizes[child]
        flagged[parent] -= flagged[child]

    first, moves = np.zeros(states), np.zeros(states * states)
    for codes, (_, _, member) in zip((codes for codes in chunks() if len(codes) > 1), sample, strict=True):
        groups = member[_patterns(codes)[1]].astype(np.int64)
        first[groups[0]] += 1
        moves += np.bincount(groups[:-1] * states + groups[1:], minlength=states * states)

    def smoothed(counts: np.ndarray) -> np.ndarray:
        seen = counts.sum(axis=-1, keepdims=True)
        return np.where(seen > 0, SMOOTHING / states + (1 - SMOOTHING) * counts / np.maximum(seen, 1), 1 / states)

    emissions = SMOOTHING / 2 + (1 - SMOOTHING) * frequencies
    aligned, match = emissions[:, 0::2], emissions[:, 1::2]
    return StateModel(
        species, aligned, 1 - aligned, match, 1 - match, smoothed(first), smoothed(moves.reshape(states, -1))
    )
