"""Learning when to reset a random search: Muñoz-Gil, Briegel and Caraglio, arXiv:2503.11330."""

import functools
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete
from matplotlib.axes import Axes

from meps._compiled.env import CompiledEnv
from meps._diagram.canvas import COLUMN, FONT
from meps._encoding.labelled import Labelled
from meps._training import train_ensemble
from meps._walk.agent import Agent
from meps._walk.policies import Proportional
from meps.experiments.experiment import Comparison, Experiment, Metric, Outcome, first_member

DISTANCE, LONGEST, STEPS, EPISODES = 5, 2000, 5000, 600
_SHOWN = 80


def _reset(state: Any, rng: Any) -> int:
    state[0] = state[1] = 0
    return 0


def _step(state: Any, action: int, rng: Any) -> tuple[int, float, bool]:
    if action == 1:
        return _reset(state, rng), 0.0, False
    state[0] += rng.normal()
    state[1] += 1
    if state[0] >= DISTANCE or state[1] == LONGEST:
        reward = float(state[0] >= DISTANCE)
        return _reset(state, rng), reward, False
    return int(state[1]), 0.0, False


def search() -> tuple[Agent, CompiledEnv]:
    """Return the paper's agent and task. The state is the position, and the steps since a reset."""
    env = CompiledEnv(
        _reset,
        _step,
        state=[0, 0],
        observation_space=Discrete(LONGEST),
        action_space=Labelled(["diffuse", "reset"]),
        max_episode_steps=STEPS,
    )
    return Agent.for_env(env, policy=Proportional(), forgetting=3e-6, glow_damping=0.12), env


@functools.cache
def best_fixed_time() -> tuple[int, float]:
    """Return after how many steps a walker had best reset, and its reward per step."""
    steps = np.random.default_rng(0).standard_normal((100_000, _SHOWN), np.float32)
    found = np.maximum.accumulate(steps.cumsum(1) >= DISTANCE, 1).mean(0)
    # The first step, each further one while it searches, and the reset if it has found nothing.
    rates = found / (1 + np.cumsum(1 - found))
    return int(rates.argmax()) + 1, float(rates.max())


def _draw_policy(agent: Agent) -> Axes:
    # Imported late, as the curves need no pyplot.
    from matplotlib import pyplot

    axes: Axes = pyplot.subplots(figsize=(COLUMN, 3.2), layout="constrained")[1]
    resets = np.array([agent.action_probabilities(steps).get(1, 0) for steps in range(_SHOWN)])
    best, _ = best_fixed_time()
    axes.plot(resets, label="learned chance to reset")
    axes.plot(np.cumprod(1 - resets), label="chance to go on for longer")
    axes.axvline(best, color="black", linestyle="--", label=f"best fixed time: {best} steps")
    axes.set(xlabel="Steps since the last reset", ylabel="Probability", ylim=(0, 1.35))
    axes.legend(loc="upper right", frameon=True, framealpha=1, fontsize=FONT)
    return axes


def _learn(**ensemble: Any) -> Outcome:
    agent, env = search()
    rates = train_ensemble(agent, env, episodes=EPISODES, **ensemble).returns / STEPS
    first = functools.cache(first_member(agent, env, ensemble["seed"], episodes=EPISODES))
    return Outcome(
        x=np.arange(10, EPISODES + 1, 10),
        curves={"reward": rates.reshape(len(rates), -1, 10).mean(2)},
        comparisons=[Comparison("reward, last 100", rates[:, -100:].mean(1), 0.0114, None)],
        num_parameters=agent.num_parameters,
        first_agent=first,
        drawings={"policy": lambda: _draw_policy(first())},
    )


RESETTING = Experiment(
    title="Learning to reset",
    x_label=f"Episode of {STEPS:,} steps",
    metrics={"reward": Metric("Reward per step")},
    variants={"classic": _learn},
    size=30,
    reference="rl-opts",
    needs_numba=True,
)
