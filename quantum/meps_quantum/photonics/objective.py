"""What a photonic agent minimises. `PhotonicAgent` states the formula."""

import math
import operator

from meps_quantum.photonics.options import Options
from meps_quantum.photonics.walk import NEVER


def derivatives(accepted: list[float], action: int, reward: float, options: Options) -> list[float]:
    """Return the objective's derivative by each action's probability in one shot."""
    own = accepted[action]
    others = math.fsum(share for each, share in enumerate(accepted) if each != action)
    total = own + others
    if not own:
        return [0.0] * len(accepted)
    p = own / total
    excess = p - min(max(p + options.reward_scale * reward, 0.0), 1.0)
    bonus = options.acceptance_weight / total
    # Where the others are lost in rounding, so is their gradient.
    slopes = [(-excess / others if others > NEVER * total else 0.0) - bonus] * len(accepted)
    slopes[action] = excess / max(own, NEVER * total) - bonus
    logarithms = [math.log(max(share / total, NEVER)) for share in accepted]
    entropy = -sum(map(operator.mul, accepted, logarithms)) / total
    weight = options.entropy_weight / total
    return [s + weight * (each + entropy) for s, each in zip(slopes, logarithms, strict=True)]
