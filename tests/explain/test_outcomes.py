"""Closed forms and limits. test_against_brute_force.py has the general case."""

import math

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


@pytest.mark.parametrize("size", [12, 24])
def test_too_many_walks_are_refused(size):
    clips = [f"c{i}" for i in range(size)]
    agent = meps.Agent(meps.Memory.unrestricted(clips, actions=clips[:1]))
    with pytest.raises(meps.WalkError, match=r"too many|more than"):
        agent.action_probabilities(clips[2:4])
