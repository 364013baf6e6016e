"""Posterior decoding and the two steps of Baum-Welch (Rabiner 1989), as ChromHMM does them."""

import math
import threading
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from conatlas.data.alleles import STATE_COLUMNS
from conatlas.pipeline.conshmm.alignment.observations import CODES, DIGITS, GROUP, Columns, group_count, outcome_counts
from conatlas.pipeline.conshmm.hmm import allele_kernels, kernels
from conatlas.pipeline.conshmm.hmm.vectors import LANE, aligned_rows
from conatlas.pipeline.io.state_model import StateModel

# Posteriors below these are dropped. Over a chunk, a state can lose at most 200,000 times as much.
LEAST_TO_DECODE = 1e-10
LEAST_TO_TRAIN = 1e-13
LEAST_TRANSITION = 1e-8
_scratch = threading.local()


class Counts(NamedTuple):
    """Expected under the posterior."""

    log_likelihood: float
    first: np.ndarray  # the state of a chunk's first base
    moves: np.ndarray  # from x to
    outcomes: np.ndarray  # states x species x (unaligned, mismatch, match)


class _Forward(NamedTuple):
    alpha: np.ndarray  # bases x states: P(state | the bases up to here)
    steady: np.ndarray  # whether a row of alpha equals the one before
    likelihoods: np.ndarray  # factors of P(all the bases)


class Hmm:
    """A model laid out for the kernels. Its methods take one chunk's `codes`, as positions x groups of species."""

    def __init__(self, model: StateModel) -> None:
        assert model.initial is not None and model.transitions is not None
        self.states, self.species = model.aligned.shape
        # Only its length counts. numba makes that part of its type, and so compiles for this number of states.
        self.lanes = (0,) * math.ceil(self.states / LANE)
        self.width = LANE * len(self.lanes)
        emissions = self._padded(_emissions_by_code(model))
        self.tables = self._tables(emissions, model.initial, model.transitions)
        # A backward message moves as a forward one would under the transposed matrix.
        self.reverse = self._tables(emissions, model.initial, model.transitions.T)

    def decode(self, codes: np.ndarray) -> np.ndarray:
        """argmax over i of P(state i at the base | the whole chunk), numbered from 1."""
        alpha, steady, _ = self._forward(codes)
        best = np.empty(len(codes), np.uint16)
        scratch = aligned_rows(kernels.SCRATCH_ROWS, self.width)
        kernels.best_states(self.lanes, self.tables, alpha, LEAST_TO_DECODE, self._list_space(), steady, scratch, best)
        return best

    def alleles(self, columns: Columns, flank: int | None = None) -> np.ndarray:
        """What `decode` would give each covered base under A, C, G, T and the reference's own base, as five rows.

        That is the argmax over i of P(i, the bases before) x P(the column | i, the allele) x P(the bases after | i).
        With `flank`, a base is decoded with that many on each side alone (Arneson et al. 2020),
        and so many at each end get no state.
        """
        self._check(columns.observed)
        bases = len(columns.ref)
        best = np.zeros((len(STATE_COLUMNS), bases), np.int16)
        shared = {
            "lanes": self.lanes,
            "tables": self.tables,
            "reverse": self.reverse,
            "logs": allele_kernels.Logarithms(
                self._logarithms,
                clear_lead=self._clear_lead,
                sums=aligned_rows(allele_kernels.SUM_ROWS, self.width, np.float32),
                held=np.full(group_count(self.species), CODES, np.uint8),
                aligning=self._list_space(),
            ),
            "columns": columns,
            "scratch": aligned_rows(allele_kernels.SCRATCH_ROWS, self.width),
            "listed": self._list_space(),
            "best": best,
        }
        if flank is None:
            after = allele_kernels.Messages(aligned_rows(kernels.BATCH + 1, self.width), np.empty(bases, np.int32))
            allele_kernels.exact(kept=self._kept_forward(columns.observed), after=after, **shared)
        else:
            # A window's emissions are kept in a ring of rows, whose length is the next power of two.
            ring_rows = 2 ** (2 * flank).bit_length()
            ring = aligned_rows(ring_rows, self.width)
            allele_kernels.windowed(flank=flank, ring=ring, held=np.full(ring_rows, -1), **shared)
        return best

    def expect(self, codes: np.ndarray) -> Counts:
        """The E step of Baum-Welch."""
        alpha, steady, likelihoods = self._forward(codes)
        moves = aligned_rows(self.states, self.width)
        emitted = aligned_rows(len(self.tables.emissions), self.width)
        kernels.tally(self.lanes, self.tables, codes, alpha, LEAST_TO_TRAIN, self._list_space(), steady, moves, emitted)
        return Counts(
            log_likelihood=float(np.log(likelihoods).sum()),
            first=alpha[0, : self.states].copy(),
            moves=moves[:, : self.states].T,
            outcomes=outcome_counts(emitted[:, : self.states])[: self.species].transpose(2, 0, 1),
        )

    @cached_property
    def _logarithms(self) -> np.ndarray:
        logs = aligned_rows(len(self.tables.emissions), self.width, np.float32)
        logs[:] = allele_kernels.logarithms_by_code(self.tables.emissions)
        return logs

    @cached_property
    def _clear_lead(self) -> float:
        return allele_kernels.clear_lead(self.tables.emissions[:, : self.states])

    def _forward(self, codes: np.ndarray) -> _Forward:
        self._check(codes)
        alpha = self._reused_rows(len(codes))
        steady = np.empty(len(codes), bool)
        likelihoods = np.empty((len(codes), 2))
        kernels.forward(self.lanes, self.tables, codes, alpha, self._batch(), self._list_space(), steady, likelihoods)
        return _Forward(alpha, steady, likelihoods)

    def _kept_forward(self, codes: np.ndarray) -> allele_kernels.Kept:
        bases = len(codes)
        rows = self._reused_rows(2 * bases + 1)
        kept = allele_kernels.Kept(
            before=allele_kernels.Messages(rows[bases:], row_of=np.empty(bases, np.int32)),
            emitted=rows[:bases],
            run=np.empty(bases, np.int32),
            starts_afresh=np.empty(bases, bool),
        )
        scratch = aligned_rows(allele_kernels.SCRATCH_ROWS, self.width)
        allele_kernels.keep_forward(self.lanes, self.tables, codes, kept, self._batch(), scratch, self._list_space())
        return kept

    def _check(self, codes: np.ndarray) -> None:
        """The kernels check no bounds."""
        assert len(codes) and codes.shape[1] * CODES == len(self.tables.emissions) and codes.max() < CODES

    def _reused_rows(self, rows: int) -> np.ndarray:
        # Each thread keeps its largest array: fresh pages would cost as much as filling them.
        if len(getattr(_scratch, "rows", ())) < rows * self.width:
            _scratch.rows = aligned_rows(rows, self.width).reshape(-1)
        return _scratch.rows[: rows * self.width].reshape(-1, self.width)

    def _batch(self) -> kernels.Batch:
        return kernels.Batch(
            emitted=aligned_rows(kernels.BATCH, self.width),
            peaks=np.empty(kernels.BATCH),
            of_gaps=aligned_rows(1, self.width),
        )

    def _list_space(self) -> np.ndarray:
        return np.zeros(max(self.width + LANE, group_count(self.species)), np.uint32)

    def _tables(self, emissions: np.ndarray, initial: np.ndarray, transitions: np.ndarray) -> kernels.Tables:
        stay = np.diag(transitions)
        leaving = transitions - np.diag(stay)
        leaving_singles = np.where(leaving < kernels.LEAST_SINGLE_MOVE, 0, leaving)
        from_light_states = kernels.LIGHT * leaving.sum(axis=0)
        too_small_for_singles = (leaving - leaving_singles).max(axis=0) + kernels.LEAST_SINGLE * leaving.any(axis=0)
        most_missed = from_light_states + too_small_for_singles
        return kernels.Tables(
            emissions=emissions,
            leaving=self._padded(leaving),
            leaving_singles=self._padded(leaving_singles, np.float32),
            arriving=self._padded(transitions.T),
            by_state=self._padded(np.stack([initial, stay, np.ones(self.states)])),
            least_safe=self._padded(most_missed[None] / kernels.TOLERANCE, np.float32),
        )

    def _padded(self, rows: np.ndarray, dtype: type = np.float64) -> np.ndarray:
        padded = aligned_rows(len(rows), self.width, dtype)
        padded[:, : self.states] = rows
        return padded


def _emissions_by_code(model: StateModel) -> np.ndarray:
    """P(code | state), with a row for each code of each group. Species that only fill the last group count as 1."""
    species = len(model.species)
    by_outcome = np.stack([model.unaligned, model.aligned * model.mismatch, model.matched])
    by_species = np.ones((group_count(species) * GROUP, len(by_outcome), model.states))
    by_species[:species] = by_outcome.transpose(2, 0, 1)
    factors = [by_species[place::GROUP][:, DIGITS[:, place]] for place in range(GROUP)]
    return np.prod(factors, axis=0).reshape(-1, model.states)


def add_up(counts: Iterable[Counts]) -> Counts:
    """In the order given, so that the sum does not depend on who computed what."""
    remaining = iter(counts)
    total = next(remaining)
    for more in remaining:
        total = Counts(
            log_likelihood=total.log_likelihood + more.log_likelihood,
            first=total.first + more.first,
            moves=total.moves + more.moves,
            outcomes=total.outcomes + more.outcomes,
        )
    return total


def maximise(species: list[str], counts: Counts) -> StateModel:
    """The M step: each probability becomes its fraction of the expected counts, and 0 where there are none.

    As in ChromHMM, a move to another state that is rarer than 1e-8 is ruled out for good.
    """
    transitions = _fraction(counts.moves, counts.moves.sum(axis=1, keepdims=True))
    leaves_state = ~np.eye(len(transitions), dtype=bool)
    transitions[leaves_state & (transitions < LEAST_TRANSITION)] = 0
    unaligned, mismatch, match = counts.outcomes.transpose(2, 0, 1)
    aligned = mismatch + match
    return StateModel(
        species,
        aligned=_fraction(aligned, aligned + unaligned),
        unaligned=_fraction(unaligned, aligned + unaligned),
        match=_fraction(match, aligned),
        mismatch=_fraction(mismatch, aligned),
        initial=counts.first / counts.first.sum(),
        transitions=_fraction(transitions, transitions.sum(axis=1, keepdims=True)),
    )


def _fraction(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.zeros(np.broadcast(part, whole).shape), where=whole > 0)
