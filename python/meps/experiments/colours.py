"""Never-ending colours: Melnikov, Makmal, Dunjko and Briegel, Scientific Reports 7, 14430."""

from functools import partial
from typing import Any

import numpy as np
from gymnasium.spaces import Dict, Text

from meps._encoding.labelled import Labelled
from meps._training import train_ensemble
from meps._walk.agent import Agent
from meps._walk.policies import Proportional
from meps.envs.base import PlainEnv
from meps.experiments.experiment import Comparison, Experiment, Metric, Outcome, first_member

ROUNDS, WINDOW = 1000, 20


class NeverEndingColours(PlainEnv):
    """An arrow shows the door that pays 1, in a colour that has never been shown before."""

    def __init__(self) -> None:
        doors = Labelled(["left", "right"])
        super().__init__(
            Dict(arrow=doors, colour=Text(20, charset="#0123456789abcdef")), doors, None
        )
        self._shown = self._arrow = 0

    def _start(self) -> dict[str, Any]:
        self._shown, self._arrow = self._shown + 1, int(self.np_random.integers(2))
        return {"arrow": self._arrow, "colour": f"#{self._shown:06x}"}

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        reward = float(action == self._arrow)
        return self._start(), reward, False, False, {}


def _follow(io: list[tuple[int, int]] | None, **ensemble: Any) -> Outcome:
    env = NeverEndingColours()
    agent = Agent.for_env(env, io=io, policy=Proportional(), max_values=10 * ROUNDS)
    rewards = train_ensemble(agent, env, steps=ROUNDS, window=WINDOW, **ensemble).rewards
    return Outcome(
        x=np.arange(WINDOW, ROUNDS + 1, WINDOW),
        curves={"reward": rewards},
        comparisons=[Comparison("reward, last 200", rewards[:, -200 // WINDOW :].mean(1))],
        first_agent=first_member(agent, env, ensemble["seed"], steps=ROUNDS),
    )


COLOURS = Experiment(
    title="Never-ending colours",
    x_label="Round",
    metrics={"reward": Metric(f"Mean reward over {WINDOW} rounds")},
    variants={"classic": partial(_follow, None), "few-body": partial(_follow, [(1, 1), (2, 1)])},
    size=50,
)
