"""Every action sequence of a deterministic task, with what it shows and earns.

The simulator needs this table to know what a superposition of episodes would give. An agent on a
device would not have it, and nothing that is learned comes from it but the outcomes of its tries.
"""

import dataclasses
import functools
import math
import random
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from meps._encoding.ports import Port
from meps._training.stepping import as_reward
from meps._util import checks
from meps._util.attributes import Immutable
from meps.storage.container import typed
from meps_quantum.arrays import Floats
from meps_quantum.hamiltonians.sectors import Clips

MAX_SEQUENCES = 2**20
LOST, WON = 0, 1
"""The two nodes in which episodes end."""
_PROBES, _LONGEST_PROBE, _REPLAYS = 16, 2000, 64


@dataclasses.dataclass(frozen=True, eq=False)
class Sequences(Immutable):
    """The tree of all sequences, in which equal branches are one node. The last is the root."""

    percepts: list[Clips]
    shown: NDArray[np.int64]
    """By node: the number of its percept."""
    children: NDArray[np.int64]
    """By node and action. Each comes before its parent."""
    rewards: Floats
    """By node and action."""

    @property
    def root(self) -> int:
        return len(self.shown) - 1

    @property
    def length(self) -> int:
        return len(self._levels)

    @functools.cached_property
    def _levels(self) -> list[NDArray[np.int64]]:
        """The nodes at which each step is taken, from the last step to the first."""
        levels = [np.array([self.root])]
        while (following := np.unique(self.children[levels[-1]])).min() > WON:
            levels.append(following)
        if following.max() > WON:
            raise ValueError("the stored sequences differ in length")
        return levels[::-1]

    def chances(self, policy: Floats) -> Floats:
        """Return for each node those of [losing, winning], under a policy by percept and action."""
        result = np.eye(len(self.shown), 2)
        for nodes in self._levels:
            weighed = policy[self.shown[nodes], :, None] * result[self.children[nodes]]
            result[nodes] = weighed.sum(axis=1)
        return np.minimum(result, 1)

    @functools.cached_property
    def uniform_chances(self) -> Floats:
        width = self.children.shape[1]
        return self.chances(np.full((len(self.percepts), width), 1 / width))

    def stored(self) -> dict[str, Any]:
        arrays = {"shown": self.shown, "children": self.children, "rewards": self.rewards}
        return {"percepts": [list(each) for each in self.percepts], **arrays}

    @classmethod
    def restored(cls, state: dict[str, Any], clips: int, actions: int) -> Self:
        percepts = [
            tuple(sorted({checks.whole("a clip", clip, 0, clips - 1) for clip in each}))
            for each in state["percepts"]
        ]
        shown = typed("shown", state["shown"], np.int64)
        children = typed("children", state["children"], np.int64, actions)
        rewards = typed("rewards", state["rewards"], np.float64, actions)
        inner = np.arange(WON + 1, len(shown))
        if not (
            WON + 1 < len(shown) == len(children) == len(rewards)
            and 0 <= shown.min() <= shown.max() < len(percepts)
            and children.min() >= 0
            and (children[inner] < inner[:, None]).all()
            and np.isfinite(rewards).all()
        ):
            raise ValueError("the stored sequences do not form a tree")
        self = cls(percepts, shown, children, rewards)
        if not self.uniform_chances[self.root, WON]:
            raise ValueError("none of the stored sequences is rewarded")
        return self


class _Step(NamedTuple):
    reward: float
    percept: Clips | None
    """The next one, or None if the episode has ended."""


def stochastic(evidence: str) -> ValueError:
    return ValueError(
        f"the task is stochastic: {evidence}. Amplification needs each sequence of actions to have "
        "one outcome, from one start; make the task deterministic, or use a classical meps.Agent"
    )


def varying(evidence: str) -> ValueError:
    return ValueError(
        f"the task's episodes have no fixed length: {evidence}. Sequences in a superposition must "
        "all end together; let every episode run to one length, or use a classical meps.Agent"
    )


def tabulate(env: gym.Env[Any, Any], port: Port, actions: Sequence[Clips]) -> Sequences:
    """Play every sequence. A few probes come first, so that most refusals cost no wait."""
    player = _Player(env, port, actions)
    length = player.probe()
    if len(actions) < 2 or len(actions) ** length > MAX_SEQUENCES:
        raise ValueError(
            f"the task has {len(actions):,}^{length:,} sequences of actions, and the simulator "
            f"takes from 2 to {MAX_SEQUENCES:,}; change the length of its episodes or its actions"
        )
    table = _Tabulator(player, len(actions), length).run()
    if not table.uniform_chances[table.root, WON]:
        raise ValueError(
            "no sequence of actions earned a return above 0, so there is nothing to amplify; "
            "reward the goal, and check that it is the same in every episode"
        )
    player.confirm(table)
    return table


class _Player:
    def __init__(self, env: gym.Env[Any, Any], port: Port, actions: Sequence[Clips]) -> None:
        self.env, self._port, self._random = env, port, random.Random(0)
        self.actions = [port.action(each) for each in actions]

    def reset(self, *, reseed: bool = False) -> Clips:
        seed = self._random.getrandbits(31) if reseed else None
        return tuple(self._port.percept(self.env.reset(seed=seed)[0]))

    def step(self, action: int) -> _Step:
        observation, reward, terminated, truncated, _ = self.env.step(self.actions[action])
        percept = None if terminated or truncated else tuple(self._port.percept(observation))
        return _Step(as_reward(reward), percept)

    def probe(self) -> int:
        """Return the length of an episode, after playing random sequences twice each."""
        lengths, first = set(), self.reset(reseed=True)
        for _ in range(_PROBES):
            actions = self._random.choices(range(len(self.actions)), k=_LONGEST_PROBE)
            once, again = self._episode(actions, first), self._episode(actions, first)
            if once != again:
                raise stochastic("the same actions gave other observations or rewards")
            lengths.add(len(once) if once[-1].percept is None else math.inf)
        if max(lengths) == math.inf:
            raise varying(f"one had not ended after {_LONGEST_PROBE:,} steps")
        if len(lengths) > 1:
            raise varying(f"one took {min(lengths):,} steps and another {max(lengths):,}")
        return int(min(lengths))

    def _episode(self, actions: Sequence[int], first: Clips) -> list[_Step]:
        if self.reset(reseed=True) != first:
            raise stochastic("episodes start with different observations")
        steps: list[_Step] = []
        for action in actions:
            steps.append(self.step(action))
            if steps[-1].percept is None:
                break
        return steps

    def confirm(self, table: Sequences) -> None:
        """Replay rewarded sequences, whose last step has been seen only once."""
        first = table.percepts[table.shown[table.root]]
        for _ in range(_REPLAYS):
            node, actions, rewards = table.root, [], []
            while node > WON:
                weights = table.uniform_chances[table.children[node], WON]
                actions += self._random.choices(range(len(weights)), weights.tolist())
                rewards.append(table.rewards[node, actions[-1]])
                node = table.children[node, actions[-1]]
            if [step.reward for step in self._episode(actions, first)] != rewards:
                raise stochastic("a rewarded sequence earned something else when it was repeated")


class _Tabulator:
    """Searches depth first. It returns to a fork by replaying, as not every task can be copied."""

    def __init__(self, player: _Player, width: int, length: int) -> None:
        self._player, self._width, self._length = player, width, length
        self._percepts: dict[Clips, int] = {}
        self._nodes: dict[tuple[int, tuple[int, ...], tuple[float, ...]], int] = {}

    def run(self) -> Sequences:
        self._node((), 0.0, self._player.reset())
        end = (0, (LOST,) * self._width, (0.0,) * self._width)
        shown, children, rewards = zip(end, end, *self._nodes, strict=True)
        arrays = np.array(shown, np.int64), np.array(children, np.int64), np.array(rewards)
        return Sequences(list(self._percepts), *arrays)

    def _node(self, taken: tuple[int, ...], earned: float, percept: Clips) -> int:
        children, rewards, steps = [], [], len(taken) + 1
        for action in range(self._width):
            if action:
                self._replay(taken, earned, percept)
            reward, following = self._player.step(action)
            if (following is None) != (steps == self._length):
                other = f"{steps:,}" if following is None else "more"
                raise varying(f"one took {self._length:,} steps and another {other}")
            rewards.append(reward)
            if following is None:
                children.append(WON if earned + reward > 0 else LOST)
            else:
                children.append(self._node((*taken, action), earned + reward, following))
        shown = self._percepts.setdefault(percept, len(self._percepts))
        key = (shown, tuple(children), tuple(rewards))
        return self._nodes.setdefault(key, WON + 1 + len(self._nodes))

    def _replay(self, taken: tuple[int, ...], earned: float, percept: Clips) -> None:
        found: Clips | None = self._player.reset()
        total = 0.0
        for action in taken:
            reward, found = self._player.step(action)
            total += reward
            if found is None:
                break
        if (total, found) != (earned, percept):
            raise stochastic("the same actions gave other observations or rewards")
