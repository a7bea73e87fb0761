"""Drawings of memories, decisions, learning curves and Experts.

Each function draws on the Matplotlib axes ``ax``, or else on a new pyplot figure, and returns the
axes. The colours are Okabe and Ito's, which colour-blind readers can tell apart. For names in a
script that Matplotlib's font lacks, set ``rcParams["font.family"]``. :doc:`/docs/pictures` says how
large to print each drawing.
"""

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
