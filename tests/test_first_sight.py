"""Memories that make their clips at first sight."""

import copy
import json
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, Text

import meps
import meps_quantum
from meps._encoding.spaces import carrier
from meps.experiments.colours import COLOURS, NeverEndingColours

WORDS = carrier(Text(9), Discrete(2))


def seen(agent):
    return [clip for clip in agent.memory.clips if not clip.startswith("action")]


def live(agent, observations, rewards):
    actions = []
    for observation, reward in zip(observations, rewards, strict=True):
        actions.append(agent.act(observation))
        agent.learn(reward * actions[-1])
    return actions


@pytest.mark.parametrize("io", [None, [(1, 1), (2, 1)]])
def test_it_lives_as_an_agent_that_knew_the_values_in_advance(io):
    rng = np.random.default_rng(0)
    views, words = rng.integers(0, 255, (4, 7, 7, 3), np.uint8), ["", "a=b", "(new)", "x + y"]
    counts, rows = [-(2**62), 0, 7, 2**53 + 1], rng.integers(4, size=(300, 3))
    space = Dict(
        a=Box(0, 255, (7, 7, 3), np.uint8), b=Text(9), c=Box(-np.inf, np.inf, (), np.int64)
    )
    options = {"io": io, "glow_damping": 0.3, "forgetting": 0.01, "seed": 0}
    opened = meps.Agent.for_env(carrier(space, Discrete(3)), **options)
    closed = meps.Agent.for_env(carrier(gym.spaces.MultiDiscrete([4] * 3), Discrete(3)), **options)
    shown = [{"a": views[a], "b": words[b], "c": counts[c]} for a, b, c in rows]
    rewards = rng.normal(size=300).tolist()
    assert live(opened, shown, rewards) == live(closed, rows, rewards)
    assert opened.action_probabilities(shown[0]) == closed.action_probabilities(rows[0])
    assert f"c={2**53 + 1}" in seen(opened)


def test_questions_and_a_frozen_agent_make_no_clip_and_copies_grow_apart(tmp_path):
    agent = meps.Agent.for_env(WORDS, max_values=3, seed=0)
    live(agent, ["red", "green"] * 20, [1, -1] * 20)
    assert agent.explain("blue").percept == {"obs=(new)"}
    assert agent.action_probabilities("blue") == {0: 0.5, 1: 0.5}
    assert agent.action_probabilities({"obs=red"}) == agent.action_probabilities("red")
    assert agent.counterfactual("red", action=0).observation == {"obs=green"}
    agent.save(tmp_path / "a.meps")
    twins = [meps.load(tmp_path / "a.meps"), agent.copy(), pickle.loads(pickle.dumps(agent))]
    twins += [copy.deepcopy(agent)]
    for number, twin in enumerate(twins):
        assert twin.rules() == agent.rules()
        twin.act(str(number))
        assert seen(twin) == ["obs=(new)", "obs=red", "obs=green", f"obs={number}"]
        with pytest.raises(ValueError, match=r"obs has had 3 different values.* larger max_values"):
            twin.act("one more")
        twin.learning = False
        twin.act("one more")
    assert seen(agent) == ["obs=(new)", "obs=red", "obs=green"]


def test_it_is_drawn_reported_exported_taught_and_edited(tmp_path, meps_command):
    env = NeverEndingColours()
    agent = meps.Agent.for_env(env, io=[(1, 1)], seed=0)
    meps.train(agent, env, steps=50, seed=0, history=True)
    agent.teach([({"arrow": 0, "colour": "<b>"}, 1)])
    agent.pin({"colour=<b>"}, {"action=right"}, 500.0)
    assert agent.action_probabilities({"arrow": 0, "colour": "<b>"})[1] > 0.99
    assert agent.history.at(10).rules()
    assert not any("unused" in text.get_text() for text in meps.plot.memory(agent).texts)
    agent.save("a.meps")
    for command in ("report", "export", "rules", "policy"):
        status, out, errors = meps_command(command, "a.meps")
        assert (status, errors) == (0, "")
        assert "unused" not in out
    assert "unused" not in (tmp_path / "a.html").read_text("utf-8")
    assert len(json.loads((tmp_path / "a.json").read_text("utf-8"))["nodes"]) < 60
    assert "colour=<b> ->" in meps_command("explain", "a.meps", "arrow=left", "colour=<b>")[1]


def test_a_memory_of_one_s_own():
    layers = [[meps.OneOf("word", meps.FirstSight(9))], ["x", "y"], [meps.OneOf("a", range(2))]]
    memory = meps.Memory(layers, io=[(1, 1)])
    agent = meps.Agent(memory, coupling=meps.Coupling(WORDS, first_sight=True), seed=0)
    live(agent, ["red"] * 50, [1] * 50)
    assert agent.action_probabilities("red")[1] > 0.9
    assert "word=red" not in memory.clips
    for call, message in [
        (lambda: meps.Agent(memory), "first_sight=True"),
        (
            lambda: meps.Agent(memory, coupling=meps.Coupling(carrier(Discrete(10), Discrete(2)))),
            "open",
        ),
        (lambda: agent.act(3), "give text"),
        (agent.pruned, "cannot be pruned"),
        (
            lambda: meps.Agent.for_env(gym.make("FrozenLake-v1"), max_values=5),
            "no part that needs it",
        ),
        (lambda: meps_quantum.HamiltonianAgent.from_agent(agent).act("red"), "first sight"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            call()


def test_only_the_few_body_agent_learns_the_never_ending_colours():
    classic, few = (COLOURS.run(each, size=5, seed=11, threads=1) for each in COLOURS.variants)
    assert classic.comparisons[0].mean == pytest.approx(0.5, abs=0.08)
    assert few.comparisons[0].values.min() > 0.95


def test_classic_ps_takes_a_small_box_whole_and_its_policy_is_counted_in_text():
    agent = meps.Agent.for_env(carrier(Box(0, 255, (8,), np.uint8), Discrete(2)))
    for number in range(256):
        agent.act([number] * 8)
    assert seen(agent)[2] == "obs=(1, 1, 1, 1, 1, 1, 1, 1)"

    env = gym.wrappers.TransformObservation(gym.make("meps/PlainInvasionGame-v0"), str, Text(1))
    meps.train(agent := meps.Agent.for_env(env, seed=0), env, steps=100, seed=0)
    assert sum(line.share for line in meps.policy_table(agent, env, seed=0)) == pytest.approx(1)


@pytest.mark.parametrize("is_dict", [True, False])
def test_labels_are_accepted_beside_text(is_dict):
    parts = {"arrow": meps.Labelled(["left", "right"], start=3), "colour": gym.spaces.Text(9)}
    env = gym.Env()
    env.observation_space = gym.spaces.Dict(parts) if is_dict else gym.spaces.Tuple(parts.values())
    env.action_space = gym.spaces.Discrete(2)
    agent = meps.Agent.for_env(env, io=[(1, 1)], seed=0)

    def seen(arrow):
        return {"arrow": arrow, "colour": "left"} if is_dict else (arrow, "left")

    agent.act(seen("right"))
    assert agent.explain(seen("right")).percept == agent.explain(seen(4)).percept
    assert {clip.partition("=")[2] for clip in agent.explain(seen(4)).percept} == {"left", "right"}
    with pytest.raises(ValueError, match="rihgt"):
        agent.act(seen("rihgt"))
