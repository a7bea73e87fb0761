"""The built-in tasks. Importing `meps` registers them with Gymnasium, as "meps/<Name>-v0"."""

from meps.envs.classic import GridWorld, PlainInvasionGame
from meps.envs.invasion import DeceptiveInvasionGame, InvasionGame
from meps.envs.maintenance import ComputerMaintenance, Scenario
from meps.envs.pictured import PicturedInvasionGame
from meps.envs.sequences import CombinationLock, OpenMaze
from meps.envs.teleport import TeleportGrid
from meps.envs.track import RaceTrack
from meps.envs.xor import XOR

__all__ = [
    "XOR",
    "CombinationLock",
    "ComputerMaintenance",
    "DeceptiveInvasionGame",
    "GridWorld",
    "InvasionGame",
    "OpenMaze",
    "PicturedInvasionGame",
    "PlainInvasionGame",
    "RaceTrack",
    "Scenario",
    "TeleportGrid",
]
