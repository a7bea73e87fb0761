"""The text's agent: a linear softmax policy that learns by PPO."""

import copy
from collections.abc import Hashable, Sequence
from typing import Any, Literal, Never, Self

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from meps import _core
from meps._base.agent import BaseAgent
from meps._base.runs import Floats, NativeLoop, Run
from meps._encoding import spaces
from meps._encoding.arrays import array_of
from meps._encoding.choices import Choices
from meps._util import checks, locking
from meps.storage import container
from meps.thought import rollouts
from meps.thought.features import Features, distinct
from meps.thought.options import Options
from meps.thought.scores import Scores, scores_of


class LinearAgent(BaseAgent, family="linear"):
    """A softmax policy that is linear in the observation's numbers, and learns by PPO.

    It takes action ``a`` with the probability ``softmax(weights @ features)[a]``. After each batch
    of episodes it takes a few steps of Adam on the whole batch, both for the policy and for a
    linear value function whose targets are the discounted returns. The first batch trains only the
    value function. The defaults are those of the essay's FrozenLake experiment.

    On FrozenLake, CliffWalking and Taxi, with a `Transformer`, a `ThoughtTable` or no wrapper,
    `meps.train` runs wholly in C++ and gives the result of the loop in Python. Neither a question
    nor a call that is refused changes the agent.

    Args:
        observation_space: The environment's observation space.
        action_space: The environment's action space, which must be discrete.
        one_hot: Whether each value of an integer gets its own feature. Otherwise the integer itself
            is one feature.
        bias: Whether the policy has a constant feature. Without it, only the initial thought of a
            `ThoughtMDP` supplies a constant.
        weights: The first weights, by action and feature. By default they are small and random.
        selection: With ``"sample"`` the agent draws its actions. With ``"greedy"`` it takes the
            first of the best, and does not learn.
        learning_rate: The step size of Adam.
        batch: The number of episodes in a batch.
        batch_steps: A batch ends after this many steps at the latest, even within an episode. Lower
            it for a task that never ends.
        epochs: The number of steps of Adam on each batch.
        discount: The factor on a reward for each step until it comes.
        gae_lambda: The parameter of the generalised advantage estimate. Advantages are not
            normalised.
        entropy_bonus: The weight of the policy's entropy in the objective. Too much makes an agent
            with many thought actions idle.
        clip: How far an update may move a probability, relative to its size, and still gain.
        bootstrap: Whether the value of its last observation is added to a truncated episode.
        seed: The seed of the random numbers. By default it comes from the operating system.

    Raises:
        ValueError: If an option is out of range, or ``weights`` has the wrong shape.
        TypeError: If an option is unknown.

    Example:
        >>> import meps
        >>> env = gym.make("FrozenLake-v1", is_slippery=False)
        >>> agent = LinearAgent.for_env(env, one_hot=True, seed=0)
        >>> float(meps.train(agent, env, episodes=10_000, seed=0).returns[-1000:].mean()) > 0.9
        True
    """

    takes_reward_parts = True

    def __init__(
        self,
        observation_space: gym.Space[Any],
        action_space: gym.Space[Any],
        *,
        one_hot: bool = False,
        bias: bool = False,
        weights: ArrayLike | None = None,
        selection: Literal["sample", "greedy"] = "sample",
        learning_rate: float = 0.01,
        batch: int = 50,
        batch_steps: int = 100_000,
        epochs: int = 3,
        discount: float = 0.99,
        gae_lambda: float = 0.95,
        entropy_bonus: float = 0.02,
        clip: float = 0.2,
        bootstrap: bool = True,
        seed: int | None = None,
        **unknown: Never,
    ) -> None:
        given = locals()
        checks.options(unknown, LinearAgent, symbols={"gamma": "discount="})
        options = Options(**{name: given[name] for name in Options.__dataclass_fields__})
        super().__init__(observation_space, action_space)
        self._connect(options)
        seed = checks.seed_or_entropy(seed)
        learned = _core.LinearAgent.initial_state(self._sizes(), options.bias, seed)
        if weights is not None:
            learned["policy_weights"] = self._by_feature(weights)
        self._resume(learned, selection)

    def _connect(self, options: Options) -> None:
        assert self._env_spaces is not None
        (observed, acted), self._options = self._env_spaces, options
        self._features, self._choices = Features(observed, one_hot=options.one_hot), Choices(acted)

    def _sizes(self) -> _core.LinearSizes:
        return _core.LinearSizes(self._features.size, self._features.active, self._choices.size)

    def _resume(self, learned: dict[str, Any], selection: Any) -> None:
        self._core = _core.LinearAgent(self._sizes(), vars(self._options), learned)
        self.selection = selection

    def _by_feature(self, weights: ArrayLike) -> Floats:
        shape = (self._choices.size, self._features.size + self._options.bias)
        given = array_of(weights)
        if given.dtype.kind not in "iuf" or given.shape != shape:
            raise ValueError(
                f"weights is {checks.brief(weights)}; give numbers of shape {shape}: a row for "
                f"each action, with a column for each of {checks.brief(self.features)}"
            )
        padded = np.zeros((self._features.size + 1, shape[0]))
        padded[: shape[1]] = given.T
        return padded.ravel()

    def act(self, observation: Any, *, mask: Any = None) -> Any:
        features = self._features.encode(observation)
        return self._choices.action(self._core.act(features, self._allowed(mask)))

    def _allowed(self, mask: Any) -> list[int] | None:
        return None if mask is None else self._choices.allowed(mask).tolist()

    def learn(self, reward: float | Sequence[float]) -> None:
        """Record the latest action's reward for the batch.

        Args:
            reward: A number, or a list of parts that are summed.
        """
        self._core.learn(reward if type(reward) is float else checks.total_reward(reward))

    def end_episode(self, observation: Any = None, *, truncated: bool = False) -> None:
        """Add the episode to the batch, and update the weights if the batch is now full.

        Args:
            observation: The episode's last observation. By default the previous one is repeated.
            truncated: Whether the episode was cut short, in which case ``bootstrap`` applies.
        """
        last = None if observation is None else self._features.encode(observation)
        self._core.end_episode(last, bool(truncated))

    def action_probabilities(self, observation: Any, *, mask: Any = None) -> dict[Hashable, float]:
        found = self._core.probabilities(self._features.encode(observation), self._allowed(mask))
        return {self._choices.key(number): p for number, p in enumerate(found) if p}

    @locking.locked
    def value(self, observation: Any) -> float:
        """Estimate the discounted return that follows an observation.

        Args:
            observation: An observation of the environment.

        Returns:
            The output of the agent's linear value function.
        """
        return self._core.value(self._features.encode(observation))

    def explain(
        self, observation: Any, *, action: Any = None, mask: Any = None, top: int = 5
    ) -> Scores:
        """Say how likely each action is, and what each feature adds to one action's lead.

        This is about one step, which may be a thought. `ThoughtMDP.explain` follows whole chains.

        Args:
            observation: An observation of the environment.
            action: The action to explain. The default is the likeliest.
            mask: The allowed actions, in Gymnasium's form for the action space. By default all are
                allowed.
            top: The most lines to print in each list.

        Returns:
            The `Scores`, which you can print.
        """
        indices, values = features = self._features.encode(observation)
        allowed = self._allowed(mask)
        names = list(map(self._features.name, range(len(indices)), indices))
        if self._options.bias:
            names, indices, values = [*names, "bias"], [*indices, -1], [*values, 1.0]
        weights = self._core.weights().reshape(-1, self._choices.size)[indices]
        return scores_of(
            self._choices,
            dict(zip(distinct(names), np.array(values, float)[:, None] * weights, strict=True)),
            self._core.probabilities(features, allowed),
            allowed,
            None if action is None else self._choices.number(action),
            value=self._core.value(features),
            top=checks.whole("top", top, 1),
        )

    @property
    def features(self) -> tuple[str, ...]:
        """The names of the columns of `weights`."""
        return distinct(self._features.names() + ("bias",) * self._options.bias)

    @property
    @locking.locked
    def weights(self) -> Floats:
        """A copy of the policy's weights by action and feature, which the essay calls theta."""
        by_feature = self._core.weights().reshape(-1, self._choices.size)
        return by_feature[: self._features.size + self._options.bias].T

    @property
    def num_parameters(self) -> int:
        """The number of the policy's weights. Those of the value function are not counted."""
        return self._choices.size * (self._features.size + self._options.bias)

    @property
    def iterations(self) -> int:
        """The number of batches that it has learned from."""
        return self._core.value_steps() // self._options.epochs

    @property
    def options(self) -> dict[str, Any]:
        """The options that it was made with, except ``weights``, ``selection`` and ``seed``."""
        return dict(vars(self._options))

    @property
    def selection(self) -> str:
        """How it chooses actions, which you can set to ``"sample"`` or ``"greedy"``."""
        return self._selection

    @selection.setter
    @locking.locked
    def selection(self, value: Literal["sample", "greedy"]) -> None:
        self._selection = checks.choice("selection", value, ("sample", "greedy"))
        self._set_learning(self._learning)

    def _set_learning(self, learning: bool) -> None:
        self._learning = learning
        self._core.set_mode(learning, self._selection == "greedy")

    @locking.locked
    def select_episode(self, index: int) -> None:
        """Turn to one of several open episodes. All of them feed one batch.

        :meta private:
        """
        self._core.select_episode(checks.whole("index", index, 0))

    def frozen_copy(self, seed: int, *, best: bool) -> Self | None:
        if best:
            return None
        twin = self.copy()
        twin._freeze_policy(seed)  # noqa: SLF001
        return twin

    def _freeze_policy(self, seed: int) -> None:
        # Without the batch, since ending its open episode might fill it and so change the weights.
        learned = _core.LinearAgent.initial_state(self._sizes(), self._options.bias, seed)
        self._learning = False
        self._resume(learned | {"policy_weights": self._core.weights()}, self._selection)

    def abandon_episode(self) -> None:
        if self._core.is_within_episode():
            self.end_episode(truncated=True)

    def native_loop(self, env: gym.Env[Any, Any], run: Run) -> NativeLoop | None:
        assert self._env_spaces is not None
        player = rollouts.Player(self._core, self._sizes(), self._features)
        return rollouts.loop(player, env, run) if spaces.fit(self._env_spaces, env) else None

    def seed_random_stream(self, seed: int) -> None:
        self._core.reseed(seed)

    @locking.locked
    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_core": self._core.state(), "_sources": copy.deepcopy(self._sources)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._resume(state["_core"], self._selection)

    def file_state(self) -> dict[str, Any]:
        own = {"options": self.options, "selection": self._selection, "learned": self._core.state()}
        return super().file_state() | own

    @classmethod
    def from_file_state(cls, state: dict[str, Any]) -> Self:
        self = super().from_file_state(state)
        self._connect(Options(**state["options"]))
        learned = {
            name: checks.whole(name, state["learned"][name], 0)
            if isinstance(like, int)
            else container.typed(name, state["learned"][name], like.dtype.type)
            for name, like in _SMALLEST.items()
        }
        self._resume(learned, state["selection"])
        return self

    def __repr__(self) -> str:
        sizes = f"{self._features.size:,} features and {self._choices.size:,} actions"
        return f"<LinearAgent with {sizes}, after {self.iterations:,} iterations>"


_SMALLEST = _core.LinearAgent.initial_state(_core.LinearSizes(1, 1, 1), False, 0)
"""Shows the names and types of what an agent has learned."""
