"""Counting over the bases of an allele table."""

import numpy as np
import pandas as pd
from numba import njit

from conatlas.data.alleles import UNKNOWN_BASE, Bases
from conatlas.pipeline.conshmm.alignment.observations import DIGITS, GROUP, MISMATCH, UNALIGNED
from conatlas.pipeline.genome.trinucleotides import strandless_rates

# The sums kept for each pair of states: all substitutions, those with a known trinucleotide, and the latter's rates.
SUBSTITUTIONS, IN_CONTEXT, RATE = range(3)
# Five species' counts share one integer, in fields of so many bits. A field holds a count of up to 1,000 bases.
FIELD = 12
FIELD_ONES = 1 << FIELD * np.arange(GROUP)
# By code: 1 in the field of each of its species that aligns; and of each that matches.
ALIGNS = (DIGITS > UNALIGNED) @ FIELD_ONES
MATCHES = (DIGITS > MISMATCH) @ FIELD_ONES


@njit(cache=True, nogil=True)
def _count_changes(
    start: np.ndarray, ref: np.ndarray, states: np.ndarray, counted: np.ndarray, rates: np.ndarray, sums: np.ndarray
) -> None:
    for at in range(len(start)):
        if not counted[at] or ref[at] == UNKNOWN_BASE:
            continue
        has_context = (
            0 < at < len(start) - 1
            and start[at + 1] - start[at - 1] == 2
            and max(ref[at - 1], ref[at + 1]) < UNKNOWN_BASE
        )
        ref_state = states[UNKNOWN_BASE, at]
        for step in range(1, UNKNOWN_BASE):
            alt = (ref[at] + step) % UNKNOWN_BASE
            pair = sums[ref_state, states[alt, at]]
            pair[SUBSTITUTIONS] += 1
            if has_context:
                pair[IN_CONTEXT] += 1
                pair[RATE] += rates[ref[at - 1], ref[at], ref[at + 1], alt]


class ChangeCounter:
    """Every possible substitution, by the states of the reference allele and of the alternate."""

    def __init__(self, states: int) -> None:
        self._sums = np.zeros((states + 1, states + 1, 3))
        self._rates = strandless_rates()

    def add(self, bases: Bases, counted: np.ndarray) -> None:
        """Rows that are not `counted` only lend their reference bases as context."""
        _count_changes(bases.start, bases.ref, np.ascontiguousarray(bases.states), counted, self._rates, self._sums)

    def take(self) -> pd.DataFrame:
        """What was added since the last call."""
        state, alt_state = np.nonzero(self._sums[..., SUBSTITUTIONS])
        sums = self._sums[state, alt_state]
        self._sums[state, alt_state] = 0
        return pd.DataFrame(
            {
                "state": state,
                "alt_state": alt_state,
                "substitutions": sums[:, SUBSTITUTIONS].astype(np.int64),
                "in_context": sums[:, IN_CONTEXT].astype(np.int64),
                "rate": sums[:, RATE],
            }
        )


@njit(cache=True, nogil=True)
def species_counts(outcomes: np.ndarray) -> np.ndarray:
    """From bins x groups x bases of codes to (aligned, matched) x bins x species."""
    counts = np.zeros((2, len(outcomes), GROUP * outcomes.shape[1]), np.int32)
    for row in range(len(outcomes)):
        for group in range(outcomes.shape[1]):
            aligned = matched = 0
            for code in outcomes[row, group]:
                aligned += ALIGNS[code]
                matched += MATCHES[code]
            for place in range(GROUP):
                counts[0, row, GROUP * group + place] = (aligned >> FIELD * place) & (2**FIELD - 1)
                counts[1, row, GROUP * group + place] = (matched >> FIELD * place) & (2**FIELD - 1)
    return counts
