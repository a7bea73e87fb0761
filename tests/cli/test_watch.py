"""`meps watch`."""

import csv
import json
from pathlib import Path

import matplotlib.image
import pytest

VALUES = [str(10.5 + step % 4) for step in range(300)]
VALUES[150], VALUES[250] = "", "19.5"


def write(header, line, values=VALUES, name="log.csv"):
    Path(name).write_text("\n".join([header, *(line.format(*each) for each in enumerate(values))]))


@pytest.fixture
def no_drawing(monkeypatch):
    monkeypatch.setattr("meps._cli.watch._draw", lambda *_: None)


def test_it_writes_the_alarms_and_the_drawing_and_replaces_only_its_own(meps_command):
    write("when,=load\x1b,site", "=A{0},{1},north")
    status, out, errors = meps_command("watch", "log.csv")
    assert (status, "\x1b" in out) == (0, False)
    assert "1 alarm in 300 steps" in out
    assert "not watching 'site'" in errors
    (alarm,) = csv.DictReader(Path("log-alarms.csv").read_text().splitlines())
    assert (alarm["row"], alarm["time"], alarm["channel"][:6]) == ("252", "'=A250", "'=load")
    assert alarm["explanation"].startswith("After about 10.5 and 11.5, expected a value of 12.5")
    assert matplotlib.image.imread("log-alarms.png").std() > 0.05

    own = ("--out", "log-alarms.csv", "--picture", "log-alarms.png")
    assert meps_command("watch", "log.csv", *own)[0] == 0
    Path("photo.png").write_text("mine")
    for option, name in [("--out", "log.csv"), ("--picture", "photo.png")]:
        status, _, errors = meps_command("watch", "log.csv", option, name)
        assert (status, f"{option} would overwrite" in errors) == (1, True)
    assert len(list(Path().iterdir())) == 4


@pytest.mark.usefixtures("no_drawing")
@pytest.mark.parametrize(
    ("header", "line", "spelling", "options"),
    [
        ("v", "{1}", str, ()),
        ("time,v", "{0},{1}", str, ()),
        (",v", "{0},{1}", str, ()),
        ("t;v", "{0};{1}", lambda value: value.replace(".", ",") or "n/a", ()),
        (
            "tick,v",
            "{0},{1}",
            lambda value: value or "-9999",
            ("--time", "tick", "--missing", "-9999"),
        ),
        ("w,v", "{0},{1}", str, ("--column", "V")),
        ("#,v", "{0},{1}", str, ()),
    ],
)
def test_a_series_reads_alike_however_it_is_written(header, line, spelling, options, meps_command):
    write(header, line, map(spelling, VALUES))
    status, out, errors = meps_command("watch", "log.csv", "--json", *options)
    assert (status, errors) == (0, "")
    found = json.loads(out)
    assert (found["steps"], found["channels"]) == (300, ["v"])
    assert [(each["row"], each["observed"]) for each in found["alarms"]] == [(252, 19.5)]


@pytest.mark.usefixtures("no_drawing")
@pytest.mark.parametrize(
    ("day", "options"), [("01.05.2026", ()), ("Monday", ("--time", "Tag", "--time", "Uhr"))]
)
def test_a_date_and_a_time_of_day_label_a_step_together(day, options, meps_command):
    lines = [f"{day},{n // 60:02}:{n % 60:02},{value}" for n, value in enumerate(VALUES)]
    write("Tag,Uhr,v", "{1}", lines)
    _, out, errors = meps_command("watch", "log.csv", "--json", *options)
    assert ([each["time"] for each in json.loads(out)["alarms"]], errors) == ([f"{day} 04:10"], "")


@pytest.mark.usefixtures("no_drawing")
def test_a_title_is_passed_over(meps_command):
    write("Boiler 2\n\ntime,v", "{0},{1}")
    (alarm,) = json.loads(meps_command("watch", "log.csv", "--json")[1])["alarms"]
    assert (alarm["row"], alarm["time"], alarm["channel"]) == (254, "250", "v")


@pytest.mark.usefixtures("no_drawing")
@pytest.mark.parametrize(
    ("line", "values", "status", "message"),
    [
        ("{0},{1}", ["7"] * 200, 0, "column 'v' is constant"),
        ("{0},{1}", VALUES[:20], 1, "has 20 values"),
        ("x{0},{1}", ["on", "off"] * 99, 1, "no column of numbers"),
        ("{0},{1}", ["on", "off"] * 99, 1, "no column of numbers"),
        ("{0},{1}", [*VALUES, "err"], 1, "'err' in row 302, which is no finite number"),
        ("-{0},{1}", VALUES, 1, "the times run backwards"),
        ("", [], 1, "no rows"),
    ],
)
def test_bad_series_get_a_clear_answer(line, values, status, message, meps_command):
    write("time,v", line, values)
    ended, _, errors = meps_command("watch", "log.csv")
    assert (ended, message in errors) == (status, True), errors
