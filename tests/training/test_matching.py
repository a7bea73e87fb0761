import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

import meps
from meps.tables import Table


class Blank(gym.Env):
    observation_space = Discrete(1)

    def __init__(self, action_space):
        self.action_space = action_space

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, 1.0, True, False, {}


def played(ours, theirs):
    agent = meps.Agent.for_env(Blank(ours), action_bins=2 if isinstance(ours, Box) else None)
    return meps.train(agent, Blank(theirs), steps=1).rewards.tolist()


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (Box(-2, 2), Box(-np.inf, np.inf)),
        (Box(-0.1, 0.1), Box(-0.1, 0.1, dtype=float)),
        (MultiDiscrete([2, 3]), MultiDiscrete([2, 3], np.int32)),
        (MultiBinary(3), MultiBinary([3])),
        (Tuple([Discrete(2)]), Tuple([meps.Labelled(["no", "yes"])])),
    ],
)
def test_the_same_actions_in_another_form_are_taken(ours, theirs):
    assert played(ours, theirs) == [1]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (Box(-2, 2), Box(-1, 2)),
        (Box(-2, 2), Box(-2, 2, (2,))),
        (Discrete(2), Discrete(2, start=1)),
        (MultiDiscrete([2, 3]), MultiDiscrete([2])),
        (Tuple([Discrete(2)]), Tuple([Discrete(2)] * 2)),
        (Dict(a=Discrete(2)), Dict(b=Discrete(2))),
    ],
)
def test_other_actions_are_refused(ours, theirs):
    with pytest.raises(ValueError, match="make an agent for this environment"):
        played(ours, theirs)


def test_a_table_with_other_words_or_classes_is_refused():
    def table(words=("blue", "red"), classes=("cat", "dog")):
        return Table(pd.DataFrame({"c": words * 10, "y": classes * 10}))

    agent = meps.Agent.for_env(table())
    assert len(meps.train(agent, table(), steps=1).rewards) == 1
    for other in (table(words=("blue", "yellow")), table(classes=("no", "yes"))):
        with pytest.raises(ValueError, match="make an agent for this"):
            meps.train(agent, other, steps=1)


def test_an_act_of_one_s_own_may_translate():
    class Translator(meps.Agent):
        def act(self, observation, *, mask=None):
            return len(super().act({"a"}))

    agent = Translator(meps.Memory([["a"], ["x"]]))
    assert meps.train(agent, Blank(Discrete(2)), steps=1).rewards.tolist() == [1]
