from pathlib import Path

import pandas as pd

EXAMPLE = Path(__file__).parents[2] / "examples" / "cutoff_sweep.toml"
GAME = 'steps = 10\nseeds = 2\n[[environments]]\nid = "meps/InvasionGame-v0"\n[[agents]]\n'


def test_the_example_finds_that_two_bodies_learn_fastest(meps_command):
    status, output, errors = meps_command("sweep", EXAMPLE)
    assert (status, errors) == (0, "")
    assert output.startswith("Which many-body cutoff")
    folder = Path("results/cutoff_sweep")
    assert len(pd.read_csv(folder / "results.csv")) == 16 * 10
    assert (folder / "figure.png").read_bytes().startswith(b"\x89PNG")
    for _, rows in pd.read_csv(folder / "summary.csv").groupby("env.distractors"):
        assert rows["agent.bodies"].iloc[0] == 2
        assert rows["low"].iloc[0] > rows["high"].iloc[1:].max()
    assert meps_command("sweep", EXAMPLE)[1].endswith("160 runs, 160 from before.\n")


def test_a_mistake_is_one_line(meps_command):
    Path("s.toml").write_text(GAME + "bodys = 2")
    assert meps_command("sweep", "s.toml") == (
        1,
        "",
        "meps: agent 1 (meps): the agent has no option 'bodys'. Did you mean 'bodies'?\n",
    )
    assert meps_command("sweep", "no.toml")[2] == "meps: 'no.toml': No such file or directory\n"
    Path("s.toml").write_text(GAME)
    assert "is a file; give a folder" in meps_command("sweep", "s.toml", "--out", "s.toml")[2]


def test_failed_runs_are_told_and_set_the_status(meps_command):
    doomed = 'make = "sweep_tasks:Watched"\nfolder = "."\nseed = 1\nfate = "raise"'
    Path("s.toml").write_text(GAME.replace('id = "meps/InvasionGame-v0"', doomed))
    status, output, errors = meps_command("sweep", "s.toml", "--out", "out", "--workers", 1)
    assert (status, "1 of 2" in output) == (1, True)
    first, last = errors.splitlines()
    assert first.endswith("Watched with seed 1 failed: ZeroDivisionError: no \\x1b[31mluck")
    assert last.startswith("meps: 1 of 2 runs failed")


def test_a_key_of_the_file_is_not_respelt_as_an_option(meps_command):
    Path("s.toml").write_text(GAME + "bodies = 2\nbeta = -1e200\nname = 'with bodies=2 at most'")
    assert "with bodies=2 at most" in meps_command("sweep", "s.toml")[2]
