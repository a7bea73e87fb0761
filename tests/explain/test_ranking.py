import collections
import json
from random import Random

import pytest

import meps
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
        assert [rule.h for rule in rules] == sorted(found.values(), reverse=True)
        for edge in twins.graph.edges() - found.keys():
            assert twins.graph.heads(edge[0])[edge[1]] is None
            assert twin.h(edge) == pytest.approx(twin.default_h)

        clip = random.choice(twins.agent.memory.clips)
        holding = [rule for rule in rules if clip in rule.tail | rule.head]
        assert list(twins.agent.rules(top=3, containing=clip)) == holding[:3]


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
    assert str(agent.rules()).splitlines()[1:] == ["       h  rule", "  3.0000  a -> x"]
