"""Follows the thoughts of an agent that has no environment at hand, as one from a file."""

from typing import Any

from gymnasium.spaces import Dict

from meps._base.agent import BaseAgent
from meps._encoding import sources, spaces
from meps.thought.deliberation import Deliberation
from meps.thought.mdp import ThoughtMDP


class Thinker:
    """Thinking needs only the thought space, since the environment waits meanwhile.

    It raises ValueError if that space has code of the user's own, which no agent holds.
    """

    def __init__(self, agent: BaseAgent) -> None:
        assert agent.env_sources
        assert agent.env_spaces is not None
        source, shown = agent.env_sources[-1], agent.env_spaces[0]
        assert isinstance(shown, Dict)
        self.observed = shown["obs"]
        """The space of the observations inside the wrapper."""
        # The wrappers further in only made those observations.
        self._agent = agent.copy()
        self._agent.env_sources = (source,)
        with sources.reading():
            inner = spaces.carrier(self.observed, source.spaces["action_space"])
        self._env = ThoughtMDP.for_agent(self._agent, inner)

    def deliberate(self, observation: Any, *, action: Any = None, top: int = 2) -> Deliberation:
        use_mask = self._agent.trained_in.use_mask
        return self._env.explain(
            self._agent, observation, action=action, use_mask=use_mask, top=top
        )


def thinks(agent: BaseAgent) -> bool:
    """Whether it acts in a `ThoughtMDP`, in a way that can be foreseen."""
    held, shown = agent.env_sources, agent.env_spaces and agent.env_spaces[0]
    if not held or held[-1].kind != "ThoughtMDP" or agent.remembers_observations:
        return False
    return isinstance(shown, Dict) and set(shown.spaces) == {"obs", "thought"}
