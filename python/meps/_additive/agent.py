"""The agent whose hyperedges add up to the values of actions."""

import copy
import functools
import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, ClassVar, NamedTuple, Never, Self, cast

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from meps import _core
from meps._additive import columns, edits, history
from meps._additive.actions import Choice
from meps._additive.clip_names import tail_clips
from meps._additive.decisions import AdditiveDecisions
from meps._additive.design import Design
from meps._additive.edits import Guard, guard_of
from meps._additive.explanation import ValueExplanation, explanation
from meps._additive.history import Recorded, ValueHistory
from meps._additive.rules import ValueRules, ranked_rules
from meps._additive.tails import Tails
from meps._base.agent import HValueAgent
from meps._base.runs import NativeEnsemble, NativeLoop, Record, Run
from meps._encoding import spaces
from meps._encoding.sources import Sources
from meps._encoding.text import without_text
from meps._graph.clips import names_in
from meps._util import checks
from meps._util.locking import locked
from meps.envs.native import NativeEnv
from meps.envs.twins import Twin, find_twin
from meps.explain.edits import Edits


class ValueAgent(HValueAgent, family="value"):
    """Learns the value of each action as a sum of h-values, and needs no tuning.

    ``value(observation, action)`` is the sum of ``h(tail -> action)`` over the tails that the
    observation excites. The agent draws its tails from what it has seen, and learns their h-values
    by temporal differences. While it learns it also explores; frozen, it takes the best action.
    A refused call changes nothing, and neither do questions.

    Args:
        observation_space: Of up to 2,048 numbers. Parts that are text are left out, with a warning.
        action_space: Discrete or bounded, with up to 1,024 values in all its parts.
        discount: What a reward is worth for each step that it comes later, from 0 to 1.
        bodies: The most clips in a tail. By default, a tail has up to four intervals, or the values
            of any number of discrete observables.
        bins: For an observable within one grid of tails. By default it varies from 2 to 10.
        action_bins: The levels of a continuous action, from bound to bound. The default is 7 for a
            lone number, and else 5 for each.
        seed: Of the agent's own random stream.

    Raises:
        ValueError: If a space is too large, or the actions are unbounded.

    >>> import meps
    >>> env = gym.make("CliffWalking-v1")
    >>> agent = ValueAgent.for_env(env, seed=0)
    >>> result = meps.train(agent, env, steps=100_000, seed=0)
    >>> meps.evaluate(agent, env, episodes=1).mean
    -13.0
    """

    acts_best_when_frozen = True
    rule_order: ClassVar[str] = "by lead times support"
    _guards: tuple[Guard, ...] = ()

    def __init__(
        self,
        observation_space: gym.Space[Any],
        action_space: gym.Space[Any],
        *,
        discount: float = 0.99,
        bodies: int | None = None,
        bins: int | None = None,
        action_bins: int | None = None,
        seed: int | None = None,
        **unknown: Never,
    ) -> None:
        checks.options(unknown, ValueAgent, symbols={"gamma": "discount="})
        checks.instance("observation_space", observation_space, gym.Space)
        observation_space, texts = without_text(observation_space)
        super().__init__(observation_space, action_space)
        design = Design(observation_space, action_space, discount, bodies, bins, action_bins)
        self._start(design, _core.ValueAgent(design.core, checks.seed_or_entropy(seed)), [])
        if texts:
            checks.warn(f"the agent reads only numbers, and leaves out the text {', '.join(texts)}")

    def _start(self, design: Design, core: _core.ValueAgent, leaves: list[Recorded]) -> None:
        self._design, self._core, self._leaves = design, core, leaves
        core.set_learning(self._learning)
        core.set_guards(edits.for_core(self._guards))
        core.room_for_leaves = history.MAX_BYTES - sum(leaf.bytes for leaf in leaves)

    def act(self, observation: Any, *, mask: Any = None) -> Any:
        """Return an action. ``mask`` has Gymnasium's form, or is a set of allowed clips."""
        return self._design.act(self._core, observation, mask)

    def learn(self, reward: float | Sequence[float]) -> None:
        """Note the reward for the latest action. The values follow within 32 steps."""
        self._core.learn(reward if type(reward) is float else checks.total_reward(reward))

    def end_episode(self, observation: Any = None, *, truncated: bool = False) -> None:
        """Learn from the episode's last steps.

        Args:
            observation: The last one. Without it, the one before is taken to have stayed.
            truncated: Whether the episode was cut off, so that its last observation has a value.
        """
        is_needed = truncated and observation is not None
        self._core.end_episode(self._numbers(observation) if is_needed else None, bool(truncated))

    def _numbers(self, observation: Any) -> list[Any]:
        self._design.observations.require_valid(observation)
        return self._design.observations.numbers(observation)

    @locked
    def values(self, observation: Any, *, mask: Any = None) -> dict[Hashable, float]:
        """Return the discounted return that it expects of each allowed action.

        Composite and continuous actions are keyed by tuples, in the order of their space.
        """
        numbers, heads = self._numbers(observation), self._design.heads
        values, (allowed, _) = self._core.values(numbers), self._chances(numbers, mask)
        return {heads.key(each): float(values[list(each)].sum()) for each in heads.choices(allowed)}

    def action_probabilities(self, observation: Any, *, mask: Any = None) -> dict[Hashable, float]:
        """Return the exact probability of each action that it may take next, keyed as in `values`.

        While it learns, they include its exploration.
        """
        numbers, heads = self._numbers(observation), self._design.heads
        allowed, probability = self._chances(numbers, mask)
        if not self._learning:
            allowed = self._core.choice(numbers, self._design.flags(mask))[-1]
        return {heads.key(each): probability(each) for each in heads.choices(allowed)}

    def _chances(
        self, numbers: list[Any], mask: Any
    ) -> tuple[NDArray[np.bool_], Callable[[Choice], float]]:
        """Return the allowed heads, and a function that gives an action's probability."""
        repeats, explores, *among = self._core.choice(numbers, self._design.flags(mask))
        ways = (repeats, (1 - repeats) * explores, (1 - repeats) * (1 - explores))
        shares = [
            (way / self._design.heads.count(flags), flags.tolist())
            for way, flags in zip(ways, among, strict=True)
        ]

        def probability(choice: Choice) -> float:
            return math.fsum(p for p, flags in shares if all(flags[head] for head in choice))

        return among[1].astype(bool), probability

    def explain(
        self, observation: Any, *, action: Any = None, mask: Any = None, top: int = 5
    ) -> ValueExplanation:
        """Give each action's value, and the terms that add up to it, by tail and by observable.

        Args:
            action: The one to explain, as `act` returns it or by its clips' names. The default is
                the best.
            top: How many lines of each kind to print.
        """
        design, numbers = self._design, self._numbers(observation)
        allowed, probability = self._chances(numbers, mask)
        return explanation(
            Tails(self._core.excited_tails(numbers), design.observations, len(design.heads)),
            design.observations,
            design.heads,
            percept=design.observations.percept(observation),
            values=self._core.values(numbers),
            allowed=allowed,
            asked=allowed if action is None else design.heads.matching(action),
            probability=probability,
            edits=[str(each.edit) for each in self._guards if each.applies(numbers)],
            top=checks.whole("top", top, 1),
        )

    @locked
    def rules(self, *, top: int | None = 20, containing: Iterable[str] = ()) -> ValueRules:
        """Rank the hyperedges by how strongly, and how often, they speak for their action.

        Args:
            top: How many to return, or None for all.
            containing: Clips, or names of observables, that a rule must hold.
        """
        design = self._design
        top = None if top is None else checks.whole("top", top, 1)
        found = ranked_rules(
            self._tails(), design.observations, design.heads, top=top, containing=containing
        )
        return found.after(self.edits)

    @locked
    def h(self, tail: Iterable[str], head: Iterable[str]) -> float:
        """Return the h-value of a hyperedge, which is 0 if the tail is not among its rules."""
        tails = self._tails()
        found = tails.find(tail_clips(self._design.observations, tail))
        return float(tails.h[found, self._head(head)].sum())

    @locked
    def set_h(self, tail: Iterable[str], head: Iterable[str], h: float) -> None:
        """Set the h-value of one of its `rules`. Further training goes on from that value.

        Raises:
            ValueError: If no rule has this tail. `pin` and `forbid` take any tail.
        """
        clips, tails = tail_clips(self._design.observations, tail), self._tails()
        if len(found := tails.find(clips)) != 1:
            raise ValueError(
                f"{'several rules have' if found else 'no rule has'} the tail "
                f"{checks.brief(sorted(clips))}; give one as rules() lists it, or use pin or forbid"
            )
        self._core.set_h(tails.ids(found[0]), self._head(head), checks.number("h", h))

    def _head(self, head: Iterable[str]) -> int:
        heads, clips = self._design.heads, set(names_in("the head", head))
        fits = heads.matching(clips)
        parts = [part for part in heads.parts if not fits[part].all()] or heads.parts
        if len(parts) != 1 or np.count_nonzero(fits[parts[0]]) != 1:
            raise ValueError(f"the head is {checks.brief(head)}; give one as rules() lists it")
        return parts[0][int(fits[parts[0]].argmax())]

    def forbid(self, tail: Iterable[str], head: Iterable[str]) -> None:
        """Never take an action while a tail is excited, unless no other action is allowed.

        The agent keeps to this when it explores, and learns to do without the action there.

        Args:
            tail: Any clips, written as in its rules, such as ``{"obs0>=1.5", "obs2=3"}``.
            head: The clips of the action, such as ``{"action=1"}``.
        """
        self._edit(tail, head, "forbidden")

    def pin(self, tail: Iterable[str], head: Iterable[str]) -> None:
        """Always take an action while a tail is excited, unless it is masked or forbidden.

        The arguments are those of `forbid`. Of two pins that apply, the later one decides.
        """
        self._edit(tail, head, "pinned")

    def release(self, tail: Iterable[str], head: Iterable[str]) -> None:
        """Undo a `forbid` or a `pin`.

        Raises:
            ValueError: If there is no such edit.
        """
        self._edit(tail, head, None)

    @locked
    def _edit(self, tail: Iterable[str], head: Iterable[str], kind: edits.Kind | None) -> None:
        made = [condition for each in self._guards for condition in each.conditions]
        guard = guard_of(self._design, tail, head, kind or "pinned", self._tails, made)
        others = tuple(each for each in self._guards if each.edit[:2] != guard.edit[:2])
        if kind is None and len(others) == len(self._guards):
            raise ValueError(f"{guard.edit.rule} is neither forbidden nor pinned; see agent.edits")
        self._guards = others if kind is None else (*others, guard)
        self._core.set_guards(edits.for_core(self._guards))

    @property
    def edits(self) -> Edits:
        """What is forbidden or pinned, oldest first. Each has a tail, a head and a kind."""
        return Edits(each.edit for each in self._guards)

    def decisions(self, observation: Any, mask: Any, **how: bool) -> AdditiveDecisions:
        numbers = None if observation is None else self._numbers(observation)
        return AdditiveDecisions(self._design, self._core, self._guards, numbers, mask, **how)

    def _count_rules(self) -> int:
        return int(np.count_nonzero(self._tails().h))

    def _tails(self) -> Tails:
        return Tails(self._core.all_tails(), self._design.observations, len(self._design.heads))

    @property
    @locked
    def history(self) -> "ValueHistory[ValueAgent] | None":
        """The leaves that have been recorded so far, or None. `train` records with ``history=``."""
        wrap = functools.partial(_of_leaf, self._design, self._sources)
        return ValueHistory(self._leaves, wrap) if self._leaves else None

    @property
    @locked
    def num_parameters(self) -> int:
        """The h-values of all tails that have been excited in training."""
        return self._core.num_tails() * len(self._design.heads)

    @property
    def options(self) -> dict[str, Any]:
        """Those that it was made with, except ``seed``."""
        return dict(self._design.options)

    @property
    def learned_steps(self) -> int:
        return self._core.steps()

    @locked
    def seen_observations(self, most: int) -> list[Any]:
        """Return some of the stored steps' observations, evenly spread."""
        observations = self._design.observations
        rows = self._core.stored_observations(most).reshape(-1, len(observations.names))
        return list(map(observations.from_numbers, rows.tolist()))

    def record_interval(self, interval: _core.Interval) -> None:
        if not self._leaves or self._leaves[-1].steps < self.learned_steps:
            self._core.add_leaf(interval)
            self._take_leaves()

    def _take_leaves(self) -> None:
        for steps, reward, earned, length, memory in self._core.take_leaves():
            # A frozen agent's steps do not count.
            if not self._leaves or self._leaves[-1].steps < steps:
                self._leaves.append(Recorded(steps, reward, earned, length, columns.packed(memory)))

    def parse_observation(self, assignments: Sequence[str]) -> Any:
        return self._design.observations.parsed(assignments)

    def parse_action(self, assignments: Sequence[str]) -> set[str]:
        return set(assignments)

    def _likeliest_action(self, row: NDArray[np.int32]) -> tuple[int, float]:
        # A prediction does not explore, even while the agent learns.
        numbers, heads = self._numbers(row), self._design.heads
        best = list(heads.choices(self._core.choice(numbers, b"")[-1]))
        is_guess = not self._core.values(numbers).any()
        return cast(int, heads.key(best[0])), 0.0 if is_guess else 1 / len(best)

    def seed_random_stream(self, seed: int) -> None:
        self._core.reseed(seed)

    def select_episode(self, index: int) -> None:
        self._core.select_episode(index)

    def abandon_episode(self) -> None:
        self._core.abandon_episodes()

    def _set_learning(self, learning: bool) -> None:
        self._learning = learning
        self._core.set_learning(learning)

    def frozen_copy(self, seed: int, *, best: bool) -> Self | None:
        if best or not self.acts_best_when_frozen:
            return super().frozen_copy(seed, best=best)
        # Its runs of exploration come only from acting, and not from its probabilities.
        twin = self.copy(seed=seed)
        twin.learning = False
        twin._core.explore()  # noqa: SLF001
        return twin

    def unguarded_calls(self) -> tuple[Callable[..., Any], Callable[[Any], Any]]:
        # The loop gives this family only floats.
        return super().unguarded_calls()[0], self._core.learn

    def _twin(self, env: gym.Env[Any, Any], run: Run) -> Twin | None:
        if not spaces.fit(self._design.spaces, env):
            return None
        twin = find_twin(env, run, actions=self._design.levels, acted=self._design.factors.flat)
        # Where a mask is wanted and there is none, the loop in Python gives the error.
        return twin if twin and twin.has_mask == run.use_mask else None

    def native_loop(self, env: gym.Env[Any, Any], run: Run) -> NativeLoop | None:
        if (twin := self._twin(env, run)) is None:
            return None
        plan = run.plan(twin.time_limit)

        def train() -> Record:
            try:
                with twin.running():
                    return self._core.train(twin.task, plan, run.report, run.interval)
            finally:
                self._take_leaves()

        return train

    def native_seating(self, env: gym.Env[Any, Any], run: Run) -> _core.Seating | None:
        return self._core.seating() if self._twin(env, run) else None

    def native_ensemble(self, env: gym.Env[Any, Any], run: Run) -> NativeEnsemble | None:
        if not isinstance(env.unwrapped, NativeEnv) or (twin := self._twin(env, run)) is None:
            return None
        task, plan = twin.task, run.plan(twin.time_limit)
        return lambda size, threads: self._core.train_ensemble(
            task, plan, size, run.seed or 0, threads, run.report
        )

    def file_state(self) -> dict[str, Any]:
        own = {"options": self.options, "learned": columns.packed(self._core.state())}
        recorded = history.stored(self._leaves) if self._leaves else None
        return super().file_state() | own | {"history": recorded} | edits.stored(self._guards)

    @classmethod
    def from_file_state(cls, state: dict[str, Any]) -> Self:
        self = super().from_file_state(state)
        assert self._env_spaces is not None
        design = Design(*self._env_spaces, **state["options"])
        core = _core.ValueAgent.restored(design.core, columns.unpacked(state["learned"]))
        self._guards = edits.restored(state, design)
        self._start(design, core, history.restored(state["history"]) if state["history"] else [])
        return self

    @locked
    def __getstate__(self) -> dict[str, Any]:
        own = {"_core": columns.packed(self._core.state()), "_leaves": list(self._leaves)}
        return vars(self) | own | {"_sources": copy.deepcopy(self._sources)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        core = _core.ValueAgent.restored(self._design.core, columns.unpacked(state["_core"]))
        self._start(self._design, core, self._leaves)

    @locked
    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = type(self).__new__(type(self))
        # A leaf never changes, so the copies share it.
        memo |= {id(self._core): self._core.copy(), id(self._leaves): list(self._leaves)}
        vars(twin).update(copy.deepcopy(vars(self), memo))
        twin._start(twin._design, twin._core, twin._leaves)  # noqa: SLF001
        return twin

    def __repr__(self) -> str:
        size, steps = self.num_parameters, self.learned_steps
        return f"<ValueAgent with {size:,} parameters, after {steps:,} steps>"


class Parts(NamedTuple):
    """What distillation and the exporter read of an additive agent."""

    design: Design
    core: _core.ValueAgent
    guards: tuple[Guard, ...]
    tails: Callable[[], Tails]
    twin: Callable[[gym.Env[Any, Any], Run], Twin | None]


def parts_of(agent: ValueAgent) -> Parts:
    return Parts(agent._design, agent._core, agent._guards, agent._tails, agent._twin)  # noqa: SLF001


def action_clips_of(agent: ValueAgent) -> list[str]:
    return agent._design.heads.clip_names()  # noqa: SLF001


def count_rules(agent: ValueAgent) -> int:
    """Return how many rules there are, without naming their clips."""
    return agent._count_rules()  # noqa: SLF001


def _of_leaf(design: Design, sources: Sources, leaf: Recorded) -> ValueAgent:
    agent = ValueAgent.__new__(ValueAgent)
    vars(agent).update(_env_spaces=design.spaces, _sources=sources, _learning=False)
    core = _core.ValueAgent.of_leaf(design.core, columns.unpacked(leaf.memory), leaf.steps)
    agent._start(design, core, [])  # noqa: SLF001
    return agent
