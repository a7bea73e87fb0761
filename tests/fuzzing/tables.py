"""Spoils the tables that `meps train` and `meps watch` read."""

import csv
import functools
import io
import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

import meps
from fuzzing.spoiling import ODD_TEXT, spoilt_bytes
from fuzzing.verdicts import answered, command, strict_json
from meps._cli.series_table import read_table
from meps.tables.sheets import Format

EXAMPLES = Path(__file__).parents[2] / "examples"
PLANTS = b"".join((EXAMPLES / "houseplants.csv").read_bytes().splitlines(True)[:40])
TIMES = pd.date_range("2024-01-01", periods=160, freq="h", name="time")
SERIES = pd.DataFrame({"flow": np.arange(160) % 7 + 0.5, "load": np.arange(160) % 5}, TIMES)


@functools.cache
def workbook_parts(of_series):
    stream = io.BytesIO()
    table = SERIES[:12].reset_index() if of_series else pd.read_csv(io.BytesIO(PLANTS))
    table.to_excel(stream, index=False)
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


def spoilt_workbook(random, folder, *, of_series=False):
    parts = dict(workbook_parts(of_series))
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
    return path


def workbook(random, folder):
    return learned_from(spoilt_workbook(random, folder))


def watched(path):
    """The whole command, which is slow since it draws."""
    out = path.with_name("alarms.csv")
    printed = command("watch", path, "--json", "--out", out, "--picture", out.with_suffix(".svg"))
    if printed:
        with out.open(encoding="utf-8", newline="") as file:
            assert len(list(csv.reader(file))) == 1 + len(strict_json(printed)["alarms"])
    return printed is not None


def series_table(random, folder):
    is_whole = random.random() < 0.02
    if not is_whole and random.random() < 0.2:
        path = spoilt_workbook(random, folder, of_series=True)
    else:
        table = SERIES[: None if is_whole else random.choice([1, 3, 12])]
        table = random.choice([table, table.reset_index(drop=True), table["flow"]])
        separator, decimal = random.choice([",.", ";,", "\t."])
        clean = table.to_csv(sep=separator, decimal=decimal, index=random.random() < 0.7)
        (path := folder / "series.csv").write_bytes(spoilt_bytes(random, clean.encode()))
    if is_whole:
        return watched(path)
    options = {"columns": [], "time": [], "missing": []}
    options |= random.choice(
        [{}, {}, {"columns": ["flow"]}, {"time": ["time"]}, {"missing": ["-1"]}]
    )
    if (series := answered(read_table, path, Format(), **options)) is None:
        return False
    assert (np.diff(series.rows) > 0).all()
    assert len(series.times) in (0, len(series.rows))
    for values in series.channels.values():
        assert len(values) == len(series.rows)
        assert not np.isinf(values).any()
    meps.experts.Monitor().run(series.channels)
    return True
