import itertools
from random import Random

import gymnasium as gym
import pytest

import meps
from random_memories import WALKS, Twins, declared, listed
from stages import Stage


def distance(before, after):
    return sum(abs(before.get(a, 0) - after.get(a, 0)) for a in {*before, *after}) / 2


def defender(**options):
    env = gym.make("meps/InvasionGame-v0", values=4)
    agent = meps.Agent.for_env(env, io=[(2, 1)], seed=0, **options)
    meps.train(agent, env, steps=2000, seed=0)
    return agent, env


def test_a_defender_keeps_one_rule_for_each_pair_that_matters(tmp_path):
    agent, env = defender()
    agent.pin("obs1=0 + obs2=0", "action=0", -5.0)
    agent.pruned().save(tmp_path / "a.meps")
    smaller = meps.load(tmp_path / "a.meps")
    every = itertools.product(range(4), repeat=3)
    loss = max(distance(*(a.action_probabilities(o) for a in (agent, smaller))) for o in every)
    assert smaller.edits.pruning == (96, 17, pytest.approx(loss, abs=1e-12), 64)
    assert smaller.edits == agent.edits
    assert meps.train(smaller, env, steps=200, seed=0).rewards.min() == 1


@pytest.mark.parametrize("make", [listed, declared])
@pytest.mark.parametrize("walk", WALKS)
def test_the_loss_is_bounded_and_no_percept_meets_a_new_dead_end(make, walk):
    for seed in range(2):
        random = Random(f"pruning {walk} {seed}")
        twins = Twins(random, *make(random, walk))
        twins.live(40)
        agent, before = twins.agent, {}
        for percept in dict.fromkeys(twins.percept() for _ in range(12)):
            try:
                before[percept] = agent.action_probabilities(percept)
            except meps.WalkError:
                continue
        given, max_loss = list(before)[:3], random.choice([0.05, 0.3, 1.0])
        if not given:
            continue
        smaller = agent.pruned(given, max_loss=max_loss)
        # Occupied clips may block the only hyperedge that was kept for another percept.
        safe = given if agent.memory.exclusive else before
        after = {percept: smaller.action_probabilities(percept) for percept in safe}
        loss = max(distance(before[percept], after[percept]) for percept in given)
        assert smaller.edits.pruning.loss == pytest.approx(loss, abs=1e-9)
        assert loss <= max_loss + 1e-9
        assert all(smaller.h(*e) == agent.h(*e) for e in smaller.memory.edges())


def test_masks_are_needed_where_training_had_them():
    env = gym.make("Taxi-v4" if "Taxi-v4" in gym.registry else "Taxi-v3")
    agent = meps.Agent.for_env(env, seed=0)
    meps.train(agent, env, steps=500, use_mask=True, seed=0)
    with pytest.raises(ValueError, match="trained with masks"):
        agent.pruned()
    shown, info = env.reset(seed=0)
    smaller = agent.pruned([shown], masks=[info["action_mask"]], max_loss=1)
    assert info["action_mask"][smaller.act(shown, mask=info["action_mask"])]


@pytest.mark.parametrize("options", [{"forgetting": 0.001}, {"update": meps.Average()}])
def test_what_was_learned_goes_into_a_larger_memory_and_back(options):
    agent, _ = defender(**options)
    agent.forbid("obs0=0 + obs1=0", "action=1")
    wider = meps.Agent.for_env(gym.make("meps/InvasionGame-v0", values=6), io=[(1, 1), (2, 1)])
    with pytest.raises(ValueError, match="give coupling="):
        agent.transferred(wider.memory)
    larger = agent.transferred(wider.memory, coupling=wider.coupling)
    back = larger.transferred(agent.memory, coupling=agent.coupling)
    for each in (larger, back):
        assert each.rules(top=None) == agent.rules(top=None)
        assert (each.edits, each.learned_steps) == (agent.edits, 2000)
    assert larger.action_probabilities((5, 5, 5)) == {0: 0.5, 1: 0.5}


def test_a_whole_observation_gains_and_loses_an_observable():
    def made(**sizes):
        shown = gym.spaces.Dict({key: gym.spaces.Discrete(n) for key, n in sizes.items()})
        return meps.Agent.for_env(Stage(shown))

    agent, wide = made(a=2), made(a=2, b=3)
    agent.set_h("a=1", "action=0", 5.0)
    agent.forbid("a=0", "action=1")
    larger = agent.transferred(wide.memory, coupling=wide.coupling)
    assert [larger.h(f"a=1 + b={b}", "action=0") for b in range(3)] == [5.0] * 3
    assert larger.action_probabilities({"a": 0, "b": 2}) == {0: 1.0}
    larger.set_h("a=1 + b=0", "action=0", 8.0)
    assert larger.transferred(agent.memory, coupling=agent.coupling).h("a=1", "action=0") == 6.0
    other = made(c=2)
    with pytest.raises(ValueError, match="matched by name"):
        agent.transferred(other.memory, coupling=other.coupling)
