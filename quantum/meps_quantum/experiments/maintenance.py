"""Computer Maintenance, with a measurement after each pair of layers."""

from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

import meps
from meps.experiments import Comparison, Experiment, Metric, Outcome, technician
from meps.experiments.experiment import first_member
from meps.experiments.maintenance import EPISODES
from meps_quantum import HamiltonianAgent

CUTOFF, FIRST, LAST = 2, 200, 50
_EARLY_STEPS = 300


def _distance(env: gym.Env[Any, Any], coherence: float, seed: int) -> float:
    """Return the total variation from the classical policy, early in training.

    Later both are all but certain of one action, and would agree whatever the scheme.
    """
    classical = technician(env, CUTOFF).copy(seed=seed)
    meps.train(classical, env, steps=_EARLY_STEPS, seed=seed % 2**32, progress=False)
    staged = HamiltonianAgent.from_agent(classical, scheme="staged", coherence=coherence)
    observation, _ = env.reset()
    ours, theirs = (each.action_probabilities(observation) for each in (staged, classical))
    return sum(abs(ours.get(key, 0) - theirs.get(key, 0)) for key in {*ours, *theirs}) / 2


def _repair(coherence: float | None, **ensemble: Any) -> Outcome:
    env = gym.make("meps/ComputerMaintenance-v0")
    agent: Any = technician(env, CUTOFF)
    if coherence is not None:
        agent = HamiltonianAgent.from_agent(agent, scheme="staged", coherence=coherence)
    result = meps.train_ensemble(agent, env, episodes=EPISODES, **ensemble)
    lengths, costs = result.lengths.astype(float), result.costs()
    comparisons = [
        Comparison(f"steps, first {FIRST} episodes", lengths[:, :FIRST].sum(axis=1)),
        Comparison(f"steps in each of the last {LAST}", lengths[:, -LAST:].mean(axis=1)),
        Comparison("shots for each step", costs.shots[:, -1] / costs.steps[:, -1]),
    ]
    if coherence is not None:
        distance = _distance(env, coherence, ensemble["seed"])
        comparisons.append(Comparison("distance from classical", np.array([distance])))
    return Outcome(
        x=np.arange(1, EPISODES + 1),
        curves={"steps": lengths},
        comparisons=comparisons,
        num_parameters=agent.num_parameters,
        first_agent=first_member(agent, env, ensemble["seed"], episodes=EPISODES),
    )


MAINTENANCE = Experiment(
    title="Computer Maintenance, read out layer by layer",
    x_label="Episode",
    metrics={"steps": Metric("Steps", logarithmic=True)},
    variants={
        "classical": partial(_repair, None),
        "staged": partial(_repair, 0.0),
        "coherent": partial(_repair, 1.0),
    },
    size=10,
    intervals=True,
)
