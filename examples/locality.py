"""The locality bias of the paper's outlook: only clips that lie close together may interact.

An intruder trips two neighbouring sensors on a ring, and two more go off by chance. The guard must
go to the first of the two. A predicate cuts the two-body memory down to its local hyperedges.
"""

import itertools

import gymnasium as gym
import numpy as np

import meps

PLACES = 16


class Fence(gym.Env):
    observation_space = gym.spaces.MultiBinary(PLACES)
    action_space = gym.spaces.Discrete(PLACES)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.intruder, *false_alarms = self.np_random.integers(PLACES, size=3)
        self.sensors = np.zeros(PLACES, np.int8)
        self.sensors[[self.intruder, (self.intruder + 1) % PLACES, *false_alarms]] = 1
        return self.sensors, {}

    def step(self, action):
        return self.sensors, float(action == self.intruder), True, False, {}


def is_local(tail, head):
    places = [int(clip.partition("=")[2]) for clip in tail | head]
    gaps = (abs(a - b) for a, b in itertools.combinations(places, 2))
    return all(min(gap, PLACES - gap) <= 2 for gap in gaps)


env = Fence()
layers = [[meps.SomeOf("sensor", range(PLACES))], [meps.OneOf("guard", range(PLACES))]]
everywhere = meps.Memory(layers, io=[(2, 1)])

for name, memory in {"any pair": everywhere, "local": everywhere.restrict(is_local)}.items():
    agent = meps.Agent(memory, coupling=meps.Coupling(env))
    rewards = meps.train_ensemble(agent, env, size=20, steps=1000, seed=0, threads=1).rewards
    print(f"{name}: {agent.num_parameters} parameters, caught {rewards[:, -200:].mean():.0%}")
