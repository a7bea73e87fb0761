"""What one hypergraph can represent: XOR with tails of one clip, and two hidden clips."""

import dataclasses
import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium as gym

import meps
from meps.experiments import Experiment, Metric, Outcome
from meps.experiments.members import MemberResult, ensemble
from meps_quantum import VariationalAgent

ROUNDS, WINDOW = 12_800, 400


def accuracy(agent: Any) -> float:
    """Return the exact probability of the right action, over the four percepts."""
    percepts = itertools.product((0, 1), repeat=2)
    return float(sum(agent.action_probabilities((a, b))[a ^ b] for a, b in percepts) / 4)


def _learning_curve(agent: Any, seed: int) -> list[float]:
    curve: list[float] = []
    meps.train(
        agent,
        gym.make("meps/XOR-v0"),
        steps=ROUNDS,
        seed=seed,
        callback=lambda status: curve.append(accuracy(agent)),
        callback_every=WINDOW,
        progress=False,
    )
    return curve


def _classical(seed: int, env_seed: int) -> MemberResult:
    """The second figure shows that the limit is the walk's, and not that of its update rule."""
    dephased = VariationalAgent.for_env(
        gym.make("meps/XOR-v0"), dephasing=1.0, train_phases=False, measurements=32, seed=seed
    )
    update = meps.Baseline(0.02)
    agent = meps.Agent(dephased.memory, coupling=dephased.coupling, update=update, seed=seed)
    curve, by_gradients = (_learning_curve(each, env_seed) for each in (agent, dephased))
    figures = {"accuracy": curve[-1], "accuracy, trained by gradients": by_gradients[-1]}
    return MemberResult({"accuracy": curve}, figures, agent)


def _coherent(seed: int, env_seed: int, *, train_phases: bool) -> MemberResult:
    agent = VariationalAgent.for_env(gym.make("meps/XOR-v0"), train_phases=train_phases, seed=seed)
    curve = _learning_curve(agent, env_seed)
    figures = {
        "accuracy": curve[-1],
        "accuracy, then dephased": accuracy(agent.replace(dephasing=1)),
    }
    return MemberResult({"accuracy": curve}, figures, agent)


def _xor(member: Callable[[int, int], MemberResult], **members: Any) -> Outcome:
    outcome = ensemble(member, range(WINDOW, ROUNDS + 1, WINDOW), **members)
    assert outcome.first_agent is not None
    return dataclasses.replace(outcome, num_parameters=outcome.first_agent().num_parameters)


XOR = Experiment(
    title="XOR on twelve one-body hyperedges",
    x_label="Round",
    metrics={"accuracy": Metric("Exact probability of the right action")},
    variants={
        "classical": partial(_xor, _classical),
        "weights": partial(_xor, partial(_coherent, train_phases=False)),
        "phases": partial(_xor, partial(_coherent, train_phases=True)),
    },
    size=8,
    intervals=True,
)
