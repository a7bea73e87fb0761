"""The probabilities of each measurement scheme, against dense matrices and closed forms."""

import collections
import itertools
import random

import numpy as np
import pytest
import qutip
from numpy.testing import assert_allclose

import meps
import meps_quantum as mq
import quantum_twins as twins
import random_memories
from frequencies import assert_drawn_from
from hamiltonian_agents import PERCEPT, PHASES, SCHEMES, WEIGHTS, tangled, uneven
from quantum_twins import distance, game, with_hidden_layer


@pytest.mark.parametrize("backend", ["native", "qutip"])
@pytest.mark.parametrize("particles", ["bosons", "hard_core", "fermions"])
@pytest.mark.parametrize("scheme", SCHEMES[:3])
def test_clicks_and_currents_agree_with_dense_matrices(scheme, particles, backend):
    count = {} if scheme == "restart" else {"measurements": 5}
    agent = tangled(scheme=scheme, particles=particles, dt=2.3, backend=backend, **count)
    hamiltonian = agent.hamiltonian(PERCEPT)
    actions = [frozenset(state) & {"x", "y"} for state in hamiltonian.basis]
    matrix, ends = hamiltonian.matrix().toarray(), np.array(list(map(bool, actions)))
    start = hamiltonian.index(PERCEPT)
    clicks, sojourn = twins.stroboscope(matrix, ends, start, 2.3, count.get("measurements", 1))
    scale = clicks.sum() if scheme == "restart" else 1
    expected = collections.Counter({frozenset(a): (1 - clicks.sum() / scale) / 2 for a in "xy"})
    for action, click in zip(actions, clicks, strict=True):
        expected[action] += click / scale
    assert distance(agent.action_probabilities(PERCEPT), expected) < 1e-10
    assert agent.click_probability(PERCEPT) == pytest.approx(clicks.sum(), abs=1e-10)

    # Each clip's gain is carried by the currents of the hyperedges that it is in.
    flows = 2 * (matrix * sojourn.T).imag.sum(axis=1) / scale
    currents = agent.explain(PERCEPT).currents
    for clip in agent.memory.clips:
        gain = flows @ [state.count(clip) for state in hamiltonian.basis]
        carried = sum(f * ((clip in head) - (clip in tail)) for (tail, head), f in currents.items())
        assert carried == pytest.approx(gain, abs=1e-9)


@pytest.mark.parametrize("particles", ["bosons", "hard_core", "fermions"])
def test_the_literal_hamiltonian_is_equation_4_normalised(particles):
    agent = tangled(scheme="literal", particles=particles)
    ours = agent.hamiltonian(PERCEPT)
    whole = mq.Hamiltonian(agent, PERCEPT, particles=particles, phases=PHASES, normalise=True)
    order = [whole.index(state) for state in ours.basis]
    assert_allclose(ours.matrix().toarray(), whole.matrix().toarray()[np.ix_(order, order)])


@pytest.mark.parametrize("dt", [0.3, 1, 7])
def test_the_forward_star_is_exactly_classical(dt):
    classical = uneven(meps.Agent.for_env(game(3), io=[(2, 1)], seed=0), game(3))
    agent = mq.HamiltonianAgent.from_agent(classical, dt=dt, measurements=1000)
    assert len(agent.hamiltonian((0, 1, 2))) == 7
    for percept in twins.percepts(game(3)):
        expected = classical.action_probabilities(percept)
        assert distance(agent.action_probabilities(percept), expected) < 1e-12


def test_a_hidden_layer_interferes_however_short_the_interval():
    classical = uneven(with_hidden_layer(meps.Agent, game(3), seed=0), game(3))
    for dt in (1, 0.1, 0.01):
        agent = mq.HamiltonianAgent.from_agent(classical, dt=dt, post_select=True)
        assert len(agent.hamiltonian((0, 1, 2))) == 19
        gaps = [
            distance(agent.action_probabilities(p), classical.action_probabilities(p))
            for p in twins.percepts(game(3))
        ]
        assert max(gaps) > 0.01


def test_restart_nears_the_classical_policy_as_dt_squared_and_literal_does_not():
    classical = uneven(meps.Agent.for_env(game(3), io=[(2, 1)], seed=0), game(3))
    percept = (0, 1, 2)

    def gap(**options):
        agent = mq.HamiltonianAgent.from_agent(classical, **options)
        return distance(
            agent.action_probabilities(percept), classical.action_probabilities(percept)
        )

    gaps = [gap(scheme="restart", dt=dt) for dt in (0.1, 0.01, 0.001)]
    assert [gaps[0] / gaps[1], gaps[1] / gaps[2]] == pytest.approx([100, 100], rel=0.2)
    # The same total time in ever more intervals.
    for dt in (0.3, 0.1):
        options = {"dt": dt, "measurements": round(30 / dt**2), "post_select": True}
        assert gap(scheme="literal", **options) > 0.01


def test_dark_states_keep_the_literal_agent_from_acting():
    agent = mq.HamiltonianAgent.for_env(game(), io=[(2, 1)], scheme="literal")
    assert 0.005 < agent.click_probability((3, 4, 7)) < 0.015


def test_a_run_with_no_click_guesses_and_learns_nothing():
    agent = tangled(scheme="literal", dt=1e-9, measurements=1)
    with pytest.warns(mq.QuantisationWarning, match="acts at random.*post_select"):
        actions = [agent.act(PERCEPT)]
    for _ in range(399):
        actions.append(agent.act(PERCEPT))
        agent.learn(5.0)
        assert agent.inferred_path == ()
    assert_drawn_from(actions, {frozenset("x"): 0.5, frozenset("y"): 0.5})
    assert ({edge: agent.h(*edge) for edge in WEIGHTS}, agent.shots) == (WEIGHTS, 400)


@pytest.mark.parametrize("kind", [random_memories.listed, random_memories.declared])
@pytest.mark.parametrize(
    "walk", ["free", "feed_forward", "shallow_first", "discard_passive", "standard"]
)
def test_lindblad_without_coherence_is_the_classical_walk(kind, walk, monkeypatch):
    # A few of these walks pass through more states than users are allowed.
    monkeypatch.setitem(mq.hamiltonians.lindblad.MAX_STATES, "native", 400)
    compared = 0
    for seed in range(40):
        draw = random.Random(seed)
        memory, graph = kind(draw, walk)
        classical = meps.Agent(memory, **random_memories.random_options(draw, memory, graph))
        agent = mq.HamiltonianAgent.from_agent(classical, scheme="lindblad", coherence=0)
        for tail, _ in itertools.islice(memory.edges(), 0, 30, 5):
            percept = tail | {draw.choice(memory.clips)} if seed % 2 else tail
            mask = random_memories.some(draw, memory.actions) if seed % 3 == 0 else None
            try:
                expected = classical.action_probabilities(percept, mask=mask)
            except meps.WalkError:
                with pytest.raises(meps.WalkError):
                    agent.action_probabilities(percept, mask=mask)
                continue
            assert distance(agent.action_probabilities(percept, mask=mask), expected) < 1e-12
            compared += 1
    assert compared > 20


@pytest.mark.parametrize("backend", ["native", "qutip"])
def test_the_lindblad_solve_agrees_with_mesolve(backend):
    agent = tangled(scheme="lindblad", coherence=1.7, backend=backend)
    states, jumps, half = [frozenset(PERCEPT)], [], collections.Counter()
    for state in states:
        relevant = (
            {} if state & {"x", "y"} else {e: w for e, w in WEIGHTS.items() if state >= set(e[0])}
        )
        for edge, weight in relevant.items():
            after = state.difference(edge[0]).union(edge[1])
            states += [after] * (after not in states)
            where, rate = (
                (states.index(after), states.index(state)),
                weight / sum(relevant.values()),
            )
            jumps.append((rate, where))
            if not after & {"x", "y"}:
                half[where] += rate**0.5 * np.exp(1j * PHASES.get(edge, 0))
    size = len(states)
    forward = sum(amplitude * qutip.projection(size, *where) for where, amplitude in half.items())
    result = qutip.mesolve(
        1.7 * (forward + forward.dag()),
        qutip.basis(size, 0),
        [0, 150],
        c_ops=[rate**0.5 * qutip.projection(size, *where) for rate, where in jumps],
        options={"atol": 1e-13, "rtol": 1e-11, "nsteps": 10**6},
    )
    expected = collections.Counter()
    for state, probability in zip(states, result.final_state.diag().real, strict=True):
        expected[state & {"x", "y"}] += probability
    assert distance(agent.action_probabilities(PERCEPT), expected) < 1e-8
    assert distance(expected, agent.classical.action_probabilities(PERCEPT)) > 0.01


@pytest.mark.parametrize(
    ("options", "onto_occupied"),
    [
        ({"scheme": "lindblad"}, 1 / 2),
        ({"particles": "hard_core"}, 0),
        ({"particles": "bosons"}, 2 / 3),
    ],
)
def test_two_equal_hyperedges_of_which_one_leads_onto_an_occupied_clip(options, onto_occupied):
    memory = meps.Memory.from_edges([("a", ("b", "x")), ("a", ("c", "y"))], actions=["x", "y"])
    found = mq.HamiltonianAgent(memory, **options).action_probabilities({"a", "b"})
    assert found.get(frozenset("x"), 0) == pytest.approx(onto_occupied, abs=1e-12)
