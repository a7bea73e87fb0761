import gymnasium as gym
import numpy as np
import pytest
from matplotlib.figure import Figure

import meps
import value_agents


@pytest.fixture
def game():
    env = gym.make("meps/InvasionGame-v0")
    return meps.Agent.for_env(env, io=[(2, 1)], seed=0), env


def test_a_result_and_a_history_give_the_same_curve(game):
    result = meps.train(*game, steps=1000, record_every=100, seed=0)
    ax = Figure().subplots()
    assert meps.plot.learning_curve(result, window=100, label="_$a", ax=ax) is ax
    meps.plot.learning_curve(game[0], label="b", ax=ax)
    ax.figure.draw_without_rendering()
    expected = np.transpose([range(100, 1001, 100), result.rewards.reshape(10, 100).mean(axis=1)])
    for line in ax.lines:
        assert line.get_xydata() == pytest.approx(expected)
    assert ax.lines[0].get_color() != ax.lines[1].get_color()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["_$a", "b"]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Step", "Reward per step")


def test_the_last_window_takes_in_the_rest(game):
    result = meps.train(*game, steps=25, seed=0)
    drawn = meps.plot.learning_curve(result, window=10).lines[0].get_xydata()
    assert drawn.tolist() == [[10, result.rewards[:10].mean()], [25, result.rewards[10:].mean()]]


def test_an_ensemble_has_a_band(game):
    result = meps.train_ensemble(*game, size=5, steps=300, window=100, seed=0)
    ax = meps.plot.learning_curve(result)
    mean, std = result.rewards.mean(axis=0), result.rewards.std(axis=0, ddof=1)
    assert ax.lines[0].get_xydata() == pytest.approx(np.transpose([[100, 200, 300], mean]))
    assert ax.collections[0].get_paths()[0].vertices[:, 1].max() == pytest.approx(max(mean + std))
    with pytest.raises(ValueError, match="kept no returns"):
        meps.plot.learning_curve(result, metric="returns")


def test_the_band_is_chosen(game):
    result = meps.train_ensemble(*game, size=5, steps=300, window=100, seed=0)
    ax = meps.plot.learning_curve(result, band="interval", ax=Figure().subplots())
    upper = result.rewards.mean(axis=0) + 2.776445 * result.rewards.std(axis=0, ddof=1) / 5**0.5
    assert ax.collections[0].get_paths()[0].vertices[:, 1].max() == pytest.approx(max(upper))
    assert not meps.plot.learning_curve(result, band=None, ax=Figure().subplots()).collections
    with pytest.raises(ValueError, match=r"band.*interval"):
        meps.plot.learning_curve(result, band="wide")


def test_a_label_may_be_a_formula_and_a_clip_s_name_may_not(game):
    agent = meps.Agent(meps.Memory([[r"$\frac{$"], ["go", "stay"]], io=[(1, 1)]), seed=0)
    agent.record_leaf()
    ax = meps.plot.h_values(agent, top=1, ax=Figure().subplots())
    meps.plot.learning_curve(meps.train(*game, steps=10), label=r"$\eta=0.5$", ax=ax)
    ax.figure.draw_without_rendering()
    assert [text.get_parse_math() for text in ax.get_legend().get_texts()] == [False, True]


@pytest.mark.parametrize(
    ("name", "label"),
    [("meps/GridWorld-v0", "Steps per episode"), ("Blackjack-v1", "Return per episode")],
)
def test_the_default_metric_is_one_that_shows_learning(name, label):
    env = gym.make(name)
    agent = meps.Agent.for_env(env, seed=0)
    ensemble = meps.train_ensemble(agent, env, size=2, episodes=30, threads=1, seed=0)
    result = meps.train(agent, env, episodes=30, history=True, seed=0)
    assert {meps.plot.learning_curve(s).get_ylabel() for s in (ensemble, result, agent)} == {label}


def test_an_episode_that_was_cut_short_is_left_out():
    env = gym.make("meps/GridWorld-v0")
    result = meps.train(
        meps.Agent.for_env(env, glow_damping=0.1, seed=0), env, steps=20_005, seed=0
    )
    assert result.returns[-2:].tolist() == [1, 0]
    drawn = meps.plot.learning_curve(result, window=1).lines[0].get_ydata()
    assert drawn.tolist() == result.lengths[:-1].tolist()


def test_steps_and_episodes_share_no_axes():
    env = gym.make("meps/GridWorld-v0")
    agent = meps.Agent.for_env(env, seed=0)
    ax = meps.plot.learning_curve(meps.train(agent, env, episodes=5, history=True, seed=0))
    with pytest.raises(ValueError, match="counts steps, and those on ax do not"):
        meps.plot.learning_curve(agent, ax=ax)


def test_steps_without_a_record_leave_a_gap(game):
    agent, _ = game
    for options in ({"record_every": 50}, {}, {"record_every": 50}, {}):
        meps.train(*game, steps=100, seed=0, **options)
    line = meps.plot.learning_curve(agent, ls="--", c="red").lines[0]
    np.testing.assert_equal(line.get_xdata(), [50, 100, np.nan, 250, 300])
    assert (line.get_linestyle(), line.get_color()) == ("--", "red")
    (best,) = agent.rules(top=1)
    for edges in (None, best):
        assert meps.plot.h_values(agent, edges).lines[0].get_xydata()[-1].tolist() == [400, best.h]


def test_h_values_over_time(game):
    agent, _ = game
    meps.train(*game, steps=2000, record_every=500, seed=0)
    rules = agent.rules(top=6)
    for edges in (None, rules, [(rule.tail, rule.head) for rule in rules]):
        ax = meps.plot.h_values(agent, edges)
        for line, rule in zip(ax.lines, rules, strict=True):
            assert line.get_xdata().tolist() == [0, 500, 1000, 1500, 2000]
            assert line.get_ydata().tolist() == [leaf.h(*rule[:2]) for leaf in agent.history]
            assert line.get_label() == f"{' + '.join(sorted(rule.tail))} → {min(rule.head)}"
    ax.figure.draw_without_rendering()
    legend = ax.get_legend().get_window_extent()
    assert 0 <= legend.y0 < legend.y1 < ax.xaxis.label.get_window_extent().y0


@pytest.mark.parametrize("size", [None, (6, 8)])
def test_long_rules_stay_within_the_figure(size):
    tails, heads = ([f"{side} WIDE NAME NUMBER {i}" for i in range(4)] for side in "AB")
    agent = meps.Agent(meps.Memory([tails, heads], io=[(4, 3)]))
    agent.record_leaf()
    ax = meps.plot.h_values(agent, ax=size and Figure(size, layout="constrained").subplots())
    ax.figure.draw_without_rendering()
    legend = ax.get_legend().get_window_extent()
    assert ax.figure.bbox.contains(*legend.min)
    assert ax.figure.bbox.contains(*legend.max)


def test_mistakes(game):
    agent, _ = game
    for draw in (meps.plot.h_values, meps.plot.learning_curve):
        with pytest.raises(ValueError, match="train it with history=True"):
            draw(agent)
    agent.record_leaf()
    with pytest.raises(ValueError, match="no rewards were recorded"):
        meps.plot.learning_curve(agent)
    agent.learn(1.0)
    agent.record_leaf(reward=0.25)
    assert meps.plot.learning_curve(agent).lines[0].get_xydata().tolist() == [[1, 0.25]]
    with pytest.raises(ValueError, match="Did you mean 'rewards'"):
        meps.plot.learning_curve(agent, metric="reward")
    with pytest.raises(ValueError, match="from 1 to 28"):
        meps.plot.h_values(agent, agent.memory.edges())
    with pytest.raises(TypeError, match="give a list of"):
        meps.plot.h_values(agent, ({"obs0=1", "obs1=1"}, {"action=0"}))


def test_a_value_agent_has_a_curve_but_no_hyperedge_to_follow():
    agent = value_agents.trained("CartPole-v1")
    history = agent.history
    for source in (agent, history):
        (line,) = meps.plot.learning_curve(source, ax=Figure().subplots()).lines
        assert line.get_xydata() == pytest.approx(np.c_[history.steps, history.returns][1:])
        with pytest.raises(TypeError, match="draws its tails anew"):
            meps.plot.h_values(source)
    with pytest.raises(ValueError, match="no history"):
        meps.plot.learning_curve(history[-1])


def test_a_wrong_source_is_told_only_of_public_names():
    with pytest.raises(TypeError, match=r"give the result of meps\.train") as caught:
        meps.plot.learning_curve({})
    assert "._" not in str(caught.value)
