from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from conatlas.data.errors import InputError
from conatlas.pipeline.conshmm.alignment.observations import pack
from conatlas.pipeline.conshmm.hmm.inference import Hmm, add_up, maximise
from conatlas.pipeline.conshmm.hmm.initialise import initialise
from conatlas.pipeline.io.state_model import StateModel
from tests import made_up


def naive(model, outcomes):
    """Scaled forward-backward: the log-likelihood, the posteriors and the expected moves."""
    by_outcome = np.stack([model.unaligned, model.aligned * model.mismatch, model.matched])
    emitted = by_outcome[outcomes, :, np.arange(outcomes.shape[1])].prod(axis=1)
    emitted[emitted.max(axis=1) < 1e-300] = 1e-300
    peaks = emitted.max(axis=1)
    emitted /= peaks[:, None]
    alpha = np.zeros_like(emitted)
    scales = np.zeros(len(emitted))
    for at, emission in enumerate(emitted):
        joint = (alpha[at - 1] @ model.transitions if at else model.initial) * emission
        scales[at] = joint.sum()
        if scales[at] < 1e-250:
            return None  # impossible, or too near it for this version
        alpha[at] = joint / scales[at]
    beta = np.ones_like(alpha)
    moves = np.zeros_like(model.transitions)
    for at in range(len(alpha) - 2, -1, -1):
        ahead = emitted[at + 1] * beta[at + 1] / scales[at + 1]
        pairs = alpha[at][:, None] * model.transitions * ahead
        moves += pairs
        beta[at] = np.where(alpha[at] > 0, model.transitions @ ahead, 0)
    return np.log(scales).sum() + np.log(peaks).sum(), alpha * beta, moves


def awkward_model(random, states, species):
    """Peaked, with exact zeros and subnormal numbers, as the published models are."""

    def probabilities(*shape):
        extreme = random.choice([0, 2e-322, 1e-310, 1e-40, 1e-9], shape)
        return np.where(random.random(shape) < 0.1, extreme, random.beta(0.3, 0.3, shape))

    transitions = probabilities(states, states) * (random.random((states, states)) < 0.6) + np.eye(states)
    unaligned = probabilities(states, species)
    match = probabilities(states, species)
    initial = probabilities(states) + (np.arange(states) == 0)
    transitions /= transitions.sum(axis=1, keepdims=True)
    return StateModel(
        [""] * species,
        aligned=1 - unaligned,
        unaligned=unaligned,
        match=match,
        mismatch=1 - match,
        initial=initial / initial.sum(),
        transitions=transitions,
    )


@settings(max_examples=120)
@given(st.integers(0, 10**6), st.sampled_from([2, 8, 25, 100]), st.sampled_from([1, 5, 23, 99]), st.integers(1, 80))
def test_kernels_agree_with_the_naive_version(seed, states, species, bases):
    random = np.random.default_rng(seed)
    model = awkward_model(random, states, species)
    # The path ignores the transitions, so it often makes moves that the model rules out.
    path = np.repeat(random.integers(states, size=bases), random.integers(1, 4, bases))
    draws = random.random((2, len(path), species))
    outcomes = ((draws[0] < model.aligned[path]) * (1 + (draws[1] < model.match[path]))).astype(np.uint8)
    outcomes = np.repeat(outcomes, random.choice([1, 2, 300], len(path), p=[0.6, 0.37, 0.03]), axis=0)
    hmm = Hmm(model)
    best = hmm.decode(pack(outcomes))
    counts = hmm.expect(pack(outcomes))
    assert 1 <= best.min() <= best.max() <= states
    assert all(np.isfinite(part).all() for part in counts)
    assert counts.outcomes[:, 0].sum() == pytest.approx(len(outcomes))
    with np.errstate(over="ignore", invalid="ignore"):
        expected = naive(model, outcomes)
    assume(expected)
    log_likelihood, posterior, moves = expected
    assume(np.isfinite(posterior).all())
    assert counts.log_likelihood == pytest.approx(log_likelihood, abs=1e-5)
    assert posterior[np.arange(len(best)), best - 1] == pytest.approx(posterior.max(axis=1), abs=1e-6)
    assert np.allclose(counts.first, posterior[0], atol=1e-6)
    assert np.allclose(counts.moves, moves, atol=1e-6)
    assert np.allclose(counts.outcomes, np.einsum("tk,tso->kso", posterior, np.eye(3)[outcomes]), atol=1e-6)


def decoded(aligned, initial, transitions):
    """The states of two unaligned and then two matching bases, under a model of one species."""
    aligned = np.array(aligned, dtype=float)[:, None]
    half = np.full(aligned.shape, 0.5)
    model = StateModel(
        ["a"],
        aligned=aligned,
        unaligned=1 - aligned,
        match=half,
        mismatch=half,
        initial=np.array(initial),
        transitions=np.array(transitions),
    )
    return Hmm(model).decode(pack(np.array([[0], [0], [2], [2]], np.uint8))).tolist()


def test_a_state_of_negligible_weight_is_kept_if_it_is_the_only_way_on():
    transitions = [[1, 0, 0], [0, 0.5, 0.5], [0, 0, 1]]
    assert decoded(aligned=[0, 1e-3, 1], initial=[1, 1e-200, 0], transitions=transitions) == [2, 2, 3, 3]


def test_ties_go_to_the_lowest_state():
    assert decoded(aligned=[0.5, 0.5], initial=[0.5, 0.5], transitions=np.full((2, 2), 0.5)) == [1, 1, 1, 1]


def test_the_chain_starts_afresh_at_a_base_that_no_reachable_state_can_emit():
    assert decoded(aligned=[0, 1], initial=[1.0, 0.0], transitions=np.eye(2)) == [1, 1, 2, 2]


def test_a_base_that_no_state_can_emit_says_nothing():
    assert decoded(aligned=[0, 0], initial=[0.0, 1.0], transitions=np.eye(2)) == [2, 2, 2, 2]


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """Training on twelve species, of which each planted state aligns the nearest few."""
    aligned = np.where(np.arange(12) < np.array([[12], [0], [7], [3]]), 0.9, 0.05)
    match = np.random.default_rng(0).uniform(0.5, 0.95, aligned.shape)
    chunks = [pack(made_up.planted_outcomes(100_000, seed, aligned, match)) for seed in range(3)]
    model = initialise(list("abcdefghijkl"), 4, lambda: chunks, tmp_path_factory.mktemp("patterns"))
    curve = []
    for _ in range(40):
        counts = add_up(map(Hmm(model).expect, chunks))
        model = maximise(model.species, counts)
        curve.append(counts.log_likelihood)
    return SimpleNamespace(aligned=aligned, matched=aligned * match, learned=model, curve=curve)


def test_the_likelihood_never_falls(planted):
    assert np.diff(planted.curve).min() > -1e-3


def test_a_planted_model_is_recovered(planted):
    _, order = linear_sum_assignment(abs(planted.aligned[:, None] - planted.learned.aligned).sum(axis=2))
    model = planted.learned.renumbered(order)
    assert abs(model.aligned - planted.aligned).max() < 0.02
    assert abs(model.matched - planted.matched).max() < 0.02
    assert abs(model.transitions - made_up.TRANSITIONS).max() < 0.02


def test_too_many_states_for_the_data_are_refused(tmp_path):
    with pytest.raises(InputError, match="`states`: 3 or fewer"):
        initialise(["a"], 5, lambda: [pack(np.repeat([0, 1, 2], 9)[:, None].astype(np.uint8))], tmp_path)


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([2, 25]), st.sampled_from([3, 23]))
def test_the_order_of_the_species_changes_no_probability(seed, states, species):
    random = np.random.default_rng(seed)
    model = replace(awkward_model(random, states, species), species=list(map(str, range(species))))
    path = random.integers(states, size=30)
    draws = random.random((2, len(path), species))
    outcomes = ((draws[0] < model.aligned[path]) * (1 + (draws[1] < model.match[path]))).astype(np.uint8)
    nearest_first = model.with_species_order(model.nearest_first())
    columns = list(map(int, nearest_first.species))

    assert (np.diff(nearest_first.aligned.mean(axis=0)) <= 1e-12).all()
    expected = Hmm(model).expect(pack(outcomes))
    counts = Hmm(nearest_first).expect(pack(outcomes[:, columns]))
    assert counts.log_likelihood == pytest.approx(expected.log_likelihood, abs=1e-5)
    assert np.allclose(counts.outcomes, expected.outcomes[:, columns], atol=1e-6)
