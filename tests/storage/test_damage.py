import hashlib
import io
import json
import os
import pickle
import signal
import subprocess
import sys
import tracemalloc
import zipfile
from pathlib import Path
from random import Random

import numpy as np
import pytest

import meps
from meps.storage import FormatError

FIXTURES = Path(__file__).with_name("version-1")
WHOLE = (FIXTURES / "listed.meps").read_bytes()


@pytest.fixture
def load(tmp_path):
    def load(data):
        (tmp_path / "a.meps").write_bytes(data)
        return meps.load(tmp_path / "a.meps")

    return load


def repacked(changes, *, sealed, compression=zipfile.ZIP_STORED):
    """Return the fixture with other content in some members."""
    stream = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(WHOLE)) as old, zipfile.ZipFile(stream, "w") as new:
        for name in old.namelist():
            method = compression if name in changes else zipfile.ZIP_STORED
            new.writestr(name, changes.get(name, old.read(name)), method)
        new.comment = old.comment
    body = stream.getvalue()[:-64]
    return body + hashlib.sha256(body).hexdigest().encode() if sealed else stream.getvalue()


def header(**changes):
    return {"meps.json": json.dumps({"format": "meps", "version": 1, "kind": "meps", **changes})}


def test_truncations_are_refused(load):
    for size in [*range(4, len(WHOLE), 7), len(WHOLE) - 1]:
        with pytest.raises(FormatError, match="cut short"):
            load(WHOLE[:size])


def test_every_changed_byte_is_refused(load):
    random = Random(0)
    for at in range(len(WHOLE)):
        data = bytearray(WHOLE)
        data[at] ^= 1 << random.randrange(8)
        with pytest.raises(FormatError, match=r"altered|not a saved meps agent"):
            load(data)


def test_an_edited_archive_is_refused(load):
    state = zipfile.ZipFile(io.BytesIO(WHOLE)).read("state.json").replace(b"hungry", b"sleepy")
    assert "sleepy" in load(repacked({"state.json": state}, sealed=True)).memory.clips
    for data in (repacked({"state.json": state}, sealed=False), WHOLE + b"\n"):
        with pytest.raises(FormatError, match="altered"):
            load(data)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def test_foreign_files_are_refused_and_run_no_code(load, tmp_path):
    trap, archive = Trap(tmp_path / "sprung"), io.BytesIO()
    np.savez(archive, h=np.ones(3))
    for data in (pickle.dumps(trap), archive.getvalue(), b"a,b\n1,2\n", b"{}"):
        with pytest.raises(FormatError, match="not a saved meps agent"):
            load(data)
    with pytest.raises(FormatError, match="empty"):
        load(b"")
    with pytest.raises(FormatError, match="no array of numbers"):
        load(repacked({"0.npy": npy(np.array([trap]))}, sealed=True))
    with pytest.raises(FormatError, match="no installed package provides"):
        load(repacked(header(kind="os:mkdir"), sealed=True))
    assert not trap.path.exists()


@pytest.mark.parametrize("sealed", [False, True])
def test_a_newer_version_is_named(load, sealed):
    with pytest.raises(FormatError, match=r"version 2, which is newer.*upgrade meps"):
        load(repacked(header(version=2), sealed=sealed))


def test_claims_of_size_take_no_memory(load, tmp_path):
    boastful = npy(np.zeros(3, np.uint8)).replace(b"(3,), }" + b" " * 10, b"(99999999999,), }")
    bomb = {"sealed": True, "compression": zipfile.ZIP_DEFLATED}
    files = [
        repacked({"0.npy": boastful}, sealed=True),
        repacked({"state.json": b" " * 50_000_000}, **bomb),
        repacked({"meps.json": b" " * 50_000_000}, **bomb),
        repacked({"state.json": b"[" * 100_000}, sealed=True),
    ]
    with (tmp_path / "large").open("wb") as file:
        file.truncate(2**32)
    load(WHOLE)
    tracemalloc.start()
    try:
        for data in files:
            with pytest.raises(FormatError):
                load(data)
        with pytest.raises(FormatError):
            meps.load(tmp_path / "large")
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


KILLED = """
import os, signal, sys
import numpy as np
import meps

def die(part, *_, **__):
    part.write(bytes(100_000))
    os.kill(os.getpid(), signal.SIGKILL)

agent = meps.load(sys.argv[1])
np.lib.format.write_array = die
agent.save(sys.argv[1])
"""


def test_a_killed_save_leaves_the_earlier_file_whole(tmp_path):
    (path := tmp_path / "a.meps").write_bytes(WHOLE)
    assert subprocess.run([sys.executable, "-c", KILLED, path]).returncode == -signal.SIGKILL
    assert [draft.stat().st_size > 50_000 for draft in tmp_path.glob(".*.part")] == [True]
    assert path.read_bytes() == WHOLE


def test_a_failed_save_leaves_nothing_behind(load, tmp_path, monkeypatch):
    def full(_):
        raise OSError("No space left on device")

    agent = load(WHOLE)
    agent.learn(1.0)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        agent.save(tmp_path / "a.meps")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [WHOLE]


def test_saving_follows_a_link_and_keeps_permissions(load, tmp_path):
    agent, path, link = load(WHOLE), tmp_path / "a.meps", tmp_path / "latest"
    path.chmod(0o600)
    link.symlink_to(path)
    agent.learn(1.0)
    agent.save(link)
    assert link.is_symlink()
    assert (meps.load(path).rules(), path.stat().st_mode & 0o777) == (agent.rules(), 0o600)


def test_places_that_cannot_be_written(load, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, message in [("no/a.meps", "does not exist"), ("pipe", "device"), (".", "folder")]:
        with pytest.raises(OSError, match=message):
            load(WHOLE).save(tmp_path / name)
