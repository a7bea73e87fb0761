"""The paper's experiments, each by its median over five members."""

import numpy as np
import pytest

from meps.experiments import active_experts, passive_experts, perception
from meps.experts import Hierarchy, Layer, streams

SEED = 0


def medians(experiment, variant):
    outcome = experiment.variants[variant](size=5, seed=SEED, threads=1)
    return {each.name: np.median(each.values) for each in outcome.comparisons}


def test_video():
    found = medians(passive_experts.VIDEO, "jump")
    assert found["accuracy after 3,000 steps"] >= 0.98
    assert found["exact replay after 3,000"] == 1


def test_video_of_the_paper_s_size():
    video = streams.circling_blob(size=192, frames=40, colour=True)
    model = Hierarchy((192, 192, 3), Layer(60, lookahead=1, buffer=40, period=4), seed=SEED)
    for _ in range(10):
        model.run(video)
    assert passive_experts.replays(model, video)
    assert ((model.reconstruct() - video[-1]) ** 2).sum() < 0.1 * video.var(axis=0).sum()


@pytest.mark.parametrize("gap", [2, 4])
@pytest.mark.parametrize(
    ("name", "onsets", "replays"),
    [("one-expert", 1, 0), ("longer-sequences", 9, 1), ("hierarchy", 9, 1)],
)
def test_words(name, onsets, replays, gap):
    found = medians(passive_experts.SPEECH, f"{name}-gap-{gap}")
    assert found == pytest.approx({"onsets right, of 9": onsets, "exact replay": replays})


@pytest.mark.parametrize("variant", ["dim", "rao-ballard", "no-competition"])
def test_pong(variant):
    found = medians(passive_experts.PONG, variant)
    assert (min(found.values()) >= 0.95) == (variant != "no-competition")


def test_grid_world():
    one, two = (
        medians(active_experts.GRID_WORLD, name)["reward, last tenth"]
        for name in ("one-expert", "two-experts")
    )
    assert two >= max(3, 1.5 * one)


def test_track(monkeypatch):
    # One test drive after a shorter lesson, since the whole curve takes several times as long.
    monkeypatch.setattr(active_experts, "_TRACK_STEPS", range(4000, 4001, 4000))
    steps = {
        name: medians(active_experts.TRACK, name)["steps on unseen roads"]
        for name in active_experts.TRACK.variants
    }
    assert min(steps["demonstration"], steps["reward"]) >= 3 * steps["random"]


def test_meps_sees_through_experts():
    (accuracy,) = medians(perception.PICTURED_INVASION, "2-body").values()
    assert accuracy >= 0.95
