"""Small tasks, and short policies made by hand, for the tests of what reads such policies."""

import math

import gymnasium as gym
import numpy as np

import meps
from meps._additive.design import Design
from meps._additive.lines import Line
from meps._additive.observations import Condition
from meps._additive.short_policy import Comparison

COLOURS = ("red", "green", "blue", "grey")


class Ward(gym.Env):
    """One case in each step. It pays 1 for what `right` says."""

    observation_space = gym.spaces.Dict(
        fever=gym.spaces.Box(35, 42, (), np.float32),
        pain=gym.spaces.Discrete(10, start=1),
        skin=meps.Labelled(COLOURS),
    )
    action_space = meps.Labelled(["home", "ward", "icu"])

    @staticmethod
    def right(case):
        if case["fever"] >= 39.5 and case["skin"] != 1:
            return 2
        return 1 if 4 <= case["pain"] <= 7 or case["skin"] == 2 else 0

    def _draw(self):
        draw = self.np_random
        self.case = {
            "fever": np.array(draw.uniform(35, 42), np.float32),
            "pain": int(draw.integers(1, 11)),
            "skin": int(draw.integers(4)),
        }
        return self.case

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._draw(), {}

    def step(self, action):
        reward = float(action == self.right(self.case))
        return self._draw(), reward, True, False, {}


def by_hand(observed, acted, lines, names=None):
    design = Design(observed, acted, 1, None, None, None, names)
    lines = tuple(Line(tuple(Condition(*each) for each in tail), choice) for tail, choice in lines)
    return meps.ShortPolicy.of_lines(design, lines, [1] * len(lines), Comparison(1, 0, 1, 0, 2, 1))


def triage(names=None, acted=Ward.action_space):
    """Does just what `Ward.right` says."""
    lines = [
        ([(0, 39.5, math.inf), (2, 0, 4, 1)], (2,)),
        ([(1, 4, 8)], (1,)),
        ([(2, 2, 2)], (1,)),
        ([], (0,)),
    ]
    return by_hand(Ward.observation_space, acted, lines, names or ["fever", "pain", "skin"])


def random_lines(random, sizes, actions, count):
    """Return lines on integers from 0, with the last one."""

    def clip(at):
        low, high = sorted(random.sample(range(sizes[at] + 1), 2))
        return at, low, high

    def tail():
        return [clip(at) for at in sorted(random.sample(range(len(sizes)), random.randint(1, 2)))]

    return [(tail() if n else [], (random.randrange(actions),)) for n in reversed(range(count))]


def cases(count):
    env = Ward()
    return [env.reset(seed=seed)[0] for seed in range(count)]
