"""An edit is noticed, and workers get the edited code, however the sweep reaches it."""

import concurrent.futures
import contextlib
import importlib
import json
import os
import random
import sqlite3
import sys
import types

import gymnasium as gym
import pytest

import meps
from dask_cluster import Cluster
from meps.sweeps import driver, results, runs

GAME = """
import importlib, pathlib, random
import gymnasium as gym

class Game(gym.Env):
    observation_space = action_space = gym.spaces.Discrete(2)

    def __init__(self, prize=0):
        self.prize = prize

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, float(self.reward()), True, False, {}

    def reward(self):
        %s
"""
PAYING = GAME % "return PRIZE"


def making(expression, before=""):
    return f"import gymnasium as gym\n{before}\ndef make(): return {expression}\n"


def stepping(lines):
    return GAME % lines + "make = Game\n"


# Each has own_task.make pay PRIZE.
WAYS = {
    "an id with its module": {
        "own_task.py": making("gym.make('own_game:Own-v0')"),
        "own_game.py": PAYING + "gym.register('Own-v0', Game)",
    },
    "a bare id": {
        "own_task.py": making("gym.make('Own-v0')", "import own_game"),
        "own_game.py": PAYING + "gym.register('Own-v0', Game)",
    },
    "a string entry point": {
        "own_task.py": making("gym.make('Own-v0')", "gym.register('Own-v0', 'own_game:Game')"),
        "own_game.py": PAYING,
    },
    "registered options": {
        "own_task.py": making("gym.make('own_game:Own-v0')"),
        "own_game.py": GAME % "return self.prize"
        + "gym.register('Own-v0', Game, kwargs={'prize': PRIZE})",
    },
    "an id that make registers": {
        "own_task.py": PAYING
        + "def make():\n if 'Own-v0' not in gym.registry: gym.register('Own-v0', Game)\n"
        " return gym.make('Own-v0')"
    },
    "a registered wrapper": {
        "own_task.py": making(
            "gym.make('Own-v0')",
            "paid = gym.envs.registration.WrapperSpec('Paid', 'own_wrap:Paid', {})\n"
            "gym.register('Own-v0', 'meps.envs:XOR', additional_wrappers=(paid,))",
        ),
        "own_wrap.py": "import gymnasium as gym\n"
        "class Paid(gym.RewardWrapper):\n def reward(self, reward): return PRIZE",
    },
    "an import in a step": {
        "own_task.py": stepping("from own_rules import x; return x"),
        "own_rules.py": "from own_more import x",
        "own_more.py": "x = PRIZE",
    },
    "a relative import in a step": {
        "own_task/__init__.py": stepping("from .parts import rules; return rules.f()"),
        "own_task/parts/rules.py": "def f():\n from .. import more\n return more.x",
        "own_task/more.py": "x = PRIZE",
    },
    "a computed import in a step": {
        "own_task.py": stepping("return importlib.import_module('own_' + str(1)).x"),
        "own_1.py": "x = PRIZE",
    },
    "an optional import": {
        "own_task.py": stepping(
            "try: return __import__('own_rules').x\n        except ImportError: return 0"
        ),
        "own_rules.py": "x = PRIZE",
    },
    "an id in a step": {
        "own_task.py": stepping("return gym.make('own_game:Own-v0').unwrapped.reward()"),
        "own_game.py": PAYING + "gym.register('Own-v0', Game)",
    },
    "a global that make sets": {
        "own_task.py": GAME % "import own_task; return own_task.x"
        + "x = 0\ndef make():\n global x\n x = PRIZE\n return Game()"
    },
    "a module that cannot be pickled": {
        "own_task.py": stepping("import own_rules; return own_rules.x"),
        "own_rules.py": "from own_more import x\nnumbers = (n for n in range(9))",
        "own_more.py": "x = PRIZE",
    },
    "a file read on import": {
        "own_task.py": stepping("return x")
        + "x = pathlib.Path(__file__).with_name('x.txt').read_text()",
        "x.txt": "PRIZE",
    },
    "a file read in a step": {
        "own_task.py": stepping("return pathlib.Path(__file__).with_name('x.txt').read_text()"),
        "x.txt": "PRIZE",
    },
    "a global by a computed name": {
        "own_task.py": stepping("return globals()['pay_' + 'a']()") + "def pay_a(): return PRIZE"
    },
    "a module that looks itself up": {
        "own_task.py": stepping("return getattr(sys.modules[__name__], 'x')")
        + "import sys\nx = PRIZE"
    },
    "a file that is open for appending": {
        "own_task.py": stepping(
            "with open(pathlib.Path(__file__).with_name('x.txt'), 'a+') as f: "
            "f.seek(0); return f.read()"
        ),
        "x.txt": "PRIZE",
    },
    "a script of another process": {
        "own_task.py": stepping(
            "import subprocess; here = pathlib.Path(__file__).parent; "
            "return subprocess.check_output('sh x.sh', shell=True, cwd=here)"
        ),
        "x.sh": "echo PRIZE",
    },
    "a script that is loaded by its path": {
        "own_task.py": stepping(
            "path = pathlib.Path(__file__).with_name('x.py'); "
            "spec = importlib.util.spec_from_file_location('x', path); "
            "spec.loader.exec_module(x := importlib.util.module_from_spec(spec)); return x.x"
        ),
        "x.py": "x = PRIZE",
    },
}


@pytest.fixture(autouse=True)
def _forget(monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    yield
    gym.registry.pop("Own-v0", None)
    for name in [name for name in sys.modules if name.startswith("own_")]:
        del sys.modules[name]


class InProcess(contextlib.AbstractContextManager):
    retries = 0

    def __init__(self, payload):
        self.payload = payload

    def __exit__(self, *error):
        pass

    def slots(self):
        return 1

    def submit(self, batch):
        pending = concurrent.futures.Future()
        pending.set_result(runs.work(self.payload, batch))
        return pending

    def outcomes(self, pending):
        return pending.result()


@pytest.fixture
def in_process(monkeypatch):
    """Starting a worker and drawing the figure would take most of a test's time."""
    monkeypatch.setattr(results, "write", lambda *_: None)
    monkeypatch.setattr(driver, "_pool", lambda payload, *where: InProcess(payload))


def write(folder, files, prize, source="make = 'own_task:make'"):
    """Sizes and times stay as they were, so Python would trust its .pyc files."""
    sweep = f"steps = 2\nseeds = 2\n[[environments]]\n{source}\n[agents]"
    for name, text in (files | {"s.toml": sweep}).items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text.replace("PRIZE", str(prize)))
        os.utime(path, (10**9, 10**9))


def swept(folder, source=None, workers=None, scheduler=None):
    """Return the one reward of all runs, and how many runs came from the folder."""
    source = source or folder / "s.toml"
    result, reused = driver.complete(source, folder / "out", workers, scheduler, progress=False)
    assert result.failures["error"].tolist() == []
    assert meps.sweeps.load(folder / "out").results.equals(result.results)
    (reward,) = set(result.results["mean_reward"])
    return reward, reused


@pytest.mark.parametrize("way", WAYS)
def test_an_edit_is_noticed_and_nothing_else(way, tmp_path, in_process):
    found = []
    for prize in (3, 3, 4, 3):
        write(tmp_path, WAYS[way], prize)
        found.append(swept(tmp_path))
        with next(tmp_path.rglob("own_task*/__init__.py"), tmp_path / "own_task.py").open("a") as f:
            f.write("\n# A comment.")
        assert swept(tmp_path) == (prize, 2)
    assert found == [(3, 0), (3, 2), (4, 0), (3, 2)]


@pytest.mark.slow
def test_workers_that_cannot_import_the_code_get_it_in_every_way(tmp_path):
    with Cluster(tmp_path) as cluster:
        cluster.add_workers(1)
        for number, files in enumerate(WAYS.values()):
            write(folder := tmp_path / str(number), files, number)
            results = meps.sweep(folder / "s.toml", scheduler=cluster.address).results
            assert results["mean_reward"].tolist() == [number] * 2, results["error"][0]
            gym.registry.pop("Own-v0", None)


@pytest.mark.parametrize("entry", ["Game", "'own_game:Game'"])
def test_an_id_that_the_user_s_own_import_registered(entry, tmp_path, in_process, monkeypatch):
    files = {"own_game.py": PAYING + f"gym.register('Own-v0', {entry})"}
    write(tmp_path, files, 3, "id = 'Own-v0'")
    monkeypatch.syspath_prepend(tmp_path)
    importlib.import_module("own_game")
    write(tmp_path, files, 4, "id = 'Own-v0'")
    assert swept(tmp_path) == (4, 0)


@pytest.mark.parametrize(
    "registering",
    [
        "for n in (0,): gym.register(f'Own-v{n}', 'own_game:Game', kwargs={'prize': PRIZE})",
        "import own_help\nown_help.add('Own' + '-v0', PRIZE)",
    ],
)
def test_a_computed_id(registering, tmp_path, in_process, monkeypatch):
    files = {
        "own_ids.py": "import gymnasium as gym\n" + registering,
        "own_help.py": "from gymnasium import register\n"
        "def add(name, x): register(id=name, entry_point='own_game:Game', kwargs={'prize': x})",
        "own_game.py": GAME % "return self.prize",
    }
    write(tmp_path, files, 3, "id = 'Own-v0'")
    monkeypatch.syspath_prepend(tmp_path)
    importlib.import_module("own_ids")
    assert swept(tmp_path) == (3, 0)
    write(tmp_path, files, 4, "id = 'Own-v0'")
    assert swept(tmp_path) == (4, 0)


def test_a_database_and_a_listing_count(tmp_path, in_process):
    reward = (
        "import sqlite3; here = pathlib.Path(__file__).parent; db = sqlite3.connect(here / 'x.db');"
        " x, = db.execute('pragma user_version').fetchone(); db.close();"
        " return x + len(list(here.glob('levels/*')))"
    )
    write(tmp_path, {"own_task.py": stepping(reward), "levels/a": ""}, 0)
    for version, level, expected in [(10, "a", 11), (20, "a", 21), (20, "b", 22)]:
        with contextlib.closing(sqlite3.connect(tmp_path / "x.db")) as database:
            database.execute(f"pragma user_version = {version}")
        (tmp_path / "levels" / level).touch()
        assert [swept(tmp_path), swept(tmp_path)] == [(expected, 0), (expected, 2)]


@pytest.mark.parametrize("mode", ["a+", "r+"])
def test_a_file_that_runs_update_is_no_input(mode, tmp_path, in_process):
    reward = f"with open({str(tmp_path / 'log')!r}, {mode!r}) as f: f.read(); return f.write('x')"
    write(tmp_path, {"own_task.py": stepping(reward), "log": ""}, 0)
    assert [swept(tmp_path), swept(tmp_path)] == [(1, 0), (1, 2)]


def test_a_notebook_s_computed_global_is_refused():
    namespace = {"__name__": "__main__"}
    exec(GAME % "return globals()['x']" + "x = 1", namespace)
    with pytest.raises(ValueError, match=r"globals of __main__ by a computed name.*into a dict"):
        meps.sweep({"steps": 2, "environments": {"make": namespace["Game"]}, "agents": {}})


def test_objects_from_before_an_edit_are_refused(tmp_path, in_process, monkeypatch):
    files = {"own_task.py": stepping("return x") + "x = PRIZE"}
    write(tmp_path, files, 3)
    monkeypatch.syspath_prepend(tmp_path)
    task = importlib.import_module("own_task")
    spec = {"steps": 2, "environments": {"make": task.Game}, "agents": {}}
    task.x = 5
    assert swept(tmp_path, spec) == (5, 0)
    write(tmp_path, files, 4)
    with pytest.raises(ValueError, match=r"own_task.py' has been edited.*importlib.reload"):
        swept(tmp_path, spec)
    assert swept(tmp_path) == (4, 0)
    with pytest.raises(ValueError, match="Game is from before own_task was edited"):
        swept(tmp_path, spec)


def test_a_notebook_s_id_and_wrapper(tmp_path, monkeypatch):
    main = types.ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", main)
    registering = WAYS["a registered wrapper"]["own_task.py"].replace("own_wrap", "__main__")
    exec(registering, vars(main))
    for prize in ("3", "4"):
        exec(WAYS["a registered wrapper"]["own_wrap.py"].replace("PRIZE", prize), vars(main))
        spec = {"steps": 2, "seeds": 1, "environments": {"make": main.make}, "agents": {}}
        assert swept(tmp_path, spec, workers=1) == (int(prize), 0)


def test_a_run_inherits_nothing_from_the_one_before(tmp_path, in_process):
    write(tmp_path, {"own_task.py": stepping("seen.append(0); return len(seen)") + "seen = []"}, 0)
    assert swept(tmp_path) == (1.5, 0)


def test_the_global_generators_follow_the_seed_in_runs_only(tmp_path):
    write(tmp_path, {"own_task.py": stepping("return random.random()")}, 0)
    before = random.getstate()
    found = meps.sweep(tmp_path / "s.toml", workers=1).results["mean_reward"].tolist()
    assert random.getstate() == before
    game = {}
    exec(stepping("return random.random()"), game)
    agent = meps.Agent.for_env(env := game["make"]())
    assert found == [meps.train(agent, env, steps=2, seed=seed).rewards.mean() for seed in (0, 1)]
    assert found[0] != found[1]


def test_a_worker_s_other_copy_of_a_file_fails_the_run(tmp_path, in_process, monkeypatch):
    files = {"own_task.py": stepping("return pathlib.Path('x.txt').read_text()"), "x.txt": "PRIZE"}
    write(tmp_path, files, 3)
    write(tmp_path / "worker", files, 4)
    monkeypatch.chdir(tmp_path)
    work = runs.work

    def elsewhere(*arguments):
        with contextlib.chdir(tmp_path / "worker"):
            return work(*arguments)

    monkeypatch.setattr(runs, "work", elsewhere)
    errors = meps.sweep(tmp_path / "s.toml").results["error"]
    assert errors.str.startswith("FileChanged: 'x.txt'").tolist() == [True, True]


def test_loading_leaves_out_the_runs_of_an_earlier_file(tmp_path, in_process):
    for prize in (3, 4):
        write(tmp_path, WAYS["a file read in a step"], prize)
        swept(tmp_path)
    journal = tmp_path / "out/runs.jsonl"
    lines = journal.read_text().splitlines()
    assert [json.loads(line)["scores"]["mean_reward"] for line in lines] == [3, 3, 4, 4]
    journal.write_text("\n".join(lines[:3]))
    assert meps.sweeps.load(tmp_path / "out").results["mean_reward"].tolist() == [4]


def test_planning_again_keeps_the_other_runs(tmp_path, in_process):
    source = "id = 'meps/XOR-v0'\n[[environments]]\nmake = 'own_task:make'"
    write(tmp_path, WAYS["a computed import in a step"], 3, source)
    file = tmp_path / "s.toml"
    result, reused = driver.complete(file, tmp_path / "out", None, None, progress=False)
    assert (reused, result.results["mean_reward"].tolist()[2:]) == (0, [3, 3])
    assert len((tmp_path / "out/runs.jsonl").read_text().splitlines()) == 4
    assert meps.sweep(file).results.equals(result.results)
