"""Leaves are compared as saved files, which hold all that an agent is."""

import contextlib
import copy
import itertools
import pickle
from pathlib import Path
from random import Random

import gymnasium as gym
import numpy as np
import pytest

import meps
from meps.experiments import technician
from random_memories import WALKS, Twins, declared, listed

PLANTS = Path(__file__).parents[1] / "examples" / "houseplants.csv"


@pytest.fixture
def saved(tmp_path):
    def saved(agent):
        agent.save(tmp_path / "a.meps")
        return (tmp_path / "a.meps").read_bytes()

    return saved


def invasion(game=None, **options):
    env = gym.make("meps/InvasionGame-v0", **game or {})
    return meps.Agent.for_env(env, **{"io": [(2, 1)], "seed": 1, **options}), env


def shop():
    env = gym.make("meps/ComputerMaintenance-v0", a_max=20)
    return technician(env, 2).copy(seed=1), env


def grid():
    env = gym.make("meps/GridWorld-v0", max_episode_steps=150)
    options = {"glow_damping": 0.1, "forgetting": 0.001, "policy": meps.Proportional()}
    return meps.Agent.for_env(env, seed=1, **options), env


def lake():
    env = gym.make("FrozenLake-v1")
    return meps.Agent.for_env(env, update=meps.Baseline(), glow_damping=0.2, seed=1), env


PLAYERS = {
    "invasion": invasion,
    "rescaled": lambda: invasion(policy=meps.Softmax(100.0)),
    "forgetful": lambda: invasion({"doors": 40}, forgetting=0.02),
    "sparse": lambda: invasion({"values": 3, "doors": 5000}, forgetting=0.001),
    "hashed": lambda: invasion({"values": 100}, io=None),
    "average": lambda: invasion(update=meps.Average()),
    "shop": shop,
    "grid": grid,
    "lake": lake,
}


@pytest.mark.parametrize("name", PLAYERS)
@pytest.mark.parametrize("wrap", [lambda env: env, gym.Wrapper], ids=["bare", "wrapped"])
def test_each_leaf_is_the_agent_of_a_run_that_stopped_there(name, wrap, saved):
    untrained, env = PLAYERS[name]()
    agent = untrained.copy()
    result = meps.train(agent, wrap(env), steps=1000, record_every=137, seed=2)
    assert agent.history.steps.tolist() == [*range(0, 1000, 137), 1000]
    for step, leaf in zip(agent.history.steps, agent.history, strict=True):
        stopped = untrained.copy()
        unrecorded = meps.train(stopped, wrap(env), steps=step, seed=2)
        assert saved(leaf) == saved(stopped) == saved(agent.history.at(step))
    assert result.rewards.tolist() == unrecorded.rewards.tolist()


@pytest.mark.parametrize("make", [shop, grid])
@pytest.mark.parametrize("length", [{"steps": 1500}, {"steps": 1530}, {"episodes": 23}])
def test_both_loops_keep_the_means_of_each_interval(make, length):
    for wrap in (lambda env: env, gym.Wrapper):
        agent, env = make()
        every = 5 if "episodes" in length else 100
        result = meps.train(agent, wrap(env), record_every=every, seed=0, **length)
        history, ends = agent.history, np.cumsum(result.lengths)
        if "episodes" in length:
            assert history.steps.tolist() == [0, *ends[4::5], ends[-1]]
        # A longer run shows whether the last episode ended by itself.
        longer = meps.train(*make(), steps=ends[-1] + 1, seed=0)
        whole = np.isin(ends, np.cumsum(longer.lengths))
        expected = [[np.nan] * 3]
        for start, stop in itertools.pairwise(history.steps):
            ended = whole & (start < ends) & (ends <= stop)
            means = [
                each[ended].mean() if ended.any() else np.nan
                for each in (result.returns, result.lengths)
            ]
            expected.append([result.rewards[start:stop].mean(), *means])
        found = np.transpose([history.rewards, history.returns, history.lengths])
        np.testing.assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize("make", [listed, declared])
@pytest.mark.parametrize("walk", WALKS)
def test_random_agents_record_by_hand_across_saves_and_copies(make, walk, saved, tmp_path):
    def reloaded(agent):
        saved(agent)
        return meps.load(tmp_path / "a.meps")

    revivals = [reloaded, copy.deepcopy, lambda agent: pickle.loads(pickle.dumps(agent))]
    for seed in range(6):
        random = Random(f"history {walk} {seed}")
        twins = Twins(random, *make(random, walk))
        plain = twins.agent.copy()
        agent, expected, values = twins.agent, [], []
        edges = list(itertools.islice(agent.memory.edges(), 8))
        for _ in range(8):
            for _ in range(random.randint(1, 20)):
                percept, reward = twins.percept(), random.choice([0, 1, -1, random.random()])
                for each in (agent, plain):
                    with contextlib.suppress(meps.WalkError):
                        each.act(percept)
                    each.learn(reward)
            agent = random.choice(revivals)(agent) if random.random() < 0.5 else agent
            agent.record_leaf()
            ended = plain.copy()
            ended.end_episode()
            expected.append(saved(ended))
            values.append([plain.h(*edge) for edge in edges])
        history = reloaded(agent).history
        assert list(map(saved, history)) == expected
        assert np.transpose([history.h(*edge) for edge in edges]).tolist() == values


def test_runs_add_to_one_history_and_a_taken_one_stays(saved):
    agent, env = invasion()
    assert agent.history is None
    meps.train(agent, env, steps=200, history=True, seed=0)
    taken, twin = agent.history, agent.copy()
    meps.train(agent, env, steps=50, seed=1)
    meps.train(agent, env, steps=30, record_every=20, seed=2)
    meps.train(agent, env, steps=5, record_every=20, seed=3)
    assert agent.history.steps.tolist() == [*range(0, 201, 2), 250, 270, 280, 285]
    assert np.isnan(agent.history.rewards).nonzero()[0].tolist() == [0, 101]
    assert len(taken) == len(twin.history) == 101
    assert repr(taken) == "<History of 101 leaves, from step 0 to 200>"
    for other in (pickle.loads(pickle.dumps(taken)), copy.deepcopy(taken)):
        assert (len(other), saved(other[7])) == (101, saved(taken[7]))
    leaf = taken[-1]
    meps.train(leaf, env, steps=50, seed=1)
    assert saved(leaf) == saved(agent.history.at(250))
    assert list(map(saved, taken[9:2:-3])) == [saved(taken[i]) for i in (9, 6, 3)]


@pytest.mark.parametrize("name", PLAYERS)
def test_leaves_from_keyframes_equal_those_of_a_whole_replay(name, saved):
    agent, env = PLAYERS[name]()
    taken = []
    for seed in range(6):
        meps.train(agent, env, steps=600, record_every=3, seed=seed)
        taken.append((agent.history, saved(agent.history[-1])))
    history = agent.history
    # A loaded history has no keyframes yet.
    for number in (1150, 3, 700, len(history) - 1, 1000):
        assert saved(history[number]) == saved(pickle.loads(pickle.dumps(agent)).history[number])
    assert all(saved(earlier[-1]) == last for earlier, last in taken)


def test_a_taken_history_is_shared_and_a_copy_that_records_goes_its_own_way(saved):
    agent, env = invasion()
    meps.train(agent, env, steps=1000, record_every=1, seed=0)
    taken, twin = agent.history, agent.copy()
    rewards = taken.rewards.copy()
    meps.train(agent, env, steps=1, record_every=1, seed=0)
    assert np.shares_memory(taken._columns["steps"], agent.history._columns["steps"])
    taken.rewards[:] = 7
    for seed, each in enumerate((agent, twin)):
        plain = each.history[-1]
        meps.train(each, env, steps=5000, record_every=1, seed=seed)
        meps.train(plain, env, steps=5000, seed=seed)
        assert saved(each.history[-1]) == saved(plain)
    np.testing.assert_array_equal(taken.rewards, rewards)


@pytest.mark.parametrize("name", ["invasion", "hashed", "average", "shop"])
def test_only_changes_are_stored(name):
    agent, env = PLAYERS[name]()
    meps.train(agent, env, steps=2000, record_every=100, seed=0)
    # A rule may lead without having learned, if its rivals were punished.
    first = agent.history[0]
    leaves = [
        {r[:2]: r for r in leaf.rules(top=None) if r.support or r.h != first.h(*r[:2])}
        for leaf in agent.history
    ]
    changed = [
        sum(before.get(edge) != after.get(edge) for edge in before.keys() | after.keys())
        for before, after in itertools.pairwise([{}, *leaves])
    ]
    assert agent.history.changes.tolist() == changed


def test_the_file_grows_with_the_changes_and_not_with_the_memory(saved):
    for values in (10, 100):
        agent, env = invasion({"values": values}, io=None)
        meps.train(agent, env, steps=20_000, history=True, seed=0)
        history = agent.history
        added = len(saved(agent)) - len(saved(history[-1]))
        assert 0 < added - 24 * history.changes.sum() < 200 * len(history)


def test_an_ensemble_leaves_the_history_alone():
    agent, env = invasion()
    meps.train(agent, env, steps=100, history=True, seed=0)
    for each in (env, gym.Wrapper(env)):
        ours, theirs = (
            meps.train_ensemble(a, each, size=2, steps=50, seed=0, threads=1).rewards
            for a in (agent, agent.history[-1])
        )
        assert (ours == theirs).all()
    assert len(agent.history) == 101


def test_a_failed_run_keeps_its_leaves():
    class Breaks(gym.Wrapper):
        left = 25

        def step(self, action):
            self.left -= 1
            return super().step(action) if self.left else 1 / 0

    agent, env = invasion()
    with pytest.raises(ZeroDivisionError):
        meps.train(agent, Breaks(env), steps=100, record_every=10)
    assert agent.history.steps.tolist() == [0, 10, 20]


def test_mistakes():
    class Idle:
        act = learn = end_episode = print

    agent, env = invasion()
    with pytest.raises(TypeError, match=r"only h-values have a history"):
        meps.train(Idle(), env, steps=1, history=True)
    with pytest.raises(ValueError, match="record_every is 0"):
        meps.train(agent, env, steps=10, record_every=0)
    with pytest.raises(TypeError, match="history is 100"):
        meps.train(agent, env, steps=10, history=100)
    with pytest.raises(ValueError, match="limit is 1,000,000"):
        meps.train(agent, env, steps=10**8, record_every=1)
    assert agent.history is None

    meps.train(agent, env, steps=30, record_every=10)
    with pytest.raises(ValueError, match="at step 15; take the one at 10 or 20"):
        agent.history.at(15)
    with pytest.raises(IndexError, match=r"use at\(\)"):
        agent.history[20]
    with pytest.raises(ValueError, match="has no hyperedge"):
        agent.history.h({"obs0=1"}, {"action=0"})
