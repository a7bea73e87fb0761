"""Drawings. Each takes ``ax=``, or else makes a pyplot figure, and returns its axes."""

from meps.experts.drawing import centres, pictured_rules, plan, sequences, transitions
from meps.experts.series_drawing import series
from meps.plot.curves import h_values, learning_curve
from meps.plot.hypergraph import deliberation, memory

__all__ = [
    "centres",
    "deliberation",
    "h_values",
    "learning_curve",
    "memory",
    "pictured_rules",
    "plan",
    "sequences",
    "series",
    "transitions",
]
