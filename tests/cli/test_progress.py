"""A long command shows a bar on a terminal, and a short one shows nothing."""

import io
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import meps
from meps import _cli
from meps._cli.watch import _watched
from meps._training import progress
from meps._util import ticking

EXAMPLES = Path(__file__).parents[2] / "examples"
PLANTS = str(EXAMPLES / "houseplants.csv")


@pytest.fixture(scope="module")
def agents(tmp_path_factory):
    folder = tmp_path_factory.mktemp("agents")
    meps.tables.fit(PLANTS, ignore="plant", seed=0).agent.save(folder / "plants.meps")
    env = gym.make("FrozenLake-v1")
    agent = meps.Agent.for_env(env, seed=0)
    meps.train(agent, env, steps=200, history=True, seed=0)
    agent.save(folder / "lake.meps")
    return folder


@pytest.mark.parametrize("is_long", [True, False])
@pytest.mark.parametrize(
    ("command", "title"),
    [
        (["report", "lake.meps"], "Writing the report"),
        (["policy", "lake.meps"], "Playing 100 episodes"),
        (["predict", "plants.meps", PLANTS], "Predicting"),
        (["watch", str(EXAMPLES / "fridge.csv")], "Watching"),
        (["train", PLANTS, "--ignore=plant"], "Growing"),
        (["reproduce", "experts-speech", "--agents=1"], "Training the agents"),
    ],
)
def test_a_bar_appears_once_a_command_is_long(command, title, is_long, agents, monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: True
    monkeypatch.chdir(agents)
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(progress, "_DELAY", 0 if is_long else 600)
    monkeypatch.setenv("TERM", "xterm")
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)
    _cli._app(command[:1])(command, standalone_mode=False)
    assert title in screen.getvalue() if is_long else screen.getvalue() == ""


def test_the_count_is_told_while_the_work_is_silent(monkeypatch):
    monkeypatch.setattr(ticking, "_INTERVAL", 0.001)
    told, deadline = [], time.monotonic() + 10
    with ticking.ticking(told.append) as advance:
        advance()
        while 1 not in told and time.monotonic() < deadline:
            time.sleep(0.001)
    assert told[-1] == 1


def test_a_series_watched_in_parts_has_the_trace_of_one_run():
    channels = pd.read_csv(EXAMPLES / "fridge.csv").select_dtypes("number")
    series = SimpleNamespace(
        rows=channels.index, channels={n: x.to_numpy() for n, x in channels.items()}
    )
    parts, whole = _watched(series, lambda: None), meps.experts.Monitor().run(series.channels)
    assert whole.alarms
    np.testing.assert_equal(vars(parts), vars(whole))
