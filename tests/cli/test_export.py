"""`meps report` and `meps export`, and the histories that `meps train` saves for them."""

import json
import re
from pathlib import Path

import pytest

import meps

PLANTS = Path(__file__).parents[2] / "examples" / "houseplants.csv"
GAME = ["train", "meps/InvasionGame-v0", "--steps", 1000, "--out", "a.meps"]


def test_training_saves_a_history_if_asked(meps_command):
    table = ["train", PLANTS, "--rules", 4, "--out", "a.meps"]
    for command, counts in ((GAME, [0, 101, 5]), (table, [0, 6, 2])):
        rules = []
        for options, leaves in zip(
            [[], ["--history"], ["--record-every", 300]], counts, strict=True
        ):
            assert meps_command(*command, *options)[0] == 0
            agent = meps.load("a.meps")
            assert len(agent.history or ()) == leaves
            rules.append(agent.rules(top=None))
        assert rules[0] == rules[1] == rules[2]


def test_a_report_on_rows_and_cases(meps_command):
    meps_command("train", PLANTS, "--out", "a.meps")
    case = "soil=wet 'pot=clay'"
    status, out, err = meps_command("report", "a.meps", "--table", PLANTS, "--observation", case)
    assert (status, err) == (0, "")
    assert out.startswith("Wrote a.html.")
    assert "--history" in Path("a.html").read_text("utf-8")
    labels = re.findall(
        r'"label":"([^"]*) \\u2192 diagnosis=([^"]*) \(', Path("a.html").read_text("utf-8")
    )
    assert labels[0] == (case, "overwatered")
    predicted = meps.tables.predict(meps.load("a.meps"), PLANTS)["prediction"].tolist()
    assert (len(labels), labels[1][0], labels[-1][0]) == (25, "Row 2", "Row 161")
    assert all(predicted[int(row[4:]) - 2] == chosen for row, chosen in labels[1:])
    assert meps_command("report", "a.meps")[1].startswith("Wrote a-2.html.")


def test_exporting_a_leaf(meps_command):
    meps_command(*GAME, "--history")
    assert meps_command("export", "a.meps", "--step", 500, "--top", 3) == (0, "Wrote a.json.\n", "")
    weights = [edge["weight"] for edge in json.loads(Path("a.json").read_text())["edges"]]
    assert weights == [rule.h for rule in meps.load("a.meps").history.at(500).rules(top=3)]
    assert "take the one at 500 or 510" in meps_command("export", "a.meps", "--step", 505)[2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("report a.meps --out a.meps", "would overwrite"),
        ("export a.meps --out notes.csv", "would overwrite"),
        ("report a.meps --out no/a.html", "does not exist"),
        ("report notes.csv", "not a saved meps agent"),
        ("report a.meps --table notes.csv", "not trained on a table"),
        ("report a.meps --sheet one", "give --table too"),
        ("report a.meps --observation obs0=33", "Did you mean"),
        ("report a.meps --observation obs0='3", "as a shell would"),
        ("export a.meps --step 0", "--history"),
        ("train meps/InvasionGame-v0 --steps 9999999 --record-every 1", "larger --record-every"),
    ],
)
def test_a_mistake_ends_in_one_line_and_changes_no_file(meps_command, arguments, message):
    meps_command(*GAME)
    Path("notes.csv").write_text("a,b\n1,2\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, out, err = meps_command(*arguments.split())
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert message in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
