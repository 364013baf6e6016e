"""Forward filtering and backward smoothing, skipping only what provably does not matter.

A row of numbers, one for each state, is a vector of `vectors.py`, and `lanes` carries its length. `listed` is scratch
space, in which a kernel lists the states or the rows that it must visit.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from conatlas.pipeline.conshmm.alignment.observations import CODES
from conatlas.pipeline.conshmm.hmm.vectors import (
    add_scaled,
    add_scaled_rows,
    as_doubles,
    as_singles,
    at_least,
    dot,
    first_at_least,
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
HEAVY = 1e-5  # a state of this weight or more is heavy
LIGHT = 1e-20  # and one of less is light
LEAST_SINGLE_MOVE = 1e-15  # times LIGHT, still a normal single
LEAST_SINGLE = 1e-30  # likewise, with room to spare. Subnormal numbers are slow.
TOLERANCE = 1e-7
LONG_RUN = 8  # bases
AHEAD = 3  # rows, that are fetched before they are needed
# Each kind of step is taken for so many bases together, so that its code and its table have their turn in the caches.
BATCH = 64
GAPS, ALIGNING = range(2)  # groups in which no species aligns, and the others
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
    leaving_singles: np.ndarray  # the same, with 0 for moves below LEAST_SINGLE_MOVE
    arriving: np.ndarray  # row j: P(i to j)
    by_state: np.ndarray  # the three rows below
    least_safe: np.ndarray  # one row of singles: the most that `predict` could miss of a state's weight, over TOLERANCE


# P(first state), P(i to i), and 1 for each state that is not padding.
INITIAL, STAY, REAL = range(3)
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
    """The emissions of some consecutive bases, a row for each."""

    emitted: np.ndarray  # divided by their peak
    peaks: np.ndarray
    of_gaps: np.ndarray  # one row: the emission of the groups in which no species aligns, which seldom change


@inlined
def scaled(lanes: Lanes, tables: Tables, emitted: Any, peak: float) -> Any:
    """Emissions over the largest of them, or all 1 if the base says nothing."""
    return emitted * (1 / peak) if peak >= FLOOR else load(lanes, tables.by_state, REAL)


@inlined
def _gaps_differ(codes: np.ndarray, at: int) -> bool:
    """Whether the groups in which no species aligns are other than at the base before."""
    differences = 0
    for group in range(codes.shape[1]):
        differences |= (codes[at, group] == 0) ^ (codes[at - 1, group] == 0)
    return differences != 0


@inlined
def _list_groups(column: np.ndarray, listed: np.ndarray, kind: int) -> int:
    """List the rows of the emissions for a column's groups of one kind, GAPS or ALIGNING. Returns how many."""
    count = 0
    for group in range(len(column)):
        listed[np.uint64(count)] = CODES * group + column[group]
        count += min(column[group], ALIGNING) == kind
    return count


@step
def fill_batch(lanes: Lanes, tables: Tables, codes: np.ndarray, first: int, batch: Batch, listed: np.ndarray) -> int:
    """Fill it with BATCH bases from `first` on, leaving out those that repeat the one before. Returns the next base."""
    after = min(first + BATCH, len(codes))
    for at in range(first, after):
        if at > first and repeats(codes, at):
            continue
        if at == first or _gaps_differ(codes, at):
            count = _list_groups(codes[at], listed, GAPS)
            store(batch.of_gaps, 0, multiply_rows(load(lanes, tables.by_state, REAL), tables.emissions, listed, count))
        count = _list_groups(codes[at], listed, ALIGNING)
        row = at - first
        store(batch.emitted, row, multiply_rows(load(lanes, batch.of_gaps, 0), tables.emissions, listed, count))
        peak = largest(load(lanes, batch.emitted, row))
        store(batch.emitted, row, scaled(lanes, tables, load(lanes, batch.emitted, row), peak))
        batch.peaks[row] = max(peak, FLOOR)
    return after


@inlined
def best_state(weights: Any) -> int:
    """The state of greatest weight, from 1. Ties go to the lowest."""
    return first_at_least(weights, largest(weights)) + 1


@inlined
def repeats(codes: np.ndarray, at: int) -> bool:
    """Whether the column at `at` equals the one before it."""
    differences = 0
    for group in range(codes.shape[1]):
        differences |= codes[at, group] ^ codes[at - 1, group]
    return differences == 0


@step
def predict(
    lanes: Lanes, tables: Tables, weights: np.ndarray, predicted: np.ndarray, run: int, listed: np.ndarray
) -> None:
    """predicted = weights x transitions.

    Moves out of heavy states are summed in doubles, those out of light ones skipped, and the rest summed in singles.
    Where skipping could change an element by more than TOLERANCE of itself, the element is computed in full. Later
    steps cannot magnify an error that is relative in every element.

    `run` counts the bases before that had the same column. A long run takes no singles, whose rounding would keep the
    weights from settling.
    """
    # In units of LIGHT. Unscaled, LLVM would compare the doubles instead, which takes twice as long.
    rough = as_singles(at_least(load(lanes, weights, 0), LEAST_SINGLE)) * (1 / LIGHT)
    least_heavy = HEAVY / LIGHT if run < LONG_RUN else 1.0
    middling = list_at_least(listed, only_below(rough, least_heavy), 1.0)
    heavy = list_at_least(listed[middling:], rough, least_heavy)

    from_middling = add_scaled_rows(rough * 0.0, tables.leaving_singles, listed, middling, weights)
    sums = as_doubles(from_middling) + load(lanes, weights, 0) * load(lanes, tables.by_state, STAY)
    store(predicted, 0, add_scaled_rows(sums, tables.leaving, listed[middling:], heavy, weights))

    shortfall = add_scaled(load(lanes, tables.least_safe, 0), as_singles(load(lanes, predicted, 0)), -1.0)
    for state in listed[: list_at_least(listed, shortfall, LEAST_SINGLE)]:
        predicted[state] = dot(load(lanes, weights, 0), load(lanes, tables.arriving, state))


@step
def weigh(lanes: Lanes, predicted: np.ndarray, emitted: np.ndarray, filtered: np.ndarray) -> float:
    """filtered = predicted x emitted, over its sum, which is returned.

    If that is below FLOOR, no state that can be reached can emit the base, and the chain starts afresh.
    """
    joint = load(lanes, predicted, 0) * load(lanes, emitted, 0)
    probability = total(joint)
    if probability < FLOOR:
        store(filtered, 0, load(lanes, emitted, 0) * (1 / total(load(lanes, emitted, 0))))
    else:
        store(filtered, 0, joint * (1 / probability))
    return probability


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
    likelihoods: np.ndarray,
) -> None:
    """Fill alpha[t] with P(state at t | bases up to t), and likelihoods[t] with factors of P(base t | those before).

    In a run of one column, alpha soon stops changing, to the last bit. From there it is copied, and `steady` is set.
    """
    batch_start = batch_end = 0
    row = 0  # of the batch
    run = 0
    probability = 1.0
    for at in range(len(codes)):
        is_repeat = at > 0 and repeats(codes, at)
        run = run + 1 if is_repeat else 0
        if not is_repeat:
            if at >= batch_end:
                batch_start = at
                batch_end = fill_batch(lanes, tables, codes, at, batch, listed)
            row = at - batch_start
        if is_repeat and steady[at - 1]:
            store(alpha, at, load(lanes, alpha, at - 1))
            steady[at] = True
        else:
            prefetch(lanes, alpha, at + AHEAD)
            if at:
                predict(lanes, tables, alpha[at - 1], alpha[at], run, listed)
            else:
                store(alpha, at, load(lanes, tables.by_state, INITIAL))
            probability = max(weigh(lanes, alpha[at], batch.emitted[row], alpha[at]), FLOOR)
            steady[at] = is_repeat and within(load(lanes, alpha, at), load(lanes, alpha, at - 1), 0.0)
        likelihoods[at, 0] = batch.peaks[row]
        likelihoods[at, 1] = probability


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
    prefetch(lanes, alpha, at - AHEAD)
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
    prefetch(lanes, alpha, at - AHEAD)
    count = list_at_least(listed, load(lanes, scratch, POSTERIOR), least)
    unreached = 0.0
    for state in listed[:count]:
        reach = dot(load(lanes, alpha, at), load(lanes, tables.arriving, state))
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
    best[last] = best_state(load(lanes, alpha, last))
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
        best[at] = best_state(load(lanes, scratch, POSTERIOR))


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
