from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import qutip
from numpy.testing import assert_allclose

import meps
import meps_quantum as mq
from hamiltonian_agents import PERCEPT, WEIGHTS
from meps_quantum.experiments.xor import accuracy
from meps_quantum.variational.critic import Critic, Round
from meps_quantum.variational.shots import estimated_gradient
from quantum_twins import distance, game

PARTICLES = ["bosons", "hard_core", "fermions"]
pytestmark = pytest.mark.filterwarnings("ignore::meps_quantum.QuantisationWarning")


def xor():
    return gym.make("meps/XOR-v0")


def tangled(**options):
    """Its excitations collide, exchange and go round in circles."""
    memory = meps.Memory.from_edges(WEIGHTS, actions=["x", "y"])
    return mq.VariationalAgent(memory, seed=0, **options)


@pytest.mark.parametrize("particles", PARTICLES)
def test_coherent_it_is_the_forward_hamiltonian_agent(particles):
    agent = tangled(particles=particles, dt=0.8, measurements=64)
    memory = meps.Memory.from_edges(agent.h_values, actions=["x", "y"])
    twin = mq.HamiltonianAgent(memory, particles=particles, dt=0.8, phases=agent.phases)
    assert distance(*(each.action_probabilities(PERCEPT) for each in (agent, twin))) < 1e-12
    assert agent.click_probability(PERCEPT) == pytest.approx(twin.click_probability(PERCEPT))
    assert_allclose(*(each.hamiltonian(PERCEPT).matrix().toarray() for each in (agent, twin)))


@pytest.mark.parametrize("particles", PARTICLES)
def test_dephased_it_is_the_classical_agent(particles):
    agent = mq.VariationalAgent.for_env(xor(), particles=particles, dephasing=1, seed=0)
    actions, exclusive = ["action=0", "action=1"], particles != "bosons"
    twin = meps.Agent(meps.Memory.from_edges(agent.h_values, actions=actions, exclusive=exclusive))
    shown = {"obs0=0", "obs1=1"}
    exact = twin.action_probabilities(shown)[frozenset({"action=1"})]
    assert agent.action_probabilities((0, 1))[1] == pytest.approx(exact, abs=1e-12)


@pytest.mark.parametrize("dephasing", [0, 0.3, 1])
def test_clicks_are_those_of_qutip_s_master_equation(dephasing):
    agent = mq.VariationalAgent.for_env(xor(), dephasing=dephasing, dt=0.7, measurements=3, seed=0)
    whole = agent.hamiltonian((0, 1))
    size, jumps = len(whole.basis), []
    ends = np.array([any("action" in clip for clip in state) for state in whole.basis])
    for source, state in enumerate(whole.basis):
        out = [] if ends[source] else [e for e in agent.h_values if e[0][0] in state]
        weights = np.exp([agent.h_values[edge] for edge in out])
        for ((tail,), (head,)), weight in zip(out, weights / weights.sum(), strict=True):
            target = whole.index(
                [*state[: state.index(tail)], *state[state.index(tail) + 1 :], head]
            )
            jumps.append(np.sqrt(dephasing * weight) * qutip.projection(size, target, source))
    step = (0.7 * qutip.liouvillian((1 - dephasing) * whole.qobj(), jumps)).to("dense").expm()
    state, clicks, kept = qutip.fock_dm(size, 0), np.zeros(size), qutip.qdiags(1.0 * ~ends, 0)
    for _ in range(3):
        state = step(state)
        clicks, state = clicks + state.diag().real * ends, kept * state * kept
    ones = clicks[["action=1" in each for each in whole.basis]].sum()
    expected = ones + (1 - clicks.sum()) / 2
    assert agent.action_probabilities((0, 1))[1] == pytest.approx(expected, abs=1e-10)


# With few measurements the core evolves the state itself, and with many each state of the basis.
@pytest.mark.parametrize(
    ("dephasing", "measurements"), [(0, 3), (0, 40), (0.4, 2), (1, 3), (1, 40)]
)
@pytest.mark.parametrize("particles", ["bosons", "fermions"])
def test_the_gradient_is_that_of_finite_differences(particles, dephasing, measurements):
    agent = tangled(particles=particles, dephasing=dephasing, dt=1.3, measurements=measurements)
    policy, options, at = agent._policy, agent._options, agent._parameters
    choice = policy.choice(agent._situation(PERCEPT, None), options)
    slopes = np.random.default_rng(0).normal(size=len(choice.actions))

    def value(parameters):
        return policy.outcomes(choice, parameters, options)[0] @ slopes

    nudges = 1e-6 * np.eye(at.size).reshape(-1, *at.shape)
    expected = np.reshape([value(at + d) - value(at - d) for d in nudges], at.shape) / 2e-6
    assert abs(expected).max() > 1e-3
    assert_allclose(policy.gradient(choice, at, options, slopes), expected, atol=1e-7)


def test_shots_estimate_the_exact_gradient():
    agent = mq.VariationalAgent.for_env(xor(), measurements=4, gradient_shots=10**8, seed=0)
    situation, slopes = agent._situation((0, 1), None), np.array([0.0, 1.0])
    policy, given = agent._policy, (agent._parameters, agent._options)
    exact = policy.gradient(policy.choice(situation, agent._options), *given, slopes).ravel()
    found, shots = estimated_gradient(policy, {situation: slopes}, *given, np.random.default_rng(0))
    assert shots == 2 * 24 * 10**8
    assert np.linalg.norm(found.ravel() - exact) < 0.02 * np.linalg.norm(exact)


def test_the_critic_weighs_mean_returns_by_visits():
    critic, batch = Critic(), [(Round("s", 0), 1.0), (Round("s", 0), 3.0), (Round("t", 1), 8.0)]
    slopes = critic.slopes(batch, lambda _: 2)
    assert_allclose([slopes["s"], slopes["t"]], [[2 * 2 / 3, 4 * 2 / 3], [4 / 3, 8 / 3]])
    assert critic.slopes([(Round("s", 1), -1.0)], lambda _: 2)["s"].tolist() == [2, -1]


def test_gradient_shots_enter_the_ledger():
    env = gym.make("meps/CombinationLock-v0", dials=1, positions=2)
    agent = mq.VariationalAgent.for_env(env, gradient_shots=50, directions=3, batch=40, seed=0)
    costs = meps.train(agent, env, steps=40).costs()
    assert (costs.shots[-2:].tolist(), agent.shots) == ([39, 40 + 2 * 3 * 50], 340)


def test_phases_learn_xor_where_the_classical_walk_cannot():
    agent = mq.VariationalAgent.for_env(xor(), seed=0)
    meps.train(agent, xor(), steps=12_800, seed=0, progress=False)
    assert accuracy(agent) > 0.9
    assert accuracy(agent.replace(dephasing=1)) <= 0.75
    assert accuracy(agent.replace(phases=dict.fromkeys(agent.phases, 0))) < 0.75
    dephased = agent.replace(dephasing=1).action_probabilities((0, 1))[1]
    assert agent.explain((0, 1)).dephased == pytest.approx(dephased)


def test_without_train_phases_they_stay():
    given = {("obs0=0", "hidden=1"): 0.5}
    for shots in (None, 10):
        options = {"train_phases": False, "phases": given, "gradient_shots": shots}
        agent = mq.VariationalAgent.for_env(xor(), measurements=4, seed=0, **options)
        before = agent.h_values
        meps.train(agent, xor(), steps=100, seed=0)
        assert sorted(agent.phases.values()) == [0] * 11 + [0.5]
        assert (agent.num_parameters, agent.h_values != before) == (12, True)


def test_glow_teaches_a_task_of_several_steps():
    env = gym.make("meps/CombinationLock-v0", dials=2, positions=2)
    agent = mq.VariationalAgent.for_env(env, glow_damping=0, measurements=8, seed=0)
    assert meps.train(agent, env, episodes=1200, seed=0).returns[-200:].mean() > 0.7


def test_the_contract():
    options = {"measurements": 2, "batch": 45, "glow_damping": 0.5}
    meps.testing.check_agent(partial(mq.VariationalAgent.for_env, **options), xor())


def made(env=None, **options):
    return lambda: mq.VariationalAgent.for_env(env or xor(), **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (made(dephasing=1.5), "dephasing is 1.5"),
        (made(batch=0), "batch is 0"),
        (made(gradient_shots=0), "gradient_shots is 0"),
        (made(particles="anyons"), "particles"),
        (made(dephasin=1), "Did you mean 'dephasing'"),
        (made(phases={("obs0=0", "action=1"): 1}), "no hyperedge"),
        (made(h_values=[1]), "h_values is"),
        (made(hidden=2, memory=meps.Memory([["a"], ["b"]])), "leave them out"),
        (made(hidden=20_000), "120,000 hyperedges"),
        (made(game(), hidden=8, dephasing=0.5), "too many for gradients"),
        (lambda: made()().replace(measurements=10**6), "too many for gradients"),
        (lambda: made()().learn(np.nan), "reward"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
