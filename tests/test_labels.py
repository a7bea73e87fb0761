"""What the product prints is accepted back."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete

import garage
import meps
from meps._encoding.choices import Choices
from stages import Stage

SHOWN = Dict(fever=meps.Labelled(["none", "high"]), pulse=Box(0, 1, ()), ward=Discrete(3, start=1))
CARE = meps.Labelled(["home", "ward, closely watched", "surgery"])
PLAIN = {"fever": 1, "pulse": 0.7, "ward": 2}


@pytest.fixture(scope="module")
def nurse():
    """Its memory lists the labels in another order than the spaces do."""
    env = Stage(SHOWN, None, CARE)
    layers = [
        [
            meps.OneOf("fever", ["high", "none"]),
            meps.OneOf("pulse", ["slow", "fast"]),
            meps.OneOf("ward", range(1, 4)),
        ],
        [meps.OneOf("care", CARE.labels[1:] + CARE.labels[:1])],
    ]
    return meps.Agent(meps.Memory(layers, io=[(1, 1)]), coupling=meps.Coupling(env, bins=2))


@pytest.mark.parametrize(
    "observation",
    [
        {"fever": "high", "pulse": 0.7, "ward": 2},
        {"fever": "fever=high", "pulse": "fast", "ward": "2"},
        ["ward=2", "fever=high", "pulse=fast"],
        "fever=high, pulse=fast, ward=2",
        "fever=high + pulse=fast + ward=2",
    ],
)
def test_observations(nurse, observation):
    assert nurse.explain(observation) == nurse.explain(PLAIN)
    assert nurse.copy(seed=1).act(observation) == nurse.copy(seed=1).act(PLAIN)


@pytest.mark.parametrize("number", range(3))
def test_actions_and_masks(nurse, number):
    label = CARE.labels[number]
    for name in (label, f"care={label}"):
        assert nurse.explain(PLAIN, action=name) == nurse.explain(PLAIN, action=number)
        for mask in (name, {name}, [name], np.array([name]), np.eye(3, dtype=np.int8)[number]):
            assert nurse.action_probabilities(PLAIN, mask=mask) == pytest.approx({number: 1})
    choices = Choices(CARE)
    assert choices.number(f"action={label}") == choices.allowed({label}).argmax() == number


def test_bits_bins_and_parts():
    agent = garage.mechanic()
    why = agent.explain(garage.CARS[1][1])
    assert agent.explain(str(why).splitlines()[0].removeprefix("Percept: ")) == why
    acted = Dict(door=meps.Labelled(["left", "right"]), pace=meps.Labelled(["walk", "run"]))
    agent = meps.Agent.for_env(Stage(Box(0, 1, (2,)), None, acted), bins=3)
    why = agent.explain([0.1, 0.9], action={"door": "right", "pace": 0}, mask={"right"})
    assert why.action == {"action.door=right", "action.pace=walk"}
    assert why.probability == 0.5
    assert agent.explain(", ".join(sorted(why.percept))).percept == why.percept


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"observation": {**PLAIN, "fever": "hihg"}}, "Did you mean 'high'"),
        ({"observation": {**PLAIN, "fever": "high", "ward": 9}}, "ward is 9"),
        ({"observation": "fever=high, ward=2"}, "no value of pulse"),
        ({"observation": ["fever=high", "fever=none"]}, "two values of fever"),
        ({"observation": PLAIN, "mask": {"hom"}}, "Did you mean 'home'"),
        ({"observation": PLAIN, "mask": set()}, "allows no action"),
        ({"observation": PLAIN, "action": "surgry"}, "Did you mean 'surgery'"),
    ],
)
def test_a_wrong_label_is_named(nurse, arguments, message):
    with pytest.raises(ValueError, match=message):
        nurse.explain(**arguments)


def test_a_label_of_two_parts_needs_its_part():
    agent = meps.Agent.for_env(Stage(Discrete(2), None, gym.spaces.MultiDiscrete([2, 2])))
    with pytest.raises(ValueError, match="write it as NAME=VALUE"):
        agent.act(0, mask={"1"})
