"""Classic Projective Simulation on dense arrays, as a notebook would write it."""

import numpy as np


class DenseAgent:
    def __init__(self, percepts, actions, *, beta=1.0, forgetting=0.0, glow_damping=1.0, seed=0):
        self.h = np.ones((percepts, actions))
        self.glow = np.zeros_like(self.h)
        self.beta, self.forgetting, self.glow_damping = beta, forgetting, glow_damping
        self.random = np.random.default_rng(seed)

    def probabilities(self, percept):
        exponents = self.beta * self.h[percept]
        weights = np.exp(exponents - exponents.max())
        return weights / weights.sum()

    def act(self, percept):
        action = self.random.choice(self.h.shape[1], p=self.probabilities(percept))
        self.light(percept, action)
        return action

    def light(self, percept, action):
        self.glow *= 1 - self.glow_damping
        self.glow[percept, action] = 1

    def learn(self, reward):
        self.h += reward * self.glow - self.forgetting * (self.h - 1)

    def end_episode(self):
        self.glow[:] = 0
