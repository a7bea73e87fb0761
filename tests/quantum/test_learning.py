"""Accuracy is the exact probability of the right door, over all percepts."""

from functools import partial

import numpy as np
import pytest

import meps
import meps_quantum as mq
from quantum_twins import accuracy, game, percepts, with_hidden_layer

SEEDS = range(3)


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


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", RUNS)
def test_the_full_game(name, seed):
    make, rounds, lowest, highest = RUNS[name]
    assert lowest <= accuracy(trained(make, rounds, seed), game()) <= highest + 1e-12


@pytest.mark.parametrize("seed", SEEDS)
def test_a_trained_mesh_needs_interference_and_survives_loss(seed):
    agent = trained(mq.PhotonicAgent.for_env, 16_000, seed)
    assert accuracy(agent.replace(overlap=0), game()) < 0.55
    assert 0.9 < accuracy(agent.replace(overlap=0.9**0.5), game()) < 0.97
    lossy = agent.replace(loss=0.5)
    assert accuracy(lossy, game()) > 0.98
    kept = np.mean([lossy.acceptance(p) / agent.acceptance(p) for p in percepts(game())])
    assert kept == pytest.approx(0.25, abs=0.03)
