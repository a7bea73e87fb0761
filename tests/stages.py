"""Small environments with whatever spaces a test needs."""

import threading

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Dict, Discrete

import meps

CURES = {"none": "rest", "mild": "tea", "high": "pill"}
FEVERS, REMEDIES = tuple(CURES), tuple(CURES.values())


class Stage(gym.Env):
    """Shows one observation, and keeps the actions."""

    def __init__(self, observation_space, shown=0, action_space=None):
        self.observation_space, self.shown, self.actions = observation_space, shown, []
        self.action_space = Discrete(2) if action_space is None else action_space

    def reset(self, *, seed=None, options=None):
        return self.shown, {}

    def step(self, action):
        self.actions.append(action)
        return self.shown, 1.0, True, False, {}


class Clinic(gym.Env):
    """Pays 1 for the cure of the fever, and -1 otherwise. Its mask allows only the cure."""

    def __init__(self, fevers=FEVERS, remedies=REMEDIES, keys=("fever", "ward")):
        self.fevers, self.remedies = list(fevers), list(remedies)
        parts = {"fever": meps.Labelled(fevers), "ward": Discrete(2)}
        self.observation_space = Dict([(key, parts[key]) for key in keys])
        self.action_space = meps.Labelled(remedies)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        fever = FEVERS[self.np_random.integers(3)]
        self.cure = self.remedies.index(CURES[fever])
        self.shown = {"fever": self.fevers.index(fever), "ward": 0}
        return self.shown, {"action_mask": np.eye(3, dtype=np.int8)[self.cure]}

    def step(self, action):
        return self.shown, 1.0 if action == self.cure else -1.0, True, False, {}


def shuffled_clinic():
    """Neither order is its own inverse, so a translation in the wrong direction shows."""
    return Clinic(("mild", "high", "none"), ("pill", "rest", "tea"), ("ward", "fever"))


class Simulator:
    """Like Box2D's world, it cannot be pickled."""

    def __init__(self, env):
        self.handle, self.bonus, self.env = threading.Lock(), 0.0, env


class Rebuilt(gym.Env, gym.utils.EzPickle):
    observation_space = action_space = gym.spaces.Discrete(2)
    scale = 1.0

    def __init__(self, pay=1.0):
        gym.utils.EzPickle.__init__(self, pay)
        self.pay, self.simulator, self.body, self.hook = pay, Simulator(self), None, None

    def reset(self, *, seed=None, options=None):
        self.body = threading.Lock()
        return 0, {}

    def step(self, action):
        return 0, self.scale * self.simulator.env.pay + self.simulator.bonus, True, False, {}


class Lamp(gym.Env):
    """Shows only in its frames which of three lamps is lit, and pays for naming that one."""

    observation_space, action_space, render_mode = Discrete(1), Discrete(3), "rgb_array"

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.lit = self.np_random.integers(3)
        return 0, {}

    def step(self, action):
        return 0, float(action == self.lit), True, False, {}

    def render(self):
        frame = np.zeros((2, 3, 3), np.uint8)
        frame[:, self.lit] = 200
        return frame
