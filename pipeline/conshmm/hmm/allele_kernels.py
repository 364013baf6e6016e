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
    weigh,
    within,
)
from conatlas.pipeline.conshmm.hmm.vectors import (
    add_rows,
    count_at_least,
    first_at_least,
    largest,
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
# Rows of the scratch array. BEFORE and AFTER are the forward and backward messages.
SCRATCH_ROWS = 3
FILTERED, BEFORE, AFTER = range(SCRATCH_ROWS)
# Rows of `Logarithms.sums`: of the emission if no species matched, and of BEFORE x that emission x AFTER.
SUM_ROWS = 2
LOG_UNMATCHED, LOG_POSTERIOR = range(SUM_ROWS)
NO_STATE = 0


class Logarithms(NamedTuple):
    """For finding the best state under an allele that few species have, without multiplying out its emission."""

    by_code: np.ndarray  # log2 of the emissions; for a code with a match, less that of the code without
    sums: np.ndarray  # SUM_ROWS rows. Like `by_code`, they are singles.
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
    lanes: Lanes, tables: Tables, scratch: np.ndarray, message: int, emitted: np.ndarray, run: int, listed: np.ndarray
) -> bool:
    """Take a row of `scratch` past one base. Returns whether the chain had to start afresh there."""
    probability = weigh(lanes, scratch[message], emitted, scratch[FILTERED])
    predict(lanes, tables, scratch[FILTERED], scratch[message], run, listed)
    return probability < FLOOR


@step
def _sum_unmatched(lanes: Lanes, logs: Logarithms, column: np.ndarray, listed: np.ndarray) -> None:
    """Fill LOG_UNMATCHED. It changes only where other species align than at the last base."""
    has_changed = False
    for group in range(len(column)):
        code = UNMATCHED[column[group]]
        has_changed |= code != logs.held[group]
        logs.held[group] = code
    if has_changed:
        for group in range(len(column)):
            listed[group] = CODES * group + logs.held[group]
        first = load(lanes, logs.by_code, listed[0])
        store(logs.sums, LOG_UNMATCHED, add_rows(first, logs.by_code, listed[1:], len(column) - 1))


@step
def _list_matches(logs: Logarithms, column: np.ndarray, listed: np.ndarray) -> int:
    """List the rows of `logs.by_code` of the groups in which some species matches. Returns how many."""
    count = 0
    for group in range(len(column)):
        code = column[group]
        listed[np.uint64(count)] = CODES * group + code
        count += code != logs.held[group]
    return count


@inlined
def _clear_winner(log_posterior: Any) -> int:
    """The state that `_winner` would give, or NO_STATE if these rough logarithms leave any doubt."""
    peak = largest(log_posterior)
    if count_at_least(log_posterior, peak - CLEAR_LEAD) > 1 or peak < LOG_SAFE:
        return NO_STATE
    return first_at_least(log_posterior, peak - CLEAR_LEAD) + 1


@inlined
def _winner(lanes: Lanes, tables: Tables, before: np.ndarray, after: np.ndarray, emitted: Any) -> int:
    """argmax of before x emitted x after."""
    posterior = load(lanes, before, 0) * load(lanes, after, 0) * emitted
    peak = largest(posterior)
    if peak >= SAFE:
        return first_at_least(posterior, peak) + 1
    # As decoding would: a side that rules the base out says nothing of it.
    relative = scaled(lanes, tables, emitted, largest(emitted))
    joint = load(lanes, before, 0) * relative
    joint = relative if total(joint) < FLOOR else joint * (1 / total(joint))
    posterior = joint * load(lanes, after, 0)
    return best_state(joint if largest(posterior) < FLOOR else posterior)


@step
def _choose(
    lanes: Lanes,
    tables: Tables,
    logs: Logarithms,
    columns: Columns,
    at: int,
    before: np.ndarray,
    after: np.ndarray,
    ref_emitted: np.ndarray,
    listed: np.ndarray,
    best: np.ndarray,
) -> None:
    """The best state under each allele, from the forward and backward messages."""
    ref = columns.ref[at]
    present = columns.present[at]
    # The last row of `best` is for the reference's own base.
    ref_state = _winner(lanes, tables, before, after, load(lanes, ref_emitted, 0))
    best[UNKNOWN_BASE, at] = ref_state
    # Alleles that no species has all give the same observation.
    unmatched_state = ref_state if ref < UNKNOWN_BASE and not (present >> ref) & 1 else NO_STATE
    _sum_unmatched(lanes, logs, columns.observed[at], listed)
    log_weights = rough_log2(load(lanes, before, 0) * load(lanes, after, 0))
    store(logs.sums, LOG_POSTERIOR, log_weights + load(lanes, logs.sums, LOG_UNMATCHED))
    for allele in range(UNKNOWN_BASE):
        absent = not (present >> allele) & 1
        if allele == ref:
            state = ref_state
        elif absent and unmatched_state != NO_STATE:
            state = unmatched_state
        else:
            column = columns.by_allele[at, :, allele]
            matches = 0 if absent else _list_matches(logs, column, listed)
            state = _clear_winner(add_rows(load(lanes, logs.sums, LOG_POSTERIOR), logs.by_code, listed, matches))
            if state == NO_STATE:
                state = _winner(lanes, tables, before, after, emission(lanes, tables, column, listed))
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
    kept: np.ndarray,
    kept_row: np.ndarray,
    starts_afresh: np.ndarray,
    batch: Batch,
    scratch: np.ndarray,
    listed: np.ndarray,
    best: np.ndarray,
) -> None:
    """Fill `best` with the messages of the whole chunk: a pass forward, which keeps them, then one backward.

    In a run of one column they soon stop changing, and are then reused. `kept_row` is the row of `kept` with a base's
    forward message, and the next has its emission.
    """
    codes = columns.observed
    row = -2
    run = 0
    batch_end = 0
    emitted = batch.emitted[0]
    steady = False
    store(scratch, BEFORE, load(lanes, tables.by_state, INITIAL))
    for at in range(len(codes)):
        is_repeat = at > 0 and repeats(codes, at)
        run = run + 1 if is_repeat else 0
        if is_repeat and steady:
            kept_row[at] = row
            starts_afresh[at] = starts_afresh[at - 1]
            continue
        if not is_repeat:
            if at >= batch_end:
                batch_end = fill_batch(lanes, tables, codes, at, batch, listed)
            emitted = batch.emitted[at % BATCH]
        row += 2
        kept_row[at] = row
        store(kept, row, load(lanes, scratch, BEFORE))
        prefetch(lanes, kept, row + 2 * AHEAD)
        starts_afresh[at] = _advance(lanes, tables, scratch, BEFORE, emitted, run, listed)
        store(kept, row + 1, load(lanes, emitted, 0))
        prefetch(lanes, kept, row + 2 * AHEAD + 1)
        steady = is_repeat and within(load(lanes, scratch, BEFORE), load(lanes, kept, row), 0.0)

    store(scratch, AFTER, load(lanes, tables.by_state, REAL))
    steady = False
    for at in range(len(codes) - 1, -1, -1):
        row = kept_row[at]
        prefetch(lanes, kept, row - 2 * AHEAD)
        emitted = kept[row + 1]
        is_repeat = at < len(codes) - 1 and repeats(codes, at + 1) and starts_afresh[at] == starts_afresh[at + 1]
        run = run + 1 if is_repeat else 0
        steady = steady and is_repeat
        same = steady and row == kept_row[at + 1]
        if columns.ref[at] != UNCOVERED and not (same and _copied(columns, at, at + 1, best)):
            _choose(lanes, tables, logs, columns, at, kept[row], scratch[AFTER], emitted, listed, best)
        prefetch(lanes, kept, row - 2 * AHEAD + 1)
        if not steady:
            if is_repeat:
                store(scratch, BEFORE, load(lanes, scratch, AFTER))
            _advance(lanes, reverse, scratch, AFTER, emitted, run, listed)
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
            _advance(lanes, tables, scratch, BEFORE, ring[(at - distance) & wrap], run=0, listed=listed)
            _advance(lanes, reverse, scratch, AFTER, ring[(at + distance) & wrap], run=0, listed=listed)
        _choose(lanes, tables, logs, columns, at, scratch[BEFORE], scratch[AFTER], ring[at & wrap], listed, best)
