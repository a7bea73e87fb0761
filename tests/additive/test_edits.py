"""Setting h-values, and forbidding and pinning rules, in additive agents."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import meps
from short_policies import Ward, cases, triage

PLANTS = Path(__file__).parents[2] / "examples" / "houseplants.csv"


class Watch(gym.Wrapper):
    def __init__(self, env):
        super().__init__(env)
        self.taken = set()

    def step(self, action):
        self.taken.add((self.unwrapped.s, action))
        return super().step(action)


def test_an_edit_outlasts_training_and_saving_and_the_agent_learns_around_it(tmp_path):
    env = gym.make("CliffWalking-v1")
    agent = meps.ValueAgent.for_env(env, seed=0)
    meps.train(agent, env, steps=50_000, seed=0)
    # The row beside the cliff.
    agent.forbid({"obs=[24, 34]"}, {"action=1"})
    agent.pin({"obs=36"}, "0")
    agent.save(tmp_path / "edited.meps")
    loaded, watched = meps.load(tmp_path / "edited.meps"), Watch(env)
    assert loaded.edits == agent.edits
    assert "forbidden" in str(loaded.rules())
    native, slow = (
        meps.train(a, e, steps=20_000, seed=1) for a, e in [(agent, env), (loaded, watched)]
    )
    assert np.array_equal(native.rewards, slow.rewards)
    assert not watched.taken & {*((s, 1) for s in range(24, 35)), (36, 1), (36, 2), (36, 3)}
    meps.train(agent, env, steps=200_000, seed=2)
    assert meps.evaluate(agent, env, episodes=1).mean == -15
    agent.release({"obs=[24, 34]"}, {"action=1"})
    assert 1 in agent.values(30)
    assert len(agent.edits) == 1


def test_an_h_value_is_set_and_training_goes_on_from_it():
    env = gym.make("MountainCar-v0")
    agent = meps.ValueAgent.for_env(env, seed=0)
    meps.train(agent, env, steps=3000, seed=0)
    observation = [-0.5, 0.0]
    before, tail = agent.values(observation), agent.explain(observation).terms[0].tail
    old = agent.h(tail, {"action=1"})
    agent.set_h(tail, {"action=1"}, 1024.0)
    assert agent.h(tail, "action=1") == 1024
    assert agent.values(observation) == pytest.approx(before | {1: before[1] - old + 1024})
    meps.train(agent, env, steps=40, seed=0)
    assert agent.values(observation)[1] > before[1] + 100


def test_edits_give_way_to_the_mask_and_a_later_pin_to_what_is_forbidden():
    short, case = triage(), {"fever": 36.0, "pain": 1, "skin": 3}
    short.pin({"skin=grey"}, "ward")
    short.pin({"fever<37", "pain<=2"}, "icu")
    assert [short.act(case), short.act(case, mask=[1, 1, 0]), short.act(case, mask=[1, 0, 0])] == [
        2,
        1,
        0,
    ]
    short.forbid([], "icu")
    assert short.act(case) == 1
    assert short.act(case, mask=[0, 0, 1]) == 2
    assert "Forbidden: always -> action=icu" in str(short.explain(case))


@pytest.mark.parametrize(
    ("clip", "holds"),
    [
        ("fever>38.5", lambda case: case["fever"] > 38.5),
        ("fever=[36, 37.5)", lambda case: 36 <= case["fever"] < 37.5),
        ("pain=3", lambda case: case["pain"] == 3),
        ("pain<=3", lambda case: case["pain"] <= 3),
        ("pain > 3", lambda case: case["pain"] > 3),
        ("pain=[2, 4]", lambda case: 2 <= case["pain"] <= 4),
        ("skin!=red", lambda case: case["skin"] != 0),
    ],
)
def test_any_clip_can_be_written(clip, holds):
    short = triage()
    short.pin({clip}, "icu")
    assert all(short.act(case) == (2 if holds(case) else Ward.right(case)) for case in cases(200))


@pytest.mark.parametrize(
    ("call", "tail", "head", "message"),
    [
        ("pin", "fevr>=3", "icu", "no clip of this agent. Did you mean 'fever="),
        ("pin", "skin=rad", "icu", "Did you mean 'skin=red'"),
        ("pin", "fever>=hot", "icu", "give finite numbers"),
        ("pin", "pain>10", "icu", "holds for no observation"),
        ("forbid", "pain=3", "morgue", "unknown"),
        ("forbid", "pain=3", [], "which every action has"),
        ("release", "pain=3", "icu", "neither forbidden nor pinned"),
    ],
)
def test_a_bad_edit_changes_nothing(call, tail, head, message):
    short = triage()
    with pytest.raises(ValueError, match=message):
        getattr(short, call)(tail, head)
    assert not short.edits


def test_a_table_s_predictions_keep_to_an_edit():
    agent = meps.tables.fit(PLANTS, target="diagnosis", ignore=["plant"], max_rules=5).agent
    case = {"soil": "wet", "sun_hours": 2}
    row = np.array([agent.env_spaces[0].encode(case)], np.int32)
    assert agent.classes[agent.likeliest_actions(row)[0][0]] == "overwatered"
    agent.forbid({"sun_hours<3.8"}, "overwatered")
    assert agent.classes[agent.likeliest_actions(row)[0][0]] == "too dark"
    assert 1 not in agent.action_probabilities(case)


@pytest.mark.parametrize("text", ["fever>=39.5 + skin!=green", "if fever>=39.5 and skin!=green"])
def test_a_tail_may_be_given_as_it_is_printed(text):
    short = triage()
    assert short.h(text, "icu") == short.rules()[0].h
    short.forbid(text, "action=icu")
    assert short.edits[0].tail == short.rules()[0].tail
