"""Notes which of the user's files some code reads."""

import contextlib
import contextvars
import functools
import hashlib
import importlib.util
import inspect
import os
import stat
import sys
import traceback
import urllib.parse
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

from meps.sweeps.packing import is_installed

Digests: TypeAlias = dict[str, str | None]
"""By path, as the code gave it. A file that is not there has None."""

_SYSTEM = ("/dev/", "/etc/", "/proc/", "/sys/", "/usr/lib/", "/usr/share/")
_SETTINGS = tuple(os.path.expanduser(f"~/{name}/") for name in (".cache", ".config"))  # noqa: PTH111
_SCRIPTS = (".py", ".sh", ".R", ".jl", ".js", ".lua", ".m", ".pl", ".rb")
_EVENTS = frozenset(("open", "os.listdir", "os.scandir", "sqlite3.connect", "subprocess.Popen"))
_SEARCHERS = ("importlib._", "_frozen_importlib", "importlib.metadata", "importlib_metadata")
_UNSTEADY = "~"
"""Marks the digest of what other runs may rightly change: a folder, or a file open for update."""
_CALLERS = ("meps.sweeps.driver", "meps.sweeps.modules", "meps.sweeps.plan", "meps.sweeps.runs")
_watch = contextvars.ContextVar[tuple[Digests, set[str]] | None]("watch", default=None)


def stamp(path: str) -> tuple[int, ...] | None:
    """Return numbers that change whenever the file does, or None if it is no regular file."""
    try:
        found = Path(path).stat()
    except (OSError, ValueError):
        return None
    numbers = found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
    return numbers if stat.S_ISREG(found.st_mode) else None


def digest(path: str) -> str | None:
    """Of a file's content, or of the names in a folder."""
    token = _watch.set(None)
    try:
        return _listing(path) if (now := stamp(path)) is None else _digest(path, now)
    finally:
        _watch.reset(token)


def _listing(path: str) -> str | None:
    try:
        names = sorted(each.name for each in Path(path).iterdir())
    except (OSError, ValueError):
        return None
    names = [name for name in names if name != "__pycache__" and not name.startswith(".")]
    return hashlib.sha256(ascii(names).encode()).hexdigest()[:32]


@functools.lru_cache(maxsize=4096)
def _digest(path: str, stamp: tuple[int, ...]) -> str | None:
    try:
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:32]
    except OSError:
        return None


@contextlib.contextmanager
def watching() -> Iterator[Digests]:
    """Collect the files that this thread reads and does not write.

    Meanwhile the user's modules are compiled from their source. Python would trust a .pyc file
    after an edit that kept the size and fell in the same second.
    """
    _listen()
    read: Digests = {}
    token = _watch.set((read, set()))
    try:
        yield read
    finally:
        _watch.reset(token)
        for path, found in list(read.items()):
            if found and found[0] == _UNSTEADY and found[1:] != digest(path):
                del read[path]


@functools.cache
def _listen() -> None:
    # An audit hook cannot be removed, so there is only ever one.
    sys.addaudithook(_hear)


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS or (watch := _watch.get()) is None:
        return
    read, written = watch
    for path, flags in _accesses(event, arguments):
        if path in written:
            continue
        if flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
            written.add(path)
            read.pop(path, None)
        elif (path not in read or flags & os.O_RDWR) and _is_the_user_s(path, event):
            if path.endswith(".pyc") and _has_source(path):
                raise FileNotFoundError(path)
            found = read[path] if path in read else digest(path)
            if not (flags & (os.O_RDWR | os.O_CREAT) or os.path.isdir(path)):  # noqa: PTH112
                read[path] = found
            elif found:
                read[path] = _UNSTEADY + found.removeprefix(_UNSTEADY)
            else:
                written.add(path)
                read.pop(path, None)


def _accesses(event: str, arguments: tuple[Any, ...]) -> list[tuple[str, int]]:
    """Return the paths in an audit event, each with the flags that `os.open` would have."""
    if event == "subprocess.Popen":
        _, command, folder, _ = arguments
        words = list(map(os.fsdecode, command))
        # A shell gets its whole command as one word.
        words += [part.strip("'\"") for word in words for part in word.split()]
        paths = (str(Path(os.fsdecode(folder or ""), each)) for each in words)
        return [(path, os.O_RDONLY) for path in paths if path.endswith(_SCRIPTS) and stamp(path)]
    given = "." if arguments[0] is None else arguments[0]
    if not isinstance(given, str | bytes | os.PathLike):
        return []
    path = os.fsdecode(given)
    if event == "sqlite3.connect":
        is_uri = path.startswith("file:")
        return [
            (urllib.parse.unquote(urllib.parse.urlsplit(path).path) if is_uri else path, os.O_RDWR)
        ]
    return [(path, arguments[2] if event == "open" else os.O_RDONLY)]


def _has_source(cached: str) -> bool:
    try:
        return Path(importlib.util.source_from_cache(cached)).exists()
    except ValueError:
        return False


def _is_the_user_s(path: str, event: str) -> bool:
    whole = Path(path).absolute()
    if not path or is_installed(str(whole)) or f"{whole}/".startswith(_SYSTEM + _SETTINGS):
        return False
    may_be_searching = event in ("os.listdir", "os.scandir")
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        code, module = frame.f_code, frame.f_globals.get("__name__")
        # What has called the sweep, such as a test runner, is of no account.
        if module in _CALLERS:
            break
        # Neither the source that a warning quotes nor what a library reads as it loads is data.
        is_loading = code.co_name == "<module>" and module != "__main__"
        if module == "linecache" or (is_loading and is_installed(code.co_filename)):
            return False
        # Python lists each folder in which it looks for a module or a package.
        if may_be_searching and str(module).startswith(_SEARCHERS):
            return False
        may_be_searching &= is_installed(code.co_filename) or code.co_filename.startswith("<frozen")
    return True


class Inputs:
    """The driver's view of the files that runs read. Each is looked at once in a sweep."""

    def __init__(self) -> None:
        self._digest = functools.cache(digest)
        self.outdated: set[tuple[str, str | None]] = set()
        """Files as stored runs read them, and as they no longer are."""

    def are_current(self, read: Digests) -> bool:
        changed = {(path, found) for path, found in read.items() if found != self._digest(path)}
        self.outdated |= changed
        return not changed

    def checked(self, read: Digests) -> Digests:
        """Return those of a worker's files that the driver can follow. Refuse another content."""
        shared = {path: found for path, found in read.items() if self._digest(path) or not found}
        for path, found in shared.items():
            if found and found[0] == _UNSTEADY:
                # If it differs, the run is done again at the next sweep.
                shared[path] = found[1:]
            elif found != self._digest(path):
                raise ValueError(
                    f"{path!r} was edited during the sweep, or the worker's copy is not the "
                    "driver's; make them equal, and run the sweep again"
                )
        return shared
