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
from meps.experiments import Comparison, Experiment, Metric, Outcome
from meps.experiments.members import MemberResult, ensemble
from meps_quantum import HybridAgent, ReflectingAgent
from meps_quantum.arrays import Floats

DIALS, POSITIONS, LEARNED = range(3, 8), 4, 0.5
NOISES = (0.01, 0.1)
FLAGGED, DELIBERATIONS = (1e-1, 1e-2, 1e-3, 1e-4), 10
SAGGIO_SEQUENCES, SAGGIO_REWARD, SAGGIO_LEARNED = 100, 2.0, 0.37


def exponents(sizes: ArrayLike, costs: Floats) -> Floats:
    """Return the jackknife's pseudo-values for the power of the size that the mean cost grows with.

    ``costs`` has a row for each agent. A fit to each row alone would follow the geometric mean.
    """
    count, total = len(costs), costs.sum(axis=0)
    sums = np.array([total, *(total - costs if count > 1 else costs)])
    slopes: Floats = np.polyfit(np.log(sizes), np.log(sums).T, 1)[0]
    return count * float(slopes[0]) - (count - 1) * slopes[1:]


@cache
def _untrained(env_id: str, **options: Any) -> HybridAgent:
    """Playing all sequences takes far longer than learning, so the members share the table."""
    return HybridAgent.for_env(gym.make(env_id, **options), seed=0)


@cache
def _saggio() -> HybridAgent:
    lock = gym.make("meps/CombinationLock-v0", dials=1, positions=SAGGIO_SEQUENCES)
    env = gym.wrappers.TransformReward(lock, lambda reward: SAGGIO_REWARD * float(reward))
    return HybridAgent.for_env(env, policy=meps.Proportional(), schedule="best", seed=0)


def _saggio_mean(iterations: int) -> float:
    """Sum the mean waiting times. Up to `SAGGIO_LEARNED`, one iteration is worth its cost."""
    h = 1 + SAGGIO_REWARD * np.arange(SAGGIO_SEQUENCES)
    prepared = h / (h + SAGGIO_SEQUENCES - 1)
    angles = np.arcsin(np.sqrt(prepared[prepared < SAGGIO_LEARNED]))
    return float(np.sum((iterations + 1) / np.sin((2 * iterations + 1) * angles) ** 2))


def _episodes(agent: HybridAgent, seed: int, learned: float = LEARNED) -> float:
    agent.seed_random_stream(seed)
    episodes = agent.learn_until(learned).episodes
    assert episodes is not None
    return float(episodes[-1])


def _deliberations(most: int | None, seeds: Iterator[int]) -> tuple[list[float], float]:
    """Return the calls by ε, and the share of the likelier of two flagged actions (3 to 1)."""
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
    return calls, firsts / (DELIBERATIONS * len(FLAGGED))


def _member(
    locks: Sequence[HybridAgent],
    maze: HybridAgent,
    saggio: HybridAgent,
    most: int | None,
    seed: int,
    _: int,
) -> MemberResult:
    seeds = (_core.member_seeds(seed, number)[0] for number in itertools.count())
    two_levels = saggio.replace(max_iterations=1 if most is None else most)
    figures = {"Saggio's setting: episodes": _episodes(two_levels, next(seeds), SAGGIO_LEARNED)}
    trained = [lock.replace(max_iterations=most) for lock in locks]
    curves = {"lock": list(map(_episodes, trained, seeds))}
    # With no iterations there is nothing to depolarise.
    for noise in NOISES if most != 0 else ():
        noisy = (lock.replace(noise=noise) for lock in locks)
        curves[f"noise {noise}"] = list(map(_episodes, noisy, seeds))
    figures["maze: episodes"] = _episodes(maze.replace(max_iterations=most), next(seeds))
    curves["reflection"], figures["reflection: share of the likelier flag"] = _deliberations(
        most, seeds
    )
    return MemberResult(curves, figures, trained[-1])


def _search(most: int | None, **members: Any) -> Outcome:
    locks = [_untrained("meps/CombinationLock-v0", dials=n, positions=POSITIONS) for n in DIALS]
    member = partial(_member, locks, _untrained("meps/OpenMaze-v0"), _saggio(), most)
    exact = _saggio_mean(1 if most is None else most)
    outcome = ensemble(member, [POSITIONS**n for n in DIALS], references=[exact], **members)
    comparisons = list(outcome.comparisons)
    for name, costs in outcome.curves.items():
        is_lock = name != "reflection"
        sizes, unit = (outcome.x, "episodes") if is_lock else (np.reciprocal(FLAGGED), "calls")
        comparisons += [
            Comparison(f"{name}: exponent", exponents(sizes, costs)),
            Comparison(f"{name}: {unit} at {sizes[-1]:,.0f}", costs[:, -1]),
        ]
    return dataclasses.replace(
        outcome,
        curves={"episodes": outcome.curves["lock"]},
        comparisons=comparisons,
        num_parameters=locks[-1].num_parameters,
    )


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
