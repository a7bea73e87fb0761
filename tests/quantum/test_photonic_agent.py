import collections
import functools
import math

import gymnasium as gym
import numpy as np
import pytest
import scipy.stats
from numpy.testing import assert_allclose

import meps
import meps_quantum as mq
from frequencies import assert_drawn_from
from quantum_twins import distance, game, mesh_unitary, photon_distribution

READOUTS = ["heralded", "unheralded", "parity"]


def accepted(agent, distribution):
    """Apply the read-out's rule to each pattern."""
    result, doors = collections.Counter(), agent.action_modes
    for pattern, probability in distribution.items():
        if not doors:
            result[sum(pattern[: len(pattern) // 2]) % agent.env_spaces[1].n] += probability
        elif agent.herald_mode is None or pattern[agent.herald_mode] == 1:
            clicks = [door for door, mode in doors.items() for _ in range(pattern[mode])]
            if len(clicks) == 1:
                result[clicks[0]] += probability
    return result


def test_the_layout_of_the_full_game():
    agent = mq.PhotonicAgent.for_env(game(), seed=0)
    assert (agent.mesh.modes, agent.num_parameters) == (30, 870)
    assert agent.input_modes == {f"obs{o}={v}": 3 * v + o for v in range(10) for o in range(3)}
    assert (agent.action_modes, agent.herald_mode) == ({0: 13, 1: 15}, 14)
    angles, phases = agent.mesh.parameters.T
    assert [angles.mean(), angles.std(), phases.mean()] == pytest.approx(
        [np.pi / 4, 0.3, np.pi], rel=0.1
    )


@pytest.mark.parametrize("readout", READOUTS)
@pytest.mark.parametrize(("loss", "overlap"), [(0, 1), (0.3, 0.8)])
def test_it_acts_on_the_accepted_patterns(readout, loss, overlap):
    env = game(2, doors=3)
    agent = mq.PhotonicAgent.for_env(env, readout=readout, loss=loss, overlap=overlap, seed=0)
    shares = accepted(
        agent, photon_distribution(agent.mesh.unitary, [1, 0, 0, 0, 1, 1], loss, overlap)
    )
    expected = {door: share / shares.total() for door, share in shares.items()}
    assert agent.acceptance((0, 1, 1)) == pytest.approx(shares.total(), abs=1e-12)
    assert distance(agent.action_probabilities((0, 1, 1)), expected) < 1e-12
    assert_drawn_from([agent.act((0, 1, 1)) for _ in range(3000)], expected)
    assert agent.shots == pytest.approx(3000 / shares.total())


@pytest.mark.parametrize("readout", READOUTS)
@pytest.mark.parametrize(("loss", "overlap"), [(0, 1), (0.3, 0.8), (0, 0)])
def test_the_gradient_agrees_with_finite_differences(readout, loss, overlap):
    photons = {"loss": loss, "overlap": overlap}
    options = {"readout": readout, "batch": 3, "reward_scale": 0.1}
    agent = mq.PhotonicAgent.for_env(game(2, doors=3), seed=1, **options, **photons)
    start, rounds = agent.mesh.parameters, []
    for percept, mask, reward in [
        ((0, 1, 1), None, 1),
        ((1, 0, 0), None, -10),
        ((1, 1, 0), [1, 0, 1], 2),
    ]:
        door = agent.act(percept, mask=mask)
        target = np.clip(agent.action_probabilities(percept, mask=mask)[door] + 0.1 * reward, 0, 1)
        inputs = [int(percept[mode % 3] == mode // 3) for mode in range(6)]
        rounds.append((inputs, mask or [1, 1, 1], door, target))
        agent.learn(reward)

    def objective(parameters):
        total = 0
        for inputs, mask, door, target in rounds:
            walk = mq.PhotonWalk(mesh_unitary(6, parameters), inputs, **photons)
            shares = accepted(agent, walk.distribution())
            acceptance = sum(share * mask[each] for each, share in shares.items())
            p = shares[door] / acceptance
            total -= 0.05 * scipy.stats.entropy([s * mask[each] for each, s in shares.items()])
            total -= (
                target * math.log(p) + (1 - target) * math.log(1 - p) + 0.02 * math.log(acceptance)
            )
        return total / 3

    nudges = 1e-6 * np.eye(start.size).reshape(-1, *start.shape)
    expected = (
        np.reshape([objective(start + d) - objective(start - d) for d in nudges], (-1, 2)) / 2e-6
    )
    # After one step, Adam's mean is a tenth of the gradient, and it moves by the learning rate.
    assert_allclose(10 * agent._adam.mean, expected, rtol=1e-4, atol=1e-8)
    steep = abs(expected) > 1e-4
    assert_allclose(
        (start - agent.mesh.parameters)[steep], 0.01 * np.sign(expected[steep]), rtol=1e-3
    )


def test_adam_follows_its_recurrence():
    adam = mq.adam.Adam(np.zeros(1), np.zeros(1))
    adam.step(np.array([1.0]), 0.1)
    mean, square = (0.09 - 0.2) / 0.19, (0.000999 + 0.004) / 0.001999
    assert adam.step(np.array([-2.0]), 0.1) == pytest.approx([0.1 * mean / square**0.5])


def spaced(observation_space, action_space):
    env = gym.Env()
    env.observation_space, env.action_space = observation_space, action_space
    return env


def test_any_discrete_or_binned_spaces():
    shown = gym.spaces.Dict(level=gym.spaces.Box(0, 1), kind=gym.spaces.Discrete(2, start=5))
    env = spaced(shown, gym.spaces.MultiDiscrete([2, 3]))
    agent = mq.PhotonicAgent.for_env(env, bins=3, seed=0)
    percept, mask = {"level": [0.5], "kind": 6}, ([0, 1], [1, 1, 0])
    assert (agent.mesh.modes, len(agent.action_modes)) == (8, 6)
    assert agent.act(percept) in env.action_space
    assert list(agent.action_probabilities(percept, mask=mask)) == [(1, 0), (1, 1)]


def test_light_from_the_edges_of_a_wide_mesh_reaches_the_detectors():
    agent = mq.PhotonicAgent.for_env(game(170), seed=0)
    assert min(agent.acceptance([value] * 3) for value in (0, 169)) > 1e-9


def test_replace_keeps_the_action_that_awaits_its_reward():
    agent = mq.PhotonicAgent.for_env(game(2), batch=1, seed=0)
    before = agent.mesh.parameters
    agent.act((0, 1, 1))
    twin = agent.replace()
    agent.learn(1.0)
    twin.learn([1.0])
    assert twin.mesh.parameters.tolist() == agent.mesh.parameters.tolist() != before.tolist()


def test_the_explanation_shows_what_interference_adds():
    env = game(2, 0)
    agent = mq.PhotonicAgent.for_env(env, seed=0)
    meps.train(agent, env, steps=8000, seed=0)
    explanation = agent.explain((0, 1))
    apart = agent.replace(overlap=0).action_probabilities((0, 1))[1]
    assert explanation.action == {"action=1"}
    assert explanation.distinguishable[explanation.action] == pytest.approx(apart)
    assert explanation.without == {"obs0=0": None, "obs1=1": None}
    assert f"Without interference, action=1 would have {apart:.1%}." in str(explanation)


def test_glow_gives_each_action_the_damped_sum_of_the_later_rewards():
    glowing = mq.PhotonicAgent.for_env(game(2), glow_damping=0.5, batch=99, seed=0)
    plain = glowing.replace(glow_damping=1)
    for percept, reward, total in [
        ((0, 1, 1), 0.1, 0.0),
        ((1, 0, 0), -0.4, -0.2),
        ((1, 1, 0), 0.4, 0.4),
    ]:
        assert glowing.act(percept) == plain.act(percept)
        glowing.learn(reward)
        plain.learn(total)
    glowing.end_episode()
    assert_allclose(glowing._gradient, plain._gradient, atol=1e-12)


def test_with_glow_it_opens_the_lock_and_without_it_cannot():
    env, returns = gym.make("meps/CombinationLock-v0"), []
    for damping in (0, 1):
        agent = mq.PhotonicAgent.for_env(env, readout="unheralded", glow_damping=damping, seed=0)
        returns.append(meps.train(agent, env, episodes=1500, seed=0).returns[-200:].mean())
    assert returns[0] > 0.9 > 0.3 > returns[1]


def test_a_memory_names_the_clips_and_only_a_set_bit_sends_a_photon(tmp_path):
    env = spaced(gym.spaces.MultiBinary(3), gym.spaces.Discrete(2))
    signs = meps.SomeOf("signs", ["fever", "cough", "rash"])
    memory = meps.Memory([[signs], [meps.OneOf("advice", ["rest", "see a doctor"])]])
    mq.PhotonicAgent.for_env(env, memory=memory, seed=0).save(tmp_path / "a.meps")
    agent = meps.load(tmp_path / "a.meps")
    assert agent.input_modes == {"signs=fever": 0, "signs=cough": 1, "signs=rash": 2}
    assert set(agent.walk([1, 0, 1]).patterns().sum(axis=1)) == {2}
    explanation = agent.explain([1, 0, 1], action="advice=rest")
    assert explanation.percept == {"signs=fever", "signs=rash"}
    assert explanation.probability == pytest.approx(agent.action_probabilities([1, 0, 1])[0])


def test_the_contract_with_glow():
    meps.testing.check_agent(functools.partial(mq.PhotonicAgent.for_env, glow_damping=0.3))


def small(**options):
    return mq.PhotonicAgent.for_env(game(2, 0), **options)


ONE = spaced(gym.spaces.Discrete(4), gym.spaces.Discrete(3))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: small(loss=2), "loss is 2.*from 0 to 1"),
        (lambda: small(loss=1), "no detector ever fires"),
        (lambda: small(loss=1 - 1e-9).act((0, 0)), "the herald never fires"),
        (lambda: small(overlap=-1), "overlap is -1"),
        (lambda: small(glow_damping=2), "glow_damping is 2"),
        (lambda: small(memory="names"), "give a meps.Memory"),
        (lambda: small(batch=0), "at least 1"),
        (lambda: small(io=[(2, 1)]), "no option 'io'"),
        (lambda: small(readout="herald"), "Did you mean 'heralded'"),
        (lambda: small().replace(readout="parity"), "new agent"),
        (lambda: small().replace(los=0.1), "Did you mean 'loss'"),
        (lambda: small().act((0, 2)), "obs1"),
        (lambda: small().explain({"action=0"}), "percept clips"),
        (lambda: small().learn(math.nan), "reward"),
        (lambda: mq.PhotonicAgent(game()), "give a meps.Coupling"),
        (lambda: mq.PhotonicAgent.for_env(ONE), 'never fires.*readout="unheralded"'),
        (lambda: mq.PhotonicAgent.for_env(ONE, readout="parity"), "cannot tell 3 actions apart"),
        (lambda: mq.PhotonicAgent.for_env(game(), backend="strawberryfields"), r'4\^30.*"native"'),
        (lambda: mq.PhotonicAgent.for_env(game(10**6)), "3,000,000 modes"),
        (lambda: mq.PhotonicAgent.for_env(game(2, 20)), "22 photons"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
