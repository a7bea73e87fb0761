"""An agent that deliberates again and again until it finds a flagged action."""

import collections
import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from meps import Agent, Memory
from meps._util import checks, locking
from meps.explain import Explanation
from meps_quantum.amplification.base import AmplifyingAgent
from meps_quantum.amplification.schedule import Odds, Schedule, ScheduleName
from meps_quantum.amplification.walks import Chain, Policy
from meps_quantum.arrays import Floats, drawn
from meps_quantum.hamiltonians.sectors import Clips

MAX_TRIES = 10**9


class _Flags(NamedTuple):
    """Those of one percept. Either few actions have a flag or few lack one, and those are kept."""

    by_default: bool = True
    exceptions: frozenset[Clips] = frozenset()

    def changed(self, action: Clips, *, flagged: bool) -> "_Flags":
        others = self.exceptions - {action}
        return _Flags(self.by_default, others if flagged == self.by_default else others | {action})

    def among(self, chain: Chain) -> NDArray[np.bool_]:
        flags = np.full(len(chain.actions), self.by_default)
        flags[[chain.actions[a] for a in self.exceptions if a in chain.actions]] ^= True
        return flags


class _Round(NamedTuple):
    percept: Clips
    action: Clips


class ReflectingAgent(AmplifyingAgent, family="reflecting"):
    """A mePS agent that repeats its walk until it ends in an action that has a flag.

    At first every action of a percept has a flag. A reward above 0 gives the latest action a flag,
    and any other reward takes it away. When the last flag is taken, all return. Flags outlast the
    episode, and only the last walk glows.

    If the flagged actions have the probability ε, a classical agent needs 1 / ε walks. Amplitude
    amplification needs about 1 / √ε calls, and gives the flagged actions in the same ratios.

    Args:
        memory: The `meps.Memory` to walk on.
        max_iterations: The most Grover iterations in one try, each of which costs two calls. The
            default of 0 is classical reflection, and None amplifies as far as it helps.
        schedule: ``"random"`` needs no knowledge of ε, and ``"best"`` knows it, as for
            `HybridAgent`.
        noise: The probability that one iteration depolarises, which makes the action uniformly
            random.
        max_tries: After so many tries, the agent takes the last action though it has no flag.
        **options: Arguments of `meps.Agent`, such as ``coupling``, ``policy``, ``update`` and
            ``seed``.

    Raises:
        ValueError: If an option is out of range, or the action includes hidden clips.

    Example:
        >>> import meps
        >>> edges = {("cue", "usual"): 9996.0, ("cue", "rare"): 3.0, ("cue", "rarer"): 1.0}
        >>> memory = meps.Memory.from_edges(edges, actions=["usual", "rare", "rarer"])
        >>> agent = ReflectingAgent(memory, policy=meps.Proportional(), max_iterations=None)
        >>> agent.set_flags({"cue"}, ["rare", "rarer"])
        >>> round(agent.action_probabilities({"cue"})[frozenset({"rare"})], 9)
        0.75
    """

    _episode = 0
    _rounds: Mapping[int, _Round] = {}
    """By open episode, its latest action. It is replaced, and never changed."""

    def __init__(
        self,
        memory: Memory,
        *,
        max_iterations: int | None = 0,
        schedule: ScheduleName = "random",
        noise: float = 0.0,
        max_tries: int = 1_000_000,
        **options: Any,
    ) -> None:
        checks.options(options, ReflectingAgent, Agent)
        given: dict[str, Any] = {"schedule": schedule, "max_iterations": max_iterations}
        self._adopt(Agent(memory, **options), noise=noise, max_tries=max_tries, **given)

    def _adopt(self, classical: Agent, *, max_tries: int, **options: Any) -> None:
        self._start(classical, Schedule(iteration_cost=2, **options))
        self._set_options(max_tries=max_tries)
        self._flags: dict[Clips, _Flags] = {}

    def act(self, observation: Any, *, mask: Any = None) -> Any:
        """Try until an action has a flag, and let a walk to that action glow.

        Args:
            observation: An observation of the environment, or the names of the percept's clips.
            mask: The allowed actions, in Gymnasium's form for the action space. By default all are
                allowed. If it leaves out every flagged action, all others count as flagged.

        Returns:
            The action, in the form that the environment takes.
        """
        walker = self._walker
        percept = tuple(walker.port.percept(observation))
        policy, flags, odds = self._deliberate(percept, mask)
        found = self._schedule.search(odds, walker.core.uniform, max_tries=self._max_tries)
        weights = _among(policy, flags == found.succeeded, uniformly=found.depolarised)
        number = drawn(weights, walker.core.uniform())
        policy.light(walker, number)
        action = list(policy.chain.actions)[number]
        self._rounds = {**self._rounds, self._episode: _Round(percept, action)}
        self._spend(calls=2 * found.iterations + found.tries, shots=found.tries)
        return walker.port.action(action)

    def learn(self, reward: float | Sequence[float]) -> None:
        """Update the h-values as `meps.Agent.learn` does, and the flag of the latest action.

        Args:
            reward: The reward for the latest action, or a list with one for each pair of layers.
        """
        self._classical.learn(reward)
        if (latest := self._rounds.get(self._episode)) is None or not self.learning:
            return
        flags = self._flags.get(latest.percept, _Flags())
        flags = flags.changed(latest.action, flagged=checks.total_reward(reward) > 0)
        if not flags.among(self._walks.chain(self._walker, latest.percept)).any():
            flags = _Flags()
        self._flags[latest.percept] = flags

    def end_episode(self, observation: Any = None, *, truncated: bool = False) -> None:
        self.abandon_episode()

    def action_probabilities(self, observation: Any, *, mask: Any = None) -> dict[Any, float]:
        """Return the exact probability of each action after reflection.

        Noise changes the ratios of the flagged actions, since a depolarised try can hit one too.

        Args:
            observation: An observation, as `act` takes it.
            mask: The allowed actions, as `act` takes them.

        Returns:
            A dictionary from actions to their probabilities.
        """
        result: dict[Any, float] = collections.defaultdict(float)
        for action, probability in self._reflected(observation, mask)[0].items():
            result[self._walker.port.key(list(action))] += probability
        return dict(result)

    def explain(
        self, observation: Any, *, action: Any = None, mask: Any = None, top: int = 5
    ) -> Explanation:
        """Say how likely each action is after reflection, and which single walks lead to it.

        Args:
            observation: An observation, as `act` takes it.
            action: The action to explain. The default is the likeliest.
            mask: The allowed actions, as `act` takes them.
            top: The most lines to print in each list.

        Returns:
            A `meps.explain.Explanation`, with a note of the chance that one walk ends at a flag.
        """
        reflected, odds = self._reflected(observation, mask)
        names = self._walker.graph.names.names
        ranked = {names(a): p for a, p in sorted(reflected.items(), key=lambda each: -each[1])}
        chosen = next(iter(ranked)) if action is None else action
        found = self._classical.explain(observation, action=chosen, mask=mask, top=top)
        note = f"One walk ends in a flagged action with probability {odds.prepared:.3g}."
        return dataclasses.replace(
            found, probabilities=ranked, without={}, notes=(*found.notes, note)
        )

    @locking.locked
    def flags(self, observation: Any) -> list[Any]:
        """List the actions that have a flag for an observation.

        Args:
            observation: An observation, as `act` takes it.

        Returns:
            The actions, in the form of the keys of `action_probabilities`.
        """
        walker = self._walker
        percept = walker.port.configuration(observation)
        chain = self._walks.policy(walker, percept).chain
        flags = zip(chain.actions, self._flags.get(percept, _Flags()).among(chain), strict=True)
        return [walker.port.key(list(action)) for action, flag in flags if flag]

    @locking.locked
    def set_flags(self, observation: Any, actions: Iterable[Any]) -> None:
        """Give a flag to just these actions, for one observation.

        Args:
            observation: An observation, as `act` takes it.
            actions: A list of actions, each as `act` returns it or by the names of its clips.

        Raises:
            ValueError: If there are none, or no walk from the observation leads to one of them.
        """
        if isinstance(actions, str) or not isinstance(actions, Iterable):
            raise TypeError(f"actions is {checks.brief(actions)}; give a list of actions")
        port = self._walker.port
        percept = port.configuration(observation)
        possible, chosen = self._walks.policy(self._walker, percept).chain.actions, set()
        for action in actions:
            if (clips := tuple(port.readout(action, possible.keys))) not in possible:
                raise ValueError(f"no walk leads to {checks.brief(action)}, so it can have no flag")
            chosen.add(clips)
        if not chosen:
            raise ValueError("actions is empty; flag at least one")
        self._flags[percept] = _Flags(False, frozenset(chosen))

    @property
    def calls(self) -> float:
        """The number of walks so far, in which a try with k iterations counts as 2k + 1."""
        return self._spending.calls

    @property
    def options(self) -> dict[str, Any]:
        """The options of reflection. The classical ones are in ``classical.options``."""
        return super().options | {"max_tries": self._max_tries}

    @locking.locked
    def select_episode(self, index: int) -> None:
        """Turn to one of several open episodes, each with its own glow and latest action.

        :meta private:
        """
        super().select_episode(index)
        self._episode = int(index)

    def abandon_episode(self) -> None:
        super().abandon_episode()
        self._rounds = {at: each for at, each in self._rounds.items() if at != self._episode}

    def file_state(self) -> dict[str, Any]:
        flags = [[p, f.by_default, sorted(f.exceptions)] for p, f in sorted(self._flags.items())]
        return super().file_state() | {"flags": flags, "round": self._rounds.get(self._episode)}

    @classmethod
    def from_file_state(cls, state: dict[str, Any]) -> Self:
        self = cls.__new__(cls)
        self._adopt(Agent.from_file_state(state["classical"]), **state["options"])
        self._restore_spending(state)
        last = len(self.memory.clips) - 1

        def clips(stored: Any) -> Clips:
            return tuple(sorted({checks.whole("a clip", each, 0, last) for each in stored}))

        for percept, by_default, exceptions in state["flags"]:
            listed = frozenset(map(clips, exceptions))
            self._flags[clips(percept)] = _Flags(checks.flag("a flag", by_default), listed)
        if state["round"] is not None:
            self._rounds = {0: _Round(*map(clips, state["round"]))}
        return self

    def _set_options(self, **options: Any) -> None:
        if "max_tries" in options:
            self._max_tries = checks.whole("max_tries", options.pop("max_tries"), 1, MAX_TRIES)
        super()._set_options(**options)

    def _deliberate(self, percept: Clips, mask: Any) -> tuple[Policy, NDArray[np.bool_], Odds]:
        policy = self._walks.policy(self._walker, percept, self._walker.port.masked(mask))
        flags = self._flags.get(percept, _Flags()).among(policy.chain)
        # A mask may have left out every flagged action.
        flags |= not flags.any()
        wanted, others = (float(policy.probabilities[each].sum()) for each in (flags, ~flags))
        return policy, flags, Odds(wanted / (wanted + others), float(flags.mean()))

    def _reflected(self, observation: Any, mask: Any) -> tuple[dict[Clips, float], Odds]:
        policy, flags, odds = self._deliberate(self._walker.port.configuration(observation), mask)
        total = np.zeros(len(flags))
        for place, share in np.ndenumerate(self._schedule.endings(odds, self._max_tries)):
            weights = _among(policy, flags == place[1], uniformly=bool(place[0]))
            if weights.any():
                total += weights / weights.sum() * share
        return dict(zip(policy.chain.actions, total.tolist(), strict=True)), odds


def _among(policy: Policy, kept: NDArray[np.bool_], *, uniformly: bool) -> Floats:
    return np.where(kept, 1.0 if uniformly else policy.probabilities, 0.0)
