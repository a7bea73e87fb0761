"""Multi-Excitation Projective Simulation: agents whose reasoning can be read."""

import importlib
from typing import TYPE_CHECKING

from meps import envs, experts, explain, export, storage, tables, thought
from meps.agent import Agent
from meps.clips import OneOf, SomeOf, WalkError
from meps.coupling import Coupling
from meps.history import History
from meps.memory import Memory
from meps.rules import Average, Baseline, Proportional, Softmax
from meps.storage import load
from meps.training import EnsembleResult, Learner, Result, train, train_ensemble

if TYPE_CHECKING:
    from meps import plot as plot
else:

    def __getattr__(name: str) -> object:
        # Matplotlib is slow to load, so it waits for the first drawing.
        if name == "plot":
            return importlib.import_module("meps.plot")
        raise AttributeError(f"module 'meps' has no attribute {name!r}")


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
    "experts",
    "explain",
    "export",
    "load",
    "storage",
    "tables",
    "thought",
    "train",
    "train_ensemble",
]
