"""The best state at each base under each of the four alleles. Only the base's own emission depends on the allele."""

from typing import Any

import numpy as np
from numba import njit

from conatlas.data.alleles import UNKNOWN_BASE
from conatlas.pipeline.conshmm.alignment.observations import CODES, UNCOVERED, Columns
from conatlas.pipeline.conshmm.hmm.kernels import (
    FLOOR,
    INITIAL,
    REAL,
    Lanes,
    Tables,
    inlined,
    kernel,
    predict,
    repeats,
    within,
    word_count,
)
from conatlas.pipeline.conshmm.hmm.vectors import largest, load, lowest_bit, mark_at_least, store, total

SAFE = 1e-250  # a product above this has lost no digit that could change the best state
# Rows of the scratch array. `predict` uses the one after its input. BEFORE and AFTER are the forward and backward
# messages, and emissions are kept from RING on.
FILTERED, _, WEIGHTS, BEFORE, AFTER, RING = range(6)
# Inlined by LLVM, which takes far less time over it than numba does.
step = njit(error_model="numpy", _nrt=False, forceinline=True)


@inlined
def _scaled(lanes: Lanes, tables: Tables, emitted: Any) -> Any:
    peak = largest(emitted)
    return emitted * (1 / peak) if peak >= FLOOR else load(lanes, tables.by_state, REAL)


@inlined
def _emitted(lanes: Lanes, tables: Tables, codes: np.ndarray, at: int) -> Any:
    emitted = load(lanes, tables.emissions, codes[at, 0])
    for group in range(1, codes.shape[1]):
        emitted = emitted * load(lanes, tables.emissions, CODES * group + codes[at, group])
    return _scaled(lanes, tables, emitted)


@step
def _advance(lanes: Lanes, tables: Tables, scratch: np.ndarray, message: int, emitted: int, words: np.ndarray) -> bool:
    """Take a row of `scratch` past one base. Returns whether the chain had to start afresh there."""
    joint = load(lanes, scratch, message) * load(lanes, scratch, emitted)
    probability = total(joint)
    starts_afresh = probability < FLOOR
    if starts_afresh:
        joint = load(lanes, scratch, emitted)
        probability = total(joint)
    store(scratch, FILTERED, joint * (1 / probability))
    store(scratch, message, predict(lanes, tables, scratch, FILTERED, words))
    return starts_afresh


@step
def _choose(
    lanes: Lanes,
    tables: Tables,
    columns: Columns,
    at: int,
    scratch: np.ndarray,
    ref_emission: int,
    words: np.ndarray,
    best: np.ndarray,
) -> None:
    """argmax of BEFORE x emission x AFTER for each allele. Row `ref_emission` holds the reference's emission."""
    store(scratch, WEIGHTS, load(lanes, scratch, BEFORE) * load(lanes, scratch, AFTER))
    ref = columns.ref[at]
    present = columns.present[at]
    unmatched_state = 0
    # The last row, OTHER, is for the reference's own base.
    for allele in range(UNKNOWN_BASE, -1, -1):
        # Alleles that no species has all give the same observation.
        base = ref if allele == UNKNOWN_BASE else allele
        absent = base < UNKNOWN_BASE and not (present >> base) & 1
        if allele == ref and allele < UNKNOWN_BASE:
            best[allele, at] = best[UNKNOWN_BASE, at]
            continue
        if absent and unmatched_state:
            best[allele, at] = unmatched_state
            continue
        emitted = load(lanes, scratch, ref_emission)
        if allele < UNKNOWN_BASE:
            emitted = load(lanes, tables.emissions, columns.by_allele[at, 0, allele])
            for group in range(1, columns.by_allele.shape[1]):
                emitted = emitted * load(lanes, tables.emissions, CODES * group + columns.by_allele[at, group, allele])
        posterior = load(lanes, scratch, WEIGHTS) * emitted
        peak = largest(posterior)
        if peak < SAFE:
            # As decoding would: a side that rules the base out says nothing of it.
            emitted = _scaled(lanes, tables, emitted)
            joint = load(lanes, scratch, BEFORE) * emitted
            joint = emitted if total(joint) < FLOOR else joint * (1 / total(joint))
            posterior = joint * load(lanes, scratch, AFTER)
            posterior = joint if largest(posterior) < FLOOR else posterior
            peak = largest(posterior)
        mark_at_least(words, posterior, peak)
        for word in range(word_count(lanes) - 1, -1, -1):
            if words[word]:
                best[allele, at] = 64 * word + lowest_bit(words[word]) + 1
        if absent:
            unmatched_state = best[allele, at]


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
    columns: Columns,
    predictions: np.ndarray,
    prediction_row: np.ndarray,
    starts_afresh: np.ndarray,
    scratch: np.ndarray,
    words: np.ndarray,
    best: np.ndarray,
) -> None:
    """Fill `best` with the messages of the whole chunk: a pass forward, which keeps them, then one backward.

    In a run of one column they soon stop changing, and are then reused: `prediction_row` is each base's row of
    `predictions`.
    """
    codes = columns.observed
    rows = 0
    steady = False
    store(scratch, BEFORE, load(lanes, tables.by_state, INITIAL))
    for at in range(len(codes)):
        is_repeat = at > 0 and repeats(codes, at)
        if is_repeat and steady:
            prediction_row[at] = prediction_row[at - 1]
            starts_afresh[at] = starts_afresh[at - 1]
            continue
        if not is_repeat:
            store(scratch, RING, _emitted(lanes, tables, codes, at))
        store(predictions, rows, load(lanes, scratch, BEFORE))
        prediction_row[at] = rows
        starts_afresh[at] = _advance(lanes, tables, scratch, BEFORE, RING, words)
        steady = is_repeat and within(load(lanes, scratch, BEFORE), load(lanes, predictions, rows), 0.0)
        rows += 1

    store(scratch, AFTER, load(lanes, tables.by_state, REAL))
    steady = False
    for at in range(len(codes) - 1, -1, -1):
        is_repeat = at < len(codes) - 1 and repeats(codes, at + 1) and starts_afresh[at] == starts_afresh[at + 1]
        if not is_repeat:
            store(scratch, RING, _emitted(lanes, tables, codes, at))
        steady = steady and is_repeat
        same = steady and prediction_row[at] == prediction_row[at + 1]
        if columns.ref[at] != UNCOVERED and not (same and _copied(columns, at, at + 1, best)):
            store(scratch, BEFORE, load(lanes, predictions, prediction_row[at]))
            _choose(lanes, tables, columns, at, scratch, RING, words, best)
        if not steady:
            store(scratch, BEFORE, load(lanes, scratch, AFTER))
            _advance(lanes, reverse, scratch, AFTER, RING, words)
            if starts_afresh[at]:
                store(scratch, AFTER, load(lanes, tables.by_state, REAL))
            steady = is_repeat and within(load(lanes, scratch, AFTER), load(lanes, scratch, BEFORE), 0.0)


@kernel
def windowed(
    lanes: Lanes,
    tables: Tables,
    reverse: Tables,
    columns: Columns,
    flank: int,
    held: np.ndarray,
    scratch: np.ndarray,
    words: np.ndarray,
    best: np.ndarray,
) -> None:
    """Fill `best` with the messages of `flank` bases a side. `held` says whose emission each row of the ring holds."""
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
                store(scratch, RING + (other & wrap), _emitted(lanes, tables, codes, other))
                held[other & wrap] = other
        store(scratch, BEFORE, load(lanes, tables.by_state, INITIAL))
        store(scratch, AFTER, load(lanes, tables.by_state, REAL))
        for distance in range(flank, 0, -1):
            _advance(lanes, tables, scratch, BEFORE, RING + ((at - distance) & wrap), words)
            _advance(lanes, reverse, scratch, AFTER, RING + ((at + distance) & wrap), words)
        _choose(lanes, tables, columns, at, scratch, RING + (at & wrap), words, best)
