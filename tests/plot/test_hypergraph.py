"""Reads the hyperedges back from the geometry of a drawing, as a person would."""

import itertools
from pathlib import Path
from random import Random

import gymnasium as gym
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch, PathPatch, Polygon

import meps
import short_policies
import value_agents
from meps.experiments import technician
from random_memories import WALKS, Twins, declared, listed

PLANTS = Path(__file__).parents[2] / "examples" / "houseplants.csv"


def boxes(ax):
    """Return each box with its text."""
    return [
        (box, next(t for t in ax.texts if box.get_bbox().contains(*t.get_position())))
        for box in ax.patches
        if isinstance(box, FancyBboxPatch)
    ]


def words(text):
    """Join the lines that a label was broken into."""
    return text.get_text().replace("=\n", "=").replace("\n", " ")


def read(ax):
    """Return {(tail, head): (label, lines)}."""
    labelled = [(b.get_bbox().padded(0.01), words(t).split(" ← ")[0]) for b, t in boxes(ax)]
    arrows = {
        tuple(p.xy[1:3].mean(axis=0).round(3)): p.xy[0]
        for p in ax.patches
        if isinstance(p, Polygon)
    }

    def label_at(point):
        (label,) = (label for box, label in labelled if box.contains(*point))
        return label

    found = {}
    for lines in (patch for patch in ax.patches if isinstance(patch, PathPatch)):
        path = lines.get_path()
        curves = np.split(path.vertices, np.flatnonzero(path.codes == path.MOVETO)[1:])
        tips = [arrows.get(tuple(curve[-1].round(3))) for curve in curves]
        tail = {label_at(curve[-1]) for curve, tip in zip(curves, tips, strict=True) if tip is None}
        head = {label_at(tip) for tip in tips if tip is not None}
        found[frozenset(tail), frozenset(head)] = label_at(curves[0][0]), lines
    return found


def caption(ax):
    return words(ax.texts[-1])


def assert_legible(ax, least):
    ax.figure.draw_without_rendering()
    texts = [text for text in ax.texts if text.get_text()]
    extents = [text.get_window_extent() for text in texts]
    assert not any(a.overlaps(b) for a, b in itertools.combinations(extents, 2))
    assert all(ax.bbox.contains(*e.min) and ax.bbox.contains(*e.max) for e in extents)
    for box, text in boxes(ax):
        outer, inner = box.get_window_extent(), text.get_window_extent()
        assert outer.x0 < inner.x0 < inner.x1 < outer.x1
    assert min(text.get_fontsize() for text in texts) >= least


@pytest.fixture(scope="module", params=["invasion", "maintenance", "table"])
def trained(request):
    """An agent, and an observation."""
    if request.param == "table":
        env = meps.tables.Table(PLANTS, ignore="plant")
        agent = meps.Agent.for_env(env, io=[(1, 1), (2, 1)], update=meps.Average(), seed=0)
        meps.train(agent, env, steps=20_000, seed=0)
        return agent, {"soil": "wet", "pot": "clay"}
    if request.param == "invasion":
        env = gym.make("meps/InvasionGame-v0")
        agent = meps.Agent.for_env(env, io=[(2, 1)], seed=0)
    else:
        env = gym.make("meps/ComputerMaintenance-v0")
        agent = technician(env, 2).copy(seed=0)
    meps.train(agent, env, steps=10_000, seed=0)
    return agent, env.reset(seed=0)[0]


def test_the_strongest_of_each_pair_of_layers_are_drawn_and_the_rest_counted(trained):
    agent, _ = trained
    ax = meps.plot.memory(agent)
    expected = {}
    for layer in agent.memory.layers[:-1]:
        rules = [rule for rule in agent.rules(top=None) if rule.tail <= set(layer)]
        expected |= {(r.tail, r.head): r.h for r in rules[: 24 // agent.num_layer_pairs]}
    drawn = {edge: float(label.replace(",", "")) for edge, (label, _) in read(ax).items()}
    assert drawn == pytest.approx(expected, rel=0.005)
    assert caption(ax).endswith(f"24 shown, {agent.num_parameters - 24:,} hidden.")
    assert_legible(ax, 8.5)


def test_a_deliberation_is_highlighted(trained):
    agent, observation = trained
    agent = agent.copy()
    agent.act(observation)
    explanation = agent.explain(observation)
    for walk, steps in [
        (None, agent.last_path),
        (explanation, explanation.chains[0].steps),
        (explanation.chains[-1], explanation.chains[-1].steps),
    ]:
        ax = meps.plot.deliberation(agent, walk)
        bold = {edge for edge, (_, lines) in read(ax).items() if lines.get_alpha() == 1}
        assert bold == set(steps)
        assert_legible(ax, 8.5)


def test_a_step_has_its_probability_among_all_relevant_hyperedges():
    edges = {("a", "m"): 3, ("b", "m"): 1, ("m", "x"): 1, ("m", "y"): 1, ("m", "z"): 8}
    layers = [["a", "b"], ["m"], ["x", "y", "z"]]
    memory = meps.Memory.from_edges(edges, actions=layers[2], layers=layers, walk="discard_passive")
    agent = meps.Agent(memory, policy=meps.Proportional())
    agent.forbid("b", "m")
    assert "1, forbidden" in [label for label, _ in read(meps.plot.memory(agent)).values()]
    agent.release("b", "m")
    why = agent.explain({"a", "b"}, mask={"x", "y"})
    for chain, expected in [
        (why, ["step 1 (75.0%): 3", "step 2 (50.0%): 1"]),
        (why.chains[0].steps, ["step 1 (100.0%): 3", "step 2 (10.0%): 1"]),
    ]:
        ax = meps.plot.deliberation(agent, chain, top=0)
        assert sorted(label for label, _ in read(ax).values() if "step" in label) == expected
        assert ("no other clip" in caption(ax)) == (chain is not why)


@pytest.mark.parametrize(("size", "least"), [((4, 3), 2), ((14, 4), 6), ((9, 12), 5)])
def test_labels_fit_any_axes(trained, size, least):
    figure = Figure(size, layout="constrained")
    ax, _ = figure.subplots(2, height_ratios=[3, 1])
    assert meps.plot.memory(trained[0], top=8, ax=ax) is ax
    assert_legible(ax, least)


@pytest.mark.parametrize("make", [listed, declared])
@pytest.mark.parametrize("walk", WALKS)
def test_random_memories_are_drawn_clear(make, walk):
    for seed in range(3):
        random = Random(f"drawing {walk} {seed}")
        twins = Twins(random, *make(random, walk))
        twins.live(seed * 20)
        ax = meps.plot.deliberation(twins.agent, twins.agent.last_path, top=10)
        assert_legible(ax, 8.5)
        drawn = read(ax)
        assert set(twins.agent.last_path[:40]) <= set(drawn) <= set(twins.agent.memory.edges())
        assert len(drawn) >= min(10, len(twins.agent.rules()) or twins.agent.num_parameters)
        shares = np.linspace(0, 1, 5)
        curves = (
            curve for _, lines in drawn.values() for curve, _ in lines.get_path().iter_bezier()
        )
        x, y = np.concatenate([curve(shares) for curve in curves]).T
        for box, _ in boxes(ax):
            left, top, right, bottom = box.get_bbox().padded(-0.1).extents
            assert not ((left < x) & (x < right) & (top < y) & (y < bottom)).any()


def test_a_memory_without_layers_is_laid_out_by_depth():
    edges = {("think", "cook"): 2.0, (("hungry", "poor"), "think"): 3.0, ("hungry", "cook"): 0.5}
    ax = meps.plot.memory(meps.Memory.from_edges(edges, actions=["cook"]))
    x = {text.get_text(): text.get_position()[0] for text in ax.texts}
    assert x["hungry"] == x["poor"] < x["3"] < x["think"] < x["2"] < x["cook"]
    assert caption(ax) == "All hyperedges are shown."
    widths = {label: lines.get_linewidth() for label, lines in read(ax).values()}
    assert widths["0.5"] < widths["3"]


def test_a_memory_that_cannot_be_listed():
    clips = [f"c{i}" for i in range(24)]
    agent = meps.Agent(meps.Memory.unrestricted(clips, actions=clips[:2]), seed=0)
    assert "none has learned: 24 shown, 281,474,943,156,201 hidden" in caption(
        meps.plot.memory(agent)
    )
    agent.act({"c5"})
    agent.learn(1.0)
    assert_legible(meps.plot.deliberation(agent), 8.5)


def test_a_long_walk_is_cut_short_and_says_so():
    line = [(f"c{i}", f"c{i + 1}") for i in range(60)]
    agent = meps.Agent(meps.Memory.from_edges(line, actions=["c60"]))
    agent.act({"c0"})
    assert "first 40 hyperedges of 60" in caption(meps.plot.deliberation(agent, top=0))


def test_containing(trained):
    agent, _ = trained
    clip = min(agent.rules(top=1)[0].head)
    drawn = read(meps.plot.memory(agent, containing=[clip], top=6))
    assert drawn
    assert all(clip in tail | head for tail, head in drawn)


def test_untrained_memories_fill_the_picture():
    free = meps.Memory([list("abcdefghijklmnopqrstuvw"), ["go"]], io=[(1, 1)], walk="free")
    assert len(read(meps.plot.memory(free))) == 24
    game = meps.Agent.for_env(gym.make("meps/InvasionGame-v0"), io=[(2, 1)])
    assert len(read(meps.plot.memory(game, containing=["obs0=3", "obs1=4"]))) == 2


def test_a_pair_of_layers_takes_the_room_that_another_leaves():
    layers = [["a"], ["h0", "h1"], meps.OneOf("x", range(12))]
    assert len(read(meps.plot.memory(meps.Memory(layers, io=[(1, 1)])))) == 24


def test_a_small_percept_is_shown_whole_in_a_large_layer():
    agent = meps.Agent.for_env(gym.make("meps/InvasionGame-v0", values=20), io=[(2, 1)])
    ax = meps.plot.deliberation(agent, agent.explain((3, 4, 17)), top=0)
    assert {"obs0=3", "obs1=4", "obs2=17"} <= {text.get_text() for text in ax.texts}


def test_long_names_stay_distinct():
    names = [f"{'x' * 30} {word} {'x' * 30}" for word in ("price", "speed")]
    ax = meps.plot.memory(meps.Memory([names, ["go"]], io=[(1, 1)]))
    assert {min(tail) for tail, _ in read(ax)} == set(names)


def test_names_stay_text():
    names = [r"$\frac{$", "a\nb", "<b>&", "x" * 300 + "=end"]
    ax = meps.plot.memory(meps.Memory([names, ["go"]], io=[(1, 1)]))
    assert_legible(ax, 8.5)
    tails = {min(tail) for tail, _ in read(ax)}
    assert tails == {r"$\frac{$", r"a\nb", "<b>&", "x" * 23 + "…" + "x" * 20 + "=end"}


def test_mistakes():
    agent = meps.Agent(meps.Memory([["a", "b"], ["go"]], io=[(1, 1)]))
    for draw, error, message in [
        (lambda: meps.plot.memory("a.meps"), TypeError, "give a meps.Agent or meps.Memory"),
        (lambda: meps.plot.memory(agent, top=501), ValueError, "at most 500"),
        (lambda: meps.plot.memory(agent, ax=Figure()), TypeError, "ax is"),
        (lambda: meps.plot.memory(agent, containing=["goo"]), ValueError, "Did you mean 'go'"),
        (lambda: meps.plot.deliberation(agent), ValueError, "taken no step"),
        (lambda: meps.plot.deliberation(agent, {"a"}), TypeError, r"agent\.explain"),
        (lambda: meps.plot.deliberation(agent, [("go", "a")]), ValueError, "no hyperedge"),
    ]:
        with pytest.raises(error, match=message):
            draw()


def leads(ax):
    """Return the labels of an additive memory's junctions, whether tails share boxes or not."""
    return {
        (frozenset(c for box in tail for c in box.split(" + ")) - {"always"}, head): label
        for (tail, head), (label, _) in read(ax).items()
    }


@pytest.mark.parametrize("name", ["Blackjack-v1", "CartPole-v1"])
def test_a_value_agent_s_rules_are_drawn_with_their_leads(name):
    agent = value_agents.trained(name)
    ax = meps.plot.memory(agent, containing=["obs1"], ax=Figure((9, 12)).subplots())
    rules = agent.rules(top=24, containing=["obs1"])
    assert leads(ax) == {(r.tail, r.head): f"{r.lead:+.3g}" for r in rules}
    assert any(" + " in text.get_text() for text in ax.texts) == (name == "CartPole-v1")
    untrained = meps.plot.memory(agent.history[0], ax=Figure().subplots())
    assert untrained.texts[-1].get_text() == "There is no rule yet."


def test_a_term_points_to_the_action_that_it_favours():
    agent = value_agents.trained("CartPole-v1")
    why = agent.explain([0, 0, 0.01, 0])
    ax = meps.plot.deliberation(agent, why, top=8, ax=Figure().subplots())
    expected, every = {}, [h[why.action] - h[why.rival] for _, h in why.terms]
    for (tail, _), lead in zip(why.terms[:8], every, strict=False):
        favoured = why.action if lead > 0 else why.rival
        box = f"{min(favoured)} (value {why.values[favoured]:.5g})"
        expected[tail, frozenset({box})] = f"{lead:+.3g}"
    assert leads(ax) == expected
    colors = {(label[0], lines.get_edgecolor()) for label, lines in read(ax).values()}
    assert len(colors) == len(dict(colors)) == len({color for _, color in colors}) == 2
    assert f"add up to {why.value - why.values[why.rival]:+.3g}," in caption(ax)
    assert caption(ax).endswith(f"which add {sum(every[8:]):+.3g}.")
    with pytest.raises(TypeError, match="takes no walk"):
        meps.plot.deliberation(agent)


def test_a_tail_that_holds_a_whole_picture_is_one_short_box():
    ax = meps.plot.memory(value_agents.trained("views"), top=60, ax=Figure().subplots())
    texts = [words(text) for _, text in boxes(ax)]
    long = [text for text in texts if text.endswith("more clips")]
    assert len(set(long)) == len(long) > 1
    assert max(map(len, texts)) < 100


def test_a_short_policy_is_drawn_by_its_order_and_not_its_h_values():
    policy = short_policies.triage()
    texts = [text.get_text() for text in meps.plot.memory(policy).texts]
    assert [t for t in texts if t.startswith("rule")] == [f"rule {n}: 25.0%" for n in (1, 2, 3, 4)]
    assert "otherwise" in texts
    ward = short_policies.Ward
    lines = [([(1, 1, 3)], (0,)), ([(1, 2, 8)], (1,)), ([], (0,))]
    ax = meps.plot.memory(short_policies.by_hand(ward.observation_space, ward.action_space, lines))
    assert [t.get_text()[5] for t in ax.texts if t.get_text().startswith("rule")] == list("123")
    explanation = policy.explain({"fever": 40.0, "pain": 5, "skin": 0})
    ax = meps.plot.deliberation(policy, explanation)
    drawn = [text.get_text().split(":")[0] for text in ax.texts if text.get_text().endswith("%")]
    assert drawn == ["decides", "also", "also"]
    assert not any("lead" in text.get_text() for text in ax.texts)
    meps.plot.deliberation(policy, explanation, top=0)
    meps.plot.memory(policy, containing=["fever", "pain"])
