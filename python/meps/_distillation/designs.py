"""What a short policy in an environment is made for, with the best names that are known."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym

from meps._additive.agent import ValueAgent
from meps._additive.design import Design
from meps._additive.observations import Observations, distinct_names
from meps._encoding.labelled import Labelled
from meps._encoding.text import without_text
from meps._util import checks
from meps.envs.names import names_given_by


def design_for(
    teacher: Any,
    env: gym.Env[Any, Any],
    names: Sequence[str] | None = None,
    action_names: Sequence[str] | None = None,
    action_bins: int | None = None,
) -> Design:
    if action_bins is None and isinstance(teacher, ValueAgent):
        action_bins = teacher.options["action_bins"]
    acted, given = env.action_space, names_given_by(env)
    if action_names is None and type(acted) is gym.spaces.Discrete:
        action_names = given.actions
    if action_names is not None:
        if type(acted) is not gym.spaces.Discrete:
            raise ValueError(
                f"action_names is for a Discrete space with no labels, not {checks.brief(acted)}"
            )
        labels = distinct_names("action_names", action_names, int(acted.n))
        acted = Labelled(labels, start=int(acted.start))
    observed, texts = without_text(env.observation_space)
    if texts:
        checks.warn(f"the rules read only numbers, and leave out the text {', '.join(texts)}")
    names = given.observations if names is None else names
    if names is None:
        plain = Observations(observed).names
        # A key of a Dict that holds a lone number needs no index.
        bare = [n.removesuffix(".0") if f"{n[:-1]}1" not in plain else n for n in plain]
        names = bare if len(set(bare)) == len(plain) else plain
    return Design(observed, acted, 1.0, None, None, action_bins, names)
