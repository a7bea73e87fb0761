"""The file: an uncompressed ZIP archive of JSON and NumPy arrays, sealed with a checksum."""

import contextlib
import functools
import hashlib
import io
import json
import os
import textwrap
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from meps._util import checks
from meps.storage.atomic import replacing

VERSION = 1

_HEADER, _STATE = "meps.json", "state.json"
_ARRAY = "$array"
_NAME_AT = 30
"""Where a ZIP archive has the name of its first member."""
_SEAL = 64
"""The archive's comment, and so its last bytes: the SHA-256 of all before it, in hexadecimal."""


class FormatError(ValueError):
    """A file that is no saved agent, is damaged, or needs a newer version of meps."""

    __module__ = "meps.storage"


def write(path: str | os.PathLike[str], kind: str, state: Any) -> None:
    """Save an object that is no `meps.BaseAgent` in the same kind of file, atomically.

    Args:
        path: The file to write.
        kind: The name of an entry point in the group ``meps.loaders``. `load` calls that with the
            state, and reports whatever it raises as a `FormatError`.
        state: What JSON can hold, with NumPy arrays of numbers anywhere in it. No dict may have the
            key ``"$array"``.

    Raises:
        OSError: If the file cannot be written. An earlier file of that name then stays whole.
    """
    arrays: list[NDArray[Any]] = []

    def set_aside(value: object) -> object:
        if isinstance(value, np.integer | np.floating | np.bool_):
            return value.item()
        if not isinstance(value, np.ndarray) or value.dtype.kind not in "biuf":
            raise TypeError(f"cannot save {checks.brief(value)}: it is no JSON or array of numbers")
        arrays.append(np.asarray(value, value.dtype.newbyteorder("<"), order="C"))
        return {_ARRAY: f"{len(arrays) - 1}.npy"}

    texts = {
        _HEADER: json.dumps({"format": "meps", "version": VERSION, "kind": kind}),
        _STATE: json.dumps(state, default=set_aside, allow_nan=False),
    }
    with replacing(path) as file:
        # A bare ZipInfo has a fixed date, so equal agents give equal files.
        with zipfile.ZipFile(file, "w") as archive:
            for name, text in texts.items():
                archive.writestr(zipfile.ZipInfo(name), text)
            for number, array in enumerate(arrays):
                with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w", force_zip64=True) as part:
                    np.lib.format.write_array(part, array, version=(1, 0), allow_pickle=False)
            archive.comment = bytes(_SEAL)
        digest = _digest(file)
        file.seek(-_SEAL, os.SEEK_END)
        file.write(digest)


def read(path: str | os.PathLike[str]) -> tuple[str, Any]:
    """Return the kind and the state. The arrays are read-only, and no larger than the file."""
    name = repr(os.fspath(path))
    damaged = FormatError(f"{name} is damaged: it was cut short or altered after it was saved")
    with Path(path).open("rb") as file:
        start = file.read(_NAME_AT + len(_HEADER))
        if not (start.startswith(b"PK\3\4") and _HEADER.encode().startswith(start[_NAME_AT:])):
            what = "not a saved meps agent" if start else "empty"
            raise FormatError(f"{name} is {what}; give a file from agent.save or meps train")
        try:
            archive = zipfile.ZipFile(file)
            header = _header(archive)
            version = checks.whole("the version", header["version"], 1)
        except Exception as error:
            raise damaged from error
        if version > VERSION:
            raise FormatError(
                f"{name} has format version {version}, which is newer than this meps can read "
                f"({VERSION}); upgrade meps"
            )
        if len(archive.comment) != _SEAL or archive.comment != _digest(file):
            raise damaged
        with as_format_errors(path):
            checks.instance("the kind", header["kind"], str)
            return header["kind"], _state(archive, file.seek(0, os.SEEK_END))


def as_format_errors(path: str | os.PathLike[str]) -> contextlib.AbstractContextManager[None]:
    """Anyone can seal a file, so whatever goes wrong with its content is the file's fault."""
    return _blaming(f"{os.fspath(path)!r} holds no valid agent")


def checked_late(part: str) -> contextlib.AbstractContextManager[None]:
    """The same, for a part that is too costly to restore before it is used."""
    return _blaming(f"{part} was damaged in its file")


@contextlib.contextmanager
def _blaming(verdict: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, ImportError):
        raise
    except Exception as error:
        cause = (
            f"something is missing: {error}" if isinstance(error, KeyError) else str(error)[:1000]
        )
        raise FormatError(f"{verdict}: {textwrap.shorten(cause, 300)}") from error


def _digest(file: BinaryIO) -> bytes:
    digest, left = hashlib.sha256(), file.seek(0, os.SEEK_END) - _SEAL
    file.seek(0)
    while chunk := file.read(min(left, 2**20)):
        digest.update(chunk)
        left -= len(chunk)
    return digest.hexdigest().encode()


def _header(archive: zipfile.ZipFile) -> Any:
    # Only these two methods unpack no more than is asked for.
    if archive.getinfo(_HEADER).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("the header is compressed")
    with archive.open(_HEADER) as part:
        return json.loads(part.read(2**16))


def _state(archive: zipfile.ZipFile, size: int) -> Any:
    members = archive.infolist()
    if any(member.compress_type != zipfile.ZIP_STORED for member in members):
        raise ValueError("its members must not be compressed")
    if sum(max(member.file_size, member.compress_size) for member in members) > size:
        raise ValueError("its members claim to be larger than the file")

    @functools.cache
    def array(name: str) -> NDArray[Any]:
        # np.load would allocate whatever shape the header claims.
        data = archive.read(name)
        stream = io.BytesIO(data)
        np.lib.format.read_magic(stream)
        shape, transposed, dtype = np.lib.format.read_array_header_1_0(stream)
        if transposed or dtype.kind not in "biuf":
            raise ValueError(f"{name} is no array of numbers in C order")
        return np.frombuffer(data, dtype, offset=stream.tell()).reshape(shape)

    return json.loads(
        archive.read(_STATE),
        object_hook=lambda part: array(part[_ARRAY]) if _ARRAY in part else part,
    )


def typed(what: str, array: Any, dtype: type[np.generic], *row: int) -> NDArray[Any]:
    """Return a stored array if it is a list of that type, or of rows with that shape."""
    is_array = isinstance(array, np.ndarray) and array.ndim > 0
    if not (is_array and array.dtype == dtype and array.shape[1:] == row):
        raise ValueError(f"{what} must be an array of {dtype.__name__} with shape {('n', *row)}")
    return array  # type: ignore[no-any-return]
