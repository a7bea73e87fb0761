"""Draws how a technician learns to repair computers, and what it then thinks of one."""

from pathlib import Path

import gymnasium as gym
from matplotlib import pyplot as plt

import meps
from meps.experiments import technician

env = gym.make("meps/ComputerMaintenance-v0")
agent = technician(env, cutoff=2).copy(seed=0)
result = meps.train(agent, env, episodes=300, history=True, seed=0)
symptoms = {"symptoms=PC overheating", "symptoms=visible markings on components"}

pictures = {
    "memory": meps.plot.memory(agent),
    "deliberation": meps.plot.deliberation(agent, agent.explain(symptoms)),
    "h-values": meps.plot.h_values(agent),
    "learning": meps.plot.learning_curve(result, metric="lengths", window=5),
}
out = Path("results/pictures")
out.mkdir(parents=True, exist_ok=True)
for name, ax in pictures.items():
    ax.figure.savefig(out / f"{name}.png", dpi=150)
    plt.close(ax.figure)

meps.export.write_report(agent, out / "report.html", observations=[symptoms], title="Technician")
meps.export.write_hif(agent, out / "strongest.json", top=100)
print(f"Wrote {len(pictures)} pictures, a report and a hypergraph to {out}")
