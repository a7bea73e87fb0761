"""The learning runs of the quantum agents that are too long for the tests, on one thread.

Give the names of some runs, or none for all. The status is 1 if a median misses its threshold.
"""

import argparse
import itertools
import sys
import time
from functools import partial

import gymnasium as gym
import numpy as np

import meps
import meps_quantum as mq
from meps.experiments import Comparison
from meps_quantum.experiments import invasion, xor

GAME = gym.make("meps/InvasionGame-v0")
PERCEPTS = list(itertools.product(range(10), repeat=3))


def accuracy(agent):
    return np.mean([agent.action_probabilities(p)[(p[0] + p[1]) % 2] for p in PERCEPTS])


def acceptance(agent):
    return np.mean([agent.acceptance(percept) for percept in PERCEPTS])


def trained(make, env, seed, **length):
    agent = make(env, seed=seed)
    meps.train(agent, env, seed=seed, progress=False, **length)
    return agent


def in_the_game(make, rounds, seed):
    return {"accuracy": accuracy(trained(make, GAME, seed, steps=rounds))}


def photonic(seed):
    agent = trained(mq.PhotonicAgent.for_env, GAME, seed, steps=16_000)
    return {"accuracy": accuracy(agent), "shots a round": agent.shots / 16_000}


def photonic_noise(seed):
    agent = trained(mq.PhotonicAgent.for_env, GAME, seed, steps=16_000)
    return {
        "accuracy at a loss of 0.5": accuracy(agent.replace(loss=0.5)),
        "accuracy at a visibility of 0.9": accuracy(agent.replace(overlap=0.9**0.5)),
        "accuracy with distinguishable photons": accuracy(agent.replace(overlap=0)),
        "acceptance": acceptance(agent),
        "acceptance at a loss of 0.5": acceptance(agent.replace(loss=0.5)),
    }


def photonic_lock(seed):
    make = partial(mq.PhotonicAgent.for_env, readout="unheralded", glow_damping=0.0)
    agent = trained(make, gym.make("meps/CombinationLock-v0"), seed, episodes=3000)
    return {"success": np.prod([agent.action_probabilities(d)[d + 1] for d in range(3)])}


def xor_from_shots(seed):
    make = partial(mq.VariationalAgent.for_env, gradient_shots=1000, measurements=32)
    agent = trained(make, gym.make("meps/XOR-v0"), seed, steps=xor.ROUNDS)
    return {"accuracy": xor.accuracy(agent), "shots": agent.shots}


def variant(name, rounds=None, **options):
    make, usual = invasion.VARIANTS[name]
    return partial(in_the_game, partial(make, **options), rounds or usual)


# By name: the run, and the range that the median of its first figure must lie in.
RUNS = {
    "classical": (variant("classical"), 0.98, 1),
    "forward": (variant("forward"), 0.98, 1),
    "restart": (variant("restart"), 0.97, 1),
    "forward-one-body": (variant("forward", 3000, io=[(1, 1)]), 0.4, 0.6),
    "hidden-classical-raw": (variant("hidden-classical", 5000, update=None), 0.4, 0.6),
    "hidden-forward-raw": (variant("hidden-forward", 5000, update=None), 0.4, 0.6),
    "hidden-classical": (variant("hidden-classical"), 0.95, 1),
    "hidden-forward": (variant("hidden-forward"), 0.95, 1),
    "hidden-lindblad": (variant("hidden-lindblad", 5000), 0.9, 1),
    "photonic": (photonic, 0.97, 1),
    "photonic-distinguishable": (variant("photonic-distinguishable"), 0.5, 0.77),
    "photonic-noise": (photonic_noise, 0.98, 1),
    "photonic-lock": (photonic_lock, 0.9, 1),
    "xor-from-shots": (xor_from_shots, 0.8, 1),
}


def report(name, seeds):
    run, lowest, highest = RUNS[name]
    start = time.process_time()
    rows = list(map(run, seeds))
    figures = [Comparison(key, np.array([row[key] for row in rows])) for key in rows[0]]
    first = figures[0].values
    misses = np.sum((first < lowest) | (first > highest + 1e-12))
    seconds = time.process_time() - start
    print(f"{name}: {misses} of {len(rows)} seeds outside {lowest} to {highest}, {seconds:.0f} s")
    for each in figures:
        low, high = each.interval
        print(
            f"  {each.name}: median {np.median(each.values):.4g}, range {each.values.min():.4g} to "
            f"{each.values.max():.4g}, mean {each.mean:.4g} ({low:.4g} to {high:.4g})",
            flush=True,
        )
    return lowest <= np.median(first) <= highest + 1e-12


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(RUNS))
    parser.add_argument("--seeds", type=int, default=30, help="How many; at least 2.")
    parser.add_argument("--first-seed", type=int, default=1000)
    given = parser.parse_args()
    if unknown := set(given.names) - RUNS.keys():
        parser.error(f"there is no run {min(unknown)!r}")
    if given.seeds < 2:
        parser.error("an interval needs at least 2 seeds")
    seeds = range(given.first_seed, given.first_seed + given.seeds)
    passed = [report(name, seeds) for name in given.names or RUNS]
    sys.exit(not all(passed))
