"""Starting stays light, and the package and the library have one version."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    ("program", "unwanted"),
    [
        ("import meps", "meps._core typer rich"),
        ("import meps; meps.Agent, meps.train, meps.load", "typer rich"),
        ("import meps._cli; sys.argv = ['meps', '--help']; meps._cli.main()", "rich"),
    ],
)
def test_starting_loads_no_heavy_library(program, unwanted):
    watched = f"import atexit, sys; atexit.register(lambda: print(*sys.modules)); {program}"
    done = subprocess.run(
        [sys.executable, "-c", watched], capture_output=True, text=True, check=True
    )
    loaded = set(done.stdout.splitlines()[-1].split())
    heavy = f"pandas matplotlib scipy qutip strawberryfields dask joblib meps_quantum {unwanted}"
    assert loaded & {"meps", *heavy.split()} == {"meps"}


def test_cmake_falls_back_on_the_same_version_as_python():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    fallback = settings["tool"]["setuptools_scm"]["fallback_version"]
    assert f"set(release {fallback})" in (ROOT / "CMakeLists.txt").read_text()
