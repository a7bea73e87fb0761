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
    r"""An agent that learns the value of each action as a sum of h-values, and needs no tuning.

    The value of an action is the discounted return that the agent expects after it. It is the sum
    of the h-values from all tails that the observation excites to that action. The agent draws its
    tails from what it has seen, and learns their h-values by temporal differences. While it learns
    it also explores, and once it is frozen it takes the best action. :doc:`/docs/values` describes
    the method and its results.

    A call that raises an error changes nothing, and neither does a query. NaN is refused in
    observations and rewards.

    The agent stores its latest 65,536 steps, or as many as fit into 48 MB. Its file holds those
    steps too, with their observations, so that training resumes bit for bit. It makes at most
    :math:`2^{23}` h-values, and its lookups hold at most :math:`2^{23}` values of observables. An
    endless run therefore stays below 300 MB, or twice that while tails are drawn anew. A history
    adds to that, and so does listing the rules. The file of an agent for CartPole has about 2 MB.

    Args:
        observation_space: A space of up to 2,048 numbers, which rules out pictures such as Atari's.
            A ``Box`` gives clips that are intervals, such as ``obs0=[-0.6, -0.4)``. It may be
            unbounded, and its bounds, units and offsets do not matter. Numbers that take few
            values, like the pixels of MiniGrid, also get a clip for each value. A discrete space
            gives a clip for each value, and integers without labels get intervals too, unless one
            stands alone. Text, such as MiniGrid's mission, is left out with a warning.
        action_space: A discrete or bounded space, with up to 1,024 values in all its parts. Parts
            are joined while they have at most 32 combinations. The values of those groups add up,
            so the agent cannot learn how one group depends on another.
        discount: The factor by which a reward counts less for each step that it comes later, from 0
            to 1. Raise it if what matters lies far more than 100 steps ahead.
        bodies: The most clips in a tail. By default a tail has up to four intervals, or the values
            of any number of discrete observables.
        bins: The number of bins for each observable within one grid of tails. By default it varies
            from 2 to 10 between grids.
        action_bins: The number of evenly spaced levels of a continuous action, from bound to bound.
            The default is 7 if the action is one number, and otherwise 5 for each number. Raise it
            for finer control.
        seed: The seed of the agent's own random stream. By default it is taken from the operating
            system.

    Raises:
        ValueError: If a space is too large, the actions are unbounded, or an option is out of
            range.
        TypeError: If an option is unknown or has the wrong type.

    Example:
        >>> import gymnasium as gym
        >>> import meps
        >>> env = gym.make("CliffWalking-v1")
        >>> agent = meps.ValueAgent.for_env(env, seed=0)
        >>> result = meps.train(agent, env, steps=100_000, seed=0)
        >>> meps.evaluate(agent, env, episodes=1).mean
        -13.0

    .. rubric:: The method in detail

    Tails come in sets, and an observation excites one tail of each. A *grid* cuts two to four
    observables into bins, with a random shift. There are 24 grids, and up to 8 more for each
    observable. A *lookup* has a tail for each combination of discrete values that has occurred.
    There are lookups for single observables, for pairs, and for the whole observation.

    The tails are drawn anew after 32 steps and whenever the steps have doubled, but at least every
    million steps. The cuts lie halfway between equal widths and equal shares of the latest
    observations. The new tails first learn the values of the old ones. To find the observables
    that matter, the agent measures how much its errors grow when one is replaced by its value at
    another step.

    Every 32 steps, and at the end of an episode, the agent goes back over those steps and moves
    each value towards its :math:`\lambda`-return, with :math:`\lambda = 0.9`. The return is cut off
    after an action that was clearly worse than the best. For each new step, one stored step is also
    learned again. Since some exploration gets into the returns, values tend to lie a little below
    those of the best policy.

    Each hyperedge has its own step size, which falls as it is used. In a grid, four fifths of an
    update also go to the other actions, so that errors in the value of a situation cancel when
    actions are compared.

    With a chance that falls from 0.2 to 0.02, the agent starts to repeat a random action. It does
    so for :math:`n` steps or more with a chance of :math:`1/n`. Until its rewards have varied 30
    times, it also seeks what is new to it.

    The h-values are a running mean of its estimates, over the last tenth of its steps and at most
    100,000. A frozen agent, an evaluation and an explanation use this mean.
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
        """Choose the best action, or explore if the agent is learning.

        While it learns, the agent acts on its latest estimates, and `values` gives their running
        mean. The two may therefore disagree about the best action.

        Args:
            observation: A value of the observation space.
            mask: The allowed actions, in the form that the action space's ``sample`` method takes,
                or as a set of clip names. By default all are allowed.

        Returns:
            A value of the action space.

        Raises:
            ValueError: If the observation or the mask is not valid.
        """
        return self._design.act(self._core, observation, mask)

    def learn(self, reward: float | Sequence[float]) -> None:
        """Take the reward for the latest action.

        The values follow within 32 steps, or at the end of the episode.

        Args:
            reward: One number, or a list of parts that are added up.

        Raises:
            ValueError: If the reward is NaN or too large.
        """
        self._core.learn(reward if type(reward) is float else checks.total_reward(reward))

    def end_episode(self, observation: Any = None, *, truncated: bool = False) -> None:
        """End the episode, and learn from its last steps.

        Args:
            observation: The episode's last observation. By default it is taken to equal the one
                before.
            truncated: Whether the episode was cut off, for instance by a time limit. The last
                observation then still has a value. Since it comes with no mask, that value counts
                the actions which the agent has tried before.
        """
        is_needed = truncated and observation is not None
        self._core.end_episode(self._numbers(observation) if is_needed else None, bool(truncated))

    def _numbers(self, observation: Any) -> list[Any]:
        self._design.observations.require_valid(observation)
        return self._design.observations.numbers(observation)

    @locked
    def values(self, observation: Any, *, mask: Any = None) -> dict[Hashable, float]:
        """Compute the discounted return that the agent expects of each allowed action.

        Args:
            observation: An observation, in any form that `act` takes.
            mask: The allowed actions, as for `act`. By default all are allowed.

        Returns:
            A dict from actions to values. A continuous action, or one of several parts, is keyed by
            a tuple in the order of its space.

        Raises:
            ValueError: If the observation or the mask is not valid, or the actions are too many to
                list.
        """
        numbers, heads = self._numbers(observation), self._design.heads
        values, (allowed, _) = self._core.values(numbers), self._chances(numbers, mask)
        return {heads.key(each): float(values[list(each)].sum()) for each in heads.choices(allowed)}

    def action_probabilities(self, observation: Any, *, mask: Any = None) -> dict[Hashable, float]:
        """Compute the exact probability of each action that the agent may take next.

        While the agent learns, the probabilities include its exploration.

        Args:
            observation: An observation, in any form that `act` takes.
            mask: The allowed actions, as for `act`. By default all are allowed.

        Returns:
            A dict from actions to probabilities, keyed as in `values`.

        Raises:
            ValueError: As for `values`.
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
        """Give each action's value, and the terms that add up to it.

        Args:
            observation: An observation, in any form that `act` takes.
            action: The action to explain, as `act` returns it or by the names of its clips. The
                default is the best one.
            mask: The allowed actions, as for `act`. By default all are allowed.
            top: How many lines of each kind to print.

        Returns:
            A `meps.explain.Verdict` that prints as text. Of more than 1,024 actions it covers the
            explained one, and those that differ from it in one part. It has these further fields.

            - ``values`` maps each allowed action to its value, best first.
            - ``value`` is the value of the explained action.
            - ``rival`` is the best of the other actions, or None if there is none.
            - ``terms`` has an item for each excited tail, with the ``tail`` and a dict ``h`` of
              what it adds to each action. Those that do most to separate the action from its rival
              come first.
            - ``by_observable`` has the same sums by observable, with each term split evenly among
              the observables of its tail. The empty tail is called ``(always)``.
            - ``edits`` describes the forbidden and pinned rules that apply.

        Raises:
            ValueError: If an argument is not valid, or the mask or an edit rules the action out.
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
        """List the hyperedges as rules, ranked by their lead times their support.

        Args:
            top: How many rules to return, or None for all.
            containing: The clips, or names of observables, that each rule must hold.

        Returns:
            A tuple of rules that prints as a table, and has ``to_dicts()`` for JSON. Each rule has
            a ``tail``, a ``head`` and an ``h``. Its ``lead`` is how far ``h`` lies above the mean
            of the tail's h-values for all actions. Its ``support`` is about how many steps of
            training excited the tail.

        Raises:
            ValueError: If ``containing`` has a name that is no observable and no clip of a rule.
        """
        design = self._design
        top = None if top is None else checks.whole("top", top, 1)
        found = ranked_rules(
            self._tails(), design.observations, design.heads, top=top, containing=containing
        )
        return found.after(self.edits)

    @locked
    def h(self, tail: Iterable[str], head: Iterable[str]) -> float:
        """Look up the h-value of a hyperedge.

        Args:
            tail: The clips of the hyperedge's tail, written as in `rules`.
            head: The clips of its head.

        Returns:
            The h-value, which is 0 if no rule has this tail.

        Raises:
            ValueError: If the head is not one that `rules` could list.
        """
        tails = self._tails()
        found = tails.find(tail_clips(self._design.observations, tail))
        return float(tails.h[found, self._head(head)].sum())

    @locked
    def set_h(self, tail: Iterable[str], head: Iterable[str], h: float) -> None:
        """Set the h-value of one of the agent's `rules`, from which further training goes on.

        Args:
            tail: The clips of the rule's tail, written as in `rules`.
            head: The clips of its head.
            h: The new h-value.

        Raises:
            ValueError: If no rule has this tail or this head, or if several rules have the tail.
                `pin` and `forbid` take any tail.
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
        """Keep the agent from taking an action while a tail is excited.

        The agent keeps to this even when it explores, and learns the best policy that is left.

        Edits work as a mask does. The environment's mask applies first, then what is forbidden, and
        then the pins from the latest to the oldest. An edit that would leave no action is passed
        over.

        Args:
            tail: Any clips, written as in `rules`, such as ``{"obs0>=1.5", "obs2=3"}``.
            head: The clips of the action, such as ``{"action=1"}``.

        Raises:
            ValueError: If a clip is not valid, if every action has the head, or if the head spans
                parts of the action that the agent chooses separately.
        """
        self._edit(tail, head, "forbidden")

    def pin(self, tail: Iterable[str], head: Iterable[str]) -> None:
        """Make the agent take an action whenever a tail is excited.

        A mask or a forbidden rule overrules a pin. Of two pins that apply, the later one decides.

        Args:
            tail: Any clips, as for `forbid`.
            head: The clips of the action.

        Raises:
            ValueError: If a clip is not valid, or if every action has the head.
        """
        self._edit(tail, head, "pinned")

    def release(self, tail: Iterable[str], head: Iterable[str]) -> None:
        """Undo `forbid` or `pin`.

        Args:
            tail: The tail of the edit.
            head: The head of the edit.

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
        """The rules that are forbidden or pinned, oldest first, as a `meps.explain.Edits`."""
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
        """The leaves that `meps.train` has recorded with ``history=True``, or None.

        It works like a `meps.History`, but has neither ``h`` nor ``changes``, because the tails are
        drawn anew during training. Each leaf stores the whole memory, and is a frozen agent with
        the values of its step. The recorded rewards are those of training, in which the agent
        explores.
        """
        wrap = functools.partial(_of_leaf, self._design, self._sources)
        return ValueHistory(self._leaves, wrap) if self._leaves else None

    @property
    @locked
    def num_parameters(self) -> int:
        """The number of h-values, counting all tails that have been excited in training."""
        return self._core.num_tails() * len(self._design.heads)

    @property
    def options(self) -> dict[str, Any]:
        """A dict of the constructor's options, except the spaces and ``seed``."""
        return dict(self._design.options)

    @property
    def learned_steps(self) -> int:
        return self._core.steps()

    @locked
    def seen_observations(self, most: int) -> list[Any]:
        """Return some of the stored steps' observations, evenly spread.

        :meta private:
        """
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

    def copies_like_new(self) -> bool:
        return True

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
