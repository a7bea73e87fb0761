import copy
import itertools
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import meps
from frequencies import assert_drawn_from

every_env = pytest.mark.parametrize(
    "name", [name for name in gym.registry if name.startswith("meps/")]
)


@every_env
def test_gymnasium_s_checker_passes(name):
    check_env(gym.make(name, render_mode=None).unwrapped)


@every_env
def test_a_copy_carries_on_alike(name):
    env = gym.make(name)
    env.reset(seed=1)
    env.action_space.seed(1)
    env.step(env.action_space.sample())
    envs = [env, copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    for _ in range(20):
        action = env.action_space.sample()
        assert len({repr((each.step(action), each.reset())) for each in envs}) == 1


def rounds(env, count=4000):
    env.reset(seed=0)
    env.action_space.seed(0)
    for _ in range(count):
        shown, door = env.reset()[0], env.action_space.sample()
        _, reward, terminated, truncated, _ = env.step(door)
        assert (terminated, truncated) == (True, False)
        yield np.atleast_1d(shown).tolist(), door, reward


@pytest.mark.parametrize(
    "sizes", [{}, {"values": 4, "distractors": 0, "doors": 3}, {"distractors": 30}]
)
def test_invasion_rewards(sizes):
    for shown, door, reward in rounds(gym.make("meps/InvasionGame-v0", **sizes)):
        assert len(shown) == 2 + sizes.get("distractors", 1)
        assert reward == (1 if door == (shown[0] + shown[1]) % sizes.get("doors", 2) else -10)


def test_deceptive_rewards():
    for (announced, second, _), door, reward in rounds(gym.make("meps/DeceptiveInvasionGame-v0")):
        if (announced + second) % 2 == 0:
            assert reward == (2 if door == announced else -11)
        else:
            assert reward == {(announced + 1) % 10: 2, announced: -11}.get(door, -10)


def test_plain_invasion_rewards():
    for (sign,), door, reward in rounds(gym.make("meps/PlainInvasionGame-v0"), 50):
        assert reward == (door == sign)


@pytest.mark.parametrize(
    ("env", "last_values"),
    [
        (meps.envs.InvasionGame(values=5), [range(5)] * 3),
        (meps.envs.InvasionGame(values=5, distractors=40), [range(5)] * 3),
        (meps.envs.DeceptiveInvasionGame(), [range(10), range(10, 14), range(10)]),
    ],
)
def test_the_attacker_is_uniform(env, last_values):
    percepts = list(itertools.product(*last_values))
    shown = (tuple(shown[-3:]) for shown, _, _ in rounds(env, 10_000))
    assert_drawn_from(shown, dict.fromkeys(percepts, 1 / len(percepts)))


def test_a_random_walk_through_the_grid_world_takes_the_known_time():
    start = gym.make("meps/GridWorld-v0").unwrapped
    envs, moves = {tuple(start.reset()[0]): start}, []
    cells = list(envs)
    for cell in cells:
        for action in range(4):
            env = copy.deepcopy(envs[cell])
            following, reward, terminated, _, _ = env.step(action)
            following = tuple(following)
            assert reward == terminated == (following == (0, 8))
            if not terminated:
                if envs.setdefault(following, env) is env:
                    cells.append(following)
                moves.append((cells.index(cell), cells.index(following)))
    walls = {(1, 2), (2, 2), (3, 2), (4, 5), (0, 7), (1, 7), (2, 7)}
    assert cells[0] == (2, 0)
    assert set(cells) == set(np.ndindex(6, 9)) - walls - {(0, 8)}
    chain = np.eye(len(cells))
    for move in moves:
        chain[move] -= 0.25
    assert np.linalg.solve(chain, np.ones(len(cells)))[0] == pytest.approx(868.725, abs=1e-3)


@pytest.mark.parametrize("action", [-1, 4, 0.5, None, [0, 1]])
def test_an_action_outside_the_space_is_refused(action):
    env = meps.envs.GridWorld()
    env.reset()
    with pytest.raises((ValueError, TypeError), match="action"):
        env.step(action)


@pytest.mark.parametrize("size", [{"values": 0}, {"doors": 1.5}, {"distractors": -1}])
def test_a_bad_size_is_named(size):
    with pytest.raises((ValueError, TypeError), match=f"{next(iter(size))} is"):
        gym.make("meps/InvasionGame-v0", **size)
