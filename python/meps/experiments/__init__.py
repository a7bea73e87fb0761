"""The experiments that ``meps reproduce`` runs.

A package adds one by naming an `Experiment` in the entry point group ``meps.experiments``.
:doc:`/docs/reproducing` lists the built-in ones with their results.
"""

from meps.experiments.experiment import Comparison, Experiment, Metric, Outcome, find
from meps.experiments.maintenance import technician

__all__ = ["Comparison", "Experiment", "Metric", "Outcome", "find", "technician"]
