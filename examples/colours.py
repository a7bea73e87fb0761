"""An arrow shows the right door, and its colour is new in every round.

Classic Projective Simulation never meets a percept twice. A tail with only the arrow ignores the
colour, as the wildcard clips of Melnikov, Makmal, Dunjko and Briegel (2017) do.
"""

import itertools

import gymnasium as gym

import meps


class Colours(gym.Env):
    action_space = meps.Labelled(["left", "right"])
    observation_space = gym.spaces.Dict(arrow=action_space, colour=gym.spaces.Text(20))
    colours = map("shade{}".format, itertools.count())

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.arrow = int(self.np_random.integers(2))
        return {"arrow": self.arrow, "colour": next(self.colours)}, {}

    def step(self, action):
        reward = float(action == self.arrow)
        return self.reset()[0], reward, False, False, {}


for name, io in [("Classic", None), ("Few-body", [(1, 1), (2, 1)])]:
    agent = meps.Agent.for_env(Colours(), io=io, policy=meps.Proportional(), seed=0)
    rewards = meps.train(agent, Colours(), steps=2000, seed=0).rewards
    print(f"{name}: {rewards[-1000:].mean():.2f}")
print(agent.explain({"arrow": "left", "colour": "mauve"}, top=2))
