"""`CompiledEnv`."""

import copy
import enum
import os
import pickle
import random
import signal
import sys
import threading
import types

import gymnasium as gym
import numba
import numpy as np
import pytest
import scipy.stats
from gymnasium.spaces import Box, Discrete
from gymnasium.utils.env_checker import check_env

import compiled_tasks
import meps
from compiled_tasks import corridor
from dask_cluster import Cluster
from meps._compiled import program, rng

AGENTS = {
    "walk": lambda env: meps.Agent.for_env(env, bins=3, glow_damping=0.3, seed=0),
    "value": lambda env: meps.ValueAgent.for_env(env, seed=0),
}
ONE = {"state": [0], "observation_space": Discrete(2), "action_space": Discrete(2)}


def start(state, rng):
    return 0


def test_it_is_an_ordinary_environment_that_does_what_its_functions_do_in_python():
    env = corridor()
    check_env(env, skip_render_check=True)
    env.reset(seed=3)
    state, draws = env.state.copy(), rng.Rng(env._task.whole_state()[0])
    with np.errstate(over="ignore"):
        for action in np.random.default_rng(0).integers(3, size=200).tolist():
            seen, reward, ends = compiled_tasks.step(state, action, draws)
            *found, truncated, info = env.step(action)
            assert found == [seen, reward, ends]
            assert info["action_mask"].tolist() == list(compiled_tasks.mask(state))
            if ends or truncated:
                assert env.reset()[0] == compiled_tasks.reset(state, draws)
    for twin in (pickle.loads(pickle.dumps(env)), copy.deepcopy(env)):
        assert twin._program is env._program
        assert twin._task.whole_state() == env._task.whole_state()


@pytest.mark.parametrize("use_mask", [False, True])
@pytest.mark.parametrize("kind", AGENTS)
def test_a_seed_s_result_depends_on_neither_the_loop_nor_the_threads(kind, use_mask):
    env, options = corridor(), {"seed": 1, "use_mask": use_mask}
    agents = [AGENTS[kind](env) for _ in range(2)]
    native, slow = (
        meps.train(agent, each, steps=1500, **options)
        for agent, each in zip(agents, (env, gym.Wrapper(env)), strict=True)
    )
    assert np.array_equal(native.rewards, slow.rewards)
    assert native.lengths.max() <= 8
    ensembles = [
        meps.train_ensemble(AGENTS[kind](env), each, size=3, episodes=30, threads=n, **options)
        for each, n in [(env, 1), (env, 3), (gym.Wrapper(env), 1)]
    ]
    assert all(np.array_equal(each.lengths, ensembles[0].lengths) for each in ensembles)
    assert meps.evaluate(agents[0], env, **options).mean > 0.9


@pytest.mark.parametrize("kind", AGENTS)
def test_the_core_calls_no_python(kind, monkeypatch):
    env = corridor()
    agent = AGENTS[kind](env)
    monkeypatch.setattr(env._program.blueprint.__class__, "words", None)
    meps.train(agent, env, steps=5000, seed=0, use_mask=True)
    if kind == "value":
        short = meps.distil(agent, env, max_rules=2, steps=3000, use_mask=True, seed=0)
        assert short.comparison.mean == 1


def test_real_actions_and_an_array_as_the_observation():
    def place(state, rng):
        state[0], state[1] = rng.uniform(-1, 1), rng.uniform(-1, 1)
        return state

    def push(state, action, rng):
        return state, -abs(state[0] - action[0]) - abs(state[1] - action[1]), True

    box = Box(-1, 1, (2,), np.float32)
    env = meps.CompiledEnv(place, push, state=[0, 0], observation_space=box, action_space=box)
    native, slow = (
        meps.train(meps.ValueAgent.for_env(env, seed=0), each, steps=3000, seed=0).rewards
        for each in (env, gym.Wrapper(env))
    )
    assert np.array_equal(native, slow)
    assert native[-500:].mean() > -0.8
    observation, _ = env.reset(seed=0)
    assert observation.dtype == np.float32
    assert env.step([5, observation[1]])[1] == pytest.approx(observation[0] - 1, abs=1e-6)


def test_the_generator_has_the_right_distributions():
    @numba.njit
    def draw(words, count):
        found = np.empty((4, count))
        for at in range(count):
            found[0, at], found[1, at] = rng._uniform(words), rng._normal(words)
            found[2, at], found[3, at] = rng._below(words, 3 * 2**30), rng._below(words, 3 * 2**61)
        return found

    uniform, normal, small, large = draw(np.array([1, 2, 3, 2**63 + 5], np.uint64), 2_000_000)
    for values in (uniform, scipy.stats.norm.cdf(normal), small / (3 * 2**30), large / (3 * 2**61)):
        assert scipy.stats.chisquare(np.histogram(values, 1000, (0, 1))[0]).pvalue > 1e-6
    assert scipy.stats.chisquare(np.bincount(small.astype(int) % 3)).pvalue > 1e-6
    for far in (3.7, 4.2):
        beyond = int((abs(normal) > far).sum())
        assert (
            scipy.stats.binomtest(beyond, len(normal), 2 * scipy.stats.norm.sf(far)).pvalue > 1e-6
        )
    with np.errstate(over="ignore"):
        plain = rng.Rng([1, 2, 3, 2**63 + 5])
        assert [plain.random(), plain.normal(1, 2)] == [uniform[0], 1 + 2 * normal[0]]
        assert {plain.integers(-1, 2) for _ in range(50)} == {-1, 0, 1}


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("raise", r"step raised KeyError in line \d+ of .*compiled_tasks.py .*'lost'"),
        ("index", r"step raised IndexError in line \d+ .*\(state\[9\] = 1\)"),
        ("reward", r"the state \[.*, 699.0, 0.0\], the reward is nan"),
        ("whole", "obs0 is 0.5, and its space has only whole numbers"),
        ("range", "obs0 is 6, and its space goes from 0 to 5"),
        ("real", "obs1.0 is inf, and its space goes from 0 to 2"),
        ("mask", "the mask allows no action"),
        ("zero", "step raised FloatingPointError in line .* divide by zero"),
    ],
)
def test_a_fault_stops_the_run_with_its_cause_and_spoils_nothing(fault, message):
    env = corridor(fault)
    agent, sound = (AGENTS["walk"](env) for _ in range(2))
    with pytest.raises(ValueError, match=message):
        meps.train_ensemble(agent, env, size=4, steps=1000, threads=2, seed=0)
    with pytest.raises(ValueError, match=message):
        meps.train(agent, env, steps=1000, seed=0)
    meps.train(sound, corridor(), steps=699, seed=0)
    assert agent.rules(top=None) == sound.rules(top=None)
    with pytest.raises(ValueError, match=message):
        meps.train(sound, gym.Wrapper(env), steps=1000, seed=0)
    assert env.state[2] == 699


def opens(state, action, rng):
    state[0] = 1
    return 0, os.getpid(), False


def shuffles(state, action, rng):
    return 0, rng.gamma(2), False


def forgets(state, action, rng):
    return 0, 1.0


def shows_two(state, action, rng):
    return (0, 1), 1.0, False


def gambles(state, action, rng):
    return 0, np.random.random(), False  # noqa: NPY002


def flips(state, action, rng, coin=None):
    return 0, random.random(), False


def recurs(state, action, rng):
    return recurs(state, action, rng)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (opens, r"step cannot be compiled, in line \d+ of .*: return 0, os.getpid\(\)"),
        (shuffles, r"Unknown attribute 'gamma' of type rng \(rng has random, uniform"),
        (forgets, r"return \(observation, reward, terminated\)"),
        (shows_two, "step.s observation is of the type .*; return a number"),
        (gambles, r"gambles draws from another generator in line \d+ .* use its argument rng"),
        (flips, "another generator"),
        (recurs, "calls recurs within itself"),
        (start, r"step is start\(state, rng\); give a function of \(state, action, rng\)"),
        (lambda state, action, rng: (0, 1, False, False, {}), "There is no info"),
        (print, "give a plain function"),
    ],
)
def test_what_cannot_be_compiled_gets_a_short_error(step, message):
    with pytest.raises((TypeError, ValueError), match=message) as error:
        meps.CompiledEnv(start, step, **ONE)
    assert len(str(error.value)) < 400


def test_code_is_compiled_once_and_again_when_a_value_in_it_changes():
    def paying(amount):
        helper = numba.njit(lambda state: amount + state[0])
        return meps.CompiledEnv(start, lambda state, a, rng: (0, helper(state), True), **ONE)

    before = len(program._known)
    envs = [paying(1.0), paying(2.0), paying(1.0)]
    assert len(program._known) == before + 2
    assert [(env.reset(), env.step(0))[1][1] for env in envs] == [1, 2, 1]
    with pytest.raises(ValueError, match="action is 2, and its space goes from 0 to 1"):
        envs[0].step(2)


def test_ctrl_c_stops_a_run():
    env = corridor()
    agent = AGENTS["walk"](env)
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        meps.train_ensemble(agent, env, size=2, steps=10**12, window=10**12, seed=0)


@pytest.mark.slow
def test_a_worker_of_dask_that_lacks_the_module_gives_the_same_as_a_run_here(tmp_path):
    env = corridor()
    spec = {"steps": 300, "seeds": 3, "agents": {"family": "value"}}
    spec["environments"] = [{"name": "corridor", "make": lambda: copy.deepcopy(env)}]
    with Cluster(tmp_path) as cluster:
        cluster.add_workers(1)
        there = meps.sweep(spec, scheduler=cluster.address).results
    assert there["error"].isna().all()
    assert there.equals(meps.sweep(spec, workers=1).results)


def test_a_module_s_helpers_and_constants_are_fixed_when_it_is_made(monkeypatch):
    own = types.ModuleType("settings")
    exec("BASE = 1\ndef paid(bonus):\n    return BASE + bonus", vars(own))
    monkeypatch.setitem(sys.modules, "settings", own)

    def paying(win):
        prize = enum.IntEnum("Prize", {"WIN": win})

        def step(state, action, rng, factor=10):
            return 0, own.paid(prize.WIN.value) * factor + own.BASE, True

        return meps.CompiledEnv(start, step, **ONE)

    envs = [paying(1), paying(5)]
    own.BASE = 2
    envs.append(pickle.loads(pickle.dumps(envs[0])))
    assert [(env.reset(), env.step(0))[1][1] for env in envs] == [21, 61, 21]
