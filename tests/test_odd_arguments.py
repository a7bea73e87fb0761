"""Whatever Python passes in, the answer is a result or a clear error, and the agent stays sound."""

import contextlib
import math

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import meps
from meps.experiments import technician

atoms = st.sampled_from(
    [
        *(None, True, 0, 1, 2, 3, -1, 2**31, 2**63, -(2**63), 10**400, 1j),
        *(0.5, 1.0, 1e100, -1e100, 5e-324, math.inf, math.nan),
        *("", "a", "b", "x", "{}", "\ud800", b"a", "free", "standard", "all", object, len),
        *(
            np.int8(1),
            np.uint64(2**64 - 1),
            np.array(1),
            np.zeros(0),
            np.ones((2, 2)),
            np.ones(3, int),
        ),
        *(np.array(["a"]), range(3), frozenset("ab"), meps.OneOf("g", range(2)), meps.Average()),
    ]
)
anything = st.recursive(
    atoms,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.tuples(inner, inner)
        | st.dictionaries(st.sampled_from(["a", ("a", "x"), 0]), inner, max_size=2)
    ),
    max_leaves=6,
)
GAME, SHOP, POLE = map(
    gym.make, ["meps/InvasionGame-v0", "meps/ComputerMaintenance-v0", "CartPole-v1"]
)
MEMORY = meps.Memory([["a", "b"], ["m"], ["x", "y"]])
CALLS = {
    meps.Memory: {"layers": [["a"], ["x"]], "io": None, "walk": "free", "exclusive": False},
    meps.Memory.from_edges: {"edges": [("a", "x")], "actions": "x", "layers": None, "walk": "free"},
    meps.Memory.unrestricted: {"clips": ["a", "x"], "actions": "x", "couple_out": "first"},
    meps.SomeOf: {"name": "g", "values": [1], "cutoff": 1, "required": False},
    meps.Softmax: {"beta": 1},
    meps.Agent: {
        **dict.fromkeys(["coupling", "update", "initial_h", "seed"]),
        **{"memory": MEMORY, "forgetting": 0, "glow_damping": 1, "walk_limit": 9},
    },
    meps.Agent.for_env: {"env": POLE, "io": None, "bins": 1, "action_bins": None},
    meps.Coupling: {"env": GAME, "percepts": None, "actions": None},
    meps.envs.ComputerMaintenance: {"scenarios": None, "a_max": 1},
    meps.envs.InvasionGame: {"values": 2, "distractors": 1, "doors": 2},
}


@contextlib.contextmanager
def clear_errors():
    try:
        yield
    except (ValueError, TypeError) as error:
        message = str(error)
        assert "incompatible" not in message, "pybind11 spoke, not meps"
        assert ";" in message or ". " in message, "no mend is offered"


@pytest.mark.parametrize("function", CALLS, ids=lambda function: function.__qualname__)
@settings(max_examples=250)
@given(st.data())
def test_constructors(function, data):
    arguments = dict(CALLS[function])
    arguments[data.draw(st.sampled_from(sorted(arguments)))] = data.draw(anything)
    with clear_errors():
        function(**arguments)


@pytest.mark.parametrize(
    ("agent", "observation"),
    [
        (meps.Agent(MEMORY, glow_damping=0.1), "a"),
        (meps.Agent.for_env(GAME, io=[(2, 1)], update=meps.Baseline(), forgetting=0.1), (1, 2, 3)),
        (meps.Agent.for_env(POLE, bins=1, policy=meps.Proportional()), (0, 0, 0, 0)),
        (technician(SHOP, 1), [1] + [0] * 7),
    ],
    ids=["names", "integers", "bins", "bits"],
)
@settings(max_examples=200)
@given(value=anything)
def test_methods(agent, observation, value):
    agent = agent.copy(seed=0)
    for call in [
        lambda: agent.act(value),
        lambda: agent.act(observation, mask=value),
        lambda: agent.learn(value),
        lambda: agent.h(value, value),
        lambda: agent.step_probabilities(value),
        lambda: agent.copy(seed=value),
    ]:
        agent.act(observation)
        with clear_errors():
            call()
    assert sum(agent.step_probabilities(observation).values()) == pytest.approx(1)
