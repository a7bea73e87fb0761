import gymnasium as gym
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, StepPatch

import meps
from meps.experts import ExpertAgent, Hierarchy, Layer, Perception

EYE = np.eye(4)


@pytest.fixture
def model():
    made = Hierarchy(4, Layer(4, centres=EYE, learning_rate=0, lookbehind=1, lookahead=1))
    made.run(EYE[[0, 1, 0, 1, 0, 2, 0, 1, 0]])
    return made


def drawn(function, *arguments, **options):
    """Return the pictures, the texts and the number of arrows."""
    ax = Figure().subplots()
    assert function(*arguments, **options, ax=ax) is ax
    ax.figure.draw_without_rendering()
    return (
        [image.get_array() for image in ax.images]
        + [patch.get_data() for patch in ax.patches if isinstance(patch, StepPatch)],
        [text.get_text() for text in ax.texts],
        sum(isinstance(patch, FancyArrowPatch) for patch in ax.patches),
    )


def test_centres(model):
    pictures, texts, _ = drawn(meps.plot.centres, model)
    heights = np.array([bars.baseline - bars.values for bars in pictures])
    assert heights / heights.max() == pytest.approx(EYE, abs=1e-6)
    assert texts == ["0", "1", "2", "3"]
    assert drawn(meps.plot.centres, model.expert(), top=2)[1] == ["0", "1"]


def test_symbols_are_drawn_by_name(model):
    texts = drawn(meps.plot.sequences, model, top=1, labels=["$a$", " ", "c", "d"])[1]
    assert texts == ["37.5%", "$a$", "0", "␣", "1"]
    with pytest.raises(ValueError, match="3 labels; give one for each of 4"):
        meps.plot.centres(model, labels="abc")
    with pytest.raises(TypeError, match=r"give a meps\.experts\.Expert"):
        meps.plot.centres(EYE)


def test_transitions_leave_out_what_never_won(model):
    assert drawn(meps.plot.transitions, model)[1:] == (["0", "1", "2"], 4)


def test_sequences(model):
    assert drawn(meps.plot.sequences, model, top=1)[1] == ["37.5%", "0", "1"]
    believed = drawn(meps.plot.sequences, model, believed=True)[1]
    assert believed == ["75.0%", "0", "1", "25.0%", "0", "2"]


@pytest.mark.parametrize("shape", [(), (5,), (3, 4), (3, 4, 3), (2, 3, 4, 5)])
def test_observations_of_any_shape(shape):
    model = Hierarchy(shape, [Layer(3, batch=5), Layer(2, batch=5)], seed=0)
    model.run(np.random.default_rng(0).normal(size=(100, *shape)))
    for level, clusters in enumerate([3, 2]):
        pictures, texts, _ = drawn(meps.plot.centres, model.expert(level))
        # A single number is written out, above its caption.
        assert (len(pictures), len(texts)) == ((clusters, clusters) if shape else (0, 2 * clusters))


def test_the_plan():
    env = meps.envs.PlainInvasionGame()
    agent = ExpertAgent.for_env(env, Layer(6, lookbehind=1, lookahead=1), seed=0)
    meps.train(agent, env, steps=2000, seed=0)
    with pytest.raises(ValueError, match="between episodes"):
        meps.plot.plan(agent)
    agent.learning = False
    agent.act(1)
    (intention,) = agent.plan().intentions
    _, (_, seen, winner, _, aim, action), arrows = drawn(meps.plot.plan, agent)
    assert (seen, int(winner), int(aim), action) == ("1", intention.winner, *intention.route, "1")
    assert arrows == 1
    assert f"{aim}, by 1" in drawn(meps.plot.centres, agent)[1]


def test_pictured_rules():
    eyes = Hierarchy((9, 21), Layer(3, field=(9, 7), batch=10), seed=0)
    env = Perception(gym.make("meps/PicturedInvasionGame-v0"), eyes, learn=True)
    assert gym.make(env.spec).observation_space == env.observation_space
    agent = meps.Agent.for_env(env, io=[(2, 1)], seed=0)
    meps.train(agent, env, steps=50, seed=0)
    pictures, texts, _ = drawn(meps.plot.pictured_rules, agent, env, top=2)
    for picture, text, rule in zip(pictures, texts, agent.rules(top=2), strict=True):
        assert (picture.mask == np.isnan(env.picture(rule.tail))).all()
        assert text.endswith(f"h = {rule.h:.4g}")


@pytest.mark.parametrize("function", [meps.plot.transitions, meps.plot.sequences])
def test_nothing_learned_yet(function):
    with pytest.raises(ValueError, match="run it on a stream"):
        function(Hierarchy(2, Layer()))
