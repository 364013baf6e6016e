"""ChromHMM's information-based starting point for training (Ernst and Kellis 2012).

Each species has two features: aligned, then matched. A pair of adjacent bases has a feature if both bases do, and
its pattern is the features that it has. The pairs are split into as many sets as there are to be states.
"""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numba import njit
from scipy import special

from conatlas.data.errors import InputError
from conatlas.data.messages import setting
from conatlas.pipeline.conshmm.alignment.observations import CODES, DIGITS, GROUP, PLACES, group_count, outcome_counts
from conatlas.pipeline.io.state_model import StateModel

SMOOTHING = 0.02
ANY_FEATURE = -1
# By two codes: the code of what holds at both, which is each species' lesser outcome.
LESSER = (np.minimum(DIGITS[:, None], DIGITS[None]) @ PLACES).astype(np.uint8)


class _ChunkPatterns(NamedTuple):
    """The distinct patterns of one chunk."""

    path: Path  # a 100-way sample has most of a gigabyte of them, so they wait on disk
    pairs: np.ndarray  # how many have each pattern
    state: np.ndarray  # the set that each pattern is in so far


def initialise(
    species: list[str], states: int, chunks: Callable[[], Iterable[np.ndarray]], scratch: Path
) -> StateModel:
    """Split the pairs, each time by the set and the feature that most raise the entropy of the sets' sizes.

    A state's emissions are its set's feature frequencies when it was split off, and its transitions those between
    the final sets. `chunks` gives each chunk's codes, and is called twice.
    """

    def chunks_with_pairs() -> Iterator[np.ndarray]:
        return (codes for codes in chunks() if len(codes) > 1)

    sample = [_saved_patterns(codes, scratch / f"{number}.npy") for number, codes in enumerate(chunks_with_pairs())]
    if not sample:
        raise InputError("The alignment is too short to train on.")
    frequencies = _split_into_states(sample, len(species), states)
    first, moves = _count_moves(chunks_with_pairs(), sample, states)

    emissions = SMOOTHING / 2 + (1 - SMOOTHING) * frequencies
    aligned = emissions[:, 0::2]
    match = emissions[:, 1::2]
    return StateModel(
        species,
        aligned=aligned,
        unaligned=1 - aligned,
        match=match,
        mismatch=1 - match,
        initial=_smoothed(first),
        transitions=_smoothed(moves),
    )


def _patterns(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct patterns of a chunk's pairs, and which of them each pair has."""
    by_pair = LESSER[codes[:-1], codes[1:]]
    groups = codes.shape[1]
    # Arrow finds equal rows by hashing, where NumPy would sort them.
    rows = pa.FixedSizeBinaryArray.from_buffers(pa.binary(groups), len(by_pair), [None, pa.py_buffer(by_pair)])
    encoded = rows.dictionary_encode()
    _, distinct_bytes = encoded.dictionary.buffers()
    distinct = np.frombuffer(distinct_bytes, np.uint8, len(encoded.dictionary) * groups)
    return distinct.reshape(-1, groups).copy(), encoded.indices.to_numpy()


def _saved_patterns(codes: np.ndarray, path: Path) -> _ChunkPatterns:
    patterns, pattern_of_pair = _patterns(codes)
    np.save(path, patterns)
    pairs = np.bincount(pattern_of_pair).astype(np.int32)
    return _ChunkPatterns(path, pairs, state=np.zeros(len(patterns), np.int16))


def _split_into_states(sample: list[_ChunkPatterns], species: int, states: int) -> np.ndarray:
    """Give each pattern its state. Returns states x features: the frequencies at each state's split."""
    sizes = np.zeros((states, 1))
    with_feature = np.zeros((states, 2 * species))
    frequencies = np.zeros_like(with_feature)
    sizes[0], with_feature[0] = _split(sample, species, parent=0, feature=ANY_FEATURE, child=0)
    for child in range(1, states):
        without_feature = sizes - with_feature
        after_split = special.xlogy(with_feature, with_feature) + special.xlogy(without_feature, without_feature)
        gain = special.xlogy(sizes, sizes) - after_split
        parent, feature = map(int, np.unravel_index(gain.argmax(), gain.shape))
        if gain[parent, feature] <= 0:
            raise InputError(
                f"The alignment has too few patterns for {states} states. Use {setting('states', str(child))} or fewer."
            )
        sizes[child], with_feature[child] = _split(sample, species, parent=parent, feature=feature, child=child)
        frequencies[child] = with_feature[child] / sizes[child]
        sizes[parent] -= sizes[child]
        with_feature[parent] -= with_feature[child]
    return frequencies


def _split(
    sample: list[_ChunkPatterns], species: int, *, parent: int, feature: int, child: int
) -> tuple[float, np.ndarray]:
    """Move the parent's pairs that have the feature. Returns how many moved, and how many of them have each feature."""
    moved = np.zeros((CODES * group_count(species), 1))
    for chunk in sample:
        patterns = np.asarray(np.load(chunk.path, mmap_mode="r"))
        _move_patterns(patterns, chunk.pairs, chunk.state, parent, feature, child, moved)
    outcomes = outcome_counts(moved)[:species, :, 0]
    _, mismatch, match = outcomes.T
    return outcomes[0].sum(), np.column_stack([mismatch + match, match]).ravel()


@njit(cache=True, nogil=True)
def _move_patterns(
    patterns: np.ndarray,
    pairs: np.ndarray,
    state: np.ndarray,
    parent: int,
    feature: int,
    child: int,
    moved: np.ndarray,
) -> None:
    """Move the parent's patterns that have the feature to the child, and add their pairs to `moved`, by code."""
    # Aligned is an outcome above 0, and matched one above 1.
    species, above = divmod(max(feature, 0), 2)
    for at in range(len(patterns)):
        if state[at] == parent and (feature < 0 or DIGITS[patterns[at, species // GROUP], species % GROUP] > above):
            state[at] = child
            for group in range(patterns.shape[1]):
                moved[CODES * group + patterns[at, group], 0] += pairs[at]


def _count_moves(
    chunks: Iterable[np.ndarray], sample: list[_ChunkPatterns], states: int
) -> tuple[np.ndarray, np.ndarray]:
    """How many chunks begin in each state, and how often a pair of each state is followed by one of each other."""
    first = np.zeros(states)
    moves = np.zeros(states * states)
    for codes, patterns in zip(chunks, sample, strict=True):
        _, pattern_of_pair = _patterns(codes)
        path = patterns.state[pattern_of_pair].astype(np.int64)
        first[path[0]] += 1
        moves += np.bincount(path[:-1] * states + path[1:], minlength=states * states)
    return first, moves.reshape(states, states)


def _smoothed(counts: np.ndarray) -> np.ndarray:
    """Frequencies along the last axis, mixed with a little of the uniform distribution."""
    states = counts.shape[-1]
    seen = counts.sum(axis=-1, keepdims=True)
    return np.where(seen > 0, SMOOTHING / states + (1 - SMOOTHING) * counts / np.maximum(seen, 1), 1 / states)
