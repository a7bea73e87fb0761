"""The paper's worked example, constructions, counts and bounds."""

import itertools
import math
from random import Random

import gymnasium as gym
import pytest

import meps
from brute_force import subsets
from meps.experiments import technician
from random_memories import declared, listed, some

L1, L2, L3 = ([f"{letter}{i}" for i in range(1, 5)] for letter in "cde")
IO = [(1, 1), (2, 2)]
START = {"c1", "c2", "c3"}


def example_11(walk, layers=(L1, L2), **options):
    memory = meps.Memory(layers, io=IO, walk=walk, couple_out="all")
    return meps.Agent(memory, **options, seed=0)


def outcome_of(walk, tail, head, layers=(L1, L2)):
    """Where one hyperedge takes START."""
    memory = meps.Memory.from_edges([(tail, head)], actions=layers[-1], layers=layers, walk=walk)
    (following,) = meps.Agent(memory).step_probabilities(START)
    return following


@pytest.mark.parametrize(
    ("walk", "relevant"),
    [("free", 3 * 27 + 3 * 7)]
    + [(walk, 3 * 6 + 3 * 4) for walk in ("feed_forward", "shallow_first", "discard_passive")],
)
def test_example_11_relevant_hyperedges(walk, relevant):
    agent = example_11(walk)
    expected = {(tail, head) for tail, head in agent.memory.edges() if tail <= START}
    assert len(expected) == relevant
    taken = set()
    for _ in range(3000):
        agent.act(START)
        taken.add(agent.last_path[0])
    assert taken == expected


def test_example_11_next_configurations():
    assert outcome_of("free", ["c2", "c3"], ["c1", "d1"]) == {"c1", "d1"}
    pair = ["c1", "c2"], ["d2", "d3"]
    assert outcome_of("feed_forward", *pair) == {"c3", "d2", "d3"}
    assert outcome_of("shallow_first", *pair) == {"c3", "d2", "d3"}
    assert outcome_of("discard_passive", *pair) == {"d2", "d3"}


def test_example_11_with_a_third_layer():
    spread = {"c3", "d2", "d3"}
    shallow_only = {frozenset({"d2", "d3", clip}) for clip in L2}
    assert (
        example_11("shallow_first", (L1, L2, L3)).step_probabilities(spread).keys() == shallow_only
    )
    anywhere = example_11("feed_forward", (L1, L2, L3)).step_probabilities(spread).keys()
    assert anywhere > shallow_only | {frozenset({"c3", "e1", "e2"})}


@pytest.mark.parametrize("seed", range(10))
def test_appendix_b_builds_an_equivalent_standard_agent(seed):
    random, clips = Random(seed), list("abcde")
    few = {
        (some(random, clips, 2), some(random, clips, 2)): random.uniform(1, 9) for _ in range(40)
    }
    few = {(tail, head): h for (tail, head), h in few.items() if tail != head}
    summed = {}
    for configuration, ((tail, head), h) in itertools.product(subsets(clips), few.items()):
        if tail <= configuration:
            edge = configuration, (configuration - tail) | head
            summed[edge] = summed.get(edge, 0) + h

    many_body, standard = (
        meps.Agent(
            meps.Memory.from_edges(edges, actions="e", walk=walk), policy=meps.Proportional()
        )
        for edges, walk in [(few, "free"), (summed, "standard")]
    )
    for configuration in subsets(clips):
        expected = standard.step_probabilities(configuration)
        assert many_body.step_probabilities(configuration) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("env_id", "counts"),
    [
        ("meps/InvasionGame-v0", [60, 600, 2000]),
        ("meps/DeceptiveInvasionGame-v0", [240, 1800, 4000]),
    ],
)
def test_parameters_of_the_invasion_agents(env_id, counts):
    agents = (meps.Agent.for_env(gym.make(env_id), io=[(bodies, 1)]) for bodies in (1, 2, 3))
    assert [agent.num_parameters for agent in agents] == counts


def test_parameters_of_the_maintenance_agents():
    env = gym.make("meps/ComputerMaintenance-v0")
    assert [technician(env, cutoff).num_parameters for cutoff in (2, None)] == [41_850, 691_920]


def step_bound(memory):
    *sizes, _ = all_sizes = [len(layer) for layer in memory.layers]
    if memory.walk == "discard_passive":
        return len(sizes)  # Proposition 19
    if memory.walk == "shallow_first":
        return sum(sizes)  # Proposition 18
    bound = math.prod(size + 1 for size in sizes)  # Proposition 16
    if all(len(head) <= len(tail) for tail, head in memory.edges()):
        return min(bound, len(sizes) * sum(all_sizes))  # Proposition 17
    return bound


def longest_walk(agent, start):
    """The most steps that any walk can take, by following every one."""
    configurations, steps = {frozenset(start)}, -1
    while configurations:
        configurations = set().union(*map(agent.step_probabilities, configurations))
        steps += 1
    return steps


@pytest.mark.parametrize("make", [listed, declared])
@pytest.mark.parametrize("walk", ["feed_forward", "shallow_first", "discard_passive"])
def test_propositions_16_to_19_bound_every_walk(make, walk):
    reached = 0
    for seed in range(12):
        random = Random(seed)
        memory, _ = make(random, walk)
        narrowing = [(t, h) for t, h in memory.edges() if len(h) <= len(t)]
        variants = (
            [memory, memory.restrict(lambda t, h: len(h) <= len(t))] if narrowing else [memory]
        )
        for each in variants:
            for start in (each.layers[0], some(random, each.clips, 4)):
                longest = longest_walk(meps.Agent(each), start)
                assert longest <= step_bound(each)
                reached = max(reached, longest)
    assert reached >= 2


@pytest.mark.parametrize("walk", ["shallow_first", "discard_passive"])
def test_the_bounds_of_propositions_18_and_19_are_reached(walk):
    memory = meps.Memory([L1, L2, L3], io=[(1, 1)], walk=walk, couple_out="all")
    assert longest_walk(meps.Agent(memory), L1) == step_bound(memory)
