"""Multi-Excitation Projective Simulation: agents whose reasoning can be read."""

import importlib

import gymnasium
import lazy_loader

# So that `import meps` and `meps --help` are quick.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("meps")
    return _load(name)


for _env in (
    "CombinationLock",
    "ComputerMaintenance",
    "DeceptiveInvasionGame",
    "GridWorld",
    "InvasionGame",
    "OpenMaze",
    "PicturedInvasionGame",
    "PlainInvasionGame",
    "RaceTrack",
    "TeleportGrid",
    "XOR",
):
    gymnasium.register(f"meps/{_env}-v0", entry_point=f"meps.envs:{_env}")
