"""The file that a command writes. It replaces no other work, not even of a run beside it."""

import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from meps.storage import atomic, formats
from meps.storage.formats import FileFormat


class Output:
    """Checks the name at once, so that a file that cannot be written wastes no run."""

    def __init__(self, out: Path | None, stem: str, kind: FileFormat) -> None:
        """Without `out`, it is a new file in the current folder, named after `stem`."""
        self.asked, self._default = out, Path(stem + kind.suffixes[0])
        if out is None:
            atomic.destination(next(path for path in _numbered(self._default) if not path.exists()))
            return
        if not kind.may_replace(atomic.destination(out)):
            raise ValueError(
                f"--out would overwrite {str(out)!r}, which is not {kind.name} from meps; give "
                "another name"
            )
        kind.require_name(out)
        self._earlier = _version(out)

    def write(self, save: Callable[[Path], object], *, is_partial: bool = False) -> Path:
        """Return the file that `save` wrote.

        It gets a number if the one that was asked for has changed since the check, or if
        partial work would replace an earlier result. It goes to the current folder if need be.
        """
        if self.asked is None:
            return _write_new(self._default, save)
        try:
            earlier = _version(self.asked)
            if earlier and earlier == self._earlier and not (is_partial and earlier.size):
                save(self.asked)
                return self.asked
            return _write_new(self.asked, save)
        except OSError:
            return _write_new(self._default, save)

    def require_written(self, written: Path) -> None:
        """Fail if `write` took another name, or a script would go on with the wrong file."""
        if self.asked not in (None, written):
            raise OSError(
                f"{str(self.asked)!r} changed meanwhile or cannot be written, so the result is in "
                f"{str(written)!r}"
            )


def require_picture(path: Path) -> None:
    if path.suffix.lower() not in formats.PICTURE.suffixes:
        raise ValueError(f"--picture is {str(path)!r}; end its name in .png, .svg or .pdf")
    if not formats.PICTURE.may_replace(atomic.destination(path)):
        raise ValueError(
            f"--picture would overwrite {str(path)!r}; delete it, or give another name"
        )


class _Version(NamedTuple):
    inode: int
    modified: int
    size: int


def _version(path: Path) -> _Version | None:
    if not path.exists():
        return None
    status = path.stat()
    return _Version(status.st_ino, status.st_mtime_ns, status.st_size)


def _numbered(path: Path) -> Iterator[Path]:
    yield path
    for number in itertools.count(2):
        yield path.with_stem(f"{path.stem}-{number}")


def _write_new(wanted: Path, save: Callable[[Path], object]) -> Path:
    path = next(filter(_claim, _numbered(wanted)))
    try:
        save(path)
    except BaseException:
        path.resolve().unlink(missing_ok=True)
        raise
    return path


def _claim(path: Path) -> bool:
    """Of two processes that make one file, only one succeeds."""
    try:
        path.resolve().touch(exist_ok=False)
    except FileExistsError:
        return False
    return True
