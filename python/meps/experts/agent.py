"""A hierarchy of Experts that acts."""

import dataclasses
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Literal, Never, Self

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from meps import _core
from meps._base.agent import BaseAgent
from meps._base.runs import NativeEnsemble, NativeLoop, Record, Run
from meps._encoding import vectors
from meps._util import checks, locking
from meps.envs.native import NativeEnv
from meps.envs.twins import Twin, find_twin
from meps.experts import arrays
from meps.experts.actuators import Discrete, actuators_for
from meps.experts.arrays import Floats, Singles
from meps.experts.hierarchy import Hierarchy, hierarchy_around, model_of
from meps.experts.layer import Layer
from meps.experts.model import Model, Place
from meps.experts.observations import ObservationEncoder
from meps.experts.plan import Plan, intention_of
from meps.storage import container

_LAYER_OPTIONS = checks.keywords(Layer) or []


class ExpertAgent(BaseAgent, family="experts"):
    """A hierarchy of Experts that acts by choosing what it wants to observe next.

    The bottom layer observes the last action beside the observation, so each of its clusters holds
    the action that leads into it. Every Expert gets the reward, looks ahead along its sequences,
    and passes a goal down. The agent takes the action of the clusters that it aims for.
    :doc:`/docs/expert-agents` says which tasks this suits.

    An Expert learns where its aims really lead from the events at which it explores, starting from
    a count of five successes. It averages the worth of a plan over those outcomes. Negative rewards
    pass down separately, and are subtracted only where the action is chosen. Goals come from higher
    layers only, since neighbours would hand each other's promises back.

    With discrete actions, `meps.train` runs the agent wholly in C++ on the built-in tasks and on
    the Gymnasium environments that have a twin in C++. The result is that of the loop in Python.

    A frozen agent explores only when it is frustrated (see `Layer`). Neither a question nor a call
    that raises an error changes the agent.

    Args:
        observation_space: The environment's observation space. A ``Box`` or ``MultiBinary`` keeps
            its shape, so that fields can divide it. Others are flattened, with discrete parts
            one-hot.
        action_space: The environment's action space, which is discrete or one bounded ``Box``.
        layers: One `Layer`, or a list from the bottom up. The bottom layer needs a cluster for each
            pair of an observation and the action that led to it.
        selection: With ``"sample"`` the agent draws actions in proportion to the goal, or takes the
            goal's mean continuous action. With ``"greedy"`` it takes the best, and leaves exploring
            to the Experts. With no goal, both act uniformly at random.
        action_weight: The factor on the action's numbers, where they stand beside the observation.
            Raise it for pictures, or one cluster will mix several actions.
        seed: The seed of the random numbers. By default it comes from the operating system.

    Raises:
        ValueError: If an option is out of range, or the layers do not fit the observation.
        TypeError: If an option is unknown, or belongs to a `Layer`.

    Example:
        >>> import meps
        >>> env = gym.make("meps/PlainInvasionGame-v0")
        >>> agent = ExpertAgent.for_env(env, Layer(6, lookbehind=1, lookahead=1), seed=0)
        >>> float(meps.train(agent, env, steps=2000, seed=0).rewards[-200:].mean()) > 0.9
        True
    """

    remembers_observations = takes_reward_parts = True

    def __init__(
        self,
        observation_space: gym.Space[Any],
        action_space: gym.Space[Any],
        layers: Layer | Sequence[Layer],
        *,
        selection: Literal["sample", "greedy"] = "sample",
        action_weight: float = 1.0,
        seed: int | None = None,
        **unknown: Never,
    ) -> None:
        if name := min(unknown.keys() & Layer.__dataclass_fields__.keys(), default=None):
            raise TypeError(f"{name!r} is an option of each layer; write Layer({name}=...)")
        checks.options(unknown, ExpertAgent)
        super().__init__(observation_space, action_space)
        self._connect(selection, action_weight)
        seed = checks.seed_or_entropy(seed)
        self._adopt(
            hierarchy_around(
                Model(self._observation_encoder.shape, layers, seed, self._actuators.size)
            )
        )
        self._random = _core.Random(seed)
        self._start_episode()

    @classmethod
    def for_env(  # type: ignore[override]
        cls, env: vectors.AnyEnv, layers: Layer | Sequence[Layer], **options: Any
    ) -> Self:
        """Make an agent for an environment's spaces.

        Args:
            env: The environment.
            layers: One `Layer`, or a list from the bottom up.
            **options: Further arguments of `ExpertAgent`.

        Returns:
            The untrained agent.
        """
        return super().for_env(env, layers=layers, **options)

    @classmethod
    def from_options(cls, env: gym.Env[Any, Any], *, layers: Any = ({},), **options: Any) -> Self:
        """Make an agent from plain values. A layer's option beside the layers holds for all.

        :meta private:
        """
        common = {key: options.pop(key) for key in _LAYER_OPTIONS if key in options}
        listed = layers if checks.is_list(layers) else [layers]
        return cls.for_env(env, [_layer(each, common) for each in listed], **options)

    @classmethod
    def option_names(cls) -> list[str]:
        return [*super().option_names(), *_LAYER_OPTIONS]

    def _connect(self, selection: Any, action_weight: Any) -> None:
        assert self._env_spaces is not None
        observed, acted = self._env_spaces
        self._selection = checks.choice("selection", selection, ("sample", "greedy"))
        self._action_weight = checks.number("action_weight", action_weight, 1e-6, 1e6)
        self._observation_encoder = ObservationEncoder(observed)
        self._actuators = actuators_for(
            acted, weight=self._action_weight, greedy=selection == "greedy"
        )

    def _adopt(self, hierarchy: Hierarchy) -> None:
        self._hierarchy, self._meps_lock = hierarchy, locking.lock_of(hierarchy)

    def _start_episode(self) -> None:
        self._seen: Singles | None = None
        self._acted = np.zeros(self._actuators.size)
        self._reward = 0.0
        self._allowed: Any = None

    @property
    def hierarchy(self) -> Hierarchy:
        """The agent's `Hierarchy`, which you can inspect but cannot run or replay by itself."""
        return self._hierarchy

    @property
    def options(self) -> dict[str, Any]:
        """A dictionary of the values of ``selection`` and ``action_weight``."""
        return {"selection": self._selection, "action_weight": self._action_weight}

    def _set_learning(self, learning: bool) -> None:
        self._learning = learning
        if not learning:
            model_of(self._hierarchy).warn_if_untaught(least=1)

    def frozen_copy(self, seed: int, *, best: bool) -> Self:
        # It must act to follow the episode, so its probabilities alone would not do.
        twin = self.copy(seed=seed)
        twin.learning = False
        if best:
            twin._connect("greedy", self._action_weight)  # noqa: SLF001
        return twin

    def select_episode(self, index: int) -> None:
        """Refuse any but number 0, since Experts learn from one stream.

        :meta private:
        """
        if index != 0:
            raise TypeError(
                "Experts learn the sequences of one stream, which the episodes of a vector "
                "environment would mix; train an ExpertAgent on a single environment"
            )

    def abandon_episode(self) -> None:
        if self._seen is not None:
            self.end_episode(truncated=True)

    def act(self, observation: Any, *, mask: Any = None) -> Any:
        """Take in an observation with the last action and its reward, and choose the next action.

        Args:
            observation: An observation of the environment.
            mask: The allowed actions, in Gymnasium's form for a discrete action space. By default
                all are allowed.

        Returns:
            The action, in the form that the environment takes.
        """
        allowed = self._actuators.allowed(mask)
        self._observe(self._observation_encoder.encode(observation))
        self._allowed = allowed
        action, self._acted = self._actuators.choose(
            model_of(self._hierarchy).core, allowed, self._random
        )
        return action

    def learn(self, reward: float | Sequence[float]) -> None:
        """Record the latest action's reward, which the Experts get with the next observation.

        Args:
            reward: A number, or a list of parts that are summed. A negative reward punishes.
        """
        self._reward = checks.number("the reward", self._reward + checks.total_reward(reward))

    def end_episode(self, observation: Any = None, *, truncated: bool = False) -> None:
        """Learn where the last action led, and keep later sequences apart from this episode's.

        Args:
            observation: The episode's last observation. By default the previous one is repeated.
            truncated: Whether the episode was cut short, which makes no difference to this agent.
        """
        if self._seen is not None:
            self._observe(
                self._seen if observation is None else self._observation_encoder.encode(observation)
            )
        model_of(self._hierarchy).core.end(self._learning)
        self._start_episode()

    @locking.locked
    def demonstrate(
        self, observations: Any, actions: Any, *, rewards: ArrayLike | None = None
    ) -> None:
        """Watch a teacher for one episode, and from then on prefer the steps that the teacher took.

        Each demonstrated step is worth the layer's ``reward_weight``. So if there are no rewards,
        the agent takes the teacher's steps in the teacher's proportions.

        Args:
            observations: The observation before each action, and optionally one after the last.
            actions: The teacher's actions, in order.
            rewards: The reward for each action. By default all are 0.

        Raises:
            ValueError: If the lengths do not match, or the agent is frozen or within an episode.

        Example:
            A driver watches ten laps of one track, and then drives on unseen ones. A random driver
            would leave the road after 15 steps.

            >>> import meps
            >>> track = meps.envs.RaceTrack(track=0)
            >>> layer = Layer(100, lookbehind=1, lookahead=1)
            >>> driver = ExpertAgent.for_env(track, layer, action_weight=4, seed=0)
            >>> for lap in range(10):
            ...     observations, actions = [track.reset(seed=lap)[0]], []
            ...     for _ in range(500):
            ...         actions.append(track.teacher())
            ...         observations.append(track.step(actions[-1])[0])
            ...     driver.demonstrate(observations, actions)
            >>> driver.learning = False
            >>> unseen = meps.train(driver, meps.envs.RaceTrack(), episodes=10, seed=0)
            >>> bool(unseen.lengths.mean() > 100)
            True
        """
        if not (checks.is_list(observations) and checks.is_list(actions)):
            raise TypeError("give the observations and the actions as lists or arrays, by step")
        steps = len(actions)
        if len(observations) - steps not in (0, 1) or not steps:
            raise ValueError(
                f"there are {len(observations):,} observations and {steps:,} actions; give at "
                "least one action, an observation before each, and optionally one after the last"
            )
        earned = np.zeros(steps) if rewards is None else arrays.real("rewards", rewards)
        if earned.shape != (steps,):
            raise ValueError(
                f"rewards has shape {earned.shape}; give one for each of {steps:,} actions"
            )
        if self._seen is not None:
            raise ValueError("the agent is within an episode of its own; call end_episode() first")
        if not self._learning:
            raise ValueError("the agent is frozen; set learning = True to let it watch")
        seen = list(map(self._observation_encoder.encode, observations))
        acted = [self._acted, *map(self._actuators.encode, actions)]
        stream = np.array(list(map(self._joined, [*seen, seen[-1]], acted)))
        try:
            model_of(self._hierarchy).core.run(stream, np.append(0.0, earned), True, True, 1, False)
        except KeyboardInterrupt:
            # Or the next episode would continue the teacher's.
            self.end_episode()
            raise
        self.end_episode()

    def _joined(self, seen: Singles, acted: Floats) -> Singles:
        return np.concatenate((seen.ravel(), self._action_weight * acted), dtype=np.float32)

    def _observe(self, seen: Singles) -> None:
        joined = self._joined(seen, self._acted)
        model_of(self._hierarchy).core.step(joined, self._reward, self._learning)
        # From our own array, as an environment may write its next observation into the given one.
        self._seen, self._reward = joined[: seen.size], 0.0

    def native_loop(self, env: gym.Env[Any, Any], run: Run) -> NativeLoop | None:
        if (twin := self._twin(env, run)) is None:
            return None
        plan = run.plan(twin.time_limit)

        def train() -> Record:
            # Made anew for each stretch, since a callback may have changed the agent.
            actor = self._actor()
            try:
                with twin.running():
                    return actor.train(model_of(self._hierarchy).core, twin.task, plan, run.report)
            finally:
                self._follow(actor)

        return train

    def native_ensemble(self, env: gym.Env[Any, Any], run: Run) -> NativeEnsemble | None:
        if not isinstance(env.unwrapped, NativeEnv) or (twin := self._twin(env, run)) is None:
            return None
        task, plan = twin.task, run.plan(twin.time_limit)
        return lambda size, threads: self._actor().train_ensemble(
            model_of(self._hierarchy).core, task, plan, size, run.seed or 0, threads, run.report
        )

    def _twin(self, env: gym.Env[Any, Any], run: Run) -> Twin | None:
        fits = self._env_spaces == (env.observation_space, env.action_space)
        if not (
            fits and self._observation_encoder.is_native and isinstance(self._actuators, Discrete)
        ):
            return None
        twin = find_twin(env, run)
        # Where a mask is wanted and there is none, the loop in Python gives the error.
        return twin if twin and twin.has_mask == run.use_mask else None

    def _actor(self) -> _core.ExpertActor:
        seen = [] if self._seen is None else self._seen.tolist()
        return _core.ExpertActor(
            self._actuators.core,
            self._learning,
            self._random,
            seen,
            self._acted.tolist(),
            self._reward,
        )

    def _follow(self, actor: _core.ExpertActor) -> None:
        assert isinstance(self._actuators, Discrete)
        self._random, seen, self._acted, self._reward, flags = actor.state()
        self._seen = seen if seen.size else None
        self._allowed = self._actuators.masked_by(flags) if flags else None

    @locking.locked
    def cluster_actions(self, index: int | Sequence[int] | None = None) -> list[Hashable]:
        """Return the action that leads into each cluster of a bottom Expert.

        Args:
            index: The Expert's position, as for `Hierarchy.expert`. The default is the first.

        Returns:
            A list with one action for each cluster.
        """
        expert = self._hierarchy.expert(0, index)
        return self._actions_in(model_of(expert).place(0, expert.index))

    def _actions_in(self, place: Place) -> list[Hashable]:
        numbers = model_of(self._hierarchy).core.centres(place)[:, -self._actuators.size :]
        return list(map(self._actuators.nearest, numbers.astype(float) / self._action_weight))

    @locking.locked
    def plan(self, *, action: Any = None, top: int = 5) -> Plan:
        """Say what each Expert aims for as of the latest `act`, and how likely each action was.

        Args:
            action: The action to explain. The default is the likeliest.
            top: The most actions to print.

        Returns:
            A `Plan`, which you can print. `meps.plot.plan` draws the agent's plan.
        """
        found = self._actuators.probabilities(model_of(self._hierarchy).core, self._allowed)
        likeliest = max(found, key=found.__getitem__, default=None)
        asked = likeliest if action is None else self._actuators.key(action)
        levels = reversed(range(len(self._hierarchy.layers)))
        model = model_of(self._hierarchy)
        places = (place for level in levels for place in model.places(level))
        return Plan(
            intentions=tuple(intention_of(model, place, self._actions_in) for place in places),
            probabilities=found,
            action=asked,
            probability=found.get(asked, 0.0),
            _top=checks.whole("top", top, 1),
        )

    def explain(
        self, observation: Any, *, action: Any = None, mask: Any = None, top: int = 5
    ) -> Plan:
        """Say what the agent would plan if this were its next observation.

        This copies the hierarchy, which is quicker for a frozen agent since it needs no buffers.

        Args:
            observation: An observation, as `act` takes it.
            action: The action to explain. The default is the likeliest.
            mask: The allowed actions, as `act` takes them.
            top: The most actions to print.

        Returns:
            A `Plan`.
        """
        twin = ExpertAgent.__new__(ExpertAgent)
        own = {"_hierarchy": self._hierarchy.copy(), "_random": _core.Random(0)}
        twin.__setstate__(vars(self) | own)
        ExpertAgent.act(twin, observation, mask=mask)
        return twin.plan(action=action, top=top)

    def action_probabilities(self, observation: Any, *, mask: Any = None) -> dict[Hashable, float]:
        """Return the exact distribution that `act` would now draw from.

        Whether an Expert explores is drawn before the action, and is already settled in the result.

        Args:
            observation: An observation, as `act` takes it.
            mask: The allowed actions, as `act` takes them.

        Returns:
            A dictionary from actions to their probabilities. A continuous action is one tuple with
            probability 1, and the dictionary is empty if that action would be uniformly random.
        """
        return dict(self.explain(observation, mask=mask).probabilities)

    def seed_random_stream(self, seed: int) -> None:
        model = model_of(self._hierarchy)
        model.core, self._random = model.core.copy(seed), _core.Random(seed)

    def file_state(self) -> dict[str, Any]:
        return super().file_state() | {
            **self.options,
            "hierarchy": model_of(self._hierarchy).stored(),
            "seen": self._seen,
            "masked": self._allowed,
            "acted": self._acted,
            "reward": self._reward,
            "random": np.array(self._random.state(), np.uint64),
        }

    @classmethod
    def from_file_state(cls, state: dict[str, Any]) -> Self:
        def finite(name: str, dtype: type[np.generic], size: int) -> Any:
            values = container.typed(name, state[name], dtype)
            if len(values) != size or not np.isfinite(values).all():
                raise ValueError(f"{name} must hold {size:,} finite numbers")
            return values

        self = super().from_file_state(state)
        self._connect(state["selection"], state["action_weight"])
        self._adopt(hierarchy_around(model := Model.restored(state["hierarchy"])))
        if (model.shape, model.actuators) != (
            self._observation_encoder.shape,
            self._actuators.size,
        ):
            raise ValueError("the hierarchy does not fit the spaces")
        self._allowed = self._actuators.restored(state["masked"])
        size = int(np.prod(model.shape))
        self._seen = None if state["seen"] is None else finite("seen", np.float32, size)
        self._acted = finite("acted", np.float64, self._actuators.size)
        for numbers in (self._seen, self._acted * self._action_weight):
            if numbers is not None:
                checks.number("the latest step", np.abs(numbers).max(initial=0), 0, arrays.LARGEST)
        self._reward = checks.number("reward", state["reward"])
        self._random = _core.Random.restored(finite("random", np.uint64, 4).tolist())
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._adopt(self._hierarchy)

    def __repr__(self) -> str:
        return repr(self._hierarchy).replace("Hierarchy", "ExpertAgent")


def _layer(given: Any, common: dict[str, Any]) -> Layer:
    if isinstance(given, Layer):
        return dataclasses.replace(given, **common)
    if not isinstance(given, Mapping):
        raise ValueError(f"layers holds {checks.brief(given)}; write such as {{clusters = 20}}")
    checks.known_options("a layer", given, _LAYER_OPTIONS, {})
    return Layer(**{**common, **given})
