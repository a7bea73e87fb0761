"""Thought MDPs: any agent may spend steps on computation before it acts."""

from meps.thought.deliberation import Deliberation, ThoughtChain, ThoughtStep
from meps.thought.linear import LinearAgent
from meps.thought.mdp import StallWarning, ThoughtMDP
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
