"""ToyArchitecture: hierarchies of Experts that learn a readable model of a stream, and act."""

from meps.experts import streams
from meps.experts.agent import ExpertAgent
from meps.experts.expert import Expert, LearnedSequence, Provider
from meps.experts.hierarchy import Hierarchy, Replay
from meps.experts.layer import Layer
from meps.experts.perception import Perception
from meps.experts.plan import Intention, Plan
from meps.experts.trace import Trace

__all__ = [
    "Expert",
    "ExpertAgent",
    "Hierarchy",
    "Intention",
    "Layer",
    "LearnedSequence",
    "Perception",
    "Plan",
    "Provider",
    "Replay",
    "Trace",
    "streams",
]
