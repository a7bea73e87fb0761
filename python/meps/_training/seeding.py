"""Seeds what `env.reset(seed=)` leaves out: spaces, and generators beside `np_random`."""

import contextlib
import hashlib
import pickle
import random
import threading
from collections.abc import Iterator
from typing import Any, cast

import gymnasium as gym
import numpy as np

from meps._encoding import sources
from meps._training import reachable

_GLOBAL = {module.__name__: module.random.__self__ for module in cast(Any, (random, np.random))}
_KEPT = "_meps_streams"
"""Where an environment keeps its generators' states, so that a run without a seed goes on."""


def derived(seed: int, place: str) -> int:
    """Return a seed whose stream is independent of the given one's, and of any other place's."""
    return int.from_bytes(hashlib.blake2b(f"{seed} {place}".encode(), digest_size=8).digest())


def reseed(generator: Any, seed: int) -> None:
    """Take one of `reachable.GENERATORS`."""
    if isinstance(generator, random.Random):
        generator.seed(seed)
    elif isinstance(generator, np.random.RandomState):
        state: Any = _state(generator)
        generator.set_state(getattr(np.random, state["bit_generator"])(_Hashed(seed)).state)
    else:
        generator.state = type(generator)(_Hashed(seed)).state


def _state(generator: Any) -> Any:
    if isinstance(generator, np.random.RandomState):
        return generator.get_state(legacy=False)
    return generator.getstate() if isinstance(generator, random.Random) else generator.state


def _set_state(generator: Any, state: Any) -> None:
    if isinstance(generator, np.random.RandomState):
        generator.set_state(state)
    elif isinstance(generator, random.Random):
        generator.setstate(state)
    else:
        generator.state = state


class _Hashed(np.random.bit_generator.ISpawnableSeedSequence):
    """NumPy's own SeedSequence would take as long as a hundred native steps."""

    def __init__(self, seed: int) -> None:
        self._seed, self._children = seed, 0

    def spawn(self, n_children: int) -> Any:
        numbers = range(self._children, self._children + n_children)
        self._children += n_children
        return [_Hashed(derived(self._seed, str(number))) for number in numbers]

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        kind = np.dtype(dtype)
        digest = hashlib.shake_128(b"%d" % self._seed).digest(n_words * kind.itemsize)
        return np.frombuffer(digest, kind)


def _seed_space(space: gym.Space[Any], seed: int) -> None:
    if type(space).seed is gym.Space.seed:
        space._np_random = np.random.Generator(np.random.PCG64(_Hashed(seed)))  # type: ignore[arg-type]  # noqa: SLF001
    elif type(space) is gym.spaces.Dict:
        for key, part in space.spaces.items():
            _seed_space(part, derived(seed, str(key)))
    else:
        space.seed(seed)


def seed_spaces(env: gym.Env[Any, Any], seed: int) -> list[gym.Space[Any]]:
    """Seed and return those of each layer. A native task needs no more."""
    done: dict[int, gym.Space[Any]] = {}
    for depth, layer in enumerate(sources.layers(env)):
        for name in ("observation_space", "action_space"):
            if isinstance(space := getattr(layer, name, None), gym.Space) and id(space) not in done:
                _seed_space(done.setdefault(id(space), space), derived(seed, f"{depth}.{name}"))
    return list(done.values())


@contextlib.contextmanager
def seeded(env: gym.Env[Any, Any], seed: int | None, own_agent: object = None) -> Iterator[None]:
    """Fix every draw of the environment meanwhile, or with no seed go on from its last run.

    The program may draw from the same generators, so they get their states back afterwards.
    ``own_agent`` is an agent with the user's code, and what it may draw from is left alone.
    """
    layers = list(sources.layers(env))
    kept = vars(layers[0]).get(_KEPT, {})
    if seed is None and not kept:
        yield
        return
    spaces = [] if seed is None else seed_spaces(env, seed)
    roots = {str(at): each for at, each in enumerate(layers) if reachable.may_hold_generators(each)}
    found = reachable.search(roots, (*layers, *spaces, own_agent, kept, *_GLOBAL.values()))
    generators = _lendable(found, own_agent) if roots else {}
    if seed is not None:
        for path, each in found.items():
            if isinstance(each, gym.Space):
                _seed_space(each, derived(seed, path))
            elif isinstance(each, gym.Env):
                gym.Env.reset(each.unwrapped, seed=derived(seed, path))
        # For a `reset` that forgets to pass its seed on.
        gym.Env.reset(layers[0], seed=seed)
    before = {path: _state(generator) for path, generator in generators.items()}
    for path, generator in generators.items():
        if seed is not None:
            reseed(generator, derived(seed, path))
        # Unless the program has seeded it or drawn from it since.
        elif path in kept and pickle.dumps(kept[path][0]) == pickle.dumps(before[path]):
            _set_state(generator, kept[path][1])
    try:
        yield
    finally:
        if generators:
            vars(layers[0])[_KEPT] = {p: (before[p], _state(g)) for p, g in generators.items()}
        for path, generator in generators.items():
            _set_state(generator, before[path])


def _lendable(found: dict[str, Any], own_agent: object) -> dict[str, Any]:
    generators = {
        path: each
        for path, each in found.items()
        if isinstance(each, reachable.GENERATORS) and not isinstance(each, random.SystemRandom)
    }
    if own_agent is not None:
        taken = set(map(id, reachable.search_agent(own_agent)))
        return {path: each for path, each in generators.items() if id(each) not in taken}
    # Runs in several threads would swap each other's global streams.
    is_main = threading.current_thread() is threading.main_thread()
    return generators | _GLOBAL if is_main else generators
