"""What an agent can think: thought states, thought actions and a thought transition."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from meps._encoding.arrays import array_of
from meps._encoding.choices import MAX_ACTIONS
from meps._encoding.labelled import Labelled
from meps._graph.clips import require_distinct
from meps._util import checks
from meps._util.attributes import Checked

_ARRAYS = (spaces.Discrete, spaces.Box, spaces.MultiDiscrete, spaces.MultiBinary)
_SHOWN = 8


@dataclass(eq=False)
class Definition:
    """A thought space without its code."""

    observed: Any
    """The observation space that it was made for, or None."""
    arguments: dict[str, Any]
    """What a file can hold of its constructor's. A built-in class gives all but `env`."""


class ThoughtSpace(Checked):
    """The states in which an agent can think, its thought actions, and their effect.

    For one of your own, pass functions, or write a subclass that defines the methods `transition`
    and `allowed`.

    Args:
        states: The Gymnasium space of the thought states, or a list of their names.
        actions: The number of thought actions, or a list of their names.
        initial: The thought state at the start, and after every environment action.
        transition: A function that does the work of the method `transition`.
        allowed: A function that does the work of the method `allowed`. By default all thought
            actions are always available.

    Raises:
        ValueError: If ``initial`` is not one of the states, or a name is repeated.
        TypeError: If there is neither a function nor a method for the transition.

    Example:
        >>> def add(observation, parity, action):
        ...     return (parity + observation[action]) % 2
        >>> ThoughtSpace(["even", "odd"], ["add first", "add second"], transition=add)
        <ThoughtSpace with 2 actions on Discrete(2) labelled ('even', 'odd')>
    """

    def __init__(
        self,
        states: gym.Space[Any] | Sequence[str],
        actions: int | Sequence[str],
        *,
        initial: Any = 0,
        transition: Callable[[Any, Any, int], Any] | None = None,
        allowed: Callable[[Any, Any], ArrayLike] | None = None,
    ) -> None:
        if not isinstance(states, gym.Space):
            states = Labelled(names_of("states", states, "a Gymnasium space"))
            if isinstance(initial, str):
                checks.choice("initial", initial, states.labels)
        self._states = states
        self._actions = action_names(actions)
        self._initial = member_of(states, initial)
        if self._initial is None:
            raise ValueError(f"initial is {checks.brief(initial)}; give a value of {states}")
        for name, function in (("transition", transition), ("allowed", allowed)):
            if function is not None and not callable(function):
                raise TypeError(f"{name} is {checks.brief(function)}; give a function")
        if transition is None and type(self).transition is ThoughtSpace.transition:
            raise TypeError(
                "a thought space needs transition=, a function of (observation, thought, action); "
                "or define that method in a subclass"
            )
        self._transition, self._allowed = transition, allowed
        start = int(self._initial - states.start) if isinstance(states, spaces.Discrete) else None
        self._definition = Definition(None, {"initial": start})

    @property
    def states(self) -> gym.Space[Any]:
        """The Gymnasium space of the thought states."""
        return self._states

    @property
    def actions(self) -> tuple[str, ...]:
        """The names of the thought actions."""
        return self._actions

    @property
    def initial(self) -> Any:
        """The thought state at the start, and after every environment action."""
        return fresh(self._initial)

    def transition(self, observation: Any, thought: Any, action: int) -> Any:
        """Compute the effect of a thought action. The same arguments must give the same result.

        Args:
            observation: The environment's own observation.
            thought: The present thought state.
            action: The number of the thought action, from 0 for the first of `actions`.

        Returns:
            The next thought state, or its name. A `ThoughtMDP` refuses one outside `states`.
        """
        assert self._transition is not None
        return self._transition(observation, thought, action)

    def allowed(self, observation: Any, thought: Any) -> ArrayLike | None:
        """Say which thought actions are available.

        Args:
            observation: The environment's own observation.
            thought: The present thought state.

        Returns:
            A 1 or a 0 for each thought action, or None if all are available.
        """
        return None if self._allowed is None else self._allowed(observation, thought)

    def __repr__(self) -> str:
        count = f"{len(self._actions)} action{'s' * (len(self._actions) != 1)}"
        return f"<{type(self).__name__} with {count} on {self._states}>"


def definition_of(thoughts: ThoughtSpace) -> Definition:
    try:
        return thoughts._definition  # noqa: SLF001
    except AttributeError:
        raise TypeError(
            f"{type(thoughts).__name__}.__init__ must call "
            "super().__init__(states, actions, initial=...)"
        ) from None


def member_of(states: gym.Space[Any], thought: Any) -> Any:
    """Return a copy of a thought state in the form of its space, or None if it is outside."""
    if isinstance(states, Labelled) and isinstance(thought, str):
        return states.values.get(thought)
    if isinstance(states, spaces.Discrete) and isinstance(thought, int):
        return int(thought) if 0 <= thought - int(states.start) < int(states.n) else None
    if not isinstance(states, _ARRAYS):
        return copy.deepcopy(thought) if thought in states else None
    # Gymnasium would refuse a list, or the float64 that arithmetic makes of a float32.
    given = array_of(thought)
    if given.dtype.kind not in "biuf" or given.shape != states.shape:
        return None
    with np.errstate(all="ignore"):
        cast = given.astype(states.dtype)
    is_faithful = ((cast == given) | (np.isfinite(cast) & (cast.dtype.kind == "f"))).all()
    if not is_faithful or cast not in states:
        return None
    return cast.item() if isinstance(states, spaces.Discrete) else cast


def in_words(states: gym.Space[Any], thought: Any) -> str:
    if isinstance(states, Labelled):
        return states.labels[int(thought - states.start)]
    if isinstance(thought, np.ndarray):
        form = "z.2f" if thought.dtype.kind == "f" else ""
        numbers = [format(number, form) for number in thought.ravel()[:_SHOWN].tolist()]
        return f"[{' '.join(numbers + ['...'] * (thought.size > _SHOWN))}]"
    return checks.brief(thought)


def action_names(actions: int | Sequence[str]) -> tuple[str, ...]:
    if not isinstance(actions, int | np.integer):
        return names_of("actions", actions, "their number")
    count = checks.whole("actions", actions, 0, MAX_ACTIONS)
    return tuple(f"think {n}" if count > 1 else "think" for n in range(count))


def names_of(option: str, names: Any, otherwise: str) -> tuple[str, ...]:
    if not (checks.is_list(names) and len(names) and all(isinstance(n, str) and n for n in names)):
        raise TypeError(f"{option} is {checks.brief(names)}; give a list of names, or {otherwise}")
    require_distinct(option, names)
    return tuple(map(str, names))


def fresh(value: Any) -> Any:
    """Return a copy, as whoever gets an observation or a thought may keep it or write in it."""
    if type(value) is int:
        return value
    return value.copy() if type(value) is np.ndarray else copy.deepcopy(value)
