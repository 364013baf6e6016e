"""Forward filtering and backward smoothing, in doubles, skipping only what provably does not matter.

A row of numbers, one for each state, is a vector of `vectors.py`, and `lanes` carries its length. `words` is scratch
space with a bit for each state, in which a kernel marks the states that it must visit.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from conatlas.pipeline.conshmm.alignment.observations import CODES
from conatlas.pipeline.conshmm.hmm.vectors import (
    LANE,
    add_scaled,
    largest,
    load,
    lowest_bit,
    mark_at_least,
    only_below,
    store,
    total,
)

FLOOR = 1e-300  # ChromHMM's: where every state's emission is below it, the base says nothing
LIGHT = 1e-16  # a state of less weight is light
TOLERANCE = 1e-7
LEAST_SCALE = 1e-8  # a running product of probabilities is moved into the logarithm below this
Lanes = tuple[int, ...]
# No allocation, hence no reference counting; and no lock, so that threads can weight the work.
kernel = njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
inlined = njit(inline="always")


class Tables(NamedTuple):
    """A model, with each row padded to a whole number of lanes."""

    emissions: np.ndarray  # a row for each code of each group of species
    leaving: np.ndarray  # row i: P(i to j), with 0 for j = i
    arriving: np.ndarray  # row j: P(i to j)
    by_state: np.ndarray  # the four rows below


# P(first state), P(i to i), the greatest P(i to j) from another state, and 1 for each state that is not padding.
INITIAL, STAY, LIKELIEST_ENTRY, REAL = range(4)


@inlined
def word_count(lanes: Lanes) -> int:
    """How many 64-bit words have a bit for each state."""
    return (LANE * len(lanes) + 63) // 64


@inlined
def repeats(codes: np.ndarray, at: int) -> bool:
    """Whether the column at `at` equals the one before it."""
    differences = 0
    for group in range(codes.shape[1]):
        differences |= codes[at, group] ^ codes[at - 1, group]
    return differences == 0


@inlined
def predict(lanes: Lanes, tables: Tables, alpha: np.ndarray, at: int, words: np.ndarray) -> Any:
    """alpha[at] x transitions. It uses alpha[at + 1] as scratch.

    Moves out of light states are skipped. Where that could change an element by more than TOLERANCE of itself,
    the element is computed in full. Later steps cannot magnify an error that is relative in every element.
    """
    weights = load(lanes, alpha, at)
    predicted = weights * load(lanes, tables.by_state, STAY)
    mark_at_least(words, weights, LIGHT)
    for word in range(word_count(lanes)):
        bits = words[word]
        while bits:
            state = 64 * word + lowest_bit(bits)
            predicted = add_scaled(predicted, load(lanes, tables.leaving, state), alpha[at, state])
            bits &= bits - 1
    most_skipped = load(lanes, tables.by_state, LIKELIEST_ENTRY) * (total(only_below(weights, LIGHT)) / TOLERANCE)
    mark_at_least(words, add_scaled(most_skipped, predicted, -1.0), FLOOR)
    store(alpha, at + 1, predicted)
    for word in range(word_count(lanes)):
        bits = words[word]
        while bits:
            state = 64 * word + lowest_bit(bits)
            alpha[at + 1, state] = total(weights * load(lanes, tables.arriving, state))
            bits &= bits - 1
    return load(lanes, alpha, at + 1)


@inlined
def within(first: Any, second: Any, limit: float) -> bool:
    """Whether no element of two vectors differs by more than the limit."""
    return max(largest(add_scaled(first, second, -1.0)), largest(add_scaled(second, first, -1.0))) <= limit


@kernel
def forward(
    lanes: Lanes, tables: Tables, codes: np.ndarray, alpha: np.ndarray, words: np.ndarray, steady: np.ndarray
) -> float:
    """Fill alpha[t] with P(state at t | bases up to t). Returns the log-likelihood.

    In a run of one column, alpha soon stops changing, to the last bit. From there it is copied, and `steady` is set.
    """
    emitted = load(lanes, tables.by_state, REAL)
    log_peak = 0.0
    log_likelihood = 0.0
    scale = 1.0
    probability = 1.0
    for at in range(len(codes)):
        is_repeat = at > 0 and repeats(codes, at)
        if not is_repeat:
            emitted = load(lanes, tables.emissions, codes[at, 0])
            for group in range(1, codes.shape[1]):
                emitted = emitted * load(lanes, tables.emissions, CODES * group + codes[at, group])
            peak = largest(emitted)
            emitted = emitted * (1 / peak) if peak >= FLOOR else load(lanes, tables.by_state, REAL)
            log_peak = math.log(max(peak, FLOOR))
        if is_repeat and steady[at - 1]:
            store(alpha, at, load(lanes, alpha, at - 1))
            steady[at] = True
        else:
            predicted = predict(lanes, tables, alpha, at - 1, words) if at else load(lanes, tables.by_state, INITIAL)
            joint = predicted * emitted
            probability = total(joint)
            # Where no state that can be reached can emit the base, the chain starts afresh.
            filtered = emitted * (1 / total(emitted)) if probability < FLOOR else joint * (1 / probability)
            probability = max(probability, FLOOR)
            store(alpha, at, filtered)
            steady[at] = is_repeat and within(filtered, load(lanes, alpha, at - 1), 0.0)
        log_likelihood += log_peak
        if scale * probability < LEAST_SCALE:
            log_likelihood += math.log(scale) + math.log(probability)
            scale = 1.0
        else:
            scale *= probability
    return log_likelihood + math.log(scale)


@inlined
def _smooth(
    lanes: Lanes,
    tables: Tables,
    alpha: np.ndarray,
    at: int,
    least: float,
    words: np.ndarray,
    moves: np.ndarray,
    steps: int,
) -> Any:
    """The posterior at `at`, from that at `at + 1`. Each replaces its row of alpha. Moves count `steps` times.

    P(i now | j next, all bases) is proportional to alpha(i) x P(i to j), which needs no emission. Leaving out the
    next states whose posterior is below `least` loses no more than their mass.
    """
    filtered = load(lanes, alpha, at)
    posterior = filtered * 0.0
    mark_at_least(words, load(lanes, alpha, at + 1), least)
    for word in range(word_count(lanes)):
        bits = words[word]
        while bits:
            state = 64 * word + lowest_bit(bits)
            sources = filtered * load(lanes, tables.arriving, state)
            reach = total(sources)
            if reach < FLOOR:
                posterior = add_scaled(posterior, filtered, alpha[at + 1, state])
            else:
                weight = alpha[at + 1, state] / reach
                posterior = add_scaled(posterior, sources, weight)
                if len(moves):
                    store(moves, state, add_scaled(load(lanes, moves, state), sources, weight * steps))
            bits &= bits - 1
    store(alpha, at, posterior)
    return posterior


@kernel
def best_states(
    lanes: Lanes,
    tables: Tables,
    alpha: np.ndarray,
    least: float,
    words: np.ndarray,
    steady: np.ndarray,
    best: np.ndarray,
) -> None:
    """After `forward`: the state of highest posterior at each base, from 1. Ties go to the lowest."""
    posterior = load(lanes, alpha, len(best) - 1)
    settled = False
    for at in range(len(best) - 1, -1, -1):
        if settled:
            # The same step again, which last changed the posterior by no more than is dropped anyway.
            best[at] = best[at + 1]
            settled = steady[at]
            store(alpha, at, posterior)
            continue
        if at < len(best) - 1:
            posterior = _smooth(lanes, tables, alpha, at, least, words, alpha[:0], 1)
            settled = steady[at] and within(posterior, load(lanes, alpha, at + 1), least)
        mark_at_least(words, posterior, largest(posterior))
        for word in range(word_count(lanes) - 1, -1, -1):
            if words[word]:
                best[at] = 64 * word + lowest_bit(words[word]) + 1


@kernel
def tally(
    lanes: Lanes,
    tables: Tables,
    codes: np.ndarray,
    alpha: np.ndarray,
    least: float,
    words: np.ndarray,
    steady: np.ndarray,
    moves: np.ndarray,
    emitted: np.ndarray,
) -> None:
    """After `forward`: add the expected moves (a row per destination) and the expected count of each code."""
    at = len(codes) - 1
    settled = False
    # The posteriors of a run of one column are summed, and added to its codes at once.
    run_total = posterior = load(lanes, alpha, at)
    while True:
        if at == 0 or not repeats(codes, at):
            for group in range(codes.shape[1]):
                row = CODES * group + codes[at, group]
                store(emitted, row, load(lanes, emitted, row) + run_total)
            run_total = run_total * 0.0
        if at == 0:
            return
        steps = 1
        if settled:
            while steady[at - steps]:
                steps += 1
            store(alpha, at - steps + 1, posterior)
        at -= steps
        posterior = _smooth(lanes, tables, alpha, at, least, words, moves, steps)
        settled = steady[at] and within(posterior, load(lanes, alpha, at + 1), least)
        run_total = add_scaled(run_total, posterior, steps)
