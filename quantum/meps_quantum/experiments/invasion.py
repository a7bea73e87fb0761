"""Classical, Hamiltonian and photonic agents on the Invasion Game With Distraction."""

from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

import meps
from meps.experiments import Comparison, Experiment, Metric, Outcome
from meps.experiments.experiment import first_member
from meps_quantum import HamiltonianAgent, PhotonicAgent

WINDOW, LAST = 200, 600
RIGHT, WRONG = 1, -10

Make = Callable[..., Any]


def _two_layers(family: Any, env: gym.Env[Any, Any], **options: Any) -> Any:
    return family.for_env(env, **{"io": [(2, 1)]} | options)


def _hidden_layer(family: Any, env: gym.Env[Any, Any], **options: Any) -> Any:
    """Without the baseline, each -10 overturns the hyperedges that all percepts share."""
    shown = [meps.OneOf(f"obs{i}", range(10)) for i in range(3)]
    layers = [shown, [meps.OneOf("hidden", range(4))], [meps.OneOf("action", range(2))]]
    memory = meps.Memory(layers, io=[[(2, 1)], [(1, 1)]])
    return family(memory, coupling=meps.Coupling(env), **{"update": meps.Baseline(0.02)} | options)


class _OwnMeshes(PhotonicAgent):
    """Each member draws its first mesh. A shared one would make all fast or slow together."""

    def copy(self, *, seed: int | None = None) -> Any:
        return PhotonicAgent(self.coupling, seed=seed, **self.options)


def _play(make: Make, rounds: int, **ensemble: Any) -> Outcome:
    env = gym.make("meps/InvasionGame-v0")
    agent = make(env, seed=ensemble["seed"])
    rewards = meps.train_ensemble(agent, env, steps=rounds, window=WINDOW, **ensemble).rewards
    accuracy = (rewards - WRONG) / (RIGHT - WRONG)
    late = accuracy[:, -LAST // WINDOW :].mean(axis=1)
    return Outcome(
        x=np.arange(WINDOW, rounds + 1, WINDOW),
        curves={"accuracy": accuracy},
        comparisons=[Comparison(f"accuracy, last {LAST} of {rounds:,}", late)],
        num_parameters=agent.num_parameters,
        first_agent=first_member(agent, env, ensemble["seed"], steps=rounds),
    )


VARIANTS: dict[str, tuple[Make, int]] = {
    "classical": (partial(_two_layers, meps.Agent), 4000),
    "forward": (partial(_two_layers, HamiltonianAgent), 4000),
    "restart": (partial(_two_layers, HamiltonianAgent, scheme="restart"), 3000),
    "hidden-classical": (partial(_hidden_layer, meps.Agent), 6000),
    "hidden-forward": (partial(_hidden_layer, HamiltonianAgent), 6000),
    "hidden-lindblad": (partial(_hidden_layer, HamiltonianAgent, scheme="lindblad"), 6000),
    "photonic": (_OwnMeshes.for_env, 16_000),
    "photonic-distinguishable": (partial(_OwnMeshes.for_env, overlap=0.0), 16_000),
}

INVASION = Experiment(
    title="Quantum and classical agents on the invasion game",
    x_label="Round",
    metrics={"accuracy": Metric(f"Share of right doors over {WINDOW} rounds")},
    variants={name: partial(_play, *recipe) for name, recipe in VARIANTS.items()},
    size=4,
)
