"""How many episodes, and how many calls, amplitude amplification saves."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

import meps
from meps import _core
from meps.experiments import Experiment, Metric, Outcome
from meps.experiments.members import MemberResult, ensemble
from meps_quantum import HybridAgent, ReflectingAgent

DIALS, POSITIONS, LEARNED = range(3, 8), 4, 0.5
NOISES = (0.01, 0.1)
FLAGGED, DELIBERATIONS = (1e-1, 1e-2, 1e-3, 1e-4), 10
SAGGIO_SEQUENCES, SAGGIO_REWARD, SAGGIO_LEARNED = 100, 2.0, 0.37


def exponent(sizes: ArrayLike, costs: ArrayLike) -> float:
    """Return the slope of the least-squares line through their logarithms."""
    return float(np.polyfit(np.log(sizes), np.log(costs), 1)[0])


@cache
def _untrained(env_id: str, **options: int) -> HybridAgent:
    """Playing all sequences takes far longer than learning, so the members share the table."""
    return HybridAgent.for_env(gym.make(env_id, **options), seed=0)


@cache
def _saggio() -> HybridAgent:
    lock = gym.make("meps/CombinationLock-v0", dials=1, positions=SAGGIO_SEQUENCES)
    env = gym.wrappers.TransformReward(lock, lambda reward: SAGGIO_REWARD * float(reward))
    return HybridAgent.for_env(env, policy=meps.Proportional(), schedule="best", seed=0)


def _saggio_mean(iterations: int) -> float:
    """Sum the mean waiting times. Up to `SAGGIO_LEARNED`, one iteration is always worth its cost."""
    h = 1 + SAGGIO_REWARD * np.arange(SAGGIO_SEQUENCES)
    prepared = h / (h + SAGGIO_SEQUENCES - 1)
    angles = np.arcsin(np.sqrt(prepared[prepared < SAGGIO_LEARNED]))
    return float(np.sum((iterations + 1) / np.sin((2 * iterations + 1) * angles) ** 2))


def _episodes(agent: HybridAgent, seed: int, learned: float = LEARNED) -> float:
    agent.seed_random_stream(seed)
    episodes = agent.learn_until(learned).episodes
    assert episodes is not None
    return float(episodes[-1])


def _deliberations(most: int | None, seeds: Iterator[int]) -> dict[str, float]:
    """Two flagged actions share the probability ε, in the ratio 3 to 1."""
    calls, firsts = [], 0
    for share in FLAGGED:
        weights = {"first": 0.75 * share, "second": 0.25 * share, "other": 1 - share}
        edges = {("cue", action): weight / share for action, weight in weights.items()}
        memory = meps.Memory.from_edges(edges, actions=list(weights))
        policy = meps.Proportional(h_min=0)
        agent = ReflectingAgent(memory, policy=policy, max_iterations=most, seed=next(seeds))
        agent.set_flags({"cue"}, ["first", "second"])
        firsts += sum("first" in agent.act({"cue"}) for _ in range(DELIBERATIONS))
        calls.append(agent.calls / DELIBERATIONS)
    return {
        "reflection: exponent": exponent(np.reciprocal(FLAGGED), calls),
        f"reflection: calls at ε = {FLAGGED[-1]}": calls[-1],
        "reflection: share of the likelier flag": firsts / (DELIBERATIONS * len(FLAGGED)),
    }


def _member(
    locks: Sequence[HybridAgent],
    maze: HybridAgent,
    saggio: HybridAgent,
    most: int | None,
    seed: int,
    _: int,
) -> MemberResult:
    seeds = (_core.member_seeds(seed, number)[0] for number in itertools.count())
    sizes = [POSITIONS**dials for dials in DIALS]
    two_levels = saggio.replace(max_iterations=1 if most is None else most)
    figures = {"Saggio's setting: episodes": _episodes(two_levels, next(seeds), SAGGIO_LEARNED)}
    trained = [lock.replace(max_iterations=most) for lock in locks]
    curve = list(map(_episodes, trained, seeds))
    figures["lock: exponent"] = exponent(sizes, curve)
    figures[f"lock: episodes at {sizes[-1]:,}"] = curve[-1]
    # With no iterations there is nothing to depolarise.
    for noise in NOISES if most != 0 else ():
        noisy = [_episodes(lock.replace(noise=noise), next(seeds)) for lock in locks]
        figures[f"noise {noise}: exponent"] = exponent(sizes, noisy)
        figures[f"noise {noise}: episodes at {sizes[-1]:,}"] = noisy[-1]
    figures["maze: episodes"] = _episodes(maze.replace(max_iterations=most), next(seeds))
    return MemberResult({"episodes": curve}, figures | _deliberations(most, seeds), trained[-1])


def _search(most: int | None, **members: Any) -> Outcome:
    locks = [_untrained("meps/CombinationLock-v0", dials=n, positions=POSITIONS) for n in DIALS]
    member = partial(_member, locks, _untrained("meps/OpenMaze-v0"), _saggio(), most)
    exact = _saggio_mean(1 if most is None else most)
    outcome = ensemble(member, [POSITIONS**n for n in DIALS], references=[exact], **members)
    return dataclasses.replace(outcome, num_parameters=locks[-1].num_parameters)


SEARCH = Experiment(
    title="Amplified learning of a combination lock",
    x_label="Sequences, of which one is rewarded (1/ε)",
    metrics={"episodes": Metric("Episodes until half are rewarded", logarithmic=True)},
    variants={"classical": partial(_search, 0), "hybrid": partial(_search, None)},
    size=200,
    reference="exact",
    intervals=True,
    logarithmic_x=True,
)
