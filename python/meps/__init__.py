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
    from meps import sweeps
    from meps.sweeps import sweep
else:

    def __getattr__(name: str) -> object:
        # These are slow to load, so they wait for their first use.
        if name in ("plot", "sweeps"):
            return importlib.import_module(f"meps.{name}")
        if name == "sweep":
            return importlib.import_module("meps.sweeps").sweep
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
    "sweep",
    "sweeps",
    "tables",
    "thought",
    "train",
    "train_ensemble",
]
