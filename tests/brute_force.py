"""mePS as the paper words it: sets of names, no cache, and every update applied at once."""

import collections
import itertools
import math

import numpy as np

import meps


def subsets(clips):
    """Every subset but the empty one."""
    ordered = sorted(clips)
    for size in range(1, len(ordered) + 1):
        yield from map(frozenset, itertools.combinations(ordered, size))


class Hypergraph:
    """`heads(tail)` gives {head: initial h}, with None for the agent's own initial h."""

    def __init__(self, heads, layers, actions, *, feeds_forward, walk, couple_out, exclusive):
        self.heads, self.layers, self.actions = heads, layers, frozenset(actions)
        self.walk, self.couple_out, self.exclusive = walk, couple_out, exclusive
        self.layer_of = {clip: depth for depth, layer in enumerate(layers) for clip in layer}
        self.num_layer_pairs = len(layers) - 1 if feeds_forward else 1

    def pair(self, edge):
        return self.layer_of[min(edge[0])] if self.num_layer_pairs > 1 else 0

    def edges(self):
        return {(tail, head) for tail in subsets(self.layer_of) for head in self.heads(tail)}

    def passive(self, configuration, tail):
        return frozenset() if self.walk == "discard_passive" else configuration - tail

    def relevant(self, configuration, masked=frozenset()):
        movable = configuration
        if self.walk == "shallow_first":
            shallowest = min(map(self.layer_of.get, configuration))
            movable = {clip for clip in configuration if self.layer_of[clip] == shallowest}
        for tail in [configuration] if self.walk == "standard" else subsets(movable):
            blocked = masked | self.passive(configuration, tail) if self.exclusive else masked
            yield from ((tail, head) for head in self.heads(tail) if head.isdisjoint(blocked))

    def after(self, configuration, edge):
        tail, head = edge
        return self.passive(configuration, tail) | head

    def couples_out(self, configuration):
        if self.couple_out == "all":
            return configuration <= self.actions
        return bool(configuration & self.actions)


class BruteForce:
    """It takes the options of `meps.Agent`, and is told which path the walk took."""

    def __init__(
        self, graph, *, policy, update=None, forgetting=0.0, glow_damping=1.0, initial_h=None
    ):
        self.graph, self.policy, self.update = graph, policy, update
        self.forgetting, self.glow_damping = self.by_pair(forgetting), self.by_pair(glow_damping)
        self.default_h = initial_h
        if initial_h is None:
            self.default_h = 0.0 if isinstance(update, meps.Average) else 1.0
        # A hyperedge that never glowed stays at its initial h, the fixed point of the update.
        self.changed, self.glow, self.uses = {}, {}, collections.Counter()
        self.baselines = self.by_pair(0.0)
        self.pins, self.forbidden = {}, set()

    def by_pair(self, value):
        return np.broadcast_to(value, self.graph.num_layer_pairs).tolist()

    def initial_h(self, edge):
        own = self.graph.heads(edge[0])[edge[1]]
        return self.default_h if own is None else own

    def h(self, edge):
        return self.changed[edge] if edge in self.changed else self.initial_h(edge)

    def relevant(self, configuration, masked=frozenset()):
        return [e for e in self.graph.relevant(configuration, masked) if e not in self.forbidden]

    def edge_probabilities(self, configuration, masked=frozenset()):
        edges = self.relevant(configuration, masked)
        if isinstance(self.policy, meps.Softmax):
            beta = self.by_pair(self.policy.beta)
            exponents = [beta[self.graph.pair(edge)] * self.h(edge) for edge in edges]
            highest = max(exponents, default=0)
            weights = [math.exp(exponent - highest) for exponent in exponents]
        else:
            weights = [self.h(edge) for edge in edges]
            if not any(weights):
                weights = [1.0] * len(edges)
        total = math.fsum(weights)
        return {edge: weight / total for edge, weight in zip(edges, weights, strict=True)}

    def step_probabilities(self, configuration, masked=frozenset()):
        result = collections.defaultdict(float)
        for edge, probability in self.edge_probabilities(configuration, masked).items():
            result[self.graph.after(configuration, edge)] += probability
        return dict(result)

    def action_probabilities(self, percept, masked=frozenset(), steps=400):
        """Push the probability on, step by step. None collects dead ends and unfinished walks."""
        result, walking, cache = collections.defaultdict(float), {percept: 1.0}, {}
        for _ in range(steps):
            before, walking = walking, collections.defaultdict(float)
            for configuration, mass in before.items():
                if configuration not in cache:
                    cache[configuration] = self.step_probabilities(configuration, masked)
                if not cache[configuration]:
                    result[configuration & self.graph.actions or None] += mass
                for following, probability in cache[configuration].items():
                    if self.graph.couples_out(following):
                        result[following & self.graph.actions] += mass * probability
                    else:
                        walking[following] += mass * probability
        if (rest := sum(walking.values())) > 1e-13:
            result[None] += rest
        return dict(result)

    def follow(self, percept, path, masked=frozenset()):
        """Check that the path is a whole walk, let it glow, and return its action."""
        configuration = percept
        for step, edge in enumerate(path):
            assert step == 0 or not self.graph.couples_out(configuration)
            assert edge in self.relevant(configuration, masked)
            configuration = self.graph.after(configuration, edge)
        if not (path and self.graph.couples_out(configuration)):
            assert not self.relevant(configuration, masked)

        for edge in self.glow:
            self.glow[edge] *= 1 - self.glow_damping[self.graph.pair(edge)]
        for edge in path:
            self.glow[edge] = 1.0
            self.changed[edge] = self.h(edge)
        return configuration & self.graph.actions

    def learn(self, reward):
        rewards = self.by_pair(reward)
        if isinstance(self.update, meps.Baseline):
            rewards = [r - b for r, b in zip(rewards, self.baselines, strict=True)]
            rate = self.update.rate
            self.baselines = [b + rate * r for r, b in zip(rewards, self.baselines, strict=True)]
        for edge, h in self.changed.items():
            pair, glow = self.graph.pair(edge), self.glow.get(edge, 0.0)
            if not isinstance(self.update, meps.Average):
                h += rewards[pair] * glow - self.forgetting[pair] * (h - self.initial_h(edge))
            elif glow == 1:
                self.uses[edge] += 1
                h += (rewards[pair] - h) / (self.uses[edge] + 2)
            self.changed[edge] = max(h, getattr(self.policy, "h_min", -math.inf))
        self.changed |= self.pins

    def end_episode(self):
        self.glow.clear()
