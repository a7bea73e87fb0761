import itertools
import math

import gymnasium as gym
import pytest
from gymnasium.utils.env_checker import check_env


def rewarded(env, length):
    for actions in itertools.product(range(env.action_space.n), repeat=length):
        env.reset()
        _, rewards, ends, _, _ = zip(*map(env.step, actions), strict=True)
        assert ends == (False,) * (length - 1) + (True,)
        if any(rewards):
            assert rewards == (0,) * (length - 1) + (1,)
            yield actions


def test_one_combination_opens_the_lock():
    assert list(rewarded(gym.make("meps/CombinationLock-v0"), 3)) == [(1, 2, 3)]
    own = gym.make("meps/CombinationLock-v0", dials=2, positions=5, combination=[4, 0])
    assert list(rewarded(own, 2)) == [(4, 0)]


def test_the_shortest_paths_cross_the_maze():
    paths = list(rewarded(gym.make("meps/OpenMaze-v0", side=3), 4))
    assert len(paths) == math.comb(4, 2)
    assert {tuple(sorted(each)) for each in paths} == {(1, 1, 3, 3)}


@pytest.mark.parametrize("name", ["CombinationLock", "OpenMaze"])
def test_gymnasium_s_checks(name):
    check_env(gym.make(f"meps/{name}-v0").unwrapped)


@pytest.mark.parametrize(
    "options", [{"dials": 0}, {"combination": [0]}, {"combination": [0, 0, 4]}]
)
def test_a_bad_lock(options):
    with pytest.raises(ValueError, match=r"dials|position"):
        gym.make("meps/CombinationLock-v0", **options)
