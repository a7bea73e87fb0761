"""Quantum walks as a textbook has them: dense operators, and sums over permutations."""

import collections
import itertools
import math
import warnings

import gymnasium as gym
import numpy as np
import qutip
import scipy.linalg

import meps
import meps_quantum as mq


def quietly(make, *arguments, **options):
    """For random memories, most of which have no faithful counterpart."""
    with warnings.catch_warnings(action="ignore", category=mq.QuantisationWarning):
        return make(*arguments, **options)


def annihilators(modes, particles, most):
    if particles == "fermions":
        return [qutip.fdestroy(modes, mode) for mode in range(modes)]
    levels = most + 1 if particles == "bosons" else 2
    return [
        qutip.expand_operator(qutip.destroy(levels), [levels] * modes, mode).to("csr")
        for mode in range(modes)
    ]


class FockSpace:
    """Equation (4) on the whole tensor product, cut off above `most` excitations."""

    def __init__(self, clips, amplitudes, particles, most):
        self.lower = dict(zip(clips, annihilators(len(clips), particles, most), strict=True))
        half = sum(
            amplitude
            * math.prod(self.lower[clip].dag() for clip in clips if clip in head)
            * math.prod(self.lower[clip] for clip in clips if clip in tail)
            for (tail, head), amplitude in amplitudes.items()
        )
        total = sum(a.dag() * a for a in self.lower.values()).diag().real
        kept = qutip.qdiags(1.0 * (total < most + 0.5), 0, dims=half.dims)
        self.hamiltonian = kept * (half + half.dag()) * kept

    def ket(self, clips):
        dims = self.hamiltonian.dims[0]
        state = qutip.basis(dims, [0] * len(dims))
        for clip in reversed(clips):
            state = self.lower[clip].dag() * state
        return state.unit()


def stroboscope(hamiltonian, ends, start, dt, measurements):
    """Return each state's clicks, and the integral of rho over all the intervals."""
    step = scipy.linalg.expm(-1j * dt * hamiltonian)
    energies, vectors = np.linalg.eigh(hamiltonian)
    gaps = (energies[:, None] - energies) * dt
    integral = dt * np.exp(-0.5j * gaps) * np.sinc(gaps / 2 / np.pi)
    state, clicks, sojourn = np.eye(len(ends))[start], 0, 0
    for _ in range(measurements):
        turned = vectors.conj().T @ state
        sojourn += vectors @ (np.outer(turned, turned.conj()) * integral) @ vectors.conj().T
        state = step @ state
        clicks += ends * abs(state) ** 2
        state = ~ends * state
    return clicks, sojourn


def permanent(matrix):
    rows = range(len(matrix))
    return sum(math.prod(matrix[i][p[i]] for i in rows) for p in itertools.permutations(rows))


def photon_distribution(unitary, inputs, loss=0.0, overlap=1.0):
    """Give every internal state, and every way of being lost, modes of its own."""
    modes = len(unitary)
    sources = [mode for mode in range(modes) if inputs[mode]]
    columns = []
    for number, mode in enumerate(sources):
        internal = np.zeros(len(sources) + 1)
        internal[[0, number + 1]] = math.sqrt(overlap), math.sqrt(1 - overlap)
        lost = math.sqrt(loss) * np.eye(len(sources))[number]
        column = np.append(math.sqrt(1 - loss) * np.kron(internal, unitary[:, mode]), lost)
        columns += [column] * inputs[mode]
    matrix = np.transpose(columns)
    result = collections.defaultdict(float)
    reached = np.flatnonzero(abs(matrix).sum(axis=1))
    for rows in itertools.combinations_with_replacement(reached, sum(inputs)):
        norm = math.prod(map(math.factorial, [*inputs, *collections.Counter(rows).values()]))
        seen = [row % modes for row in rows if row < modes * (len(sources) + 1)]
        pattern = tuple(seen.count(mode) for mode in range(modes))
        result[pattern] += abs(permanent(matrix[list(rows)].tolist())) ** 2 / norm
    return dict(result)


def mesh_unitary(modes, parameters):
    unitary, cells = np.eye(modes, dtype=complex), iter(parameters)
    for layer in range(modes):
        for mode in range(layer % 2, modes - 1, 2):
            angle, phase = next(cells)
            splitter = [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
            cell = np.eye(modes, dtype=complex)
            cell[mode : mode + 2, mode : mode + 2] = splitter @ np.diag([np.exp(1j * phase), 1])
            unitary = cell @ unitary
    return unitary


def game(values=10, distractors=1, **options):
    return gym.make("meps/InvasionGame-v0", values=values, distractors=distractors, **options)


def percepts(env):
    return list(itertools.product(*map(range, env.observation_space.nvec)))


def accuracy(agent, env):
    """The exact probability of the right door."""
    return np.mean([agent.action_probabilities(p)[(p[0] + p[1]) % 2] for p in percepts(env)])


def with_hidden_layer(family, env, hidden=4, **options):
    shown = [meps.OneOf(f"obs{i}", range(n)) for i, n in enumerate(env.observation_space.nvec)]
    layers = [shown, [meps.OneOf("hidden", range(hidden))], [meps.OneOf("action", range(2))]]
    memory = meps.Memory(layers, io=[[(2, 1)], [(1, 1)]])
    return family(memory, coupling=meps.Coupling(env), **options)


def distance(first, second):
    """The total variation between two distributions."""
    return sum(abs(first.get(key, 0) - second.get(key, 0)) for key in {*first, *second}) / 2


def grover(prepared, wanted, iterations, noise=0.0):
    """Return each outcome's probability, from qutip's density matrix of the whole register."""
    start = qutip.Qobj(np.sqrt(prepared))
    identity = qutip.qeye(len(prepared))
    iteration = (2 * start.proj() - identity) * qutip.qdiags(np.where(wanted, -1, 1), 0)
    state = start.proj()
    for _ in range(iterations):
        state = (1 - noise) * iteration * state * iteration.dag() + noise * identity / len(prepared)
    return state.diag().real
