"""Training, written once for every kind of agent and every Gymnasium environment."""

from meps.training.ensemble import EnsembleResult, train_ensemble
from meps.training.loop import Learner, Result, train

__all__ = ["EnsembleResult", "Learner", "Result", "train", "train_ensemble"]
