"""Multi-Excitation Projective Simulation: agents whose reasoning can be read."""

from meps import envs, explain, storage, tables
from meps.agent import Agent
from meps.clips import OneOf, SomeOf, WalkError
from meps.coupling import Coupling
from meps.history import History
from meps.memory import Memory
from meps.rules import Average, Baseline, Proportional, Softmax
from meps.storage import load
from meps.training import EnsembleResult, Learner, Result, train, train_ensemble

__all__ = [
    "Agent",
    "Average",
    "Baseline",
    "Coupling",
    "EnsembleResult",
    "History",
    "Learner",
    "Memory",
    "OneOf",
    "Proportional",
    "Result",
    "Softmax",
    "SomeOf",
    "WalkError",
    "envs",
    "explain",
    "load",
    "storage",
    "tables",
    "train",
    "train_ensemble",
]
