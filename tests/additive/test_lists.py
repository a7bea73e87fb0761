"""The search for a list of rules, and the h-values that spell one, beside slow twins."""

import itertools
import math
import random

import gymnasium as gym
import numpy as np
import pytest

from meps import _core
from short_policies import by_hand, random_lines

PRICE = 0.05


def total(lines, observables, codes, costs):
    paid = 0.0
    for row, own in zip(codes.T.tolist(), costs.T.tolist(), strict=True):
        applying = [
            action
            for tests, action in lines
            if all((low <= row[at] <= high) != negated for at, low, high, negated in tests)
        ]
        paid += next(own[a] for a in [*applying, *range(len(own))] if not math.isnan(own[a]))
    for tests, _ in lines[:-1]:
        paid += PRICE
        for at, low, high, _ in tests:
            size, is_ordered = observables[at]
            paid += PRICE * (1 + (is_ordered and 0 < low < high < size - 1))
    return paid


def problem(seed, is_masked):
    rng, observables = np.random.default_rng(seed), [(4, True), (3, False)]
    codes = np.array(list(itertools.product(range(4), range(3))), np.uint16).T.copy()
    costs = rng.random((3, 12), np.float32)
    if is_masked:
        costs[rng.integers(3, size=6), rng.permutation(12)[:6]] = np.nan
    return observables, codes, costs


@pytest.mark.parametrize("is_masked", [False, True])
def test_it_reports_its_list_s_total_and_mostly_finds_the_best_single_rule(is_masked):
    first = [[], *([(0, a, b, False)] for a in range(4) for b in range(a, 4))]
    second = [[], *([(1, a, a, negated)] for a in range(3) for negated in (False, True))]
    lists = [[([], action)] for action in range(3)] + [
        [(a + b, action), ([], last)]
        for a, b, action, last in itertools.product(first, second, range(3), range(3))
    ]
    found_best = 0
    for seed in range(20):
        given = problem(seed, is_masked)
        lines, reported = _core.fit_list(*given, [], 2, 2, PRICE, 1e7, seed)
        assert reported == pytest.approx(total(lines, *given), abs=1e-5)
        found_best += reported < min(total(each, *given) for each in lists) + 1e-5
    assert found_best >= 18


@pytest.mark.parametrize("seed", range(10))
def test_it_keeps_to_its_limits_and_never_ends_worse_than_it_began(seed):
    given = problem(seed, seed % 2)
    start, before = _core.fit_list(*given, [], 5, 1, PRICE, 0, seed)
    lines, after = _core.fit_list(*given, start, 5, 1, PRICE, 1e5, seed)
    assert after <= before
    assert after == pytest.approx(total(lines, *given), abs=1e-5)
    assert len(lines) <= 5
    assert all(len(tests) <= 1 for tests, _ in lines)
    assert not lines[-1][0]


@pytest.mark.parametrize(
    ("start", "shift"), [([([(2, 0, 0, False)], 0), ([], 0)], 0), ([([], 3)], 0), ([], 1)]
)
def test_it_refuses_what_does_not_fit(start, shift):
    observables, codes, costs = problem(0, False)
    with pytest.raises(ValueError, match=r"does not fit|outside"):
        _core.fit_list(observables, codes + shift, costs, start, 3, 2, PRICE, 1e3, 0)


@pytest.mark.parametrize("count", [1, 5, 30, 100])
def test_the_h_values_make_the_first_allowed_rule_decide(count):
    draw, sizes = random.Random(count), [5, 4, 3]
    lines = random_lines(draw, sizes, 4, count)
    policy = by_hand(gym.spaces.MultiDiscrete(sizes), gym.spaces.Discrete(4), lines)
    for row, mask in itertools.product(np.ndindex(*sizes), ([1, 1, 1, 1], [0, 1, 0, 1])):
        applying = [a for tail, (a,) in lines if all(lo <= row[at] < hi for at, lo, hi in tail)]
        expected = next(action for action in [*applying, *range(4)] if mask[action])
        assert policy.act(row, mask=mask) == expected
        assert policy.action_probabilities(row, mask=mask) == {expected: 1}
