"""Compiled tasks that several tests share, since each takes a second or two to compile."""

import numpy as np
from gymnasium.spaces import Box, Discrete, Tuple

import meps

FAULTS = ("raise", "index", "reward", "whole", "range", "real", "mask", "zero")


def shown(state):
    return state[0], state[0] / 4 + state[3]


def reset(state, rng):
    state[0], state[3] = rng.integers(3), 0
    return shown(state)


def step(state, action, rng):
    """A corridor. `state[2]` counts steps, and at the 700th, `state[1]` names a fault to make."""
    state[2] += 1
    state[0] = min(max(state[0] + action - 1 + (rng.random() < 0.1), 0), 5)
    fault, reward = state[1] if state[2] == 700 else 0, float(state[0] == 5)
    if fault == 1:
        raise KeyError("lost")
    if fault == 2:
        state[9] = 1
    if fault == 3:
        reward = np.nan
    if fault == 4:
        state[0] = 0.5
    if fault == 5:
        state[0] = 6
    if fault == 6:
        state[3] = np.inf
    if fault == 8:
        reward = 1 / (state[2] - 700)
    return shown(state), reward, state[0] == 5 and fault == 0


def mask(state):
    is_blocked = state[1] == 7 and state[2] == 700
    return state[0] > 0 and not is_blocked, False, not is_blocked


def corridor(fault=None):
    return meps.CompiledEnv(
        reset,
        step,
        state=[0, FAULTS.index(fault) + 1 if fault else 0, 0, 0],
        observation_space=Tuple([Discrete(6), Box(0, 2, (), np.float32)]),
        action_space=Discrete(3),
        max_episode_steps=8,
        mask=mask,
    )
