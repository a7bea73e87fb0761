import collections
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import qutip

import meps
import meps_quantum as mq
from frequencies import assert_drawn_from
from meps.experiments import technician
from quantum_twins import distance, game, with_hidden_layer

LAYERS = [["p", "q"], ["u", "v"], ["x", "y"]]
WEIGHTS = {
    (("p",), ("u",)): 1.0,
    (("q",), ("u",)): 2.0,
    (("p", "q"), ("u",)): 0.5,
    (("p",), ("u", "v")): 0.7,
    (("q",), ("u", "v")): 1.3,
    (("u",), ("x",)): 1.0,
    (("u",), ("y",)): 0.4,
    (("v",), ("x",)): 2.0,
    (("u", "v"), ("y",)): 3.0,
}
PHASES = dict(zip(WEIGHTS, np.random.default_rng(0).uniform(0, 6, len(WEIGHTS)), strict=True))
PERCEPT = {"p", "q"}


def staged(weights=WEIGHTS, phases=PHASES, **options):
    memory = meps.Memory.from_edges(
        weights, actions=LAYERS[-1], layers=LAYERS, walk="discard_passive"
    )
    return mq.HamiltonianAgent(
        memory, scheme="staged", policy=meps.Proportional(), phases=phases, seed=0, **options
    )


def clicks_in_qutip(at, overlap, dt, measurements):
    """Evolve the star, with a register in which each tail leaves its record."""
    edges = [edge for edge in WEIGHTS if set(edge[0]) <= set(at)]
    heads, total = sorted({head for _, head in edges}), sum(map(WEIGHTS.get, edges))
    ket = partial(qutip.basis, [len(heads) + 1, len(edges) + 1])
    half = 0
    for number, edge in enumerate(edges, 1):
        head = heads.index(edge[1]) + 1
        arm = np.sqrt(overlap) * ket([head, 0]) + np.sqrt(1 - overlap) * ket([head, number])
        half += np.sqrt(WEIGHTS[edge] / total) * np.exp(1j * PHASES[edge]) * arm * ket([0, 0]).dag()
    step, state, clicks = (-1j * dt * (half + half.dag())).expm(), ket([0, 0]), 0
    for _ in range(measurements):
        state = step * state
        clicks += state.ptrace(0).diag().real[1:]
        state = ket([0, 0]).proj() * state
    return dict(zip(heads, clicks, strict=True))


@pytest.mark.parametrize("coherence", [0, 0.4, 1])
def test_the_closed_form_is_qutip_s(coherence):
    agent = staged(coherence=coherence, dt=0.6, measurements=2)
    exact, at_once, first = collections.Counter(), 0, clicks_in_qutip(PERCEPT, coherence, 0.6, 2)
    shots = 1 / sum(first.values())
    for hidden, p in first.items():
        second = clicks_in_qutip(hidden, coherence, 0.6, 2)
        at_once += p * sum(second.values())
        shots += p / sum(first.values()) / sum(second.values())
        for action, q in second.items():
            exact[frozenset(action)] += p * q / sum(first.values()) / sum(second.values())
    assert distance(agent.action_probabilities(PERCEPT), exact) < 1e-12
    assert agent.click_probability(PERCEPT) == pytest.approx(at_once)
    assert_drawn_from([agent.act(PERCEPT) for _ in range(2000)], exact)
    assert agent.shots / 2000 == pytest.approx(shots, rel=0.05)
    gap = distance(exact, agent.classical.action_probabilities(PERCEPT))
    assert gap > 0.01 if coherence else gap < 1e-12


@pytest.mark.parametrize("coherence", [0, 1])
def test_paths_glow_as_the_explanation_says(coherence):
    agent, paths = staged(coherence=coherence), []
    explanations = [agent.explain(PERCEPT, action=action, top=20) for action in "xy"]
    exact = {chain.steps: chain.probability for each in explanations for chain in each.chains}
    for _ in range(2000):
        agent.act(PERCEPT)
        paths.append(agent.inferred_path)
    assert_drawn_from(paths, exact)
    into_x = sum(flow for (_, head), flow in explanations[0].currents.items() if head == {"x"})
    assert into_x == pytest.approx(explanations[0].probability)
    if not coherence:
        classical = (agent.classical.explain(PERCEPT, action=a, top=20).chains for a in "xy")
        assert exact == pytest.approx({c.steps: c.probability for each in classical for c in each})


def maintenance(**options):
    return gym.make("meps/ComputerMaintenance-v0", **options)


def test_each_pair_of_layers_takes_its_own_reward():
    env = maintenance()
    agent = mq.HamiltonianAgent.from_agent(technician(env, 2).copy(seed=0), scheme="staged")
    result = meps.train(agent, env, steps=1, seed=0)
    assert [agent.h(*edge) - 1 for edge in agent.inferred_path] == pytest.approx(
        result.layer_rewards[0]
    )


def test_it_learns_computer_maintenance_and_is_classical_on_the_way():
    env = maintenance(scenarios=maintenance().unwrapped.scenarios[:2])
    agent = mq.HamiltonianAgent.from_options(env, bodies=2, scheme="staged", seed=0)
    meps.train(agent, env, steps=200, seed=0)
    observation, _ = env.reset()
    ours, theirs = (each.action_probabilities(observation) for each in (agent, agent.classical))
    assert len(ours) == 225 * 150
    assert distance(ours, theirs) < 1e-12
    assert np.median(meps.train(agent, env, episodes=40, seed=0).lengths[-20:]) == 1


def test_the_contract():
    make = partial(mq.HamiltonianAgent.for_env, io=[(2, 1)], scheme="staged", coherence=0.5)
    meps.testing.check_agent(make)


DARK = {(("p",), ("u",)): 1.0, (("q",), ("u",)): 1.0, (("u",), ("x",)): 1.0}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: staged(coherence=2), "coherence is 2"),
        (lambda: staged(particles="fermions"), "has no particles"),
        (lambda: staged(backend="qutip"), "closed form"),
        (lambda: staged().hamiltonian(PERCEPT), "a new one at each layer"),
        (lambda: staged(DARK, {("p", "u"): np.pi}, coherence=1).act(PERCEPT), "is dark"),
        (lambda: staged(DARK | {("p", "v"): 1e9}, {}).act(PERCEPT), "relevant at {'v'}"),
        (
            lambda: with_hidden_layer(mq.HamiltonianAgent, game(), scheme="staged"),
            "discard_passive",
        ),
        (lambda: mq.HamiltonianAgent.from_agent(technician(maintenance(), 2)), 'scheme="staged"'),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
