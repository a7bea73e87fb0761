"""Races the quantum kernels against Piquasso, Perceval, thewalrus and QuSpin, on one thread.

Each contestant starts from the same plain input, and its result is checked against ours.
"""

# ruff: noqa: E402
import os

for variable in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
    os.environ[f"{variable}_NUM_THREADS"] = "1"
# Perceval's own threads ignore those variables.
os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

import functools
import itertools
import statistics
import time

import gymnasium as gym
import numpy as np
import perceval
import piquasso
import scipy.stats
import thewalrus
from perceval.backends import Clifford2017Backend, SLAPBackend, SLOSBackend
from quspin.basis import spinless_fermion_basis_1d
from quspin.operators import hamiltonian
from quspin.tools.evolution import expm_multiply_parallel

import meps
import meps_quantum as mq

TURNS = 9
MODES, PHOTONS, SHOTS = 24, 6, 10_000
UNITARY = scipy.stats.unitary_group.rvs(MODES, random_state=0)
INPUTS = [1] * PHOTONS + [0] * (MODES - PHOTONS)
CLIPS, TERMS = 32, 600


def race(title, contestants, summary, tolerance):
    """The first contestant is ours. `summary` makes results comparable, and is not timed."""
    (_, expected), *others = ((name, summary(run())) for name, run in contestants.items())
    for name, found in others:
        assert np.allclose(found, expected, rtol=0, atol=tolerance * abs(expected).max()), name
    times = {name: [] for name in contestants}
    for _ in range(TURNS):
        for name, run in contestants.items():
            start = time.perf_counter()
            run()
            times[name].append(time.perf_counter() - start)
    print(title)
    for name, seconds in times.items():
        ratio = statistics.median(np.divide(seconds, times["meps"]))
        print(f"  {name:28} {1e3 * statistics.median(seconds):8.2f} ms {ratio:7.1f}x")


def in_perceval(backend):
    backend.set_circuit(perceval.Unitary(perceval.Matrix(UNITARY)))
    backend.set_input_state(perceval.BasicState(INPUTS))
    return backend


def in_piquasso(simulator):
    with piquasso.Program() as program:
        piquasso.Q(all) | piquasso.NumberState(INPUTS)
        piquasso.Q(all) | piquasso.Interferometer(UNITARY)
    config = piquasso.Config(cutoff=PHOTONS + 1)
    return simulator(d=MODES, config=config).execute(program).state.fock_probabilities


def distributions():
    size = len(mq.PhotonWalk(UNITARY, INPUTS).probabilities())
    # It keeps its tables from call to call, as it would in a training loop.
    warm = SLOSBackend()
    contestants = {
        "meps": lambda: mq.PhotonWalk(UNITARY, INPUTS).probabilities(),
        "Piquasso": lambda: in_piquasso(piquasso.PassiveSimulator),
        "Perceval, SLOS": lambda: in_perceval(warm).all_prob(),
        "Perceval, SLAP": lambda: in_perceval(SLAPBackend()).all_prob(),
    }
    race("Distribution of 6 photons in 24 modes", contestants, lambda p: np.sort(p)[-size:], 1e-9)


def samples():
    contestants = {
        "meps": lambda: mq.PhotonWalk(UNITARY, INPUTS).sample(SHOTS),
        "Perceval": lambda: in_perceval(Clifford2017Backend()).samples(SHOTS),
    }
    race("10,000 samples", contestants, lambda s: np.mean([list(each) for each in s], axis=0), 0.15)


def permanents():
    whole = scipy.stats.unitary_group.rvs(40, random_state=1)[:20, :20].copy()
    for kind, matrix in (("complex", whole), ("real", whole.real.copy())):
        contestants = {
            "meps": lambda m=matrix: mq.permanent(m),
            "thewalrus, Glynn": lambda m=matrix: thewalrus.perm(m, method="bbfg"),
            "thewalrus, Ryser": lambda m=matrix: thewalrus.perm(m, method="ryser"),
        }
        race(f"Permanent of a {kind} 20 by 20 matrix", contestants, np.asarray, 1e-5)


def hamiltonians():
    random = np.random.default_rng(0)
    pairs = list(itertools.combinations(range(CLIPS), 2))
    weights = {}
    while len(weights) < TERMS:
        tail, head = (pairs[i] for i in random.choice(len(pairs), 2, replace=False))
        weights[tail, head] = random.uniform(0.5, 1.5)
    start = sorted({*next(iter(weights))[0], *range(3)})[-3:]

    def ours():
        names = [f"c{i:02}" for i in range(CLIPS)]
        edges = {tuple((names[a], names[b]) for a, b in edge): w for edge, w in weights.items()}
        memory = meps.Memory.from_edges(edges, actions=names[-1:], layers=[names])
        built = mq.Hamiltonian(memory, excitations=3, particles="fermions")
        return built.evolve([1.0], start=[names[i] for i in start]).states[0]

    def in_quspin(evolve):
        basis = spinless_fermion_basis_1d(CLIPS, Nf=3)
        terms = [[w**0.5, *head, *tail] for (tail, head), w in weights.items()]
        terms += [[w**0.5, *tail, *head] for (tail, head), w in weights.items()]
        unchecked = {"check_herm": False, "check_pcon": False, "check_symm": False}
        built = hamiltonian([["++--", terms]], [], basis=basis, dtype=np.float64, **unchecked)
        state = np.zeros(basis.Ns, complex)
        state[basis.index("".join(str(int(i in start)) for i in range(CLIPS)))] = 1
        return evolve(built, state)

    contestants = {
        "meps": ours,
        "QuSpin, evolve": lambda: in_quspin(lambda h, state: h.evolve(state, 0, 1.0)),
        "QuSpin, expm_multiply": lambda: in_quspin(
            lambda h, state: expm_multiply_parallel(h.tocsr(), a=-1j).dot(state)
        ),
    }
    title = "Building and evolving 3 fermions under 600 two-body terms on 32 modes"
    race(title, contestants, lambda state: np.sort(abs(state)), 1e-6)


def agents():
    print("A round of training on the invasion game, with the environment")
    env = gym.make("meps/InvasionGame-v0")
    shown = [meps.OneOf(f"obs{i}", range(10)) for i in range(3)]
    layers = [shown, [meps.OneOf("hidden", range(4))], [meps.OneOf("action", range(2))]]
    hidden = meps.Memory(layers, io=[[(2, 1)], [(1, 1)]])
    deep = {"coupling": meps.Coupling(env), "update": meps.Baseline(0.02), "seed": 0}
    flat = functools.partial(mq.HamiltonianAgent.for_env, env, io=[(2, 1)], seed=0)
    for name, agent, rounds in (
        ("forward", flat(), 4000),
        ("restart", flat(scheme="restart"), 3000),
        ("literal", flat(scheme="literal", post_select=True), 30),
        ("forward, hidden layer", mq.HamiltonianAgent(hidden, **deep), 6000),
        ("Lindblad, hidden layer", mq.HamiltonianAgent(hidden, scheme="lindblad", **deep), 6000),
        ("photonic", mq.PhotonicAgent.for_env(env, seed=0), 16_000),
    ):
        start = time.perf_counter()
        meps.train(agent, env, steps=rounds, seed=0, progress=False)
        print(f"  {name:28} {1e3 * (time.perf_counter() - start) / rounds:8.3f} ms")


if __name__ == "__main__":
    distributions()
    samples()
    permanents()
    hamiltonians()
    agents()
