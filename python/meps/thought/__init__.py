"""Thought MDPs, in which any agent may spend steps on computation before it acts.

They are due to Josiah P. Hanna and Nicholas E. Corrado, "When Can Model-Free Reinforcement Learning
be Enough for Thinking?" (NeurIPS 2025, arXiv 2506.17124). This package follows the essay "Necessity
of computation in decision making", which builds on them and which these docstrings call "the essay"
or "the text". :doc:`/docs/thought` is the guide.
"""

from meps.thought.deliberation import Deliberation, ThoughtChain, ThoughtStep
from meps.thought.dynamics import StallWarning
from meps.thought.linear import LinearAgent
from meps.thought.mdp import ThoughtMDP
from meps.thought.scores import Scores
from meps.thought.scratchpad import Scratchpad
from meps.thought.space import ThoughtSpace
from meps.thought.table import ThoughtTable
from meps.thought.transformer import Transformer

__all__ = [
    "Deliberation",
    "LinearAgent",
    "Scores",
    "Scratchpad",
    "StallWarning",
    "ThoughtChain",
    "ThoughtMDP",
    "ThoughtSpace",
    "ThoughtStep",
    "ThoughtTable",
    "Transformer",
]
