"""Measures threads, an unlistable memory, Ctrl-C, start-up and the paper's experiments."""

import contextlib
import resource
import shlex
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from functools import partial

import gymnasium as gym
import numpy as np

import meps


def seconds(job):
    started = time.perf_counter()
    job()
    return time.perf_counter() - started


def unrestricted():
    clips = [f"c{i}" for i in range(24)]
    agent = meps.Agent(meps.Memory.unrestricted(clips, actions=clips[:2]), seed=0)
    random = np.random.default_rng(0)

    def train():
        for bits in random.integers(1, 2**22, size=100_000).tolist():
            action = agent.act({clip for i, clip in enumerate(clips[2:]) if bits >> i & 1})
            agent.learn(1.0 if clips[bits % 2] in action else -1.0)

    taken = seconds(train)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    if sys.platform == "darwin":
        peak /= 1024
    print(f"Unrestricted, {agent.num_parameters:.1e} parameters: {taken:.1f} s, {peak:.0f} MB")


def threads():
    env = gym.make("meps/InvasionGame-v0")
    agent = meps.Agent.for_env(env, io=[(2, 1)])
    run = partial(meps.train_ensemble, agent, env, size=2000, steps=10_000, window=100)
    ratios = [
        seconds(partial(run, threads=1)) / seconds(partial(run, threads=2)) for _ in range(15)
    ]
    print(f"Two threads: {statistics.median(ratios):.2f} times one")


def interrupt():
    env = gym.make("meps/InvasionGame-v0", distractors=14)
    agent = meps.Agent.for_env(env, io=[(5, 1)])

    def train():
        threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
        with contextlib.suppress(KeyboardInterrupt):
            meps.train_ensemble(agent, env, size=8, steps=10**9, window=10**9)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    print(f"Ctrl-C: training stops within {max(seconds(train) for _ in range(5)) - 0.5:.2f} s")


def start_up():
    for arguments in (["-c", "import meps"], ["-m", "meps", "--help"]):
        run = partial(subprocess.check_output, [sys.executable, *arguments])
        taken = statistics.median(seconds(run) for _ in range(9))
        print(f"python {shlex.join(arguments)}: {taken:.2f} s")


def paper():
    with tempfile.TemporaryDirectory() as out:
        names = ["invasion", "deceptive", "maintenance"]
        command = [sys.executable, "-m", "meps", "reproduce", *names, "--out", out]
        run = partial(subprocess.run, command, check=True, capture_output=True)
        print(f"Figures 5, 6 and 8: {statistics.median(seconds(run) for _ in range(3)):.1f} s")


if __name__ == "__main__":
    # First, as it reads the peak memory of the whole process.
    unrestricted()
    threads()
    interrupt()
    paper()
    start_up()
