"""Whatever stops a sweep or one of its runs, the end is that of an undisturbed sweep."""

import concurrent.futures
import functools
import io
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import psutil
import pytest

import meps
import sweep_tasks
from dask_cluster import Cluster
from meps.storage import FormatError
from sweep_tasks import eventually, process_of, started, tables, watched

pytestmark = pytest.mark.slow

STORED = Path(__file__).parent / "version-1"
COSTED = STORED.with_name("version-1-costs")


@pytest.fixture(params=["local", "cluster"])
def where(request, tmp_path_factory):
    if request.param == "local":
        yield {"workers": 2}
        return
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.add_workers(2)
        yield {"scheduler": cluster.address}


def seeds_run(folder, spec, **options):
    (folder / "started").unlink(missing_ok=True)
    result = meps.sweep(spec, out=folder / "out", workers=1, **options)
    return sorted(seed for seed, _ in started(folder)), result


def test_a_worker_is_killed(where, tmp_path):
    spec = watched(tmp_path, seeds=40, seed=20)
    with concurrent.futures.ThreadPoolExecutor() as background:
        running = background.submit(meps.sweep, spec, out=tmp_path / "disturbed", **where)
        try:
            os.kill(process_of(tmp_path, 20), signal.SIGKILL)
        finally:
            (tmp_path / "go").touch()
        assert running.result().failures.empty
    assert [seed for seed, _ in started(tmp_path)].count(20) == 2
    meps.sweep(spec, out=tmp_path / "calm", workers=1)
    assert tables(tmp_path / "disturbed") == tables(tmp_path / "calm")


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT], ids=["killed", "ctrl-c"])
def test_the_driver_is_stopped_and_run_again(stop, where, tmp_path):
    shutil.copy(sweep_tasks.__file__, tmp_path / "own.py")
    (tmp_path / "s.toml").write_text(
        f"seeds = 40\nsteps = 60\n[agents]\nbodies = 2\n"
        f"[environments]\nmake = 'own:Watched'\nfolder = '{tmp_path}'\nseed = 20"
    )
    ((option, value),) = where.items()
    command = [sys.executable, "-m", "meps", "sweep", tmp_path / "s.toml", f"--{option}={value}"]
    out = tmp_path / "disturbed"
    # A shell's background jobs ignore Ctrl-C, and their children would too.
    heed = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        [*command, "--out", out], stderr=subprocess.PIPE, text=True, preexec_fn=heed
    ) as driver:
        try:
            process_of(tmp_path, 20)
            eventually(lambda: len(meps.sweeps.load(out).results))
            with pytest.raises(OSError, match="another sweep is writing"):
                meps.sweep(watched(tmp_path), out=out)
            ours = [psutil.Process(driver.pid), *psutil.Process(driver.pid).children(True)]
            ports = [each for process in ours for each in process.net_connections()]
            assert psutil.CONN_LISTEN not in {each.status for each in ports}
            driver.send_signal(stop)
            told = driver.communicate(timeout=60)[1]
        finally:
            driver.kill()
    eventually(lambda: all(map(is_gone, ours)))
    kept = meps.sweeps.load(out).results["seed"].tolist()
    assert meps.sweeps.load(out).summary["failed"].tolist() == [0]
    assert 0 < len(kept) < 40
    if stop == signal.SIGINT:
        assert (driver.returncode, told.count("\n")) == (130, 1)
        assert "of 40 runs kept; the same command will do the rest" in told

    (tmp_path / "go").touch()
    (tmp_path / "started").unlink()
    again = subprocess.check_output([*command, "--out", out], text=True)
    assert f"40 runs, {len(kept)} from before" in again
    assert {seed for seed, _ in started(tmp_path)} == set(range(40)) - set(kept)
    subprocess.check_output([*command, "--out", tmp_path / "calm"])
    assert tables(out) == tables(tmp_path / "calm")


@pytest.mark.parametrize(
    ("fate", "error"),
    [("raise", "ZeroDivisionError: no"), ("exit", "SystemExit: 3"), ("crash", "WorkerDied")],
)
def test_a_failing_run_is_reported_and_tried_again_next_time(fate, error, tmp_path, caplog):
    spec = watched(tmp_path, seeds=30, seed=5, fate=fate)
    result = meps.sweep(spec, out=tmp_path / "out", workers=2)
    (failure,) = result.failures.to_dict("records")
    assert (failure["seed"], failure["agent.bodies"], failure["env.fate"]) == (5, 2, fate)
    assert failure["error"].startswith(error)
    assert result.summary[["n", "failed"]].to_numpy().tolist() == [[29, 1]]
    assert "29 of 30" in str(result)
    assert f"meps in game with seed 5 failed: {error}" in caplog.text
    assert "\x1b" not in caplog.messages[0]
    assert meps.sweeps.load(tmp_path / "out").results.equals(result.results)
    assert ("meet_fate" in (tmp_path / "out/runs.jsonl").read_text()) == (fate != "crash")

    (tmp_path / "go").touch()
    seeds, mended = seeds_run(tmp_path, spec)
    assert seeds == [5]
    assert mended.failures.empty
    assert meps.sweeps.load(tmp_path / "out").failures.empty


def test_a_sweep_in_which_every_run_fails_still_has_its_files(tmp_path):
    result = meps.sweep(watched(tmp_path, seeds=1, seed=0, fate="raise"), out=tmp_path / "out")
    assert result.summary["rank"].isna().all()
    assert [table.count(b"\n") for table in tables(tmp_path / "out")] == [2, 2, 1]


def test_a_changed_sweep_takes_only_the_runs_that_are_its_own(tmp_path, caplog):
    assert seeds_run(tmp_path, watched(tmp_path, seeds=3))[0] == [0, 1, 2]
    first = tables(tmp_path / "out")
    assert seeds_run(tmp_path, watched(tmp_path, seeds=5))[0] == [3, 4]
    seeds, changed = seeds_run(tmp_path, watched(tmp_path, seeds=3, values=3))
    assert seeds == [0, 1, 2]
    assert "5 runs in" in caplog.text
    assert changed.results.equals(meps.sweep(watched(tmp_path, seeds=3, values=3)).results)
    assert seeds_run(tmp_path, watched(tmp_path, seeds=3))[0] == []
    assert tables(tmp_path / "out") == first


def test_damaged_runs_are_done_again(tmp_path):
    spec, journal = watched(tmp_path), tmp_path / "out/runs.jsonl"
    seeds_run(tmp_path, spec)
    whole, lines = tables(tmp_path / "out"), journal.read_bytes().splitlines()
    lines[1] = b"\0" * 50
    lines[2] = lines[2].replace(b'"final_reward"', b'"other"')
    lines[3] = lines[3].replace(b'"reward":[', b'"reward":[0,')
    lines[4] = b"[]"
    journal.write_bytes(b"\r\n".join(lines)[:-30])
    (tmp_path / "out/sweep.json").write_text("{")
    assert seeds_run(tmp_path, spec)[0] == [1, 2, 3, 4, 7]
    assert tables(tmp_path / "out") == whole
    assert meps.sweeps.load(tmp_path / "out").failures.empty


@pytest.mark.parametrize("name", ["results.csv", "figure.png", "runs.jsonl", "sweep.json"])
def test_another_s_files_are_not_overwritten(name, tmp_path):
    (tmp_path / name).write_text('{"mine": 1}')
    with pytest.raises(FileExistsError, match="not from a sweep"):
        meps.sweep(watched(tmp_path), out=tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ['{"mine": 1}']


@pytest.mark.parametrize("folder", [STORED, COSTED], ids=["plain", "costs"])
def test_a_folder_of_format_1_opens_whole(folder):
    result = meps.sweeps.load(folder)
    for name in ("results", "summary", "curves"):
        stored = pd.read_csv(folder / f"{name}.csv")
        found = pd.read_csv(io.StringIO(getattr(result, name).to_csv()))
        pd.testing.assert_frame_equal(found[list(stored)], stored)


@pytest.mark.parametrize("cost", ["-12", "Infinity"])
def test_a_run_with_an_impossible_cost_is_missing(cost, tmp_path):
    lines = (
        (COSTED / "runs.jsonl").read_text().replace('"parameters":12', f'"parameters":{cost}', 1)
    )
    (tmp_path / "runs.jsonl").write_text(lines)
    (tmp_path / "sweep.json").write_bytes((COSTED / "sweep.json").read_bytes())
    curves = meps.sweeps.load(tmp_path).curves.query("agent == 'hybrid'")
    assert set(zip(curves["n"], curves["cost.parameters"], strict=True)) == {(1, 12)}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "upgrade meps"),
        ({"kind": "other"}, "not a sweep's folder"),
        ({"settings": [[9, 0, "key"]]}, "is damaged"),
        ({"agents": [{"name": "a", "label": 1, "options": {}}]}, "is damaged"),
        ({"settings": [[0, 0, "key"], [2, 0, "key"]]}, "different lengths"),
        ({"seeds": []}, "is damaged"),
    ],
)
def test_a_manifest_that_cannot_be_read(change, message, tmp_path):
    manifest = json.loads((STORED / "sweep.json").read_text())
    (tmp_path / "sweep.json").write_text(json.dumps(manifest | change))
    with pytest.raises(FormatError, match=message):
        meps.sweeps.load(tmp_path)
