import itertools

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from meps.thought import Scratchpad, ThoughtSpace, ThoughtTable, Transformer

XOR, GAME = gym.make("meps/XOR-v0"), gym.make("meps/InvasionGame-v0")
CAR = gym.make("MountainCar-v0")


def showing(space):
    env = gym.Env()
    env.observation_space = space
    return env


def test_a_table_may_depend_on_the_observation():
    table = np.random.default_rng(0).integers(3, size=(2, 2, 3, 4))
    thoughts = ThoughtTable(XOR, table, states=["a", "b", "c"], initial="b")
    assert thoughts.initial == 1
    for first, second, thought, action in np.ndindex(table.shape):
        found = thoughts.transition((first, second), thought, action)
        assert found == table[first, second, thought, action]


def test_a_pad_is_a_set_of_what_was_copied():
    pad, shown = Scratchpad(GAME), (3, 4, 7)
    assert pad.states.n == 1 + 3 * 10 + 3 * 10**2
    for actions in itertools.product(range(3), repeat=3):
        thought, copied = pad.initial, set()
        for action in actions:
            is_open = [len(copied) < 2 and each not in copied for each in range(3)]
            assert pad.allowed(shown, thought) == is_open
            thought = pad.transition(shown, thought, action)
            copied |= {action} if is_open[action] else set()
            words = ", ".join(f"obs{each}={shown[each]}" for each in sorted(copied))
            assert pad.states.labels[thought] == f"{{{words}}}"


def test_a_pad_copies_the_bin_of_a_real_number():
    pad = Scratchpad(CAR, slots=1, bins=2)
    left, also_left, right = (pad.transition((x, 0), 0, 0) for x in (-1.1, -0.5, 0.5))
    assert left == also_left != right


def test_a_seed_gives_the_same_transformer_in_every_release():
    thoughts = Transformer(gym.make("FrozenLake-v1"), 2, seed=7)
    found = thoughts.transition(14, thoughts.initial, 1)
    assert found[:4] == pytest.approx([0.9986, -1.8989, -0.1255, 1.2037], abs=1e-4)
    assert Transformer(XOR, 2, seed=8).initial != pytest.approx(thoughts.initial)


def same(observation, thought, action):
    return thought


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ThoughtSpace(["a"], 1), "needs transition="),
        (lambda: ThoughtSpace(["a"], 1, transition=[[0]]), "give a function"),
        (lambda: ThoughtSpace(3, 1, transition=same), "Gymnasium space"),
        (lambda: ThoughtSpace(["a", "a"], 1, transition=same), "'a'"),
        (lambda: ThoughtSpace(["a"], "think", transition=same), "list of names"),
        (lambda: ThoughtSpace(["a"], -1, transition=same), "actions"),
        (lambda: ThoughtSpace(["even"], 1, initial="evn", transition=same), "'even'"),
        (lambda: ThoughtSpace(spaces.Box(0, 1, (2,)), 1, transition=same), "initial"),
        (lambda: ThoughtTable(XOR, [[1], [2]]), r"transitions\[1, 0\] is 2"),
        (lambda: ThoughtTable(XOR, [[1], [1, 0]]), "give integers"),
        (lambda: ThoughtTable(XOR, [[0.5]]), "give integers"),
        (lambda: ThoughtTable(XOR, np.zeros((4, 2, 1), int)), r"\[2, 2\]"),
        (lambda: ThoughtTable(CAR, np.zeros((4, 2, 1), int)), "continuous"),
        (lambda: ThoughtTable(XOR, [[1], [1]], states=["one"]), "2 names"),
        (lambda: Scratchpad(CAR), "bins"),
        (lambda: Scratchpad(GAME, slots=0), "slots"),
        (lambda: Scratchpad(showing(spaces.MultiDiscrete([9] * 500)), slots=9), "1,000,000"),
        (lambda: Scratchpad(showing(spaces.Text(4))), "Text"),
        (lambda: Transformer(showing(spaces.Sequence(spaces.Discrete(2))), 1), "Sequence"),
        (lambda: Transformer(XOR, 1, heads=3), "heads"),
        (lambda: Transformer(XOR, 1, width=1024, layers=64), "limit"),
        (lambda: Transformer(XOR, 1).transition((0, 2), np.zeros(8), 0), "obs1"),
        (lambda: Transformer(XOR, 1).transition((0, 1), np.zeros(7), 0), "8 numbers"),
        (lambda: Transformer(CAR, 1).transition((1e30, 0), np.zeros(8), 0), "scale"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()
