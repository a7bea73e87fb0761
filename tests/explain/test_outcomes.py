"""Closed forms. test_against_brute_force.py has the general case."""

import math

import gymnasium as gym
import pytest

import meps


def test_a_cycle_that_is_almost_never_left_is_summed_exactly():
    edges = {("a", "b"): 80.0, ("b", "a"): 80.0, ("a", "x"): 1.0, ("b", "y"): 2.0}
    agent = meps.Agent(meps.Memory.from_edges(edges, actions=["x", "y"]))
    exact = {frozenset("x"): 1 / (1 + math.e), frozenset("y"): math.e / (1 + math.e)}
    assert agent.action_probabilities("a") == pytest.approx(exact, rel=1e-12)


def test_the_gambler_s_ruin():
    steps = [(str(i), str(i + move)) for i in range(1, 200) for move in (-1, 1)]
    agent = meps.Agent(meps.Memory.from_edges(steps, actions=["0", "200"]))
    assert agent.action_probabilities("30")[frozenset({"200"})] == pytest.approx(30 / 200)


def test_more_hyperedges_are_summed_than_could_be_listed():
    env = gym.make("meps/InvasionGame-v0", values=2, distractors=88, doors=10)
    agent = meps.Agent.for_env(env, io=[(3, 1)], seed=0)
    action = agent.act([0] * 90)
    agent.learn(14.0)
    edges = math.comb(90, 3) * 10
    exact = (edges / 10 - 1 + math.exp(14)) / (edges - 1 + math.exp(14))
    assert agent.action_probabilities([0] * 90)[action] == pytest.approx(exact, rel=1e-9)
