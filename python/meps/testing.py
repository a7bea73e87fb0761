"""A test that an agent keeps the contract on which training, sweeps and files rely."""

import collections
import contextlib
import json
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cloudpickle
import gymnasium as gym
import numpy as np

from meps._base.agent import BaseAgent
from meps._encoding import spaces
from meps._training import train
from meps.storage import load

__all__ = ["check_agent"]

_STEPS, _DRAWS = 100, 400


def check_agent(make: Callable[..., Any], env: gym.Env[Any, Any] | None = None) -> None:
    """Check that an agent keeps the contract on which training, sweeps and files rely.

    What is checked depends on the agent:

    - Any `meps.Learner` must take actions from the action space, repeat them under the same seed,
      and obey masks.
    - If it has ``copy``, its copies and pickles must carry on as it would, and ``copy(seed=...)``
      must take a new random stream.
    - A `meps.BaseAgent` must also carry on alike after it is saved and loaded. It must draw its
      actions as ``action_probabilities`` says, change nothing when it is asked for probabilities or
      explanations, learn nothing while it is frozen, and allow an episode to be ended twice.

    The check does not test whether the agent learns well.

    Args:
        make: A function that returns a new agent when it is called as ``make(env, seed=...)``, as
            ``for_env`` does.
        env: The environment to check in, which must repeat itself under a seed. The default is a
            small invasion game. Masks, probabilities and freezing are checked only if its action
            space is ``Discrete``.

    Raises:
        AssertionError: If the agent breaks a rule. The message names the first such rule.

    Example:
        >>> import meps
        >>> meps.testing.check_agent(meps.Agent.for_env)
    """
    env = gym.make("meps/InvasionGame-v0", values=2) if env is None else env
    trial = _Trial(make, env)
    is_discrete = isinstance(env.action_space, gym.spaces.Discrete)
    trial.check_seeds()
    if is_discrete:
        trial.check_masks()
    if hasattr(agent := make(env, seed=0), "copy"):
        trial.check_copies()
    if isinstance(agent, BaseAgent):
        trial.check_files()
        trial.check_episodes()
        trial.check_explanations()
        if is_discrete:
            trial.check_probabilities()
            trial.check_freezing()


@contextlib.contextmanager
def _rule(rule: str) -> Iterator[Callable[[object], None]]:
    """Yield a function that requires a condition. An error within breaks the rule as well."""

    def require(holds: object) -> None:
        if not holds:
            raise AssertionError(rule)

    try:
        yield require
    except Exception as error:
        if isinstance(error, AssertionError) and error.args == (rule,):
            raise
        raise AssertionError(f"{rule}, but trying that raised {error!r}") from error


class _Trial:
    def __init__(self, make: Callable[..., Any], env: gym.Env[Any, Any]) -> None:
        self._make, self._env = make, env
        self._actions = spaces.unbinned(env.action_space, "action")

    def _observation(self) -> Any:
        return self._env.reset(seed=2)[0]

    def _midway(self, seed: int = 0) -> Any:
        """Return an agent that has learned a little, and awaits a reward."""
        agent = self._make(self._env, seed=seed)
        train(agent, self._env, steps=_STEPS, seed=0, progress=False)
        agent.act(self._observation())
        return agent

    def _future(self, agent: Any, signs: tuple[int, ...] = (-1, 1)) -> list[Any]:
        """Reward the latest action, play on, and return the actions.

        Opposite rewards change even an agent that has nothing left to learn.
        """
        env, actions = self._env, []
        agent.learn(-5.0)
        observation = self._observation()
        for sign in np.repeat(signs, _STEPS).tolist():
            action = agent.act(observation)
            if action not in env.action_space:
                raise ValueError(f"the action {action!r} is not in {env.action_space}")
            actions.append(self._actions.numbers(action))
            observation, reward, terminated, truncated, _ = env.step(action)
            agent.learn(sign * float(reward))
            if terminated or truncated:
                agent.end_episode(observation, truncated=not terminated)
                observation = env.reset()[0]
        return actions

    def _masks(self) -> list[tuple[int, Any]]:
        """Return the first and the last action, each with a mask that allows only it."""
        (factor,) = self._actions.factors
        actions = np.arange(factor.size) + factor.start
        return [(int(each), (actions == each).astype(np.int8)) for each in actions[[0, -1]]]

    def check_seeds(self) -> None:
        with _rule("an agent must train, and take actions from the action space"):
            future = self._future(self._midway())
        with _rule("two agents with one seed must act alike") as require:
            require(self._future(self._midway()) == future)

    def check_masks(self) -> None:
        with _rule("act(observation, mask=) must take an action that the mask allows") as require:
            agent = self._midway()
            for action, mask in self._masks() * 10:
                require(agent.act(self._observation(), mask=mask) == action)

    def check_copies(self) -> None:
        future = self._future(self._midway())
        with _rule("a copy must carry on as the agent would, and leave it be") as require:
            agent = self._midway()
            require(self._future(agent.copy()) == future == self._future(agent))
        with _rule("a pickled agent must carry on as the agent would") as require:
            require(self._future(cloudpickle.loads(cloudpickle.dumps(self._midway()))) == future)
        with _rule("copy(seed=) must give a random stream that depends on the seed") as require:
            agent = self._midway()
            first, again, *others = (self._future(agent.copy(seed=s)) for s in (1, 1, 2, 3, 4))
            # An agent that draws nothing is the same under every seed.
            is_fixed = all(self._future(self._midway(seed)) == future for seed in (1, 2))
            require(first == again and (is_fixed or any(each != first for each in others)))

    def check_files(self) -> None:
        rule = "a saved agent must carry on as the agent would"
        with _rule(rule) as require, tempfile.TemporaryDirectory() as folder:
            agent, path = self._midway(), Path(folder, "agent.meps")
            agent.save(path)
            require(self._future(loaded := load(path)) == self._future(agent))
            for each, name in ((agent, "first"), (loaded, "second")):
                each.learning = False
                each.save(Path(folder, name))
            require(Path(folder, "first").read_bytes() == Path(folder, "second").read_bytes())
            frozen = load(Path(folder, "first"))
            require((frozen.learning, frozen.env_spaces) == (False, agent.env_spaces))

    def check_episodes(self) -> None:
        with _rule("end_episode must do nothing when no episode is open") as require:
            once, twice = self._midway(), self._midway()
            for agent in (once, twice, twice):
                agent.end_episode(truncated=True)
            require(self._future(once) == self._future(twice))

    def check_explanations(self) -> None:
        agent = self._midway()
        with _rule("explain must return something that prints, with a to_dict() fit for JSON"):
            explanation = agent.explain(self._observation(), action=None, mask=None, top=3)
            json.dumps([str(explanation), explanation.to_dict()])
        with _rule("explain must change nothing") as require:
            require(self._future(agent) == self._future(self._midway()))

    def check_probabilities(self) -> None:
        agent = self._midway()
        with _rule("action_probabilities must sum to 1 over what a mask allows") as require:
            require(abs(sum(agent.action_probabilities(self._observation()).values()) - 1) < 1e-6)
            for action, mask in self._masks():
                require(agent.action_probabilities(self._observation(), mask=mask)[action] > 0.999)
        with _rule("action_probabilities must change nothing") as require:
            require(self._future(agent) == self._future(self._midway()))
        with _rule("act must draw its actions as action_probabilities says") as require:
            surplus: dict[Any, float] = collections.defaultdict(float)
            for twin in (agent.copy(seed=seed) for seed in range(_DRAWS)):
                for action, p in twin.action_probabilities(self._observation()).items():
                    surplus[action] -= p
                surplus[int(twin.act(self._observation()))] += 1
            # By Hoeffding's inequality, chance alone exceeds this less than once in a million.
            require(max(map(abs, surplus.values())) < 3 * _DRAWS**0.5)

    def check_freezing(self) -> None:
        with _rule("an agent must not learn while learning is False") as require:
            agent, seen = self._midway(), []
            agent.learning = False
            for sign in (1, -1):
                self._future(agent, (sign,) * 3)
                agent.end_episode(truncated=True)
                seen.append(agent.copy(seed=0).action_probabilities(self._observation()))
            before, after = seen
            require(all(abs(p - after.get(action, 0)) < 1e-9 for action, p in before.items()))
