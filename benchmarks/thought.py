"""Races the 25 FrozenLake runs against vectorised NumPy, and times a step of the Python loop."""

import os

# A second thread would only add to NumPy's CPU time on arrays this small.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import statistics
import time

import gymnasium as gym
import numpy as np

import meps
from meps.experiments.thinking import cross_lake
from meps.thought import LinearAgent, Scratchpad, ThoughtMDP, Transformer

ITERATIONS, BATCH, LIMIT, MOVES = 1000, 50, 30, 4
DISCOUNT, LAMBDA, ENTROPY, CLIP, RATE = 0.99, 0.95, 0.02, 0.2, 0.01
LAKE = gym.make("FrozenLake-v1", is_slippery=False)
OUTCOMES = np.array([[LAKE.unwrapped.P[cell][a][0] for a in range(MOVES)] for cell in range(16)])
NEXT, REWARD, ENDS = OUTCOMES[..., 1].astype(int), OUTCOMES[..., 2], OUTCOMES[..., 3] > 0
CAUSAL = np.triu(np.full((3, 3), -np.inf, np.float32), 1)


def softmax(scores):
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def normalised(x):
    x = x - x.mean(axis=-1, keepdims=True)
    return x / np.sqrt((x * x).mean(axis=-1, keepdims=True) + 1e-5)


def think(w, cells, thoughts, actions):
    x = np.stack([w["states"][cells], thoughts, w["actions"][actions]], axis=1)
    for layer in range(2):
        query, key, value = (
            (x @ w[name][layer]).reshape(-1, 3, 2, 4).swapaxes(1, 2)
            for name in ("query", "key", "value")
        )
        heads = softmax(query @ key.swapaxes(2, 3) / 2 + CAUSAL) @ value
        x = normalised(x + heads.swapaxes(1, 2).reshape(x.shape) @ w["output"][layer])
        x = normalised(x + np.maximum(x @ w["up"][layer], 0) @ w["down"][layer])
    return x[:, -1]


def roll_out(w, initial, policy, random):
    """Play a batch in lockstep. Features are (cell, thought, 1), and 0 after an episode's end."""
    features, actions = np.zeros((LIMIT + 1, BATCH, 10)), np.zeros((LIMIT, BATCH), int)
    rewards, running = np.zeros((LIMIT, BATCH)), np.arange(BATCH)
    cells, thoughts = np.zeros(BATCH, int), np.tile(initial, (BATCH, 1))
    for t in range(LIMIT + 1):
        features[t, running] = shown = np.column_stack([cells, thoughts, np.ones(len(cells))])
        if t == LIMIT or not len(running):
            break
        below = softmax(shown[:, :-1] @ policy).cumsum(axis=1)[:, :-1]
        actions[t, running] = chosen = (below <= random.random((len(cells), 1))).sum(axis=1)
        thinks, moves = chosen >= MOVES, chosen < MOVES
        if thinks.any():
            thoughts[thinks] = think(w, cells[thinks], thoughts[thinks], chosen[thinks] - MOVES)
        thoughts[moves] = initial
        taken, goes_on = (cells[moves], chosen[moves]), thinks.copy()
        rewards[t, running[moves]], goes_on[moves] = REWARD[taken], ~ENDS[taken]
        cells[moves] = NEXT[taken]
        running, cells, thoughts = running[goes_on], cells[goes_on], thoughts[goes_on]
    return features[: t + 1], actions[:t], rewards[:t]


def adam(weights):
    mean, square, steps = np.zeros_like(weights), np.zeros_like(weights), 0

    def descend(gradient):
        nonlocal mean, square, steps, weights
        steps, mean, square = (
            steps + 1,
            0.9 * mean + 0.1 * gradient,
            0.999 * square + gradient**2 / 1e3,
        )
        weights -= RATE * mean / (1 - 0.9**steps) / (np.sqrt(square / (1 - 0.999**steps)) + 1e-8)

    return descend


def in_numpy(count, seed):
    thoughts, random = Transformer(LAKE, count, seed=seed), np.random.default_rng(seed)
    w, earned = thoughts.weights, []
    policy, value = (random.uniform(-1, 1, shape) / 3 for shape in ((9, MOVES + count), 10))
    train_policy, train_value = adam(policy), adam(value)
    for iteration in range(ITERATIONS):
        features, actions, rewards = roll_out(w, thoughts.initial, policy, random)
        earned.append(rewards.sum() / BATCH)
        values = features @ value
        errors = rewards + DISCOUNT * values[1:] - values[:-1]
        advantages, targets = np.zeros_like(values), values.copy()
        for t in reversed(range(len(rewards))):
            advantages[t] = errors[t] + DISCOUNT * LAMBDA * advantages[t + 1]
            targets[t] = rewards[t] + DISCOUNT * targets[t + 1]
        real = features[:-1, :, -1] > 0
        x, advantages, targets = (each[:-1][real] for each in (features, advantages, targets))
        taken = np.arange(len(x)), actions[real]
        taken_with = softmax(x[:, :-1] @ policy)[taken]
        for _ in range(3):
            train_value(x.T @ (x @ value - targets) / len(x))
            if iteration > 0:
                p = softmax(x[:, :-1] @ policy)
                ratio, logs = p[taken] / taken_with, np.log(p + 1e-300)
                pull = ratio * advantages * (np.sign(advantages) * (ratio - 1) < CLIP)
                surprise = logs - (p * logs).sum(axis=1, keepdims=True)
                slopes = p * (pull[:, None] + ENTROPY * surprise)
                slopes[taken] -= pull
                train_policy(x[:, :-1].T @ slopes / len(x))
    return np.mean(earned[-100:])


def in_meps(count, seed):
    return cross_lake(count, seed, seed).figures["final return"]


def timed(function, *arguments, **options):
    started = time.process_time()
    result = function(*arguments, **options)
    return time.process_time() - started, result


def race():
    totals = np.zeros(2)
    for count in (0, 1, 2, 4, 8):
        runs = np.array([[timed(f, count, seed) for f in (in_meps, in_numpy)] for seed in range(5)])
        seconds, returns = runs[..., 0].sum(axis=0), np.median(runs[..., 1], axis=0)
        totals += seconds
        print(
            f"{count} thought actions: meps {seconds[0]:.1f} s, NumPy {seconds[1]:.1f} s; "
            f"median returns {returns[0]:.2f} and {returns[1]:.2f}"
        )
    print(f"All 25: meps {totals[0]:.1f} s, NumPy {totals[1]:.0f} s, {totals[1] / totals[0]:.1f}x")


def python_loop():
    game, pole, steps = gym.make("meps/InvasionGame-v0"), gym.make("CartPole-v1"), 10_000
    for name, make, env in [
        ("mePS with a scratchpad", meps.Agent.for_env, ThoughtMDP(game, Scratchpad(game))),
        ("linear with a transformer", LinearAgent.for_env, ThoughtMDP(pole, Transformer(pole, 2))),
    ]:
        options = {"steps": steps, "use_mask": True, "seed": 0, "progress": False}
        turns = [timed(meps.train, make(env, seed=0), env, **options)[0] for _ in range(9)]
        print(f"A step in Python, {name}: {statistics.median(turns) / steps * 1e6:.0f} us")


if __name__ == "__main__":
    race()
    python_loop()
