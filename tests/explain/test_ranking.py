import collections
import json
import pickle
from random import Random

import gymnasium as gym
import pytest

import meps
from meps._walk.base import walker_of
from random_memories import WALKS, Twins, declared, listed


@pytest.mark.parametrize("make", [listed, declared])
@pytest.mark.parametrize("walk", WALKS)
def test_rules_are_the_twin_s_h_values_in_order(make, walk):
    for seed in range(10):
        random = Random(f"rules {walk} {seed}")
        twins = Twins(random, *make(random, walk))
        twins.live(100)
        twin, rules = twins.twin, twins.agent.rules(top=None)
        found = {(rule.tail, rule.head): rule.h for rule in rules}
        assert found == pytest.approx({edge: twin.h(edge) for edge in found})
        ranks = [(rule.lead * max(rule.support or 0, 1), rule.h) for rule in rules]
        assert ranks == sorted(ranks, reverse=True)
        for rule in rules:
            check_the_lead(rule, twin)
        for edge in twins.graph.edges() - found.keys():
            assert twins.graph.heads(edge[0])[edge[1]] is None
            assert twin.h(edge) == pytest.approx(twin.default_h)

        clip = random.choice(twins.agent.memory.clips)
        holding = [rule for rule in rules if clip in rule.tail | rule.head]
        assert list(twins.agent.rules(top=3, containing=clip)) == holding[:3]


def check_the_lead(rule, twin):
    edge = rule[:2]
    rivals = [
        twin.h((rule.tail, head)) for head in twin.graph.heads(rule.tail) if head != rule.head
    ]
    alone = rule.h - max(rivals, default=twin.initial_h(edge))
    competing = min(alone, rule.h - twin.initial_h(edge))
    assert rule.lead == pytest.approx(alone if twin.graph.walk == "standard" else competing)
    odds = {e: p for e, p in twin.edge_probabilities(rule.tail).items() if e[0] == rule.tail}
    if total := sum(odds.values()):
        assert rule.probability == pytest.approx(odds[edge] / total)


def test_a_decided_state_comes_before_one_whose_h_values_are_merely_high():
    agent = meps.Agent(meps.Memory([meps.OneOf("at", list("abc")), ["left", "right"]], io=[(1, 1)]))
    for tail, left, right in [("at=a", 500, 499), ("at=b", 1, 9), ("at=c", -4, 1)]:
        agent.set_h(tail, "left", left)
        agent.set_h(tail, "right", right)
    found = [(*rule.tail, *rule.head, rule.lead) for rule in agent.rules(top=3)]
    assert found == [("at=b", "right", 8), ("at=c", "right", 5), ("at=a", "left", 1)]


def check_the_top(agent, random, clips):
    """Without `top` and `containing`, the rules come from sorting all of them."""
    rules = agent.rules(top=None)
    for wanted in (set(), {random.choice(clips)}, set(random.sample(clips, 2))):
        holding = [rule for rule in rules if wanted <= rule.tail | rule.head]
        top = random.choice([1, 3, 20])
        assert list(agent.rules(top=top, containing=wanted)) == holding[:top]
    assert walker_of(agent).core.knows_all_edges() == (len(rules) >= agent.num_parameters)


@pytest.mark.parametrize("make", [listed, declared])
@pytest.mark.parametrize("walk", WALKS)
def test_the_top_rules_follow_random_agents(make, walk):
    for seed in range(4):
        random = Random(f"top {walk} {seed}")
        twins = Twins(random, *make(random, walk))
        for _ in range(8):
            check_the_top(twins.agent, random, list(twins.agent.memory.clips))
            twins.live(random.choice([1, 10]))


@pytest.mark.parametrize(
    ("game", "options"),
    [
        ({}, {}),
        ({"values": 100}, {"forgetting": 0.01}),
        ({"values": 30}, {"forgetting": 0.5, "policy": meps.Proportional()}),
        ({"values": 3, "doors": 5000}, {"forgetting": 0.001}),
        ({"values": 20}, {"update": meps.Average()}),
    ],
)
def test_the_top_rules_follow_training_and_leave_the_history_alone(game, options):
    env, random = gym.make("meps/InvasionGame-v0", **game), Random(0)
    agent = meps.Agent.for_env(env, io=[(2, 1)], seed=0, **options)
    unread = agent.copy()
    # The long chunk overruns the log of written rows, where rows are few.
    for seed, steps in enumerate([*[40] * 12, 3000, *[40] * 4]):
        for each in (agent, unread):
            meps.train(each, env, steps=steps, seed=seed, record_every=2 if seed > 3 else None)
        check_the_top(agent, random, ["obs0=0", "obs1=1", "action=0", "action=1"])
        agent = agent.copy() if seed == 8 else agent
    assert pickle.dumps(walker_of(agent).history_columns()) == pickle.dumps(
        walker_of(unread).history_columns()
    )


@pytest.mark.parametrize("actions", [3, 5000])
def test_precision_and_support_count_rewards(actions):
    memory = meps.Memory([["a", "b"], meps.OneOf("do", range(actions))], io=[(1, 1)])
    agent, random = meps.Agent(memory, update=meps.Average(), seed=0), Random(0)
    rewards = collections.defaultdict(list)
    for _ in range(2000):
        agent.act({"a", "b"})
        rewards[agent.last_path[0]].append(reward := random.choice([-10, 0, 0.5, 3]))
        agent.learn(reward)
    rules = agent.rules(top=None)
    assert len(rules) == len(rewards)
    for tail, head, h, precision, support in rules:
        earned = rewards[tail, head]
        assert (support, precision) == (len(earned), sum(r > 0 for r in earned) / len(earned))
        assert h == pytest.approx(sum(earned) / (support + 2))
    assert json.loads(json.dumps(rules.to_dicts()))[0]["support"] == rules[0].support


def test_other_updates_keep_neither():
    agent = meps.Agent(meps.Memory([["a"], ["x"]]))
    assert "No rules" in str(agent.rules())
    agent.act("a")
    agent.learn(2)
    assert agent.rules() == (({"a"}, {"x"}, 3.0, None, None),)
    assert str(agent.rules()).split()[-6:] == ["100.0%", "+2.0000", "3.0000", "a", "->", "x"]
