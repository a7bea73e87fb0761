"""An ExpertAgent does the same in the core's loop as in Python's."""

import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_array_equal, assert_equal

import meps
from meps.experts import ExpertAgent, Layer

LAYERS = [Layer(12, buffer=50, exploration=0.1, frustration=2), Layer(4, buffer=50)]


def trained(env, monkeypatch, *, is_native, selection="sample", **options):
    agent = ExpertAgent.for_env(env, LAYERS, selection=selection, action_weight=1.5, seed=3)
    env.observation_space.seed(0)
    agent.act(env.reset(seed=0)[0])
    with monkeypatch.context() as patch:
        if is_native:
            patch.setattr("meps._training.loop._play_in_python", None)
        result = meps.train(agent, env if is_native else gym.Wrapper(env), seed=1, **options)
    return result.rewards, result.lengths, agent.file_state()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("meps/TeleportGrid-v0", {}),
        ("meps/InvasionGame-v0", {}),
        ("CliffWalking-v1", {"selection": "greedy"}),
        ("Blackjack-v1", {}),
        ("Taxi-v4", {"use_mask": True}),
        ("CartPole-v1", {}),
    ],
)
def test_both_loops_agree(name, options, monkeypatch):
    native, plain = (
        trained(gym.make(name), monkeypatch, is_native=each, steps=600, **options)
        for each in (True, False)
    )
    assert_equal(native, plain)


def test_a_callback_sees_and_changes_the_open_episode():
    def run(wrap):
        env, seen = wrap(gym.make("Taxi-v4")), []
        agent = ExpertAgent.for_env(env, LAYERS, seed=0)

        def look(_):
            seen.append(agent.plan().probabilities)
            agent.learning = len(seen) < 5

        result = meps.train(
            agent, env, steps=600, seed=0, use_mask=True, callback=look, callback_every=70
        )
        return seen, result.rewards

    assert_equal(run(lambda env: env), run(gym.Wrapper))


def test_ensembles_agree():
    env = gym.make("meps/TeleportGrid-v0")
    agent = ExpertAgent.for_env(env, LAYERS, seed=0)
    native, plain = (
        meps.train_ensemble(agent, each, size=3, steps=400, seed=2, threads=1).rewards
        for each in (env, gym.Wrapper(env))
    )
    assert_array_equal(native, plain)
    assert len(np.unique(native, axis=0)) == 3


@pytest.mark.parametrize("selection", ["sample", "greedy"])
@pytest.mark.parametrize("name", ["CliffWalking-v1", "meps/TeleportGrid-v0", "Pendulum-v1"])
def test_actions_follow_from_the_goal_as_the_paper_says(name, selection):
    env = gym.make(name)
    layer = Layer(12, buffer=50, exploration=0.1, frustration=2)
    agent = ExpertAgent.for_env(env, layer, selection=selection, action_weight=2, seed=0)
    meps.train(agent, env, steps=500, seed=0)
    observation, _ = env.reset(seed=0)
    for _ in range(40):
        action = agent.act(observation)
        core = agent.hierarchy._model.core
        present, found = core.present((0, 0, 0)), agent.plan().probabilities
        goal, chances = present["goal"], present["prediction"]
        if name == "Pendulum-v1":
            considered = (goal != 0) | (chances != 0)
            goal, torques = goal[considered], core.centres((0, 0, 0))[considered, -1] * 2 - 2
            if goal.max() <= 0:
                goal = (worth := goal / chances[considered]) - worth.min()
            shares = goal == goal.max() if selection == "greedy" else goal.clip(0)
            expected = [np.average(torques, weights=shares).clip(-2, 2)] if goal.any() else []
            assert [key[0] for key in found] == pytest.approx(expected, abs=1e-5)
        else:
            pulls = goal @ (core.centres((0, 0, 0))[:, -4:] / 2) / (abs(goal).sum() or 1)
            shares = (pulls - (0 if pulls.max() > 1e-4 else pulls.min())).clip(0) + 1e-4
            shares = pulls == pulls.max() if selection == "greedy" else shares
            assert [found.get(a, 0) for a in range(4)] == pytest.approx(shares / shares.sum())
        observation, reward, *_ = env.step(action)
        agent.learn(reward)
