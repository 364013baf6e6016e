"""Forward filtering and backward smoothing, in doubles, skipping only what provably does not matter."""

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
LIGHT, TOLERANCE = 1e-16, 1e-7
Lanes = tuple[int, ...]
# No allocation, hence no reference counting; and no lock, so that threads can share the work.
kernel = njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
inlined = njit(inline="always")


class Tables(NamedTuple):
    """A model, with each row padded to a whole number of lanes."""

    emissions: np.ndarray  # a row for each code of each group of species
    leaving: np.ndarray  # row i: P(i to j), with 0 for j = i
    arriving: np.ndarray  # row j: P(i to j)
    single: np.ndarray  # the rows below


INITIAL, STAY, LIKELIEST_ENTRY, REAL = range(4)


@inlined
def repeats(codes: np.ndarray, at: int) -> bool:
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
    predicted = weights * load(lanes, tables.single, STAY)
    mark_at_least(words, weights, LIGHT)
    for word in range((LANE * len(lanes) + 63) // 64):
        bits = words[word]
        while bits:
            state = 64 * word + lowest_bit(bits)
            predicted = add_scaled(predicted, load(lanes, tables.leaving, state), alpha[at, state])
            bits &= bits - 1
    doubt = load(lanes, tables.single, LIKELIEST_ENTRY) * (total(only_below(weights, LIGHT)) / TOLERANCE)
    mark_at_least(words, add_scaled(doubt, predicted, -1.0), FLOOR)
    store(alpha, at + 1, predicted)
    for word in range((LANE * len(lanes) + 63) // 64):
        bits = words[word]
        while bits:
            state = 64 * word + lowest_bit(bits)
            alpha[at + 1, state] = total(weights * load(lanes, tables.arriving, state))
            bits &= bits - 1
    return load(lanes, alpha, at + 1)


@inlined
def within(first: Any, second: Any, limit: float) -> bool:
    return max(largest(add_scaled(first, second, -1.0)), largest(add_scaled(second, first, -1.0))) <= limit


@kernel
def forward(
    lanes: Lanes, tables: Tables, codes: np.ndarray, alpha: np.ndarray, words: np.ndarray, steady: np.ndarray
) -> float:
    """Fill alpha[t] with P(state at t | bases up to t). Returns the log-likelihood.

    In a run of one column, alpha soon stops changing, to the last bit. From there it is copied, and `steady` is set.
    """
    emitted, log_peak = load(lanes, tables.single, REAL), 0.0
    log_likelihood, scale, chance = 0.0, 1.0, 1.0
    for at in range(len(codes)):
        again = at > 0 and repeats(codes, at)
        if not again:
            emitted = load(lanes, tables.emissions, codes[at, 0])
            for group in range(1, codes.shape[1]):
                emitted = emitted * load(lanes, tables.emissions, CODES * group + codes[at, group])
            peak = largest(emitted)
            emitted = emitted * (1 / peak) if peak >= FLOOR else load(lanes, tables.single, REAL)
            log_peak = math.log(max(peak, FLOOR))
        if again and steady[at - 1]:
            store(alpha, at, load(lanes, alpha, at - 1))
            steady[at] = True
        else:
            predicted = predict(lanes, tables, alpha, at - 1, words) if at else load(lanes, tables.single, INITIAL)
            joint = predicted * emitted
            chance = total(joint)
            # Where no state that can be reached can emit the base, the chain starts afresh.
            filtered = emitted * (1 / total(emitted)) if chance < FLOOR else joint * (1 / chance)
            chance = max(chance, FLOOR)
            store(alpha, at, filtered)
            steady[at] = again and within(filtered, load(lanes, alpha, at - 1), 0.0)
        log_likelihood += log_peak
        if scale * chance < 1e-8:
            log_likelihood += math.log(scale) + math.log(chance)
            scale = 1.0
        else:
            scale *= chance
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
    for word in range((LANE * len(lanes) + 63) // 64):
        bits = words[word]
        while bits:
            state = 64 * word + lowest_bit(bits)
            sources = filtered * load(lanes, tables.arriving, state)
            reach = total(sources)
            if reach < FLOOR:
                posterior = add_scaled(posterior, filtered, alpha[at + 1, state])
            else:
                share = alpha[at + 1, state] / reach
                posterior = add_scaled(posterior, sources, share)
                if len(moves):
                    store(moves, state, add_scaled(load(lanes, moves, state), sources, share * steps))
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
    posterior, settled = load(lanes, alpha, len(best) - 1), False
    for at in range(len(best) - 1, -1, -1):
        if settled:
            # The same step again, which last changed the posterior by no more than is dropped anyway.
            best[at], settled = best[at + 1], steady[at]
            store(alpha, at, posterior)
            continue
        if at < len(best) - 1:
            posterior = _smooth(lanes, tables, alpha, at, least, words, alpha[:0], 1)
            settled = steady[at] and within(posterior, load(lanes, alpha, at + 1), least)
        mark_at_least(words, posterior, largest(posterior))
        for word in range((LANE * len(lanes) + 63) // 64 - 1, -1, -1):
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
    at, settled = len(codes) - 1, False
    run = posterior = load(lanes, alpha, at)
    while True:
        if at == 0 or not repeats(codes, at):
            for group in range(codes.shape[1]):
                row = CODES * group + codes[at, group]
                store(emitted, row, load(lanes, emitted, row) + run)
            run = run * 0.0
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
        run = add_scaled(run, posterior, steps)
