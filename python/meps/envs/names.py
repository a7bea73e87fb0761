"""The names that an environment gives its observables and actions."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import gymnasium as gym

from meps._encoding import sources

_CAR = "position velocity"
_OF_GYMNASIUM = {
    "classic_control.cartpole.CartPoleEnv": ("position velocity angle spin", "left right"),
    "classic_control.mountain_car.MountainCarEnv": (_CAR, "left coast right"),
    "classic_control.continuous_mountain_car.Continuous_MountainCarEnv": (_CAR, ""),
    "classic_control.acrobot.AcrobotEnv": (
        "cos1 sin1 cos2 sin2 spin1 spin2",
        "negative none positive",
    ),
    "classic_control.pendulum.PendulumEnv": ("cos sin spin", ""),
    "box2d.lunar_lander.LunarLander": (
        "x y x_velocity y_velocity angle spin left_leg right_leg",
        "nothing left_engine main_engine right_engine",
    ),
    "toy_text.blackjack.BlackjackEnv": ("sum dealer usable_ace", "stick hit"),
    "toy_text.frozen_lake.FrozenLakeEnv": ("cell", "left down right up"),
    "toy_text.cliffwalking.CliffWalkingEnv": ("cell", "up right down left"),
    "toy_text.taxi.TaxiEnv": ("state", "south north east west pick_up drop_off"),
}
"""Gymnasium has them only in the prose of its documentation."""


class Names(NamedTuple):
    observations: Sequence[str] | None
    actions: Sequence[str] | None


def names_given_by(env: gym.Env[Any, Any]) -> Names:
    """Read ``observation_names`` and ``action_names``, through wrappers that keep their meaning."""
    kind = type(env.unwrapped)
    path = f"{kind.__module__}.{kind.__name__}".removeprefix("gymnasium.envs.")
    observations, actions = _OF_GYMNASIUM.get(path, ("", ""))
    return Names(
        _through(env, "observation", gym.ObservationWrapper, observations.split() or None),
        _through(env, "action", gym.ActionWrapper, actions.split() or None),
    )


def _through(env: gym.Env[Any, Any], side: str, changer: type, otherwise: Any) -> Any:
    space = getattr(env, f"{side}_space")
    for layer in reversed(list(sources.layers(env))):
        if getattr(layer, f"{side}_space") is not space:
            return None
        if (found := getattr(layer, f"{side}_names", None)) is not None:
            return found
        if isinstance(layer, changer):
            return None
    return otherwise
