"""The ledger of costs, in results, learning curves and sweeps."""

import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import meps
import meps_quantum as mq
from meps import _core

LOCK = {"id": "meps/CombinationLock-v0", "dials": 2}


def lock():
    return gym.make(**LOCK)


def hybrid(seed=0):
    return mq.HybridAgent.for_env(lock(), seed=seed)


def test_a_classical_agent_spends_one_call_and_one_shot_on_a_step():
    env = gym.make("meps/GridWorld-v0")
    result = meps.train(meps.Agent.for_env(env, seed=0), env, episodes=4, seed=0)
    costs, by_step = result.costs(), result.costs(by="step")
    for each in (costs.steps, costs.calls, costs.shots):
        assert_array_equal(each, result.lengths.cumsum())
    assert (costs.episodes.tolist(), costs.parameters) == ([1, 2, 3, 4], 216)
    assert_array_equal(by_step.episodes, result.rewards.cumsum())


def test_a_run_counts_from_its_own_start():
    agent = hybrid()
    meps.train(agent, lock(), episodes=3)
    before = agent.spending()
    costs = meps.train(agent, lock(), episodes=20).costs()
    coherent, calls, shots = np.subtract(agent.spending(), before)
    assert (costs.episodes[-1], costs.calls[-1], costs.shots[-1]) == (20 + coherent, calls, shots)
    iterations = np.diff(costs.episodes, prepend=0) - 1
    assert iterations.any()
    assert_array_equal(np.diff(costs.calls, prepend=0), 2 * (2 * iterations + 1))


@pytest.mark.parametrize("length", [{"episodes": 12}, {"steps": 24, "window": 2}], ids=str)
def test_a_member_s_costs_are_those_of_its_own_run(length):
    costs = meps.train_ensemble(hybrid(), lock(), size=2, threads=1, seed=3, **length).costs()
    alone = meps.train(hybrid(_core.member_seeds(3, 1)[0]), lock(), episodes=12).costs()
    assert_array_equal(costs.calls[1], alone.calls)
    assert_array_equal(costs.steps[1], alone.steps)
    assert (
        costs.episodes is None if "steps" in length else (costs.episodes[1] == alone.episodes).all()
    )


@pytest.mark.parametrize("axis", ["steps", "episodes", "calls", "shots"])
def test_a_learning_curve_takes_any_axis(axis):
    result = meps.train(hybrid(), lock(), episodes=12)
    ax = meps.plot.learning_curve(result, axis=axis, window=3)
    assert_array_equal(ax.lines[0].get_xdata(), getattr(result.costs(), axis)[2::3])
    ensemble = meps.train_ensemble(hybrid(), lock(), size=2, episodes=12, threads=1, seed=0)
    meps.plot.learning_curve(ensemble, axis=axis, ax=ax)
    assert_allclose(ax.lines[1].get_xdata(), getattr(ensemble.costs(), axis).mean(axis=0))


def test_against_parameters_a_curve_is_its_last_window():
    result = meps.train(hybrid(), lock(), episodes=12)
    (line,) = meps.plot.learning_curve(result, axis="parameters", window=5).lines
    assert line.get_xydata().tolist() == [[8, result.returns[-5:].mean()]]


def test_a_sweep_keeps_the_costs_and_draws_against_one(tmp_path):
    agents = [{"family": "hybrid"}, {"glow_damping": 0}]
    plan = {"episodes": 100, "seeds": 2, "axis": "calls", "environments": [LOCK], "agents": agents}
    meps.sweep(plan, out=tmp_path, workers=1)
    result = meps.sweeps.load(tmp_path)
    curves = dict(list(result.curves.query("metric == 'return'").groupby("agent.family")))
    runs = [meps.train(hybrid(seed), lock(), episodes=100).costs() for seed in (0, 1)]
    for axis in ("steps", "episodes", "calls", "shots"):
        expected = np.mean([getattr(each, axis)[1::2] for each in runs], axis=0)
        assert_allclose(curves["hybrid"][f"cost.{axis}"], expected)
    assert_array_equal(curves["meps"]["cost.calls"], 2 * curves["meps"]["x"])
    assert set(result.curves["cost.parameters"]) == {8}
    ax = result.figure().axes[0]
    assert ax.get_xlabel() == "Calls"
    assert {line.get_xdata()[-1] for line in ax.lines} == {
        200,
        curves["hybrid"]["cost.calls"].max(),
    }


def by_steps():
    return meps.train_ensemble(hybrid(), lock(), size=1, steps=4, threads=1)


def on_calls():
    return meps.plot.learning_curve(by_steps(), axis="calls")


def in_a_vector():
    envs = gym.make_vec("meps/XOR-v0", 2)
    return meps.train(meps.Agent.for_env(envs), envs, steps=4)


def swept(axis):
    return meps.sweep({"steps": 9, "axis": axis, "environments": [LOCK], "agents": [{}]})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: meps.plot.learning_curve(by_steps(), axis="episodes"), "runs with episodes="),
        (lambda: meps.plot.learning_curve(by_steps(), axis="shot"), "Did you mean 'shots'"),
        (lambda: meps.plot.learning_curve(by_steps(), ax=on_calls()), "those on ax do not"),
        (lambda: in_a_vector().costs(), "episodes overlap"),
        (lambda: swept("episodes"), "a run by steps does not count"),
        (lambda: swept("call"), "Did you mean 'calls'"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
