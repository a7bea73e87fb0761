"""Training, written once for every kind of agent and every Gymnasium environment."""

from meps._base.costs import Costs
from meps._training.callbacks import Status
from meps._training.ensemble import EnsembleResult, train_ensemble
from meps._training.evaluation import Evaluation, evaluate
from meps._training.loop import Learner, Result, train

__all__ = [
    "Costs",
    "EnsembleResult",
    "Evaluation",
    "Learner",
    "Result",
    "Status",
    "evaluate",
    "train",
    "train_ensemble",
]
