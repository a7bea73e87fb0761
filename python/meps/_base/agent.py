"""The base class of all families of agents."""

import abc
import copy
import functools
import inspect
import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, Self

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from meps import _core
from meps._base.decisions import SpaceDecisions
from meps._base.runs import Floats, NativeEnsemble, NativeLoop, Run
from meps._encoding import players, sources, vectors, words
from meps._encoding.coupling import Spaces
from meps._util import checks, registry
from meps._util.locking import Lockable, locked
from meps.explain import questions
from meps.explain.decisions import Decisions
from meps.storage import container, couplings, origins
from meps.storage import sources as stored_sources

_REQUIRED = (
    *("act", "learn", "end_episode", "action_probabilities", "explain", "seed_random_stream"),
    *("file_state", "from_file_state"),
)


def _arguments(function: Callable[..., Any]) -> list[str]:
    return list(inspect.signature(function).parameters)[1:]


class BaseAgent(Lockable):
    """The base of every family of agents, which training, sweeps, files and the commands use.

    Declare a family as ``class MyAgent(meps.BaseAgent, family="mine")``, and write the abstract
    methods. The base adds copying, saving, freezing, locks for threads, and the comparison of an
    environment with the agent's own. `meps.testing.check_agent` tests the result.

    Args:
        observation_space, action_space: Those of the environment that the agent is for.
    """

    _meps_family: ClassVar[str] = ""
    _learning = True
    _env_spaces: Spaces | None = None
    _sources: sources.Sources = None
    _meps_trained_in = origins.TrainedIn()

    def __init_subclass__(cls, *, family: str | None = None, **more: Any) -> None:
        super().__init_subclass__(**more)
        if family is None:
            return
        registry.add(family, cls)
        cls._meps_family = family
        guards: dict[str, Any] = {
            "act": cls._guard_act,
            "learn": cls._guard_learn,
            "end_episode": cls._guard_end_episode,
        }
        for name in _REQUIRED[:-1]:
            method = getattr(cls, name)
            # The quick guards take just the base's arguments.
            is_usual = _arguments(method) == _arguments(getattr(BaseAgent, name))
            setattr(cls, name, (guards.get(name, locked) if is_usual else locked)(method))

    def __init__(self, observation_space: gym.Space[Any], action_space: gym.Space[Any]) -> None:
        if not self._meps_family:
            raise TypeError(
                f"{type(self).__name__} needs a name for its files; declare it as "
                f'class {type(self).__name__}(meps.BaseAgent, family="...")'
            )
        # Not by ABCMeta, which would clash with the metaclass of a user's other base.
        for name in _REQUIRED:
            if getattr(getattr(self, name), "__isabstractmethod__", False):
                raise TypeError(f"{type(self).__name__} lacks the method {name}; write it")
        checks.instance("observation_space", observation_space, gym.Space)
        checks.instance("action_space", action_space, gym.Space)
        self._env_spaces = Spaces(observation_space, action_space)

    # What a family must write.

    @abc.abstractmethod
    def act(self, observation: Any, *, mask: Any = None) -> Any:
        """Return an action. ``mask`` has the form that the action space's ``sample`` takes."""

    @abc.abstractmethod
    def learn(self, reward: float) -> None:
        """Learn from the reward for the latest action, unless `learning` is False."""

    @abc.abstractmethod
    def end_episode(self, observation: Any = None, *, truncated: bool = False) -> None:
        """End the episode at its last observation, if given. With no open episode, do nothing."""

    @abc.abstractmethod
    def action_probabilities(self, observation: Any, *, mask: Any = None) -> dict[Any, float]:
        """Return the probability with which `act` would take each action, and change nothing."""

    @abc.abstractmethod
    def explain(
        self, observation: Any, *, action: Any = None, mask: Any = None, top: int = 5
    ) -> Any:
        """Return the reasons for an action, as an object that prints and has ``to_dict()``."""

    @abc.abstractmethod
    def seed_random_stream(self, seed: int) -> None:
        """Restart the agent's random stream from this seed."""

    @abc.abstractmethod
    def file_state(self) -> dict[str, Any]:
        """Return what `save` writes. A family adds JSON values and NumPy arrays to the base's."""
        return (couplings.stored_spaces(self._env_spaces) if self._env_spaces else {}) | {
            "learning": self.learning,
            "sources": stored_sources.stored(self.env_sources),
        }

    @classmethod
    @abc.abstractmethod
    def from_file_state(cls, state: dict[str, Any]) -> Self:
        """Return the agent of a `file_state`. A family fills in the one that the base returns."""
        self = cls.__new__(cls)
        self._learning = checks.flag("learning", state.get("learning", True))
        self._sources = stored_sources.restored(state)
        # A family with a coupling keeps the spaces in that.
        self._env_spaces = couplings.restored_spaces(state) if "action_space" in state else None
        return self

    # What the base gives.

    @classmethod
    def for_env(cls, env: vectors.AnyEnv, **options: Any) -> Self:
        """Make an agent for an environment's spaces. ``options`` go to the constructor.

        In a world of several players, the option ``player`` names the one that it is for.
        """
        env = vectors.single(players.view(env, options.pop("player", None)))
        agent = cls(env.observation_space, env.action_space, **options)
        if agent.env_spaces is None:
            raise TypeError(f"{cls.__name__}.__init__ must pass the spaces to super().__init__")
        agent.env_sources = sources.of(env)
        return agent

    @classmethod
    def from_options(cls, env: gym.Env[Any, Any], **options: Any) -> Self:
        """Make an agent from the plain values of a sweep's file or a command, as `for_env` does."""
        return cls.for_env(env, **options)

    @classmethod
    def option_names(cls) -> list[str]:
        """Return what `from_options` takes: the options of `for_env` and of the constructor."""
        names = checks.keyword_only(cls.for_env)
        for kind in cls.__mro__[: cls.__mro__.index(BaseAgent)]:
            if (constructor := vars(kind).get("__init__")) is None:
                continue
            # The first two are the spaces, or what stands for them.
            for at, each in enumerate(inspect.signature(constructor).parameters.values()):
                if each.kind == each.KEYWORD_ONLY or (at > 2 and each.kind < each.VAR_POSITIONAL):
                    names.append(each.name)
            if checks.keywords(constructor) is not None:
                break
        return names

    @property
    def env_spaces(self) -> tuple[gym.Space[Any], gym.Space[Any]] | None:
        """The observation and action spaces that it was made for. None if it takes clip names."""
        return self._env_spaces

    @property
    def learning(self) -> bool:
        """Set it to False to freeze the agent. Its copies and files then stay frozen too."""
        return self._learning

    @learning.setter
    @locked
    def learning(self, value: bool) -> None:
        self._set_learning(checks.flag("learning", value))

    def copy(self, *, seed: int | None = None) -> Self:
        """Return an independent copy. Without a new ``seed`` it would make the same choices."""
        twin = copy.deepcopy(self)
        if seed is not None:
            twin.seed_random_stream(checks.seed_or_entropy(seed))
        return twin

    @locked
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the agent to a file, from which `meps.load` resumes it bit for bit.

        An earlier file of that name is replaced only once the new one is whole.
        """
        container.write(
            path, self._meps_family, self.file_state() | origins.stored(self.trained_in)
        )

    @locked
    def why_not(
        self, observation: Any, action: Any, *, mask: Any = None, top: int = 5
    ) -> questions.Contrast:
        """Say why the agent prefers its likeliest action to another, and what would change that.

        Args:
            action: The other one, as `act` returns it or by its clips' names.
            top: How many reasons to print.
        """
        top = checks.whole("top", top, 1)
        return questions.why_not(self._around(observation, mask), observation, action, top)

    @locked
    def counterfactual(
        self, observation: Any, *, action: Any = None, mask: Any = None
    ) -> questions.Counterfactual:
        """Return the smallest change of an observation that alters the likeliest action.

        It changes the fewest observables, and among such changes it goes the shortest way. The
        result says whether the search was exhaustive.

        Args:
            action: The one that the change must lead to. By default any will do, and so will a tie.
        """
        return questions.counterfactual(self._around(observation, mask), observation, action)

    @locked
    def sufficient_clips(self, observation: Any, *, mask: Any = None) -> questions.SufficientClips:
        """Return the fewest clips of an observation that fix the likeliest action.

        With them the agent decides the same, whatever the other observables are. The result says
        whether the search was exhaustive.
        """
        return questions.sufficient_clips(self._around(observation, mask), observation)

    def _around(self, observation: Any, mask: Any) -> Decisions:
        if observation is None:
            raise TypeError("the observation is None; give one as act takes it")
        return self.decisions(observation, mask)

    def select_episode(self, index: int) -> None:
        """Choose the open episode to which `act`, `learn` and `end_episode` refer.

        Training on a vector environment keeps one for each sub-environment, and returns to number
        0, the default. A family of your own overrides this to train there.

        Raises:
            TypeError: If ``index`` is not 0, and the family can keep only one episode open.
        """
        if index != 0:
            raise TypeError(
                f"{type(self).__name__} keeps one open episode, and a vector environment needs one "
                "for each sub-environment; train it on a single environment, or give its family a "
                "select_episode"
            )

    def _set_learning(self, learning: bool) -> None:
        self._learning = learning

    # What the built-in families refine. The reference leaves these out, as they may change.

    remembers_observations: ClassVar[bool] = False
    """Whether its choice depends on earlier observations, and so cannot be foreseen."""

    takes_reward_parts = False
    """Whether `learn` gets an environment's ``layer_rewards`` in place of their sum."""

    acts_best_when_frozen: ClassVar[bool] = False
    """Whether `act` and `native_loop` take the best action while `learning` is False."""

    @property
    def trained_in(self) -> origins.TrainedIn:
        """The id of its latest environment, and whether it had masks there. Its file keeps them."""
        return self._meps_trained_in

    def remember_training(self, env_id: str | None, *, use_mask: bool) -> None:
        self._meps_trained_in = origins.TrainedIn(env_id, use_mask)

    def frozen_copy(self, seed: int, *, best: bool) -> Self | None:
        """Return one whose `act` takes the best action, or else acts as in training.

        None has an evaluation choose from `action_probabilities` instead.
        """
        if best != self.acts_best_when_frozen:
            return None
        twin = self.copy(seed=seed)
        twin.learning = False
        return twin

    @property
    def env_sources(self) -> sources.Sources:
        """The wrappers that give the agent's observations and actions their meaning."""
        return self._sources

    @env_sources.setter
    def env_sources(self, value: sources.Sources) -> None:
        self._sources = value

    def decisions(self, observation: Any, mask: Any) -> Decisions:
        """Return the grid that questions search, around an observation or None.

        Raises:
            TypeError: If the agent has no such grid.
        """
        if self.remembers_observations:
            raise TypeError("this agent's choice depends on earlier observations, and not on one")
        probabilities = functools.partial(self.action_probabilities, **checks.given(mask=mask))
        return SpaceDecisions(self.env_spaces, probabilities, observation)

    def abandon_episode(self) -> None:
        """End an episode that was left open, before a run starts another."""
        self.end_episode(truncated=True)

    def unguarded_calls(self) -> tuple[Callable[..., Any], Callable[[Any], Any]]:
        """Return `act` and `learn` without their locks, for a run that has the agent to itself."""
        act, learn = (
            inspect.unwrap(each).__get__(self) for each in (type(self).act, type(self).learn)
        )
        return act, learn

    def native_loop(self, env: gym.Env[Any, Any], run: Run) -> NativeLoop | None:
        """Return a loop in C++ that gives this run the same result as the loop in Python."""
        return None

    def native_ensemble(self, env: gym.Env[Any, Any], run: Run) -> NativeEnsemble | None:
        """Return the same for an ensemble. A seed must then set nothing but random streams."""
        return None

    def native_seating(self, env: gym.Env[Any, Any], run: Run) -> _core.Seating | None:
        """Return what lets the core play this agent among others, in the environment's task."""
        return None

    def parse_observation(self, assignments: Sequence[str]) -> Any:
        """Return the observation that a command spells as NAME=VALUE."""
        assert self._env_spaces is not None
        return words.value(self._env_spaces.observation, "obs", assignments)

    def parse_action(self, assignments: Sequence[str]) -> Any:
        """Return the action that a command spells likewise, in a form that `explain` takes."""
        assert self._env_spaces is not None
        return words.value(self._env_spaces.action, "action", assignments)

    def likeliest_actions(self, rows: NDArray[np.int32]) -> tuple[NDArray[np.int64], Floats]:
        """Return the likeliest class of each row of a table, and its probability: 0 for a guess."""
        distinct, positions = np.unique(rows, axis=0, return_inverse=True)
        best = np.array(list(map(self._likeliest_action, distinct))).reshape(-1, 2)[positions]
        return best[:, 0].astype(np.int64), best[:, 1]

    def _likeliest_action(self, row: NDArray[np.int32]) -> tuple[int, float]:
        return max(self.action_probabilities(row).items(), key=lambda each: each[1])


class HValueAgent(BaseAgent):
    """A family that learns h-values on a memory, and so has rules, a history and drawings."""

    @property
    @abc.abstractmethod
    def learned_steps(self) -> int:
        """How often it has learned, in all its runs."""

    @property
    @abc.abstractmethod
    def history(self) -> Any: ...

    @abc.abstractmethod
    def record_interval(self, interval: _core.Interval) -> None:
        """Add a leaf to the history, with what was earned in the interval that it ends."""

    @abc.abstractmethod
    def rules(self, *, top: int | None = 20, containing: Iterable[str] = ()) -> Any: ...


def family_maker(name: object) -> tuple[Callable[..., Any], list[str] | None]:
    """Return what makes a family's agents from plain values, and its options if they are known."""
    family = registry.find(name)
    if "_meps_family" in vars(family):
        return family.from_options, family.option_names()
    # An entry point may name any class that has `for_env`, such as a mere subclass of a family.
    return family.for_env, checks.keywords(family.for_env)
