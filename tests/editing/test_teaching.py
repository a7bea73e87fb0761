import functools
from random import Random

import numpy as np
import pytest

import garage
import meps
from garage import CARS, lessons, mechanic
from random_memories import LAYERED_WALKS, WALKS, Twins, declared, listed


def test_a_taught_mechanic_learns_sooner_and_keeps_its_causes():
    taught, untaught = [], []
    for seed in range(5):
        agent = mechanic(seed)
        agent.teach(lessons(garage.shown_cars(seed, 30)))
        # Each demonstration counts as an episode.
        taught.append(30 + garage.episodes_to_learn(agent, seed))
        meps.train(agent, garage.Garage(), episodes=3000, seed=seed)
        assert garage.right_cause(agent) >= 0.95
        untaught.append(garage.episodes_to_learn(mechanic(seed), seed, most=1000, chunk=100))
    assert np.median(taught) <= np.median(untaught) / 5


@functools.cache
def agreement(twin, configuration, action, hidden, barred):
    """Sum over all walks that pass through the hidden clips and end in the action."""
    graph, total = twin.graph, 0.0
    if not (steps := twin.edge_probabilities(configuration)):
        return float(not hidden and configuration & graph.actions == action)
    for edge, p in steps.items():
        after, lacking = graph.after(configuration, edge), hidden - edge[1]
        if edge[1] & barred:
            continue
        if graph.couples_out(after):
            total += p * (not lacking and after & graph.actions == action)
        else:
            total += p * agreement(twin, after, action, lacking, barred)
    return total


@pytest.mark.filterwarnings("ignore:.*demonstrations stay")
@pytest.mark.parametrize("walk", WALKS)
def test_the_reported_probabilities_are_those_of_all_walks(walk):
    for seed in range(4):
        random = Random(f"teaching {walk} {seed}")
        make = listed if walk in LAYERED_WALKS else declared
        twins = Twins(random, *make(random, walk), policy=meps.Softmax(0.5))
        agent, twin, graph, shown = twins.agent, twins.twin, twins.graph, []
        for _ in range(3):
            try:
                action = agent.act(percept := twins.percept())
            except meps.WalkError:
                continue
            heads = frozenset().union(*(head for _, head in agent.last_path))
            shown.append((percept, action, heads - graph.actions - set(graph.layers[0])))
        if not shown:
            continue
        reported = agent.teach(shown, confidence=0.9)
        twin.changed = {edge: agent.h(*edge) for edge in graph.edges()}
        for (percept, action, hidden), p in zip(shown, reported, strict=True):
            if walk in LAYERED_WALKS:
                barred = {
                    c for layer in graph.layers if hidden & set(layer) for c in layer
                } - hidden
                assert p == pytest.approx(
                    agreement(twin, percept, action, hidden, frozenset(barred))
                )
            else:
                assert 0 < p <= twin.action_probabilities(percept, steps=20)[action] + 1e-9


@pytest.mark.parametrize(
    "options",
    [{}, {"policy": meps.Proportional()}, {"update": meps.Average(), "policy": meps.Softmax(10)}],
)
@pytest.mark.parametrize("parts", [2, 3])
def test_teaching_reaches_its_confidence_and_stops_there(options, parts):
    agent = mechanic(**options)
    reached = agent.teach([each[:parts] for each in lessons()], confidence=0.9)
    assert 0.9 <= reached.min() < 0.91
    assert garage.right_remedy(agent) >= 0.9
    assert bool(agent.rules().excited_by) == (parts == 2)


def test_teaching_overturns_long_training_but_no_pin():
    agent = mechanic()
    agent.set_h("symptom=mud", "cause=worn belt", 20_000)
    agent.pin("cause=worn belt", "remedy=rewire", 3.0)
    assert agent.teach(lessons()).min() >= 0.99
    assert agent.h("cause=worn belt", "remedy=rewire") == 3.0


def test_contradictions_give_their_frequencies():
    shown = CARS[0][1]
    assert mechanic().teach([(shown, 0)] * 3 + [(shown, 1)]) == pytest.approx(
        [0.75] * 3 + [0.25], abs=0.01
    )


def test_a_memory_that_is_too_small_is_named():
    with pytest.warns(UserWarning, match="larger tails"):
        mechanic(bodies=1).teach(lessons())


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ((CARS[0][1], 7), r"demonstrations\[8\].*7"),
        ((CARS[0][1], 0, "cause=worn bolt"), "Did you mean 'cause=worn belt'"),
        ((CARS[0][1], 0, "symptom=mud"), "no hidden clip"),
        ((CARS[0][1], 0, {"cause=worn belt", "cause=bad wiring"}), "cannot be taught"),
        (5, r"give \(observation, action\)"),
    ],
)
def test_a_bad_demonstration_spoils_nothing(bad, message):
    agent = mechanic()
    with pytest.raises((TypeError, ValueError), match=message):
        agent.teach([*lessons(), bad])
    assert not agent.rules()
    assert agent.explain(CARS[0][1]).excited_by


def test_an_untaught_clip_is_shown_with_what_excites_it(tmp_path):
    agent, signs = mechanic(), frozenset({"symptom=hot gauge", "symptom=smell"})
    agent.set_h(signs, "cause=worn belt", 90)
    agent.set_h("cause=worn belt", "remedy=seal hose", 90)
    told = "symptom=hot gauge + symptom=smell"
    why = agent.explain(signs, top=1)
    assert why.excited_by == agent.rules().excited_by == {"cause=worn belt": (signs,)}
    assert all(f"cause=worn belt <- {told}" in str(each) for each in (why, agent.rules()[:1]))
    drawn = [text.get_text().replace("\n", " ") for text in meps.plot.memory(agent).texts]
    assert f"cause=worn belt ← {told}" in drawn
    meps.export.write_report(agent, tmp_path / "a.html")
    assert f"worn belt is really excited by {told}" in (tmp_path / "a.html").read_text("utf-8")
    assert agent.pruned([signs]).explain(signs, top=1).excited_by == why.excited_by

    agent.record_leaf()
    agent.teach(lessons())
    agent.save(tmp_path / "a.meps")
    agent = meps.load(tmp_path / "a.meps")
    assert (agent.explain(signs).excited_by, agent.explain(signs).notes) == ({}, ())
    assert agent.history[0].explain(signs, top=1) == why
