"""Hierarchies of Experts, which learn a readable model of a stream and can act on it.

The package implements *ToyArchitecture: Unsupervised Learning of Interpretable Models of the
World*, which these docstrings call "the paper". See :doc:`/docs/experts` for `Hierarchy`,
:doc:`/docs/expert-agents` for `ExpertAgent` and `Perception`, and :doc:`/docs/watch-a-stream` for
`Monitor`.
"""

from meps.experts import streams
from meps.experts.agent import ExpertAgent
from meps.experts.alarms import Alarm, SeriesTrace
from meps.experts.expert import Expert, LearnedSequence, Provider
from meps.experts.hierarchy import Hierarchy, Replay
from meps.experts.layer import Layer
from meps.experts.monitor import Monitor, surprise
from meps.experts.perception import Perception
from meps.experts.plan import Intention, Plan
from meps.experts.trace import Trace

__all__ = [
    "Alarm",
    "Expert",
    "ExpertAgent",
    "Hierarchy",
    "Intention",
    "Layer",
    "LearnedSequence",
    "Monitor",
    "Perception",
    "Plan",
    "Provider",
    "Replay",
    "SeriesTrace",
    "Trace",
    "streams",
    "surprise",
]
