import collections
import itertools
import math
import re

import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_allclose

import meps
import meps_quantum as mq
import quantum_twins as twins
from frequencies import assert_drawn_from
from hamiltonian_agents import PERCEPT, PHASES, RARE_CLICKS, SCHEMES, WEIGHTS, tangled
from quantum_twins import distance, game, quietly, with_hidden_layer


@pytest.mark.parametrize("scheme", SCHEMES)
def test_actions_and_inferred_paths_are_drawn_as_explained(scheme):
    agent = tangled(scheme=scheme, **({"measurements": 3} if scheme in SCHEMES[::2] else {}))
    exact = collections.Counter()
    click = agent.click_probability(PERCEPT)
    for action in agent.action_probabilities(PERCEPT):
        explanation = agent.explain(PERCEPT, action=action, top=1000)
        chances = [chain.probability for chain in explanation.chains]
        assert chances == sorted(chances, reverse=True)
        for chain in explanation.chains:
            lit = itertools.compress(chain.steps, np.logical_not(chain.against))
            exact[action, tuple(lit)] += chain.probability
        if scheme != "restart" and len(action) == 1:
            exact[action, ()] += (1 - click) / 2
    assert 0.98 < exact.total() < 1 + 1e-9
    # Paths with many turns are too many to list.
    common = {key: p for key, p in exact.items() if p > 0.003}
    drawn = [(agent.act(PERCEPT), agent.inferred_path) for _ in range(4000)]
    common["rare"] = 1 - sum(common.values())
    assert_drawn_from([each if each in common else "rare" for each in drawn], common)
    assert_drawn_from([action for action, _ in drawn], agent.action_probabilities(PERCEPT))


def test_without_coherence_the_inferred_paths_are_the_classical_chains():
    agent = tangled(scheme="lindblad", coherence=0)
    ours, classical = (
        each.explain(PERCEPT, action="y", top=12) for each in (agent, agent.classical)
    )
    assert {c.steps: c.probability for c in ours.chains} == pytest.approx(
        dict(classical.chains), abs=1e-12
    )


def test_the_inferred_path_is_rewarded_once_for_each_hyperedge():
    agent = tangled()
    repeats = 0
    for seed in range(300):
        twin = agent.copy(seed=seed)
        twin.act(PERCEPT)
        twin.learn(2.0)
        lit = {(tuple(sorted(tail)), tuple(sorted(head))) for tail, head in twin.inferred_path}
        repeats += len(lit) < len(twin.inferred_path)
        assert {e: twin.h(*e) for e in WEIGHTS} == {
            e: w + 2 * (e in lit) for e, w in WEIGHTS.items()
        }
    assert repeats


def test_two_doors_at_once_are_no_click():
    agent = mq.HamiltonianAgent.for_env(game(2, 0), io=[(1, 1)], scheme="restart", dt=2)
    evolution = agent.hamiltonian((0, 1)).evolve(2)
    basis = agent.hamiltonian((0, 1)).basis
    doors = [len({clip for clip in state if clip.startswith("action")}) for state in basis]
    assert evolution.probabilities[0] @ np.equal(doors, 2) > 0.01
    expected = evolution.probabilities[0] @ np.equal(doors, 1)
    assert agent.click_probability((0, 1)) == pytest.approx(expected)


def test_restart_counts_its_shots():
    agent = tangled(scheme="restart", dt=0.1)
    agent.act(PERCEPT)
    assert agent.shots == pytest.approx(1 / agent.click_probability(PERCEPT))
    assert agent.shots > 1000


@pytest.mark.parametrize("scheme", SCHEMES)
@RARE_CLICKS
def test_a_run_on_qutip_takes_every_probability_from_it(scheme, monkeypatch):
    env = game(2, 0)
    few = {"measurements": 4} if scheme in SCHEMES[::2] else {}
    options = {"scheme": scheme, "policy": meps.Softmax(0.1), "seed": 0, **few}
    native = with_hidden_layer(mq.HamiltonianAgent, env, hidden=2, **options)
    agent = native.replace(backend="qutip")
    expected = meps.train(native, env, steps=60, seed=0).rewards
    monkeypatch.delattr(meps._core.Sector, "stroboscope")
    monkeypatch.delattr(mq.hamiltonians.lindblad, "_sojourn")
    assert_allclose(meps.train(agent, env, steps=60, seed=0).rewards, expected)
    assert agent.rules().to_dicts() == native.rules().to_dicts() != []


def test_the_explanation_says_that_paths_are_inferred():
    env = game(2)
    agent = mq.HamiltonianAgent.for_env(env, io=[(2, 1)], seed=0)
    meps.train(agent, env, steps=200, seed=0)
    assert re.search(
        r"Likeliest inferred paths to action=1\n +100.0%  obs0=0 \+ obs1=1 -> action=1\n\n"
        r"Probability currents.*\n +\+1  obs0=0 \+ obs1=1 -> action=1$",
        str(agent.explain((0, 1, 1), top=1)),
    )


def test_a_step_against_a_hyperedge_is_marked():
    memory = meps.Memory.from_edges([("b", "a"), ("b", "x")], actions=["x"])
    explanation = mq.HamiltonianAgent(memory, scheme="literal").explain("a")
    assert [chain.against for chain in explanation.chains] == [(True, False)]
    assert re.search(r"a\n +-> b \(against a hyperedge\)\n +-> x\n", str(explanation))


def test_a_guess_is_a_whole_action():
    layers = [["p"], [meps.OneOf(name, range(2)) for name in "uv"]]
    agent = mq.HamiltonianAgent(meps.Memory(layers, io=[(1, 2)]), dt=0.01)
    assert agent.click_probability("p") < 0.01
    assert agent.action_probabilities("p") == pytest.approx(
        agent.classical.action_probabilities("p")
    )


@pytest.mark.parametrize("backend", ["native", "qutip"])
@pytest.mark.parametrize("lead", [75, 1e6])
def test_restart_keeps_a_percept_that_trails_far_behind(lead, backend):
    h = {("p", "left"): 100 + lead, ("p", "right"): 1, ("q", "left"): 90, ("q", "right"): 100}
    memory = meps.Memory.from_edges(h, actions=["left", "right"])
    agent = mq.HamiltonianAgent(memory, scheme="restart", backend=backend)
    # Its way to the left shares that door with p, whose coupling is 1.
    odds = math.exp(-10) * math.sin(1) ** 2
    found = agent.action_probabilities("q")[frozenset({"left"})]
    assert found == pytest.approx(odds / (1 + odds), rel=1e-6)
    assert agent.explain("q").currents[frozenset("q"), frozenset({"right"})] == pytest.approx(
        1, 1e-3
    )


@pytest.mark.parametrize("backend", ["native", "qutip"])
def test_lindblad_takes_many_actions_and_ignores_a_dead_end_of_weight_zero(backend):
    h = {("p", f"a{i}"): i + 1 for i in range(1000)} | {("p", "stuck"): 0}
    memory = meps.Memory.from_edges(h, actions=[f"a{i}" for i in range(1000)])
    agent = mq.HamiltonianAgent(
        memory, policy=meps.Proportional(), scheme="lindblad", backend=backend
    )
    assert distance(*(each.action_probabilities("p") for each in (agent, agent.classical))) < 1e-10


def test_pictures_and_exports_take_it(tmp_path):
    agent = tangled(scheme="literal")
    for _ in range(2):
        agent.classical.record_leaf()
        agent.learn(1.0)
    explanation = agent.explain(PERCEPT, top=100)
    backwards = next(chain for chain in explanation.chains if any(chain.against))
    for walk in (explanation, backwards):
        assert meps.plot.deliberation(agent, walk).texts
    assert meps.plot.memory(agent).texts
    assert len(meps.plot.h_values(agent).lines) == 6
    for name, each in [("quantum", agent), ("classical", agent.classical)]:
        meps.export.write_hif(each, tmp_path / name)
    assert (tmp_path / "quantum").read_bytes() == (tmp_path / "classical").read_bytes()


def test_a_hamiltonian_of_it_has_its_particles_and_phases():
    agent = tangled(particles="hard_core")
    given = mq.Hamiltonian(agent.classical, PERCEPT, particles="hard_core", phases=PHASES)
    assert_allclose(mq.Hamiltonian(agent, PERCEPT).matrix().toarray(), given.matrix().toarray())


def test_its_history_is_that_of_its_h_values():
    env = game(2)
    agent = mq.HamiltonianAgent.for_env(env, io=[(2, 1)], seed=0)
    rewards = meps.train(agent, env, steps=200, seed=0, record_every=50).rewards
    assert_allclose(agent.history.rewards[1:], rewards.reshape(4, 50).mean(axis=1))
    assert agent.history[-1].rules().to_dicts() == agent.rules().to_dicts()


@RARE_CLICKS
def test_extreme_h_values_give_probabilities():
    for scheme in SCHEMES:
        agent = mq.HamiltonianAgent.for_env(game(2, 0), io=[(2, 1)], scheme=scheme, seed=0)
        door = agent.classical.act((0, 1))
        agent.learn(1e6)
        for percept in twins.percepts(game(2, 0)):
            assert sum(agent.action_probabilities(percept).values()) == pytest.approx(1)
            assert agent.act(percept) in (0, 1)
        assert agent.action_probabilities((0, 1))[door] == pytest.approx(1)


def test_the_parity_warning_comes_once():
    agent = mq.HamiltonianAgent.for_env(game(2), io=[(2, 1)], particles="fermions")
    with pytest.warns(mq.QuantisationWarning, match="superselection") as caught:
        meps.train(agent, game(2), steps=30, seed=0)
    assert len(caught) == 1


def hidden_readout():
    env = gym.Env()
    env.observation_space, env.action_space = (
        gym.spaces.Discrete(2),
        gym.spaces.MultiDiscrete([2, 2]),
    )
    memory = meps.Memory([meps.OneOf(name, range(2)) for name in "abc"])
    return mq.HamiltonianAgent(memory, coupling=meps.Coupling(env, actions=["b", "c"]))


def lindblad(hidden, **options):
    return with_hidden_layer(mq.HamiltonianAgent, game(2), hidden, scheme="lindblad", **options)


def circling(*more):
    memory = meps.Memory.from_edges([("a", "b"), ("b", "a"), ("c", "x"), *more], actions=["x"])
    return mq.HamiltonianAgent(memory, scheme="lindblad", coherence=0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tangled(scheme="foward"), "Did you mean 'forward'"),
        (lambda: tangled(backend="strawberryfields"), "Choose from 'native', 'qutip'"),
        (lambda: tangled(coherence=1), "'forward' has no coherence"),
        (lambda: tangled(scheme="lindblad", particles="bosons"), "has no particles"),
        (lambda: tangled(scheme="restart", measurements=2), "has no measurements"),
        (lambda: tangled(dt=0), "dt is 0"),
        (lambda: tangled(dt=math.inf), "dt is inf"),
        (lambda: tangled(measurements=0), "at least 1"),
        (lambda: tangled(kappa=1), "write coherence="),
        (lambda: tangled(shceme="restart"), "Did you mean 'scheme'"),
        (lambda: tangled().replace(forgetting=0.1), "forgetting belongs to the classical"),
        (lambda: mq.HamiltonianAgent.from_agent(tangled()), "give a meps.Agent"),
        (lambda: tangled(scheme="lindblad").hamiltonian(PERCEPT), "open"),
        (lambda: mq.HamiltonianAgent(tangled().classical), "from_agent"),
        (hidden_readout, "only action modes are measured"),
        (lambda: lindblad(20, backend="qutip").act((0, 0, 0)), '61 states.*backend="native"'),
        (lambda: lindblad(70).act((0, 0, 0)), '211 states.*scheme="forward"'),
        (lambda: circling().act("a"), "never reach an action"),
        (lambda: circling(("c", "a")).act("c"), "never reach an action"),
        (lambda: circling(("c", "d")).act("c"), "no hyperedge is relevant at {'d'}"),
        (
            lambda: quietly(
                mq.HamiltonianAgent.for_env, game(10, 6), io=[(2, 1)], scheme="restart"
            ).act([0] * 8),
            'more than .* use scheme="forward"',
        ),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
