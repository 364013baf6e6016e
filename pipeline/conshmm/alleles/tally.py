"""Counting over the bases of an allele table."""

import numpy as np
import pandas as pd
from numba import njit

from conatlas.data.alleles import OTHER, Bases
from conatlas.pipeline.conshmm.alignment.observations import DIGITS, GROUP
from conatlas.pipeline.genome.trinucleotides import strandless_rates

FIELD = 12  # bits, which hold a count of up to 1,000 bases
# By code: a field for each of its five species, which holds 1 if that aligns; and if it matches.
FLAGS = np.stack([(least < DIGITS) @ (1 << FIELD * np.arange(GROUP)) for least in (0, 1)])


@njit(cache=True, nogil=True)
def _count_changes(
    start: np.ndarray, ref: np.ndarray, states: np.ndarray, counted: np.ndarray, rates: np.ndarray, sums: np.ndarray
) -> None:
    for at in range(len(start)):
        if not counted[at] or ref[at] == OTHER:
            continue
        known = 0 < at < len(start) - 1 and start[at + 1] - start[at - 1] == 2 and max(ref[at - 1], ref[at + 1]) < OTHER
        own, kept, kept_rate = states[OTHER, at], 0, 0.0
        for letter in range(OTHER):
            rate = rates[ref[at - 1], ref[at], ref[at + 1], letter] if known else 0.0
            alt = states[letter, at]
            if alt == own:
                kept, kept_rate = kept + 1, kept_rate + rate
            else:
                sums[own, alt, 0] += 1
                sums[own, alt, 1] += known
                sums[own, alt, 2] += rate
        sums[own, own, 0] += kept - 1
        sums[own, own, 1] += (kept - 1) * known
        sums[own, own, 2] += kept_rate


class ChangeCounter:
    """Every possible substitution, by the states of the reference letter and of the other."""

    def __init__(self, states: int) -> None:
        self._sums, self._rates = np.zeros((states + 1, states + 1, 3)), strandless_rates()

    def add(self, bases: Bases, counted: np.ndarray) -> None:
        """Rows that are not `counted` only lend their letters as context."""
        _count_changes(bases.start, bases.ref, np.ascontiguousarray(bases.states), counted, self._rates, self._sums)

    def take(self) -> pd.DataFrame:
        """What was added since the last call."""
        state, alt_state = np.nonzero(self._sums[..., 0])
        sums = self._sums[state, alt_state]
        self._sums[state, alt_state] = 0
        counts = {"substitutions": sums[:, 0].astype(np.int64), "in_context": sums[:, 1].astype(np.int64)}
        return pd.DataFrame({"state": state, "alt_state": alt_state, **counts, "rate": sums[:, 2]})


@njit(cache=True, nogil=True)
def species_counts(outcomes: np.ndarray) -> np.ndarray:
    """From bins x groups x bases of codes to (aligned, matched) x bins x species."""
    counts = np.zeros((2, len(outcomes), GROUP * outcomes.shape[1]), np.int32)
    for row in range(len(outcomes)):
        for group in range(outcomes.shape[1]):
            aligned = matched = 0
            for code in outcomes[row, group]:
                aligned, matched = aligned + FLAGS[0, code], matched + FLAGS[1, code]
            for place in range(GROUP):
                counts[0, row, GROUP * group + place] = aligned >> FIELD * place & 2**FIELD - 1
                counts[1, row, GROUP * group + place] = matched >> FIELD * place & 2**FIELD - 1
    return counts
