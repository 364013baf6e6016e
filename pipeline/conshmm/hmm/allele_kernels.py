"""The best state at each base under each of the four alleles. Only the base's own emission depends on the allele."""

from typing import Any, NamedTuple

import numpy as np

from conatlas.data.alleles import UNKNOWN_BASE
from conatlas.pipeline.conshmm.alignment.observations import CODES, UNCOVERED, UNMATCHED, Columns
from conatlas.pipeline.conshmm.hmm.kernels import (
    AHEAD,
    BATCH,
    FLOOR,
    INITIAL,
    REAL,
    Batch,
    Lanes,
    Tables,
    best_state,
    emission,
    fill_batch,
    inlined,
    kernel,
    predict,
    repeats,
    scaled,
    step,
    within,
)
from conatlas.pipeline.conshmm.hmm.vectors import (
    add_rows,
    largest,
    list_at_least,
    load,
    prefetch,
    rough_log2,
    store,
    total,
)

SAFE = 1e-250  # a product above this has lost no digit that could change the best state
LOG_SAFE = np.log2(SAFE) + 1
LOG_ZERO = -2000.0  # far below that of any double
CLEAR_LEAD = 0.1  # more than the error of `rough_log2`
# Rows of the scratch array. `predict` uses the one after its input. BEFORE and AFTER are the forward and backward
# messages. The last two are logarithms: of the emission if no species matched,
# and of BEFORE x that emission x AFTER.
SCRATCH_ROWS = 6
FILTERED, _, BEFORE, AFTER, LOG_UNMATCHED, LOG_POSTERIOR = range(SCRATCH_ROWS)
NO_STATE = 0


class Logarithms(NamedTuple):
    """For finding the best state under an allele that few species have, without multiplying out its emission."""

    by_code: np.ndarray  # log2 of the emissions; for a code with a match, less that of the code without
    held: np.ndarray  # the codes that LOG_UNMATCHED was last made of


def logarithms_by_code(emissions: np.ndarray) -> np.ndarray:
    """`Logarithms.by_code`, from `Tables.emissions`."""
    logs = np.log2(emissions, out=np.full_like(emissions, LOG_ZERO), where=emissions > 0)
    by_group = logs.reshape(-1, CODES, emissions.shape[1])
    has_match = np.arange(CODES) != UNMATCHED
    by_group[:, has_match] -= by_group[:, UNMATCHED[has_match]]
    return logs


@step
def _advance(
    lanes: Lanes, tables: Tables, scratch: np.ndarray, message: int, emitted: np.ndarray, listed: np.ndarray
) -> bool:
    """Take a row of `scratch` past one base. Returns whether the chain had to start afresh there."""
    store(scratch, FILTERED, load(lanes, scratch, message) * load(lanes, emitted, 0))
    probability = total(load(lanes, scratch, FILTERED))
    starts_afresh = probability < FLOOR
    if starts_afresh:
        store(scratch, FILTERED, load(lanes, emitted, 0))
        probability = total(load(lanes, emitted, 0))
    store(scratch, FILTERED, load(lanes, scratch, FILTERED) * (1 / probability))
    store(scratch, message, predict(lanes, tables, scratch, FILTERED, listed))
    return starts_afresh


@step
def _weigh_unmatched(
    lanes: Lanes, logs: Logarithms, column: np.ndarray, scratch: np.ndarray, listed: np.ndarray
) -> None:
    """Fill LOG_POSTERIOR. LOG_UNMATCHED changes only where other species align than at the last base."""
    has_changed = False
    for group in range(len(column)):
        code = UNMATCHED[column[group]]
        has_changed |= code != logs.held[group]
        logs.held[group] = code
        listed[group] = CODES * group + code
    if has_changed:
        first = load(lanes, logs.by_code, listed[0])
        store(scratch, LOG_UNMATCHED, add_rows(first, logs.by_code, listed[1:], len(column) - 1))
    weights = load(lanes, scratch, BEFORE) * load(lanes, scratch, AFTER)
    store(scratch, LOG_POSTERIOR, rough_log2(weights) + load(lanes, scratch, LOG_UNMATCHED))


@step
def _clear_winner(lanes: Lanes, logs: Logarithms, column: np.ndarray, scratch: np.ndarray, listed: np.ndarray) -> int:
    """The state that `_winner` would give for this column, or NO_STATE if rough logarithms leave any doubt."""
    with_match = 0
    for group in range(len(column)):
        code = column[group]
        listed[np.uint64(with_match)] = CODES * group + code
        with_match += code != UNMATCHED[code]
    log_posterior = add_rows(load(lanes, scratch, LOG_POSTERIOR), logs.by_code, listed, with_match)
    peak = largest(log_posterior)
    if list_at_least(listed, log_posterior, peak - CLEAR_LEAD) > 1 or peak < LOG_SAFE:
        return NO_STATE
    return listed[0] + 1


@inlined
def _winner(lanes: Lanes, tables: Tables, emitted: Any, scratch: np.ndarray, listed: np.ndarray) -> int:
    """argmax of BEFORE x emitted x AFTER."""
    posterior = load(lanes, scratch, BEFORE) * load(lanes, scratch, AFTER) * emitted
    peak = largest(posterior)
    if peak >= SAFE:
        list_at_least(listed, posterior, peak)
        return listed[0] + 1
    # As decoding would: a side that rules the base out says nothing of it.
    relative = scaled(lanes, tables, emitted, largest(emitted))
    joint = load(lanes, scratch, BEFORE) * relative
    joint = relative if total(joint) < FLOOR else joint * (1 / total(joint))
    posterior = joint * load(lanes, scratch, AFTER)
    return best_state(joint if largest(posterior) < FLOOR else posterior, listed)


@step
def _choose(
    lanes: Lanes,
    tables: Tables,
    logs: Logarithms,
    columns: Columns,
    at: int,
    scratch: np.ndarray,
    ref_emitted: np.ndarray,
    listed: np.ndarray,
    best: np.ndarray,
) -> None:
    """The best state under each allele."""
    ref = columns.ref[at]
    present = columns.present[at]
    # The last row of `best` is for the reference's own base.
    ref_state = _winner(lanes, tables, load(lanes, ref_emitted, 0), scratch, listed)
    best[UNKNOWN_BASE, at] = ref_state
    # Alleles that no species has all give the same observation.
    unmatched_state = ref_state if ref < UNKNOWN_BASE and not (present >> ref) & 1 else NO_STATE
    _weigh_unmatched(lanes, logs, columns.observed[at], scratch, listed)
    for allele in range(UNKNOWN_BASE):
        absent = not (present >> allele) & 1
        if allele == ref:
            state = ref_state
        elif absent and unmatched_state != NO_STATE:
            state = unmatched_state
        else:
            column = columns.by_allele[at, :, allele]
            state = _clear_winner(lanes, logs, column, scratch, listed)
            if state == NO_STATE:
                state = _winner(lanes, tables, emission(lanes, tables, column, listed), scratch, listed)
        best[allele, at] = state
        if absent:
            unmatched_state = state


@inlined
def _copied(columns: Columns, at: int, source: int, best: np.ndarray) -> bool:
    """Given the same messages and column as `source`: take its states, if no species has a base at either."""
    same = (
        columns.ref[at] < UNKNOWN_BASE
        and columns.ref[source] < UNKNOWN_BASE
        and not columns.present[at] | columns.present[source]
    )
    if same:
        for allele in range(UNKNOWN_BASE + 1):
            best[allele, at] = best[UNKNOWN_BASE, source]
    return same


@kernel
def exact(
    lanes: Lanes,
    tables: Tables,
    reverse: Tables,
    logs: Logarithms,
    columns: Columns,
    predictions: np.ndarray,
    prediction_row: np.ndarray,
    starts_afresh: np.ndarray,
    batch: Batch,
    scratch: np.ndarray,
    listed: np.ndarray,
    best: np.ndarray,
) -> None:
    """Fill `best` with the messages of the whole chunk: a pass forward, which keeps them, then one backward.

    In a run of one column they soon stop changing, and are then reused: `prediction_row` is each base's row of
    `predictions`.
    """
    codes = columns.observed
    rows = 0
    batch_end = 0
    emitted = batch.emitted[0]
    steady = False
    store(scratch, BEFORE, load(lanes, tables.by_state, INITIAL))
    for at in range(len(codes)):
        is_repeat = at > 0 and repeats(codes, at)
        if is_repeat and steady:
            prediction_row[at] = prediction_row[at - 1]
            starts_afresh[at] = starts_afresh[at - 1]
            continue
        if not is_repeat:
            if at >= batch_end:
                batch_end = fill_batch(lanes, tables, codes, at, 1, batch, listed)
            emitted = batch.emitted[at % BATCH]
        store(predictions, rows, load(lanes, scratch, BEFORE))
        prediction_row[at] = rows
        starts_afresh[at] = _advance(lanes, tables, scratch, BEFORE, emitted, listed)
        steady = is_repeat and within(load(lanes, scratch, BEFORE), load(lanes, predictions, rows), 0.0)
        rows += 1

    store(scratch, AFTER, load(lanes, tables.by_state, REAL))
    steady = False
    batch_end = len(codes)
    for at in range(len(codes) - 1, -1, -1):
        prefetch(lanes, predictions, max(prediction_row[at] - AHEAD, 0))
        is_repeat = at < len(codes) - 1 and repeats(codes, at + 1)
        if not is_repeat:
            if at <= batch_end:
                batch_end = fill_batch(lanes, tables, codes, at, -1, batch, listed)
            emitted = batch.emitted[at % BATCH]
        is_repeat = is_repeat and starts_afresh[at] == starts_afresh[at + 1]
        steady = steady and is_repeat
        same = steady and prediction_row[at] == prediction_row[at + 1]
        if columns.ref[at] != UNCOVERED and not (same and _copied(columns, at, at + 1, best)):
            store(scratch, BEFORE, load(lanes, predictions, prediction_row[at]))
            _choose(lanes, tables, logs, columns, at, scratch, emitted, listed, best)
        if not steady:
            store(scratch, BEFORE, load(lanes, scratch, AFTER))
            _advance(lanes, reverse, scratch, AFTER, emitted, listed)
            if starts_afresh[at]:
                store(scratch, AFTER, load(lanes, tables.by_state, REAL))
            steady = is_repeat and within(load(lanes, scratch, AFTER), load(lanes, scratch, BEFORE), 0.0)


@kernel
def windowed(
    lanes: Lanes,
    tables: Tables,
    reverse: Tables,
    logs: Logarithms,
    columns: Columns,
    flank: int,
    ring: np.ndarray,
    held: np.ndarray,
    scratch: np.ndarray,
    listed: np.ndarray,
    best: np.ndarray,
) -> None:
    """Fill `best` with the messages of `flank` bases a side. `held` says whose emission each row of `ring` holds."""
    codes = columns.observed
    run = 0
    wrap = len(held) - 1
    for last in range(len(codes)):
        run = run + 1 if last > 0 and repeats(codes, last) else 0
        at = last - flank
        if at < flank or columns.ref[at] == UNCOVERED or (run > 2 * flank and _copied(columns, at, at - 1, best)):
            continue
        for other in range(at - flank, last + 1):
            if held[other & wrap] != other:
                emitted = emission(lanes, tables, codes[other], listed)
                store(ring, other & wrap, scaled(lanes, tables, emitted, largest(emitted)))
                held[other & wrap] = other
        store(scratch, BEFORE, load(lanes, tables.by_state, INITIAL))
        store(scratch, AFTER, load(lanes, tables.by_state, REAL))
        for distance in range(flank, 0, -1):
            _advance(lanes, tables, scratch, BEFORE, ring[(at - distance) & wrap], listed)
            _advance(lanes, reverse, scratch, AFTER, ring[(at + distance) & wrap], listed)
        _choose(lanes, tables, logs, columns, at, scratch, ring[at & wrap], listed, best)
