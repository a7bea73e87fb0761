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
    """The base class of every kind of agent that can be trained, saved and swept.

    A subclass is called a family. Declare one as ``class MyAgent(meps.BaseAgent, family="mine")``,
    and write the abstract methods. :doc:`/docs/families` has a whole example, and
    `meps.testing.check_agent` tests the result. A subclass with no ``family`` of its own is loaded
    from a file as its parent.

    The base class adds copying, saving, freezing and locks for threads. Copies are made with
    ``copy.deepcopy``, and ensembles pickle the agent, so whatever a family holds must allow both.
    Do not reuse the names in ``dir(meps.BaseAgent)`` for other purposes.

    Several threads may share an agent: a call waits until another thread's call has ended. Two
    cases raise ``RuntimeError`` instead, and change nothing. One is any call while another thread
    trains the agent. The other is a call of `learn` when another thread has acted, ended an episode
    or trained since this thread acted.

    Args:
        observation_space: The observation space of the environment that the agent is for.
        action_space: The action space of that environment. To be saved, both must be of a kind that
            `Agent.for_env` takes.

    Raises:
        TypeError: If the subclass has no family name or lacks an abstract method, or if an argument
            is not a Gymnasium space.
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
        """Choose an action for an observation.

        A family must draw only from the agent's own random stream.

        Args:
            observation: A value of the observation space.
            mask: The allowed actions, in the form that the action space's ``sample`` method takes.
                By default all are allowed.

        Returns:
            A value of the action space.
        """

    @abc.abstractmethod
    def learn(self, reward: float) -> None:
        """Learn from the reward for the latest action, unless `learning` is False.

        Args:
            reward: The reward, as one number.
        """

    @abc.abstractmethod
    def end_episode(self, observation: Any = None, *, truncated: bool = False) -> None:
        """End the open episode, or do nothing if none is open.

        Training also calls this before each run.

        Args:
            observation: The episode's last observation, if it is known.
            truncated: Whether the episode was cut off, for instance by a time limit.
        """

    @abc.abstractmethod
    def action_probabilities(self, observation: Any, *, mask: Any = None) -> dict[Any, float]:
        """Compute the probability with which `act` would take each action.

        This must change nothing, not even the random stream. A family with continuous actions may
        raise an error instead.

        Args:
            observation: An observation, in any form that `act` takes.
            mask: The allowed actions, as for `act`. By default all are allowed.

        Returns:
            A dict from actions to their probabilities.
        """

    @abc.abstractmethod
    def explain(
        self, observation: Any, *, action: Any = None, mask: Any = None, top: int = 5
    ) -> Any:
        """Give the agent's reasons for an action.

        This must change nothing, not even the random stream.

        Args:
            observation: An observation, in any form that `act` takes.
            action: The action to explain. The default is the likeliest.
            mask: The allowed actions, as for `act`. By default all are allowed.
            top: How many lines of each kind to print.

        Returns:
            An object that prints as text, and whose ``to_dict()`` can be written as JSON.
        """

    @abc.abstractmethod
    def seed_random_stream(self, seed: int) -> None:
        """Restart the agent's random stream, as `copy` and ensembles need.

        Args:
            seed: The seed of the new stream.
        """

    @abc.abstractmethod
    def file_state(self) -> dict[str, Any]:
        """Collect the state that `save` writes.

        A family adds its own entries to the result of ``super().file_state()``. The keys
        "observation_space", "action_space", "learning", "sources" and "trained_in" are taken.

        Returns:
            A dict of JSON values and NumPy arrays of real numbers. In the JSON values, numbers must
            be finite and keys must be text.
        """
        return (couplings.stored_spaces(self._env_spaces) if self._env_spaces else {}) | {
            "learning": self.learning,
            "sources": stored_sources.stored(self.env_sources),
        }

    @classmethod
    @abc.abstractmethod
    def from_file_state(cls, state: dict[str, Any]) -> Self:
        """Rebuild an agent from its saved state, without calling ``__init__``.

        A family fills in the agent that ``super().from_file_state(state)`` returns.

        Args:
            state: What `file_state` returned. Its arrays are now read-only, and its tuples have
                become lists.

        Returns:
            The restored agent.
        """
        self = cls.__new__(cls)
        self._learning = checks.flag("learning", state.get("learning", True))
        self._sources = stored_sources.restored(state)
        # A family with a coupling keeps the spaces in that.
        self._env_spaces = couplings.restored_spaces(state) if "action_space" in state else None
        return self

    # What the base gives.

    @classmethod
    def for_env(cls, env: vectors.AnyEnv, **options: Any) -> Self:
        """Make an agent for an environment's spaces.

        Args:
            env: A Gymnasium environment, a vector environment, or a world of several players as
                `meps.train_population` takes it.
            **options: Further arguments of the constructor. In a world whose players have different
                spaces, ``player`` names the one that the agent is for.

        Returns:
            An untrained agent.
        """
        env = vectors.single(players.view(env, options.pop("player", None)))
        agent = cls(env.observation_space, env.action_space, **options)
        if agent.env_spaces is None:
            raise TypeError(f"{cls.__name__}.__init__ must pass the spaces to super().__init__")
        agent.env_sources = sources.of(env)
        return agent

    @classmethod
    def from_options(cls, env: gym.Env[Any, Any], **options: Any) -> Self:
        """Make an agent from the plain values of a sweep's file or a command line.

        By default this calls `for_env`. Override it, together with `option_names`, if some options
        of your family are objects that must be built from numbers and text.

        Args:
            env: The environment that the agent is for.
            **options: The options that `option_names` lists.

        Returns:
            An untrained agent.
        """
        return cls.for_env(env, **options)

    @classmethod
    def option_names(cls) -> list[str]:
        """Return the names of the options that `from_options` takes.

        By default these are the options of `for_env` and of the constructor.
        """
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
        """The observation space and the action space that the agent was made for.

        It is None for a `meps.Agent` without a coupling, which takes the names of clips.
        """
        return self._env_spaces

    @property
    def learning(self) -> bool:
        """Whether the agent learns from rewards.

        Set it to False to freeze the agent, so that `learn` changes nothing. Its copies, ensembles
        and files then stay frozen too.
        """
        return self._learning

    @learning.setter
    @locked
    def learning(self, value: bool) -> None:
        self._set_learning(checks.flag("learning", value))

    def copy(self, *, seed: int | None = None) -> Self:
        """Make an independent copy of the agent.

        Args:
            seed: The seed of a new random stream. By default the copy continues this agent's
                stream, and so makes the same choices as this agent would.

        Returns:
            The copy, with all that this agent has learned.
        """
        twin = copy.deepcopy(self)
        if seed is not None:
            twin.seed_random_stream(checks.seed_or_entropy(seed))
        return twin

    @locked
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the agent to a file, from which `meps.load` resumes it bit for bit.

        Args:
            path: Where to write. An earlier file of that name is replaced only once the new one is
                complete.

        Raises:
            OSError: If the file cannot be written.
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
            observation: An observation, in any form that `act` takes.
            action: The other action, as `act` returns it or by the names of its clips.
            mask: The allowed actions, as for `act`. By default all are allowed.
            top: How many reasons to print.

        Returns:
            A `meps.explain.Contrast` with the reasons, and the smallest change of the observation
            that leads to the other action.

        Raises:
            ValueError: If the agent has no alternative to that action here, or as for
                `counterfactual`.
            TypeError: As for `counterfactual`.
        """
        top = checks.whole("top", top, 1)
        return questions.why_not(self._around(observation, mask), observation, action, top)

    @locked
    def counterfactual(
        self, observation: Any, *, action: Any = None, mask: Any = None
    ) -> questions.Counterfactual:
        """Find the smallest change of an observation that alters the likeliest action.

        The smallest change alters the fewest observables. Among such changes it goes the shortest
        way, where the whole range of an ordered observable counts as 1, and so does any change of a
        label. An observable never loses its value, but a clip that may be on or off can be turned
        off, which prints as ``no NAME``.

        Args:
            observation: An observation, in any form that `act` takes.
            action: The action that the change must lead to. By default any other action will do,
                and so will a tie.
            mask: The allowed actions, as for `act`. By default all are allowed.

        Returns:
            A `meps.explain.Counterfactual`, which also says whether the search was exhaustive.

        Raises:
            ValueError: If the observation is not valid, or a walk from it can fail.
            TypeError: If the agent's choice depends on earlier observations, or if its family can
                be questioned only on discrete spaces and it has others.
        """
        return questions.counterfactual(self._around(observation, mask), observation, action)

    @locked
    def sufficient_clips(self, observation: Any, *, mask: Any = None) -> questions.SufficientClips:
        """Find the fewest clips of an observation that fix the likeliest action.

        As long as these clips are excited, the agent decides the same, whatever the other
        observables are.

        Args:
            observation: An observation, in any form that `act` takes.
            mask: The allowed actions, as for `act`. By default all are allowed.

        Returns:
            A `meps.explain.SufficientClips`, which also says whether the search was exhaustive.

        Raises:
            ValueError: As for `counterfactual`.
            TypeError: As for `counterfactual`.
        """
        return questions.sufficient_clips(self._around(observation, mask), observation)

    def _around(self, observation: Any, mask: Any) -> Decisions:
        if observation is None:
            raise TypeError("the observation is None; give one as act takes it")
        return self.decisions(observation, mask)

    def select_episode(self, index: int) -> None:
        """Choose the open episode to which `act`, `learn` and `end_episode` refer from now on.

        Training on a vector environment keeps one open episode for each sub-environment, and
        players who share an agent have one each. A family of your own must override this method to
        be trained in those ways.

        Args:
            index: The number of the episode. An agent starts with 0, and training returns to 0 when
                it ends.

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
    """Whether its choice depends on earlier observations, and so cannot be foreseen.

    :meta private:
    """

    takes_reward_parts = False
    """Whether `learn` gets an environment's ``layer_rewards`` in place of their sum.

    :meta private:
    """

    acts_best_when_frozen: ClassVar[bool] = False
    """Whether `act` and `native_loop` take the best action while `learning` is False.

    :meta private:
    """

    @property
    def trained_in(self) -> origins.TrainedIn:
        """The id of the latest environment, and whether it had masks. The agent's file keeps both.

        :meta private:
        """
        return self._meps_trained_in

    def remember_training(self, env_id: str | None, *, use_mask: bool) -> None:
        """Set `trained_in`.

        :meta private:
        """
        self._meps_trained_in = origins.TrainedIn(env_id, use_mask)

    def frozen_copy(self, seed: int, *, best: bool) -> Self | None:
        """Return one whose `act` takes the best action, or else acts as in training.

        None has an evaluation choose from `action_probabilities` instead.

        :meta private:
        """
        if best != self.acts_best_when_frozen:
            return None
        twin = self.copy(seed=seed)
        twin.learning = False
        return twin

    @property
    def env_sources(self) -> sources.Sources:
        """The wrappers that give the agent's observations and actions their meaning.

        :meta private:
        """
        return self._sources

    @env_sources.setter
    def env_sources(self, value: sources.Sources) -> None:
        self._sources = value

    def decisions(self, observation: Any, mask: Any) -> Decisions:
        """Return the grid that questions search, around an observation or None.

        Raises:
            TypeError: If the agent has no such grid.

        :meta private:
        """
        if self.remembers_observations:
            raise TypeError("this agent's choice depends on earlier observations, and not on one")
        probabilities = functools.partial(self.action_probabilities, **checks.given(mask=mask))
        return SpaceDecisions(self.env_spaces, probabilities, observation)

    def abandon_episode(self) -> None:
        """End an episode that was left open, before a run starts another.

        :meta private:
        """
        self.end_episode(truncated=True)

    def unguarded_calls(self) -> tuple[Callable[..., Any], Callable[[Any], Any]]:
        """Return `act` and `learn` without their locks, for a run that has the agent to itself.

        :meta private:
        """
        act, learn = (
            inspect.unwrap(each).__get__(self) for each in (type(self).act, type(self).learn)
        )
        return act, learn

    def native_loop(self, env: gym.Env[Any, Any], run: Run) -> NativeLoop | None:
        """Return a loop in C++ that gives this run the same result as the loop in Python.

        :meta private:
        """
        return None

    def native_ensemble(self, env: gym.Env[Any, Any], run: Run) -> NativeEnsemble | None:
        """Return the same for an ensemble.

        :meta private:
        """
        return None

    def copies_like_new(self) -> bool:
        """Return whether an untrained agent's ``copy(seed=s)`` equals one made with that seed.

        :meta private:
        """
        return False

    def native_seating(self, env: gym.Env[Any, Any], run: Run) -> _core.Seating | None:
        """Return what lets the core play this agent among others, in the environment's task.

        :meta private:
        """
        return None

    def parse_observation(self, assignments: Sequence[str]) -> Any:
        """Return the observation that a command spells as NAME=VALUE.

        :meta private:
        """
        assert self._env_spaces is not None
        return words.value(self._env_spaces.observation, "obs", assignments)

    def parse_action(self, assignments: Sequence[str]) -> Any:
        """Return the action that a command spells likewise, in a form that `explain` takes.

        :meta private:
        """
        assert self._env_spaces is not None
        return words.value(self._env_spaces.action, "action", assignments)

    def likeliest_actions(self, rows: NDArray[np.int32]) -> tuple[NDArray[np.int64], Floats]:
        """Return the likeliest class of each row of a table, and its probability: 0 for a guess.

        :meta private:
        """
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
        """How often it has learned, in all its runs.

        :meta private:
        """

    @property
    @abc.abstractmethod
    def history(self) -> Any:
        """The leaves that have been recorded so far, or None."""

    @abc.abstractmethod
    def record_interval(self, interval: _core.Interval) -> None:
        """Add a leaf to the history, with what was earned in the interval that it ends.

        :meta private:
        """

    @abc.abstractmethod
    def rules(self, *, top: int | None = 20, containing: Iterable[str] = ()) -> Any:
        """List the hyperedges as rules, strongest first.

        Args:
            top: How many rules to return, or None for all.
            containing: The names of clips that each rule must hold.

        Returns:
            A tuple of rules that prints as a table.
        """


def family_maker(name: object) -> tuple[Callable[..., Any], list[str] | None]:
    """Return what makes a family's agents from plain values, and its options if they are known."""
    family = registry.find(name)
    if "_meps_family" in vars(family):
        return family.from_options, family.option_names()
    # An entry point may name any class that has `for_env`, such as a mere subclass of a family.
    return family.for_env, checks.keywords(family.for_env)
