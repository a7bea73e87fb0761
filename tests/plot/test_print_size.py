"""Text is legible in a journal's column: large enough, apart, and within the figure."""

import functools
import itertools
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

import meps
import value_agents
from meps.experiments import Outcome, files, technician
from meps.experts import ExpertAgent, Hierarchy, Layer, Monitor, Perception

COLUMN, DOUBLE_COLUMN = 3.4, 7.0


@functools.cache
def game():
    env = gym.make("meps/InvasionGame-v0")
    agent = meps.Agent.for_env(env, io=[(2, 1)], seed=0)
    return agent, meps.train(agent, env, steps=100_000, record_every=2000, history=True, seed=0)


@functools.cache
def repairs():
    env = gym.make("meps/ComputerMaintenance-v0")
    agent = technician(env, 2).copy(seed=0)
    meps.train(agent, env, steps=5000, seed=0)
    symptoms = {"symptoms=PC overheating", "symptoms=visible markings on components"}
    return agent, agent.explain(symptoms)


@functools.cache
def reader():
    pictured = gym.make("meps/PicturedInvasionGame-v0")
    eyes = Hierarchy((9, 21), Layer(16, field=(9, 7), share="centres", boost_after=200), seed=0)
    eyes.run([pictured.reset(seed=seed)[0] for seed in range(300)])
    env = Perception(pictured, eyes)
    agent = meps.Agent.for_env(env, io=[(2, 1)], seed=0)
    meps.train(agent, env, steps=500, seed=0)
    return eyes, agent, env


@functools.cache
def viewer():
    video = meps.experts.streams.circling_blob()
    model = Hierarchy(video.shape[1:], Layer(24, lookahead=1), seed=0)
    for _ in range(5):
        model.run(video)
    return model


@functools.cache
def planner():
    env = gym.make("FrozenLake-v1", is_slippery=False)
    agent = ExpertAgent.for_env(env, Layer(64, lookahead=6, exploration=0.1), seed=0)
    meps.train(agent, env, steps=20_000, seed=0)
    agent.end_episode()
    agent.act(0)
    return agent


def plants(**ax):
    table = Path(__file__).parents[2] / "examples" / "houseplants.csv"
    return meps.plot.memory(meps.tables.fit(table, ignore="plant", seed=0).agent, **ax)


def terms(**ax):
    agent = value_agents.trained("CartPole-v1")
    return meps.plot.deliberation(agent, agent.explain([0, 0, 0.01, 0]), **ax)


DRAWINGS = {
    "memory": lambda **ax: meps.plot.memory(game()[0], **ax),
    "deliberation": lambda **ax: meps.plot.deliberation(
        game()[0], game()[0].explain((3, 4, 7)), **ax
    ),
    "h_values": lambda **ax: meps.plot.h_values(game()[0], **ax),
    "learning_curve": lambda **ax: meps.plot.learning_curve(game()[1], label="two bodies", **ax),
    "rules": lambda **ax: meps.plot.memory(value_agents.trained("Blackjack-v1"), **ax),
    "terms": terms,
    "table": plants,
    "centres": lambda **ax: meps.plot.centres(reader()[0], **ax),
    "transitions": lambda **ax: meps.plot.transitions(viewer(), **ax),
    "sequences": lambda **ax: meps.plot.sequences(reader()[0], **ax),
    "pictured_rules": lambda **ax: meps.plot.pictured_rules(*reader()[1:], **ax),
    "plan": lambda **ax: meps.plot.plan(planner(), **ax),
    "series": lambda **ax: meps.plot.series(Monitor().run(np.sin(np.arange(1500) / 9)), **ax),
}
LAYERED = {
    "memory": lambda **ax: meps.plot.memory(repairs()[0], **ax),
    "deliberation": lambda **ax: meps.plot.deliberation(*repairs(), **ax),
}


def assert_legible(figure, printed_width, monkeypatch):
    drawn, draw = {}, Text.draw

    def recording(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text():
            drawn[text] = text.get_window_extent().padded(-0.5)

    figure.draw_without_rendering()
    with monkeypatch.context() as patch:
        patch.setattr(Text, "draw", recording)
        figure.draw_without_rendering()
    assert min(t.get_fontsize() for t in drawn) * printed_width / figure.get_figwidth() >= 6
    assert not [
        pair for pair in itertools.combinations(drawn, 2) if drawn[pair[0]].overlaps(drawn[pair[1]])
    ]
    inside = figure.bbox.contains
    assert not [t for t, box in drawn.items() if not (inside(*box.min) and inside(*box.max))]


@pytest.mark.parametrize("name", DRAWINGS)
def test_a_drawing_fits_one_column(name, monkeypatch):
    own = Figure((COLUMN, COLUMN), layout="constrained").subplots()
    for ax in DRAWINGS[name](), DRAWINGS[name](ax=own):
        assert_legible(ax.figure, COLUMN, monkeypatch)


@pytest.mark.parametrize("name", LAYERED)
def test_a_hidden_layer_fits_two_columns(name, monkeypatch):
    own = Figure((DOUBLE_COLUMN, 3), layout="constrained").subplots()
    for ax in LAYERED[name](), LAYERED[name](ax=own):
        assert_legible(ax.figure, DOUBLE_COLUMN, monkeypatch)


@pytest.mark.parametrize("name", ["invasion", "maintenance", "experts-track", "thought-xor"])
def test_an_experiment_s_figure_fits_one_column(name, monkeypatch):
    experiment = meps.experiments.find(name)[name]
    curves = dict.fromkeys(experiment.metrics, np.geomspace([1, 2], [300, 400], 10).T)
    outcome = Outcome(x=np.arange(1, 11) * 20_000, curves=curves)
    figure = files._figure(experiment, dict.fromkeys(experiment.variants, outcome))
    assert_legible(figure, COLUMN, monkeypatch)


def test_a_table_s_junctions_are_called_h_values():
    assert "h" in {text.get_text() for text in plants(top=2).texts}
