"""The commands, on Experts."""

import json

import matplotlib.image
import pytest

import meps
from meps.experts import ExpertAgent, Hierarchy, Layer


@pytest.mark.parametrize("command", ["explain", "predict", "rules", "report", "export"])
def test_commands_on_clips_say_what_the_file_holds(command, meps_command):
    Hierarchy(2, Layer()).save("h.meps")
    ExpertAgent.for_env(meps.envs.TeleportGrid(), Layer()).save("a.meps")
    for name, held in [("h.meps", "a Hierarchy"), ("a.meps", "an ExpertAgent")]:
        status, out, errors = meps_command(command, name, *["t.csv"] * (command == "predict"))
        assert (status, out, errors.count("\n")) == (1, "", 1)
        assert f"'{name}' holds {held}, which has no " in errors


def test_an_experiment_leaves_its_drawings_medians_and_first_member(meps_command, tmp_path):
    options = ("--variant", "dim", "--agents", "1", "--history")
    assert meps_command("reproduce", "experts-pong", *options)[0] == 0
    folder = tmp_path / "results/experts-pong"
    for name in ("dim-ball.png", "dim-paddle.png"):
        assert matplotlib.image.imread(folder / name).std() > 0.05
    figure = json.loads((folder / "summary.json").read_text())["variants"]["dim"]["figures"]
    assert figure["ball decoded"]["median"] == figure["ball decoded"]["mean"] > 0.5
    assert meps.load(folder / "dim.meps").shapes == ((2,),)
