"""The experiments of `meps reproduce`. Packages add theirs as "meps.experiments" entry points."""

from meps.experiments.experiment import Comparison, Experiment, Metric, Outcome, find
from meps.experiments.maintenance import technician

__all__ = ["Comparison", "Experiment", "Metric", "Outcome", "find", "technician"]
