"""Accuracy is the exact probability of the right door, over all percepts.

Thresholds hold for a median, since a few agents in a hundred are still on a plateau at these
lengths. docs/reproducing.md counts them.
"""

from functools import partial

import numpy as np
import pytest

import meps
import meps_quantum as mq
from quantum_twins import accuracy, game, percepts, with_hidden_layer

SEEDS = range(5)


def two_layers(family, env, bodies=2, **options):
    return family.for_env(env, io=[(bodies, 1)], **options)


def trained(make, rounds, seed, env=None):
    env = env or game()
    agent = make(env, seed=seed)
    meps.train(agent, env, steps=rounds, seed=seed)
    return agent


classical, hamiltonian = partial(two_layers, meps.Agent), partial(two_layers, mq.HamiltonianAgent)
hidden_classical = partial(with_hidden_layer, meps.Agent)
hidden = partial(with_hidden_layer, mq.HamiltonianAgent)
BASELINE = {"update": meps.Baseline(0.02)}
RUNS = {
    "classical": (classical, 4000, 0.98, 1),
    "forward": (hamiltonian, 4000, 0.98, 1),
    "restart": (partial(hamiltonian, scheme="restart"), 3000, 0.97, 1),
    "forward, one body": (partial(hamiltonian, bodies=1), 3000, 0.4, 0.6),
    "hidden, classical, raw reward": (hidden_classical, 5000, 0.4, 0.6),
    "hidden, forward, raw reward": (hidden, 5000, 0.4, 0.6),
    "hidden, classical": (partial(hidden_classical, **BASELINE), 6000, 0.95, 1),
    "hidden, forward": (partial(hidden, **BASELINE), 6000, 0.95, 1),
    "hidden, lindblad": (partial(hidden, scheme="lindblad", **BASELINE), 5000, 0.9, 1),
    "photonic": (mq.PhotonicAgent.for_env, 16_000, 0.98, 1),
    "distinguishable": (partial(mq.PhotonicAgent.for_env, overlap=0), 16_000, 0.7, 0.77),
}


@pytest.mark.parametrize("name", RUNS)
def test_the_full_game(name):
    make, rounds, lowest, highest = RUNS[name]
    seeds = SEEDS[:3] if name == "restart" else SEEDS
    found = np.median([accuracy(trained(make, rounds, seed), game()) for seed in seeds])
    assert lowest <= found <= highest + 1e-12


def test_a_trained_mesh_needs_interference_and_survives_loss():
    agents = [trained(mq.PhotonicAgent.for_env, 16_000, seed) for seed in SEEDS]

    def median(measure, **options):
        return np.median([measure(agent.replace(**options), game()) for agent in agents])

    def acceptance(agent, env):
        return np.mean([agent.acceptance(percept) for percept in percepts(env)])

    assert median(accuracy, overlap=0) == pytest.approx(0.505, abs=0.02)
    assert median(accuracy, overlap=0.9**0.5) == pytest.approx(0.95, abs=0.01)
    assert median(accuracy, loss=0.5) > 0.98
    assert median(acceptance) == pytest.approx(0.01, rel=0.1)
    assert median(acceptance, loss=0.5) == pytest.approx(0.0024, rel=0.1)
