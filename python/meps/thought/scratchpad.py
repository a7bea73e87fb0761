"""A thought space for agents that weigh one clip at a time."""

import itertools
from typing import Any, TypeAlias

import gymnasium as gym

from meps._encoding import spaces
from meps._encoding.bins import Bins
from meps._encoding.labelled import Labelled
from meps._util import checks
from meps.thought.space import Definition, ThoughtSpace

MAX_CONTENTS = 1_000_000
_Content: TypeAlias = tuple[tuple[int, int], ...]
"""Each observable on the pad with the offset of its value, in the observation's order."""


class Scratchpad(ThoughtSpace):
    """A thought space in which each thought copies one observable, with its value, onto a pad.

    The pad's whole content, in any order, is one thought state, and so one clip of a mePS agent. An
    observable on the pad cannot be copied again, and none can once the pad is full. A `LinearAgent`
    needs ``one_hot=True`` to read the pad.

    Args:
        env: The environment, of which only the observation space is kept.
        slots: How many observables the pad holds.
        bins: The bins that any ``Box`` parts of the observation need, as for `meps.Coupling`.

    Raises:
        ValueError: If the pad would have more than a million possible contents.

    Example:
        >>> pad = Scratchpad(gym.make("meps/InvasionGame-v0"))
        >>> pad.actions
        ('copy obs0', 'copy obs1', 'copy obs2')
        >>> pad.states.labels[pad.transition((3, 4, 7), pad.initial, 1)]
        '{obs1=4}'
    """

    def __init__(self, env: gym.Env[Any, Any], *, slots: int = 2, bins: Bins | None = None) -> None:
        checks.instance("env", env, gym.Env)
        self._flat = spaces.flatten(env.observation_space, "obs", bins)
        factors = self._flat.factors
        self._slots = min(checks.whole("slots", slots, 1), len(factors))
        _require_few([factor.size for factor in factors], self._slots)
        entries = [[(at, offset) for offset in range(f.size)] for at, f in enumerate(factors)]
        self._contents: list[_Content] = [
            content
            for filled in range(self._slots + 1)
            for chosen in itertools.combinations(entries, filled)
            for content in itertools.product(*chosen)
        ]
        self._numbers = {content: number for number, content in enumerate(self._contents)}
        clips = {entry: factors[entry[0]].clip(entry[1]) for each in entries for entry in each}
        labels = (f"{{{', '.join(map(clips.__getitem__, each))}}}" for each in self._contents)
        super().__init__(Labelled(labels), [f"copy {factor.name}" for factor in factors])
        arguments = {"slots": self._slots, "bins": self._flat.bins}
        self._definition = Definition(env.observation_space, arguments)

    def transition(self, observation: Any, thought: Any, action: int) -> int:
        action = checks.whole("the action", action, 0, len(self.actions) - 1)
        content = self._content(thought)
        if len(content) < self._slots and action not in dict(content):
            content = tuple(sorted((*content, (action, self._flat.offsets(observation)[action]))))
        return self._numbers[content]

    def allowed(self, observation: Any, thought: Any) -> list[int]:
        content = self._content(thought)
        allowed = [int(len(content) < self._slots)] * len(self.actions)
        for at, _ in content:
            allowed[at] = 0
        return allowed

    def _content(self, thought: Any) -> _Content:
        return self._contents[checks.whole("the thought", thought, 0, len(self._contents) - 1)]


def _require_few(sizes: list[int], slots: int) -> None:
    counts = [1]
    for size in sizes:
        pairs = itertools.pairwise([0, *counts, 0])
        counts = [fewer * size + same for fewer, same in pairs][: slots + 1]
        if sum(counts) > MAX_CONTENTS:
            raise ValueError(
                f"a pad with slots={slots} has more than {MAX_CONTENTS:,} possible contents here; "
                "use fewer slots, observables or bins"
            )
