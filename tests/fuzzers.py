"""Spoils the files that meps reads. Each must be refused with a clear error, or be fit for use.

The tests run the first seeds, and `python tests/fuzzers.py SECONDS [FIRST SEED]` goes further.
A trial returns whether its file was accepted, and any exception is a finding.
"""

import collections
import contextlib
import functools
import io
import itertools
import json
import logging
import re
import sys
import tempfile
import time
import tomllib
import traceback
import warnings
import zipfile
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd

import meps
from meps.storage import FormatError, container
from meps.sweeps import grid, plan, runs

TESTS = Path(__file__).parent
SAVED = sorted((TESTS / "storage/version-1").glob("*.meps"))
PLANTS = b"".join((TESTS.parent / "examples/houseplants.csv").read_bytes().splitlines(True)[:40])
SWEEP = b"""
title = "All families"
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
ODD = [None, -1, 0, 2**70, 0.5, "x", [], [[1]], {}, True]
ODD_TEXT = [
    *(bytes([byte]) for byte in b"\"',;\t\n\r\0 .e=-[]{}<>&$\\\xff"),
    *b"1e999 nan inf -0 1e-320 99999999999999999999 true 1979-05-27 [] {} '' 1.5 -1".split(),
    *(b"", "\u202e\u00e9\ufeff".encode()),
]


def places(tree):
    for key in tree if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from places(tree[key])


def spoilt_array(random, value):
    value = value.copy()
    huge = -1e30 if value.dtype == np.float32 else -1e300
    odd = [np.nan, np.inf, huge, -1] if value.dtype.kind == "f" else [0, 1, 7]
    odd += [np.iinfo(value.dtype).max] if value.dtype.kind in "iu" else []
    value.flat[random.randrange(value.size)] = random.choice([*odd, random.choice(value.flat)])
    return random.choice([value, value, value, value[1:], value.astype(bool), value[None]])


def spoil_tree(random, root, odd=ODD):
    tree, key = random.choice(list(places(root)))
    value = tree[key]
    if isinstance(value, np.ndarray) and value.size and value.ndim and random.random() < 0.9:
        tree[key] = spoilt_array(random, value)
    elif type(value) is int and random.random() < 0.5:
        tree[key] += random.choice([-2, -1, 1, 2])
    elif random.random() < 0.1:
        del tree[key]
    else:
        tree[key] = random.choice(odd)


def spoilt_bytes(random, data):
    tokens = re.findall(rb"[\w.]+|\W", data)
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(tokens))
        tokens[at] = random.choice(random.choice([ODD_TEXT, ODD_TEXT, tokens]))
    return b"".join(tokens[: at + 1] if random.random() < 0.05 else tokens)


def saved_agent(random, folder, path=None):
    """The checksum is right, so the content meets the loader's own checks."""
    kind, state = container.read(path or random.choice(SAVED))
    part = state[random.choice(list(state))]
    spoil_tree(random, part if isinstance(part, dict) and part else state, [*ODD, np.ones(2)])
    meps.storage.write(folder / "a.meps", kind, state)
    try:
        agent = meps.load(folder / "a.meps")
    except FormatError:
        return False
    if kind == "hierarchy":
        agent.run(np.random.default_rng(0).random((30, *agent.shape)))
        assert np.isfinite(agent.predict()).all()
        return True
    if kind == "hybrid":
        # While it learns, it rightly refuses all that its own task would not show or pay.
        agent.learning = True
        with contextlib.suppress(meps.WalkError):
            agent.learn_until(0.3)
        agent.learning = False
    agent.learn(1.0)
    if agent.env_spaces:
        space = agent.env_spaces[0]
        space.seed(0)
        with contextlib.suppress(meps.WalkError):
            for _ in range(5):
                agent.act(shown := space.sample())
                agent.learn(1.0)
                agent.end_episode(truncated=True)
            if kind != "meps":
                assert np.isclose(sum(agent.action_probabilities(shown).values()), 1)
    if kind == "linear":
        assert np.isfinite(agent.weights).all()
    if kind == "meps":
        if agent.history:
            agent.record_leaf()
        for each in (agent, *(agent.history or ())):
            assert all(np.isfinite(rule.h) for rule in each.rules(top=5))
    agent.save(folder / "b.meps")
    meps.load(folder / "b.meps")
    return True


@functools.cache
def workbook_parts():
    stream = io.BytesIO()
    pd.read_csv(io.BytesIO(PLANTS)).to_excel(stream, index=False)
    with zipfile.ZipFile(stream) as book:
        return {name: book.read(name) for name in book.namelist() if "Props" not in name}


def learned_from(path):
    try:
        agent = meps.tables.fit(path, progress=False).agent
    except ValueError as error:
        if path.name not in str(error) and "column" not in str(error):
            raise
        return False
    agent.save(path.with_suffix(".meps"))
    predicted = meps.tables.predict(meps.load(path.with_suffix(".meps")), path)
    assert predicted.iloc[:, -1].dropna().between(0, 1).all()
    return True


def text_table(random, folder):
    clean = PLANTS.replace(b",", random.choice([b",", b";", b"\t"]))
    # Short tables have more of their damage in the header.
    clean = b"".join(clean.splitlines(True)[: random.choice([4, 12, 40])])
    (folder / "cases.csv").write_bytes(spoilt_bytes(random, clean))
    return learned_from(folder / "cases.csv")


def workbook(random, folder):
    parts = dict(workbook_parts())
    name = random.choice([*parts, *5 * ["xl/worksheets/sheet1.xml"]])
    if values := list(re.finditer(rb'(?<==")[^"]*|(?<=>)[^<]+', parts[name])):
        start, end = random.choice(values[: random.choice([30, None])]).span()
        odd = random.choice([*ODD_TEXT, random.choice(values)[0], b"b", b"d", b"e", b"XFD99"])
        parts[name] = parts[name][:start] + odd + parts[name][end:]
    with zipfile.ZipFile(path := folder / "cases.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        for each in parts.items():
            book.writestr(zipfile.ZipInfo(each[0]), each[1], zipfile.ZIP_DEFLATED)
    if random.random() < 0.2:
        path.write_bytes(spoilt_bytes(random, path.read_bytes()))
    return learned_from(path)


def sweep_file(random, folder):
    """Does in this process what the driver and its workers do."""
    if random.random() < 0.5:
        (source := folder / "sweep.toml").write_bytes(spoilt_bytes(random, SWEEP))
    else:
        spoil_tree(random, source := tomllib.loads(SWEEP.decode()))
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
    files = {
        name: (TESTS / "sweeps/version-1" / name).read_bytes()
        for name in ("sweep.json", "runs.jsonl")
    }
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
    if random.random() < 0.03:
        result.figure().savefig(io.BytesIO(), dpi=20)
    return True


FUZZERS = [saved_agent, text_table, workbook, sweep_file, sweep_folder]


def trial(fuzzer, seed, folder, *arguments):
    with warnings.catch_warnings(action="ignore"):
        return fuzzer(Random(seed), folder, *arguments)


def main(seconds, first=0):
    logging.disable()
    seeds = {fuzzer: itertools.count(first) for fuzzer in FUZZERS}
    spent, counts, findings = dict.fromkeys(FUZZERS, 0.0), collections.Counter(), set()
    while sum(spent.values()) < seconds:
        fuzzer, start = min(spent, key=spent.get), time.monotonic()
        seed = next(seeds[fuzzer])
        # A sanitizer ends the process, and this line then names the trial.
        print(f"{fuzzer.__name__} {seed}".ljust(30), end="\r", file=sys.stderr, flush=True)
        with tempfile.TemporaryDirectory() as folder:
            try:
                verdict = "accepted" if trial(fuzzer, seed, Path(folder)) else "refused"
            except Exception as error:
                verdict, place = "FAILED", traceback.extract_tb(error.__traceback__)[-1][:2]
                if place not in findings:
                    print(f"{fuzzer.__name__}, seed {seed}:\n{traceback.format_exc(-4)}")
                findings.add(place)
        counts[fuzzer.__name__, verdict] += 1
        spent[fuzzer] += time.monotonic() - start
    for (name, verdict), count in sorted(counts.items()):
        print(f"{name:14}{count:8,} {verdict}")
    return bool(findings)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
