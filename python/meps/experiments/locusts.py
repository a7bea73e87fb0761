"""Marching locusts on a ring: Ried, Müller and Briegel, arXiv:1712.01334.

The reference figures are from a loop in Python over `Agent`, with four seeds.
"""

from functools import partial
from typing import Any

import numpy as np
from gymnasium.spaces import Dict, Discrete

from meps import _core
from meps._compiled.world import CompiledWorld
from meps._encoding.labelled import Labelled
from meps._training.population import train_population
from meps._training.progress import Bar
from meps._walk.agent import Agent
from meps._walk.policies import Proportional
from meps.experiments.experiment import Comparison, Experiment, Metric, Outcome

CELLS, REACH, ROUNDS, LAST = 40, 4, 1500, 300
SWARMS = (5, 10, 20, 40)
_FLOWS, _COUNTS, _TURNS, _ALIGNMENT, _OWN = 0, CELLS, 2 * CELLS, 2 * CELLS + 1, 2 * CELLS + 2
"""Places in the state: by cell the sum of headings and the locusts, and then each one's own two."""


def _place(state: Any, player: int, times: int) -> None:
    cell, heading = int(state[_OWN + 2 * player]), state[_OWN + 2 * player + 1]
    state[_FLOWS + cell] += times * heading
    state[_COUNTS + cell] += times


def _around(state: Any, player: int, first: int) -> float:
    cell, total = int(state[_OWN + 2 * player]), 0.0
    for other in range(cell - REACH, cell + REACH + 1):
        total += state[first + other + CELLS * ((other < 0) - (other >= CELLS))]
    return total


def _flow(state: Any, player: int) -> int:
    """Of the others nearby, in the direction of its own heading."""
    return int(_around(state, player, _FLOWS) * state[_OWN + 2 * player + 1]) - 1


def _reset(state: Any, rng: Any) -> None:
    for place in range(_OWN):
        state[place] = 0
    for player in range((len(state) - _OWN) // 2):
        state[_OWN + 2 * player] = rng.integers(CELLS)
        state[_OWN + 2 * player + 1] = 2 * rng.integers(2) - 1
        _place(state, player, 1)


def _see_flow(state: Any, player: int, rng: Any) -> int:
    return min(max(_flow(state, player), -2), 2)


def _see_both(state: Any, player: int, rng: Any) -> tuple[int, int]:
    return min(int(_around(state, player, _COUNTS)) - 1, 3), _see_flow(state, player, rng)


def _step(state: Any, player: int, action: int, rewards: Any, rng: Any) -> bool:
    _place(state, player, -1)
    heading = state[_OWN + 2 * player + 1] * (1 - 2 * action)
    state[_OWN + 2 * player] = int(state[_OWN + 2 * player] + heading) % CELLS
    state[_OWN + 2 * player + 1] = heading
    _place(state, player, 1)
    rewards[player] += (1 + np.sign(_flow(state, player))) / 2
    state[_TURNS] += 1
    count = len(rewards)
    if player == count - 1 and state[_TURNS] > (ROUNDS - LAST) * count:
        total = 0.0
        for cell in range(CELLS):
            total += state[_FLOWS + cell]
        state[_ALIGNMENT] += abs(total) / count / LAST
    return False


def ring(count: int, *, sees_crowd: bool = False) -> CompiledWorld:
    flow = Discrete(5, start=-2)
    return CompiledWorld(
        _reset,
        _see_both if sees_crowd else _see_flow,
        _step,
        players=count,
        state=np.zeros(_OWN + 2 * count),
        observation_space=Dict(crowd=Discrete(4), flow=flow) if sees_crowd else Dict(flow=flow),
        action_space=Labelled(["keep", "turn"]),
        max_rounds=ROUNDS,
    )


def march(world: CompiledWorld, swarm: list[Agent], seed: int) -> float:
    """Train a swarm, and return its alignment."""
    agents = dict(zip(world.possible_agents, swarm, strict=True))
    train_population(agents, world, episodes=1, seed=seed, progress=False)
    return float(world.state[_ALIGNMENT])


def _swarms(
    forgetting: float | None,
    references: tuple[float | None, ...],
    io: list[tuple[int, int]] | None = None,
    *,
    size: int,
    seed: int,
    threads: int | None,
) -> Outcome:
    """With no `forgetting`, the locusts learn nothing. A swarm is too quick to need threads."""
    found = np.zeros((size, len(SWARMS)))
    with Bar("Training the swarms", found.size, shown=True) as bar:
        for column, count in enumerate(SWARMS):
            world: Any = ring(count, sees_crowd=io is not None)
            agent = Agent.for_env(world, io=io, policy=Proportional(), forgetting=forgetting or 0)
            agent.learning = forgetting is not None
            for row in reversed(range(size)):
                own, _ = _core.member_seeds(seed, row * len(SWARMS) + column)
                swarm = [agent.copy(seed=_core.member_seeds(own, at)[0]) for at in range(count)]
                found[row, column] = march(world, swarm, own)
                bar.update((column + 1) * size - row)
    return Outcome(
        x=np.array(SWARMS),
        curves={"alignment": found},
        comparisons=[
            Comparison(f"alignment of {count}", values, reference, None)
            for count, values, reference in zip(SWARMS, found.T, references, strict=True)
        ],
        num_parameters=agent.num_parameters,
        first_agent=lambda: swarm[0],
    )


LOCUSTS = Experiment(
    title="Marching locusts",
    x_label="Locusts on the ring",
    metrics={"alignment": Metric(f"Alignment in the last {LAST} rounds")},
    variants={
        "no-forgetting": partial(_swarms, 0.0, (0.97, 1.0, 1.0, 1.0)),
        "forgetting-0.01": partial(_swarms, 0.01, (0.76, 0.88, 0.92, 0.96)),
        "forgetting-0.1": partial(_swarms, 0.1, (0.44, 0.33, 0.37, 0.51)),
        "random": partial(_swarms, None, (0.37, 0.24, 0.18, 0.12)),
        "two-body-0.01": partial(_swarms, 0.01, (None,) * 4, [(2, 1)]),
        "mixed-0.01": partial(_swarms, 0.01, (None,) * 4, [(1, 1), (2, 1)]),
    },
    size=30,
    reference="reference",
    needs_numba=True,
)
