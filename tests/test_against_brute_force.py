"""The engine against its twin, on random hypergraphs under every walk rule."""

import collections
import pickle
from random import Random

import pytest

import meps
from brute_force import Hypergraph, subsets
from frequencies import assert_drawn_from
from random_memories import WALKS, Twins, declared, declared_graph, listed

every_memory = pytest.mark.parametrize("make", [listed, declared])
every_walk = pytest.mark.parametrize("walk", WALKS)


def many_twins(make, walk, count, rounds):
    walks = 0
    for seed in range(count):
        random = Random(f"{walk} {seed} {rounds}")
        twins = Twins(random, *make(random, walk))
        twins.live(rounds)
        walks += twins.walks
        yield twins
    assert walks > count * rounds / 4, "too many walks failed for the test to mean much"


def close(values):
    return pytest.approx(values, rel=1e-9, abs=1e-9)


def check_h_values(twins, edges):
    edges = list(edges)
    assert [twins.agent.h(*edge) for edge in edges] == close([twins.twin.h(e) for e in edges])


def check_step_probabilities(twins, percept, masked):
    ours = twins.agent.step_probabilities(percept, mask=twins.mask(masked))
    assert ours == close(twins.twin.step_probabilities(percept, masked))


def first_steps(twins, percept, masked, count):
    for _ in range(count):
        twins.agent.act(percept, mask=twins.mask(masked))
        yield twins.agent.last_path[0]


@every_memory
@every_walk
def test_hyperedges(make, walk):
    for seed in range(25):
        memory, graph = make(Random(seed), walk)
        edges = list(memory.edges())
        assert set(edges) == graph.edges()
        assert memory.num_parameters == len(edges) == len(set(edges))


@every_memory
@every_walk
def test_step_probabilities(make, walk):
    for twins in many_twins(make, walk, count=25, rounds=40):
        for _ in range(15):
            check_step_probabilities(twins, twins.percept(), twins.masked())


@every_memory
@every_walk
def test_h_values_after_long_traces(make, walk):
    for twins in many_twins(make, walk, count=8, rounds=1200):
        check_h_values(twins, twins.agent.memory.edges())


@every_memory
@every_walk
def test_action_probabilities(make, walk):
    checked = 0
    for twins in many_twins(make, walk, count=25, rounds=20):
        for _ in range(3):
            percept, masked = twins.percept(), twins.masked()
            exact = twins.twin.action_probabilities(percept, masked)
            if None not in exact:
                ours = twins.agent.action_probabilities(percept, mask=twins.mask(masked))
                assert collections.Counter(ours) == close({**dict.fromkeys(exact, 0), **exact})
                checked += 1
    assert checked >= 15


def action_or_none(agent, percept, mask):
    try:
        return agent.act(percept, mask=mask)
    except meps.WalkError:
        return None


@every_memory
@every_walk
def test_sampled_frequencies(make, walk):
    for twins in many_twins(make, walk, count=12, rounds=30):
        percept, masked = twins.percept(), twins.masked()
        exact = twins.twin.action_probabilities(percept, masked, steps=300)
        samples = (action_or_none(twins.agent, percept, twins.mask(masked)) for _ in range(2000))
        assert_drawn_from(samples, exact)
        if None not in exact and (edges := twins.twin.edge_probabilities(percept, masked)):
            assert_drawn_from(first_steps(twins, percept, masked, 2000), edges)


@every_memory
@every_walk
def test_a_pickled_agent_resumes_bit_for_bit(make, walk):
    for twins in many_twins(make, walk, count=10, rounds=60):
        agents = [twins.agent, pickle.loads(pickle.dumps(twins.agent)), twins.agent.copy()]
        for turn in range(60):
            for agent in agents:
                agent.learn(turn % 3 - 0.7)
            percept = twins.percept()
            assert len({action_or_none(agent, percept, None) for agent in agents}) == 1
        for edge in twins.agent.memory.edges():
            assert len({agent.h(*edge) for agent in agents}) == 1


def wide(layers, io=None, walk="feed_forward", exclusive=False):
    rules = {"walk": walk, "couple_out": "first", "exclusive": exclusive}
    return meps.Memory(layers, io=io, **rules), declared_graph(layers, io, **rules)


def unrestricted(size):
    clips = [f"c{i:02}" for i in range(size)]
    heads = dict.fromkeys(subsets(clips))
    rules = {"walk": "standard", "couple_out": "first", "exclusive": False}
    graph = Hypergraph(lambda tail: heads, [clips], clips[:2], feeds_forward=False, **rules)
    return meps.Memory.unrestricted(clips, actions=clips[:2]), graph


def free_triples(exclusive):
    layers = [[meps.SomeOf("x", range(13))], [meps.SomeOf("y", range(12))]]
    return wide(layers, [(3, 3)], "free", exclusive)


WIDE = {
    "dense under a deep sum tree": lambda: wide(
        [["a", "b"], [meps.OneOf("y", range(700))]], [(1, 1)]
    ),
    "sparse": lambda: wide([["a", "b"], [meps.SomeOf("y", range(13))]]),
    "sparse and free": lambda: free_triples(exclusive=False),
    "sparse and exclusive": lambda: free_triples(exclusive=True),
    "unrestricted": lambda: unrestricted(13),
}


@pytest.mark.parametrize("name", WIDE)
@pytest.mark.parametrize(
    "options",
    [
        {"policy": meps.Softmax(6.0), "glow_damping": 0.3},
        {"policy": meps.Softmax(6.0), "forgetting": 0.01, "glow_damping": 0.1},
        {"policy": meps.Softmax(6.0), "forgetting": 0.7, "glow_damping": 0.01},
        {"policy": meps.Softmax(25.0), "update": meps.Average()},
        {
            "policy": meps.Proportional(),
            "initial_h": 0.001,
            "forgetting": 0.01,
            "glow_damping": 0.1,
        },
    ],
    ids=["glow", "forgetting", "fast forgetting", "average", "proportional"],
)
def test_wide_rows(name, options):
    twins = Twins(Random(name), *WIDE[name](), **options)
    twins.live(100)
    assert twins.walks > 90
    twins.agent = pickle.loads(pickle.dumps(twins.agent))
    twins.live(20)
    check_h_values(twins, twins.twin.changed)
    tail = max(twins.twin.changed, key=twins.twin.h)[0]
    extra = frozenset(twins.graph.layers[0][-1:])
    for percept, masked in [
        (tail, frozenset()),
        (tail | extra, frozenset([max(twins.graph.actions)])),
    ]:
        check_step_probabilities(twins, percept, masked)
        exact = twins.twin.edge_probabilities(percept, masked)
        assert_drawn_from(first_steps(twins, percept, masked, 3000), exact)


@pytest.mark.parametrize("width", [5, 8, 13, 70])
def test_softmax_with_forgetting_on_every_instruction_set(instruction_set, width):
    layers = [["a", "b"], [meps.OneOf("y", range(width))]]
    twins = Twins(Random(width), *wide(layers, [(1, 1)]), policy=meps.Softmax(2.0), forgetting=0.02)
    twins.live(300)
    percept = frozenset("ab")
    exact = twins.twin.edge_probabilities(percept)
    assert_drawn_from(first_steps(twins, percept, frozenset(), 5000), exact)
