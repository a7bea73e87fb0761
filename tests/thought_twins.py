"""Slow and obvious twins of the transformer and of PPO."""

from typing import NamedTuple

import numpy as np
import scipy.special


def transformer(weights, heads, tokens):
    """Return the output at every token."""

    def normalised(x):
        return (x - x.mean(axis=1, keepdims=True)) / np.sqrt(x.var(axis=1, keepdims=True) + 1e-5)

    x = np.array(tokens, float)
    for layer in range(len(weights["query"])):
        w = {name: weights[name][layer] for name in weights.keys() - {"states", "actions"}}
        attended = []
        projections = (np.hsplit(x @ w[name], heads) for name in ("query", "key", "value"))
        for query, key, value in zip(*projections, strict=True):
            scores = query @ key.T / np.sqrt(query.shape[1])
            scores[np.triu_indices(len(x), 1)] = -np.inf
            attended.append(scipy.special.softmax(scores, axis=1) @ value)
        x = normalised(x + np.hstack(attended) @ w["output"])
        x = normalised(x + np.maximum(x @ w["up"], 0) @ w["down"])
    return x


class Step(NamedTuple):
    features: np.ndarray
    """With a last 1 for the bias."""
    mask: np.ndarray
    action: int
    reward: float


class Episode(NamedTuple):
    steps: list
    sequel: np.ndarray | None
    """The features of the last observation, if its value follows."""


def probabilities(policy, step):
    return scipy.special.softmax(np.where(step.mask, step.features @ policy, -np.inf))


class Losses:
    """Of a batch that was played with these weights."""

    def __init__(self, episodes, policy, value, options):
        self.options, self.terms = options, []
        gamma, decay = options["discount"], options["discount"] * options["gae_lambda"]
        for steps, sequel in episodes:
            values = [step.features @ value for step in steps]
            values.append(0 if sequel is None else sequel @ value)
            earned = [step.reward for step in steps] + values[-1:]
            errors = [earned[t] + gamma * values[t + 1] - values[t] for t in range(len(steps))]
            for t, step in enumerate(steps):
                advantage = sum(decay**k * error for k, error in enumerate(errors[t:]))
                target = sum(gamma**k * reward for k, reward in enumerate(earned[t:]))
                taken_with = probabilities(policy, step)[step.action]
                self.terms.append((step, taken_with, advantage, target))

    def of_policy(self, policy):
        clip, total = self.options["clip"], 0
        for step, taken_with, advantage, _ in self.terms:
            p = probabilities(policy, step)
            ratio = p[step.action] / taken_with
            total -= min(ratio * advantage, np.clip(ratio, 1 - clip, 1 + clip) * advantage)
            total -= self.options["entropy_bonus"] * scipy.special.entr(p).sum()
        return total / len(self.terms)

    def of_value(self, value):
        return np.mean([(s.features @ value - target) ** 2 / 2 for s, _, _, target in self.terms])


def finite_differences(function, at, step=1e-6):
    nudges = np.eye(at.size).reshape(-1, *at.shape) * step
    slopes = [(function(at + nudge) - function(at - nudge)) / (2 * step) for nudge in nudges]
    return np.reshape(slopes, at.shape)


class Adam:
    def __init__(self, weights, rate):
        self.weights, self.rate = weights, rate
        self.mean = self.square = self.steps = 0

    def descend(self, gradient):
        self.steps += 1
        self.mean = 0.9 * self.mean + 0.1 * gradient
        self.square = 0.999 * self.square + 0.001 * gradient**2
        mean, square = self.mean / (1 - 0.9**self.steps), self.square / (1 - 0.999**self.steps)
        self.weights = self.weights - self.rate * mean / (np.sqrt(square) + 1e-8)
