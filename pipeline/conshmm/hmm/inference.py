"""Posterior decoding and the two steps of Baum-Welch (Rabiner 1989), as ChromHMM does them."""

import threading
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from conatlas.pipeline.conshmm.alignment.observations import CODES, DIGITS, GROUP, Columns, group_count, outcome_counts
from conatlas.pipeline.conshmm.hmm import allele_kernels, kernels
from conatlas.pipeline.conshmm.hmm.vectors import LANE, aligned_rows
from conatlas.pipeline.io.state_model import StateModel

# Posteriors below these are dropped. Over a chunk, a state can lose at most 200,000 times as much.
LEAST_TO_DECODE, LEAST_TO_TRAIN = 1e-10, 1e-13
LEAST_TRANSITION = 1e-8
_scratch = threading.local()


class Counts(NamedTuple):
    """Expected under the posterior."""

    log_likelihood: float
    first: np.ndarray  # states
    moves: np.ndarray  # from x to
    outcomes: np.ndarray  # states x species x (unaligned, mismatch, match)


class Hmm:
    """A model laid out for the kernels."""

    def __init__(self, model: StateModel) -> None:
        assert model.initial is not None and model.transitions is not None
        self.states, self.species = model.aligned.shape
        self.lanes = (0,) * -(-self.states // LANE)
        self.width = LANE * len(self.lanes)
        outcomes = np.ones((group_count(self.species) * GROUP, 3, self.states))
        outcomes[: self.species] = np.stack([model.unaligned, model.aligned * model.mismatch, model.matched]).transpose(
            2, 0, 1
        )
        by_code = np.prod([outcomes[place::GROUP][:, DIGITS[:, place]] for place in range(GROUP)], axis=0)
        emissions = self._padded(by_code.reshape(-1, self.states))

        def tables(transitions: np.ndarray) -> kernels.Tables:
            leaving = transitions - np.diag(stay := np.diag(transitions))
            single = np.stack([np.asarray(model.initial), stay, leaving.max(axis=0), np.ones(self.states)])
            return kernels.Tables(emissions, *map(self._padded, (leaving, transitions.T, single)))

        # A backward message moves as a forward one would under the transposed matrix.
        self.tables, self.reverse = tables(model.transitions), tables(model.transitions.T)

    def _padded(self, rows: np.ndarray) -> np.ndarray:
        padded = aligned_rows(len(rows), self.width)
        padded[:, : self.states] = rows
        return padded

    def _rows_for(self, codes: np.ndarray) -> np.ndarray:
        # The kernels check no bounds.
        assert len(codes) and codes.shape[1] * CODES == len(self.tables.emissions) and codes.max() < CODES
        # Each thread keeps its largest array: fresh pages would cost as much as filling them.
        if len(getattr(_scratch, "alpha", ())) < len(codes) * self.width:
            _scratch.alpha = aligned_rows(len(codes), self.width).reshape(-1)
        return _scratch.alpha[: len(codes) * self.width].reshape(-1, self.width)

    def _forward(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
        alpha, words, steady = self._rows_for(codes), np.zeros(len(self.lanes), np.int64), np.empty(len(codes), bool)
        return alpha, words, steady, kernels.forward(self.lanes, self.tables, codes, alpha, words, steady)

    def decode(self, codes: np.ndarray) -> np.ndarray:
        """argmax over i of P(state i at the base | the whole chunk), numbered from 1."""
        alpha, words, steady, _ = self._forward(codes)
        best = np.empty(len(codes), np.uint16)
        kernels.best_states(self.lanes, self.tables, alpha, LEAST_TO_DECODE, words, steady, best)
        return best

    def alleles(self, columns: Columns, flank: int | None = None) -> np.ndarray:
        """What `decode` would give each covered base under A, C, G, T and its own letter, as five rows.

        That is the argmax over i of P(i, the bases before) x P(the column | i, the letter) x P(the bases after | i).
        With `flank`, a base is decoded with that many on each side alone (Arneson et al. 2020),
        and so many at each end get no state.
        """
        bases, ring = len(columns.ref), 2 ** (2 * (flank or 0)).bit_length()
        rows, best = self._rows_for(columns.own), np.zeros((5, bases), np.int16)
        model = self.lanes, self.tables, self.reverse, columns
        scratch = aligned_rows(allele_kernels.RING + ring, self.width), np.zeros(len(self.lanes), np.int64), best
        if flank is None:
            allele_kernels.exact(*model, rows, np.empty(bases, np.int32), np.empty(bases, bool), *scratch)
        else:
            allele_kernels.windowed(*model, flank, np.full(ring, -1), *scratch)
        return best

    def expect(self, codes: np.ndarray) -> Counts:
        alpha, words, steady, log_likelihood = self._forward(codes)
        moves, emitted = aligned_rows(self.states, self.width), aligned_rows(len(self.tables.emissions), self.width)
        kernels.tally(self.lanes, self.tables, codes, alpha, LEAST_TO_TRAIN, words, steady, moves, emitted)
        outcomes = outcome_counts(emitted[:, : self.states])[: self.species].transpose(2, 0, 1)
        return Counts(log_likelihood, alpha[0, : self.states].copy(), moves[:, : self.states].T, outcomes)


def add_up(counts: Iterable[Counts]) -> Counts:
    """In the order given, so that the sum does not depend on who computed what."""
    remaining = iter(counts)
    whole = next(remaining)
    for more in remaining:
        whole = Counts(*(a + b for a, b in zip(whole, more, strict=True)))  # type: ignore[operator]
    return whole


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.zeros(np.broadcast(part, whole).shape), where=whole > 0)


def maximise(species: list[str], counts: Counts) -> StateModel:
    """Each probability becomes its share of the expected counts, and 0 where there are none.

    As in ChromHMM, a move to another state that is rarer than 1e-8 is ruled out for good.
    """
    transitions = _share(counts.moves, counts.moves.sum(axis=1, keepdims=True))
    transitions[(transitions < LEAST_TRANSITION) & ~np.eye(len(transitions), dtype=bool)] = 0
    unaligned, mismatch, match = counts.outcomes.transpose(2, 0, 1)
    aligned = mismatch + match
    return StateModel(
        species,
        _share(aligned, aligned + unaligned),
        _share(unaligned, aligned + unaligned),
        _share(match, aligned),
        _share(mismatch, aligned),
        counts.first / counts.first.sum(),
        _share(transitions, transitions.sum(axis=1, keepdims=True)),
    )
