"""Accuracy is the exact probability of the right door, over all percepts.

The game has four values here. benchmarks/quantum_learning.py does the same with the paper's ten.
Thresholds hold for a median, since a few agents in a hundred are still on a plateau.
"""

from functools import partial

import numpy as np
import pytest

import meps
import meps_quantum as mq
from quantum_twins import accuracy, game, percepts, with_hidden_layer

SEEDS, VALUES = range(3), 4


def two_layers(family, env, bodies=2, **options):
    return family.for_env(env, io=[(bodies, 1)], **options)


def trained(make, rounds, seed, values=VALUES):
    env = game(values)
    agent = make(env, seed=seed)
    meps.train(agent, env, steps=rounds, seed=seed)
    return agent


classical, hamiltonian = partial(two_layers, meps.Agent), partial(two_layers, mq.HamiltonianAgent)
hidden_classical = partial(with_hidden_layer, meps.Agent)
hidden = partial(with_hidden_layer, mq.HamiltonianAgent)
BASELINE = {"update": meps.Baseline(0.02)}
RUNS = {
    "classical": (classical, 800, 0.98, 1),
    "forward": (hamiltonian, 800, 0.98, 1),
    "restart": (partial(hamiltonian, scheme="restart"), 700, 0.97, 1),
    "forward, one body": (partial(hamiltonian, bodies=1), 800, 0.35, 0.65),
    "hidden, classical, raw reward": (hidden_classical, 1500, 0.35, 0.8),
    "hidden, forward, raw reward": (hidden, 1500, 0.35, 0.8),
    "hidden, classical": (partial(hidden_classical, **BASELINE), 1500, 0.95, 1),
    "hidden, forward": (partial(hidden, **BASELINE), 1500, 0.95, 1),
    "hidden, lindblad": (partial(hidden, scheme="lindblad", **BASELINE), 1500, 0.95, 1),
    "distinguishable": (partial(mq.PhotonicAgent.for_env, overlap=0), 4000, 0.65, 0.77),
}


@pytest.mark.parametrize("name", RUNS)
def test_the_game(name):
    make, rounds, lowest, highest = RUNS[name]
    found = np.median([accuracy(trained(make, rounds, seed), game(VALUES)) for seed in SEEDS])
    assert lowest <= found <= highest + 1e-12


def test_a_trained_mesh_needs_interference_and_survives_loss():
    """With fewer than six values, a mesh often has a local optimum."""
    agents = [trained(mq.PhotonicAgent.for_env, 6000, seed, 6) for seed in SEEDS]

    def median(measure, **options):
        return np.median([measure(agent.replace(**options), game(6)) for agent in agents])

    def acceptance(agent, env):
        return np.mean([agent.acceptance(percept) for percept in percepts(env)])

    assert median(accuracy) > 0.98
    assert median(accuracy, overlap=0) == pytest.approx(0.51, abs=0.04)
    assert median(accuracy, overlap=0.9**0.5) == pytest.approx(0.95, abs=0.02)
    assert median(accuracy, loss=0.5) > 0.98
    # An accepted shot needs two photons to arrive.
    assert median(acceptance, loss=0.5) == pytest.approx(median(acceptance) / 4, rel=0.1)
