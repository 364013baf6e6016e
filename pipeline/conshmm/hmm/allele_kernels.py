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
ROUGH_ERROR = 0.087  # of `rough_log2`
# Rows of the scratch array. BEFORE and AFTER are the forward and backward messages of a window.
SCRATCH_ROWS = 3
FILTERED, BEFORE, AFTER = range(SCRATCH_ROWS)
# Rows of `Logarithms.sums`: of the emission if no species matched, and of BEFORE x that emission x AFTER.
SUM_ROWS = 2
LOG_UNMATCHED, LOG_POSTERIOR = range(SUM_ROWS)
NO_STATE = 0


class Logarithms(NamedTuple):
    """For finding the best state under an allele without multiplying out its emission."""

    by_code: np.ndarray  # log2 of the emissions; for a code with a match, less that of the code without
    clear_lead: float  # more than the error of the difference between two states
    sums: np.ndarray  # SUM_ROWS rows. Like `by_code`, they are singles.
    held: np.ndarray  # the codes that LOG_UNMATCHED was last made of
    aligning: np.ndarray  # begins with the groups in which some species aligned there


class Messages(NamedTuple):
    """Forward or backward ones. In a run of one column they soon stop changing, and its bases then share a row."""

    rows: np.ndarray
    row_of: np.ndarray  # each base


class Kept(NamedTuple):
    """What `keep_forward` leaves for `exact`."""

    before: Messages  # with a row more than there are bases
    emitted: np.ndarray  # a row for each base, filled only for the first of a run
    run: np.ndarray  # how many bases before each had the same column
    starts_afresh: np.ndarray  # whether the chain had to, at each base


def _log2_by_group(emissions: np.ndarray) -> np.ndarray:
    """Groups x codes x states."""
    logs = np.log2(emissions, out=np.full_like(emissions, LOG_ZERO), where=emissions > 0)
    return logs.reshape(-1, CODES, emissions.shape[1])


def logarithms_by_code(emissions: np.ndarray) -> np.ndarray:
    """`Logarithms.by_code`, from `Tables.emissions`."""
    by_group = _log2_by_group(emissions)
    has_match = np.arange(CODES) != UNMATCHED
    by_group[:, has_match] -= by_group[:, UNMATCHED[has_match]]
    return by_group.reshape(emissions.shape)


def clear_lead(emissions: np.ndarray) -> float:
    """`Logarithms.clear_lead`: ROUGH_ERROR, and the most that rounding to singles could add to it.

    Each of two states' sums takes two additions for each group, and a few more. No sum is further from 0 than `most`.
    """
    by_group = _log2_by_group(emissions)
    most = abs(by_group).max(axis=1).sum(axis=0).max() - LOG_ZERO
    roundings = 2 * (2 * len(by_group) + 4)
    return ROUGH_ERROR + float(roundings * most * np.finfo(np.float32).eps / 2)


@step
def _advance(
    lanes: Lanes,
    tables: Tables,
    message: np.ndarray,
    emitted: np.ndarray,
    advanced: np.ndarray,
    scratch: np.ndarray,
    run: int,
    listed: np.ndarray,
) -> bool:
    """Take a message past one base, into `advanced`. Returns whether the chain had to start afresh there."""
    probability = weigh(lanes, message, emitted, scratch[FILTERED])
    predict(lanes, tables, scratch[FILTERED], advanced, run, listed)
    return probability < FLOOR


@step
def _sum_unmatched(lanes: Lanes, logs: Logarithms, column: np.ndarray, listed: np.ndarray) -> int:
    """Fill LOG_UNMATCHED and `logs.aligning`, and return how many groups align.

    The sum changes only where other species align than at the last base.
    """
    has_changed = False
    aligning = 0
    for group in range(len(column)):
        code = UNMATCHED[column[group]]
        has_changed |= code != logs.held[group]
        logs.held[group] = code
        logs.aligning[np.uint64(aligning)] = group
        aligning += code != 0
    if has_changed:
        for group in range(len(column)):
            listed[group] = CODES * group + logs.held[group]
        first = load(lanes, logs.by_code, listed[0])
        store(logs.sums, LOG_UNMATCHED, add_rows(first, logs.by_code, listed[1:], len(column) - 1))
    return aligning


@step
def _list_matches(logs: Logarithms, column: np.ndarray, aligning: int, listed: np.ndarray) -> int:
    """List the rows of `logs.by_code` of the groups in which some species matches. Returns how many."""
    count = 0
    for group in logs.aligning[:aligning]:
        code = column[group]
        listed[np.uint64(count)] = CODES * group + code
        count += code != logs.held[group]
    return count


@inlined
def _clear_winner(log_posterior: Any, lead: float) -> int:
    """The state that `_winner` would give, or NO_STATE if these rough logarithms leave any doubt."""
    peak = largest(log_posterior)
    if count_at_least(log_posterior, peak - lead) > 1 or peak < LOG_SAFE:
        return NO_STATE
    return first_at_least(log_posterior, peak - lead) + 1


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
    listed: np.ndarray,
    best: np.ndarray,
) -> None:
    """The best state under each allele, from the forward and backward messages."""
    ref = columns.ref[at]
    present = columns.present[at]
    aligning = _sum_unmatched(lanes, logs, columns.observed[at], listed)
    log_weights = rough_log2(load(lanes, before, 0) * load(lanes, after, 0))
    store(logs.sums, LOG_POSTERIOR, log_weights + load(lanes, logs.sums, LOG_UNMATCHED))
    # Alleles that no species has all give the same observation.
    unmatched_state = NO_STATE
    # A reference base that is none of the four takes a fifth turn.
    for allele in range(max(UNKNOWN_BASE, ref + 1)):
        absent = allele < UNKNOWN_BASE and not (present >> allele) & 1
        if absent and unmatched_state != NO_STATE:
            best[allele, at] = unmatched_state
            continue
        column = columns.by_allele[at, :, allele] if allele < UNKNOWN_BASE else columns.observed[at]
        matches = 0 if absent else _list_matches(logs, column, aligning, listed)
        log_posterior = add_rows(load(lanes, logs.sums, LOG_POSTERIOR), logs.by_code, listed, matches)
        state = _clear_winner(log_posterior, logs.clear_lead)
        if state == NO_STATE:
            state = _winner(lanes, tables, before, after, emission(lanes, tables, column, listed))
        best[allele, at] = state
        if absent:
            unmatched_state = state
    # The last row is for the reference's own base.
    best[UNKNOWN_BASE, at] = best[ref, at]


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
def keep_forward(
    lanes: Lanes, tables: Tables, codes: np.ndarray, kept: Kept, batch: Batch, scratch: np.ndarray, listed: np.ndarray
) -> None:
    """Fill `kept` for a whole chunk."""
    messages = kept.before.rows
    row = -1
    run = 0
    batch_end = 0
    steady = False
    store(messages, 0, load(lanes, tables.by_state, INITIAL))
    for at in range(len(codes)):
        run = run + 1 if at > 0 and repeats(codes, at) else 0
        kept.run[at] = run
        if run and steady:
            kept.before.row_of[at] = row
            kept.starts_afresh[at] = kept.starts_afresh[at - 1]
            continue
        if not run and at >= batch_end:
            from_here = Batch(kept.emitted[at:], batch.peaks, batch.of_gaps)
            batch_end = fill_batch(lanes, tables, codes, at, from_here, listed)
        row += 1
        kept.before.row_of[at] = row
        prefetch(lanes, messages, row + AHEAD)
        emitted = kept.emitted[at - run]
        kept.starts_afresh[at] = _advance(
            lanes, tables, messages[row], emitted, messages[row + 1], scratch, run, listed
        )
        prefetch(lanes, kept.emitted, at + BATCH)
        steady = run > 0 and within(load(lanes, messages, row + 1), load(lanes, messages, row), 0.0)


@kernel
def exact(
    lanes: Lanes,
    tables: Tables,
    reverse: Tables,
    logs: Logarithms,
    columns: Columns,
    kept: Kept,
    after: Messages,
    scratch: np.ndarray,
    listed: np.ndarray,
    best: np.ndarray,
) -> None:
    """After `keep_forward`: fill `best`, from the chunk's end to its start. `after` is a ring of BATCH + 1 rows."""
    before = kept.before
    last = len(columns.ref) - 1
    row = 0
    run = 0
    steady = False
    store(after.rows, row, load(lanes, tables.by_state, REAL))
    for batch_last in range(last, -1, -BATCH):
        batch = range(batch_last, max(batch_last - BATCH, -1), -1)
        for at in batch:
            is_repeat = at < last and kept.run[at + 1] > 0 and kept.starts_afresh[at] == kept.starts_afresh[at + 1]
            run = run + 1 if is_repeat else 0
            after.row_of[at] = row
            if is_repeat and steady:
                continue
            prefetch(lanes, kept.emitted, at - AHEAD)
            emitted = kept.emitted[at - kept.run[at]]
            next_row = (row + 1) % (BATCH + 1)
            _advance(lanes, reverse, after.rows[row], emitted, after.rows[next_row], scratch, run, listed)
            if kept.starts_afresh[at]:
                store(after.rows, next_row, load(lanes, tables.by_state, REAL))
            steady = is_repeat and within(load(lanes, after.rows, row), load(lanes, after.rows, next_row), 0.0)
            row = next_row

        for at in batch:
            before_row = before.row_of[at]
            after_row = after.row_of[at]
            same = at < last and before_row == before.row_of[at + 1] and after_row == after.row_of[at + 1]
            if columns.ref[at] == UNCOVERED or (same and _copied(columns, at, at + 1, best)):
                continue
            prefetch(lanes, before.rows, before_row - AHEAD)
            _choose(lanes, tables, logs, columns, at, before.rows[before_row], after.rows[after_row], listed, best)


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
    before = scratch[BEFORE]
    after = scratch[AFTER]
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
        store(before, 0, load(lanes, tables.by_state, INITIAL))
        store(after, 0, load(lanes, tables.by_state, REAL))
        for distance in range(flank, 0, -1):
            _advance(lanes, tables, before, ring[(at - distance) & wrap], before, scratch, run=0, listed=listed)
            _advance(lanes, reverse, after, ring[(at + distance) & wrap], after, scratch, run=0, listed=listed)
        _choose(lanes, tables, logs, columns, at, before, after, listed, best)
