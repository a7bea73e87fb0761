"""The built-in tasks, as Gymnasium environments.

Importing `meps` registers each as ``"meps/<Name>-v0"``. Give settings to ``gymnasium.make``, since
they cannot be changed afterwards. A setting outside its range raises `ValueError`, as does an
action outside the action space.

The three invasion games without pictures, `GridWorld`, `TeleportGrid` and `ComputerMaintenance` are
written in C++, so agents train on them without Python. The others are written in Python.

Example:
    >>> import gymnasium as gym
    >>> gym.make("meps/InvasionGame-v0", distractors=2).observation_space
    MultiDiscrete([10 10 10 10])
"""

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
