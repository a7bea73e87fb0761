from functools import partial

import gymnasium as gym
import numpy as np
import pytest

import meps
import meps_quantum as mq
from frequencies import assert_drawn_from
from quantum_twins import game, grover

WEIGHTS = {"a": 3.0, "b": 1.0, "c": 50.0, "d": 146.0}
FLAGGED, CUE = np.array([True, True, False, False]), {"cue"}
PREPARED = np.array(list(WEIGHTS.values())) / 200


def reflecting(**options):
    memory = meps.Memory.from_edges(
        {("cue", a): w for a, w in WEIGHTS.items()}, actions=list(WEIGHTS)
    )
    agent = mq.ReflectingAgent(memory, policy=meps.Proportional(), seed=0, **options)
    agent.set_flags(CUE, ["a", "b"])
    return agent


def searched(bounds, noise):
    """Return each action's probability and the mean calls, try by try from qutip's states."""
    found, calls, going_on = np.zeros(4), 0, 1.0
    by_iterations = [grover(PREPARED, FLAGGED, k, noise) for k in range(max(bounds))]
    for bound in bounds:
        outcome = going_on * np.mean(by_iterations[:bound], axis=0)
        calls += going_on * bound
        found, going_on = found + outcome * FLAGGED, outcome[~FLAGGED].sum()
    return found + outcome * ~FLAGGED, calls


@pytest.mark.parametrize(
    ("most", "noise", "bounds"),
    [
        (0, 0, [1] * 30),
        (3, 0, [1, 2, 2, 2, 3, 3, 3, 4, 4, 4, 4]),
        (None, 0.1, [1, 2, 2, 2, 3, 3, 3, 4, 5]),
        (None, 0.5, [1, 2, 2, 2, 3, 3, 3, 3]),
    ],
)
def test_actions_and_calls_are_those_of_qutip_s_states(most, noise, bounds):
    agent = reflecting(max_iterations=most, noise=noise, max_tries=len(bounds))
    shares, calls = searched(bounds, noise)
    exact = {frozenset(action): share for action, share in zip(WEIGHTS, shares, strict=True)}
    assert agent.action_probabilities(CUE) == pytest.approx(exact, abs=1e-12)
    assert_drawn_from([agent.act(CUE) for _ in range(1500)], exact)
    assert agent.calls / 1500 == pytest.approx(calls, rel=0.08)


@pytest.mark.parametrize(
    "options", [{}, {"max_iterations": None}, {"max_iterations": 9, "schedule": "best"}]
)
def test_the_flagged_actions_keep_their_ratio(options):
    found = reflecting(**options).action_probabilities(CUE)
    assert [found[frozenset(action)] for action in WEIGHTS] == pytest.approx([0.75, 0.25, 0, 0])


def test_the_best_schedule_takes_the_cheapest_number_of_iterations():
    agent = reflecting(max_iterations=None, schedule="best", max_tries=1)
    agent.act(CUE)
    worth = [grover(PREPARED, FLAGGED, k)[FLAGGED].sum() / (2 * k + 1) for k in range(20)]
    assert agent.calls == 2 * np.argmax(worth) + 1 > 1


def test_flags_follow_the_rewards_and_return_when_none_is_left():
    agent = reflecting()
    agent.act(CUE)
    agent.learn(1.0)
    assert len(agent.flags(CUE)) == 2
    failed = []
    for _ in range(2):
        failed.append(agent.act(CUE))
        agent.learn(0.0)
    assert set(failed) == {frozenset("a"), frozenset("b")}
    assert set(agent.flags(CUE)) == set(map(frozenset, WEIGHTS))


def test_only_the_last_walk_glows():
    agent = reflecting(glow_damping=0.0)
    (action,) = agent.act(CUE)
    agent.learn(1.0)
    assert {a: agent.h(CUE, a) for a in WEIGHTS} == WEIGHTS | {action: WEIGHTS[action] + 1}


def test_it_adapts_to_a_change_that_leaves_a_plain_agent_behind():
    before, after = (
        gym.make("meps/CombinationLock-v0", dials=1, combination=[each]) for each in (0, 1)
    )
    returns = []
    for family in (meps.Agent, mq.ReflectingAgent):
        agent = family.for_env(before, policy=meps.Proportional(), seed=0)
        meps.train(agent, before, episodes=300)
        returns.append(meps.train(agent, after, episodes=30).returns.sum())
    # Three wrong actions can fail once before the flags return, and once more after that.
    assert returns[0] < 5 < 30 - 6 <= returns[1]


def test_the_contract():
    make = partial(mq.ReflectingAgent.for_env, io=[(2, 1)], max_iterations=3, noise=0.1)
    meps.testing.check_agent(make)


def test_each_lane_of_a_vector_has_its_own_latest_action():
    agent = reflecting()
    agent.set_flags(CUE, ["a", "b", "c"])
    for lane, action in enumerate("ab"):
        agent.select_episode(lane)
        agent.act(CUE, mask={action})
    agent.select_episode(0)
    agent.learn(0.0)
    assert agent.flags(CUE) == [{"b"}, {"c"}]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: reflecting(max_tries=0), "max_tries is 0"),
        (lambda: reflecting(max_iterations=-1), "max_iterations is -1"),
        (lambda: reflecting().set_flags(CUE, []), "flag at least one"),
        (lambda: reflecting().set_flags(CUE, "a"), "give a list"),
        (lambda: reflecting().set_flags(CUE, [{"a", "b"}]), "no walk leads to"),
        (lambda: reflecting().act(set()), "no hyperedge is relevant"),
        (lambda: mq.ReflectingAgent.for_env(game(), nois=0), "Did you mean 'noise'"),
        (
            lambda: mq.ReflectingAgent.from_options(gym.make("meps/ComputerMaintenance-v0")),
            "hidden",
        ),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
