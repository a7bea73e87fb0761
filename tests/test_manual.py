"""Runs the manual's snippets that are no doctests. Sphinx follows the links of its pages."""

import contextlib
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import meps

ROOT = Path(__file__).parents[1]
PAGES = {
    str(path.relative_to(ROOT)): path.read_text("utf-8")
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
SMALL_SWEEP = 'steps = 99\nseeds = 2\n[[environments]]\nid = "meps/XOR-v0"\n[[agents]]\n'


def snippets(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.MULTILINE | re.DOTALL)
    return [each for each in found if not each.startswith(">>>")]


@pytest.fixture
def clone(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path}:{Path(sys.executable).parent}:{os.environ['PATH']}")
    return tmp_path


@pytest.mark.parametrize("page", [page for page in PAGES if snippets(page, "console")])
def test_commands_print_what_is_shown(page, clone, meps_command):
    for session in snippets(page, "console"):
        for entry in re.split(r"^\$ ", session, flags=re.MULTILINE)[1:]:
            command, _, expected = entry.partition("\n")
            program, *arguments = shlex.split(command)
            status, out, err = meps_command(*arguments)
            assert (program, status) == ("meps", 0)
            pattern = ".*".join(map(re.escape, expected.split("...\n")))
            assert re.fullmatch(pattern, err + out, re.DOTALL), err + out


def test_no_snippet_is_left_out():
    """The README's commands are those that run these tests. `make test-cpp` runs cpp.md's."""
    kinds = {
        (page, language)
        for page, text in PAGES.items()
        for language in set(re.findall(r"^```(\w+)", text, re.MULTILINE)) - {"console", "text"}
        if snippets(page, language)
    }
    assert kinds == {
        ("README.md", "sh"),
        ("docs/cluster.md", "sh"),
        ("docs/cluster.md", "python"),
        ("docs/cpp.md", "sh"),
        ("docs/sweeps.md", "toml"),
    }


def test_the_sweep_that_is_shown_is_the_example():
    (shown,) = snippets("docs/sweeps.md", "toml")
    example = (ROOT / "examples/cutoff_sweep.toml").read_text("utf-8")
    assert tomllib.loads(shown) == tomllib.loads(example)


def run_small_sweep(command):
    """Runs a cluster's snippet on a small sweep, and ends whatever it has left running."""
    Path("examples/cutoff_sweep.toml").write_text(SMALL_SWEEP)
    with subprocess.Popen(command, start_new_session=True) as process:
        try:
            assert process.wait(200) == 0
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    assert repr(meps.sweeps.load("cutoffs")) == "<SweepResult with 2 of 2 runs finished>"


@pytest.mark.slow
def test_a_cluster_by_hand(clone):
    (script,) = snippets("docs/cluster.md", "sh")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    run_small_sweep(["sh", "-c", script.replace("8786", port)])


@pytest.mark.slow
def test_the_slurm_script_with_a_mock_queue(clone, monkeypatch):
    (script,) = snippets("docs/cluster.md", "python")
    for name, body in [
        ("sbatch", 'bash -c "$(cat "$1")" >/dev/null 2>&1 &\necho "Submitted batch job $!"'),
        ("scancel", 'kill "$1"'),
    ]:
        (clone / name).write_text(f"#!/bin/sh\n{body}\n")
        (clone / name).chmod(0o755)
    local = script.replace('"ib0"', '"lo"').replace("maximum_jobs=20", "maximum_jobs=1")
    monkeypatch.setenv("HOME", str(clone))
    secured = 'assert cluster.scheduler_address.startswith("tls://")'
    run_small_sweep([sys.executable, "-c", local.replace("print(result)", "    " + secured)])


def test_the_links_of_the_readme_lead_somewhere():
    for target, anchor in re.findall(r'(?:\]\(|src=")([^)"#]+)#?([^)"]*)', PAGES["README.md"]):
        assert (ROOT / target).exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", PAGES[target].lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
