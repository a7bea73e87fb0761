"""The built-in tasks. Importing `meps` registers them with Gymnasium, as "meps/<Name>-v0"."""

import gymnasium as gym

from meps.envs.classic import GridWorld, PlainInvasionGame
from meps.envs.invasion import DeceptiveInvasionGame, InvasionGame
from meps.envs.maintenance import ComputerMaintenance, Scenario

__all__ = [
    "ComputerMaintenance",
    "DeceptiveInvasionGame",
    "GridWorld",
    "InvasionGame",
    "PlainInvasionGame",
    "Scenario",
]

for _env in (
    ComputerMaintenance,
    DeceptiveInvasionGame,
    GridWorld,
    InvasionGame,
    PlainInvasionGame,
):
    gym.register(f"meps/{_env.__name__}-v0", entry_point=f"meps.envs:{_env.__name__}")
