"""Solves MountainCar in four rules, and draws them with one episode that follows them."""

from pathlib import Path

import gymnasium as gym
import numpy as np
from matplotlib import pyplot as plt
from matplotlib.colors import ListedColormap

import meps

env = gym.make("MountainCar-v0")
agent = meps.ValueAgent.for_env(env, seed=0)
meps.train(agent, env, steps=400_000, seed=0)
short = meps.distil(agent, env, max_rules=4, seed=0)
print(short.rules(), short.comparison, sep="\n\n")

path, has_arrived = [env.reset(seed=3)[0]], False
while not has_arrived:
    observation, _, has_arrived, *_ = env.step(short.act(path[-1]))
    path.append(observation)

positions, velocities = np.linspace(env.observation_space.low, env.observation_space.high, 240).T
actions = [[short.act(np.float32([x, v])) for x in positions] for v in velocities]
figure, axes = plt.subplots(figsize=(3.4, 2.5), layout="constrained")
colours = ListedColormap(["#f6cf9a", "white", "#b5d8f0"])
axes.pcolormesh(positions, velocities, actions, cmap=colours, vmin=0, vmax=2)
axes.plot(*np.transpose(path), color="black", marker="o", markevery=[0], markersize=4)
axes.annotate("goal", path[-1], (-8, 9), textcoords="offset points", ha="center")
axes.text(-0.1, -0.055, "push left")
axes.text(-1.12, 0.055, "push right")
axes.set(xlabel="Position", ylabel="Velocity", yticks=[-0.05, 0, 0.05])
Path("results").mkdir(exist_ok=True)
figure.savefig("results/mountain-car.png", dpi=200)
plt.close(figure)
