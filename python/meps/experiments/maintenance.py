"""Figure 8: a three-layer agent diagnoses and repairs computers."""

from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from meps._encoding.coupling import Coupling
from meps._training import train_ensemble
from meps._walk.agent import Agent
from meps._walk.plain_options import MAINTENANCE_POLICY, maintenance_memory
from meps.experiments.experiment import Comparison, Experiment, Metric, Outcome, first_member

EPISODES = 300


def technician(env: gym.Env[Any, Any], cutoff: int | None) -> Agent:
    """Make the mePS paper's agent for Computer Maintenance.

    Args:
        env: A `meps.envs.ComputerMaintenance`.
        cutoff: The most clips that a tail or a head takes from each group. None gives the paper's
            unrestricted agent.

    Returns:
        An untrained agent with three layers.
    """
    return Agent(maintenance_memory(cutoff), coupling=Coupling(env), policy=MAINTENANCE_POLICY)


def _repair(cutoff: int | None, a_max: int, steps: tuple[float, float], **ensemble: Any) -> Outcome:
    """The published `steps` are the mean and standard error of 50 agents."""
    env = gym.make("meps/ComputerMaintenance-v0", a_max=a_max)
    agent = technician(env, cutoff)
    result = train_ensemble(agent, env, episodes=EPISODES, **ensemble)
    lengths = result.lengths.astype(float)
    hypothesis, plausibility = np.moveaxis(result.layer_rewards, -1, 0) / lengths
    return Outcome(
        x=np.arange(1, EPISODES + 1),
        curves={"hypothesis": hypothesis, "plausibility": plausibility, "steps": lengths},
        comparisons=[Comparison("steps, first 200 episodes", lengths[:, :200].sum(axis=1), *steps)],
        num_parameters=agent.num_parameters,
        first_agent=first_member(agent, env, ensemble["seed"], episodes=EPISODES),
    )


MAINTENANCE = Experiment(
    title="Computer Maintenance (Figure 8)",
    x_label="Episode",
    metrics={
        "hypothesis": Metric("Hypothesis reward per step"),
        "plausibility": Metric("Plausibility reward per step"),
        "steps": Metric("Steps", logarithmic=True),
    },
    variants={
        "cutoff-2": partial(_repair, 2, 500, (5474, 100)),
        "unrestricted": partial(_repair, None, 1000, (8168, 144)),
    },
    size=50,
)
