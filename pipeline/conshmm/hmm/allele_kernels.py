"""The best state at each base under each of the four letters. Only the base's own emission depends on the letter."""

from typing import Any

import numpy as np
from numba import njit

from conatlas.data.alleles import OTHER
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
)
from conatlas.pipeline.conshmm.hmm.vectors import LANE, largest, load, lowest_bit, mark_at_least, store, total

SAFE = 1e-250  # a product above this has lost no digit that could change the best state
# Rows of the scratch array. `predict` uses the one after its input.
FILTERED, _, WEIGHTS, BEFORE, AFTER, RING = range(6)
# Inlined by LLVM, which takes far less time over it than numba does.
step = njit(error_model="numpy", _nrt=False, forceinline=True)


@inlined
def _scaled(lanes: Lanes, tables: Tables, emitted: Any) -> Any:
    peak = largest(emitted)
    return emitted * (1 / peak) if peak >= FLOOR else load(lanes, tables.single, REAL)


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
    chance = total(joint)
    fresh = chance < FLOOR
    if fresh:
        joint = load(lanes, scratch, emitted)
        chance = total(joint)
    store(scratch, FILTERED, joint * (1 / chance))
    store(scratch, message, predict(lanes, tables, scratch, FILTERED, words))
    return fresh


@step
def _choose(
    lanes: Lanes,
    tables: Tables,
    columns: Columns,
    at: int,
    scratch: np.ndarray,
    own: int,
    words: np.ndarray,
    best: np.ndarray,
) -> None:
    """argmax of BEFORE x emission x AFTER for each letter. Row `own` holds the reference's emission."""
    store(scratch, WEIGHTS, load(lanes, scratch, BEFORE) * load(lanes, scratch, AFTER))
    ref, present, unmatched = columns.ref[at], columns.present[at], 0
    for letter in range(OTHER, -1, -1):
        # Letters that no species has all give the same observation.
        meant = ref if letter == OTHER else letter
        absent = meant < OTHER and not present >> meant & 1
        if letter == ref and letter < OTHER:
            best[letter, at] = best[OTHER, at]
            continue
        if absent and unmatched:
            best[letter, at] = unmatched
            continue
        emitted = load(lanes, scratch, own)
        if letter < OTHER:
            emitted = load(lanes, tables.emissions, columns.codes[at, 0, letter])
            for group in range(1, columns.codes.shape[1]):
                emitted = emitted * load(lanes, tables.emissions, CODES * group + columns.codes[at, group, letter])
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
        for word in range((LANE * len(lanes) + 63) // 64 - 1, -1, -1):
            if words[word]:
                best[letter, at] = 64 * word + lowest_bit(words[word]) + 1
        if absent:
            unmatched = best[letter, at]


@inlined
def _copied(columns: Columns, at: int, source: int, best: np.ndarray) -> bool:
    """Given the same messages and column as `source`: take its states, if no species has a letter at either."""
    same = columns.ref[at] < OTHER and columns.ref[source] < OTHER and not columns.present[at] | columns.present[source]
    if same:
        for letter in range(OTHER + 1):
            best[letter, at] = best[OTHER, source]
    return same


@kernel
def exact(
    lanes: Lanes,
    tables: Tables,
    reverse: Tables,
    columns: Columns,
    predictions: np.ndarray,
    row: np.ndarray,
    fresh: np.ndarray,
    scratch: np.ndarray,
    words: np.ndarray,
    best: np.ndarray,
) -> None:
    """With the messages of the whole chunk. In a run of one column they soon stop changing, and are then reused."""
    codes, rows, steady = columns.own, 0, False
    store(scratch, BEFORE, load(lanes, tables.single, INITIAL))
    for at in range(len(codes)):
        again = at > 0 and repeats(codes, at)
        if again and steady:
            row[at], fresh[at] = row[at - 1], fresh[at - 1]
            continue
        if not again:
            store(scratch, RING, _emitted(lanes, tables, codes, at))
        store(predictions, rows, load(lanes, scratch, BEFORE))
        row[at], fresh[at] = rows, _advance(lanes, tables, scratch, BEFORE, RING, words)
        steady = again and within(load(lanes, scratch, BEFORE), load(lanes, predictions, rows), 0.0)
        rows += 1

    store(scratch, AFTER, load(lanes, tables.single, REAL))
    steady = False
    for at in range(len(codes) - 1, -1, -1):
        again = at < len(codes) - 1 and repeats(codes, at + 1) and fresh[at] == fresh[at + 1]
        if not again:
            store(scratch, RING, _emitted(lanes, tables, codes, at))
        steady = steady and again
        same = steady and row[at] == row[at + 1]
        if columns.ref[at] != UNCOVERED and not (same and _copied(columns, at, at + 1, best)):
            store(scratch, BEFORE, load(lanes, predictions, row[at]))
            _choose(lanes, tables, columns, at, scratch, RING, words, best)
        if not steady:
            store(scratch, BEFORE, load(lanes, scratch, AFTER))
            _advance(lanes, reverse, scratch, AFTER, RING, words)
            if fresh[at]:
                store(scratch, AFTER, load(lanes, tables.single, REAL))
            steady = again and within(load(lanes, scratch, AFTER), load(lanes, scratch, BEFORE), 0.0)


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
    """With the messages of `flank` bases on each side. `held` says whose emission each row of the ring holds."""
    codes, run, wrap = columns.own, 0, len(held) - 1
    for last in range(len(codes)):
        run = run + 1 if last > 0 and repeats(codes, last) else 0
        at = last - flank
        if at < flank or columns.ref[at] == UNCOVERED or (run > 2 * flank and _copied(columns, at, at - 1, best)):
            continue
        for other in range(at - flank, last + 1):
            if held[other & wrap] != other:
                store(scratch, RING + (other & wrap), _emitted(lanes, tables, codes, other))
                held[other & wrap] = other
        store(scratch, BEFORE, load(lanes, tables.single, INITIAL))
        store(scratch, AFTER, load(lanes, tables.single, REAL))
        for distance in range(flank, 0, -1):
            _advance(lanes, tables, scratch, BEFORE, RING + ((at - distance) & wrap), words)
            _advance(lanes, reverse, scratch, AFTER, RING + ((at + distance) & wrap), words)
        _choose(lanes, tables, columns, at, scratch, RING + (at & wrap), words, best)
