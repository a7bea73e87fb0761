"""Measures Experts on streams: anomalies, forecasts, pixels, speech, and an agent's step.

The anomalies need streams of the Numenta Anomaly Benchmark in one CSV file, with the columns
stream, value and window. The last numbers a stream's anomaly windows from 1, and is 0 elsewhere.
"""

# ruff: noqa: E402
import os

for variable in ("OMP", "OPENBLAS", "MKL"):
    os.environ[f"{variable}_NUM_THREADS"] = "1"
os.environ.setdefault("SDL_VIDEODRIVER", "dummy")

import argparse
import collections
import runpy
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd

import meps
from meps.experiments.passive_experts import replays
from meps.experts import ExpertAgent, Layer, Monitor, Perception, surprise

FALSE_ALARM = 0.11
"""The cost in the benchmark's standard profile, where a missed window costs 1."""


def timed(job, *arguments, **options):
    started = time.process_time()
    result = job(*arguments, **options)
    return time.process_time() - started, result


def sigmoid(position):
    return np.where(position > 3, -1, 2 / (1 + np.exp(5 * np.minimum(position, 3))) - 1)


def worth_of_alarms(windows):
    """Return what an alarm would earn at each step, which is 0 in the probationary period."""
    worth = np.full(len(windows), -FALSE_ALARM)
    for number in range(1, windows.max() + 1):
        inside = np.flatnonzero(windows == number)
        last, length = inside[-1], len(inside)
        worth[inside] = sigmoid((inside - last - 1) / length) / sigmoid(-1)
        beyond = np.arange(1, len(windows) - last)
        worth[last + 1 :] = FALSE_ALARM * sigmoid(beyond / max(length - 1, 1))
    worth[: min(int(0.15 * len(windows)), 750)] = 0
    return worth


def nab_scores(streams, scores):
    """Return the score, the windows found and the false alarms at each threshold, highest first."""
    alarms, windows = [], set()
    for number, ((_, labels), own) in enumerate(zip(streams, scores, strict=True)):
        worth = worth_of_alarms(labels)
        windows |= {(number, label) for label in labels[worth > 0]}
        steps = np.flatnonzero((own > 0) & (worth != 0))
        alarms += [(own[t], worth[t], (number, labels[t])) for t in steps]
    # Silence scores 0, so a window that is found also wins back the cost of missing it.
    earned, total, false, results = {}, 0, 0, {}
    for threshold, worth, window in sorted(alarms, reverse=True):
        if worth < 0:
            total, false = total + worth, false + 1
        elif worth > earned.get(window, -1):
            total, earned[window] = total + worth - earned.get(window, -1), worth
        results[threshold] = (50 * total / len(windows), len(earned), false)
    return results, len(windows)


def outside_range(values):
    spread = np.maximum.accumulate(values) - np.minimum.accumulate(values)
    return np.diff(spread, prepend=0) > 0


def range_check(values, rest=50):
    scores, last = np.zeros(len(values)), -np.inf
    for step in np.flatnonzero(outside_range(values)):
        if step - last > rest:
            scores[step], last = 1, step
    return scores


def anomalies(path):
    groups = pd.read_csv(path).groupby("stream")
    streams = [(each["value"].to_numpy(float), each["window"].to_numpy()) for _, each in groups]
    series = [values for values, _ in streams]
    seconds, scores = timed(lambda: [surprise(values) for values in series])
    longer, traces = timed(lambda: [Monitor().run(values) for values in series])
    print(f"{len(series)} streams, {sum(map(len, series)):,} values: {seconds:.1f} s of CPU time,")
    print(f"and {longer:.1f} s with forecasts")

    def without(is_dropped):
        kept = [trace.scores * (trace.scores >= 0.5) for trace in traces]
        for own, trace in zip(kept, traces, strict=True):
            own[[alarm.step for alarm in trace.alarms if is_dropped(alarm)]] = 0
        return kept

    detectors = {
        "surprise": scores,
        "  only alarms for new single values": without(lambda a: (a.cause, a.span) != ("level", 1)),
        "  without alarms for new sequences": without(lambda alarm: alarm.cause == "sequence"),
        "  with 0 wherever a value leaves the range": [
            own * ~outside_range(values) for own, values in zip(scores, series, strict=True)
        ],
        "a range check alone": list(map(range_check, series)),
    }
    for name, own in detectors.items():
        results, windows = nab_scores(streams, own)
        best = max(results, key=results.get)
        score, found, false = results[min(each for each in results if each >= 0.5)]
        print(
            f"{name:44}{results[best][0]:5.1f} at its best threshold, {best:.2f}; {score:.1f} at "
            f"0.5, with {found} of {windows} windows and {false} false alarms"
        )
    print("Alarms by cause:", collections.Counter(a.cause for t in traces for a in t.alarms))


def sines(seeds=20):
    steps = np.arange(3000)
    print("Error of the forecast over that of the last value, as root mean squares; delay of the")
    print("alarm for a sensor that sticks; and alarms in 3,000 steps where nothing is wrong")
    for period, noise in [(20, 0.1), (50, 0.05), (50, 0.1), (200, 0.1)]:
        found = []
        for seed in range(seeds):
            random = np.random.default_rng(seed)
            clean = np.sin(2 * np.pi * steps / period + random.uniform(0, 7))
            wave = clean + noise * random.standard_normal(len(steps))
            monitor, ahead = Monitor(), []
            monitor.run(wave[:2000])
            for start in range(2000, 2980, 7):
                ahead.append(
                    [monitor.forecast(20), np.full(20, wave[start - 1])] - wave[start:][:20]
                )
                monitor.run(wave[start : start + 7])
            ours, last = np.sqrt(np.square(ahead).mean(axis=(0, 2)))
            trace, change = Monitor().run(wave), np.diff(wave)[-1000:].std()
            one, floor = ((each - wave)[-1000:].std() / change for each in (trace.forecasts, clean))
            stuck = np.where(steps < 2000, wave, wave[1999])
            delay = min(np.flatnonzero(surprise(stuck)[2000:] >= 0.5), default=np.inf)
            found.append([one, floor, ours / last, len(trace.alarms), delay])
        one, floor, twenty, false, delay = np.mean(found, axis=0)
        print(
            f"  period {period:3}, noise {noise:4}: next value {one:.2f} "
            f"(the true sine {floor:.2f}), next 20 {twenty:.2f}; delay {delay:.0f}, at most "
            f"{np.max(found, axis=0)[-1]:.0f}; {false:.1f} alarms"
        )
    noises = np.random.default_rng(0).standard_normal((seeds, len(steps)))
    for name, series in [("Gaussian noise", noises), ("random walk", noises.cumsum(axis=1))]:
        print(f"  {name}: {np.mean([(surprise(each) >= 0.5).sum() for each in series]):.1f} alarms")


def pixels(seeds):
    def learn(name, options, steps, seed):
        env = Perception.from_pixels(gym.make(name, render_mode="rgb_array", **options), seed=seed)
        agent = meps.ValueAgent.for_env(env, seed=seed)
        meps.train(agent, env, steps=steps, seed=seed, progress=False)
        trial = gym.make(name, render_mode="rgb_array", max_episode_steps=100, **options)
        returns = meps.evaluate(
            agent, Perception.for_agent(agent, trial), episodes=3, seed=1
        ).returns
        return env.hierarchy.expert().clusters, returns.mean()

    for task in [
        ("FrozenLake-v1", {"is_slippery": False}, 10_000),
        ("CliffWalking-v1", {}, 30_000),
    ]:
        for seed in range(seeds):
            seconds, (clusters, earned) = timed(learn, *task, seed)
            print(f"{task[0]} {seed}: {clusters} clusters, return {earned:g}, {seconds:.0f} s")


def speech(seeds=20):
    example = runpy.run_path(Path(__file__).parents[1] / "examples/speech.py")
    loop = np.concatenate(list(map(example["spectra"], example["DIGITS"])))

    def layer(level, clusters, lookbehind, **options):
        sizes = {"lookbehind": lookbehind, "lookahead": 1, "buffer": 2 * len(loop)}
        return Layer(clusters, freeze_after=10 * level * len(loop), **sizes, **options)

    parents = [layer(level, 200, 4, provides_output=True) for level in (2, 3)]
    listeners = {f"one Expert, lookbehind {each}": [layer(1, 80, each)] for each in (5, 8, 12)} | {
        f"three layers, lookbehind {each}": [layer(1, 80, each, context=[1, 2]), *parents]
        for each in (2, 3)
    }
    for name, layers in listeners.items():
        models = (example["learned"](layers, loop, seed) for seed in range(100, 100 + seeds))
        print(f"{name}: {sum(replays(model, loop) for model in models)} of {seeds} replay exactly")


def agent_steps(steps=20_000):
    child = Layer(44, lookahead=3, buffer=10_000, exploration=0.05, frustration=2)
    for layers in ([child], [child, Layer(5, lookahead=5, exploration=0.05)]):
        for loop, wrap in [("C++", lambda env: env), ("Python", gym.Wrapper)]:
            runs = []
            for seed in range(5):
                env = wrap(gym.make("meps/TeleportGrid-v0"))
                agent = ExpertAgent.for_env(env, layers, seed=seed)
                seconds, result = timed(
                    meps.train, agent, env, steps=steps, seed=seed, progress=False
                )
                runs.append((1e6 * seconds / steps, result.rewards.mean()))
            each, reward = np.median(runs, axis=0)
            print(f"{len(layers)} layers in {loop:6}: {each:5.1f} µs a step, reward {reward:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parts = parser.add_subparsers(required=True)
    part = parts.add_parser("anomalies")
    part.add_argument("path", help="of the CSV file, which may be compressed")
    part.set_defaults(job=anomalies)
    parts.add_parser("sines").set_defaults(job=sines)
    part = parts.add_parser("pixels", help="needs pygame-ce")
    part.add_argument("--seeds", type=int, default=3)
    part.set_defaults(job=pixels)
    parts.add_parser("speech", help="needs what examples/speech.py does").set_defaults(job=speech)
    parts.add_parser("steps").set_defaults(job=agent_steps)
    arguments = vars(parser.parse_args())
    arguments.pop("job")(**arguments)
