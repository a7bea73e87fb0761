"""What the text proves, and what it measures."""

import itertools

import gymnasium as gym
import numpy as np
import pytest
import scipy.optimize

import meps
from meps import experiments
from meps.experiments.thinking import THETA_STAR
from meps.thought import LinearAgent, ThoughtMDP, ThoughtTable

INPUTS = list(itertools.product((0, 1), repeat=2))
THINK = 2


def flagged():
    xor = gym.make("meps/XOR-v0")
    return ThoughtMDP(xor, ThoughtTable(xor, [[1], [1]]))


def accuracy(weights, **options):
    agent = LinearAgent.for_env(flagged(), weights=weights, **options)
    return np.mean([flagged().explain(agent, x, action=x[0] ^ x[1]).probability for x in INPUTS])


def test_theta_star_solves_xor():
    assert accuracy(THETA_STAR, selection="greedy") == 1
    agent = LinearAgent.for_env(flagged(), weights=THETA_STAR, selection="greedy")
    assert meps.train(agent, flagged(), episodes=100, seed=0).returns.min() == 1


def test_theta_star_needs_the_tie_at_000_to_go_to_answer_0():
    agent = LinearAgent.for_env(flagged(), weights=THETA_STAR, selection="greedy")
    assert set(agent.explain({"obs": (0, 0), "thought": 0}).scores.values()) == {0}
    assert agent.act({"obs": (0, 0), "thought": 0}) == 0
    assert agent.act({"obs": (0, 0), "thought": 1}) == 1
    assert accuracy(THETA_STAR) == pytest.approx(0.713, abs=0.001)
    assert accuracy(100 * np.array(THETA_STAR)) == pytest.approx(5 / 6)


def is_linear(choices, actions):
    """Whether some weights and bias give each input its action, with ties to the first."""
    rows, margins = [], []
    for (x, chosen), other in itertools.product(choices.items(), range(actions)):
        rows.append(np.outer(np.eye(actions)[other] - np.eye(actions)[chosen], [*x, 1]).ravel())
        margins.append(-float(other < chosen))
    status = scipy.optimize.linprog(
        np.zeros(len(rows[0])), rows, margins, bounds=(None, None)
    ).status
    return {0: True, 2: False}[status]


def test_no_linear_policy_solves_xor_without_thought():
    tables = itertools.product((0, 1), repeat=4)
    beyond = [t for t in tables if not is_linear(dict(zip(INPUTS, t, strict=True)), 2)]
    assert beyond == [(0, 1, 1, 0), (1, 0, 0, 1)]
    with_flag = {(0, 0, 0): 0, (0, 1, 0): THINK, (1, 0, 0): THINK, (1, 1, 0): THINK}
    assert is_linear(with_flag | {(0, 1, 1): 1, (1, 0, 1): 1, (1, 1, 1): 0}, 3)


def test_no_optimal_path_across_the_lake_is_linear():
    table = gym.make("FrozenLake-v1", is_slippery=False).unwrapped.P
    paths, arrived = [(0, {})], []
    while not arrived:
        longer = [
            (table[cell][move][0], path | {(cell,): move})
            for (cell, path), move in itertools.product(paths, range(4))
        ]
        arrived = [path for (_, _, reward, _), path in longer if reward]
        paths = [(cell, path) for (_, cell, _, ended), path in longer if not ended]
    assert [len(path) for path in arrived] == [6, 6, 6]
    for path in arrived:
        # In any order of the actions, so however ties are broken.
        for order in itertools.permutations(range(4)):
            assert not is_linear({x: order[move] for x, move in path.items()}, 4)
        assert is_linear({tuple(np.eye(16)[x]): move for x, move in path.items()}, 4)


def medians(name, variant):
    run = experiments.find(name)[name].run(variant, size=5, seed=1000)
    return [np.median(each.values) for each in run.comparisons]


def test_thought_crosses_the_lake():
    returns, shares = zip(*(medians("thought-frozenlake", n) for n in "01248"), strict=True)
    assert 0.19 <= returns[0] <= 0.26
    assert min(returns[1:3]) >= 0.9
    assert returns[3] >= 0.75
    assert shares[0] == 0
    assert all(np.diff(shares) > 0)


def test_a_scratchpad_lifts_the_one_body_agent():
    assert medians("thought-invasion", "1-body")[0] == pytest.approx(0.5, abs=0.05)
    right, share = medians("thought-invasion", "1-body-scratchpad")
    assert right >= 0.97
    assert share == pytest.approx(2 / 3, abs=0.02)
