import itertools
import math
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Text, Tuple

import meps
from frequencies import assert_drawn_from
from meps._encoding.spaces import fit


class Spaces(gym.Env):
    def __init__(self, observation_space=None, action_space=None):
        self.observation_space = Discrete(3) if observation_space is None else observation_space
        self.action_space = Discrete(2) if action_space is None else action_space


def agent_for(observations=None, actions=None, **options):
    return meps.Agent.for_env(Spaces(observations, actions), **options, seed=0)


def as_key(value):
    if isinstance(value, dict):
        value = tuple(value.values())
    if isinstance(value, np.ndarray):
        return tuple(value.ravel().tolist())
    return tuple(map(as_key, value)) if isinstance(value, tuple) else int(value)


SPACES = [
    (Discrete(3, start=-1), 3),
    (MultiDiscrete([2, 3], start=[5, -2]), 6),
    (MultiDiscrete([[2, 1], [2, 2]]), 8),
    (MultiBinary(3), 8),
    (MultiBinary([2, 2]), 16),
    (Tuple([Discrete(2), MultiBinary(2)]), 8),
    (Dict(b=Discrete(2, start=1), a=Tuple([Discrete(2), Discrete(3)])), 12),
]


@pytest.mark.parametrize(("space", "size"), SPACES, ids=str)
def test_every_observation_is_a_percept_of_its_own(space, size):
    space.seed(0)
    agent = agent_for(space)
    tails = {}
    for observation in (space.sample() for _ in range(300)):
        agent.act(observation)
        ((tail, _),) = agent.last_path
        assert tails.setdefault(as_key(observation), tail) == tail
    assert len(set(tails.values())) == size == agent.num_parameters / 2


@pytest.mark.parametrize(("space", "size"), SPACES, ids=str)
def test_actions_lie_in_their_space_and_follow_the_exact_probabilities(space, size):
    agent = agent_for(actions=space)
    assert agent.act(0) in space
    agent.learn(1.5)
    exact = agent.action_probabilities(0)
    assert len(exact) == size
    assert_drawn_from((as_key(agent.act(0)) for _ in range(3000)), exact)


@pytest.mark.parametrize(
    ("space", "mask"),
    [
        (Discrete(3, start=4), np.int8([1, 0, 1])),
        (MultiDiscrete([2, 3]), (np.int8([0, 1]), np.int8([1, 0, 1]))),
        (MultiBinary(3), np.int8([0, 1, 2])),
        (Tuple([Discrete(2), MultiBinary(2)]), (np.int8([1, 0]), np.int8([2, 2]))),
        (Tuple([Discrete(2), Discrete(3)]), (np.int8([1, 0]), None)),
        (Dict(a=Discrete(2), b=Discrete(3)), {"a": np.int8([1, 1]), "b": np.int8([0, 1, 1])}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_masks_mean_what_they_mean_in_gymnasium(space, mask):
    space.seed(0)
    allowed = {as_key(space.sample(mask=mask)) for _ in range(200)}
    agent = agent_for(actions=space)
    exact = agent.action_probabilities(0, mask=mask)
    assert exact == pytest.approx(dict.fromkeys(allowed, 1 / len(allowed)))
    assert_drawn_from((as_key(agent.act(0, mask=mask)) for _ in range(1000)), exact)


@pytest.mark.parametrize(
    "observation",
    [(1, 2), [1, 2], np.int64([1, 2]), np.uint8([1, 2]), (np.int32(1), 2), np.float32([1, 2])],
)
def test_an_observation_of_any_numeric_type(observation):
    agent = agent_for(MultiDiscrete([3, 3]))
    agent.act(observation)
    assert agent.last_path[0][0] == {"obs0=1", "obs1=2"}


@pytest.mark.parametrize(
    "observation", [1, np.int64(1), np.int8(1), np.array(1), np.array([1]), 1.0]
)
def test_a_discrete_observation_of_any_numeric_type(observation):
    agent = agent_for()
    agent.act(observation)
    assert agent.last_path[0][0] == {"obs=1"}


def test_bins_are_closed_below_and_the_outer_ones_are_open_ended():
    agent = agent_for(
        Box(np.float32([0, -np.inf]), np.float32([4, np.inf])), bins=[2, [-1, 0, 1, 2]]
    )
    for observation, tail in [
        ([1.9, -50], {"obs0=[-inf, 2)", "obs1=[-inf, 0)"}),
        ([2, 0], {"obs0=[2, inf)", "obs1=[0, 1)"}),
        ([9, 9], {"obs0=[2, inf)", "obs1=[1, inf)"}),
    ]:
        agent.act(observation)
        assert agent.last_path[0][0] == tail


def test_a_continuous_action_is_the_centre_of_a_bin():
    space = Box(-2, 2, (1,))
    agent = agent_for(actions=space, action_bins=4)
    assert agent.act(0) in space
    assert agent.action_probabilities(0) == {(x,): 0.25 for x in (-1.5, -0.5, 0.5, 1.5)}


def test_an_integer_box_reaches_each_of_its_values():
    agent = agent_for(actions=Box(-2, 2, (1,), np.int64), action_bins=5)
    assert agent.action_probabilities(0) == {(x,): 0.2 for x in range(-2, 3)}


def test_an_observation_may_hold_the_last_action():
    agent = agent_for(Dict(action=Discrete(2), fuel=Discrete(3)))
    agent.act({"action": 1, "fuel": 2})
    assert agent.last_path[0][0] == {"obs.action=1", "fuel=2"}


@pytest.mark.parametrize(
    ("space", "percepts", "observation"),
    [
        (Discrete(2), ["dry", "wet"], 1),
        (MultiBinary(2), ["dry", "wet"], [0, 1]),
        (Dict(wet=Discrete(2), windy=Discrete(2)), ["windy", "wet"], {"wet": 1, "windy": 0}),
        (Discrete(2), meps.OneOf("sky", ["dry", "wet"]), 1),
    ],
)
def test_a_listed_memory_can_be_coupled(space, percepts, observation):
    wet = "wet" if isinstance(percepts, list) else "sky=wet"
    actions = ["walk", "ride"]
    edges = {(wet, "walk"): 1.0, (wet, "ride"): 3.0}
    memory = meps.Memory.from_edges(edges, actions=actions, layers=[percepts, actions])
    agent = meps.Agent(memory, coupling=meps.Coupling(Spaces(space)), policy=meps.Proportional())
    assert agent.action_probabilities(observation) == {0: 0.25, 1: 0.75}


def test_a_restricted_memory_can_keep_the_coupling():
    whole = agent_for(Box(0, 1, (1,)), bins=2)
    memory = whole.memory.restrict(lambda tail, head: (tail, head) == next(whole.memory.edges()))
    agent = meps.Agent(memory, coupling=whole.coupling)
    assert [agent.action_probabilities([x]) for x in (0, 1)] == [{0: 1}, {0: 0.5, 1: 0.5}]


def test_with_io_only_the_set_bits_are_excited():
    agent = agent_for(MultiBinary(4), io=[(1, 1), (2, 1)])
    tails = set()
    for _ in range(200):
        agent.act([1, 0, 0, 1])
        tails.add(agent.last_path[0][0])
    assert tails == set(map(frozenset, [["obs=0"], ["obs=3"], ["obs=0", "obs=3"]]))


def test_an_observation_that_excites_no_tail_gets_a_uniform_action_and_teaches_nothing():
    agent = agent_for(MultiBinary(3), Discrete(3), io=[(2, 1)])
    agent.act([1, 1, 0])
    exact = agent.action_probabilities([1, 0, 0], mask=[1, 0, 1])
    assert exact == {0: 0.5, 2: 0.5}
    assert_drawn_from((agent.act([1, 0, 0], mask=[1, 0, 1]) for _ in range(1000)), exact)
    assert agent.last_path == ()
    agent.learn(1.0)
    assert {agent.h(*edge) for edge in agent.memory.edges()} == {1}


@pytest.mark.parametrize("values", [3, 40])
@pytest.mark.parametrize("io", [None, [(1, 1), (2, 1)], [(3, 1)]])
def test_the_tails_of_an_observation_are_those_of_its_clips(values, io):
    """Few percepts are tabled, and many have their tails computed."""
    space = MultiDiscrete([values, values + 1, values + 2], start=[1, 0, -1], seed=0)
    agent = agent_for(space, io=io)
    for observation in (space.sample() for _ in range(20)):
        clips = [f"obs{i}={value}" for i, value in enumerate(observation)]
        sizes = [size for size, _ in io or [(3, 1)]]
        expected = {frozenset(tail) for n in sizes for tail in itertools.combinations(clips, n)}
        taken = set()
        for _ in range(100):
            agent.act(observation)
            taken.add(agent.last_path[0][0])
        assert taken == expected


def deep_agent(space, **groups):
    layers = [
        meps.OneOf("see", range(3)),
        meps.OneOf("think", range(4)),
        meps.OneOf("do", range(2)),
    ]
    return meps.Agent(meps.Memory(layers), coupling=meps.Coupling(Spaces(None, space), **groups))


def test_hidden_groups_are_read_out_by_name():
    agent = deep_agent(Dict(do=Discrete(2), think=Discrete(4)))
    for _ in range(20):
        action = agent.act(1)
        heads = [head for _, head in agent.last_path]
        assert heads == [{f"think={action['think']}"}, {f"do={action['do']}"}]
    in_order = deep_agent(MultiDiscrete([4, 2]), actions=["think", "do"])
    assert in_order.action_probabilities(1) == dict.fromkeys(np.ndindex(4, 2), 1 / 8)


def test_a_mask_keeps_the_clips_of_a_some_of_group_off():
    memory = meps.Memory([meps.OneOf("see", range(3)), meps.SomeOf("do", range(3))])
    agent = meps.Agent(memory, coupling=meps.Coupling(Spaces(None, MultiBinary(3))))
    assert agent.action_probabilities(0, mask=[2, 0, 2]).keys() == {(1, 0, 0), (0, 0, 1), (1, 0, 1)}
    with pytest.raises(ValueError, match="fixes action1 at 1"):
        agent.act(0, mask=[2, 1, 2])


def test_a_pickled_agent_keeps_its_coupling():
    agent = agent_for(Box(0, 1, (2,)), MultiDiscrete([2, 2]), bins=3)
    agent.act([0.1, 0.9])
    agent.learn(2.0)
    restored = pickle.loads(pickle.dumps(agent))
    assert restored.action_probabilities([0.1, 0.9]) == agent.action_probabilities([0.1, 0.9])


def two_doors_at_once():
    memory = meps.Memory(
        [[meps.OneOf("x", range(9)), meps.OneOf("y", range(9))], meps.OneOf("door", range(50))],
        io=[(1, 1)],
        couple_out="all",
    )
    env = Spaces(MultiDiscrete([9, 9]), Discrete(50))
    return meps.Agent(memory, coupling=meps.Coupling(env), seed=0).act([0, 0])


GRID, UNIT = MultiDiscrete([3, 3]), Box(0, 1, (2,))
MISTAKES = [
    (lambda: agent_for().act(3), "obs is 3; give an integer from 0 to 2"),
    (lambda: agent_for().act(-1), "obs is -1"),
    (lambda: agent_for().act(10**30), "10{30} is not in the space"),
    (lambda: agent_for().act(0.5), "obs is 0.5"),
    (lambda: agent_for().act(math.nan), "obs is nan"),
    (lambda: agent_for().act("one"), "obs is 'one'"),
    (lambda: agent_for().act((0, {})), r"obs is \(0, \{\}\)"),
    (lambda: agent_for(Discrete(3, start=1)).act(0), "from 1 to 3"),
    (lambda: agent_for(GRID).act([0, 3]), "obs1 is 3"),
    (lambda: agent_for(GRID).act(np.int64([1, -1])), "obs1 is -1"),
    (lambda: agent_for(GRID).action_probabilities([0, 3]), "obs1 is 3"),
    (lambda: agent_for(GRID).act([0, 1, 2]), r"shape \(3,\); give \(2,\)"),
    (lambda: agent_for(MultiBinary(2), io=[(1, 1)]).act([0, 2]), "obs1 is 2"),
    (lambda: agent_for(Dict(a=GRID)).act({"b": [0, 0]}), r"keys \['a'\]"),
    (lambda: agent_for(Tuple([GRID, GRID])).act([[0, 0]]), "give 2 parts"),
    (lambda: agent_for(UNIT, bins=2).act([0, math.nan]), "give finite numbers"),
    (lambda: agent_for().act(0, mask=[0, 0]), "allows no action"),
    (
        lambda: agent_for().act(0, mask=[1, 1, 1]),
        r"mask is \[1, 1, 1\], of shape \(3,\); give \(2,\)",
    ),
    (lambda: agent_for().act(0, mask=[0.5, 1]), "each 0 or 1"),
    (lambda: agent_for(UNIT), "obs0 is continuous; give bins="),
    (lambda: agent_for(actions=UNIT), "give action_bins="),
    (lambda: agent_for(bins=3), "holds no Box"),
    (lambda: agent_for(UNIT, bins=0), "bins for obs0 is 0"),
    (lambda: agent_for(UNIT, bins=[2]), "no entry for obs1"),
    (lambda: agent_for(UNIT, bins=[2, 2, 2]), "3 entries"),
    (lambda: agent_for(UNIT, bins=[2, [1, 0]]), "make them increase"),
    (lambda: agent_for(Box(-np.inf, np.inf, (1,)), bins=3), "unbounded.*linspace"),
    (lambda: agent_for(gym.spaces.Sequence(Text(5))), "has the space Sequence"),
    (lambda: agent_for(Box(0, 255, (210, 160, 3)), bins=2), "too large to index"),
    (lambda: agent_for(MultiDiscrete([100] * 12)), "too large to index"),
    (lambda: agent_for(Discrete(10**12)), "too large to index"),
    (lambda: agent_for(GRID, io=[(3, 1)]), r"\(3, 1\)"),
    (lambda: agent_for(GRID, io=[(1, 2)]), r"write \(1, 1\)"),
    (lambda: meps.Agent.for_env("CartPole-v1"), "env is 'CartPole-v1'"),
    (lambda: deep_agent(Discrete(3)), "group 'do' takes 2 values"),
    (lambda: deep_agent(MultiDiscrete([4, 2])), "name groups that fit with actions="),
    (lambda: deep_agent(Discrete(4), actions="thinc"), "Did you mean 'think'"),
    (lambda: deep_agent(Dict(do=Discrete(2), thinc=Discrete(4))), "'thinc'.*mean 'think'"),
    (two_doors_at_once, "'door="),
]


@pytest.mark.parametrize(("make", "message"), MISTAKES, ids=[message for _, message in MISTAKES])
def test_a_mistake_is_named(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()


def test_an_edge_at_zero_is_named_zero():
    env = gym.Env()
    env.observation_space, env.action_space = (
        Box(-0.21, 0.21, dtype=float),
        Discrete(2),
    )
    clips = meps.Agent.for_env(env, bins=6).memory.clips
    assert [clip for clip in clips if "e-" in clip] == []
    assert any(", 0)" in clip for clip in clips)


def test_dicts_with_their_keys_in_another_order_do_not_fit():
    env, parts = gym.Env(), [("a", Discrete(2)), ("b", Discrete(2))]
    env.observation_space, env.action_space = Discrete(2), Dict(parts)
    assert fit((Discrete(2), Dict(parts)), env)
    assert not fit((Discrete(2), Dict(parts[::-1])), env)
