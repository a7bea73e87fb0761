import csv
import functools
import json

import matplotlib.image
import numpy as np
import pytest

import meps
from meps.experiments import active_experts
from meps_quantum.experiments import invasion, maintenance, search, xor


@pytest.fixture
def run(meps_command):
    return functools.partial(meps_command, "reproduce")


def curves(folder):
    with (folder / "curves.csv").open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def _shorter_runs(monkeypatch):
    """Every variant still runs, but the slowest stop early. Other checks run those in full."""
    steps, grid = range(1000, 2001, 1000), active_experts.GRID_WORLD.variants
    monkeypatch.setattr(active_experts, "_GRID_STEPS", steps)
    for name, whole in grid.items():
        monkeypatch.setitem(grid, name, functools.partial(whole.func, whole.args[0], steps))
    monkeypatch.setattr(maintenance, "EPISODES", 2)
    monkeypatch.setattr(search, "DIALS", range(2, 4))
    monkeypatch.setattr(xor, "ROUNDS", 800)
    for name, (make, _) in invasion.VARIANTS.items():
        shorter = functools.partial(invasion._play, make, 400)
        monkeypatch.setitem(invasion.INVASION.variants, name, shorter)


@pytest.mark.usefixtures("_shorter_runs")
def test_with_no_name_it_reproduces_everything(run, tmp_path):
    status, out, err = run("--agents", "1", "--threads", "1")
    assert (status, err) == (0, "")
    assert "0.6440 ± 0.0050" in out
    for name, experiment in meps.experiments.find().items():
        variants = {row["variant"] for row in curves(tmp_path / "results" / name)}
        assert variants == experiment.variants.keys()
    for name, variant, metrics, xs, agents in [
        ("invasion", "2-body", ["reward"], range(100, 10_001, 100), 10),
        ("deceptive", "1-body-baseline", ["reward"], range(100, 10_001, 100), 10),
        ("maintenance", "cutoff-2", ["hypothesis", "plausibility", "steps"], range(1, 301), 50),
        ("gridworld", "softmax", ["steps"], range(1, 101), 1000),
        ("quantum-invasion", "restart", ["accuracy"], [200, 400], 4),
        ("quantum-invasion", "photonic-distinguishable", ["accuracy"], [200, 400], 4),
        ("quantum-search", "hybrid", ["episodes"], [16, 64], 200),
        ("quantum-xor", "phases", ["accuracy"], [400, 800], 8),
        ("quantum-maintenance", "coherent", ["steps"], [1, 2], 10),
        ("experts-gridworld", "one-expert", ["reward"], [1000, 2000], 6),
        ("experts-gridworld", "two-experts", ["reward"], [1000, 2000], 6),
        ("experts-meps", "2-body", ["accuracy"], range(200, 8001, 200), 6),
        ("thought-xor", "theta-star", ["accuracy", "thought-share"], range(200, 10_001, 200), 5),
        ("thought-frozenlake", "8", ["return", "thought-share"], range(10, 1001, 10), 5),
        ("thought-invasion", "2-body", ["accuracy", "thought-share"], range(200, 10_001, 200), 5),
    ]:
        folder = tmp_path / "results" / name
        rows = [row for row in curves(folder) if row["variant"] == variant]
        assert list(rows[0]) == ["variant", "metric", "x", "mean", "std", "n"]
        expected = [(metric, x, 1) for metric in metrics for x in xs]
        assert [(row["metric"], int(row["x"]), int(row["n"])) for row in rows] == expected
        assert matplotlib.image.imread(folder / "figure.png").std() > 0.05
        assert json.loads((folder / "summary.json").read_text())["variants"][variant]["agents"] == 1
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
