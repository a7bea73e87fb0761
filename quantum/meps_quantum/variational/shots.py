"""A gradient from counted actions alone, as a device would have to estimate it."""

import numpy as np

from meps_quantum.arrays import Floats
from meps_quantum.variational.options import Options
from meps_quantum.variational.policy import Policy, Situation

PERTURBATION = 0.05
"""How far a parameter is moved on average. More would bias the estimate, and less cost shots."""


def estimated_gradient(
    policy: Policy,
    slopes: dict[Situation, Floats],
    parameters: Floats,
    options: Options,
    random: np.random.Generator,
) -> tuple[Floats, int]:
    """Return the estimate by simultaneous perturbation, and the shots that it took.

    The parameter-shift rule does not apply, since each parameter acts throughout the evolution.
    """
    shots = options.gradient_shots
    assert shots is not None
    columns = 1 + options.train_phases
    size = len(parameters) * columns
    count = min(options.directions, size)
    # Orthogonal, so that as many directions as parameters leave no error but that of the shots.
    unit = np.linalg.qr(random.normal(size=(size, count)))[0].T
    directions = np.zeros((count, *parameters.shape))
    directions[..., :columns] = unit.reshape(count, -1, columns) * np.sqrt(size)
    sides = parameters + PERTURBATION * np.stack([directions, -directions])
    rises = np.zeros(count)
    for situation, by_action in slopes.items():
        choice = policy.choice(situation, options)
        true = np.array([[policy.outcomes(choice, s, options)[0] for s in side] for side in sides])
        ahead, behind = random.multinomial(shots, true / true.sum(axis=-1, keepdims=True))
        rises += (ahead - behind) @ by_action / (2 * PERTURBATION * shots)
    spent = 2 * count * shots * len(slopes)
    return np.tensordot(rises, directions, 1) / count, spent
