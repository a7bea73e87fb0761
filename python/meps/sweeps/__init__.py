"""Grids of environments, agents, options and seeds, on local cores or a Dask cluster."""

from meps.sweeps.driver import load, sweep
from meps.sweeps.results import SweepResult

__all__ = ["SweepResult", "load", "sweep"]
