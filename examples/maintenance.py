"""The paper's three-layer technician, and the chain of thought that it learns."""

from functools import partial

import gymnasium as gym

import meps
from meps.envs import ComputerMaintenance as Shop

env = gym.make("meps/ComputerMaintenance-v0")
some = partial(meps.SomeOf, cutoff=2, required=True)
layers = [
    [some("symptoms", Shop.SYMPTOMS)],
    [some("blamed", Shop.COMPONENTS), some("causes", Shop.CAUSES)],
    [some("repaired", Shop.COMPONENTS), some("fixes", Shop.FIXES)],
]
memory = meps.Memory(layers, walk="discard_passive")
agent = meps.Agent(memory, coupling=meps.Coupling(env), policy=meps.Softmax(0.5), seed=0)
result = meps.train(agent, env, episodes=300, seed=0)

print(f"Steps for the first and last repair: {result.lengths[0]} and {result.lengths[-1]}")
dropped = ("files disappearing", "visible markings on components")
print(agent.explain([name in dropped for name in Shop.SYMPTOMS], top=1))
