import tomllib

import numpy as np
import pytest
from gymnasium.spaces import MultiDiscrete

import fuzzers
import meps
from fuzzing import agents, sweeps
from meps.experts import ExpertAgent, Layer, Perception
from meps.storage import FormatError, container
from meps.sweeps import grid, plan
from stages import Lamp, Stage


@pytest.mark.parametrize("path", agents.SAVED, ids=lambda path: path.stem)
def test_sealed_nonsense_is_refused_or_harmless(path, tmp_path):
    accepted = [fuzzers.trial(fuzzers.saved_agent, seed, tmp_path, path) for seed in range(30)]
    assert sum(accepted) < 20


@pytest.mark.parametrize("fuzzer", fuzzers.FUZZERS[1:])
def test_a_spoilt_file_is_refused_or_harmless(fuzzer, tmp_path):
    assert {fuzzers.trial(fuzzer, seed, tmp_path) for seed in range(40)} == {True, False}


@pytest.mark.parametrize("text", sweeps.SWEEPS, ids=range(len(sweeps.SWEEPS)))
def test_the_sweeps_are_sound_before_they_are_spoilt(text):
    plan.plan(grid.read(tomllib.loads(text.decode())))


def spoilt(name, spoil, folder):
    kind, state = container.read(agents.SAMPLES / f"{name}.meps")
    spoil(state)
    meps.storage.write(folder / "a.meps", kind, state)
    return folder / "a.meps"


def key_of_no_dict(state):
    state["observation_space"]["keys"][0] = 0.5


def values_that_overflow(state):
    state["observation_space"]["parts"][0]["start"] = np.array([2**63 - 1, 0])


def huge_last_action(state):
    state["acted"] = np.full_like(state["acted"], -1e300)


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("linear", key_of_no_dict, "the key 0.5"),
        ("linear", values_that_overflow, "do not fit into int64"),
        ("experts", huge_last_action, "the latest step"),
    ],
)
def test_what_would_fail_later_is_refused_on_loading(name, spoil, message, tmp_path):
    with pytest.raises(FormatError, match=message):
        meps.load(spoilt(name, spoil, tmp_path))


@pytest.mark.parametrize("name", ["value", "rules"])
def test_a_damaged_leaf_is_named_when_it_is_used(name, tmp_path):
    agent = meps.load(spoilt(name, lambda s: s["history"]["memories"][0].pop("bodies"), tmp_path))
    with pytest.raises(FormatError, match="leaf 0 of the agent's history was damaged in its file"):
        agent.history[0]


def test_a_damaged_hierarchy_is_named_when_it_is_used(tmp_path):
    def spoil(state):
        state["sources"][0]["state"]["hierarchy"]["learned"]["counts"] = "x"

    agent = meps.load(spoilt("pixels", spoil, tmp_path))
    with pytest.raises(FormatError, match="perceives with was damaged in its file"):
        Perception.for_agent(agent, Lamp())


def test_experts_name_a_ragged_observation():
    agent = ExpertAgent.for_env(Stage(MultiDiscrete([2, 2])), layers=[Layer(4)])
    with pytest.raises(ValueError, match="which is not in MultiDiscrete"):
        agent.act([[0], [0, 1]])


def test_an_integer_beyond_all_floats_is_named_among_labels():
    with pytest.raises(ValueError, match="give a number that fits a float"):
        agents.sample(agents.SAMPLES / "short.meps").act(
            {"fever": 10**400, "pain": 1, "skin": "blue"}
        )
