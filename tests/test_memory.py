import itertools
import pickle

import pytest

import meps
from meps import Memory, OneOf, SomeOf

EDGES = {(("hungry", "rich"), ("restaurant",)): 3.0, (("hungry",), ("cook",)): 1.0}
ACTIONS = ["restaurant", "cook"]
LAYERS = [["hungry", "rich"], ACTIONS]


def test_groups_name_their_clips():
    memory = Memory([[OneOf("sky", ["blue", "grey"]), "wind"], SomeOf("take", range(2))])
    assert memory.layers == (("sky=blue", "sky=grey", "wind"), ("take=0", "take=1"))
    assert memory.actions == ("take=0", "take=1")
    assert memory.num_parameters == 5 * 3


def test_each_pair_of_layers_may_have_its_own_io_set():
    memory = Memory([list("abc"), list("mn"), list("xy")], io=[[(2, 1)], None])
    assert memory.num_parameters == 3 * 2 + 3 * 3


def test_the_order_of_a_list_of_edges_has_no_effect_on_a_seed():
    def choices(edges):
        agent = meps.Agent(Memory.from_edges(edges, actions=ACTIONS), seed=1)
        return [agent.act({"hungry", "rich"}) for _ in range(50)]

    assert choices(EDGES) == choices(dict(reversed(EDGES.items())))


def test_restrict_asks_once_and_keeps_rules_and_initial_h():
    asked = []

    def keep(tail, head):
        asked.append((tail, head))
        return "rich" in tail

    memory = Memory.from_edges(EDGES, actions=ACTIONS, couple_out="all", exclusive=True)
    kept = memory.restrict(keep)
    agent = meps.Agent(kept)
    assert agent.act({"hungry", "rich"}) == {"restaurant"}
    assert agent.h(["hungry", "rich"], ["restaurant"]) == 3
    assert asked == list(memory.edges())
    assert (kept.num_parameters, kept.couple_out, kept.exclusive) == (1, "all", True)


def test_a_pickled_memory_is_the_same():
    memory = Memory([[OneOf("x", ["a", "b"])], [SomeOf("y", range(3), cutoff=2)]])
    assert list(pickle.loads(pickle.dumps(memory)).edges()) == list(memory.edges())


def test_an_unrestricted_memory_of_24_clips_learns():
    clips = [f"c{i}" for i in range(24)]
    agent = meps.Agent(Memory.unrestricted(clips, actions=clips[:2]), seed=0)
    assert agent.num_parameters == (2**24 - 1) ** 2
    action = agent.act(clips[5:9])
    path = agent.last_path
    agent.learn(60.0)
    assert agent.act(clips[5:9]) == action
    assert agent.last_path == path


def listed(edges, **options):
    return lambda: Memory.from_edges(edges, **{"actions": ACTIONS, **options})


def declared(*layers, **options):
    return lambda: Memory(layers or LAYERS, **options)


HUGE = [[OneOf(f"x{i}", range(1000)) for i in range(9)], ["y"]]
MISTAKES = [
    (listed({}), "edges is empty"),
    (listed([("hungry", "cook", 1)]), r"as \(tail, head\)"),
    (listed([((), "cook")], actions="cook"), "empty side"),
    (listed([("cook", "cook")], actions="cook"), "changes nothing"),
    (listed([("rich", "cook"), (["rich"], ["cook"])]), "listed twice"),
    (listed([((1,), "cook")]), "1 is no clip name"),
    (listed({("rich", "cook"): float("nan")}), "initial h of hyperedge 0 is nan"),
    (listed(EDGES, actions=["cok"]), "'cok'.*Did you mean 'cook'"),
    (listed(EDGES, actions=[]), "action"),
    (listed([("hungri", "cook")], layers=LAYERS), "hyperedge 0.*'hungri'.*Did you mean 'hungry'"),
    (listed(EDGES, walk="feed_forward"), "needs layers"),
    (listed(EDGES, walk="feedforward"), "Did you mean 'feed_forward'"),
    (listed(EDGES, couple_out="last"), "couple_out is 'last'.*'first', 'all'"),
    (listed(EDGES, exclusive="no"), "exclusive is 'no'; give True or False"),
    (listed(EDGES, layers=[["hungry", "rich", "cook"], ACTIONS]), "'cook' 2 times"),
    *(
        (listed([edge], layers=[*LAYERS, ["eat"]], walk=walk), "feed-forward rule.*walk='free'")
        for walk in ("feed_forward", "shallow_first", "discard_passive")
        for edge in [
            ("cook", "rich"),
            ("rich", "hungry"),
            ("rich", "eat"),
            (["rich", "cook"], "eat"),
        ]
    ),
    (declared(["a"]), "two layers or more"),
    (declared(["a"], []), "layer"),
    (declared("ab", "cd"), "'ab' is not a list"),
    (declared([3], ["b"]), "holds 3"),
    (declared([OneOf("x", [1])], [OneOf("x", [2])]), "'x' 2 times"),
    (declared([OneOf("x", [1])], ["x=1"]), "'x=1' 2 times"),
    (declared(io=(2, 1)), r"such as \[\(2, 1\)\]"),
    (declared(io=[]), r"io is \(\)"),
    (declared(io=[(0, 1)]), "a size in io is 0"),
    (declared(io=[(3, 1)]), r"\(3, 1\)"),
    (declared(io=[[(1, 1)], [(1, 1)]]), "pair"),
    (declared(*HUGE), "too large to index"),
    (declared([SomeOf("x", range(10_000))], ["y"]), "too large to index"),
    (lambda: Memory.unrestricted(map(str, range(70)), actions="0"), "too large to index"),
    (lambda: Memory.unrestricted([], actions=[]), "clips is empty"),
    (lambda: OneOf("x", range(10**30)), "too large to index"),
    (lambda: OneOf("x", itertools.count()), "too large to index"),
    (lambda: OneOf("x", 5), "5 is not a list"),
    (lambda: OneOf("x", []), "no values"),
    (lambda: OneOf("x", [1, "1"]), "'1' 2 times"),
    (lambda: OneOf("", [1]), "name is ''"),
    (lambda: SomeOf("x", [1], cutoff=0), "cutoff of group 'x' is 0"),
    (lambda: Memory(LAYERS).restrict(None), "keep is None"),
    (lambda: Memory(LAYERS).restrict(lambda tail, head: False), "refused every hyperedge"),
    (lambda: Memory(HUGE, io=[(3, 1)]).restrict(min), "84,000,000,000 hyperedges.*narrow"),
]


@pytest.mark.parametrize(("make", "message"), MISTAKES, ids=[message for _, message in MISTAKES])
def test_a_mistake_is_named(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()
