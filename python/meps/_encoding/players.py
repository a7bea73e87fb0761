"""Worlds of several players, with PettingZoo's interfaces, as one of the players sees them."""

from collections.abc import Collection, Mapping
from typing import Any

import gymnasium as gym

from meps._encoding import spaces
from meps._util import checks

_MASK, _OBSERVATION = "action_mask", "observation"


def is_world(env: object) -> bool:
    """There, the spaces are functions of the player."""
    return not isinstance(env, gym.Env) and all(
        callable(getattr(env, name, None)) for name in ("observation_space", "action_space", "step")
    )


def view(env: Any, player: object) -> Any:
    """Return an environment with a player's spaces. One with no players is returned as it is."""
    if not is_world(env):
        if player is not None:
            raise ValueError(
                f"player is {checks.brief(player)}, but env has no players; leave it out"
            )
        return env
    known = list(getattr(env, "possible_agents", ()))
    if player is not None:
        require_known(player, known)
    found = [_spaces_of(env, each) for each in (known if player is None else [player])]
    if not found or any(each != found[0] for each in found):
        raise ValueError("the players' spaces differ, or are not known yet; name one with player=")
    return spaces.carrier(*found[0])


def require_known(player: object, known: Collection[Any]) -> None:
    if known and player not in known:
        advice = checks.suggestion(player, map(str, known))
        raise ValueError(f"player is {checks.brief(player)}, which is unknown. {advice}")


def _spaces_of(env: Any, player: object) -> tuple[gym.Space[Any], gym.Space[Any]]:
    observed = env.observation_space(player)
    if isinstance(observed, gym.spaces.Dict) and _MASK in observed.spaces:
        rest = without_mask(observed.spaces)
        observed = rest if isinstance(rest, gym.Space) else gym.spaces.Dict(list(rest.items()))
    return observed, env.action_space(player)


def without_mask(observation: Any) -> Any:
    """PettingZoo's games pack the mask into the observation."""
    if not isinstance(observation, Mapping) or _MASK not in observation:
        return observation
    rest = {key: part for key, part in observation.items() if key != _MASK}
    return rest[_OBSERVATION] if rest.keys() == {_OBSERVATION} else rest


def mask_of(observation: Any, info: Mapping[str, Any]) -> Any:
    is_packed = isinstance(observation, Mapping) and _MASK in observation
    return observation[_MASK] if is_packed else info.get(_MASK)
