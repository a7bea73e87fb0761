"""Files of every released version must keep opening. Never write the fixtures again."""

import importlib.metadata
import itertools
import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import meps
from meps.experts import Perception
from meps.thought import Scratchpad, ThoughtMDP
from random_memories import clips_of, is_allowed
from stages import Clinic, Lamp, Stage, shuffled_clinic

FIXTURES = Path(__file__).with_name("version-1")
EXPECTED = json.loads((FIXTURES / "expected.json").read_text(encoding="utf-8"))
QUANTUM = json.loads((FIXTURES / "expected-quantum.json").read_text(encoding="utf-8"))
LATER_QUANTUM = json.loads((FIXTURES / "expected-quantum-2.json").read_text(encoding="utf-8"))
EXPERTS = json.loads((FIXTURES / "expected-experts.json").read_text(encoding="utf-8"))
THOUGHT = json.loads((FIXTURES / "expected-thought.json").read_text(encoding="utf-8"))
VALUE = json.loads((FIXTURES / "expected-value.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", EXPECTED)
def test_a_fixture_carries_on_as_its_agent_did(name):
    agent, expected = meps.load(FIXTURES / name), EXPECTED[name]
    # This reward finds the stored glow and baselines.
    agent.learn(0.5)
    for shown, path in zip(expected["observations"], expected["paths"], strict=True):
        agent.act(shown)
        assert [[sorted(side) for side in step] for step in agent.last_path] == path
        agent.learn(0.25)
    rules = {str([rule["tail"], rule["head"]]): rule for rule in agent.rules(top=None).to_dicts()}
    for stored in expected["rules"]:
        rule = rules[str([stored["tail"], stored["head"]])]
        assert {key: rule[key] for key in stored} == {**stored, "h": pytest.approx(stored["h"])}


def test_an_edited_fixture_keeps_its_edits_now_and_in_its_leaves():
    agent = meps.load(FIXTURES / "edited.meps")
    assert [[edit.kind for edit in each.edits] for each in (*agent.history, agent)] == [
        ["pinned"],
        ["pinned"],
        ["pinned", "forbidden", "set"],
        ["pinned", "forbidden", "set"],
    ]
    assert agent.edits.pruning[:2] == (8, 8)
    assert list(agent.rules(top=None).excited_by) == ["allergy"]
    assert agent.step_probabilities({"cough"}) == {frozenset({"cold"}): 1.0}
    agent.learn(1.0)
    assert agent.h("cold", "rest") == 4.0


@pytest.mark.parametrize("name", [name for name in EXPECTED if "leaves" in EXPECTED[name]])
def test_a_fixture_s_history_is_whole(name):
    history = meps.load(FIXTURES / name).history
    found = zip(history.steps, history.rewards, history, EXPECTED[name]["leaves"], strict=True)
    for step, reward, leaf, expected in found:
        h = sum(rule.h for rule in leaf.rules(top=None))
        stored = [np.nan if each is None else each for each in expected]
        assert [step, reward, leaf.policy.beta, h] == pytest.approx(stored, nan_ok=True)


def test_a_value_agent_s_fixture_has_its_values_its_history_and_its_steps():
    agent = meps.load(FIXTURES / "value.meps")
    for each, expected in zip([*agent.history, agent], VALUE["values"], strict=True):
        assert list(each.values(VALUE["observation"]).values()) == pytest.approx(expected)
    assert [agent.learned_steps, len(agent.seen_observations(1000))] == VALUE["steps"]
    # This reward finds the stored open episode.
    agent.learn(1.0)
    agent.end_episode()
    assert [agent.learned_steps - 1, len(agent.seen_observations(1000))] > VALUE["steps"]


def test_a_rule_agent_s_fixture_has_its_rules_and_its_rounds():
    agent = meps.load(FIXTURES / "rules.meps")
    expected = json.loads((FIXTURES / "expected-rules.json").read_text(encoding="utf-8"))
    for each, stored in zip([*agent.history, agent], expected["probabilities"], strict=True):
        assert list(each.action_probabilities(expected["case"]).values()) == pytest.approx(stored)
    assert agent.rules(top=5).to_dicts() == expected["rules"]
    assert agent.assessment.confusion.sum() == 40


@pytest.mark.parametrize("name", QUANTUM)
def test_a_quantum_fixture_carries_on_as_its_agent_did(name):
    agent, expected = meps.load(FIXTURES / name), QUANTUM[name]
    agent.learn(0.5)
    for action in expected["actions"]:
        assert agent.act((0, 1, 1)) == action
        agent.learn(action - 0.75)
    found = [agent.action_probabilities((0, 1, 1))[1], agent.shots]
    assert found == pytest.approx([expected["probability"], expected["shots"]])


@pytest.mark.parametrize("name", LATER_QUANTUM)
def test_a_quantum_fixture_goes_on_with_its_open_episode(name):
    """Each was saved after the first action in a lock of two dials."""
    agent, expected = meps.load(FIXTURES / name), LATER_QUANTUM[name]
    assert agent.options == expected["options"]
    assert list(agent.spending()) == pytest.approx(expected["spending"])
    agent.learn(0.0)
    assert agent.act(1) == expected["action"]
    agent.learn(expected["reward"])
    agent.end_episode()
    assert agent.action_probabilities(0)[1] == pytest.approx(expected["probability"])


def test_a_hierarchy_s_fixture_carries_on_as_it_did():
    model, expected = meps.load(FIXTURES / "hierarchy.meps"), EXPERTS["hierarchy.meps"]
    trace = model.run(expected["stream"])
    assert [each.tolist() for each in trace.winners] == expected["winners"]
    assert model.predict() == pytest.approx(np.array(expected["prediction"]), abs=1e-6)


def test_an_expert_agent_s_fixture_carries_on_as_it_did():
    agent, expected = meps.load(FIXTURES / "experts.meps"), EXPERTS["experts.meps"]
    for shown, action in zip(expected["observations"], expected["actions"], strict=True):
        assert agent.act(shown) == action
        agent.learn(action - 1.0)
    assert str(agent.explain(2)) == expected["plan"]


@pytest.mark.parametrize("name", THOUGHT)
def test_a_thinking_fixture_carries_on_as_its_agent_did(name):
    agent, expected = meps.load(FIXTURES / name), THOUGHT[name]
    for shown, action in zip(expected["observations"], expected["actions"], strict=True):
        assert agent.act(shown) == action
        agent.learn(action / 4)
        agent.end_episode()
    assert str(agent.explain(expected["observations"][0])) == expected["explanation"]


@pytest.mark.parametrize(("name", "clip"), [("positional", "fever=high"), ("named", "fever=none")])
def test_a_fixture_pairs_labels_as_it_did_in_training(name, clip, tmp_path):
    meps.load(FIXTURES / f"{name}.meps").save(tmp_path / "again.meps")
    agent = meps.load(tmp_path / "again.meps")
    assert clip in agent.explain({"fever": 0, "ward": 0}).percept
    assert agent.learning == (name == "positional")
    assert meps.train(agent, shuffled_clinic(), steps=100, seed=0).rewards.min() == 1


def test_a_fixture_rebuilds_its_wrappers():
    agent = meps.load(FIXTURES / "wrapped.meps")
    env = ThoughtMDP.for_agent(agent, Perception.for_agent(agent, gym.make("meps/XOR-v0")))
    agent.learning = False
    assert env.thought_space.seed == 7
    assert meps.train(agent, env, episodes=200, seed=0).returns.mean() > 0.95


def test_a_fixture_keeps_its_pad_and_the_flags_of_its_box():
    agent = meps.load(FIXTURES / "unbounded.meps")
    shown = agent.env_spaces[0]["obs"]
    assert not shown.is_bounded("above")
    pad = ThoughtMDP.for_agent(agent, Stage(shown)).thought_space
    assert pad.states.labels == ("{}", "{obs0=[-inf, 2)}", "{obs0=[2, inf)}")


def test_a_fixture_without_its_thought_space_trains_on_one():
    agent = meps.load(FIXTURES / "scratchpad.meps")
    game = gym.make("meps/InvasionGame-v0", values=2, distractors=0)
    with pytest.raises(ValueError, match="holds no ThoughtMDP"):
        ThoughtMDP.for_agent(agent, game)
    meps.train(agent, ThoughtMDP(game, Scratchpad(game)), steps=20, use_mask=True)
    assert isinstance(ThoughtMDP.for_agent(agent, game).thought_space, Scratchpad)


def in_documented_order(groups):
    clips = [clip for group in groups for clip in clips_of(group)]
    sets = (each for size in (1, 2, 3) for each in itertools.combinations(clips, size))

    def key(chosen):
        shares = [[i for i, clip in enumerate(clips_of(g)) if clip in chosen] for g in groups]
        return len(chosen), [(len(share), share[::-1]) for share in reversed(shares)]

    return sorted((frozenset(s) for s in sets if is_allowed(frozenset(s), groups)), key=key)


def test_numpy_alone_reads_the_h_values_as_documented(tmp_path):
    percepts = [meps.OneOf("a", range(3)), meps.SomeOf("b", range(4), cutoff=2), "c"]
    actions = [meps.SomeOf("x", range(3))]
    memory = meps.Memory([percepts, actions], io=list(itertools.product((1, 2, 3), repeat=2)))
    agent = meps.Agent(memory, policy=meps.Softmax(0.0), forgetting=0.01, seed=0)
    tails, heads = in_documented_order(percepts), in_documented_order(actions)
    for tail in tails * 3:
        agent.act(tail)
        agent.learn(1.0)
    agent.save(tmp_path / "a.meps")

    with np.load(tmp_path / "a.meps") as file:
        learned = json.loads(file["state.json"])["learned"]
        get = {key: file[v["$array"]] for key, v in learned.items() if isinstance(v, dict)}
    rows = np.repeat(np.arange(len(get["tails"])), get["sizes"].astype(int))
    h = 1 + (get["h"] - 1) * 0.99 ** (learned["updates"] - get["stamps"][rows])
    edges = zip(get["tails"][rows], get["heads"], strict=True)
    assert len(h) > 50
    assert h == pytest.approx([agent.h(tails[tail], heads[head]) for tail, head in edges])


def test_another_family_uses_the_container(tmp_path, monkeypatch):
    entry = importlib.metadata.EntryPoint("other", "types:MappingProxyType", "meps.loaders")
    installed = importlib.metadata.EntryPoints([entry])
    monkeypatch.setattr(importlib.metadata, "entry_points", installed.select)
    state = {"levels": [{"weights": np.arange(6, dtype=">f4").reshape(2, 3).T}], "n": np.int8(3)}
    meps.storage.write(tmp_path / "a.meps", "other", state)
    np.testing.assert_equal(dict(meps.load(tmp_path / "a.meps")), state)
    with pytest.raises(TypeError, match="cannot save"):
        meps.storage.write(tmp_path / "a.meps", "other", {"code": print})


def test_a_short_policy_s_fixture_has_its_rules_and_its_edit():
    short = meps.load(FIXTURES / "short.meps")
    assert [sorted(rule.tail | rule.head) for rule in short.rules()] == [
        ["action=icu", "fever>=39.5", "skin!=green"],
        ["action=ward", "pain=[4, 7]"],
        ["action=ward", "skin=blue"],
        ["action=home"],
    ]
    assert [short.act({"fever": 36, "pain": pain, "skin": 0}) for pain in (1, 5, 9)] == [0, 1, 2]
    assert short.comparison.episodes == 2


def test_a_fixture_with_clips_at_first_sight_knows_its_words_and_takes_more():
    agent = meps.load(FIXTURES / "first-sight.meps")
    agent.act("blue")
    assert agent.memory.clips[1:4] == ("obs=red", "obs=grün", "obs=blue")
    assert agent.h({"obs=grün"}, {"action=1"}) == 2.5


def test_a_fixture_perceives_its_frames():
    agent = meps.load(FIXTURES / "pixels.meps")
    assert meps.evaluate(agent, Perception.for_agent(agent, Lamp()), episodes=20, seed=0).mean == 1


def test_an_edited_value_agent_s_fixture_keeps_to_its_edits():
    agent = meps.load(FIXTURES / "value-edited.meps")
    assert [edit.kind for edit in agent.edits] == ["pinned", "forbidden"]
    assert agent.trained_in == (None, True)
    meps.train(agent, Clinic(), steps=50, seed=0)
    assert agent.action_probabilities({"fever": "none", "ward": 0}) == {2: 1}
    assert 2 not in agent.action_probabilities({"fever": "high", "ward": 0})


def test_a_fixture_knows_its_environment_and_its_continuous_actions():
    agent = meps.load(FIXTURES / "value-torque.meps")
    assert agent.trained_in == ("Pendulum-v1", False)
    expected = {(-2.0,): -56.695965, (0.0,): -57.782898, (2.0,): -52.631557}
    assert agent.values([1, 0, 0]) == pytest.approx(expected)


def test_a_fixture_keeps_its_table_of_thoughts():
    agent = meps.load(FIXTURES / "thought-table.meps")
    env = ThoughtMDP.for_agent(agent, gym.make("meps/XOR-v0"))
    assert env.thought_space.states.labels == ("calm", "alert")
    meps.train(agent, env, steps=20, use_mask=True)
