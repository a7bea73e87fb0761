"""The wrapper that makes a thought MDP of an environment."""

import copy
import functools
from collections.abc import Mapping
from typing import Any, Self, SupportsFloat

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from meps import _core
from meps._encoding import labels, sources, spaces, translation
from meps._encoding.labelled import Labelled
from meps._encoding.sources import Source, SourceWrapper
from meps._encoding.translation import MismatchError
from meps._util import checks, locking
from meps.thought import descriptions
from meps.thought.chain_search import MAX_CHAINS, ChainSearch
from meps.thought.deliberation import Deliberation
from meps.thought.dynamics import Dynamics
from meps.thought.space import ThoughtSpace, fresh, member_of


class ThoughtMDP(
    SourceWrapper, gym.Wrapper[dict[str, Any], Any, Any, Any], gym.utils.RecordConstructorArgs
):
    """A wrapper that lets an agent think before it acts, while the environment waits.

    Thought MDPs are due to Hanna and Corrado (NeurIPS 2025, arXiv 2506.17124).

    An observation is ``{"obs": ..., "thought": ...}``. The actions form one ``Discrete`` space,
    with the environment's first and the thought actions after them. Actions of several parts are
    listed with the last part running fastest. A thought action changes only the thought state, and
    counts towards the environment's ``TimeLimit``. One that is masked changes nothing, but counts
    too. An environment action resets the thought state.

    The ``info`` of a step has ``"action_mask"``, which includes the environment's own mask,
    ``"is_thought"``, and ``"thought_steps"`` for the episode so far. It drops ``"layer_rewards"``.

    Put wrappers that count episodes, such as ``RecordEpisodeStatistics``, outside this one, since
    an inner one sees neither thoughts nor the ends that they cause. Put wrappers that change
    observations inside, or `explain` cannot ask the agent. Stable-Baselines3 needs its
    ``MultiInputPolicy``, and ``FlattenObservation`` inside if the environment's own observation is
    a ``Dict`` or a ``Tuple``.

    An agent for this environment holds a built-in thought space and the options, and so does its
    file. Training and `explain` refuse another thought space. An agent that holds none, such as one
    made from spaces alone, takes on the one that it next trains with.

    Args:
        env: The environment to wrap. Its actions must be discrete.
        thought_space: A `Scratchpad`, `ThoughtTable`, `Transformer` or other `ThoughtSpace`.
        max_thoughts: After so many thoughts in a row the mask allows no more, and another one
            truncates the episode. With ``use_mask=True``, an agent thus has to act.
        thought_reward: What each thought pays. Where every step costs, as in Taxi or CliffWalking,
            set it well below a step's reward, such as -10.
        truncation_reward: What is added for a thought that ends the episode, by ``max_thoughts`` or
            at the step limit.

    Example:
        >>> from meps.thought import ThoughtTable
        >>> xor = gym.make("meps/XOR-v0")
        >>> env = ThoughtMDP(xor, ThoughtTable(xor, [[1], [1]]))
        >>> env.reset(seed=1)[0]
        {'obs': array([0, 1]), 'thought': 0}
        >>> env.step(2)[:3]
        ({'obs': array([0, 1]), 'thought': 1}, 0.0, False)
        >>> env.step(1)[:3]
        ({'obs': array([0, 1]), 'thought': 0}, 1.0, True)
    """

    _kind = "ThoughtMDP"

    def __init__(
        self,
        env: gym.Env[Any, Any],
        thought_space: ThoughtSpace,
        *,
        max_thoughts: int = 100,
        thought_reward: float = 0.0,
        truncation_reward: float = 0.0,
    ) -> None:
        checks.instance("env", env, gym.Env)
        checks.instance("thought_space", thought_space, ThoughtSpace)
        self._dynamics = dynamics = Dynamics(
            env, thought_space, max_thoughts, thought_reward, truncation_reward
        )
        gym.utils.RecordConstructorArgs.__init__(
            self, thought_space=thought_space, **dynamics.options(), _disable_deepcopy=True
        )
        gym.Wrapper.__init__(self, env)
        self.action_space = Labelled(dynamics.labels, start=dynamics.moves.start)
        # A copy, since seeding a Dict seeds its parts.
        states = copy.copy(thought_space.states)
        self.observation_space = gym.spaces.Dict(obs=env.observation_space, thought=states)
        self._steps = self._thought_steps = self._in_a_row = 0
        self._mask: NDArray[np.int8] | None = None
        self._observation: Any = None
        self._thought: Any = None

    @classmethod
    def for_agent(cls, agent: Any, env: gym.Env[Any, Any]) -> Self:
        """Wrap an environment in the thought space, and with the options, that an agent holds.

        Loading a file runs no code, so a thought space of your own cannot be rebuilt this way. The
        agent holds only the names of its states and actions, and checks them when you wrap the
        environment yourself.

        Args:
            agent: An agent of any family that was made for a `ThoughtMDP`, also from `meps.load`.
            env: The environment to wrap.

        Returns:
            The wrapped environment.

        Raises:
            ValueError: If the agent holds no thought space, or one with code of your own.

        Example:
            >>> from meps.thought import LinearAgent, Transformer
            >>> lake = gym.make("FrozenLake-v1")
            >>> agent = LinearAgent.for_env(ThoughtMDP(lake, Transformer(lake, 1, seed=7)))
            >>> ThoughtMDP.for_agent(agent, lake).thought_space.seed
            7
        """
        source = cls._next_source(agent, env)
        with sources.reading():
            held, options = source.state["thought_space"], source.state["options"]
            if held["has_own_code"]:
                raise ValueError(
                    "the agent's thought space is your own, and an agent holds no code; write "
                    f"ThoughtMDP(env, thought_space, **{options}), with the thought actions "
                    f"{checks.brief(held['actions'])}"
                )
            observed = source.spaces.get("observation_space", env.observation_space)
            return cls(env, descriptions.rebuilt(held, observed), **options)

    def _source(self, *, for_training: bool = False) -> Source:
        dynamics, inner = self._dynamics, {"action_space": self.env.action_space}
        if (observed := descriptions.deciding_space(dynamics.thoughts)) is not None:
            inner["observation_space"] = observed
        state = {
            "thought_space": descriptions.described(dynamics.thoughts),
            "options": dynamics.options(),
            "names": self._names,
        }
        return Source(self._kind, inner, state)

    @functools.cached_property
    def _names(self) -> str:
        return descriptions.names_digest(self.observation_space, self.action_space)

    def _require_source(self, source: Source, *, is_hidden: bool) -> None:
        observed, acted = source.spaces.get("observation_space"), source.spaces["action_space"]
        descriptions.require_same(source.state["thought_space"], observed, self.thought_space)
        # Actions of several parts are labelled by their numbers, which hides the parts' names.
        is_one = self._dynamics.moves.is_one
        if not (is_one or translation.have_one_order(acted, self.env.action_space)):
            raise MismatchError(
                f"the actions within its ThoughtMDP were {checks.brief(acted)}, and are "
                f"{checks.brief(self.env.action_space)} here"
            )
        if is_hidden and source.state["names"] != self._names:
            raise MismatchError(
                "its ThoughtMDP had other labels or another order of them, which a wrapper around "
                "it hides"
            )

    @property
    def thought_space(self) -> ThoughtSpace:
        """The `ThoughtSpace` in which agents think here."""
        return self._dynamics.thoughts

    @property
    def thought_shares(self) -> NDArray[np.float64]:
        """For each of the latest million episodes, the share of its steps that were thoughts.

        `meps.train_ensemble` works on copies, and so adds nothing here. Its members also share
        their thought space and first weights. For independent runs, call `meps.train` for each
        seed.
        """
        running = [self._thought_steps / self._steps] if self._steps else []
        return np.concatenate([self._dynamics.shares, running])[-_core.kept_shares :]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        if self._steps:
            self._dynamics.add_shares([self._thought_steps / self._steps])
        self._steps = self._thought_steps = 0
        observation, info = self.env.reset(seed=seed, options=options)
        self._arrive(observation, info, has_ended=False)
        return self._shown(info)

    def step(self, action: Any) -> tuple[dict[str, Any], SupportsFloat, bool, bool, dict[str, Any]]:
        if self._mask is None:
            raise gym.error.ResetNeeded("call reset() before step()")
        dynamics = self._dynamics
        number = dynamics.number(action)
        is_last, is_too_many = self._steps + 1 >= dynamics.step_limit, False
        if number < dynamics.moves.size:
            move = dynamics.moves.action(number)
            observed, reward, terminated, truncated, info = self.env.step(move)
            dynamics.has_cost = dynamics.has_cost or float(reward) < 0
            self._arrive(observed, info, has_ended=terminated or truncated)
        else:
            is_too_many = self._in_a_row >= dynamics.max_thoughts
            terminated, truncated, info = False, is_too_many or is_last, {}
            reward = dynamics.thought_reward + truncated * dynamics.truncation_reward
            thought = dynamics.next_thought(self._observation, self._thought, number, self._mask)
            self._mask = dynamics.mask_at(
                self._observation, thought, self._in_a_row + 1, self._mask
            )
            self._thought = thought
            self._in_a_row += 1
            self._thought_steps += 1
        self._steps += 1
        if is_too_many or is_last:
            dynamics.warn_of_stalling(is_too_many, is_last * self._thought_steps / self._steps)
        observation, info = self._shown(info)
        return observation, reward, terminated, truncated or is_last, info

    @locking.locked
    def explain(
        self,
        agent: Any,
        observation: Any,
        *,
        action: Any = None,
        mask: Any = None,
        use_mask: bool = True,
        top: int = 2,
    ) -> Deliberation:
        """Follow every chain of thoughts that an agent may have, up to an environment action.

        It starts with all of the step limit and of ``max_thoughts`` ahead, and changes neither the
        agent nor the environment. The result is exact unless more than 500 thoughts could come next
        at one depth, or more than 50 once it has visited 5,000 thought states. A sample of that
        size then stands for them, and the call takes seconds.

        Args:
            agent: Any agent with ``action_probabilities`` whose choice depends on the observation
                alone. That rules out a `meps.experts.ExpertAgent`.
            observation: An observation of this wrapper, or one of the environment itself, which
                starts from the initial thought state.
            action: The environment action to explain. The default is the likeliest.
            mask: The environment's own mask, or this wrapper's. By default all actions are allowed.
            use_mask: Whether the agent gets the mask of each step. Say False if it was trained
                without.
            top: How many chains of thoughts to find.

        Returns:
            A `Deliberation`, which you can print.

        Raises:
            ValueError: If the thought is not in the thought space, ``action`` is a thought action,
                or the agent was made for another thought space.
        """
        thought, states = self.thought_space.initial, self.thought_space.states
        if isinstance(observation, Mapping) and observation.keys() == {"obs", "thought"}:
            observation, given = observation["obs"], observation["thought"]
            if (thought := member_of(states, given)) is None:
                raise ValueError(f"the thought is {checks.brief(given)}; give a value of {states}")
        if labels.has_text(observation) and not self.env.observation_space.contains(observation):
            flat = spaces.unbinned(self.env.observation_space, "obs")
            observation = labels.Labels(flat).value(observation)
        use_mask, top = checks.flag("use_mask", use_mask), checks.whole("top", top, 1, MAX_CHAINS)
        search = ChainSearch(self, self._dynamics, agent, observation, use_mask=use_mask, top=top)
        asked = None if action is None else self._move(action)
        return search.run(thought, self._dynamics.allowed(mask), asked)

    def _move(self, action: Any) -> int:
        is_own, moves = isinstance(action, int | np.integer), self._dynamics.moves
        number = self._dynamics.number(action) if is_own else moves.number(action)
        if number >= moves.size:
            raise ValueError(f"action {action} is a thought; give an action of the environment")
        return number

    def _arrive(self, observation: Any, info: dict[str, Any], *, has_ended: bool) -> None:
        dynamics = self._dynamics
        self._observation, self._thought = fresh(observation), dynamics.thoughts.initial
        self._in_a_row = 0
        try:
            moves = dynamics.allowed(info.get("action_mask"))
        except ValueError:
            # The last observation of an episode may allow nothing.
            if not has_ended:
                raise
            moves = np.zeros(dynamics.moves.size, np.int8)
        self._mask = dynamics.mask_at(self._observation, self._thought, 0, moves)

    def _shown(self, info: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        own = {
            "action_mask": fresh(self._mask),
            "is_thought": self._in_a_row > 0,
            "thought_steps": self._thought_steps,
        }
        info = info | own
        # Training wants parts at every step or at none, and a thought has none.
        info.pop("layer_rewards", None)
        return {"obs": fresh(self._observation), "thought": fresh(self._thought)}, info


def dynamics_of(mdp: ThoughtMDP) -> Dynamics:
    return mdp._dynamics  # noqa: SLF001
