"""Forward filtering and backward smoothing, in doubles, skipping only what provably does not matter.

A row of numbers, one for each state, is a vector of `vectors.py`, and `lanes` carries its length. `listed` is scratch
space, in which a kernel lists the states or the rows that it must visit.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from conatlas.pipeline.conshmm.alignment.observations import CODES
from conatlas.pipeline.conshmm.hmm.vectors import (
    add_scaled,
    add_scaled_rows,
    largest,
    list_at_least,
    load,
    multiply_rows,
    only_below,
    prefetch,
    store,
    total,
)

FLOOR = 1e-300  # ChromHMM's: where every state's emission is below it, the base says nothing
LIGHT = 1e-16  # a state of less weight is light
TOLERANCE = 1e-7
LEAST_SCALE = 1e-8  # a running product of probabilities is moved into the logarithm below this
AHEAD = 3  # rows, that are fetched before they are needed
BATCH = 64  # bases whose emissions are computed together, so that each table has its turn in the fastest cache
Lanes = tuple[int, ...]
# No allocation, hence no reference counting; and no lock, so that threads can weight the work.
kernel = njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
inlined = njit(inline="always")
# Inlined by LLVM, which takes far less time over it than numba does.
step = njit(error_model="numpy", _nrt=False, forceinline=True)


class Tables(NamedTuple):
    """A model, with each row padded to a whole number of lanes."""

    emissions: np.ndarray  # a row for each code of each group of species
    leaving: np.ndarray  # row i: P(i to j), with 0 for j = i
    arriving: np.ndarray  # row j: P(i to j)
    by_state: np.ndarray  # the four rows below


# P(first state), P(i to i), the greatest P(i to j) from another state, and 1 for each state that is not padding.
INITIAL, STAY, LIKELIEST_ENTRY, REAL = range(4)
# Rows of the scratch array of `best_states`.
SCRATCH_ROWS = 2
POSTERIOR, FACTORS = range(SCRATCH_ROWS)


@inlined
def emission(lanes: Lanes, tables: Tables, column: np.ndarray, listed: np.ndarray) -> Any:
    """P(a column's codes | state)."""
    for group in range(1, len(column)):
        listed[group - 1] = CODES * group + column[group]
    return multiply_rows(load(lanes, tables.emissions, column[0]), tables.emissions, listed, len(column) - 1)


class Batch(NamedTuple):
    """The emissions of some consecutive bases. That of base t is in row t % BATCH."""

    emitted: np.ndarray  # divided by their peak
    log_peaks: np.ndarray


@inlined
def scaled(lanes: Lanes, tables: Tables, emitted: Any, peak: float) -> Any:
    """Emissions over the largest of them, or all 1 if the base says nothing."""
    return emitted * (1 / peak) if peak >= FLOOR else load(lanes, tables.by_state, REAL)


@step
def fill_batch(
    lanes: Lanes, tables: Tables, codes: np.ndarray, first: int, direction: int, batch: Batch, listed: np.ndarray
) -> int:
    """Fill it from base `first` on, leaving out bases that repeat the one just passed. Returns the base after."""
    after = min(max(first + direction * BATCH, -1), len(codes))
    for at in range(first, after, direction):
        if at == first or not repeats(codes, max(at, at - direction)):
            emitted = emission(lanes, tables, codes[at], listed)
            peak = largest(emitted)
            store(batch.emitted, at % BATCH, scaled(lanes, tables, emitted, peak))
            batch.log_peaks[at % BATCH] = math.log(max(peak, FLOOR))
    return after


@inlined
def best_state(weights: Any, listed: np.ndarray) -> int:
    """The state of greatest weight, from 1. Ties go to the lowest."""
    list_at_least(listed, weights, largest(weights))
    return listed[0] + 1


@inlined
def repeats(codes: np.ndarray, at: int) -> bool:
    """Whether the column at `at` equals the one before it."""
    differences = 0
    for group in range(codes.shape[1]):
        differences |= codes[at, group] ^ codes[at - 1, group]
    return differences == 0


@inlined
def predict(lanes: Lanes, tables: Tables, alpha: np.ndarray, at: int, listed: np.ndarray) -> Any:
    """alpha[at] x transitions. It uses alpha[at + 1] as scratch.

    Moves out of light states are skipped. Where that could change an element by more than TOLERANCE of itself,
    the element is computed in full. Later steps cannot magnify an error that is relative in every element.
    """
    weights = load(lanes, alpha, at)
    light_weight = total(only_below(weights, LIGHT))
    heavy = list_at_least(listed, weights, LIGHT)
    predicted = add_scaled_rows(weights * load(lanes, tables.by_state, STAY), tables.leaving, listed, heavy, alpha[at])
    store(alpha, at + 1, predicted)
    most_skipped = load(lanes, tables.by_state, LIKELIEST_ENTRY) * (light_weight / TOLERANCE)
    for state in listed[: list_at_least(listed, add_scaled(most_skipped, predicted, -1.0), FLOOR)]:
        alpha[at + 1, state] = total(load(lanes, alpha, at) * load(lanes, tables.arriving, state))
    return load(lanes, alpha, at + 1)


@inlined
def within(first: Any, second: Any, limit: float) -> bool:
    """Whether no element of two vectors differs by more than the limit."""
    return max(largest(add_scaled(first, second, -1.0)), largest(add_scaled(second, first, -1.0))) <= limit


@kernel
def forward(
    lanes: Lanes,
    tables: Tables,
    codes: np.ndarray,
    alpha: np.ndarray,
    batch: Batch,
    listed: np.ndarray,
    steady: np.ndarray,
) -> float:
    """Fill alpha[t] with P(state at t | bases up to t). Returns the log-likelihood.

    In a run of one column, alpha soon stops changing, to the last bit. From there it is copied, and `steady` is set.
    """
    batch_end = 0
    row = 0  # of the batch
    log_likelihood = 0.0
    scale = 1.0
    probability = 1.0
    for at in range(len(codes)):
        is_repeat = at > 0 and repeats(codes, at)
        if not is_repeat:
            if at >= batch_end:
                batch_end = fill_batch(lanes, tables, codes, at, 1, batch, listed)
            row = at % BATCH
        if is_repeat and steady[at - 1]:
            store(alpha, at, load(lanes, alpha, at - 1))
            steady[at] = True
        else:
            predicted = predict(lanes, tables, alpha, at - 1, listed) if at else load(lanes, tables.by_state, INITIAL)
            emitted = load(lanes, batch.emitted, row)
            joint = predicted * emitted
            probability = total(joint)
            # Where no state that can be reached can emit the base, the chain starts afresh.
            filtered = emitted * (1 / total(emitted)) if probability < FLOOR else joint * (1 / probability)
            probability = max(probability, FLOOR)
            store(alpha, at, filtered)
            steady[at] = is_repeat and within(filtered, load(lanes, alpha, at - 1), 0.0)
        log_likelihood += batch.log_peaks[row]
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
    listed: np.ndarray,
    moves: np.ndarray,
    steps: int,
) -> Any:
    """The posterior at `at`, from that at `at + 1`. Each replaces its row of alpha. Moves count `steps` times.

    P(i now | j next, all bases) is proportional to alpha(i) x P(i to j), which needs no emission. Leaving out the
    next states whose posterior is below `least` loses no more than their mass.
    """
    prefetch(lanes, alpha, max(at - AHEAD, 0))
    filtered = load(lanes, alpha, at)
    posterior = filtered * 0.0
    for state in listed[: list_at_least(listed, load(lanes, alpha, at + 1), least)]:
        sources = filtered * load(lanes, tables.arriving, state)
        reach = total(sources)
        if reach < FLOOR:
            posterior = add_scaled(posterior, filtered, alpha[at + 1, state])
        else:
            weight = alpha[at + 1, state] / reach
            posterior = add_scaled(posterior, sources, weight)
            store(moves, state, add_scaled(load(lanes, moves, state), sources, weight * steps))
    store(alpha, at, posterior)
    return posterior


@inlined
def _step_back(
    lanes: Lanes, tables: Tables, alpha: np.ndarray, at: int, least: float, listed: np.ndarray, scratch: np.ndarray
) -> Any:
    """As `_smooth`, from the posterior in `scratch`. With no moves to count, alpha is multiplied in only once."""
    prefetch(lanes, alpha, max(at - AHEAD, 0))
    count = list_at_least(listed, load(lanes, scratch, POSTERIOR), least)
    unreached = 0.0
    for state in listed[:count]:
        reach = total(load(lanes, alpha, at) * load(lanes, tables.arriving, state))
        if reach < FLOOR:
            unreached += scratch[POSTERIOR, state]
            scratch[FACTORS, state] = 0.0
        else:
            scratch[FACTORS, state] = scratch[POSTERIOR, state] / reach
    everywhere = load(lanes, tables.by_state, REAL) * unreached
    return add_scaled_rows(everywhere, tables.arriving, listed, count, scratch[FACTORS]) * load(lanes, alpha, at)


@kernel
def best_states(
    lanes: Lanes,
    tables: Tables,
    alpha: np.ndarray,
    least: float,
    listed: np.ndarray,
    steady: np.ndarray,
    scratch: np.ndarray,
    best: np.ndarray,
) -> None:
    """After `forward`: the state of highest posterior at each base, from 1. Ties go to the lowest."""
    last = len(best) - 1
    store(scratch, POSTERIOR, load(lanes, alpha, last))
    best[last] = best_state(load(lanes, alpha, last), listed)
    settled = False
    for at in range(last - 1, -1, -1):
        if settled:
            # The same step again, which last changed the posterior by no more than is dropped anyway.
            best[at] = best[at + 1]
            settled = steady[at]
            continue
        posterior = _step_back(lanes, tables, alpha, at, least, listed, scratch)
        settled = steady[at] and within(posterior, load(lanes, scratch, POSTERIOR), least)
        store(scratch, POSTERIOR, posterior)
        best[at] = best_state(load(lanes, scratch, POSTERIOR), listed)


@kernel
def tally(
    lanes: Lanes,
    tables: Tables,
    codes: np.ndarray,
    alpha: np.ndarray,
    least: float,
    listed: np.ndarray,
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
        posterior = _smooth(lanes, tables, alpha, at, least, listed, moves, steps)
        settled = steady[at] and within(posterior, load(lanes, alpha, at + 1), least)
        run_total = add_scaled(run_total, posterior, steps)
