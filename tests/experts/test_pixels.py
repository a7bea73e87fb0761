import gymnasium as gym
import numpy as np
import pytest
from matplotlib.figure import Figure

import meps
from meps.experts import Perception


@pytest.fixture(autouse=True)
def no_screen(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")


class Blind(gym.Wrapper):
    """Hides the observations. Drawing is slow, so it keeps a small copy of each frame."""

    def __init__(self, env):
        super().__init__(env)
        self.observation_space, self.frames = gym.spaces.Discrete(1), {}

    def reset(self, **options):
        return 0, self.env.reset(**options)[1]

    def step(self, action):
        return 0, *self.env.step(action)[1:]

    def render(self):
        if (key := (self.unwrapped.s, self.unwrapped.lastaction)) not in self.frames:
            self.frames[key] = self.env.render()[::12, ::12].copy()
        return self.frames[key]


def lake():
    pytest.importorskip("pygame")
    return Blind(gym.make("FrozenLake-v1", is_slippery=False, render_mode="rgb_array"))


def test_a_value_agent_crosses_the_lake_from_its_frames_and_from_its_file(tmp_path):
    env = Perception.from_pixels(lake(), seed=0)
    agent = meps.ValueAgent.for_env(env, seed=0)
    meps.train(agent, env, steps=10_000, seed=0)
    agent.save(tmp_path / "lake.meps")
    loaded = meps.load(tmp_path / "lake.meps")
    again = Perception.for_agent(loaded, lake())
    assert meps.evaluate(loaded, again, episodes=2, seed=1).returns.tolist() == [1, 1]
    ax = meps.plot.pictured_rules(loaded, again, top=4, ax=Figure().subplots())
    assert [image.get_array().shape for image in ax.images] == [(22, 22, 3)] * 4


class Ladder(gym.Env):
    """Only one of four actions climbs, and the others fall off, so random play stays low."""

    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(4)
    render_mode, brightness = "rgb_array", 200

    def reset(self, *, seed=None, options=None):
        self.rung = 0
        return 0, {}

    def step(self, action):
        self.rung = min(self.rung + 1, 11) if action == self.rung % 4 else 0
        return 0, 0.0, False, False, {}

    def render(self):
        frame = np.zeros((120, 101, 3), np.uint8)
        frame[: 10 * self.rung + 1] = self.brightness
        return frame


def test_exploring_finds_the_far_frames_and_averages_them_down():
    centres = Perception.from_pixels(Ladder(), seed=0).hierarchy.expert().centres
    assert centres.shape == (12, 60, 50, 3)
    assert centres[-1, 54:57, 0, 0].tolist() == [200, 100, 0]


def test_too_many_frames_share_clusters_with_their_neighbours():
    env = Perception.from_pixels(Ladder(), clusters=4, seed=0)
    seen = [env.reset()[0][0], *(env.step(rung % 4)[0][0] for rung in range(11))]
    assert len(set(seen)) == 4 == 1 + np.count_nonzero(np.diff(seen))


def test_an_environment_that_shows_nothing_is_refused():
    with pytest.raises(ValueError, match="render_mode='rgb_array'"):
        Perception.from_pixels(gym.make("FrozenLake-v1"))
    (dark := Ladder()).brightness = 0
    with pytest.raises(ValueError, match="every frame was the same"):
        Perception.from_pixels(dark)
    dark.render = lambda: None
    with pytest.raises(ValueError, match="must give uint8"):
        Perception.from_pixels(dark)
