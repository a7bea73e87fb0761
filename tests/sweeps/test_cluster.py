"""Sweeps on a real Dask scheduler with worker processes."""

import concurrent.futures
import importlib.util
import random
import socket
import time

import distributed
import gymnasium as gym
import numpy as np
import pytest

import meps
from dask_cluster import Cluster
from meps.sweeps import cluster as cluster_pool
from sweep_tasks import EVERY_FAMILY, eventually, process_of, started, tables, watched

pytestmark = pytest.mark.slow


@pytest.fixture
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as running:
        yield running


class Noisy(gym.RewardWrapper):
    def __init__(self, seeds_itself):
        super().__init__(gym.make("meps/XOR-v0"))
        self.seeds_itself = seeds_itself

    def reset(self, *, seed=None, options=None):
        if self.seeds_itself and seed is not None:
            random.seed(seed + 1)
            np.random.seed(seed + 1)  # noqa: NPY002
        return super().reset(seed=seed, options=options)

    def reward(self, reward):
        # Other threads get their turn.
        time.sleep(1e-4)
        return random.random() + np.random.rand() + ord(next(iter(set("abcdefgh"))))  # noqa: NPY002


def test_the_numbers_depend_neither_on_the_place_nor_on_the_workers(cluster, tmp_path):
    tiny = {"name": "many", "id": "meps/XOR-v0", "grid": {"episodes": list(range(1, 20))}}
    noisy = {"name": "many", "make": Noisy, "grid": {"seeds_itself": [True, False]}}
    spec = EVERY_FAMILY | {"environments": [*EVERY_FAMILY["environments"], tiny, noisy]}
    spec["agents"] = [each | {"environments": "meps/InvasionGame-v0"} for each in spec["agents"]]
    spec["agents"].append({"name": "plain", "environments": "many"})

    def found(name, **where):
        assert meps.sweep(spec, out=tmp_path / name, **where).failures.empty
        return tables(tmp_path / name)

    one = found("one", workers=1)
    assert found("three", workers=3) == one
    cluster.add_workers(1)
    assert found("address", scheduler=cluster.address) == one
    cluster.add_workers(2, threads=2)
    with distributed.Client(cluster.address) as client:
        assert found("client", scheduler=client) == one
        assert client.submit(abs, -1).result() == 1
    with pytest.raises(ConnectionError, match="client is closed"):
        found("closed", scheduler=client)


def test_workers_need_neither_the_files_nor_the_registry(cluster, tmp_path, monkeypatch, caplog):
    """The table is large enough to be sent apart from the tasks."""
    cells = np.random.default_rng(0).integers(3, size=(10_000, 4))
    np.savetxt(tmp_path / "cases.csv", cells, "v%d", ",", header="a,b,c,d", comments="")
    own = gym.envs.registration.EnvSpec("Own-v0", lambda: meps.envs.InvasionGame(values=2))
    monkeypatch.setitem(gym.registry, "Own-v0", own)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cluster_pool, "_WARN_SECONDS", 0)
    worlds = [{"table": "cases.csv"}, {"id": "Own-v0"}]
    spec = {"environments": worlds, "agents": {"bodies": 1}, "steps": 100}
    expected = meps.sweep(spec).results
    with concurrent.futures.ThreadPoolExecutor() as background:
        running = background.submit(meps.sweep, spec, scheduler=cluster.address)
        eventually(lambda: "has no workers; waiting" in caplog.text)
        (tmp_path / "cases.csv").unlink()
        cluster.add_workers(2)
        assert running.result().results.equals(expected)
    assert expected["error"].isna().all()


def test_a_run_that_crashes_costs_no_worker_and_no_other_run(cluster, tmp_path):
    cluster.add_workers(1)
    result = meps.sweep(
        watched(tmp_path, seeds=30, seed=12, fate="crash"), scheduler=cluster.address
    )
    assert result.failures["seed"].tolist() == [12]
    assert result.failures["error"].str.startswith("WorkerDied").all()
    assert cluster.processes[-1].poll() is None


def test_a_run_that_kills_every_worker_takes_no_other_with_it(tmp_path):
    with Cluster(tmp_path, DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES="0") as cluster:
        cluster.add_workers(4)
        result = meps.sweep(
            watched(tmp_path, seeds=30, seed=12, fate="crash the parent"), scheduler=cluster.address
        )
    assert result.failures["seed"].tolist() == [12]
    assert result.failures["error"].str.startswith("WorkerDied").all()


def test_a_run_that_outlasts_its_workers_fails_and_the_others_do_not(cluster, tmp_path):
    cluster.add_workers(1, "--nanny", "--lifetime", "6s", "--lifetime-restart")
    result = meps.sweep(watched(tmp_path, seeds=4, seed=1), scheduler=cluster.address)
    assert result.failures["seed"].tolist() == [1]
    assert result.failures["error"].str.match("WorkerRetired.*longer --lifetime").all()


def test_a_run_that_meets_a_retirement_is_done_again(cluster, tmp_path):
    cluster.add_workers(2)
    spec = watched(tmp_path, seeds=1, seed=0)
    with (
        concurrent.futures.ThreadPoolExecutor() as background,
        distributed.Client(cluster.address) as client,
    ):
        running = background.submit(meps.sweep, spec, scheduler=client)
        try:
            process_of(tmp_path, 0)
            client.retire_workers([name for name, tasks in client.processing().items() if tasks])
            eventually(lambda: len(started(tmp_path)) == 2)
        finally:
            (tmp_path / "go").touch()
        assert running.result().failures.empty


@pytest.mark.parametrize("name", ["meps", "gymnasium"])
def test_a_worker_with_another_version_is_refused(name, cluster, tmp_path):
    (tmp_path / f"{name}-99.dist-info").mkdir()
    (tmp_path / f"{name}-99.dist-info/METADATA").write_text(f"Name: {name}\nVersion: 99\n")
    cluster.add_workers(1, PYTHONPATH=str(tmp_path))
    with pytest.raises(ChildProcessError, match=rf"it has {name} .*99.*Install the same packages"):
        meps.sweep(watched(tmp_path), scheduler=cluster.address)


def test_the_scheduler_dies(cluster, tmp_path):
    cluster.add_workers(1)
    spec = watched(tmp_path, seed=7)
    with concurrent.futures.ThreadPoolExecutor() as background:
        running = background.submit(
            meps.sweep, spec, out=tmp_path / "out", scheduler=cluster.address
        )
        process_of(tmp_path, 7)
        cluster.scheduler.kill()
        with pytest.raises(ConnectionError, match="the Dask scheduler at"):
            running.result()
    (tmp_path / "go").touch()
    assert meps.sweep(spec, out=tmp_path / "out").results.equals(meps.sweep(spec).results)


@pytest.mark.parametrize("listens", [False, True], ids=["refusing", "silent"])
def test_a_scheduler_that_does_not_answer(listens, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster_pool, "CONNECT_SECONDS", 1)
    meps.sweep(watched(tmp_path, seeds=1), out=tmp_path / "out")
    before = tables(tmp_path / "out")
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listens:
            port.listen()
        address = f"tcp://127.0.0.1:{port.getsockname()[1]}"
        with pytest.raises(ConnectionError, match=f"no Dask scheduler answered at {address}"):
            meps.sweep(watched(tmp_path), out=tmp_path / "out", scheduler=address)
    assert tables(tmp_path / "out") == before


@pytest.mark.parametrize("address", ["127.0.0.1", "http://127.0.0.1:1", "127.0.0.1:port"])
def test_a_malformed_address(address, tmp_path):
    with pytest.raises(ValueError, match="is not a scheduler's address"):
        meps.sweep(watched(tmp_path), scheduler=address)


def test_without_the_extra(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(ModuleNotFoundError, match=r'pip install ".\[cluster\]"'):
        meps.sweep({}, scheduler="tcp://127.0.0.1:1")
