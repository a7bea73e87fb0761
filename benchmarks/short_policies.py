"""What short policies earn once they are exported, and how long their commands take.

Name parts to run only those: control, others, lander, ppo.
"""

import json
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gymnasium as gym

import meps

SEEDS = range(100, 105)
EPISODES = 200
OTHERS = ("Pendulum-v1", "MountainCarContinuous-v0", "Blackjack-v1", "FrozenLake-v1", "Taxi-v4")


def command(*arguments):
    words = [sys.executable, "-m", "meps", *map(str, arguments)]
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


def played(act, name, episodes):
    """Return the mean return in a loop that owes nothing to meps, on seeds of its own."""
    env, earned = gym.make(name), 0.0
    for episode in range(episodes):
        observation, ends = env.reset(seed=10**6 + episode)[0], False
        while not ends:
            observation, reward, terminated, truncated, _ = env.step(act(observation))
            earned, ends = earned + float(reward), terminated or truncated
    return earned / episodes


def one_run(name, rules, seed, episodes):
    with tempfile.TemporaryDirectory() as folder:
        saved, code = Path(folder, "short.meps"), Path(folder, "policy.py")
        began = time.perf_counter()
        told = command("train", name, "--rules", rules, "--seed", seed, "--out", saved, "--json")
        seconds = time.perf_counter() - began
        command("export", saved, "--format", "python", "--out", code)
        found, lines = json.loads(told), len(code.read_text("utf-8").splitlines())
        earned = played(runpy.run_path(str(code))["act"], name, episodes)
    return earned, found["comparison"]["teacher_mean"], len(found["rules"]), lines, seconds


def row(name, rules, episodes=EPISODES):
    runs = [one_run(name, rules, seed, episodes) for seed in SEEDS]
    earned, teacher, used, lines, seconds = zip(*runs, strict=True)
    print(
        f"{name}, --rules {rules}: median {statistics.median(earned):.4g}, worst {min(earned):.4g},"
        f" teacher {statistics.median(teacher):.4g}; {min(used)} to {max(used)} rules, at most "
        f"{max(lines)} lines and {max(seconds):.1f} s",
        flush=True,
    )


def control():
    for name in ("CartPole-v1", "MountainCar-v0", "Acrobot-v1"):
        row(name, 8)


def others():
    for name in OTHERS:
        row(name, 8, 2000 if name in OTHERS[2:] else EPISODES)


def lander():
    for rules in (6, 8):
        row("LunarLander-v3", rules)


def ppo():
    """The teacher has the settings of DLR-RM/rl-baselines3-zoo."""
    import deep_rl
    import torch

    torch.set_num_threads(1)
    model, steps = deep_rl.cart_pole(SEEDS[0])
    short = meps.distil(model.learn(steps), gym.make("CartPole-v1"), max_rules=8, seed=SEEDS[0])
    print(f"PPO on CartPole-v1\n{short.rules()}\n{short.comparison}")
    print(f"On seeds of its own: {played(short.act, 'CartPole-v1', EPISODES):.4g}")


if __name__ == "__main__":
    parts = {each.__name__: each for each in (control, others, lander, ppo)}
    for part in sys.argv[1:] or parts:
        parts[part]()
