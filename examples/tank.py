"""An environment of your own. Solve it with: meps train examples.tank:Tank-v0 --rules 3"""

import gymnasium as gym
import numpy as np

import meps


class Tank(gym.Env):
    """Keep a tank half full. Its outflow drifts, and pumping costs a little."""

    observation_space = gym.spaces.Box(0, 1, (2,))
    action_space = meps.Labelled(["rest", "pump"])
    observation_names = ("level", "outflow")

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.level, self.outflow = self.np_random.random(2)
        return np.float32([self.level, self.outflow]), {}

    def step(self, action):
        self.outflow = np.clip(self.outflow + self.np_random.normal(0, 0.1), 0, 1)
        self.level = np.clip(self.level + 0.1 * action - 0.08 * self.outflow, 0, 1)
        reward = -abs(self.level - 0.5) - 0.02 * action
        return np.float32([self.level, self.outflow]), reward, False, False, {}


gym.register("Tank-v0", Tank, max_episode_steps=50)
