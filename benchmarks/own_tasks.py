"""Users' compiled tasks beside rl-opts, beside a built-in task, and beside a loop in Python.

Each pair takes turns on one thread, and a ratio is the median over those turns, in CPU time.
"""

import random
import sys
import time
from functools import partial

import gymnasium as gym
import numba
import numpy as np
from pettingzoo.classic.tictactoe import tictactoe
from rl_opts.rl_framework.numba.agents import run_agents_reset_1D

import meps
from meps.experiments import locusts, resetting

REPEATS = 9


def race(title, steps, sides):
    """`sides` has functions of a seed, which make the agents and return the job that is timed.

    A job returns a figure of merit, to show that both sides do the same work.
    """
    times, figures = ({name: [] for name in sides} for _ in range(2))
    for seed in range(100, 100 + REPEATS):
        for name, prepare in sides.items():
            job = prepare(seed)
            began = time.process_time()
            figures[name].append(job())
            times[name].append((time.process_time() - began) / steps)
    print(title)
    first = np.array(next(iter(times.values())))
    for name, own in times.items():
        speed = f"{1e9 * np.median(own):9.1f} ns{np.median(own / first):8.2f}"
        print(f"  {name:12}{speed}{np.mean(figures[name]):10.5f}", flush=True)


def later(function):
    return lambda seed: lambda: function(seed)


def timed(what, make):
    began = time.process_time()
    made = make()
    print(f"{what}: {time.process_time() - began:.2g} s")
    return made


def learning_to_reset():
    agent, env = timed("The first task of a process", resetting.search)
    timed("The same again", resetting.search)

    def ours(seed):
        found = meps.train_ensemble(agent, env, size=1, episodes=600, seed=seed, progress=False)
        return found.returns[:, -100:].mean() / 5000

    def theirs(seed, episodes=600):
        options = {"gamma_damping": 3e-6, "eta_glow_damping": 0.12}
        options |= {"L": 5.0, "size_state_space": np.array([2000])}
        return run_agents_reset_1D(episodes, 5000, 1, **options)[0][:, -100:].mean()

    numba.set_num_threads(1)
    theirs(0, 1)
    race("Learning to reset", 600 * 5000, {"meps": later(ours), "rl-opts": later(theirs)})


def attack(state, rng):
    first, second = rng.integers(10), rng.integers(10)
    state[0] = (first + second) % 2
    return first, second, rng.integers(10)


def defend(state, action, rng):
    return (0, 0, 0), 1.0 if action == state[0] else -10.0, True


def invasion():
    built_in = gym.make("meps/InvasionGame-v0")
    spaces = {
        "observation_space": built_in.observation_space,
        "action_space": built_in.action_space,
    }
    own = timed("Another task", lambda: meps.CompiledEnv(attack, defend, state=[0], **spaces))

    def side(env):
        agent = meps.Agent.for_env(env, io=[(2, 1)])
        options = {"size": 500, "steps": 10_000, "window": 1000, "threads": 1, "progress": False}
        return lambda seed: (
            meps.train_ensemble(agent, env, seed=seed, **options).rewards[:, -1].mean()
        )

    race(
        "The invasion game",
        5_000_000,
        {"built in": later(side(built_in)), "compiled": later(side(own))},
    )


def march_in_python(swarm, seed):
    """The same bookkeeping by cell as in the compiled world, on plain lists."""
    draw, count = random.Random(seed), len(swarm)
    cells = [draw.randrange(40) for _ in swarm]
    headings, flows, total = [draw.choice((-1, 1)) for _ in swarm], [0] * 40, 0
    for cell, heading in zip(cells, headings, strict=True):
        flows[cell] += heading

    def flow(n):
        return sum(flows[(cells[n] + gap) % 40] for gap in range(-4, 5)) * headings[n] - 1

    for done in range(1500):
        for n, locust in enumerate(swarm):
            turns = locust.act({"flow": min(max(flow(n), -2), 2)})
            flows[cells[n]] -= headings[n]
            headings[n] *= 1 - 2 * turns
            cells[n] = (cells[n] + headings[n]) % 40
            flows[cells[n]] += headings[n]
            ahead = flow(n)
            locust.learn(1.0 if ahead > 0 else 0.5 if ahead == 0 else 0.0)
        total += abs(sum(headings)) / count * (done >= 1200)
    return total / 300


def swarm():
    world = timed("A world", lambda: locusts.ring(40))
    agent = meps.Agent.for_env(world, policy=meps.Proportional(), forgetting=0.01)

    def side(march):
        return lambda seed: partial(
            march, [agent.copy(seed=40 * seed + n) for n in range(40)], seed
        )

    sides = {"compiled": side(partial(locusts.march, world)), "in Python": side(march_in_python)}
    race("40 locusts", 40 * 1500, sides)


def tic_tac_toe():
    env, lost = tictactoe.raw_env(), []
    names = env.possible_agents
    for seed in range(100, 105):
        agents = {
            name: meps.ValueAgent.for_env(env, seed=seed + n * 100) for n, name in enumerate(names)
        }
        meps.train_population(agents, env, episodes=30_000, seed=seed, progress=False)
        for name, agent in agents.items():
            agent.learning = False
            players = dict.fromkeys(names) | {name: agent}
            played = meps.train_population(players, env, episodes=1000, seed=seed, progress=False)
            lost.append(float((played[name].returns < 0).mean()))
    print(f"Tic-tac-toe, lost to chance: first {lost[::2]}, second {lost[1::2]}")


if __name__ == "__main__":
    parts = {each.__name__: each for each in (learning_to_reset, invasion, swarm, tic_tac_toe)}
    for part in sys.argv[1:] or parts:
        parts[part]()
