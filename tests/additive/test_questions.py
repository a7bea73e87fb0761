"""A value agent's explanations, rules and probabilities, against plain sums."""

import collections
import json
import math
import re

import gymnasium as gym
import numpy as np
import pytest
import scipy.stats
from gymnasium import spaces

import meps
from meps._additive.tails import Tails

SHOWN = spaces.Dict(
    colour=meps.Labelled(["red", "green", "blue", "grey"]),
    count=spaces.Discrete(40, start=-3),
    place=spaces.Box(-1, 1, (2,)),
)
ACTED = spaces.MultiDiscrete([7, 6])


@pytest.fixture(scope="module")
def agent():
    agent = meps.ValueAgent(SHOWN, ACTED, seed=0)
    SHOWN.seed(0)
    for step in range(3000):
        seen = SHOWN.sample()
        first, second = agent.act(seen)
        agent.learn(
            float(first * seen["place"][0] - abs(second - seen["colour"]) + seen["count"] / 9)
        )
        if step % 3 == 0:
            agent.end_episode()
    return agent


def test_values_are_the_sums_over_all_tails_whose_clips_hold(agent):
    design = agent._design
    tails = Tails(agent._core.all_tails(), design.observations, len(design.heads))
    conditions = list(map(tails.conditions, range(len(tails))))
    cut = next(c.low for each in conditions for c in each if c.observable == 2 and c.low > -1)
    for seen in [*(SHOWN.sample() for _ in range(5)), SHOWN.sample() | {"place": [cut, 99.0]}]:
        numbers = [seen["colour"], seen["count"], *map(float, seen["place"])]
        holds = [
            all(low <= numbers[at] < high or low == numbers[at] for at, low, high, _ in each)
            for each in conditions
        ]
        h = tails.h[holds].sum(0)
        expected = {(a, b): h[a] + h[7 + b] for a in range(7) for b in range(6)}
        assert agent.values(seen) == pytest.approx(expected, abs=1e-12)


def test_terms_and_observables_add_up_to_each_value(agent):
    seen = SHOWN.sample()
    found = agent.explain(seen)
    assert sorted(found.values.values()) == sorted(agent.values(seen).values())
    assert list(found.values)[:2] == [found.action, found.rival]
    assert set(found.by_observable) == {"colour", "count", "place.0", "place.1", "(always)"}
    for action, value in found.values.items():
        assert math.fsum(term.h[action] for term in found.terms) == pytest.approx(value, abs=1e-12)
        assert sum(h[action] for h in found.by_observable.values()) == pytest.approx(value)
    stored = json.loads(json.dumps(found.to_dict()))
    assert sum(term["h"][3] for term in stored["terms"]) == pytest.approx(
        stored["values"][3]["value"]
    )


def test_the_printed_lines_add_up_too(agent):
    found = agent.explain(SHOWN.sample(), top=2)
    rows = [line.split() for line in str(found).split("By tail\n")[1].splitlines()[1:]]
    assert len(rows) == 3
    assert sum(float(row[1]) for row in rows) == pytest.approx(found.value, abs=0.02)


def test_an_explanation_names_its_tails_as_the_rules_do(agent):
    rules = collections.defaultdict(dict)
    for rule in agent.rules(top=None):
        rules[rule.tail][rule.head] = rule.h
    found = agent.explain(SHOWN.sample())
    for tail, h in found.terms:
        parts = (rules[tail].get(frozenset([clip]), 0) for clip in found.action)
        assert sum(parts) == pytest.approx(h[found.action], abs=1e-12)


def test_the_names_of_intervals_hold_for_the_observation(agent):
    for count in (-3, 0, 17, 36):
        terms = agent.explain(SHOWN.sample() | {"count": count}).terms
        clips = {clip[5:] for term in terms for clip in term.tail if clip.startswith("count")}
        assert len(clips) > 3
        for clip in clips:
            low, *_, high = list(map(int, re.findall(r"-?\d+", clip))) * 2
            assert clip[0] == "<" or low <= count
            assert clip[0] == ">" or count <= high


def test_any_action_can_be_explained(agent):
    seen = SHOWN.sample()
    for asked in ([2, 5], (2, 5), {"action0=2", "action1=5"}, "action0=2 + action1=5"):
        assert agent.explain(seen, action=asked).value == agent.values(seen)[2, 5]
    best = max(value for (a, _), value in agent.values(seen).items() if a == 2)
    assert agent.explain(seen, action="action0=2").value == best
    with pytest.raises(ValueError, match="the mask or an edit leaves out that action"):
        agent.explain(seen, action=[2, 5], mask=([1] * 7, [1, 1, 1, 1, 1, 0]))
    with pytest.raises(ValueError, match="the action is 'action0=9'"):
        agent.explain(seen, action="action0=9")


def test_rules_are_ranked_and_filtered(agent):
    every = agent.rules(top=None)
    scores = [rule.lead * rule.support for rule in every]
    assert scores == sorted(scores, reverse=True)
    assert agent.rules(top=7) == every[:7]
    expected = [r for r in every if "action1=3" in r.head and "colour=grey" in r.tail]
    assert list(agent.rules(top=None, containing=["action1=3", "colour=grey"])) == expected
    assert all("count" in str(rule.tail) for rule in agent.rules(containing=["count"]))
    with pytest.raises(ValueError, match="Did you mean 'colour'"):
        agent.rules(containing=["color"])


def test_it_draws_as_its_probabilities_say_even_within_a_run():
    agent = meps.ValueAgent(spaces.Discrete(1), spaces.MultiDiscrete([2, 3]), seed=0)
    mask, checked = ([1, 1], [1, 0, 1]), set()
    for _ in range(300):
        agent.learn(float(agent.act(0, mask=mask).sum()))
        exact = agent.action_probabilities(0, mask=mask)
        if (is_within_run := exact[1, 2] < 0.5) in checked or agent.learned_steps < 100:
            continue
        checked.add(is_within_run)
        drawn = (tuple(agent.copy(seed=seed).act(0, mask=mask)) for seed in range(1000))
        counts = collections.Counter(drawn)
        assert counts.keys() == exact.keys()
        expected = 1000 * np.array(list(exact.values()))
        assert scipy.stats.chisquare([counts[key] for key in exact], expected).pvalue > 1e-6
    assert checked == {False, True}


def test_continuous_actions_have_levels_from_bound_to_bound():
    def levels(box, **options):
        return [level for (level,) in meps.ValueAgent(spaces.Discrete(1), box, **options).values(0)]

    assert levels(spaces.Box(-3, 3, (1,))) == [-3, -2, -1, 0, 1, 2, 3]
    assert levels(spaces.Box(1, 2, (1,)), action_bins=3) == [1, 1.5, 2]
    assert levels(spaces.Box(2, 4, (1,), np.int64)) == [2, 3, 4]
    assert levels(spaces.Box(0, 60, (1,), np.int64)) == list(range(0, 61, 10))


def test_of_very_many_actions_the_neighbours_are_explained():
    agent = meps.ValueAgent(spaces.Discrete(1), spaces.Box(-1, 1, (12,)), seed=0)
    agent.learn(float(agent.act(0).sum()))
    agent.end_episode()
    assert len(agent.explain(0).values) == 1 + 6 * 24
    with pytest.raises(ValueError, match="244,140,625 actions"):
        agent.values(0)


def test_a_leaf_has_the_values_of_its_step(tmp_path):
    def run(steps, **options):
        env = gym.make("CartPole-v1")
        agent = meps.ValueAgent.for_env(env, seed=0)
        meps.train(agent, env, steps=steps, seed=0, **options)
        return agent

    seen, noted = [0, 0.1, 0, -0.1], {}

    def note(status):
        noted[status.steps] = status.agent.values(seen)

    run(3000, record_every=1000, callback=note, callback_every=1000).save(tmp_path / "a.meps")
    history = meps.load(tmp_path / "a.meps").history
    assert history.steps.tolist() == [0, 1000, 2000, 3000]
    assert history.rewards[1:].tolist() == [1, 1, 1]
    assert [history.at(step).values(seen) for step in noted] == list(noted.values())
    assert history[0].values(seen) == {0: 0, 1: 0} != history[1].values(seen)
