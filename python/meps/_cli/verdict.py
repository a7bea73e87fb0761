"""What `meps train` says of the agent that it has trained in an environment."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium as gym

from meps._base.agent import BaseAgent
from meps._training.evaluation import CUT, Evaluation, evaluate, has_time_limit, random_play

_FEWEST, _MOST = 10, 20_000
"""Episodes."""


def beside_random_play(
    agent: BaseAgent,
    env: gym.Env[Any, Any],
    *,
    trained_steps: int,
    episodes: int,
    seed: int,
    use_mask: bool,
) -> tuple[dict[str, Any], list[str]]:
    """Return the figures for JSON, and the lines to print."""
    # Another seed than training's, so that the episodes are new.
    options: dict[str, Any] = {"seed": (seed + 1) % 2**64, "use_mask": use_mask}
    options["max_episode_steps"] = cut_after(env, trained_steps, episodes)
    ours = _within(trained_steps // 4, partial(evaluate, agent, env, **options))
    chance = _within(trained_steps // 16, partial(random_play, env, **options))
    figures = {
        "mean_return": ours.mean,
        "standard_error": ours.standard_error,
        "evaluated_episodes": len(ours.returns),
        "cut": ours.cut,
        "random_return": chance.mean,
        "random_standard_error": chance.standard_error,
    }
    lines = [f"Best action:  {ours}", f"Random play:  {chance}"]
    if ours.mean - chance.mean <= 2 * math.hypot(ours.standard_error, chance.standard_error):
        lines.append(
            "The agent has learned nothing that shows: it does no better than random play."
        )
    return figures, lines


def cut_after(env: gym.Env[Any, Any], steps: int, episodes: int) -> int | None:
    """With no time limit, an environment may end its episodes itself, and late."""
    return max(CUT, 3 * steps // episodes) if episodes > 1 and not has_time_limit(env) else None


def _within(steps: int, play: Callable[..., Evaluation]) -> Evaluation:
    """Play for about so many steps. A first few episodes show how long each one is."""
    first = play(episodes=_FEWEST)
    episodes = min(int(steps / first.lengths.mean()), _MOST)
    return play(episodes=episodes) if episodes > 2 * _FEWEST else first
