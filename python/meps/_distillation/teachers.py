"""What a short policy can imitate: an agent, a function, or a model of Stable-Baselines3."""

import inspect
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import concatenate, create_empty_array, iterate
from numpy.typing import NDArray

from meps._additive.agent import ValueAgent, parts_of
from meps._additive.design import Design
from meps._additive.rule_agent import RuleAgent
from meps._base.agent import BaseAgent
from meps._base.runs import Floats
from meps._distillation.episodes import Visits
from meps._distillation.fitting import Examples
from meps._encoding import spaces
from meps._training import loop, matching
from meps._training.stand_ins import stand_in
from meps._util import checks


class Teacher:
    """This base knows only which action it would take."""

    def __init__(self, design: Design, choose: Callable[[Any, Any], Any]) -> None:
        self._design, self._choose = design, choose
        self.player: Any = self
        """What `Episodes.play` takes."""

    def act(self, observation: Any, *, mask: Any = None) -> Any:
        action = self._choose(observation, mask)
        self._distances([action])
        return action

    def end_episode(self, observation: Any = None, *, truncated: bool = False) -> None:
        pass

    def _actions(self, visits: Visits, steps: list[int]) -> Sequence[Any]:
        return [self._choose(*visits.seen(step)) for step in steps]

    def _distances(self, actions: Sequence[Any]) -> Floats:
        try:
            return self._design.heads.distances(actions)
        except (TypeError, ValueError) as error:
            raise ValueError(f"the teacher chose no action of the environment: {error}") from None

    def examples(self, visits: Visits, steps: NDArray[np.intp]) -> Examples:
        allowed = self._design.heads.allowed(visits.flags[steps])
        costs = np.where(allowed, self._costs(visits, steps), np.nan)
        for part in self._design.heads.parts:
            costs[:, part] -= np.nanmin(costs[:, part], 1, keepdims=True)
        # Without the root, a few states with large and doubtful gaps would take all rules.
        return Examples(visits.numbers[steps], np.sqrt(costs))

    def _costs(self, visits: Visits, steps: NDArray[np.intp]) -> Floats:
        """Return, by step and head, how much worse the head is, up to a constant for each part."""
        return self._distances(self._actions(visits, steps.tolist()))


class _Model(Teacher):
    """Its ``predict`` takes many observations at once, as in Stable-Baselines3 or scikit-learn."""

    def __init__(self, design: Design, model: Any, env: gym.Env[Any, Any]) -> None:
        self._model, self._spaces = model, (env.observation_space, env.action_space)
        self._takes_masks = "action_masks" in (checks.keywords(model.predict) or ())
        super().__init__(design, lambda *seen: self._predict([seen])[0])

    def _predict(self, seen: Sequence[tuple[Any, Any]]) -> list[Any]:
        (observed, acted), (observations, masks) = self._spaces, zip(*seen, strict=True)
        empty: Any = create_empty_array(observed, len(seen))
        batch = concatenate(observed, observations, empty)
        # A model that learned within VecNormalize knows observations only as that scales them.
        if scaler := getattr(self._model, "get_vec_normalize_env", lambda: None)():
            batch = scaler.normalize_obs(batch)
        more = (
            {"action_masks": np.array(masks)} if self._takes_masks and masks[0] is not None else {}
        )
        if "deterministic" in (checks.keywords(self._model.predict) or ["deterministic"]):
            actions, _ = self._model.predict(batch, deterministic=True, **more)
        else:
            actions = self._model.predict(batch)
        return list(iterate(gym.vector.utils.batch_space(acted, len(seen)), actions))

    def _actions(self, visits: Visits, steps: list[int]) -> Sequence[Any]:
        return self._predict(list(map(visits.seen, steps)))


class _Agent(Teacher):
    def __init__(self, design: Design, agent: Any, env: gym.Env[Any, Any], seed: int) -> None:
        self._observations, actions = loop.check_players(agent, env)
        self._remembers = getattr(agent, "remembers_observations", False)
        self._stand_in = player = stand_in(agent, env, seed, best=True)

        def choose(observation: Any, mask: Any) -> Any:
            masked = {} if mask is None else {"mask": actions.mask_to_ours(mask)}
            return actions.to_theirs(player.act(self._observations.to_ours(observation), **masked))

        super().__init__(design, choose)

    def end_episode(self, observation: Any = None, *, truncated: bool = False) -> None:
        self._stand_in.end_episode(truncated=truncated)

    def _actions(self, visits: Visits, steps: list[int]) -> Sequence[Any]:
        if not self._remembers:
            return super()._actions(visits, steps)
        # Its choice depends on the way there, so it sees each episode whole.
        actions: list[Any] = []
        for first, end in itertools.pairwise([0, *np.cumsum(visits.lengths).tolist()]):
            actions += super()._actions(visits, list(range(first, end)))
            self.end_episode(truncated=True)
        return [actions[step] for step in steps]


class _Values(Teacher):
    """Knows how much each action would lose."""

    def __init__(self, design: Design, agent: ValueAgent, seed: int) -> None:
        frozen = agent.copy(seed=seed)
        frozen.learning = False
        super().__init__(design, lambda observation, mask: frozen.act(observation, mask=mask))
        self.player = parts_of(frozen).core

    def _costs(self, visits: Visits, steps: NDArray[np.intp]) -> Floats:
        values: Floats = self.player.allowed_values(visits.numbers[steps], visits.flags[steps])
        costs = -values.reshape(len(steps), -1)
        # What an edit forbids must cost more than anything else.
        finite = costs[np.isfinite(costs)]
        return costs.clip(max=float(finite.max() + (np.ptp(finite) or 1)))


def _asking(function: Callable[..., Any]) -> Callable[[Any, Any], Any]:
    own = (
        inspect.signature(function).parameters.get("mask")
        if hasattr(function, "__code__")
        else None
    )

    def choose(observation: Any, mask: Any) -> Any:
        if own is not None and mask is not None:
            return function(observation, mask=mask)
        if own is not None and own.default is own.empty:
            raise ValueError("the teacher needs a mask; distil with use_mask=True")
        return function(observation)

    return choose


def teacher_of(given: Any, env: gym.Env[Any, Any], design: Design, seed: int) -> Teacher:
    # The h-values of a short policy are no losses.
    if type(given) in (ValueAgent, RuleAgent) and loop.as_unaltered(given):
        own = parts_of(given).design
        if (
            own.options["action_bins"] == design.options["action_bins"]
            and loop.check_players(given, env) == matching.Match()
            and spaces.fit(own.spaces, spaces.carrier(*design.spaces))
        ):
            return _Values(design, given, seed)
    if isinstance(given, BaseAgent) or hasattr(given, "action_probabilities"):
        return _Agent(design, given, env, seed)
    if callable(getattr(given, "predict", None)):
        return _Model(design, given, env)
    if callable(given) and not isinstance(given, type):
        return Teacher(design, _asking(given))
    raise TypeError(
        f"the teacher is {checks.brief(given)}; give an agent of meps, a function from an "
        "observation to an action, or a model of Stable-Baselines3"
    )
