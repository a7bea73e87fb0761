"""Multi-Excitation Projective Simulation: agents whose reasoning can be read."""

import importlib
from typing import TYPE_CHECKING

import gymnasium

if TYPE_CHECKING:
    from meps import (
        envs,
        experiments,
        experts,
        explain,
        export,
        plot,
        storage,
        sweeps,
        tables,
        thought,
    )
    from meps.agent import Agent
    from meps.clips import OneOf, SomeOf, WalkError
    from meps.coupling import Coupling
    from meps.history import History
    from meps.labelled import Labelled
    from meps.memory import Memory
    from meps.rules import Average, Baseline, Proportional, Softmax
    from meps.storage import load
    from meps.sweeps import sweep
    from meps.training import EnsembleResult, Learner, Result, train, train_ensemble

    __version__: str

__all__ = [
    "Agent",
    "Average",
    "Baseline",
    "Coupling",
    "EnsembleResult",
    "History",
    "Labelled",
    "Learner",
    "Memory",
    "OneOf",
    "Proportional",
    "Result",
    "Softmax",
    "SomeOf",
    "WalkError",
    "envs",
    "experiments",
    "experts",
    "explain",
    "export",
    "load",
    "plot",
    "storage",
    "sweep",
    "sweeps",
    "tables",
    "thought",
    "train",
    "train_ensemble",
]

_HOMES = {
    "agent": ("Agent",),
    "clips": ("OneOf", "SomeOf", "WalkError"),
    "coupling": ("Coupling",),
    "history": ("History",),
    "labelled": ("Labelled",),
    "memory": ("Memory",),
    "rules": ("Average", "Baseline", "Proportional", "Softmax"),
    "storage": ("load",),
    "sweeps": ("sweep",),
    "training": ("EnsembleResult", "Learner", "Result", "train", "train_ensemble"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Load each name at its first use, so that `import meps` and `meps --help` are quick."""
        if name == "__version__":
            return importlib.import_module("importlib.metadata").version("meps")
        if name not in __all__:
            raise AttributeError(f"module 'meps' has no attribute {name!r}")
        home = next((module for module, names in _HOMES.items() if name in names), name)
        module = importlib.import_module(f"meps.{home}")
        return globals().setdefault(name, module if home == name else getattr(module, name))


def __dir__() -> list[str]:
    return __all__


for _env in (
    "ComputerMaintenance",
    "DeceptiveInvasionGame",
    "GridWorld",
    "InvasionGame",
    "PicturedInvasionGame",
    "PlainInvasionGame",
    "RaceTrack",
    "TeleportGrid",
    "XOR",
):
    gymnasium.register(f"meps/{_env}-v0", entry_point=f"meps.envs:{_env}")
