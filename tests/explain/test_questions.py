"""Counterfactuals, sufficient clips and the whole policy, beside brute force."""

import itertools
import json
import random

import gymnasium as gym
import numpy as np
import pytest

import meps
from meps._additive import decisions as additive
from meps._encoding.spaces import carrier
from short_policies import Ward, by_hand, random_lines, triage
from value_agents import trained

SIZES = (4, 3, 3, 2)
SPACES = gym.spaces.MultiDiscrete(SIZES), gym.spaces.Discrete(3)
ROWS = list(np.ndindex(SIZES))


def rewarded(agent, draw):
    """Rewards follow two observables, so that some others do not matter."""
    first, second = draw.sample(range(len(SIZES)), 2)
    right = {each: draw.randrange(3) for each in itertools.product(range(4), repeat=2)}
    for row in draw.choices(ROWS, k=400):
        agent.learn(float(agent.act(row) == right[row[first], row[second]]))
        agent.end_episode()
    agent.learning = False
    return agent


class Table(meps.BaseAgent, family="table of questions"):
    def action_probabilities(self, observation, *, mask=None):
        return {self.best[tuple(observation)]: 1.0}

    act = learn = end_episode = explain = seed_random_stream = file_state = action_probabilities
    from_file_state = None


def random_agent(kind, seed):
    draw, env = random.Random(seed), carrier(*SPACES)
    if kind == "short":
        return by_hand(*SPACES, random_lines(draw, SIZES, 3, 6))
    if kind == "value":
        return rewarded(meps.ValueAgent.for_env(env, seed=seed), draw)
    if kind == "own":
        agent = Table(*SPACES)
        agent.best = {row: (row[seed % 2] + row[2] * row[3]) % 3 for row in ROWS}
        return agent
    if kind == "walk":
        return rewarded(meps.Agent.for_env(env, io=[(1, 1), (2, 1)], seed=seed), draw)
    groups = [meps.OneOf(f"obs{at}", range(size)) for at, size in enumerate(SIZES)]
    layers = [groups, [meps.OneOf("idea", range(3))], [meps.OneOf("action", range(3))]]
    memory = meps.Memory(layers, io=[(1, 1), (2, 1)], walk="discard_passive")
    return rewarded(meps.Agent(memory, coupling=meps.Coupling(env), seed=seed), draw)


def decision(agent, observation):
    found = agent.action_probabilities(observation)
    return {action for action, p in found.items() if p >= max(found.values()) * (1 - 1e-12)}


def cells_of(clip):
    """Return the observable that a clip names, and the values for which it holds."""
    at, text = int(clip[3]), clip[4:]

    def holds(part, value):
        if part.startswith("["):
            low, high = json.loads(part)
            return low <= value <= high
        return eval(f"{value}{'==' * part.isdigit()}{part}")

    parts = [text.removeprefix("=")]
    if text.startswith(" in {"):
        parts = text[5:-1].replace(", ", ";").split(";")
        parts = [p for p in parts if "[" not in p and "]" not in p] + [
            f"{a},{b}" for a, b in itertools.pairwise(parts) if a.startswith("[")
        ]
    return at, {value for value in range(SIZES[at]) if any(holds(part, value) for part in parts)}


def covered(clips):
    held = dict(map(cells_of, clips))
    return [row for row in ROWS if all(row[at] in values for at, values in held.items())]


KINDS = ["short", "value", "walk", "three layers", "own"]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", KINDS)
def test_answers_equal_brute_force(kind, seed):
    agent = random_agent(kind, seed)
    decided = {row: decision(agent, row) for row in ROWS}

    def cost(row, other):
        steps = [abs(a - b) / (size - 1) for a, b, size in zip(row, other, SIZES, strict=True)]
        return np.count_nonzero(steps), round(sum(steps), 9)

    for row in random.Random(seed).sample(ROWS, 4):
        for action in (None, 0, 1, 2):
            found = agent.counterfactual(row, action=action)
            fitting = [
                other
                for other in ROWS
                if (
                    decided[other] != decided[row] if action is None else decided[other] == {action}
                )
            ]
            assert found.is_exact
            assert (found.observation is None) == (not fitting)
            if fitting:
                new = found.observation
                new = covered(new)[0] if isinstance(new, frozenset) else tuple(new.tolist())
                assert new in fitting
                assert len(found.changes) == cost(row, new)[0]
                assert cost(row, new) == min(cost(row, other) for other in fitting)

        found = agent.sufficient_clips(row)
        fewest = min(
            len(held)
            for count in range(5)
            for held in itertools.combinations(range(4), count)
            if all(decided[o] == decided[row] for o in ROWS if all(o[at] == row[at] for at in held))
        )
        assert found.is_exact
        assert len(found.clips) == fewest
        assert row in covered(found.clips)
        assert all(decided[other] == decided[row] for other in covered(found.clips))


@pytest.mark.parametrize("kind", KINDS[1:])
def test_the_table_covers_each_observation_once_with_its_likeliest_action(kind):
    agent = random_agent(kind, 0)
    table = meps.policy_table(agent)
    assert table.is_exact
    assert len(table) < len(ROWS) / 2
    assert sorted(row for line in table for row in covered(line.tail)) == ROWS
    for tail, (head,), probabilities, share in table:
        action, rows = int(head.removeprefix("action=")), covered(tail)
        assert all(action in decision(agent, row) for row in rows)
        mean = np.mean([agent.action_probabilities(row)[action] for row in rows])
        assert probabilities[frozenset({head})] == pytest.approx(mean)
        assert share > 0
    assert sum(line.share for line in table) == pytest.approx(1)


def test_the_table_counts_steps_in_an_environment():
    env = gym.make("CliffWalking-v1")
    agent = meps.ValueAgent.for_env(env, seed=0)
    meps.train(agent, env, steps=100_000, seed=0)
    table = meps.policy_table(agent, env, seed=0)
    assert [line.share * 13 for line in table[:4]] == pytest.approx([11, 1, 1, 0])
    assert table[0].head == {"action=1"}
    counted = meps.policy_table(triage(), Ward(), episodes=10, seed=0)
    assert counted[0].tail == {"fever>=39.5", "skin!=green"}
    assert counted.is_exact


def test_a_large_policy_is_summed_up_and_says_so():
    agent = trained("CartPole-v1")
    with pytest.raises(ValueError, match="give the environment for a summary"):
        meps.policy_table(agent)
    table = meps.policy_table(agent, gym.make("CartPole-v1"), episodes=20, seed=0)
    assert not table.is_exact
    assert "not exact" in str(table)
    assert 0.7 < sum(line.share * line.probabilities.get(line.head, 0) for line in table) <= 1


def test_a_search_past_its_budget_says_so_and_its_change_still_works(monkeypatch):
    agent, observation = trained("Acrobot-v1"), np.array([1, 0, 1, 0, 0.1, 0.2], np.float32)
    monkeypatch.setattr(additive, "_BUDGET", 100)
    wide = [
        ([(0, 1, 9)], (1,)),
        ([(at, 3, 6) for at in (1, 2, 3)], (0,)),
        ([(4, 2, 4)], (0,)),
        ([], (2,)),
    ]
    short = by_hand(gym.spaces.MultiDiscrete([9] * 5), SPACES[1], wide)
    assert short.sufficient_clips([2] * 5).is_exact
    monkeypatch.setattr(additive, "_BUDGET", 50)
    assert "Not exact" in str(short.sufficient_clips([2] * 5))
    frozen = agent.copy()
    frozen.learning = False
    found = agent.counterfactual(observation)
    assert not found.is_exact
    assert "Not exact" in str(found)
    assert decision(frozen, found.observation) != decision(frozen, observation)


def test_why_not_gives_reasons_that_add_up_and_the_way_to_the_other_action():
    agent, observation = trained("CartPole-v1"), [0, 0, 0.05, 0]
    values = agent.values(observation)
    found = agent.why_not(observation, min(values, key=values.get))
    assert sum(lead for _, lead in found.reasons) == pytest.approx(np.ptp(list(values.values())))
    assert found.counterfactual.after == (found.other,)
    assert found.probabilities == (1, 0)

    found = triage().why_not({"fever": 39.0, "pain": 5, "skin": 1}, "icu").counterfactual
    assert found.changes == {
        "fever": ("fever<39.5", "fever>=39.5"),
        "skin": ("skin=green", "skin in {red, grey}"),
    }
    assert (found.observation["fever"], found.observation["pain"]) == (39.5, 5)


def test_a_walk_agent_without_a_coupling_is_questioned_by_its_clips():
    edges = {(("hungry", "rich"), ("restaurant",)): 3.0, (("hungry",), ("cook",)): 1.0}
    memory = meps.Memory.from_edges(edges, actions=["restaurant", "cook"])
    agent = meps.Agent(memory, policy=meps.Proportional())
    found = agent.why_not({"hungry", "rich"}, "cook")
    assert found.probabilities == (0.75, 0.25)
    assert found.reasons[0] == ({"rich"}, 1.5)
    assert found.counterfactual.observation == {"hungry"}
    assert agent.sufficient_clips({"hungry"}).clips == {"hungry", "no rich"}
    assert "a walk can fail" in str(meps.policy_table(agent))


def test_the_commands(meps_command):
    triage().save("t.meps")
    case = ("t.meps", "fever=40", "pain=2", "skin=red")
    assert meps_command("why", *case)[1].splitlines()[:3] == [
        "These clips suffice for action=icu",
        "  fever>=39.5",
        "  skin in {red, grey}",
    ]
    found = json.loads(meps_command("why", *case, "--not", "home", "--json")[1])["why_not"]
    assert found["counterfactual"]["changes"] == {"fever": ["fever>=39.5", "fever<39.5"]}
    assert len(json.loads(meps_command("policy", "t.meps", "--json")[1])["lines"]) == 4
    assert "Did you mean" in meps_command("why", *case, "--not", "hom")[2]


@pytest.mark.parametrize("start", [0.1, 0.9])
def test_a_changed_observation_lies_in_its_space(start):
    space = gym.spaces.Box(0, 1, (1,), np.float32)
    short = by_hand(space, SPACES[1], [([(0, 0.7, np.inf)], (1,)), ([], (0,))])
    changed = short.counterfactual(np.array([start], np.float32)).observation
    assert changed in space
    assert short.act(changed) == (start < 0.7)
