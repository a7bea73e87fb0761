"""The agents that the tests of the schemes and of the agent share."""

import gymnasium as gym
import pytest

import meps
import meps_quantum as mq

SCHEMES = ["forward", "restart", "literal", "lindblad"]
RARE_CLICKS = pytest.mark.filterwarnings("ignore:a run clicks:meps_quantum.QuantisationWarning")
PERCEPT = {"p", "q"}
WEIGHTS = {
    (("p",), ("u",)): 1.0,
    (("p",), ("v",)): 2.0,
    (("q",), ("u",)): 0.7,
    (("u",), ("v",)): 0.4,
    (("v",), ("p",)): 0.3,
    (("u",), ("x",)): 1.5,
    (("u", "v"), ("q", "y")): 2.5,
    (("v",), ("y",)): 0.6,
}
PHASES = {(("u",), ("v",)): 1.1, (("p",), ("u",)): -0.4}


def tangled(**options):
    """Its excitations collide, exchange and go round in circles."""
    memory = meps.Memory.from_edges(WEIGHTS, actions=["x", "y"])
    return mq.HamiltonianAgent(memory, policy=meps.Proportional(), phases=PHASES, seed=0, **options)


def uneven(agent, env):
    """Return the agent with h-values that differ by about one."""
    noisy = gym.wrappers.TransformReward(env, lambda reward: reward / 20)
    meps.train(agent, noisy, steps=agent.num_parameters * 4, seed=0)
    return agent
