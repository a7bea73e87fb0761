"""Locusts on a ring learn to march together (arXiv:1712.01334). It needs the extra `compiled`.

Each sees the net flow of its neighbours, and how many there are. A tail holds both.
"""

import gymnasium as gym
import numpy as np

import meps

LOCUSTS, CELLS = 20, 40


def reset(state, rng):
    for locust in range(LOCUSTS):
        state[locust] = rng.integers(CELLS)
        state[LOCUSTS + locust] = 2 * rng.integers(2) - 1


def observe(state, locust, rng):
    crowd, flow = 0, 0.0
    for other in range(LOCUSTS):
        gap = abs(state[other] - state[locust])
        if other != locust and min(gap, CELLS - gap) <= 4:
            crowd += 1
            flow += state[LOCUSTS + other] * state[LOCUSTS + locust]
    return min(crowd, 3), min(max(flow, -2), 2)


def step(state, locust, action, rewards, rng):
    state[LOCUSTS + locust] *= 1 - 2 * action
    state[locust] = (state[locust] + state[LOCUSTS + locust]) % CELLS
    rewards[locust] += (1 + np.sign(observe(state, locust, rng)[1])) / 2
    return False


seen = gym.spaces.Dict(crowd=gym.spaces.Discrete(4), flow=gym.spaces.Discrete(5, start=-2))
world = meps.CompiledWorld(
    reset,
    observe,
    step,
    players=LOCUSTS,
    state=np.zeros(2 * LOCUSTS),
    observation_space=seen,
    action_space=meps.Labelled(["keep", "turn"]),
    max_rounds=1500,
)
swarm = {
    name: meps.Agent.for_env(world, io=[(2, 1)], policy=meps.Proportional(), seed=number)
    for number, name in enumerate(world.possible_agents)
}
meps.train_population(swarm, world, episodes=1, seed=0)
print(f"Alignment at the end: {abs(world.state[LOCUSTS:].mean()):.2f}")
print(swarm["player_0"].rules(top=4))
