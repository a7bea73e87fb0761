"""The text's thought space: a random causal transformer that never learns."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from meps import _core
from meps._util import checks
from meps.thought.features import Features
from meps.thought.space import Definition, ThoughtSpace, action_names

Singles: TypeAlias = NDArray[np.float32]

MAX_WEIGHTS = 2**24
# Attention multiplies two tokens, in float32.
_MAX_TOKEN = 1e12


class Transformer(ThoughtSpace):
    """A thought space whose transition is a random causal transformer that never learns.

    The next thought is the transformer's last output on three tokens, which stand for the
    observation, the thought and the action. Each layer is causal attention and then a ReLU network,
    each added to its input and normalised. The weights are Xavier-uniform, and there are no biases
    or positions. The embeddings and the initial thought are standard normal.

    An observation's token sums one embedding for each integer's value, and one for each other
    number, scaled by that number. The sum is divided by the root of their count.

    A thought consists of real numbers, so `meps.Agent.for_env` needs ``bins``, in which the
    thought's numbers come last.

    Args:
        env: The environment, of which only the observation space is kept.
        actions: The number of thought actions, or their names. With 0, the thought is constant.
        width: The number of real numbers in a thought.
        heads: The number of attention heads.
        hidden: The width of the ReLU network.
        layers: The number of layers.
        seed: The seed of the weights, which gives the same transformer in every release.

    Raises:
        ValueError: If a size is out of range, or there would be more than :math:`2^{24}` weights.

    Example:
        >>> thoughts = Transformer(gym.make("FrozenLake-v1"), 2)
        >>> thoughts.transition(14, thoughts.initial, 1).shape
        (8,)
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        actions: int | Sequence[str],
        *,
        width: int = 8,
        heads: int = 2,
        hidden: int = 32,
        layers: int = 2,
        seed: int = 0,
    ) -> None:
        checks.instance("env", env, gym.Env)
        names = action_names(actions)
        width = checks.whole("width", width, 2, 2**10)
        network = Network(
            env.observation_space,
            names,
            width=width,
            hidden=checks.whole("hidden", hidden, 1, 2**16),
            layers=checks.whole("layers", layers, 1, 64),
            heads=checks.whole("heads", heads, 1, width),
            seed=checks.whole("seed", seed, 0, 2**64 - 1),
        )
        # No component of a normalised vector reaches the root of its length.
        bound = math.ceil(max(math.sqrt(width), np.abs(network.initial).max()))
        states = gym.spaces.Box(-bound, bound, (width,))
        super().__init__(states, names or 0, initial=network.initial)
        self._definition: Network = network

    @property
    def seed(self) -> int:
        """The seed from which the weights were drawn."""
        return int(self._definition.arguments["seed"])

    @property
    def weights(self) -> dict[str, Singles]:
        """Copies of the embeddings, and of the matrices by (layer, input, output), by name."""
        return self._definition.weights()

    def transition(self, observation: Any, thought: Any, action: int) -> Singles:
        network = self._definition
        embedded = network.of_actions[checks.whole("the action", action, 0, len(self.actions) - 1)]
        return network.core.next_thought(network.token(observation), thought, embedded)


class Network(Definition):
    """A `Transformer`'s weights, drawn from its seed."""

    def __init__(self, observed: gym.Space[Any], actions: tuple[str, ...], **options: int) -> None:
        super().__init__(observed, {"seed": options["seed"], **options, "actions": actions or 0})
        self._features = Features(observed, one_hot=True, largest=_MAX_TOKEN)
        self._shape = tuple(options[name] for name in ("width", "heads", "hidden", "layers"))
        width, _, hidden, layers = self._shape
        matrices = dict.fromkeys(("query", "key", "value", "output"), (width, width))
        self._matrices = matrices = matrices | {"up": (width, hidden), "down": (hidden, width)}
        count = layers * sum(map(math.prod, matrices.values()))
        embedded = (1 + self._features.size + len(actions)) * width
        if count + embedded > MAX_WEIGHTS:
            raise ValueError(
                f"the transformer would have {count + embedded:,} weights, and the limit is "
                f"{MAX_WEIGHTS:,}; make it smaller, or its observation space"
            )
        # Our own generator, and Box and Muller's method, as NumPy's streams may change.
        drawn = _core.uniforms(options["seed"], count + 2 * embedded)
        bounds = [np.full(math.prod(s), math.sqrt(6 / sum(s))) for s in matrices.values()]
        signed = 2 * drawn[:count].reshape(layers, -1) - 1
        self._layers = (signed * np.concatenate(bounds)).astype(np.float32)
        radii, turns = drawn[count:].reshape(-1, width, 2).transpose(2, 0, 1)
        normal = (np.sqrt(-2 * np.log1p(-radii)) * np.cos(2 * np.pi * turns)).astype(np.float32)
        self.initial = normal[0]
        self._of_states, self.of_actions = np.split(normal[1:], [self._features.size])
        self._connect()

    def _connect(self) -> None:
        width, heads, hidden, layers = self._shape
        self.core = _core.Transformer(width, heads, hidden, layers, self._layers)

    def weights(self) -> dict[str, Singles]:
        ends = np.cumsum([math.prod(shape) for shape in self._matrices.values()])
        parts = zip(self._matrices.items(), np.split(self._layers, ends[:-1], axis=1), strict=True)
        matrices = {name: part.reshape(-1, *shape).copy() for (name, shape), part in parts}
        return {"states": self._of_states.copy(), "actions": self.of_actions.copy(), **matrices}

    def token(self, observation: Any) -> Singles:
        indices, values = self._features.encode(observation)
        if max(map(abs, values)) > _MAX_TOKEN:
            raise ValueError(
                f"the observation is {checks.brief(observation)}; scale its numbers to at most "
                f"{_MAX_TOKEN:g} for the transformer"
            )
        token = np.dot(np.array(values, float), self._of_states[indices]) / math.sqrt(len(values))
        return np.asarray(token, np.float32)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "core": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._connect()
