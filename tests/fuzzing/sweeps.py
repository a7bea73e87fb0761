"""Spoils the files that describe sweeps, and the folders that hold their results."""

import io
import json
import tomllib
from pathlib import Path

import numpy as np

import meps
from fuzzing.spoiling import ODD, spoil_tree, spoilt_bytes
from meps.storage import FormatError
from meps.sweeps import grid, plan, runs

FOLDERS = sorted((Path(__file__).parents[1] / "sweeps").glob("version-*"))
SWEEP = b"""
title = "The first families"
steps = 30
seeds = [3, 4]
[[environments]]
id = "meps/InvasionGame-v0"
values = 2
grid.distractors = [1, 2]
[[environments]]
name = "lake"
id = "FrozenLake-v1"
max_episode_steps = 9
episodes = 2
rank_by = "final_length"
[[agents]]
grid.bodies = [1, 2]
update = "baseline"
baseline_rate = 0.1
beta = 0.5
thought = {space = "scratchpad", slots = 1, max_thoughts = 3}
use_mask = true
[[agents]]
family = "hamiltonian"
io = [[1, 1]]
dt = 1.0
[[agents]]
family = "photonic"
environments = ["meps/InvasionGame-v0"]
loss = 0.1
[[agents]]
family = "experts"
layers = [{clusters = 4, buffer = 20}]
[[agents]]
family = "linear"
batch = 2
thought = {space = "transformer", actions = 2, width = 4}
"""
COSTED_SWEEP = b"""
episodes = 2
seeds = 1
axis = "calls"
[[environments]]
id = "meps/CombinationLock-v0"
[[environments]]
name = "cart"
id = "MountainCarContinuous-v0"
max_episode_steps = 5
axis = "parameters"
[[agents]]
family = "value"
environments = ["cart"]
discount = 0.9
bodies = 2
bins = 3
action_bins = 3
[[agents]]
family = "value"
environments = ["meps/CombinationLock-v0"]
"""
QUANTUM_SWEEP = b"""
episodes = 2
seeds = 1
axis = "shots"
[[environments]]
id = "meps/CombinationLock-v0"
[[agents]]
family = "hybrid"
schedule = "random"
max_iterations = 3
noise = 0.1
[[agents]]
family = "reflecting"
max_iterations = 2
noise = 0.1
max_tries = 5
[[agents]]
family = "variational"
bodies = 1
dephasing = 0.5
dt = 1.0
measurements = 2
train_phases = true
learning_rate = 0.1
batch = 1
gradient_shots = 10
directions = 2
[[agents]]
family = "hamiltonian"
scheme = "staged"
coherence = 0.5
measurements = 2
[[agents]]
family = "photonic"
glow_damping = 0.5
entropy_weight = 0.1
readout = "unheralded"
batch = 1
"""
SWEEPS = [SWEEP, COSTED_SWEEP, QUANTUM_SWEEP]


def sweep_file(random, folder):
    """Does in this process what the driver and its workers do."""
    text = random.choice(SWEEPS)
    if random.random() < 0.5:
        (source := folder / "sweep.toml").write_bytes(spoilt_bytes(random, text))
    else:
        spoil_tree(random, source := tomllib.loads(text.decode()))
    try:
        manifest, payload = plan.plan(grid.read(source))
    except ValueError:
        return False
    for env, agent, _ in manifest.settings:
        task = manifest.environments[env]
        if task.count <= 100:
            (outcome,) = runs.work(payload, [(env, agent, manifest.seeds[0])])
            assert task.rank_by in outcome.get("scores", ()), outcome
    return True


def sweep_folder(random, folder):
    stored = random.choice(FOLDERS)
    files = {name: (stored / name).read_bytes() for name in ("sweep.json", "runs.jsonl")}
    name = random.choice(list(files))
    if random.random() < 0.5:
        files[name] = spoilt_bytes(random, files[name])
    else:
        lines = [json.loads(line) for line in files[name].splitlines()]
        line = random.choice(lines)
        part = line[random.choice(list(line))]
        part = part if isinstance(part, dict | list) and part and random.random() < 0.7 else line
        spoil_tree(random, part, [*ODD, np.nan, np.inf, 1e308, "\ud800", "$\\x$"])
        files[name] = "\n".join(map(json.dumps, lines)).encode()
    for name, content in files.items():
        (folder / name).write_bytes(content)
    try:
        result = meps.sweeps.load(folder)
    except FormatError:
        return False
    assert len(result.results) >= len(result.failures)
    assert str(result).encode()
    assert (result.curves["n"] >= 0).all()
    assert not (result.curves[["cost.episodes", "cost.parameters"]] < 0).any(axis=None)
    if random.random() < 0.03:
        result.figure().savefig(io.BytesIO(), dpi=20)
    return True
