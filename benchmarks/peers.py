"""Times this engine, the plain NumPy twin and the fastest peer on classic Projective Simulation.

The peer is `projective-simulation`'s Forager under numba. It ignores beta, so beta is 1 for all.
Every contestant must learn its task before its time is reported.
"""

import contextlib
import io
import os
import statistics
import sys
import time
from pathlib import Path

import gymnasium as gym
import numba
import numpy as np

import meps

sys.path.append(str(Path(__file__).parents[1] / "tests"))
os.environ["NUMBA_ACTIVATED"] = "True"
from numpy_twin import DenseAgent

with contextlib.redirect_stdout(io.StringIO()):
    from projective_simulation.agents.foraging import Forager

REPEATS = 9
ROUNDS, FORGETTING = 20_000, 0.01
TRIALS, DAMPING = 100, 0.12
START, GOAL = 2 * 9, 8


def grid_moves():
    """Return the next cell by cell and action, found by walking about the environment."""
    env, random = gym.make("meps/GridWorld-v0"), np.random.default_rng(0)
    moves, cell = np.zeros((54, 4), np.int64), GOAL
    for action in random.integers(4, size=100_000):
        if cell == GOAL:
            env.reset()
            cell = START
        row, column = env.step(action)[0]
        moves[cell, action] = row * 9 + column
        cell = moves[cell, action]
    return moves


MOVES = grid_moves()


def forager(actions, percepts, forgetting, damping):
    # Its constructor takes time quadratic in max_no_H_update, and is not timed.
    none = np.zeros((2, 0))
    sizes = np.array([percepts])
    return Forager(actions, sizes, forgetting, damping, "softmax", 1.0, none, none, 2000, "r")


# Each contestant returns (steps, score): the late mean reward, or the length of the last trial.
# The peer's loops follow its own: they count its clocks up, and update only on a reward. Its public
# `update` never damps glow, and does not learn these tasks.


def peer_invasion(agent, signs):
    percept, late = np.zeros(1, np.int64), 0.0
    for turn, sign in enumerate(signs):
        agent.N_upd_H += 1
        agent.N_upd_G += 1
        percept[0] = sign
        if agent.deliberate(percept) == sign:
            agent._learn_post_reward(1.0)
            late += turn >= ROUNDS // 2
    return ROUNDS, late / (ROUNDS // 2)


def peer_grid(agent, moves):
    percept, steps, length = np.zeros(1, np.int64), 0, 0
    for _ in range(TRIALS):
        agent.reset_g()
        cell, length = START, 0
        while cell != GOAL:
            agent.N_upd_H += 1
            agent.N_upd_G += 1
            percept[0] = cell
            cell = moves[cell, agent.deliberate(percept)]
            length += 1
            if cell == GOAL or agent.N_upd_H == agent.max_no_H_update - 1:
                agent._learn_post_reward(1.0 if cell == GOAL else 0.0)
        steps += length
    return steps, length


def python_invasion(agent, signs):
    late = 0.0
    for turn, sign in enumerate(signs):
        reward = float(agent.act(sign) == sign)
        agent.learn(reward)
        late += reward * (turn >= ROUNDS // 2)
    return ROUNDS, late / (ROUNDS // 2)


def python_grid(agent, world):
    moves, observations = world
    steps = length = 0
    for _ in range(TRIALS):
        cell, length = START, 0
        while cell != GOAL:
            cell = moves[cell][agent.act(observations[cell])]
            agent.learn(float(cell == GOAL))
            length += 1
        agent.end_episode()
        steps += length
    return steps, length


def native_invasion(agent, env):
    options = {"size": 100, "steps": ROUNDS, "window": ROUNDS // 2, "threads": 1}
    return 100 * ROUNDS, meps.train_ensemble(agent, env, **options).rewards[:, 1].mean()


def native_grid(agent, env):
    lengths = meps.train_ensemble(agent, env, size=100, episodes=TRIALS, threads=1).lengths
    return lengths.sum(), lengths[:, -1].mean()


def race(title, has_learned, contestants):
    """Take turns, so that a change in the machine's load meets all. Ratios are to the first."""
    times = {name: [] for name in contestants}
    scores = {name: [] for name in contestants}
    for repeat in range(REPEATS + 1):
        for name, (play, make_agent, world) in contestants.items():
            agent = make_agent()
            started = time.perf_counter()
            steps, score = play(agent, world)
            # The first turn compiles.
            if repeat > 0:
                times[name].append((time.perf_counter() - started) / steps * 1e9)
                scores[name].append(score)
    print(f"{title}\n  {'':24}{'ns/step':>9}{'ratio':>8}{'score':>8}")
    first = next(iter(times.values()))
    for name, own in times.items():
        score = statistics.median(scores[name])
        if not has_learned(score):
            sys.exit(f"{name} did not learn: its score is {score}")
        ratio = statistics.median(a / b for a, b in zip(own, first, strict=True))
        print(f"  {name:24}{statistics.median(own):9.1f}{ratio:8.1f}{score:8.2f}")


def main():
    signs = np.random.default_rng(0).integers(2, size=ROUNDS)
    doors, maze = gym.make("meps/PlainInvasionGame-v0"), gym.make("meps/GridWorld-v0")
    rows_and_columns = [np.array(divmod(cell, 9)) for cell in range(54)]

    def defender():
        return meps.Agent.for_env(doors, forgetting=FORGETTING)

    def peer_defender():
        return forager(2, 2, FORGETTING, 1.0)

    def walker():
        return meps.Agent.for_env(maze, glow_damping=DAMPING)

    def peer_walker():
        return forager(4, 54, 0.0, DAMPING)

    def twin_defender():
        return DenseAgent(2, 2, forgetting=FORGETTING)

    def twin_walker():
        return DenseAgent(54, 4, glow_damping=DAMPING)

    race(
        "Plain invasion game, compiled loops",
        lambda reward: reward > 0.95,
        {
            "meps": (native_invasion, defender, doors),
            "peer in numba": (numba.njit(peer_invasion), peer_defender, signs),
            "NumPy twin": (python_invasion, twin_defender, signs.tolist()),
        },
    )
    race(
        "Grid world, compiled loops",
        lambda length: length < 20,
        {
            "meps": (native_grid, walker, maze),
            "peer in numba": (numba.njit(peer_grid), peer_walker, MOVES),
            "NumPy twin": (python_grid, twin_walker, (MOVES.tolist(), range(54))),
        },
    )
    race(
        "Plain invasion game, called from Python",
        lambda reward: reward > 0.95,
        {
            "meps act and learn": (python_invasion, defender, signs.tolist()),
            "peer": (peer_invasion, peer_defender, signs.tolist()),
        },
    )
    race(
        "Grid world, called from Python",
        lambda length: length < 20,
        {
            "meps act and learn": (python_grid, walker, (MOVES.tolist(), rows_and_columns)),
            "peer": (peer_grid, peer_walker, MOVES),
        },
    )


if __name__ == "__main__":
    main()
