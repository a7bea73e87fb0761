import dataclasses

import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_allclose

import experts_twin
from meps.experts import ExpertAgent, Hierarchy, Layer

pytestmark = pytest.mark.usefixtures("instruction_set")


def wandering(random, steps, shape):
    """Noisy scenes that mostly follow each other in turn. Some frames repeat exactly."""
    scenes = random.random((7, *shape))
    order = np.cumsum(random.choice([0, 1, 3], steps, p=[0.2, 0.65, 0.15])) % len(scenes)
    frames = scenes[order] + 0.2 * random.random((steps, *shape))
    return frames[np.sort(random.integers(steps, size=steps))].astype(np.float32)


def fixed(random, shape, layers):
    """Centres that stay, since rounding decides ties between those that jumped onto outputs."""
    drafts = Hierarchy(shape, layers, seed=0)
    for level, layer in enumerate(layers):
        if isinstance(layer.clusters, int):
            centres = random.random(drafts.expert(level).centres.shape)
            centres /= centres.sum(axis=-1, keepdims=True) if level else 1
            layer = dataclasses.replace(layer, centres=centres)
        yield dataclasses.replace(layer, learning_rate=0)


def pairs(model, twin):
    for level in range(len(model.layers)):
        yield from zip(model.experts(level), twin.experts(level), strict=True)


def assert_same_tables(model, twin):
    for ours, theirs in pairs(model, twin):
        rows = theirs.temporal.table.rows
        total = sum(row.count for row in rows)
        found = {each.clusters: each.probability for each in ours.sequences(top=None)}
        assert found == pytest.approx({row.clusters: row.count / total for row in rows})


@pytest.mark.parametrize("width", [1, 15, 16, 17, 100, 2049, 5000])
@pytest.mark.parametrize("clusters", [1, 3, 4, 17, 70])
def test_the_nearest_centre(width, clusters):
    random = np.random.default_rng([width, clusters])
    centres = random.normal(size=(clusters, width)).astype(np.float32)
    # Small steps let the bounds skip centres, and leaps make them measure all.
    ends = centres[random.integers(clusters, size=6)]
    stream = np.linspace(ends[:-1], ends[1:], 13, axis=1).reshape(-1, width)
    stream = np.vstack([stream + 0.01 * random.normal(size=stream.shape), ends]).astype(np.float32)
    trace = Hierarchy(width, Layer(clusters, centres=centres, learning_rate=0)).run(stream)
    errors = np.array([((centres.astype(float) - each) ** 2).sum(axis=1) for each in stream])
    assert (trace.winners[0] == errors.argmin(axis=1)).all()
    assert_allclose(trace.errors[0], errors.min(axis=1), rtol=1e-5)


def test_the_first_of_equal_centres_wins():
    centres = [[5, 5], [0, 1], [1, 0], [0, 1]]
    trace = Hierarchy(2, Layer(4, centres=centres, learning_rate=0)).run([[1, 0], [0, 0], [0, 1]])
    assert trace.winners[0].tolist() == [2, 1, 1]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "options",
    [
        {"clusters": 9},
        {"clusters": 9, "boosting": "drift"},
        {"clusters": 9, "boosting": None},
        {"clusters": 5, "field": (3,), "stride": 1, "share": "centres"},
        {"clusters": (3, 6), "competition": "dim"},
        {"clusters": (2, 3, 4), "competition": "rao_ballard", "field": (2,)},
    ],
    ids=lambda options: "-".join(map(str, options.values())),
)
def test_centres_learn(options, seed):
    stream = wandering(np.random.default_rng(seed), 400, (4, 5))
    layer = Layer(**options, buffer=50, batch=50, period=7, boost_after=20, learning_rate=0.3)
    model = Hierarchy((4, 5), layer, seed=seed)
    twin = experts_twin.Hierarchy(model)
    for frame, winners in zip(stream, model.run(stream).winners[0], strict=True):
        twin.step(frame)
        assert np.ravel(winners).tolist() == [each.temporal.winner for each in twin.experts(0)]
    for ours, theirs in pairs(model, twin):
        assert_allclose(ours.centres.reshape(ours.clusters, -1), theirs.spatial.centres, atol=1e-5)


STACKS = {
    "forgetful": [Layer(8, sequences=12, count_limit=30), Layer(4, lookbehind=1, count_limit=20)],
    "skip": [
        Layer(6, lookbehind=1, lookahead=1, context=[1, 2], projection="flat"),
        Layer(5, lookbehind=3, provides_output=True),
        Layer(4, lookahead=3, context_prior=5),
    ],
    "overlapping": [
        Layer(4, field=(2, 3), stride=(1, 2), lookbehind=1, context=[0, 1, 2]),
        Layer(5, field=(2, 2), stride=1, share="centres"),
        Layer(3, field=(1,)),
    ],
    "convolutional": [
        Layer(5, field=(2,), stride=1, share="all", context=[0, 1]),
        Layer(4, field=1),
    ],
    "clocked": [Layer(6, events="steps"), Layer(4, lookbehind=3)],
    "group": [Layer((3, 5), competition="dim", context=[0, 1], lookbehind=1), Layer((4, 3))],
}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", STACKS)
def test_sequences_and_context(name, seed):
    random = np.random.default_rng(seed)
    model = Hierarchy((4, 5), list(fixed(random, (4, 5), STACKS[name])), seed=seed)
    twin, heeded = experts_twin.Hierarchy(model), 0
    for step, frame in enumerate(wandering(random, 300, (4, 5))):
        if step % 110 == 109:
            model.end_stream()
            twin.end_stream()
        model.step(frame)
        twin.step(frame)
        for ours, theirs in pairs(model, twin):
            assert ours.winner == theirs.temporal.winner
            assert (ours.provider and dataclasses.astuple(ours.provider)) == twin.heeded(theirs)
            assert ours.prediction == pytest.approx(theirs.temporal.prediction)
            assert ours.output == pytest.approx(theirs.temporal.output)
            heeded += ours.provider is not None
    assert heeded > 20
    assert_same_tables(model, twin)


@pytest.mark.parametrize("seed", range(3))
def test_goals_and_influence(seed):
    random = np.random.default_rng(seed)
    active = {"learning_rate": 0, "exploration": 0.3, "frustration": 3, "lookbehind": 1}
    layers = [
        Layer(6, centres=random.random((6, 6)), lookahead=3, context=[0, 1, 2], **active),
        Layer(4, centres=random.dirichlet(np.ones(6), 4), discount=0.7, **active),
        Layer(3, centres=random.dirichlet(np.ones(4), 3), reward_weight=0.5, **active),
    ]
    agent = ExpertAgent(gym.spaces.Box(0, 2, (3,)), gym.spaces.Discrete(3), layers, seed=seed)
    twin, compared = experts_twin.Hierarchy(agent.hierarchy, acts=True), 0
    acted, reward = np.zeros(3), 0.0
    for step, frame in enumerate(wandering(random, 300, (3,))):
        twin.step(frame, acted, reward)
        if step % 70 == 69:
            agent.end_episode(frame)
            twin.end_stream()
            acted, reward = np.zeros(3), 0.0
            continue
        acted, reward = np.eye(3)[agent.act(frame)], random.choice([0.0, 0.0, 2.0, -1.0])
        agent.learn(reward)
        for ours, theirs in pairs(agent.hierarchy, twin):
            # The twin draws nothing, and is told where the Expert explores.
            present = ours._present()
            theirs.aim = None if present["aim"] < 0 else present["aim"]
            if theirs.aim is not None:
                theirs.goal = np.outer([1e4, 0], np.eye(ours.clusters)[theirs.aim])
            assert present["goal"] == pytest.approx(theirs.goal[0] - theirs.goal[1])
            compared += theirs.aim is None and theirs.goal.any()
    assert compared > 150
    assert_same_tables(agent.hierarchy, twin)
    bottom, landings = agent.hierarchy.expert(), twin.experts(0)[0].temporal.table.landings
    for (start, aim), counts in landings.items():
        if None not in (start, aim):
            expected = experts_twin.normalised([counts[k] + 5 * (k == aim) for k in range(6)])
            assert bottom.influence(start, aim) == pytest.approx(expected)
