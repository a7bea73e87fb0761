"""The gradient of the expected return: exact from the simulator, or from shots as on a device."""

import collections
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from meps_quantum.arrays import Floats
from meps_quantum.variational.options import Options
from meps_quantum.variational.policy import Choice, Policy, Situation

PERTURBATION = 0.1
"""How far each parameter is moved for an estimate. More would bias it, and less need more shots."""
_RAREST = 1e-12
"""An action that was drawn before the latest step may have become less likely than this."""


class Round(NamedTuple):
    situation: Situation
    action: int
    """Its number among the situation's."""


class Evidence(NamedTuple):
    """What a batch says about one situation."""

    choice: Choice
    advantages: Floats
    """By action: the sum of its returns' excess over the batch's mean, over the batch's size."""
    counts: Floats
    """By action: how often it was taken."""


def evidence(batch: list[tuple[Round, float]], policy: Policy, options: Options) -> list[Evidence]:
    mean = sum(earned for _, earned in batch) / len(batch)
    by_situation = collections.defaultdict(list)
    for (situation, action), earned in batch:
        by_situation[situation].append((action, (earned - mean) / len(batch)))
    found = []
    for situation, rounds in by_situation.items():
        choice, (actions, advantages) = policy.choice(situation, options), zip(*rounds, strict=True)
        sums = (np.bincount(actions, each, len(choice.actions)) for each in (advantages, None))
        found.append(Evidence(choice, *(each.astype(float) for each in sums)))
    return [each for each in found if each.advantages.any()]


def exact(
    known: Iterable[Evidence], policy: Policy, parameters: Floats, options: Options
) -> Floats:
    """Return REINFORCE's estimate, with the simulator's gradient of each log-probability."""
    total = np.zeros_like(parameters)
    for choice, advantages, _ in known:
        probabilities = np.maximum(policy.outcomes(choice, parameters, options)[0], _RAREST)
        total += policy.gradient(choice, parameters, options, advantages / probabilities)
    return total


def from_shots(
    known: Iterable[Evidence],
    policy: Policy,
    parameters: Floats,
    options: Options,
    random: np.random.Generator,
) -> tuple[Floats, int]:
    """Return the same from counted actions alone, by simultaneous perturbation, and the shots."""
    shots = options.gradient_shots
    assert shots is not None
    directions = random.choice([-1.0, 1.0], (options.directions, *parameters.shape))
    directions[..., 1] *= options.train_phases
    settings = parameters + PERTURBATION * np.stack([directions, -directions])
    slopes, spent = np.zeros(options.directions), 0
    for choice, advantages, taken in known:
        true = np.array(
            [[policy.outcomes(choice, s, options)[0] for s in side] for side in settings]
        )
        counts = random.multinomial(shots, true / true.sum(axis=-1, keepdims=True))
        # The batch's own actions keep the estimate above 0 wherever it divides an advantage.
        seen = counts.sum(axis=(0, 1)) + taken
        differences = (counts[0] - counts[1]) / (2 * PERTURBATION * shots)
        slopes += differences @ (advantages * seen.sum() / np.maximum(seen, 1))
        spent += 2 * options.directions * shots
    return np.tensordot(slopes, directions, 1) / options.directions, spent
