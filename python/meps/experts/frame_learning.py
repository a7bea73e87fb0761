"""Explores an environment without regard to reward, and teaches an Expert its frames."""

import collections
import copy
from collections.abc import Hashable
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete
from numpy.typing import NDArray

from meps.experts.frames import Frame, Frames
from meps.experts.hierarchy import Hierarchy
from meps.experts.layer import Layer

_MOST_LISTED_ACTIONS = 64
_QUIET_STEPS = 200
"""Random steps with nothing left to try, after which no new frame is to be expected."""


class _Map:
    """Where each action has last led from each frame. None stands for an episode's end."""

    def __init__(self, actions: range, random: np.random.Generator) -> None:
        self._actions, self._random = actions, random
        self._moves: dict[int, dict[int, int | None]] = collections.defaultdict(dict)

    def note(self, frame: int, action: int, following: int | None) -> None:
        self._moves[frame][action] = following

    def towards_untried(self, start: int) -> int | None:
        """Return the first action of a shortest known way to an untried one, if there is any."""
        first: dict[int, int | None] = {start: None}
        queue = collections.deque([start])
        while queue:
            frame = queue.popleft()
            moves, way = self._moves[frame], first[frame]
            if untried := [action for action in self._actions if action not in moves]:
                return int(self._random.choice(untried)) if way is None else way
            for action, following in moves.items():
                if following is not None and following not in first:
                    first[following] = action if way is None else way
                    queue.append(following)
        return None


def _explore(env: Frames, steps: int, seed: int) -> list[Frame]:
    """Return the distinct frames. Random play alone would seldom get far from the start."""
    random, space = np.random.default_rng(seed), copy.deepcopy(env.action_space)
    space.seed(seed)
    known = None
    if isinstance(space, Discrete) and space.n <= _MOST_LISTED_ACTIONS:
        known = _Map(range(space.start, space.start + space.n), random)
    numbers: dict[Hashable, int] = {}
    frames: list[Frame] = []

    def number_of(frame: Frame) -> int:
        if (number := numbers.setdefault(hash(frame.tobytes()), len(frames))) == len(frames):
            frames.append(frame)
        return number

    here, quiet = number_of(env.reset(seed=seed % 2**32)[0]), 0
    for _ in range(steps):
        action: Any = known and known.towards_untried(here)
        quiet = quiet + 1 if known and action is None else 0
        if quiet > _QUIET_STEPS:
            break
        action = space.sample() if action is None else action
        frame, _, terminated, truncated, _ = env.step(action)
        there = number_of(frame)
        if known:
            known.note(here, int(action), None if terminated else there)
        here = number_of(env.reset()[0]) if terminated or truncated else there
    return frames


def _spread_out(frames: NDArray[np.float32], count: int) -> list[int]:
    """Choose frames one by one, each as far as possible from those before."""
    flat = frames.reshape(len(frames), -1)
    flat = flat - flat.mean(axis=0)
    squares = np.einsum("ij,ij->i", flat, flat)
    chosen, nearest = [0], np.full(len(flat), np.inf)
    while len(chosen) < count:
        nearest = np.minimum(nearest, squares + squares[chosen[-1]] - 2 * (flat @ flat[chosen[-1]]))
        nearest[chosen[-1]] = -np.inf
        chosen.append(int(nearest.argmax()))
    return chosen


def learn_frames(env: Frames, *, clusters: int, steps: int, seed: int) -> Hierarchy:
    """Return one Expert with a cluster for each distinct frame, or k-means clusters of them."""
    frames = np.array(_explore(env, steps, seed), np.float32)
    if len(frames) < 2:
        raise ValueError(
            f"every frame was the same in up to {steps:,} steps; render() must show the state"
        )
    if len(frames) <= clusters:
        layer = Layer(len(frames), centres=frames, learning_rate=0)
        return Hierarchy(frames.shape[1:], layer, seed=seed)
    centres = frames[_spread_out(frames, clusters)]
    layer = Layer(
        clusters, centres=centres, buffer=200, period=200, learning_rate=0.5, boosting=None
    )
    hierarchy = Hierarchy(frames.shape[1:], layer, seed=seed)
    hierarchy.run(np.random.default_rng(seed).permutation(frames))
    hierarchy.end_stream()
    return hierarchy
