"""Accuracy on tables beside a decision tree's, and the growth of cost with the rows.

Arguments are further CSV files, with the classes in the last column.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.tree import DecisionTreeClassifier

import meps

SEEDS = range(3)
BUNDLED = {
    "iris": datasets.load_iris,
    "wine": datasets.load_wine,
    "breast cancer": datasets.load_breast_cancer,
    "digits": datasets.load_digits,
}


def command(*arguments: object, output: Path) -> tuple[float, float]:
    """Run meps, and return its seconds and its peak megabytes."""
    started = time.perf_counter()
    with output.open("w") as file:
        line = [sys.executable, "-m", "meps", *map(str, arguments)]
        # A child of this process would count this one's memory as its own first peak.
        timed = [sys.executable, "-S", "-c", PEAK, *line]
        done = subprocess.run(timed, stdout=file, stderr=subprocess.PIPE, text=True, check=True)
    return time.perf_counter() - started, int(done.stderr.split()[-1]) / 1024


PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
"""


def tree_accuracy(frame: pd.DataFrame, seed: int) -> float:
    """On the same split, from the true labels, with numbers unbinned and words one-hot."""
    with warnings.catch_warnings(action="ignore", category=meps.tables.TableWarning):
        held = frame.index.isin(meps.tables.Table(frame, holdout=0.25, seed=seed).holdout_positions)
    x, y = pd.get_dummies(frame.iloc[:, :-1]), frame.iloc[:, -1]
    return DecisionTreeClassifier(random_state=seed).fit(x[~held], y[~held]).score(x[held], y[held])


def accuracy(path: Path, folder: Path) -> None:
    frame, runs = pd.read_csv(path, keep_default_na=False, na_values=[""]), []
    for seed in SEEDS:
        options = ("--seed", seed, "--json", "--out", folder / "agent.meps")
        seconds, _ = command("train", path, *options, output=folder / "figures.json")
        ours = json.loads((folder / "figures.json").read_text())
        tree = tree_accuracy(frame, seed)
        runs.append((ours["holdout_accuracy"], tree, ours["majority_accuracy"], seconds))
    ours, tree, majority, _ = np.mean(runs, axis=0)
    print(
        f"{path.stem:14} meps {ours:.3f}  tree {tree:.3f}  majority {majority:.3f}  "
        f"slowest run {max(run[-1] for run in runs):.1f} s"
    )


def write_large(path: Path, rows: int) -> None:
    """An identifier, eight columns of words, two of numbers that hardly repeat, and 3 classes."""
    random = np.random.default_rng(0)
    words = {f"sign{i}": random.choice(["none", "mild", "severe", ""], rows) for i in range(8)}
    numbers = {name: random.normal(50, 15, rows).round(5) for name in ("age", "weight")}
    frame = pd.DataFrame({"case": [f"C{i}" for i in range(rows)], **words, **numbers})
    risky = np.where(frame["age"] > 50, "high", "low")
    frame.assign(risk=np.where(frame["sign0"] == "severe", risky, "none")).to_csv(path, index=False)


def growth(folder: Path) -> None:
    sizes, agent = (100_000, 1_000_000), folder / "agent.meps"
    costs: dict[tuple[str, int], list[tuple[float, float]]] = {}
    for rows in sizes:
        write_large(folder / f"{rows}.csv", rows)
    for rows in sizes * 3:
        table = folder / f"{rows}.csv"
        for line in (("train", table, "--out", agent), ("predict", agent, table)):
            costs.setdefault((line[0], rows), []).append(command(*line, output=Path(os.devnull)))
    for name in ("train", "predict"):
        small, large = ([*map(statistics.median, zip(*costs[name, n], strict=True))] for n in sizes)
        for unit, few, many in zip(("s", "MB"), small, large, strict=True):
            print(
                f"meps {name}: {few:.1f} {unit} at 100,000 rows, {many:.1f} {unit} at a million "
                f"({many / few:.1f} times)"
            )


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for title, load in BUNDLED.items():
            load(as_frame=True).frame.to_csv(folder / f"{title}.csv", index=False)
        for path in [*map(Path, sys.argv[1:]), *(folder / f"{title}.csv" for title in BUNDLED)]:
            accuracy(path, folder)
        growth(folder)


if __name__ == "__main__":
    main()
