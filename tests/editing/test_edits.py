import copy
import pickle
from random import Random

import gymnasium as gym
import numpy as np
import pytest
import scipy.stats

import meps
from random_memories import WALKS, Twins, declared, listed

BANNED = {"obs0=1", "obs1=2"}, {"action=1"}
PINNED = {"obs0=0", "obs1=0"}, {"action=0"}
OPTIONS = [
    {},
    {"forgetting": 0.01, "glow_damping": 0.5},
    {"update": meps.Baseline(), "policy": meps.Proportional(0.1)},
    {"update": meps.Average()},
]


def game(**options):
    return gym.make("meps/InvasionGame-v0", **{"values": 3} | options)


def edited(env, **options):
    agent = meps.Agent.for_env(env, io=[(2, 1)], seed=0, **options)
    agent.set_h(*BANNED, 50.0)
    agent.forbid(*BANNED)
    agent.pin(*PINNED, 2.5)
    return agent


def edit_at_random(twins, edges):
    random, agent, twin = twins.random, twins.agent, twins.twin
    edge, h = random.choice([*edges, *twins.agent.last_path * len(edges)]), random.uniform(0.5, 3)
    choice = random.choice(["set", "pin", "forbid", "release"])
    if choice == "forbid":
        if twins.graph.walk != "standard" or len(twin.relevant(edge[0])) > 1:
            agent.forbid(*edge)
            twin.forbidden.add(edge)
            twin.pins.pop(edge, None)
    elif choice == "release" and agent.edits:
        edge = random.choice(agent.edits)[:2]
        agent.release(*edge)
        twin.forbidden.discard(edge)
        twin.pins.pop(edge, None)
    elif choice == "pin" and edge not in twin.forbidden:
        agent.pin(*edge, h)
        twin.changed[edge] = twin.pins[edge] = h
    else:
        agent.set_h(*edge, h)
        twin.changed[edge] = h
        twin.pins |= {edge: h} if edge in twin.pins else {}


@pytest.mark.parametrize("make", [listed, declared])
@pytest.mark.parametrize("walk", WALKS)
def test_an_edited_agent_learns_and_chooses_as_its_twin(make, walk):
    for seed in range(3):
        random = Random(f"edits {walk} {seed}")
        twins = Twins(random, *make(random, walk))
        edges = list(twins.agent.memory.edges())
        for _ in range(12):
            edit_at_random(twins, edges)
            twins.live(4)
            agent, twin, percept, masked = twins.agent, twins.twin, twins.percept(), twins.masked()
            found = agent.step_probabilities(percept, mask=twins.mask(masked))
            assert found == pytest.approx(twin.step_probabilities(percept, masked))
            assert list(agent.rules(top=3)) == list(agent.rules(top=None)[:3])
        assert {edge: agent.h(*edge) for edge in twin.changed} == pytest.approx(twin.changed)
        assert twin.forbidden.isdisjoint(rule[:2] for rule in agent.rules(top=None))


@pytest.mark.parametrize("width", [4, 5000])
def test_draws_avoid_a_forbidden_favourite_and_keep_the_others_odds(width):
    agent = meps.Agent(meps.Memory([["a"], meps.OneOf("do", range(width))]), seed=0)
    agent.set_h("a", "do=0", 30.0)
    agent.set_h("a", "do=1", 1 + np.log(width - 3))
    for head in ("do=0", "do=2"):
        agent.forbid("a", head)
    exact = agent.action_probabilities("a")
    assert len(exact) == width - 2
    assert exact[frozenset({"do=1"})] == pytest.approx(0.5)
    drawn = [min(agent.act("a")) for _ in range(1000)]
    assert {"do=0", "do=2"}.isdisjoint(drawn)
    assert scipy.stats.binomtest(drawn.count("do=1"), 1000).pvalue > 1e-6
    agent.release("a", "do=0")
    assert agent.act("a") == {"do=0"}


@pytest.mark.parametrize("options", OPTIONS)
def test_edits_hold_in_both_loops_and_in_every_kind_of_copy(options, tmp_path):
    env = game()
    agent = edited(env, **options)
    meps.train(agent, env, steps=300, seed=0)
    agent.save(tmp_path / "a.meps")
    twins = [
        meps.load(tmp_path / "a.meps"),
        pickle.loads(pickle.dumps(agent)),
        copy.deepcopy(agent),
    ]
    expected = meps.train(agent, env, steps=500, seed=1).rewards
    for twin in twins:
        # A wrapper of the user's own keeps the run in Python.
        wrapped = gym.wrappers.TransformReward(game(), lambda reward: reward)
        assert (meps.train(twin, wrapped, steps=500, seed=1).rewards == expected).all()
        assert twin.edits == agent.edits
        assert twin.h(*PINNED) == 2.5
        assert twin.action_probabilities(BANNED[0]) == {0: 1.0}
    twins[2].release(*BANNED)
    assert [edit.kind for edit in agent.edits] == ["forbidden", "pinned"]


def test_an_ensemble_keeps_a_ban():
    env = game()
    agent = meps.Agent.for_env(env, seed=0)
    for tail, head in list(agent.memory.edges()):
        if head == {"action=1"}:
            agent.forbid(tail, head)
    rewards = meps.train_ensemble(agent, env, size=4, steps=600, seed=0).rewards
    # A free agent would be near 1 by now.
    assert rewards[..., 300:].mean() < -2


@pytest.mark.parametrize("options", OPTIONS)
def test_each_leaf_has_the_edits_of_its_time(options, tmp_path):
    env = game()
    agent, seen = meps.Agent.for_env(env, io=[(2, 1)], seed=0, **options), []
    untouched = {"obs1=0", "obs2=0"}, {"action=0"}
    for seed, edit in enumerate(
        [
            lambda: agent.forbid(*BANNED),
            lambda: (agent.pin(*PINNED, 7.0), agent.set_h(*untouched, 0.25)),
            lambda: (agent.release(*BANNED), agent.release(*PINNED)),
            lambda: None,
        ]
    ):
        meps.train(agent, env, steps=3, record_every=3, seed=seed)
        seen.append((agent.edits, agent.rules(top=None), agent.action_probabilities((1, 2, 0))))
        edit()
    agent.save(tmp_path / "a.meps")
    loaded = meps.load(tmp_path / "a.meps").history
    for history in (agent.history, loaded, pickle.loads(pickle.dumps(agent.history))):
        assert seen == [
            (leaf.edits, leaf.rules(top=None), leaf.action_probabilities((1, 2, 0)))
            for leaf in history[1:]
        ]


def test_a_bad_edit_names_its_cause_and_changes_nothing():
    agent = edited(game(), policy=meps.Proportional(0.5))
    before = pickle.dumps(agent)
    for call, message in [
        (lambda: agent.set_h(*PINNED, 0.1), "below the policy's h_min"),
        (lambda: agent.pin(*PINNED, float("nan")), "finite"),
        (lambda: agent.pin(*BANNED), "release it before"),
        (lambda: agent.forbid("obs0=1", "action=1"), "no hyperedge"),
        (lambda: agent.release("obs0=1 + obs1=1", "action=1"), "no edit to release"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert pickle.dumps(agent) == before


def test_a_dead_end_by_bans_is_refused_or_named():
    agent = meps.Agent.for_env(game())
    agent.forbid("obs0=0 + obs1=0 + obs2=0", "action=0")
    with pytest.raises(ValueError, match="last hyperedge"):
        agent.forbid("obs0=0 + obs1=0 + obs2=0", "action=1")
    agent = meps.Agent(meps.Memory([["a", "b"], ["x"]], io=[(1, 1)]))
    agent.forbid("a", "x")
    assert agent.act({"a", "b"}) == {"x"}
    with pytest.raises(meps.WalkError, match=r"out of \{'a'\} is forbidden"):
        agent.act("a")


def test_a_quantum_agent_honours_pins_and_refuses_bans():
    mq, env = pytest.importorskip("meps_quantum"), game()
    agent = mq.HamiltonianAgent.for_env(env, io=[(2, 1)], forgetting=0.1, seed=0)
    agent.pin(*PINNED, 2.5)
    meps.train(agent, env, steps=30, seed=0)
    assert agent.h(*PINNED) == 2.5
    with pytest.raises(TypeError, match="cannot honour"):
        agent.forbid(*BANNED)
    agent.classical.forbid(*BANNED)
    for call in (agent.explain, agent.click_probability, lambda _: meps.train(agent, env, steps=1)):
        with pytest.raises(ValueError, match="cannot honour"):
            call((0, 0, 0))
    quantum = mq.HamiltonianAgent.from_agent(agent.classical.pruned(max_loss=0))
    assert quantum.num_parameters == agent.num_parameters - 1
    quantum.act((1, 2, 0))


@pytest.mark.parametrize("doors", [40, 5000])
def test_wide_rows_that_forget_lazily_keep_their_edits(doors):
    env = game(values=2, doors=doors)
    agent = meps.Agent.for_env(env, io=[(2, 1)], forgetting=0.01, seed=0)
    agent.pin(*PINNED, 12.0)
    agent.forbid(PINNED[0], "action=1")
    meps.train(agent, env, steps=300, record_every=100, seed=0)
    twin = pickle.loads(pickle.dumps(agent))
    ours, theirs = (meps.train(each, env, steps=300, seed=1).rewards for each in (agent, twin))
    assert (ours == theirs).all()
    assert {agent.h(*PINNED), *agent.history.h(*PINNED)} == {12.0}
    assert 1 not in twin.action_probabilities(PINNED[0])
