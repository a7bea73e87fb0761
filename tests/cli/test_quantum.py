"""The commands, on saved quantum agents."""

import csv
import json

import pytest

import meps
import meps_quantum as mq
from quantum_twins import game

PERCEPT = ("obs0=0", "obs1=1", "obs2=1")


@pytest.fixture
def agents(tmp_path):
    made = {
        "h.meps": mq.HamiltonianAgent.for_env(game(2), io=[(2, 1)], seed=0),
        "p.meps": mq.PhotonicAgent.for_env(game(2), seed=0),
        "v.meps": mq.VariationalAgent.for_env(game(2), measurements=4, seed=0),
        "r.meps": mq.ReflectingAgent.for_env(game(2), max_iterations=None, seed=0),
    }
    for name, agent in made.items():
        meps.train(agent, game(2), steps=200, seed=0)
        agent.save(tmp_path / name)
    return made


def test_explain(agents, meps_command):
    for name, agent in agents.items():
        explanation = agent.explain((0, 1, 1))
        assert meps_command("explain", name, *PERCEPT) == (0, f"{explanation}\n", "")
        printed = meps_command("explain", name, *PERCEPT, "--json")[1]
        assert json.loads(printed) == explanation.to_dict()


def test_h_values_are_shown_where_there_are_any(agents, meps_command, tmp_path):
    assert meps_command("rules", "h.meps") == (0, f"{agents['h.meps'].rules()}\n", "")
    assert meps_command("export", "h.meps")[0] == 0
    assert meps_command("report", "h.meps")[0] == 0
    assert "h.meps: the classical walk" in (tmp_path / "h.html").read_text(encoding="utf-8")
    for command in ("rules", "export", "report"):
        message = "meps: 'p.meps' holds a PhotonicAgent, which has no h-values\n"
        assert meps_command(command, "p.meps") == (1, "", message)


@pytest.mark.parametrize("family", [mq.HamiltonianAgent, mq.PhotonicAgent])
def test_predictions_are_the_quantum_agent_s_own(family, meps_command, tmp_path):
    (tmp_path / "t.csv").write_text("a,b,same\n" + "x,x,yes\nx,y,no\ny,x,no\ny,y,yes\n" * 5)
    table = meps.tables.Table(tmp_path / "t.csv")
    options = {"io": [(2, 1)], "dt": 3} if family is mq.HamiltonianAgent else {}
    agent = family.for_env(table, seed=0, **options)
    meps.train(agent, table, steps=30, seed=0)
    agent.save(tmp_path / "a.meps")
    status, out, _ = meps_command("predict", "a.meps", "t.csv")
    assert status == 0
    for row in csv.DictReader(out.splitlines()):
        explanation = agent.explain({"a": row["a"], "b": row["b"]})
        assert {f"same={row['prediction']}"} == explanation.action
        assert float(row["probability"]) == pytest.approx(explanation.probability, abs=1e-4)


def test_a_reproduced_history_is_that_of_the_first_agent(meps_command, tmp_path):
    variants = ("--variant", "forward", "--variant", "photonic")
    assert (
        meps_command("reproduce", "quantum-invasion", *variants, "--agents=1", "--history")[0] == 0
    )
    folder = tmp_path / "results/quantum-invasion"
    with (folder / "curves.csv").open(newline="") as file:
        curve = [float(row["mean"]) for row in csv.DictReader(file) if row["variant"] == "forward"]
    rewards = meps.load(folder / "forward.meps").history.rewards[1:]
    assert (rewards.reshape(20, 5).mean(axis=1) + 10) / 11 == pytest.approx(curve)
    assert meps.load(folder / "photonic.meps").action_probabilities((3, 4, 7))[1] > 0.98
