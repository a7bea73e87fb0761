import csv
import functools
import json
import subprocess
import sys

import matplotlib.image
import numpy as np
import pytest

import meps


@pytest.fixture
def run(meps_command):
    return functools.partial(meps_command, "reproduce")


def curves(folder):
    with (folder / "curves.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def test_with_no_name_it_reproduces_everything(tmp_path):
    command = [sys.executable, "-m", "meps", "reproduce", "--agents", "2"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", check=True)
    assert done.stderr == ""
    assert "0.6440 ± 0.0050" in done.stdout
    for name, variant, metrics, xs, agents in [
        ("invasion", "2-body", ["reward"], range(100, 10_001, 100), 10),
        ("deceptive", "1-body-baseline", ["reward"], range(100, 10_001, 100), 10),
        ("maintenance", "cutoff-2", ["hypothesis", "plausibility", "steps"], range(1, 301), 50),
        ("gridworld", "softmax", ["steps"], range(1, 101), 1000),
        ("quantum-invasion", "restart", ["accuracy"], range(200, 3001, 200), 4),
        ("quantum-invasion", "photonic-distinguishable", ["accuracy"], range(200, 16_001, 200), 4),
        ("experts-gridworld", "one-expert", ["reward"], range(1000, 40_001, 1000), 6),
        ("experts-gridworld", "two-experts", ["reward"], range(1000, 40_001, 1000), 6),
        ("experts-meps", "2-body", ["accuracy"], range(200, 8001, 200), 6),
        ("thought-xor", "theta-star", ["accuracy", "thought-share"], range(200, 10_001, 200), 5),
        ("thought-frozenlake", "8", ["return", "thought-share"], range(10, 1001, 10), 5),
        ("thought-invasion", "2-body", ["accuracy", "thought-share"], range(200, 10_001, 200), 5),
    ]:
        folder = tmp_path / "results" / name
        rows = [row for row in curves(folder) if row["variant"] == variant]
        assert list(rows[0]) == ["variant", "metric", "x", "mean", "std", "n"]
        expected = [(metric, x, 2) for metric in metrics for x in xs]
        assert [(row["metric"], int(row["x"]), int(row["n"])) for row in rows] == expected
        assert matplotlib.image.imread(folder / "figure.png").std() > 0.05
        assert json.loads((folder / "summary.json").read_text())["variants"][variant]["agents"] == 2
        assert meps.experiments.find(name)[name].size == agents


def test_an_experiment_has_its_own_number_of_agents(run, tmp_path):
    assert run("invasion")[0] == 0
    assert {row["n"] for row in curves(tmp_path / "results/invasion")} == {"10"}


def test_the_summary_agrees_with_the_curves(run, tmp_path):
    assert run("invasion", "--variant", "2-body", "--agents", "4", "--out", "a/b")[0] == 0
    folder = tmp_path / "a/b/invasion"
    ((variant, summary),) = json.loads((folder / "summary.json").read_text())["variants"].items()
    assert (variant, summary["num_parameters"]) == ("2-body", 600)
    mean = sum(float(row["mean"]) for row in curves(folder)) / 100
    assert summary["figures"]["reward, all rounds"]["mean"] == pytest.approx(mean)


def test_an_interval_is_student_s(run, tmp_path):
    assert "95% interval" in run("thought-frozenlake", "--variant", "1")[1]
    summary = json.loads((tmp_path / "results/thought-frozenlake/summary.json").read_text())
    for figure in summary["variants"]["1"]["figures"].values():
        margins = np.array([-2.776, 2.776]) * figure["standard_error"]
        assert figure["interval"] == pytest.approx(figure["mean"] + margins, abs=1e-4)


def test_only_the_seed_decides_a_variant_s_curve(run, tmp_path):
    def three_body(*options):
        run("invasion", *options)
        return [row for row in curves(tmp_path / "results/invasion") if row["variant"] == "3-body"]

    alone = three_body("--variant", "3-body", "--threads", "1")
    assert alone == three_body("--threads", "2") != three_body("--seed", "1")


def test_a_saved_history_is_that_of_the_first_agent(run, tmp_path):
    names = ("invasion", "deceptive", "maintenance", "gridworld", "plain-invasion")
    assert run(*names, "--agents", "1", "--history")[0] == 0
    assert len(list(tmp_path.glob("results/*/*.meps"))) == 14
    for name, variant, metric, kept, per_leaf in [
        ("invasion", "2-body", "reward", "rewards", 1),
        ("maintenance", "cutoff-2", "steps", "lengths", 3),
        ("gridworld", "softmax", "steps", "lengths", 1),
        ("plain-invasion", "forgetting-0.1", "reward", "rewards", 2),
    ]:
        folder = tmp_path / "results" / name
        rows = (
            row for row in curves(folder) if (row["variant"], row["metric"]) == (variant, metric)
        )
        curve = np.reshape([float(row["mean"]) for row in rows], (100, per_leaf)).mean(axis=1)
        history = meps.load(folder / f"{variant}.meps").history
        assert getattr(history, kept)[1:] == pytest.approx(curve)


def test_one_agent_has_no_spread(run, tmp_path):
    assert run("maintenance", "--agents", "1")[0] == 0
    assert {row["std"] for row in curves(tmp_path / "results/maintenance")} == {"0.0"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("invasion invason", "Did you mean 'invasion'?"),
        ("invasion --variant 2body", "Did you mean '2-body'?"),
        ("--agents 0", "--agents"),
        ("--agents many", "--agents"),
        ("--agents 1000000000", "agents"),
        ("--threads 0", "--threads"),
        (f"--seed {2**64}", "seed"),
        ("--agnets 5", "--agents"),
        ("--out taken", "taken"),
    ],
)
def test_a_mistake_ends_in_one_line(run, tmp_path, arguments, message):
    (tmp_path / "taken").touch()
    status, out, err = run(*arguments.split())
    assert status != 0
    assert out == ""
    assert message in err
    assert err.count("\n") == 1
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["taken"]
