"""`CompiledEnv`."""

import functools
import importlib
import importlib.util
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike, NDArray

from meps import _core
from meps._compiled import functions
from meps._compiled.blueprint import INTEGER, Blueprint, first_state, numbers_in, optional_mask
from meps._encoding import spaces
from meps._encoding.numbers import typed
from meps._util import checks
from meps.envs.base import BuiltInEnv
from meps.envs.native import NativeEnv

_NO_LIMIT = 2**62


class CompiledEnv(NativeEnv):
    """A Gymnasium environment made of two plain functions, which trains at the speed of C++.

    numba compiles the functions when the environment is made, so this needs the extra ``compiled``.
    :doc:`/docs/compiled` is the guide.

    The functions may call your own plain functions, also from your other modules, and these are
    compiled with them. Global and enclosing variables, and your modules' constants, keep the values
    that they have when the environment is made. Compiled integers have 64 bits and wrap round, and
    an integer to a negative power is 0, so write ``2.0**-n``.

    Their argument ``rng`` has the methods ``random()``, ``uniform(low, high)``,
    ``normal(loc, scale)``, ``standard_normal()``, ``exponential(scale)``, and ``integers(n)`` or
    ``integers(low, high)``. Each gives one number.

    Args:
        reset: A function ``reset(state, rng)`` that starts an episode and returns the observation.
            That is a number, or a flat tuple or array with one for each number of the space. A
            ``Dict`` has them in the order of its keys, which Gymnasium may have sorted.
        step: A function ``step(state, action, rng)`` that returns the observation, the reward, and
            whether the episode has terminated. The action is an integer, a float for a ``Box``, or
            a flat tuple if it has several numbers. Real numbers are clipped to their bounds.
        state: The first values of the float64 array that both functions change in place. It carries
            over from episode to episode, but a reset with a seed first restores these values.
        observation_space: Any space of numbers.
        action_space: Any space of numbers.
        max_episode_steps: The length at which episodes are truncated. By default there is no limit.
        mask: A function ``mask(state)`` that returns a truth value for each action of a
            ``Discrete`` space. Its result becomes ``info["action_mask"]``, so train with
            ``use_mask=True``.
        render_mode: It must be None, since the environment cannot be rendered.

    Raises:
        ValueError: If a function cannot be compiled, calls itself, or draws from another generator
            than ``rng``. Resetting, stepping and training also raise it if a function raises an
            error, or gives an invalid reward, observation or mask.
        TypeError: If a function has the wrong arguments, or ``state`` is not a flat list of
            numbers.
        ModuleNotFoundError: If numba is not installed.

    Example:
        >>> import gymnasium as gym
        >>> import meps
        >>> def reset(state, rng):
        ...     state[0] = rng.integers(2)
        ...     return int(state[0])
        >>> def step(state, action, rng):
        ...     return 0, float(action == state[0]), True
        >>> two = gym.spaces.Discrete(2)
        >>> env = meps.CompiledEnv(reset, step, state=[0], observation_space=two, action_space=two)
        >>> observation, info = env.reset(seed=0)
        >>> env.step(observation)[1:3]
        (1.0, True)
    """

    _task: _core.CompiledTask
    _levels: tuple[tuple[float, ...], ...] = ()

    def __init__(
        self,
        reset: Callable[..., Any],
        step: Callable[..., Any],
        *,
        state: ArrayLike,
        observation_space: gym.Space[Any],
        action_space: gym.Space[Any],
        max_episode_steps: int | None = None,
        mask: Callable[..., Any] | None = None,
        render_mode: None = None,
    ) -> None:
        limit = _NO_LIMIT if max_episode_steps is None else max_episode_steps
        limit, state = checks.whole("max_episode_steps", limit, 1), first_state(state)
        blueprint = Blueprint(
            functions.frozen("reset", reset, "state, rng"),
            functions.frozen("step", step, "state, action, rng"),
            optional_mask(mask, "state", action_space),
            numbers_in(observation_space, "obs"),
            numbers_in(action_space, "action"),
        )
        BuiltInEnv.__init__(self, observation_space, action_space, render_mode)
        self._start(blueprint, state, limit)

    @classmethod
    def of(
        cls, blueprint: Blueprint, state: Any, observed: gym.Space[Any], acted: gym.Space[Any]
    ) -> "CompiledEnv":
        """Make one from a blueprint, as a `CompiledWorld` does.

        :meta private:
        """
        self = cls.__new__(cls)
        BuiltInEnv.__init__(self, observed, acted, None)
        self._start(blueprint, state, _NO_LIMIT)
        return self

    def _start(self, blueprint: Blueprint, state: Any, limit: int) -> None:
        if importlib.util.find_spec("numba") is None:
            raise ModuleNotFoundError('compiled tasks need numba; pip install "meps[compiled]"')
        # numba takes a second to import.
        self._program = importlib.import_module("meps._compiled.program").program_for(blueprint)
        self._limit, self._is_reset = limit, False
        self._observations = spaces.unbinned(self.observation_space, "obs")
        self._actions = spaces.unbinned(self.action_space, "action")
        self._make_task = functools.partial(self._program.task, state, limit)
        self._task = self._make_task()  # type: ignore[assignment]
        self._task.seed(checks.seed_or_entropy(None))

    @property
    def state(self) -> NDArray[np.float64]:
        """A read-only copy of the array that the functions change."""
        found = np.array(self._task.whole_state()[-1])
        found.flags.writeable = False
        return found

    @property
    def has_mask(self) -> bool:  # type: ignore[override]
        return self._program.blueprint.mask is not None

    @property
    def limits_time(self) -> bool:  # type: ignore[override]
        return self._limit != _NO_LIMIT

    @property
    def levels(self) -> tuple[tuple[float, ...], ...]:
        """The levels that `choose_among` last got.

        :meta private:
        """
        return self._levels

    def choose_among(self, levels: Sequence[Sequence[float]] | None) -> bool:
        if all(each.kind == INTEGER for each in self._program.blueprint.acted):
            return True
        if levels is not None:
            self._task.set_levels(levels)
            self._levels = tuple(map(tuple, levels))
        return levels is not None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if options:
            self._require_no_options(options)
        if seed is not None:
            self._task.seed(seed := checks.seed_or_entropy(seed))
        gym.Env.reset(self, seed=seed)
        self._task.reset()
        self._is_reset = True
        return self._shown()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self._is_reset:
            raise gym.error.ResetNeeded("the environment has not been reset; call reset first")
        words = self._program.blueprint.words(self._actions.numbers(action))
        reward, terminated, truncated = self._task.step_exactly(words)
        observation, info = self._shown()
        return observation, reward, terminated, truncated, info

    def _shown(self) -> tuple[Any, dict[str, Any]]:
        integers, reals, mask = self._task.shown()
        if reals:
            sources = iter(reals), iter(integers)
            row = [next(sources[each.kind == INTEGER]) for each in self._program.blueprint.observed]
            observation = typed(self.observation_space, self._observations.from_numbers(row))
        else:
            observation = self._observations.decode(integers)
        return observation, {"action_mask": np.array(mask, np.int8)} if mask else {}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_task": self._task.whole_state()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._task = self._make_task()  # type: ignore[assignment]
        self._task.restore_whole(state["_task"])
